//! `snapshot --base`: planning only the part of the folder that a change affects.
//!
//! The result must equal that of a full run. Whenever that is uncertain, the caller does a full run instead.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::folder::Folder;
use super::layout::{self, Files};
use super::{Args, Part};
use crate::diagnostic::Diagnostic;
use crate::input::{Tree, path};
use crate::redact::has_secret_mark;
use crate::workspace::{AffectedPart, Base, Plans, Since};

/// The plans of what has changed since a revision, and their part of the folder. None if a full run is needed.
pub(super) fn plan(args: &Args, revision: &str) -> Result<Option<(Plans, Part)>, Vec<Diagnostic>> {
    let head = args.plan.tree(None);
    let base = Base::find(&head, revision)?;
    let commit = &base.tree;
    let place = head.resolve("", &head.checkout.path_of(args.folder())).path;
    // A pipe could not be read again for a full run.
    let mut typed = args.plan.paths.iter().chain(&args.plan.config);
    let has_pipe = typed.any(|it| !it.is_file() && !it.is_dir());
    // With no change at all, as for `pre-commit run --all-files` in CI, the user wants the whole folder checked.
    if has_pipe || commit.changed_paths().is_empty() || !commit.is_listed(&place) {
        return Ok(None);
    }
    let Ok(folder) = Folder::read(args.folder()) else {
        return Ok(None);
    };
    let edited = edited_namespaces(commit, &place, &folder);
    let since = Since {
        commit,
        edited: &|environment| edited.get(&layout::prefix(environment)).cloned(),
    };
    let mut run = args.plan.run();
    run.tree = head;
    run.since = Some(&since);
    let plans = run.plans()?;
    let wanted: Files = plans.all.iter().flat_map(layout::files).collect();
    let mut part = Part::of(folder, args, &plans, &wanted);
    let Some(unaffected) = unaffected(&plans, &wanted, &part.folder) else {
        return Ok(None);
    };
    part.folder.keep_only(|path| !unaffected.contains(path));
    Ok(Some((plans, Part { unaffected, ..part })))
}

/// For each environment's path prefix, the namespaces that have a snapshot file which differs from the commit.
///
/// Such a file may have been written for an edit that has since been undone.
fn edited_namespaces(
    commit: &Tree,
    place: &str,
    folder: &Folder,
) -> BTreeMap<String, BTreeSet<String>> {
    let mut edited: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    let mut add = |file: &str, is_edited: bool| {
        let namespaces = edited.entry(layout::prefix_of(file).into()).or_default();
        namespaces.extend(is_edited.then(|| layout::namespace_of(file).into()));
    };
    for (file, _) in folder.files() {
        add(file, !commit.is_listed(&path::join(place, file)));
    }
    for file in path::overlapping(commit.changed_paths(), place) {
        add(&path::relative_from(place, file), true);
    }
    edited
}

/// The files that stay as they are. None if the plans are not enough to tell.
fn unaffected(plans: &Plans, wanted: &Files, folder: &Folder) -> Option<BTreeSet<String>> {
    let mut environments: FxHashMap<String, &AffectedPart> = FxHashMap::default();
    for (name, part) in &plans.affected {
        let prefix = layout::prefix(name.as_deref());
        if environments.insert(prefix, part).is_some() {
            return None;
        }
    }
    // Two cases need a full run. One is a file of an unknown environment, which comes from an older folder layout or
    // from a conflict between units. The other is a redacted secret, whose placeholder depends on every unit's Secrets.
    let needs_full_run = |(file, text): (&String, &String)| {
        !environments.contains_key(layout::prefix_of(file)) || has_secret_mark(text)
    };
    if wanted.iter().any(needs_full_run) {
        return None;
    }
    let folders = FxHashSet::from_iter(wanted.keys().map(|it| path::parent(it)));
    let mut unaffected = BTreeSet::new();
    for (file, text) in folder.files() {
        let part = environments.get(layout::prefix_of(file))?;
        let is_planned = folders.contains(path::parent(file));
        if !is_planned && !part.has(layout::namespace_of(file)) {
            unaffected.insert(file.to_owned());
        } else if has_secret_mark(text) || !(is_planned || part.is_everything) {
            // The file looks deleted, but it may come from an unbuilt unit whose files do not name this namespace.
            return None;
        }
    }
    Some(unaffected)
}
