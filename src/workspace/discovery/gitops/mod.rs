//! Finds what Argo CD and Flux deploy. It starts at the GitOps objects that somebody applies by hand, and follows those
//! that they deploy in turn.

mod cluster_names;
mod in_named_paths;
mod roots;
mod unapplied;
mod unreadable;
mod walk;

use rustc_hash::{FxHashMap, FxHashSet};

use super::possible;
use super::search::Search;
use crate::input::path;
use crate::workspace::declared::Destination;
use crate::workspace::inputs::is_documentation;
use crate::workspace::unit::FoundBy;
use crate::workspace::unplanned::Change;

pub(super) fn add_units(search: &mut Search) {
    let mut hints = search.unclaimed.iter().map(|file| search.files.hints(file));
    let has_objects = hints.any(|it| it.has_gitops_objects());
    // An environment of knplan.yaml already says what is applied to it.
    if search.environment.name.is_some() || !has_objects {
        return;
    }
    search.of_gitops = unreadable::find(search);
    let mut roots = roots::find(search);
    if search.resolver.assume_fork() {
        roots = roots::find(search);
    }
    let own_clusters = cluster_names::names(&roots);
    let mut ids = FxHashSet::default();
    for (root, own_cluster) in roots.into_iter().zip(own_clusters) {
        let root_files = root.files();
        let walk = root.walk;
        for (destination, mut item) in walk.unplanned {
            if let Destination::Known(cluster) = destination {
                item.environment = Some(cluster.unwrap_or(own_cluster.clone()));
            }
            search.of_gitops.push(item);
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
            if let FoundBy::GitOps(declaration) = &mut unit.found_by {
                let own = root_files.iter().find(|it| **it == unit.declared_in);
                let root = own.or(root_files.first());
                declaration.root = root.unwrap_or(&unit.declared_in).clone();
            }
            search.add(unit);
        }
    }
}

/// Reports what Argo CD and Flux deploy and no unit plans. This runs last, since the layout may plan some of the same
/// files.
pub(super) fn leave_out_unplanned(search: &mut Search) {
    let unapplied = unapplied::unplanned(search);
    search.found.unplanned.extend(unapplied);
    let mut unplanned = std::mem::take(&mut search.of_gitops);
    unplanned.extend(in_named_paths::find(search));
    if unplanned.is_empty() {
        return;
    }
    for item in unplanned.iter().filter(|it| it.is_about_knative) {
        let mut whole = item.clone();
        (whole.change, whole.is_part) = (Change::Inputs, false);
        possible::add_release(search, &item.paths, whole);
    }
    // Each file that a build reads, and whether that build is a unit of the layout.
    let mut planned: FxHashMap<&str, bool> = FxHashMap::default();
    for unit in search.found.units.iter().filter(|it| !it.is_plain()) {
        for file in unit.inputs.paths().filter(|file| unit.reads(file)) {
            *planned.entry(file).or_default() |= unit.is_from_layout();
        }
    }
    let excluded = &search.found.excluded_by_tool;
    for mut item in unplanned {
        let is_generic = item.is_generic_template;
        // This may deploy the files that another Application excludes from the same folder.
        if !is_generic && !excluded.is_empty() {
            for folder in item.paths.matching_folders(search.files) {
                let inside = path::overlapping(excluded, &folder);
                item.inputs.extend(inside.into_iter().map(String::from));
            }
        }
        let is_planned = |file: &str| planned.get(file).is_some_and(|it| *it || is_generic);
        item.inputs
            .retain(|it| !is_documentation(it) && !is_planned(it));
        search.found.unplanned.push(item);
    }
}
