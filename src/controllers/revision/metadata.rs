//! The labels and annotations that a Revision's children inherit. Mirrors Knative's `revision/resources/meta.go`.

use crate::api::keys::{self, autoscaling};
use crate::api::serving::Revision;
use crate::settings::{Release, Releases};
use crate::value::Map;

/// In these releases, editing an autoscaling annotation on a Revision restarts its pods.
pub(super) const PODS_HAVE_AUTOSCALING_ANNOTATIONS: Releases = Releases::before("1.21");

pub(super) fn labels(revision: &Revision) -> Map {
    let own = &revision.metadata;
    let app = (!own.labels.contains(keys::APP)).then_some(&own.name);
    let inherited = own
        .labels
        .without(|key| matches!(key, keys::ROUTE | keys::ROUTING_STATE));
    inherited.with_all(&mut [
        (keys::APP, app.into()),
        (keys::REVISION, own.name.clone().into()),
        (keys::REVISION_UID, own.uid.clone().into()),
    ])
}

/// For the Deployment, its pods and the Images.
pub(super) fn annotations(revision: &Revision, release: &Release) -> Map {
    let keeps_scaling = release.is_in(PODS_HAVE_AUTOSCALING_ANNOTATIONS);
    let is_left_out = |key: &str| {
        !keeps_scaling && key.starts_with(autoscaling::PREFIX) || changes_over_time(key)
    };
    revision.metadata.annotations.without(is_left_out)
}

pub(super) fn annotations_for_autoscaler(revision: &Revision) -> Map {
    revision.metadata.annotations.without(changes_over_time)
}

/// These change over a Revision's life, and would restart its pods.
fn changes_over_time(annotation: &str) -> bool {
    matches!(
        annotation,
        keys::LAST_PINNED | keys::ROUTES | keys::ROUTING_STATE_MODIFIED
    ) || annotation == keys::NO_GC.key()
}
