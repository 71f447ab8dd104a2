//! Helpers for the verdicts on Knative's kinds: creating one, and reporting a child that is missing or has another
//! owner.

use std::collections::BTreeMap;

use crate::api::conditions::{Condition, NOT_OWNED};
use crate::api::{Planned, Resource};
use crate::diagnostic::quote;
use crate::kube::{Key, Kind, Object};
use crate::status::dump::Dump;
use crate::status::id::Id;
use crate::status::verdict::{NOT_IN_DUMP, State, Verdict};

pub(in crate::status) type Verdicts = BTreeMap<Id, Verdict>;

/// A new verdict, shown under the object's owner, with the `undecided` conditions set to Unknown.
pub(super) fn begin<S: Planned>(
    dump: &Dump,
    object: &Resource<S>,
    undecided: &[&'static str],
) -> Verdict {
    let key = object.key();
    let mut verdict = Verdict::new(dump, Id::from(&key));
    if let Some(owner) = dump.controller_of(&key)
        && Some(owner.kind) == parent_kind(key.kind)
    {
        verdict.parent = Some(owner.into());
    }
    verdict.conditions = object.blank_conditions();
    for name in undecided {
        verdict.mark(name, Condition::UNKNOWN);
    }
    verdict
}

pub(super) fn state_of(verdicts: &Verdicts, key: &Key) -> Option<State> {
    verdicts.get(&key.into()).map(|verdict| verdict.state)
}

/// Whether the child exists and `owner` controls it. If not, `condition` is set to say why.
pub(super) fn has_child(
    dump: &Dump,
    owner: &Key,
    child: &Key,
    condition: &'static str,
    verdict: &mut Verdict,
) -> bool {
    if let Some(foreign) = foreign(dump, owner, child) {
        mark_not_owned(NOT_OWNED, foreign, condition, verdict);
        false
    } else if dump.cluster.get(child).is_none() {
        mark_absent(dump, child, condition, verdict);
        false
    } else {
        true
    }
}

/// The object under the key `child`, if there is one and `owner` does not control it.
pub(super) fn foreign<'a>(dump: &'a Dump, owner: &Key, child: &Key) -> Option<&'a Object> {
    let owner = dump.cluster.get(owner)?;
    let child = dump.cluster.get(child)?;
    (!child.is_controlled_by(owner)).then_some(child)
}

pub(super) fn mark_not_owned(
    reason: &str,
    child: &Object,
    condition: &'static str,
    verdict: &mut Verdict,
) {
    let key = &child.key;
    let holder = match child.controller() {
        Some(holder) => format!(
            "belongs to another object, the {} {}",
            holder["kind"].str(),
            quote(holder["name"].str())
        ),
        None => "was not made by Knative".into(),
    };
    let message = format!("it needs the {key}, which {holder}");
    verdict.mark(condition, Condition::failed(reason, &message));
    verdict.details.push(format!(
        "Knative never takes over an object; delete the {key}, or use another name"
    ));
}

/// Sets the condition to unknown, unless it has already failed.
pub(super) fn mark_absent(dump: &Dump, key: &Key, condition: &'static str, verdict: &mut Verdict) {
    let (reason, message) = if dump.has_kind(key.kind, &key.namespace) {
        ("Deploying", format!("the {key} is not there yet"))
    } else {
        (NOT_IN_DUMP, verdict.note_missing(key.kind))
    };
    if !verdict.conditions.get(condition).is_false() {
        verdict.mark(condition, Condition::unknown(reason, &message));
    }
}

/// A failure that the controller stored for the current spec.
pub(super) fn stored_failure<'a, S: Planned>(
    object: &'a Resource<S>,
    condition: &str,
) -> Option<Condition<'a>> {
    let stored = object.status.conditions.get(condition);
    (stored.is_false() && object.is_observed()).then_some(stored)
}

/// The message for an object whose status describes an older spec.
pub(super) fn generation_not_observed<S: Planned>(object: &Resource<S>) -> String {
    format!(
        "Knative has not seen generation {} of the {} yet",
        object.metadata.generation,
        object.key()
    )
}

fn parent_kind(kind: Kind) -> Option<Kind> {
    match kind {
        Kind::Revision => Some(Kind::Configuration),
        Kind::Configuration | Kind::Route => Some(Kind::KnativeService),
        _ => None,
    }
}
