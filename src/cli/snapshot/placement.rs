//! Under which environment's name each source is saved.
//!
//! That is the name of its own environment, unless the folder already has it under the name that the layout alone would
//! give. So to add an Application moves no file, as long as the old names still tell the objects apart.

use std::collections::BTreeMap;

use super::folder::Folder;
use crate::kube::Key;
use crate::plan::Plan;
use crate::workspace::{Contents, Plans};

/// For each root of a plan, the name that it is saved under.
pub(super) type Placement = BTreeMap<Key, Option<String>>;

/// One for each plan.
pub(super) fn place(plans: &Plans, folder: &Folder) -> Vec<Placement> {
    let each = plans.all.iter().zip(&plans.contents);
    let mut placements: Vec<Placement> = each
        .map(|(plan, contents)| preferred(plan, contents, folder))
        .collect();
    let mut claims: BTreeMap<(Key, Option<String>), usize> = BTreeMap::new();
    for (root, name) in placements.iter().flatten() {
        *claims.entry((root.clone(), name.clone())).or_default() += 1;
    }
    for (plan, placement) in plans.all.iter().zip(&mut placements) {
        for (root, name) in placement {
            if claims[&(root.clone(), name.clone())] > 1 {
                name.clone_from(&plan.environment);
            }
        }
    }
    placements
}

fn preferred(plan: &Plan, contents: &Contents, folder: &Folder) -> Placement {
    let own = &plan.environment;
    let is_in_use = folder.has_environment(own.as_deref());
    let mut placement = Placement::new();
    for unit in &contents.units {
        let earlier = unit
            .layout_names
            .iter()
            .find(|name| !is_in_use && folder.has_environment(name.as_deref()));
        for root in unit
            .sources
            .iter()
            .filter(|source| plan.roots.contains(source))
        {
            let mut names = [own].into_iter().chain(&unit.layout_names);
            let saved = names.find(|name| folder.has_root(name.as_deref(), root));
            placement.insert(root.clone(), saved.or(earlier).unwrap_or(own).clone());
        }
    }
    // The queue-proxy's Certificate is in no unit, and goes with the Services of its namespace.
    for root in &plan.roots {
        if !placement.contains_key(root) {
            let neighbour = placement
                .iter()
                .find(|(other, _)| other.namespace == root.namespace);
            let name = neighbour.map_or(own, |(_, name)| name).clone();
            placement.insert(root.clone(), name);
        }
    }
    placement
}
