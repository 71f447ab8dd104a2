//! Phrases that several formats share.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::style::{BOLD, Line, words};
use crate::api::rollout::Share;
use crate::diagnostic::all_of;
use crate::diff::{Action, Change};
use crate::kube::duration::Duration;
use crate::kube::{Key, Kind};

pub(super) const MAX_NAMES: usize = 5;
/// The column at which a list of names wraps.
const WIDTH: usize = 110;

/// "1 Service", "2 Services".
pub(crate) fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// `shop/till` for a Service, and `Route shop/till` for any other kind.
pub(super) fn title(parent: &Key) -> String {
    let name = format!("{}/{}", parent.namespace, parent.name);
    match parent.kind {
        Kind::KnativeService => name,
        kind => format!("{} {name}", kind.name()),
    }
}

/// An object that is in several environments is listed once.
pub(super) fn distinct_titles<'a>(parents: impl IntoIterator<Item = &'a Key>) -> Vec<String> {
    let mut seen = FxHashSet::default();
    let distinct = parents.into_iter().filter(|parent| seen.insert(*parent));
    distinct.map(title).collect()
}

/// "3 Services and 1 DomainMapping". An object that is in several environments counts once.
pub(super) fn counted<'a>(parents: impl IntoIterator<Item = &'a Key>) -> String {
    let mut by_kind: BTreeMap<Kind, BTreeSet<&Key>> = BTreeMap::new();
    for parent in parents {
        by_kind.entry(parent.kind).or_default().insert(parent);
    }
    let phrase = |(kind, keys): (Kind, BTreeSet<_>)| count(keys.len(), kind.title());
    all_of(&Vec::from_iter(by_kind.into_iter().map(phrase)))
}

/// The entries after `lead`, with commas, on as many lines as they need.
pub(super) fn wrapped(lead: &str, entries: &[impl AsRef<str>]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = lead.to_owned();
    for (position, entry) in entries.iter().map(AsRef::as_ref).enumerate() {
        if position > 0 && line.len() + entry.len() > WIDTH {
            lines.push(std::mem::take(&mut line) + ",");
        } else if position > 0 {
            line += ", ";
        }
        line += entry;
    }
    lines.push(line);
    lines
}

/// "in dev, prod", or "in 6 environments" beyond `most`.
pub(super) fn in_environments(names: &[&str], most: usize) -> Line {
    match names {
        [] => Line::default(),
        // Argo CD calls its own cluster `in-cluster`.
        [only] if only.starts_with("in-") => words("in the environment ").add(BOLD, only),
        _ if names.len() <= most => words("in ").names(BOLD, names, most),
        _ => words(format!("in {} environments", names.len())),
    }
}

/// "2 to add, 1 to change, 0 to delete".
pub(super) fn totals<'a>(changes: impl IntoIterator<Item = &'a Change>) -> String {
    let actions: Vec<Action> = changes.into_iter().map(|change| change.action).collect();
    let mut parts = Vec::new();
    for action in [Action::Add, Action::Change, Action::Replace, Action::Delete] {
        let number = actions.iter().filter(|other| **other == action).count();
        if number > 0 || action != Action::Replace {
            parts.push(format!("{number} to {}", action.name()));
        }
    }
    parts.join(", ")
}

/// "till-00001 90% + till-00002 10%".
pub(super) fn shares(shares: &[Share]) -> String {
    let text = |share: &Share| format!("{} {}%", share.revision_name, share.percent);
    let parts: Vec<String> = shares.iter().map(text).collect();
    parts.join(" + ")
}

/// `6m20s`, `2h`.
pub(super) fn span(seconds: i64) -> String {
    let in_full = Duration::from_secs(seconds).to_string();
    in_full.replace("m0s", "m").replace("h0m", "h")
}
