//! The failure of a superseded object must not fail the change that fixes it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::common::Verdicts;
use super::configuration::newest;
use crate::api::keys::{self, routing_state};
use crate::api::serving::{Revision, TrafficTarget};
use crate::kube::{Key, Kind};
use crate::status::dump::Dump;
use crate::status::id::Id;

/// Excludes the objects that belong to an earlier spec from the overall result.
pub(super) fn exclude_superseded(dump: &Dump, verdicts: &mut Verdicts) {
    let pinned = pinned(dump, verdicts);
    let mut past = superseded(dump);
    for key in verdicts.keys().filter_map(|id| id.key()) {
        let can_be_past = matches!(key.kind, Kind::Configuration | Kind::Route | Kind::Revision);
        if can_be_past && is_of_an_older_spec(dump, &key, verdicts) {
            past.insert(key);
        }
    }
    for key in past.difference(&pinned) {
        if let Some(verdict) = verdicts.get_mut(&key.into()) {
            verdict.counts = false;
        }
    }
}

/// Whether one of the object's owners has a spec that its controller has not seen.
fn is_of_an_older_spec(dump: &Dump, key: &Key, verdicts: &Verdicts) -> bool {
    let Some(object) = dump.cluster.get(key) else {
        return false;
    };
    let owners = dump.cluster.lineage(object).skip(1);
    owners
        .filter_map(|owner| verdicts.get(&Id::from(&owner.key)))
        .any(|verdict| verdict.is_outdated)
}

/// The Revisions that a current spec names.
fn pinned(dump: &Dump, verdicts: &Verdicts) -> FxHashSet<Key> {
    let mut pinned = FxHashSet::default();
    let mut add = |router: Key, traffic: &[TrafficTarget]| {
        if !is_of_an_older_spec(dump, &router, verdicts) {
            for target in traffic {
                pinned.insert(router.sibling(Kind::Revision, target.revision_name.clone()));
            }
        }
    };
    for (_, route) in dump.routes.iter() {
        add(route.key(), &route.spec.traffic);
    }
    for (_, service) in dump.services.iter() {
        add(service.key(), &service.spec.traffic);
    }
    pinned
}

/// The Revisions of earlier templates. If the dump lacks their Configuration, all but its newest Revision.
fn superseded(dump: &Dump) -> FxHashSet<Key> {
    let mut by_configuration: FxHashMap<Key, Vec<&Revision>> = FxHashMap::default();
    for (_, revision) in dump.revisions.iter() {
        if let Some(name) = revision.metadata.labels[keys::CONFIGURATION].as_str() {
            let configuration = revision.metadata.sibling(Kind::Configuration, name);
            by_configuration
                .entry(configuration)
                .or_default()
                .push(revision);
        }
    }
    let mut older = FxHashSet::default();
    for (key, revisions) in by_configuration {
        let current = match dump.configurations.get(&key) {
            Some(configuration) => Some(newest(dump, configuration)),
            None => revisions
                .iter()
                .max_by_key(|revision| revision.configuration_generation().unwrap_or(0))
                .map(|revision| revision.key()),
        };
        for revision in revisions {
            if Some(revision.key()) != current && !may_be_pinned(dump, revision) {
                older.insert(revision.key());
            }
        }
    }
    older
}

/// If the dump has no Routes or Services, only the `routingState` label shows that an older Revision is still in use.
fn may_be_pinned(dump: &Dump, revision: &Revision) -> bool {
    let namespace = &revision.metadata.namespace;
    !dump.has_kind(Kind::Route, namespace)
        && !dump.has_kind(Kind::KnativeService, namespace)
        && revision.metadata.label(keys::ROUTING_STATE) == routing_state::ACTIVE
}
