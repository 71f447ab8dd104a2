//! What a change means to someone who runs the Service.

use super::pods::{self, Footprint};
use super::{Action, Change, DiffPath, FieldChange, traffic};
use crate::api::rollout::Share;
use crate::kube::{Key, Kind};
use crate::plan::Plan;
use crate::source::Place;
use crate::value::{Text, Value};

pub enum Consequence {
    NewRevision {
        name: Text,
        predecessor: Option<Text>,
        causes: Vec<Cause>,
    },
    /// The manifest changes, and its template does not.
    NoNewRevision,
    /// The Revisions whose pods are replaced in place.
    Restart { revisions: Vec<Text> },
    /// `host` is the first part of a tag's host name, and empty for the Route's own.
    Traffic {
        host: Text,
        before: Vec<Share>,
        after: Vec<Share>,
        rollout: Option<traffic::Pace>,
        unknown: Vec<Text>,
    },
    Url {
        url: String,
        is_gained: bool,
        is_public: bool,
        was_private: bool,
    },
    /// What a DomainMapping sends its host to, as kind and name. `is_private` if that has no public URL of its own.
    Target {
        before: Option<String>,
        after: String,
        is_private: bool,
    },
    /// `uncounted` get traffic on one side, and what they run is not known.
    MinPods {
        before: Footprint,
        after: Footprint,
        during_rollout: Option<Footprint>,
        uncounted: Vec<Text>,
    },
}

/// A changed field of a template.
pub struct Cause {
    pub path: DiffPath,
    pub before: Value,
    pub after: Value,
    /// Its line; for a field that is gone or is a default, that of the nearest one around it.
    pub place: Option<Place>,
}

pub(super) fn of(plan: &Plan, root: &Key, changes: &[Change]) -> Vec<Consequence> {
    let of_kind = |kind: Kind| changes.iter().filter(move |change| change.key.kind == kind);
    let new_revisions = of_kind(Kind::Revision)
        .filter(|change| change.action == Action::Add)
        .map(|revision| Consequence::NewRevision {
            name: revision.key.name.clone(),
            predecessor: revision.predecessor().map(|key| key.name.clone()),
            causes: template_changes(changes, root)
                .map(|field| cause(plan, root, field))
                .collect(),
        });
    let mut found: Vec<Consequence> = new_revisions.collect();
    let is_edited =
        of_kind(root.kind).any(|change| change.key == *root && change.action == Action::Change);
    if found.is_empty()
        && is_edited
        && matches!(root.kind, Kind::KnativeService | Kind::Configuration)
    {
        found.push(Consequence::NoNewRevision);
    }

    let restarted = of_kind(Kind::Deployment).filter(|change| {
        change.action == Action::Change
            && change
                .fields
                .iter()
                .any(|field| field.path.starts_with(&["spec", "template"]))
    });
    // A Revision that nothing reaches has no pods to restart.
    let revisions = restarted
        .filter_map(|change| change.after.as_ref()?.controller_key())
        .filter(|revision| pods::is_reachable(&plan.after, revision));
    let revisions: Vec<Text> = revisions.map(|revision| revision.name).collect();
    found.extend((!revisions.is_empty()).then_some(Consequence::Restart { revisions }));

    for ingress in of_kind(Kind::Ingress) {
        found.extend(traffic::shifts(plan, ingress));
        found.extend(traffic::urls(plan, ingress));
    }
    found.extend(of_kind(Kind::DomainMapping).filter_map(|mapping| traffic::target(plan, mapping)));
    found.extend(pods::minimum(plan, root));
    found
}

/// The changes to the template that the newest Revision was made from.
pub(super) fn template_changes<'a>(
    changes: &'a [Change],
    root: &Key,
) -> impl Iterator<Item = &'a FieldChange> + use<'a> {
    // A default that has moved may reach the Configuration without changing the Service.
    let with_template = |key: Key| {
        changes
            .iter()
            .find(|change| change.key == key && change.fields.iter().any(is_in_template))
    };
    let change = with_template(root.clone()).or_else(|| {
        with_template(root.namesake(Kind::Configuration))
            .filter(|_| changes.iter().all(|change| change.key != *root))
    });
    change
        .into_iter()
        .flat_map(|change| &change.fields)
        .filter(|field| is_in_template(field))
}

fn is_in_template(field: &FieldChange) -> bool {
    field.path.starts_with(&["spec", "template"])
}

fn cause(plan: &Plan, root: &Key, field: &FieldChange) -> Cause {
    let mut path = field.path.by_index();
    // The index of an item that is gone now stands for another.
    if !field.after.exists() && matches!(path.0.last(), Some(crate::value::Step::Index(_))) {
        path.0.pop();
    }
    let place = plan
        .sources
        .get(root)
        .map(|manifest| manifest.origin.key(&path));
    Cause {
        path: field.path.clone(),
        before: field.before.clone(),
        after: field.after.clone(),
        place,
    }
}
