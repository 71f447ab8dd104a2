//! What the cluster is called that each root's tool runs in.

use std::collections::{BTreeMap, BTreeSet};

use super::roots::Root;
use crate::workspace::tools::TOOLS;

pub(super) fn names(roots: &[Root]) -> Vec<String> {
    let mut definers: BTreeMap<&str, usize> = BTreeMap::new();
    for id in roots.iter().flat_map(knative_at_home) {
        *definers.entry(id).or_default() += 1;
    }
    let name = |root: &Root| {
        let has_twin = knative_at_home(root).iter().any(|id| definers[id] > 1);
        let mut tools = TOOLS.into_iter();
        let tool = tools.find(|tool| root.starts.iter().any(|it| tool.deploys_from(&it.object)));
        tool.map_or_else(String::new, |it| {
            it.own_cluster(&root.seed, &root.walk.units, has_twin)
        })
    };
    roots.iter().map(name).collect()
}

/// The units that bring Knative objects to the tool's own cluster.
fn knative_at_home(root: &Root) -> BTreeSet<&str> {
    let units = root.walk.units.iter();
    let at_home = units.filter(|unit| unit.environment.is_none() && unit.shows_knative());
    at_home.map(|unit| unit.id.as_str()).collect()
}
