//! Finds what Argo CD and Flux deploy. It starts at the GitOps objects that somebody applies by hand, and follows those
//! that they deploy in turn.

mod cluster_names;
mod in_named_paths;
mod roots;
mod unapplied;
mod unreadable;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use super::possible;
use super::search::Search;
use crate::input::path;
use crate::workspace::declared::is_read_by;
use crate::workspace::unit::UnitSource;

pub(super) fn add_units(search: &mut Search) {
    let mut hints = search.unclaimed.iter().map(|file| search.files.hints(file));
    let has_objects = hints.any(|it| it.has_gitops_objects());
    // An environment of knplan.yaml already says what is applied to it.
    if search.environment.name.is_some() || !has_objects {
        return;
    }
    search.unplanned = unreadable::find(search);
    let mut roots = roots::find(search);
    if search.resolver.assume_fork() {
        roots = roots::find(search);
    }
    let own_clusters = cluster_names::names(&roots);
    let mut ids = BTreeSet::new();
    for (root, own_cluster) in roots.into_iter().zip(own_clusters) {
        let root_files = root.files();
        let walk = root.walk;
        for (destination, mut unplanned) in walk.unplanned {
            unplanned.unplanned_item.environment = destination.environment(&own_cluster);
            search.unplanned.push(unplanned);
        }
        search.found.read.extend(walk.read);
        search.found.incomplete.extend(walk.incomplete);
        search.found.secrets.extend(&walk.secrets);
        for (_, file) in &walk.claimed {
            search.claim(file);
        }
        for mut unit in walk.units {
            unit.environment.get_or_insert_with(|| own_cluster.clone());
            while !ids.insert((unit.environment.clone(), unit.id.clone())) {
                unit.id.push_str(" again");
            }
            if let UnitSource::GitOps(declaration) = &mut unit.source {
                let is_entry_point = root_files.contains(&unit.declared_in);
                declaration.root = root_files
                    .first()
                    .filter(|_| !is_entry_point)
                    .unwrap_or(&unit.declared_in)
                    .clone();
            }
            search.add(unit);
        }
    }
}

/// Reports what Argo CD and Flux deploy and no unit plans. This runs last, since the layout may plan some of the same
/// files.
pub(super) fn leave_out_unplanned(search: &mut Search) {
    let unapplied = unapplied::unplanned_items(search);
    search.found.not_planned.record_all(unapplied);
    let mut unplanned = std::mem::take(&mut search.unplanned);
    unplanned.extend(in_named_paths::find(search));
    if unplanned.is_empty() {
        return;
    }
    // Each file that a build reads, and whether that build is a unit of the layout.
    let mut planned: BTreeMap<&str, bool> = BTreeMap::new();
    for unit in search.found.units.iter().filter(|it| !it.is_plain()) {
        for file in unit.inputs.paths().filter(|file| is_read_by(unit, file)) {
            *planned.entry(file).or_default() |= unit.is_from_layout();
        }
    }
    for mut each in unplanned {
        if each.has_knative {
            let deployments = possible::of_release(search, &each.paths, &each.unplanned_item);
            search.found.possible_deployments.extend(deployments);
        }
        // This may deploy the files that another Application excludes from the same folder.
        if !each.is_generic_template && !search.found.excluded_by_tool.is_empty() {
            for folder in each.paths.matching_folders(search.files) {
                let excluded_by_tool = path::overlapping(&search.found.excluded_by_tool, &folder);
                each.inputs
                    .extend(excluded_by_tool.into_iter().map(String::from));
            }
        }
        let is_generic_template = each.is_generic_template;
        let is_planned = |file: &str| {
            planned
                .get(file)
                .is_some_and(|it| *it || is_generic_template)
        };
        search
            .found
            .not_planned
            .record(each.unplanned_into(is_planned));
    }
}
