//! Phrases that several formats share.

use std::collections::BTreeSet;

use crate::api::rollout::Share;
use crate::diff::{Action, Change, Section};
use crate::kube::duration::Duration;
use crate::kube::{Key, Kind};

pub(super) const MOST_NAMES: usize = 5;

/// "1 Service", "2 Services".
pub(crate) fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// `shop/till` for a Service, and `Route shop/till` for any other kind.
pub(super) fn title(source: &Key) -> String {
    let name = format!("{}/{}", source.namespace, source.name);
    match source.kind {
        Kind::KnativeService => name,
        kind => format!("{} {name}", kind.name()),
    }
}

/// The titles of the first few sources, and how many more there are.
pub(super) fn titles(sections: &[&Section]) -> String {
    let sources = sections.iter().map(|section| &section.source);
    some_of(&distinct_titles(sources), MOST_NAMES)
}

/// A source that several environments have comes once.
pub(super) fn distinct_titles<'a>(sources: impl IntoIterator<Item = &'a Key>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let distinct = sources.into_iter().filter(|source| seen.insert(*source));
    distinct.map(title).collect()
}

/// "3 Services", or "3 sources" if some are of other kinds. One that several environments have counts once.
pub(super) fn counted<'a>(sources: impl IntoIterator<Item = &'a Key>) -> String {
    let distinct = BTreeSet::from_iter(sources);
    let are_services = distinct.iter().all(|key| key.kind == Kind::KnativeService);
    count(
        distinct.len(),
        if are_services { "Service" } else { "source" },
    )
}

pub(crate) use crate::diagnostic::some_of;

/// What goes before the name of an environment. Argo CD calls its own cluster `in-cluster`.
pub(super) fn preposition(environment: &str) -> &'static str {
    if environment.starts_with("in-") {
        "in the environment"
    } else {
        "in"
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

/// "Deployment, 2 Images".
pub(super) fn inventory<'a>(changes: impl IntoIterator<Item = &'a Change>) -> String {
    let mut kinds: Vec<Kind> = changes.into_iter().map(|change| change.key.kind).collect();
    kinds.sort();
    let mut parts = Vec::new();
    for same in kinds.chunk_by(|a, b| a == b) {
        parts.push(match (same.len(), same[0]) {
            (1, kind) => kind.title().to_owned(),
            (number, Kind::Endpoints) => format!("{number} Endpoints"),
            (number, Kind::Ingress) => format!("{number} Ingresses"),
            (number, kind) => count(number, kind.title()),
        });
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
