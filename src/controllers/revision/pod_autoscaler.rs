//! A Revision's PodAutoscaler.

use std::rc::Rc;

use super::metadata;
use crate::api::Metadata;
use crate::api::autoscaling::{
    PodAutoscaler, PodAutoscalerSpec, REACHABLE, ScaleTarget, UNREACHABLE,
};
use crate::api::conditions::{Conditions, RESOURCES_AVAILABLE};
use crate::api::keys::{self, autoscaling, routing_state};
use crate::api::kubernetes::Workload;
use crate::api::serving::Revision;
use crate::controllers::context::{Context, Halt, Outcome};
use crate::controllers::save::with_spec;
use crate::kube::Kind;
use crate::readiness::revision::has_failed;
use crate::settings::Releases;

/// Before, they were set once, and only the spec followed the Revision.
const UPDATES_ANNOTATIONS: Releases = Releases::since("1.21");

/// Mirrors `reconcilePA`: the spec and the autoscaling annotations follow the Revision, and all else is kept.
pub(super) fn save(
    context: &mut Context,
    revision: &Revision,
    deployment: &Workload,
    conditions: &mut Conditions,
) -> Outcome<Rc<PodAutoscaler>> {
    let key = revision.metadata.with_kind(Kind::PodAutoscaler);
    context.has_child(&key, conditions, RESOURCES_AVAILABLE)?;
    let reachability = reachability(revision, deployment, conditions);
    context.save_if_outdated(&key, reachability, |context, reachability| {
        let desired = pod_autoscaler(revision, deployment, reachability).encode();
        let Some(mut existing) = context.get_stored(&key) else {
            return context.save(desired);
        };
        if context.settings.release.is_in(UPDATES_ANNOTATIONS) {
            let kept = existing.annotations().without(follows_revision);
            existing.set_annotations(kept.union(desired.annotations()));
        }
        context.save(with_spec(existing, &desired))
    })?;
    context.get(&key).ok_or(Halt)
}

/// Mirrors `MakePA`.
fn pod_autoscaler(revision: &Revision, deployment: &Workload, reachability: &str) -> PodAutoscaler {
    PodAutoscaler::new(
        Metadata {
            labels: metadata::labels(revision),
            annotations: metadata::annotations_for_autoscaler(revision),
            ..revision.child(revision.name().clone())
        },
        PodAutoscalerSpec {
            container_concurrency: revision.spec.container_concurrency.unwrap_or(0),
            protocol_type: revision.spec.protocol().name().into(),
            reachability: reachability.into(),
            scale_target_ref: ScaleTarget {
                api_version: Kind::Deployment.api_version().into(),
                kind: Kind::Deployment.name().into(),
                name: deployment.name().clone(),
            },
        },
    )
}

/// An unreachable Revision may scale to zero whatever its minimum.
fn reachability(
    revision: &Revision,
    deployment: &Workload,
    conditions: &Conditions,
) -> &'static str {
    let wants_pods = deployment.spec.replicas.unwrap_or(0) > 0;
    if has_failed(conditions) && wants_pods && deployment.status.ready_replicas == 0 {
        return UNREACHABLE;
    }
    match revision.metadata.label(keys::ROUTING_STATE) {
        routing_state::ACTIVE => REACHABLE,
        routing_state::RESERVE => UNREACHABLE,
        _ => "",
    }
}

/// The class and the metric stay even if the Revision has none, since they were filled in as defaults.
fn follows_revision(annotation: &str) -> bool {
    annotation.starts_with(autoscaling::PREFIX)
        && annotation != autoscaling::CLASS.key()
        && annotation != autoscaling::METRIC.key()
}
