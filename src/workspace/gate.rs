//! A change cannot open its own gate. Where it edits `knplan.yaml`, it is planned a second time under the base's file, and
//! the risks of both plans count. That covers every key at once: `exclude`, `ignore`, `paths`, `config` and the rest.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::options::{Environment, FILE_NAME};
use crate::diagnostic::{Code, Diagnostic};
use crate::diff::Risk;

/// The head's files as the base's entry `old` describes them. Only what the change needs in order to be read at all
/// comes from the head's entry `new`: files that it adds or moves, and what builds them.
pub(super) fn with_base_options(old: &Environment, new: &Environment) -> Environment {
    let mut merged = old.clone();
    let (listed, still_listed) = (old.listed_paths(), new.listed_paths());
    if !listed.is_empty()
        && listed
            .iter()
            .all(|it| still_listed.contains(it) || !it.exists())
    {
        merged.paths.clone_from(&new.paths);
        merged.helm.clone_from(&new.helm);
        merged.build.clone_from(&new.build);
        merged.is_never_searched = !new.is_everything();
    }
    let (choices, new) = (&mut merged.choices, &new.choices);
    let is_gone = |path: &PathBuf| !path.exists();
    if choices.config.iter().any(is_gone) {
        choices.config.clone_from(&new.config);
    }
    if choices.digests.as_ref().is_some_and(is_gone) {
        choices.digests.clone_from(&new.digests);
    }
    choices.kustomize_args.clone_from(&new.kustomize_args);
    choices.sources.extend_from_slice(&new.sources);
    merged
}

/// What to say of an error that stops the second plan, and that the first did not have.
pub(super) fn explain(error: &mut Diagnostic) {
    error.message += &format!(" (under the base's {FILE_NAME}, which decides the risks too)");
    error.help = Some(format!(
        "correct this, or merge the edit of {FILE_NAME} first, as a change of its own"
    ));
}

/// Whether an error only says that the base's file does not know the environment of `--env`.
pub(super) fn is_about_options(error: &Diagnostic) -> bool {
    error.code == Code::InvalidOptions
}

/// Adds the risks of the second plan. `names_agree` is false if only one of the two files names its environments.
pub(super) fn add_hidden(risks: &mut Vec<Risk>, second: Vec<Risk>, names_agree: bool) {
    let identity = |risk: &Risk| (risk.kind, risk.object.clone(), risk.file.clone());
    let mut known: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, risk) in risks.iter().enumerate() {
        known.entry(identity(risk)).or_default().push(index);
    }
    for mut risk in second {
        let mut is_shown = false;
        for &index in known.get(&identity(&risk)).into_iter().flatten() {
            let shown = &mut risks[index];
            let is_unnamed = shown.environment.is_none() || risk.environment.is_none();
            if !names_agree || is_unnamed || shown.environment == risk.environment {
                shown.is_blocking |= risk.is_blocking;
                is_shown = true;
            }
        }
        if !is_shown {
            risk.is_hidden_by_options = true;
            risks.push(risk);
        }
    }
}
