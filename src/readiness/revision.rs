//! A Revision's conditions, from its Deployment and its PodAutoscaler.

use crate::api::autoscaling::PodAutoscaler;
use crate::api::conditions::{
    ACTIVE, CONTAINER_HEALTHY, Condition, Conditions, PROGRESSING, READY, REPLICA_FAILURE,
    RESOURCES_AVAILABLE, SCALE_TARGET_INITIALIZED,
};
use crate::api::kubernetes::Workload;
use crate::settings::{Release, Releases};

/// Before, one ready pod made a Revision ready, whatever its initial scale.
const AWAITS_INITIAL_SCALE: Releases =
    Releases::since("1.20").with_backports(&["1.18.2", "1.19.7"]);
const READY_POD_IS_HEALTHY: Releases = Releases::since("1.16.1");

pub(crate) const DEPLOYING: Condition = Condition::unknown("Deploying", "");
pub(crate) const DEADLINE_EXCEEDED: &str = "ProgressDeadlineExceeded";
/// The reason for an image that could not be resolved to a digest.
pub(crate) const CONTAINER_MISSING: &str = "ContainerMissing";

/// Mirrors `PropagateDeploymentStatus`.
pub(crate) fn observe_deployment(
    conditions: &mut Conditions,
    deployment: &Workload,
    release: &Release,
) {
    let stored = &deployment.status.conditions;
    let progress = stored.find(PROGRESSING).unwrap_or(DEPLOYING);
    let available = match stored.find(REPLICA_FAILURE) {
        Some(failure) if failure.is_true() => Condition::failed(failure.reason, failure.message),
        Some(failure) if !failure.is_false() && !progress.is_false() => failure,
        _ if progress.is_true() => Condition::TRUE,
        _ => progress,
    };
    conditions.mark(RESOURCES_AVAILABLE, available);
    observe_ready_pods(conditions, deployment, release);
}

/// One ready pod makes the containers healthy, whatever the other pods report.
pub(crate) fn observe_ready_pods(
    conditions: &mut Conditions,
    deployment: &Workload,
    release: &Release,
) {
    if deployment.status.ready_replicas > 0 && release.is_in(READY_POD_IS_HEALTHY) {
        conditions.mark(CONTAINER_HEALTHY, Condition::TRUE);
    }
}

/// Mirrors `PropagateAutoscalerStatus`. A Revision is ready once its first pods have been, even if it has none now.
pub(crate) fn observe_autoscaler(
    conditions: &mut Conditions,
    autoscaler: &PodAutoscaler,
    release: &Release,
) {
    let has_failed = has_failed(conditions);
    let stored = &autoscaler.status.conditions;
    let Some(active) = stored.find(READY) else {
        conditions.mark(ACTIVE, DEPLOYING);
        if !has_failed {
            conditions.mark(RESOURCES_AVAILABLE, DEPLOYING);
        }
        return;
    };
    let was_scaled_up = stored.get(SCALE_TARGET_INITIALIZED).is_true();
    let service_name = autoscaler.status.service_name.as_deref();
    let has_service = service_name.is_some_and(|name| !name.is_empty());
    if was_scaled_up && !has_failed {
        conditions.mark(RESOURCES_AVAILABLE, Condition::TRUE);
        conditions.mark(CONTAINER_HEALTHY, Condition::TRUE);
    }
    let awaits_scale = !was_scaled_up && release.is_in(AWAITS_INITIAL_SCALE);
    if conditions.get(RESOURCES_AVAILABLE).is_true() && (awaits_scale || !has_service) {
        conditions.mark(RESOURCES_AVAILABLE, DEPLOYING);
    }
    if active.is_false() && has_service && !was_scaled_up && !has_failed {
        let message = "its first pods did not become ready in time";
        conditions.mark(
            RESOURCES_AVAILABLE,
            Condition::failed(DEADLINE_EXCEEDED, message),
        );
    }
    if active.is_true() {
        conditions.mark(ACTIVE, Condition::TRUE);
    } else {
        conditions.mark(ACTIVE, active);
    }
}

pub(crate) fn has_failed(conditions: &Conditions) -> bool {
    conditions.get(RESOURCES_AVAILABLE).is_false() || conditions.get(CONTAINER_HEALTHY).is_false()
}

/// Mirrors `hasDeploymentTimedOut`.
pub(crate) fn has_timed_out(deployment: &Workload) -> bool {
    let progress = deployment.status.conditions.get(PROGRESSING);
    progress.is_false() && progress.reason == DEADLINE_EXCEEDED
}
