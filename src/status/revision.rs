//! A Revision's conditions, from its Deployment and its PodAutoscaler.

use crate::api::conditions::{
    ACTIVE, CONTAINER_HEALTHY, Condition, READY, RESOURCES_AVAILABLE, SCALE_TARGET_INITIALIZED,
    Status, Truth,
};
use crate::kube::Object;

pub const DEPLOYING: Condition = Condition {
    truth: Truth::Unknown,
    reason: "Deploying",
    message: "",
};
pub const DEADLINE_EXCEEDED: &str = "ProgressDeadlineExceeded";

/// Mirrors `PropagateDeploymentStatus`.
pub fn observe_deployment(status: &mut Status, deployment: &Object) {
    let progress = Condition::find(deployment.status(), "Progressing").unwrap_or(DEPLOYING);
    let failure = Condition::find(deployment.status(), "ReplicaFailure");
    let available = match failure {
        Some(failure) if failure.is_true() => Condition::failed(failure.reason, failure.message),
        Some(failure) if !failure.is_false() && !progress.is_false() => failure,
        _ if progress.is_true() => Condition::TRUE,
        _ => progress,
    };
    status.mark(RESOURCES_AVAILABLE, available);
    if deployment.status()["readyReplicas"].int() > 0 {
        status.mark(CONTAINER_HEALTHY, Condition::TRUE);
    }
}

/// Mirrors `PropagateAutoscalerStatus`. A Revision is ready once its first pods have been, even if it has none now.
pub fn observe_autoscaler(status: &mut Status, autoscaler: &Object) {
    let has_failed = has_failed(status);
    let Some(active) = Condition::find(autoscaler.status(), READY) else {
        status.mark(ACTIVE, DEPLOYING);
        if !has_failed {
            status.mark(RESOURCES_AVAILABLE, DEPLOYING);
        }
        return;
    };
    let was_scaled_up = Condition::of(autoscaler.status(), SCALE_TARGET_INITIALIZED).is_true();
    let has_service = !autoscaler.status()["serviceName"].is_empty();
    if was_scaled_up && !has_failed {
        status.mark(RESOURCES_AVAILABLE, Condition::TRUE);
        status.mark(CONTAINER_HEALTHY, Condition::TRUE);
    }
    if status.condition(RESOURCES_AVAILABLE).is_true() && !(was_scaled_up && has_service) {
        status.mark(RESOURCES_AVAILABLE, DEPLOYING);
    }
    if active.is_false() && has_service && !was_scaled_up && !has_failed {
        status.mark(
            RESOURCES_AVAILABLE,
            Condition::failed(
                DEADLINE_EXCEEDED,
                "its first pods did not become ready in time",
            ),
        );
    }
    status.mark(
        ACTIVE,
        if active.is_true() {
            Condition::TRUE
        } else {
            active
        },
    );
}

pub fn has_failed(status: &Status) -> bool {
    status.condition(RESOURCES_AVAILABLE).is_false()
        || status.condition(CONTAINER_HEALTHY).is_false()
}
