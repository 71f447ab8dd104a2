//! Notes and errors for the cases in which a plan or a comparison covers less than a reader would assume.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Code, Diagnostic, one_of, quote};
use crate::input::{ContentHints, Node, Resolved, Tree, path};
use crate::workspace::discovery::Discovery;
use crate::workspace::inputs::{has_kustomization_name, is_manifest_or_template};
use crate::workspace::options::{Environment, FILE_NAME};
use crate::workspace::unit::Unit;
use crate::workspace::unplanned::Unplanned;

/// Notes for the named paths that are outside the repository, so that git has no earlier version. Fails if all of them
/// are.
pub(super) fn outside_paths(
    tree: &Tree,
    environment: &Environment,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    let is_outside = |typed: &&PathBuf| {
        let path = tree.resolve_typed(typed).path;
        path::is_outside(&path) && tree.checkout.trust.may_read(&path)
    };
    let outside: Vec<_> = environment.paths.iter().filter(is_outside).collect();
    let mut notes = Vec::new();
    for path in outside.iter().map(|it| it.display()) {
        let message = format!("{path} is outside this repository, so git has no earlier version");
        if outside.len() == environment.paths.len() && environment.has_only_paths() {
            let help =
                "run knplan inside the repository that has it, or compare with --live or --against";
            return Err(Diagnostic::error(Code::Unreadable, message).help(help));
        }
        notes.push(Diagnostic::note(Code::Skipped, message).help("it is assumed to be unchanged"));
    }
    Ok(notes)
}

/// Fails for a path that does not exist. Its build would too, but `--env` builds only what is in its environment.
pub(super) fn missing_paths(tree: &Tree, environment: &Environment) -> Result<(), Diagnostic> {
    let is_missing = |typed: &&PathBuf| *typed != Path::new("-") && !typed.exists();
    let mut missing = environment.paths.iter().filter(is_missing);
    missing.try_for_each(|typed| tree.named_source(typed).map(drop))
}

/// Fails for a named folder that has no manifest on either side, since passing it would prove nothing.
pub(super) fn empty_folders(trees: &[&Tree], environment: &Environment) -> Result<(), Diagnostic> {
    for typed in &environment.paths {
        let folders = trees.iter().map(|tree| (tree, tree.resolve_typed(typed)));
        let mut present = folders.filter(|(_, it)| it.node.is_some()).peekable();
        let has_nothing = |(tree, folder): (&&Tree, Resolved)| {
            if folder.node != Some(Node::Folder) {
                return false;
            }
            let (files, links) = tree.files_and_links_under(&folder.path);
            links.is_empty() && !files.iter().any(|file| is_manifest_or_template(file))
        };
        if typed != Path::new("-") && present.peek().is_some() && present.all(has_nothing) {
            let message = format!("{} has no YAML or JSON file to read", typed.display());
            let help = "in a folder, knplan reads the files that end in .yaml, .yml or .json and that git does not ignore. To read any other file, pass its own path";
            return Err(Diagnostic::error(Code::Unreadable, message).help(help));
        }
    }
    Ok(())
}

/// Notes a `knplan.yaml` above the working directory, for a run that has none of its own.
pub(super) fn unread_project(tree: &Tree) -> Option<Diagnostic> {
    let mut above = path::ancestors(tree.checkout.working_folder());
    let folder = above.find(|it| tree.is_file(it, FILE_NAME))?;
    let file = tree.checkout.relative_path(&path::join(folder, FILE_NAME));
    let message = format!("{file} is not read, since it is not in the current folder");
    let help = "to use its options and its `failOn`, run knplan in that folder";
    Some(Diagnostic::note(Code::Skipped, message).help(help))
}

pub(super) fn renaming(earlier: &Environment) -> Option<Diagnostic> {
    let now = quote(earlier.name.as_ref()?);
    let then = quote(earlier.former_name.as_ref()?);
    let message = format!("the environment {now} is assumed to be {then}, renamed");
    let help =
        "they have the same paths. If it is another cluster, pass --env with each name in turn";
    Some(Diagnostic::note(Code::AssumedRename, message).help(help))
}

/// Notes the sources that track a branch other than the default one. A checkout does not say which branch a change will
/// be merged into.
pub(super) fn other_branches(tree: &Tree, head: &Discovery) -> Option<Diagnostic> {
    let mut branches = BTreeSet::new();
    for unit in &head.units {
        if let Some(declaration) = unit.declaration()
            && unit.shows_knative()
        {
            branches.extend(declaration.other_branches.iter().map(String::as_str));
        }
    }
    if branches.is_empty() {
        return None;
    }
    if let Some(default) = tree.checkout.git().and_then(|git| git.default_branch()) {
        branches.remove(default.split_once('/').unwrap_or_default().1);
    }
    let names = one_of(&Vec::from_iter(branches));
    let message = format!(
        "Argo CD or Flux tracks the branch {names}, and knplan plans that from this checkout"
    );
    let help = "a change is deployed only once it is merged into that branch";
    (!names.is_empty()).then(|| Diagnostic::note(Code::AssumedSource, message).help(help))
}

pub(super) fn changed_digests(file: &Path) -> Diagnostic {
    let file = file.display();
    let message = format!("the digests in {file} change, and that alone makes no new Revision");
    let help = "Knative resolves a tag only when the template changes";
    Diagnostic::note(Code::NoEffect, message).help(help)
}

/// Changes in a submodule, or in a part of the tree, that is not checked out.
pub(super) fn unseen_changes(base: &Tree, head: &Discovery) -> Vec<Unplanned> {
    let mut unplanned = Vec::new();
    for submodule in base.unread_submodules() {
        let is_inside = |file: &str| path::is_within(file, submodule);
        let needs_it = |unit: &Unit| {
            unit.inputs.missing.iter().any(|file| is_inside(file))
                || (unit.shows_knative() && unit.inputs.paths().any(is_inside))
        };
        let is_needed = head.units.iter().any(needs_it);
        if is_needed || head.searches(submodule) {
            let reason = "the submodule is not checked out with both its commits, so knplan cannot tell what changed in it";
            let remedy = "run `git submodule update --init`, and `git fetch` inside it";
            let item = Unplanned::new(submodule, reason, remedy).changed(true);
            unplanned.push(item.about_knative(is_needed));
        }
    }
    let is_searched = |file: &str| is_manifest_or_template(file) && head.searches(file);
    for (file, content) in base.changes_left_out(is_searched) {
        let hints = ContentHints::of(&String::from_utf8_lossy(&content));
        // These files affect how others are built, and those others may be outside the sparse checkout too.
        let is_part_of_a_build = has_kustomization_name(file)
            || path::file_name(file).starts_with("values")
            || hints.declares_units;
        if hints.shows_knative() || is_part_of_a_build {
            let remedy = "add its folder with `git sparse-checkout add`";
            let reason = "the sparse checkout leaves it out";
            unplanned.push(Unplanned::new(file, reason, remedy).changed(true));
        }
    }
    unplanned
}
