//! Names the cluster that Argo CD or Flux runs in, for each root.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::roots::Root;
use crate::input::path;
use crate::workspace::argo::IN_CLUSTER;
use crate::workspace::inputs::{Tool, variant_name};
use crate::workspace::unit::Unit;

pub(super) fn names(roots: &[Root]) -> Vec<String> {
    let mut definers: FxHashMap<&str, usize> = FxHashMap::default();
    for id in roots.iter().flat_map(local_knative_units) {
        *definers.entry(id).or_default() += 1;
    }
    let name = |root: &Root| {
        // If several roots define the same Application, or a chart makes Applications once for each of its values
        // files, each of them is for a different Argo CD.
        let is_one_of_several = local_knative_units(root).iter().any(|id| definers[id] > 1)
            || variant_name(&root.unit.declared_in).is_some();
        let tools = root.entry_points.iter().filter_map(|(_, it)| Tool::of(it));
        match tools.min() {
            Some(Tool::Flux) => flux_cluster(root),
            Some(Tool::ArgoCd) if is_one_of_several => root.unit.name.clone(),
            Some(Tool::ArgoCd) => IN_CLUSTER.to_owned(),
            None => String::new(),
        }
    };
    roots.iter().map(name).collect()
}

/// The units that deploy Knative objects to the cluster that the tool runs in.
fn local_knative_units(root: &Root) -> BTreeSet<&str> {
    let units = root.walk.units.iter();
    let local = units.filter(|unit| unit.environment.is_none() && unit.shows_knative());
    local.map(|unit| unit.id.as_str()).collect()
}

/// The root's folder, or the one that Flux's bootstrap Kustomization deploys. `flux bootstrap` keeps its own files in a
/// subfolder of the cluster's.
fn flux_cluster(root: &Root) -> String {
    let deploys_the_root = |unit: &&Unit| {
        let declaration = unit.declaration();
        declaration.is_some_and(|it| it.object.kind_name() == "Kustomization")
            && unit.inputs.has(&unit.declared_in)
            && path::is_within(&root.unit.path, &unit.path)
    };
    let bootstrap = root.walk.units.iter().find(deploys_the_root);
    bootstrap.unwrap_or(&root.unit).relative_path()
}
