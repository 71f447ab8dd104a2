//! What a Pod says about why it is not ready.

use k8s_openapi::api::core::v1::ContainerStatus;

use super::words::because;
use crate::api::conditions::{
    CONTAINER_HEALTHY, Condition, Conditions, READY, RESOURCES_AVAILABLE,
};
use crate::api::kubernetes::Pod;
use crate::api::revision::QUEUE_PROXY;
use crate::diagnostic::quote;

const POD_SCHEDULED: &str = "PodScheduled";
const DISRUPTION_TARGET: &str = "DisruptionTarget";

/// The reason and the message of a condition that has failed.
struct Failure {
    reason: String,
    message: String,
}

impl Failure {
    fn condition(&self) -> Condition<'_> {
        Condition::failed(&self.reason, &self.message)
    }
}

/// Fails a Revision whose Pod has no node.
pub(crate) fn observe_scheduling(conditions: &mut Conditions, pod: &Pod) {
    if let Some(failure) = unscheduled(pod) {
        conditions.mark(RESOURCES_AVAILABLE, failure.condition());
    }
}

/// Mirrors the end of `reconcileDeployment`: the first of the user's containers that has exited, or is still waiting at
/// the deadline, decides.
pub(crate) fn observe_containers(conditions: &mut Conditions, pod: &Pod, has_timed_out: bool) {
    for container in &pod.status.container_statuses {
        if container.name == QUEUE_PROXY {
            continue;
        }
        if let Some(failure) = last_exit(container) {
            conditions.mark(CONTAINER_HEALTHY, failure.condition());
            return;
        }
        if has_timed_out && let Some(failure) = waiting(container) {
            conditions.mark(RESOURCES_AVAILABLE, failure.condition());
            return;
        }
    }
}

/// Why the Pod is not ready, including reasons that Knative does not treat as failures, such as init containers.
pub(crate) fn why_not_ready(pod: &Pod) -> Option<String> {
    if let Some(failure) = unscheduled(pod) {
        return Some(failure.message);
    }
    for container in unready_containers(pod) {
        if let Some(failure) = last_exit(container).or_else(|| waiting(container)) {
            return Some(failure.message);
        }
    }
    // The queue-proxy runs the serving container's probe, so it is the one to blame only if no other is.
    let slow = unready_containers(pod).min_by_key(|container| container.name == QUEUE_PROXY)?;
    Some(format!(
        "{} is running, and has not passed its readiness probe",
        title(slow)
    ))
}

/// The first container that has exited and is not ready again.
pub(crate) fn crashed_container(pod: &Pod) -> Option<&ContainerStatus> {
    unready_containers(pod).find(|container| last_exit(container).is_some())
}

/// Whether a Pod will never run again. One that is only terminating may still be serving.
pub(crate) fn has_terminated(pod: &Pod) -> bool {
    const LOST: [&str; 4] = ["Evicted", "NodeAffinity", "NodeLost", "Preempting"];
    let status = &pod.status;
    let ready = status.conditions.get(READY);
    matches!(status.phase.as_str(), "Succeeded" | "Failed")
        || status.reason.starts_with("OutOf")
        || LOST.iter().any(|word| status.reason.contains(word))
        || (ready.is_false() && ready.reason == "PodCompleted")
        || status.conditions.get(DISRUPTION_TARGET).is_true()
}

fn unready_containers(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    let init_containers = pod.status.init_container_statuses.iter();
    init_containers
        .chain(&pod.status.container_statuses)
        .filter(|container| !container.ready)
}

fn unscheduled(pod: &Pod) -> Option<Failure> {
    let scheduled = pod.status.conditions.get(POD_SCHEDULED);
    if !scheduled.is_false() {
        return None;
    }
    Some(Failure {
        reason: scheduled.reason.into(),
        message: because("its pod cannot be scheduled", scheduled.message),
    })
}

fn last_exit(container: &ContainerStatus) -> Option<Failure> {
    let exit = container.last_state.as_ref()?.terminated.as_ref()?;
    let code = exit.exit_code;
    let what = match exit.reason.as_deref().unwrap_or_default() {
        "" | "Error" | "Completed" => format!("{} exited with code {code}", title(container)),
        reason => format!("{} exited with code {code} ({reason})", title(container)),
    };
    let message = match exit.message.as_deref().unwrap_or_default() {
        "" if code == 0 => format!("{what}, but it must keep running and listen on $PORT"),
        exit_message => because(what, exit_message),
    };
    Some(Failure {
        reason: format!("ExitCode{code}"),
        message,
    })
}

fn waiting(container: &ContainerStatus) -> Option<Failure> {
    let wait = container.state.as_ref()?.waiting.as_ref()?;
    let reason = wait.reason.clone().unwrap_or_default();
    let what = because(format!("{} has not started", title(container)), &reason);
    let message = because(what, wait.message.as_deref().unwrap_or_default());
    Some(Failure { reason, message })
}

fn title(container: &ContainerStatus) -> String {
    format!("the container {}", quote(&container.name))
}
