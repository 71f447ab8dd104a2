//! The warnings and notes about what is not planned.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use crate::diagnostic::{Code, Diagnostic, Severity, quote};
use crate::report::count;
use crate::workspace::unplanned::{Report, Unplanned, some_of};

/// Something unplanned, and how the change affects it. File names are as they appear in messages.
pub(super) struct Entry {
    pub item: Unplanned,
    pub names: Vec<String>,
    /// None if there is no base.
    pub is_changed: Option<bool>,
    /// The changed files that affect it.
    pub changed_files: Vec<String>,
    pub is_allowed: bool,
}

/// One diagnostic for each reason. What the change does not affect is only counted, in the summary.
pub(crate) fn diagnostics(entries: &[Entry]) -> Vec<Diagnostic> {
    let is_warned_of = |it: &&Entry| it.item.is_about_knative && it.is_changed == Some(true);
    let warned_of = FxHashSet::from_iter(entries.iter().filter(is_warned_of).map(|it| &it.names));
    let is_reported = |it: &&Entry| !it.is_allowed && it.item.report != Report::Never;
    let reported = || entries.iter().filter(is_reported);
    let causes = reported().filter(|it| is_warned_of(it) && it.item.report != Report::IfAlone);
    let explained: FxHashSet<_> = causes.map(|entry| &entry.names).collect();

    let mut by_reason: BTreeMap<&str, Vec<&Entry>> = BTreeMap::new();
    let mut without_knative = FxHashSet::default();
    let mut remote = Vec::new();
    for entry @ Entry { item, names, .. } in reported() {
        match (item.is_about_knative, entry.is_changed) {
            _ if item.report == Report::IfAlone && explained.contains(names) => {}
            (false, _) if warned_of.contains(names) => {}
            (false, Some(true)) if item.remote.is_some() => remote.push(entry),
            (true, None) | (_, Some(true)) => {
                by_reason.entry(&item.reason).or_default().push(entry)
            }
            (false, None) => without_knative.extend(names),
            (_, Some(false)) => {}
        }
    }
    let mut diagnostics: Vec<_> = by_reason.values().map(|it| with_one_reason(it)).collect();
    diagnostics.extend((!remote.is_empty()).then(|| of_remotes(&remote)));
    if !without_knative.is_empty() {
        let files = count(without_knative.len(), "file");
        let message = files
            + " could not be fully checked, probably unrelated to Knative; `knplan list` says why";
        diagnostics.push(Diagnostic::note(Code::NotPlanned, message));
    }
    diagnostics
}

/// Most of a cluster's charts have nothing to do with Knative, so together they take one line.
fn of_remotes(entries: &[&Entry]) -> Diagnostic {
    let remotes = entries.iter().flat_map(|entry| &entry.item.remote);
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
    let names = BTreeSet::from_iter(entries.iter().flat_map(|it| &it.names));
    let changed = BTreeSet::from_iter(entries.iter().flat_map(|it| &it.changed_files));
    let item = &entries[0].item;
    let (listed, through) = (some_of(&names), some_of(&changed));
    let subject = match entries[0].is_changed {
        None => listed,
        Some(_) if !names.is_disjoint(&changed) => format!("{listed} changed, and"),
        Some(_) if changed.is_empty() => format!("the change affects {listed}, which"),
        Some(_) => format!("the change affects {listed} through {through}, and that"),
    };
    let (verb, each) = match names.len() > 1 && (changed.is_empty() || !names.is_disjoint(&changed))
    {
        true => ("are", ", each for this reason"),
        false => ("is", ""),
    };
    let part = if item.is_part { " in full" } else { "" };
    let message = format!("{subject} {verb} not planned{part}{each}: {}", item.reason);
    let mut diagnostic = Diagnostic::note(Code::NotPlanned, message).help(&item.remedy);
    let is_warning = |it: &&Entry| it.item.is_about_knative && it.item.report != Report::AsANote;
    if entries.iter().any(is_warning) {
        diagnostic.severity = Severity::Warning;
    }
    diagnostic.place.clone_from(&item.place);
    diagnostic.file = names.first().map(ToString::to_string);
    diagnostic
}
