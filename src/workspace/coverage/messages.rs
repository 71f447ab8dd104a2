//! The warnings and notes about what is not planned.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Code, Diagnostic, quote};
use crate::report::count;
use crate::workspace::ledger::{Omission, Report, some_of};

/// An omission, with its part in the change. Files have the names that messages give them.
pub(super) struct Line {
    pub omission: Omission,
    pub names: Vec<String>,
    /// None if there is no base.
    pub is_changed: Option<bool>,
    /// Those through which the change reaches it.
    pub changed_files: Vec<String>,
    pub is_allowed: bool,
}

/// One for each reason. What a change leaves alone is only counted, in the summary.
pub(super) fn diagnostics(lines: &[Line]) -> Vec<Diagnostic> {
    let is_warned_of =
        |line: &&Line| line.omission.is_about_knative() && line.is_changed == Some(true);
    let warned_of: BTreeSet<_> = lines
        .iter()
        .filter(is_warned_of)
        .map(|it| &it.names)
        .collect();
    let said = || {
        lines
            .iter()
            .filter(|it| !it.is_allowed && it.omission.report != Report::Never)
    };
    let causes = said()
        .filter(is_warned_of)
        .filter(|it| it.omission.report != Report::IfAlone);
    let explained: BTreeSet<_> = causes.map(|line| &line.names).collect();

    let mut by_reason: BTreeMap<&str, Vec<&Line>> = BTreeMap::new();
    let mut without_sign = BTreeSet::new();
    let mut remote = Vec::new();
    for line in said() {
        let omission = &line.omission;
        match (omission.is_about_knative(), line.is_changed) {
            _ if omission.report == Report::IfAlone && explained.contains(&line.names) => {}
            (false, _) if warned_of.contains(&line.names) => {}
            (false, Some(true)) if omission.remote.is_some() => remote.push(line),
            (true, None) | (_, Some(true)) => {
                by_reason.entry(&omission.reason).or_default().push(line)
            }
            (false, None) => without_sign.extend(&line.names),
            (_, Some(false)) => {}
        }
    }
    let mut diagnostics: Vec<_> = by_reason.values().map(|it| with_one_reason(it)).collect();
    if !remote.is_empty() {
        diagnostics.push(of_remotes(&remote));
    }
    if !without_sign.is_empty() {
        let files = count(without_sign.len(), "file");
        let message = format!(
            "{files} with no sign of Knative cannot be looked at in full; `knplan list` says why"
        );
        diagnostics.push(Diagnostic::note(Code::NotPlanned, message));
    }
    diagnostics
}

/// Most of a cluster's charts have nothing to do with Knative, so together they take one line.
fn of_remotes(lines: &[&Line]) -> Diagnostic {
    let remotes = lines.iter().flat_map(|line| &line.omission.remote);
    let remotes: BTreeSet<String> = remotes.map(|it| quote(it)).collect();
    let mut note = with_one_reason(lines);
    if remotes.len() > 1 {
        let files: BTreeSet<&String> = lines.iter().flat_map(|line| &line.names).collect();
        note.message = format!(
            "{} remote charts or bases with no sign of Knative changed, and are not planned: {}",
            remotes.len(),
            some_of(&remotes)
        );
        if files.len() == 1 {
            note.message += &format!(" (in {})", some_of(&files));
        }
    }
    (note.place, note.help) = (None, None);
    note
}

fn with_one_reason(lines: &[&Line]) -> Diagnostic {
    let names: BTreeSet<&String> = lines.iter().flat_map(|line| &line.names).collect();
    let changed: BTreeSet<&String> = lines.iter().flat_map(|line| &line.changed_files).collect();
    let omission = &lines[0].omission;
    let listed = some_of(&names);
    let subject = match lines[0].is_changed {
        None => listed,
        Some(_) if !names.is_disjoint(&changed) => format!("{listed} changed, and"),
        Some(_) if changed.is_empty() => format!("the change reaches {listed}, which"),
        Some(_) => format!(
            "the change reaches {listed} through {}, and that",
            some_of(&changed)
        ),
    };
    let is_plural = names.len() > 1 && (changed.is_empty() || !names.is_disjoint(&changed));
    let verb = if is_plural { "are" } else { "is" };
    let part = if omission.is_part { " in full" } else { "" };
    let each = if is_plural {
        ", each for this reason"
    } else {
        ""
    };
    let message = format!(
        "{subject} {verb} not planned{part}{each}: {}",
        omission.reason
    );
    let is_warning =
        |line: &&Line| line.omission.is_about_knative() && line.omission.report != Report::AsANote;
    let mut diagnostic = if lines.iter().any(is_warning) {
        Diagnostic::warning(Code::NotPlanned, message)
    } else {
        Diagnostic::note(Code::NotPlanned, message)
    };
    diagnostic.place.clone_from(&omission.place);
    diagnostic.file = names.first().map(ToString::to_string);
    diagnostic.help(&omission.remedy)
}
