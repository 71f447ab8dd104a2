//! What the cluster is called that each root's tool runs in.

use std::collections::{BTreeMap, BTreeSet};

use super::roots::Root;
use crate::input::path;
use crate::kube::Tool;
use crate::workspace::argo::IN_CLUSTER;
use crate::workspace::inputs::{Files, variant_name};
use crate::workspace::unit::Unit;

/// For Flux that is the root's folder. Argo CD calls its own `in-cluster`; but where several roots define one
/// Application, or a chart makes them for each of its values files, there is an Argo CD for each.
pub(super) fn names(files: &Files, roots: &[Root]) -> Vec<String> {
    let mut definers: BTreeMap<&str, usize> = BTreeMap::new();
    for id in roots.iter().flat_map(knative_at_home) {
        *definers.entry(id).or_default() += 1;
    }
    let name = |root: &Root| {
        let mut objects = root.starts.iter().map(|start| &start.object);
        let is_flux = objects.any(|object| object.body["apiVersion"].str().contains("fluxcd.io"));
        let is_one_of_several = knative_at_home(root).iter().any(|id| definers[id] > 1);
        if is_flux {
            files.way_to(flux_folder(root))
        } else if is_one_of_several || variant_name(&root.seed.declared_in).is_some() {
            root.seed.name.clone()
        } else {
            IN_CLUSTER.to_owned()
        }
    };
    roots.iter().map(name).collect()
}

/// The units that bring Knative objects to the tool's own cluster.
fn knative_at_home(root: &Root) -> BTreeSet<&str> {
    let units = root.walk.units.iter();
    let at_home = units.filter(|unit| unit.environment.is_none() && unit.shows_knative());
    at_home.map(|unit| unit.id.as_str()).collect()
}

/// `flux bootstrap` keeps its own files in a subfolder of the cluster's.
fn flux_folder(root: &Root) -> &str {
    let deploys_the_root = |unit: &&Unit| {
        unit.declaration()
            .is_some_and(|it| it.tool == Tool::FluxKustomization)
            && unit.inputs.files.contains_key(&unit.declared_in)
            && path::is_within(&root.seed.path, &unit.path)
    };
    let bootstrap = root.walk.units.iter().find(deploys_the_root);
    bootstrap.map_or(&root.seed.path, |unit| &unit.path)
}
