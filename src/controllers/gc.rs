//! Knative deletes the old Revisions of a Configuration as `config-gc` says. Mirrors `collect` in `reconciler/gc`.
//!
//! Nothing waits for a Revision that no Route refers to, so this runs once, after the other controllers have finished.

use super::world::World;
use crate::api::keys::{self, routing_state};
use crate::cluster::{Cluster, Index};
use crate::kube::{Key, Object};
use crate::settings::GcSettings;

/// A Revision that no Route refers to. Times are in nanoseconds since 1970.
struct NonActive<'a> {
    key: &'a Key,
    created: i64,
    last_used: i64,
}

/// The Revisions of a Configuration that `config-gc` does not keep.
#[derive(Default)]
pub(crate) struct Garbage {
    pub revisions: Vec<Key>,
    /// Whether this plan triggers their deletion. The garbage collector runs only when the Configuration or a Revision
    /// changes, and at the resync every ten hours. New settings do not trigger it.
    pub is_deleted_now: bool,
}

pub(crate) fn find_garbage(key: &Key, before: &Cluster, after: &Cluster, world: &World) -> Garbage {
    let settings = &world.settings.gc;
    let keys = after.keys(Index::Configuration, &key.namespace, &key.name);
    if keys.len() <= settings.min {
        return Garbage::default();
    }
    let Some(configuration) = after.get(key) else {
        return Garbage::default();
    };
    let revisions: Vec<&Object> = keys.iter().filter_map(|key| after.get(key)).collect();
    let now = world.time_of_changes();
    let non_active = least_recently_used_first(&revisions, now);
    let newest = configuration.status()["latestCreatedRevisionName"].str();
    let ready_now = latest_ready(configuration);
    let ready_before = before.get(key).map_or(ready_now, latest_ready);

    // The collector runs before the new pod is ready, and again after. The first time it spares the previous ready
    // Revision, and a new Revision without traffic counts as one of the non-active.
    let mut garbage: Vec<Key> = Vec::new();
    for spared in [ready_before, ready_now] {
        let is_candidate = |it: &&NonActive| it.key.name != spared && !garbage.contains(it.key);
        let mut candidates: Vec<&NonActive> = non_active.iter().filter(is_candidate).collect();
        // If the newest is deleted, its Configuration makes it again.
        candidates.sort_by_key(|it| it.key.name == newest);
        let mut chosen = choose(&candidates, settings, now);
        chosen.retain(|key| key.name != newest && key.name != ready_now);
        garbage.append(&mut chosen);
    }
    garbage.sort();

    let is_changed = |object: &Object| {
        let earlier = before.get(&object.key);
        earlier.is_none_or(|earlier| earlier["metadata"] != object["metadata"])
    };
    Garbage {
        revisions: garbage,
        is_deleted_now: ready_before != ready_now
            || is_changed(configuration)
            || revisions.into_iter().any(is_changed),
    }
}

fn latest_ready(configuration: &Object) -> &str {
    configuration.status()["latestReadyRevisionName"].str()
}

/// Deletes stale Revisions down to the minimum, and then the least recently used down to the maximum.
fn choose(candidates: &[&NonActive], settings: &GcSettings, now: i64) -> Vec<Key> {
    let spare = candidates.len().saturating_sub(settings.min);
    let mut chosen = Vec::new();
    let mut left = Vec::new();
    for revision in candidates {
        let age = |time: i64| now.saturating_sub(time);
        if chosen.len() < spare && settings.is_stale(age(revision.created), age(revision.last_used))
        {
            chosen.push(revision.key.clone());
        } else {
            left.push(revision.key);
        }
    }
    let excess = left
        .len()
        .saturating_sub(settings.max.unwrap_or(usize::MAX));
    chosen.extend(left.into_iter().take(excess).cloned());
    chosen
}

/// Times are whole seconds. Of two Revisions that leave a Route in the same second, the later generation counts as used
/// more recently.
fn least_recently_used_first<'a>(revisions: &[&'a Object], now: i64) -> Vec<NonActive<'a>> {
    let mut non_active = Vec::new();
    for revision in revisions {
        let is_in_reserve = revision.labels()[keys::ROUTING_STATE].str() == routing_state::RESERVE;
        if !is_in_reserve || keys::is_kept_for_ever(revision.annotations()) {
            continue;
        }
        let created = nanoseconds(revision["metadata"]["creationTimestamp"].str());
        let last_used = nanoseconds(revision.annotations()[keys::ROUTING_STATE_MODIFIED].str());
        let last_used = last_used.or(created).unwrap_or(now);
        let generation = revision.labels()[keys::CONFIGURATION_GENERATION].str();
        let entry = NonActive {
            key: &revision.key,
            created: created.unwrap_or(last_used),
            last_used,
        };
        non_active.push((generation.parse::<i64>().ok(), entry));
    }
    non_active.sort_by_key(|(generation, entry)| (entry.last_used, *generation));
    non_active.into_iter().map(|(_, entry)| entry).collect()
}

fn nanoseconds(timestamp: &str) -> Option<i64> {
    let time: k8s_openapi::jiff::Timestamp = timestamp.parse().ok()?;
    time.as_nanosecond().try_into().ok()
}
