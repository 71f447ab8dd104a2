//! The warnings and notes about what is not planned.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Code, Diagnostic, quote};
use crate::report::count;
use crate::workspace::not_planned::{Report, UnplannedItem, some_of};

/// An unplanned item, and how the change affects it. File names are as they appear in messages.
pub(super) struct Entry {
    pub unplanned_item: UnplannedItem,
    pub names: Vec<String>,
    /// None if there is no base.
    pub is_changed: Option<bool>,
    /// The changed files that affect it.
    pub changed_files: Vec<String>,
    pub is_allowed: bool,
}

/// One diagnostic for each reason. What the change does not affect is only counted, in the summary.
pub(super) fn diagnostics(entries: &[Entry]) -> Vec<Diagnostic> {
    let is_warned_of =
        |entry: &&Entry| entry.unplanned_item.is_about_knative() && entry.is_changed == Some(true);
    let warned_of: BTreeSet<_> = entries
        .iter()
        .filter(is_warned_of)
        .map(|it| &it.names)
        .collect();
    let reported = || {
        entries
            .iter()
            .filter(|it| !it.is_allowed && it.unplanned_item.report != Report::Never)
    };
    let causes = reported()
        .filter(is_warned_of)
        .filter(|it| it.unplanned_item.report != Report::IfAlone);
    let explained: BTreeSet<_> = causes.map(|entry| &entry.names).collect();

    let mut by_reason: BTreeMap<&str, Vec<&Entry>> = BTreeMap::new();
    let mut without_knative = BTreeSet::new();
    let mut remote = Vec::new();
    for entry in reported() {
        let unplanned_item = &entry.unplanned_item;
        match (unplanned_item.is_about_knative(), entry.is_changed) {
            _ if unplanned_item.report == Report::IfAlone && explained.contains(&entry.names) => {}
            (false, _) if warned_of.contains(&entry.names) => {}
            (false, Some(true)) if unplanned_item.remote.is_some() => remote.push(entry),
            (true, None) | (_, Some(true)) => by_reason
                .entry(&unplanned_item.reason)
                .or_default()
                .push(entry),
            (false, None) => without_knative.extend(&entry.names),
            (_, Some(false)) => {}
        }
    }
    let mut diagnostics: Vec<_> = by_reason.values().map(|it| with_one_reason(it)).collect();
    if !remote.is_empty() {
        diagnostics.push(of_remotes(&remote));
    }
    if !without_knative.is_empty() {
        let files = count(without_knative.len(), "file");
        let message = format!(
            "{files} with no sign of Knative cannot be looked at in full; `knplan list` says why"
        );
        diagnostics.push(Diagnostic::note(Code::NotPlanned, message));
    }
    diagnostics
}

/// Most of a cluster's charts have nothing to do with Knative, so together they take one line.
fn of_remotes(entries: &[&Entry]) -> Diagnostic {
    let remotes = entries
        .iter()
        .flat_map(|entry| &entry.unplanned_item.remote);
    let remotes: BTreeSet<String> = remotes.map(|it| quote(it)).collect();
    let mut note = with_one_reason(entries);
    if remotes.len() > 1 {
        let files: BTreeSet<&String> = entries.iter().flat_map(|entry| &entry.names).collect();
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

fn with_one_reason(entries: &[&Entry]) -> Diagnostic {
    let names: BTreeSet<&String> = entries.iter().flat_map(|entry| &entry.names).collect();
    let changed: BTreeSet<&String> = entries
        .iter()
        .flat_map(|entry| &entry.changed_files)
        .collect();
    let unplanned_item = &entries[0].unplanned_item;
    let listed = some_of(&names);
    let subject = match entries[0].is_changed {
        None => listed,
        Some(_) if !names.is_disjoint(&changed) => format!("{listed} changed, and"),
        Some(_) if changed.is_empty() => format!("the change affects {listed}, which"),
        Some(_) => format!(
            "the change affects {listed} through {}, and that",
            some_of(&changed)
        ),
    };
    let is_plural = names.len() > 1 && (changed.is_empty() || !names.is_disjoint(&changed));
    let verb = if is_plural { "are" } else { "is" };
    let part = if unplanned_item.is_part {
        " in full"
    } else {
        ""
    };
    let each = if is_plural {
        ", each for this reason"
    } else {
        ""
    };
    let message = format!(
        "{subject} {verb} not planned{part}{each}: {}",
        unplanned_item.reason
    );
    let is_warning = |entry: &&Entry| {
        entry.unplanned_item.is_about_knative() && entry.unplanned_item.report != Report::AsANote
    };
    let mut diagnostic = if entries.iter().any(is_warning) {
        Diagnostic::warning(Code::NotPlanned, message)
    } else {
        Diagnostic::note(Code::NotPlanned, message)
    };
    diagnostic.place.clone_from(&unplanned_item.place);
    diagnostic.file = names.first().map(ToString::to_string);
    diagnostic.help(&unplanned_item.remedy)
}
