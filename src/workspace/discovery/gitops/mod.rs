//! Finds what Argo CD and Flux deploy. It starts at the GitOps objects that somebody applies by hand, and follows those
//! that they deploy in turn.

mod homes;
mod roots;
mod unapplied;
mod unfollowed;
mod unreadable;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use super::search::Search;
use super::trials;
use crate::input::path;
use crate::workspace::declared::builds_with;
use crate::workspace::unit::UnitSource;

pub(super) fn add_units(search: &mut Search) {
    let mut signs = search.unclaimed.iter().map(|file| search.files.signs(file));
    let has_objects = signs.any(|it| it.has_gitops_objects());
    // An environment of knplan.yaml already says what is applied to it.
    if search.environment.name.is_some() || !has_objects {
        return;
    }
    search.unplanned = unreadable::find(search);
    let mut roots = roots::find(search);
    if search.origins.assume_a_fork() {
        roots = roots::find(search);
    }
    let homes = homes::names(&roots);
    let mut ids = BTreeSet::new();
    for (root, home) in roots.into_iter().zip(homes) {
        let root_files = root.files();
        let walk = root.walk;
        for (destination, mut unplanned) in walk.unplanned {
            unplanned.omission.environment = destination.environment(&home);
            search.unplanned.push(unplanned);
        }
        search.found.read.extend(walk.read);
        search.found.incomplete.extend(walk.incomplete);
        search.found.secrets.extend(&walk.secrets);
        for (_, file) in &walk.reserved {
            search.reserve(file);
        }
        for mut unit in walk.units {
            unit.environment.get_or_insert_with(|| home.clone());
            while !ids.insert((unit.environment.clone(), unit.id.clone())) {
                unit.id.push_str(" again");
            }
            if let UnitSource::GitOps(declaration) = &mut unit.source {
                let is_a_start = root_files.contains(&unit.declared_in);
                declaration.root = root_files
                    .first()
                    .filter(|_| !is_a_start)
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
    let unapplied = unapplied::omissions(search);
    search.found.ledger.leave_all_out(unapplied);
    let mut unplanned = std::mem::take(&mut search.unplanned);
    unplanned.extend(unfollowed::find(search));
    if unplanned.is_empty() {
        return;
    }
    // Each file that a build reads, and whether that build is a unit of the layout.
    let mut planned: BTreeMap<&str, bool> = BTreeMap::new();
    for unit in search.found.units.iter().filter(|it| !it.is_plain()) {
        for file in unit.inputs.paths().filter(|file| builds_with(unit, file)) {
            *planned.entry(file).or_default() |= unit.is_from_layout();
        }
    }
    for mut each in unplanned {
        if each.has_knative {
            let trials = trials::of_release(search, &each.paths, &each.omission);
            search.found.trials.extend(trials);
        }
        // This may deploy the files that another Application excludes from the same folder.
        if !each.is_scaffold && !search.found.held_back.is_empty() {
            for folder in each.paths.matching_folders(search.files) {
                let held_back = path::overlapping(&search.found.held_back, &folder);
                each.inputs.extend(held_back.into_iter().map(String::from));
            }
        }
        let is_scaffold = each.is_scaffold;
        let is_planned = |file: &str| planned.get(file).is_some_and(|it| *it || is_scaffold);
        search
            .found
            .ledger
            .leave_out(each.into_omission(is_planned));
    }
}
