//! The verdict on a Revision, in the order in which its controller looks: digests, Deployment, Pod, PodAutoscaler.

use super::common::{begin, has_child, stored_failure};
use super::settings::KnownSettings;
use crate::api::conditions::{ACTIVE, CONTAINER_HEALTHY, Condition, READY, RESOURCES_AVAILABLE};
use crate::api::kubernetes::{Pod, Workload};
use crate::api::serving::Revision;
use crate::api::{keys, names};
use crate::kube::Kind;
use crate::kube::duration::Duration;
use crate::readiness::pod;
use crate::readiness::revision::{
    CONTAINER_MISSING, DEADLINE_EXCEEDED, DEPLOYING, has_failed, has_timed_out, observe_autoscaler,
    observe_deployment, observe_ready_pods,
};
use crate::readiness::words::{because, pods};
use crate::status::dump::Dump;
use crate::status::id::is_shell_safe;
use crate::status::verdict::{NOT_IN_DUMP, State, Verdict};

const RESOLVING_DIGESTS: &str = "ResolvingDigests";

pub(super) fn evaluate(dump: &Dump, revision: &Revision, settings: &KnownSettings) -> Verdict {
    let mut verdict = begin(dump, revision, &[]);
    verdict.mark(CONTAINER_HEALTHY, DEPLOYING);
    if let Some(deadline) = keys::PROGRESS_DEADLINE.duration(&revision.metadata.annotations) {
        verdict.deadline_seconds = deadline.seconds();
    }
    let Some(deployment) = find_deployment(dump, revision, &mut verdict) else {
        verdict.conclude_from_ready();
        return verdict;
    };
    let deadline = deployment.spec.progress_deadline_seconds;
    verdict.deadline_seconds = verdict.deadline_seconds.max(deadline);
    observe_deployment(&mut verdict.conditions, deployment, settings.release);

    let first_pod = pod_to_inspect(dump, deployment);
    if let Some(first_pod) = first_pod {
        observe_pod(&mut verdict, first_pod, deployment, settings);
    }
    let key = revision.metadata.with_kind(Kind::PodAutoscaler);
    if has_child(
        dump,
        &revision.key(),
        &key,
        RESOURCES_AVAILABLE,
        &mut verdict,
    ) && let Some(autoscaler) = dump.autoscalers.get(&key)
    {
        observe_autoscaler(&mut verdict.conditions, autoscaler, settings.release);
    }
    note_unseen_pods(dump, deployment, &mut verdict);
    explain_wait(&mut verdict, deployment, first_pod);

    verdict.conclude_from_ready();
    if verdict.state == State::Landed {
        let is_idle = verdict.conditions.get(ACTIVE).is_false();
        verdict.summary = pod_count(deployment, is_idle);
        return verdict;
    }
    if verdict.ready().reason == DEADLINE_EXCEEDED {
        explain_deadline(&mut verdict, revision, deadline, first_pod);
    }
    verdict.details.extend(first_pod.and_then(next_step));
    verdict
}

/// If the Revision has no Deployment of its own, the verdict says why.
fn find_deployment<'a>(
    dump: &'a Dump,
    revision: &Revision,
    verdict: &mut Verdict,
) -> Option<&'a Workload> {
    let name = names::deployment(revision.name());
    let key = revision.metadata.sibling(Kind::Deployment, name);
    let deployment = dump.workloads.get(&key);
    if deployment.is_none() && awaits_digests(revision, verdict) {
        return None;
    }
    if has_child(dump, &revision.key(), &key, RESOURCES_AVAILABLE, verdict) {
        return deployment;
    }
    if !dump.has_kind(Kind::Deployment, &key.namespace) {
        verdict.note_if_missing(dump, &[Kind::PodAutoscaler, Kind::Pod]);
    }
    None
}

/// Whether resolving the image digests, which comes before the Deployment, has failed or is still running. Only the
/// Revision's stored status shows this.
fn awaits_digests(revision: &Revision, verdict: &mut Verdict) -> bool {
    if let Some(stored) = stored_failure(revision, CONTAINER_HEALTHY)
        && stored.reason == CONTAINER_MISSING
    {
        verdict.mark(RESOURCES_AVAILABLE, DEPLOYING);
        verdict.mark(CONTAINER_HEALTHY, stored);
        let remedy = "check the image's name and tag, and that Knative may read the registry";
        verdict.details.push(remedy.into());
        return true;
    }
    if revision.status.conditions.get(RESOURCES_AVAILABLE).reason == RESOLVING_DIGESTS {
        let resolving = Condition::unknown(RESOLVING_DIGESTS, "Knative is looking up its images");
        verdict.mark(RESOURCES_AVAILABLE, resolving);
        return true;
    }
    false
}

fn has_none_available(deployment: &Workload) -> bool {
    deployment.spec.wanted_replicas() > 0 && deployment.status.available_replicas == 0
}

/// Knative looks at a Pod only while none is available. It takes the first, since all should behave alike.
fn pod_to_inspect<'a>(dump: &'a Dump, deployment: &Workload) -> Option<&'a Pod> {
    if !has_none_available(deployment) {
        return None;
    }
    dump.pods_of(deployment).first().copied()
}

fn observe_pod(verdict: &mut Verdict, pod: &Pod, deployment: &Workload, settings: &KnownSettings) {
    let conditions = &mut verdict.conditions;
    if !settings.pod_is_always_schedulable {
        pod::observe_scheduling(conditions, pod);
    }
    pod::observe_containers(conditions, pod, has_timed_out(deployment));
    observe_ready_pods(conditions, deployment, settings.release);
}

/// Pods that the dump lacks may be crashing.
fn note_unseen_pods(dump: &Dump, deployment: &Workload, verdict: &mut Verdict) {
    let status = &deployment.status;
    let has_unseen_pods = status.replicas > 0 && !dump.has_kind(Kind::Pod, &verdict.id.namespace);
    if has_unseen_pods && has_none_available(deployment) && status.ready_replicas <= 0 {
        let missing = verdict.note_missing(Kind::Pod);
        let message = format!("none of its pods is available, and {missing} to tell why");
        verdict.mark(CONTAINER_HEALTHY, Condition::unknown(NOT_IN_DUMP, &message));
    }
}

/// Knative leaves the message empty while a Revision's `Ready` is Unknown. The Pod's status often gives the reason.
fn explain_wait(verdict: &mut Verdict, deployment: &Workload, first_pod: Option<&Pod>) {
    if has_failed(&verdict.conditions) || verdict.ready() != DEPLOYING {
        return;
    }
    let why = first_pod.and_then(pod::why_not_ready).unwrap_or_else(|| {
        format!(
            "{} of {} ready; its autoscaler has not reached the initial scale yet",
            deployment.status.ready_replicas,
            pods(deployment.spec.wanted_replicas())
        )
    });
    verdict.mark(READY, Condition::unknown(DEPLOYING.reason, &why));
}

fn pod_count(deployment: &Workload, is_idle: bool) -> String {
    let ready = deployment.status.ready_replicas;
    let wanted = deployment.spec.wanted_replicas();
    if wanted == 0 {
        "scaled to zero".into()
    } else if is_idle {
        format!("idle, with {} left", pods(wanted))
    } else if ready == wanted {
        format!("{} ready", pods(ready))
    } else {
        format!("{ready} of {} ready", pods(wanted))
    }
}

fn explain_deadline(
    verdict: &mut Verdict,
    revision: &Revision,
    deadline_seconds: i64,
    first_pod: Option<&Pod>,
) {
    let mut what = String::from("it did not become ready within its progress deadline");
    if deadline_seconds > 0 {
        what += &format!(" of {}", Duration::from_secs(deadline_seconds));
    }
    let why_not_ready = first_pod.and_then(pod::why_not_ready).unwrap_or_default();
    verdict.summary = because(what, &why_not_ready);
    // Knative scales a failed Revision to zero, so no Pod may be left to inspect. Use the stored condition instead.
    if first_pod.is_none()
        && let Some(earlier) = stored_failure(revision, CONTAINER_HEALTHY)
    {
        let what = format!("Knative last recorded {}", earlier.reason);
        verdict.details.push(because(what, earlier.message));
    }
}

/// The command that shows more, if the names are safe to paste into a shell.
fn next_step(pod: &Pod) -> Option<String> {
    let namespace = &pod.metadata.namespace;
    let name = pod.name();
    if !is_shell_safe(namespace) || !is_shell_safe(name) {
        return None;
    }
    match pod::crashed_container(pod) {
        Some(container) if is_shell_safe(&container.name) => Some(format!(
            "see: kubectl logs -n {namespace} {name} -c {} --previous",
            container.name
        )),
        Some(_) => None,
        None => Some(format!("see: kubectl describe -n {namespace} pod {name}")),
    }
}
