//! Notes for an edit of `knplan.yaml` that makes knplan look at less or show less. A change must not be able to hide
//! itself, so `allow` cannot silence them.

use std::collections::BTreeSet;

use super::inputs::{Files, is_manifest_or_template};
use super::not_planned::some_of;
use super::options::{Environment, FILE_NAME};
use crate::diagnostic::{Code, Diagnostic, quote};

/// `planned` are the files that the head's units have.
pub(super) fn notes(
    base: &[Environment],
    head: &[Environment],
    files: &Files,
    planned: &BTreeSet<String>,
) -> Vec<Diagnostic> {
    type List = fn(&Environment) -> Vec<String>;
    let lists: [(&str, List); 3] = [
        ("exclude", |it| it.run_options.exclude.clone()),
        ("ignore", |it| {
            it.run_options
                .ignore
                .iter()
                .map(|(text, _)| text.clone())
                .collect()
        }),
        ("allow", |it| {
            it.run_options
                .allow
                .iter()
                .map(ToString::to_string)
                .collect()
        }),
    ];
    let mut notes = Vec::new();
    let mut is_narrower =
        base.iter().any(Environment::is_everything) && !head.iter().any(Environment::is_everything);
    for (key, list) in lists {
        let mut added = BTreeSet::new();
        for environment in head {
            let same_name = base
                .iter()
                .find(|it| it.name == environment.name)
                .or(base.first());
            let before = same_name.map(list).unwrap_or_default();
            added.extend(
                list(environment)
                    .into_iter()
                    .filter(|entry| !before.contains(entry))
                    .map(|entry| quote(&entry)),
            );
        }
        if !added.is_empty() {
            let entries = some_of(&added);
            notes.push(note(format!("this change adds {entries} to `{key}` in {FILE_NAME}, and this plan already uses the new value")));
            is_narrower |= key == "exclude";
        }
    }
    if is_narrower {
        let hidden = hidden_files(base, head, files, planned);
        if !hidden.is_empty() {
            let names = some_of(&hidden);
            notes.push(note(format!(
                "with this change to {FILE_NAME}, {names} is no longer looked at"
            )));
        }
    }
    notes
}

fn note(message: String) -> Diagnostic {
    Diagnostic::note(Code::Skipped, message)
        .help("to see what that hides, edit knplan.yaml in a separate change")
}

/// The files about Knative that the base's `knplan.yaml` covers, and the head's does not.
fn hidden_files(
    base: &[Environment],
    head: &[Environment],
    files: &Files,
    planned: &BTreeSet<String>,
) -> BTreeSet<String> {
    let exclusions = |environments: &[Environment]| {
        Vec::from_iter(environments.iter().map(|it| it.run_options.excluded()))
    };
    let (before, after) = (exclusions(base), exclusions(head));
    let searched_all = base.iter().any(Environment::is_everything);
    let searches_all = head.iter().any(Environment::is_everything);
    let mut hidden = BTreeSet::new();
    for file in files.tree.files_under(files.tree.checkout.working_folder()) {
        let name = files.relative_path(&file);
        let is_excluded = |matchers: &[ignore::gitignore::Gitignore]| {
            matchers
                .iter()
                .any(|it| it.matched_path_or_any_parents(&name, false).is_ignore())
        };
        let is_left = is_manifest_or_template(&file)
            && !planned.contains(file.as_ref())
            && !is_excluded(&before);
        if is_left
            && (is_excluded(&after) || (searched_all && !searches_all))
            && files.hints(&file).defines_knative()
        {
            hidden.insert(name);
        }
    }
    hidden
}
