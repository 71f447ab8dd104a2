//! The labels and annotations that a Revision hands down. Mirrors Knative's `revision/resources/meta.go`.

use crate::api::keys;
use crate::kube::Object;
use crate::value::Map;

pub(super) const APP_LABEL: &str = "app";

pub(super) fn labels(revision: &Object) -> Map {
    let mut labels = revision
        .labels()
        .without(|key| matches!(key, keys::ROUTE | keys::ROUTING_STATE));
    labels.set(keys::REVISION, revision.name());
    labels.set(keys::REVISION_UID, revision.uid());
    if !labels.contains(APP_LABEL) {
        labels.set(APP_LABEL, revision.name());
    }
    labels
}

/// Without those that change over a Revision's life, which would restart its pods.
pub(super) fn annotations_for_autoscaler(revision: &Object) -> Map {
    revision.annotations().without(|key| {
        matches!(
            key,
            keys::LAST_PINNED | keys::ROUTING_STATE_MODIFIED | keys::ROUTES
        ) || key == keys::NO_GC.key()
    })
}

pub(super) fn annotations(revision: &Object) -> Map {
    annotations_for_autoscaler(revision).without(|key| key.starts_with(keys::autoscaling::PREFIX))
}
