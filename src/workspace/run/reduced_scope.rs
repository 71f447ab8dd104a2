//! Notes for an edit of `knplan.yaml` that makes knplan look at less or show less. A change must not be able to hide
//! itself, so `allow` cannot silence them.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Diagnostic, quote};
use crate::workspace::inputs::{Files, is_manifest_or_template};
use crate::workspace::options::{Allow, Environment, Excluded, FILE_NAME};
use crate::workspace::unplanned::some_of;

/// `planned` are the files that the head's units have.
pub(super) fn notes(
    base: &[Environment],
    head: &[Environment],
    files: &Files,
    planned: &BTreeSet<String>,
) -> Vec<Diagnostic> {
    let mut messages = Vec::new();
    let searches_all = |side: &[Environment]| side.iter().any(Environment::is_everything);
    let searches_less = searches_all(base) && !searches_all(head);
    let mut excludes_more = false;
    for key in ["exclude", "ignore", "allow"] {
        let mut added = BTreeSet::new();
        for environment in head {
            let same_name = base.iter().find(|it| it.name == environment.name);
            let before = same_name.or(base.first()).map(|it| entries(it, key));
            let mut after = entries(environment, key);
            after.retain(|entry| !before.iter().flatten().any(|it| it == entry));
            added.extend(after.iter().map(|entry| quote(entry)));
        }
        if !added.is_empty() {
            let entries = some_of(&added);
            let addition = format!("this change adds {entries} to `{key}` in {FILE_NAME}");
            messages.push(addition + ", and this plan already uses the new value");
            excludes_more |= key == "exclude";
        }
    }
    if searches_less || excludes_more {
        let [before, after] =
            [base, head].map(|side| Vec::from_iter(side.iter().map(|it| it.options.excluded())));
        let mut hidden = BTreeSet::new();
        for file in files.under(files.tree.checkout.working_folder()) {
            let excludes = |it: &Excluded| it.has(files, &file, false);
            if is_manifest_or_template(&file)
                && !planned.contains(file.as_ref())
                && !before.iter().any(excludes)
                && (searches_less || after.iter().any(excludes))
                && files.hints(&file).defines_knative()
            {
                hidden.insert(files.relative_path(&file));
            }
        }
        let names = some_of(&hidden);
        let message = format!("this change to {FILE_NAME} stops knplan from checking {names}");
        messages.extend((!hidden.is_empty()).then_some(message));
    }
    let help = "to see what that hides, edit knplan.yaml in a separate change";
    let note = |message| Diagnostic::note(Code::Skipped, message).help(help);
    messages.into_iter().map(note).collect()
}

fn entries(environment: &Environment, key: &str) -> Vec<String> {
    let options = &environment.options;
    match key {
        "exclude" => options.exclude.clone(),
        "ignore" => Vec::from_iter(options.ignore.iter().map(|(text, _)| text.clone())),
        _ => options.allow.iter().map(Allow::to_string).collect(),
    }
}
