//! A Revision's verdict, in the order in which its controller looks: digests, Deployment, Pod, PodAutoscaler.

use super::{begin, child, pod, stored_failure};
use crate::api::conditions::{
    ACTIVE, CONTAINER_HEALTHY, Condition, READY, RESOURCES_AVAILABLE, Status,
};
use crate::api::{keys, names};
use crate::kube::duration::Duration;
use crate::kube::{Kind, Object};
use crate::status::dump::Dump;
use crate::status::revision::{
    DEADLINE_EXCEEDED, DEPLOYING, has_failed, observe_autoscaler, observe_deployment,
};
use crate::status::verdict::{NOT_IN_DUMP, State, Verdict, because, pods};
use crate::status::workload::replicas;
use crate::value::Value;

pub(super) fn judge(dump: &Dump, revision: &Object, always_schedulable: bool) -> Verdict {
    let (mut verdict, mut status) = begin(dump, revision, &[]);
    status.mark(CONTAINER_HEALTHY, DEPLOYING);
    verdict.patience = keys::PROGRESS_DEADLINE
        .get(revision.annotations())
        .and_then(Duration::parse)
        .map_or(0, Duration::seconds);

    let key = revision
        .key
        .sibling(Kind::Deployment, names::deployment(revision.name()));
    if dump.cluster.get(&key).is_none() && awaits_digests(revision, &mut verdict, &mut status) {
        verdict.adopt(status.into_value());
        return verdict;
    }
    let Some(deployment) = child(
        dump,
        revision,
        &key,
        RESOURCES_AVAILABLE,
        &mut verdict,
        &mut status,
    ) else {
        if !dump.holds(Kind::Deployment, revision.namespace()) {
            // These would be the next to be missed.
            let further = [Kind::PodAutoscaler, Kind::Pod].into_iter();
            further
                .filter(|kind| !dump.holds(*kind, revision.namespace()))
                .for_each(|kind| _ = verdict.lack(kind));
        }
        verdict.adopt(status.into_value());
        return verdict;
    };
    verdict.patience = verdict
        .patience
        .max(deployment.spec()["progressDeadlineSeconds"].int());
    observe_deployment(&mut status, deployment);

    let has_none_available =
        replicas(deployment) > 0 && deployment.status()["availableReplicas"].int() == 0;
    // Knative takes the first, since all should fare alike.
    let first_pod = dump
        .pods_of(revision.namespace(), deployment)
        .next()
        .filter(|_| has_none_available);
    let has_ready_pod = deployment.status()["readyReplicas"].int() > 0;
    if let Some(first_pod) = first_pod {
        pod::observe(
            &mut status,
            first_pod,
            has_timed_out(deployment),
            always_schedulable,
        );
        if has_ready_pod {
            status.mark(CONTAINER_HEALTHY, Condition::TRUE);
        }
    }

    let key = revision.key.namesake(Kind::PodAutoscaler);
    if let Some(autoscaler) = child(
        dump,
        revision,
        &key,
        RESOURCES_AVAILABLE,
        &mut verdict,
        &mut status,
    ) {
        observe_autoscaler(&mut status, autoscaler);
    }
    let has_unseen_pods =
        deployment.status()["replicas"].int() > 0 && !dump.holds(Kind::Pod, revision.namespace());
    if has_none_available && has_unseen_pods && !has_ready_pod {
        let message = format!(
            "none of its pods is available, and {} to tell why",
            verdict.lack(Kind::Pod)
        );
        status.mark(CONTAINER_HEALTHY, Condition::unknown(NOT_IN_DUMP, &message));
    }

    explain_wait(&mut status, deployment, first_pod);
    let is_idle = status.condition(ACTIVE).is_false();
    verdict.adopt(status.into_value());
    describe(&mut verdict, revision, deployment, first_pod, is_idle);
    verdict
}

/// Whether the Revision is known to be held up before it gets a Deployment. Only its own status can tell.
fn awaits_digests(revision: &Object, verdict: &mut Verdict, status: &mut Status) -> bool {
    let resolving = Condition::of(revision.status(), RESOURCES_AVAILABLE);
    if let Some(missing) =
        stored_failure(revision, CONTAINER_HEALTHY).filter(|it| it.reason == "ContainerMissing")
    {
        status.mark(RESOURCES_AVAILABLE, DEPLOYING);
        status.mark(CONTAINER_HEALTHY, missing);
        verdict
            .details
            .push("check the image's name and tag, and that Knative may read the registry".into());
    } else if resolving.reason == "ResolvingDigests" {
        status.mark(
            RESOURCES_AVAILABLE,
            Condition::unknown(resolving.reason, "Knative is looking up its images"),
        );
    } else {
        return false;
    }
    true
}

/// Mirrors `hasDeploymentTimedOut`.
fn has_timed_out(deployment: &Object) -> bool {
    let progress = Condition::of(deployment.status(), "Progressing");
    progress.is_false() && progress.reason == DEADLINE_EXCEEDED
}

/// Knative leaves the message of an undecided Revision empty. The Pod often knows more.
fn explain_wait(status: &mut Status, deployment: &Object, first_pod: Option<&Value>) {
    if has_failed(status) || status.condition(READY) != DEPLOYING {
        return;
    }
    let (ready, wanted) = (
        deployment.status()["readyReplicas"].int(),
        replicas(deployment),
    );
    let why = first_pod.and_then(pod::holdup).unwrap_or_else(|| {
        format!(
            "{ready} of {} ready; its autoscaler has not reached the initial scale yet",
            pods(wanted)
        )
    });
    status.mark(READY, Condition::unknown(DEPLOYING.reason, &why));
}

fn describe(
    verdict: &mut Verdict,
    revision: &Object,
    deployment: &Object,
    first_pod: Option<&Value>,
    is_idle: bool,
) {
    let (ready, wanted) = (
        deployment.status()["readyReplicas"].int(),
        replicas(deployment),
    );
    if verdict.state == State::Landed {
        verdict.summary = match (wanted, is_idle) {
            (0, _) => "scaled to zero".into(),
            (_, true) => format!("idle, with {} left", pods(wanted)),
            _ if ready == wanted => format!("{} ready", pods(ready)),
            _ => format!("{ready} of {} ready", pods(wanted)),
        };
        return;
    }
    let deadline = deployment.spec()["progressDeadlineSeconds"].int();
    if verdict.ready().reason == DEADLINE_EXCEEDED {
        let allowed = if deadline > 0 {
            format!(" of {}", Duration::from_secs(deadline))
        } else {
            String::new()
        };
        let holdup = first_pod.and_then(pod::holdup).unwrap_or_default();
        verdict.summary = because(
            format!("it did not become ready within its progress deadline{allowed}"),
            &holdup,
        );
        // Knative scales a failed Revision to zero, and the evidence goes with the pods.
        if let Some(earlier) =
            stored_failure(revision, CONTAINER_HEALTHY).filter(|_| first_pod.is_none())
        {
            verdict.details.push(because(
                format!("Knative last recorded {}", earlier.reason),
                earlier.message,
            ));
        }
    }
    verdict
        .details
        .extend(first_pod.and_then(|first_pod| pod::next_step(first_pod, revision.namespace())));
}
