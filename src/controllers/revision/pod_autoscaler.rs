//! A Revision's PodAutoscaler.

use super::metadata;
use crate::api::conditions::Status;
use crate::api::keys::{self, autoscaling};
use crate::api::revision::RevisionSpec;
use crate::controllers::context::{Context, Outcome};
use crate::kube::{Kind, Object};
use crate::status::revision::has_failed;
use crate::value::{object, omit_empty};

/// Mirrors `reconcilePA`: the spec and the autoscaling annotations follow the Revision, and all else is kept.
pub(super) fn save(
    context: &mut Context,
    revision: &Object,
    status: &Status,
    deployment: &Object,
    existing: Option<Object>,
) -> Outcome<Object> {
    let reachability = reachability(revision, status, deployment);
    let inputs = object! { metadata: &revision["metadata"], reachability: reachability, spec: revision.spec() };
    context.unless_in_line(existing, inputs, |context, existing| {
        update(
            context,
            existing,
            pod_autoscaler(revision, reachability, deployment),
        )
    })
}

fn update(context: &mut Context, mut existing: Option<Object>, desired: Object) -> Outcome<Object> {
    if let Some(existing) = &mut existing {
        // The class and the metric were filled in as defaults.
        let is_stale = |key: &str| {
            key.starts_with(autoscaling::PREFIX)
                && key != autoscaling::CLASS.key()
                && key != autoscaling::METRIC.key()
        };
        existing.set_annotations(
            existing
                .annotations()
                .without(is_stale)
                .union(desired.annotations()),
        );
    }
    context.save_spec(existing, desired)
}

/// Mirrors `MakePA`.
fn pod_autoscaler(revision: &Object, reachability: Option<&str>, deployment: &Object) -> Object {
    let spec = object! {
        containerConcurrency: omit_empty(&revision.spec()["containerConcurrency"]),
        protocolType: RevisionSpec(revision.spec()).protocol().name(),
        reachability: reachability,
        scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: deployment.name() },
    };
    revision.child(
        Kind::PodAutoscaler,
        revision.name().clone(),
        metadata::labels(revision),
        metadata::annotations_for_autoscaler(revision),
        spec,
    )
}

/// An unreachable Revision may scale to zero whatever its minimum.
fn reachability(revision: &Object, status: &Status, deployment: &Object) -> Option<&'static str> {
    let has_no_ready_pod =
        deployment.spec()["replicas"].int() > 0 && deployment.status()["readyReplicas"].is_empty();
    match revision.labels()[keys::ROUTING_STATE].str() {
        _ if has_failed(status) && has_no_ready_pod => Some("Unreachable"),
        "active" => Some("Reachable"),
        "reserve" => Some("Unreachable"),
        _ => None,
    }
}
