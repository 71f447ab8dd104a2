//! The conditions of a PodAutoscaler and of its ServerlessService until the first pods are ready. After that they
//! depend on the load.

use crate::api::conditions::{
    ACTIVE, Condition, Conditions, READY, REPLICA_FAILURE, SCALE_TARGET_INITIALIZED, SKS_READY,
};
use crate::api::kubernetes::Workload;
use crate::api::networking::ServerlessService;

/// Whether a Deployment has finished starting without any pod, as with an initial scale of zero.
pub(crate) fn starts_empty(deployment: &Workload) -> bool {
    deployment.spec.replicas.unwrap_or(0) == 0 && deployment.is_observed()
}

/// `scales_from_zero` is true of Knative's own autoscaler, and not of an HPA.
pub(crate) fn observe_first_pods(
    conditions: &mut Conditions,
    deployment: Option<&Workload>,
    sks: &ServerlessService,
    scales_from_zero: bool,
) {
    let has_given_up = conditions.get(ACTIVE).is_false();
    let has_pods = deployment.is_some_and(|deployment| deployment.status.ready_replicas > 0);
    let needs_none = scales_from_zero && !has_given_up && deployment.is_some_and(starts_empty);
    let lacks_pods =
        deployment.is_some_and(|it| it.status.conditions.get(REPLICA_FAILURE).is_true());
    if (has_pods || needs_none) && !lacks_pods && sks.status.service_name.is_some() {
        for name in [SKS_READY, SCALE_TARGET_INITIALIZED, ACTIVE] {
            conditions.mark(name, Condition::TRUE);
        }
    } else if !has_given_up {
        conditions.mark(ACTIVE, Condition::unknown("Queued", ""));
    }
}

/// A ServerlessService is ready while it has a pod to send requests to.
pub(crate) fn observe_backends(conditions: &mut Conditions, deployment: &Workload) {
    if deployment.status.ready_replicas > 0 {
        conditions.mark(READY, Condition::TRUE);
    } else {
        conditions.mark(READY, Condition::unknown("NoHealthyBackends", ""));
    }
}
