//! Whether a Deployment, StatefulSet or DaemonSet is still rolling out, by the rules of Gardener's resource manager.

use super::dump::{Dump, Id, Resource};
use super::revision::DEADLINE_EXCEEDED;
use super::verdict::{State, Verdict, because, pods};
use crate::api::conditions::{Condition, Truth};
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Kind, Object};
use crate::value::Value;

const SKIP: &str = "resources.gardener.cloud/skip-health-check";
const PROGRESSING: &str = "Progressing";

/// The rule that decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Skipped,
    StaleGeneration,
    NoProgressCondition,
    RolloutIncomplete,
    ReplicasNotUpdated,
    OldPodsRemain,
    PodsMissing,
    RolledOut,
}

impl Cause {
    pub fn is_rolling(self) -> bool {
        !matches!(self, Self::Skipped | Self::RolledOut)
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Skipped => "Skipped",
            Self::StaleGeneration => "StaleGeneration",
            Self::NoProgressCondition => "NoProgressCondition",
            Self::RolloutIncomplete => "RolloutIncomplete",
            Self::ReplicasNotUpdated => "ReplicasNotUpdated",
            Self::OldPodsRemain => "OldPodsRemain",
            Self::PodsMissing => "PodsMissing",
            Self::RolledOut => "RolledOut",
        }
    }
}

/// From the workload alone, with the cause in words. Ready and available counts never matter.
fn progress(resource: Resource, workload: &Value) -> (Cause, String) {
    let status = &workload["status"];
    if workload["metadata"]["annotations"][SKIP].str() == "true" {
        return (Cause::Skipped, format!("not checked, as it has `{SKIP}`"));
    }
    if let Some(behind) = generation_lag(workload) {
        return (Cause::StaleGeneration, behind);
    }
    let (updated, wanted) = match resource {
        Resource::DaemonSet => (
            status["updatedNumberScheduled"].int(),
            status["desiredNumberScheduled"].int(),
        ),
        _ => (status["updatedReplicas"].int(), replicas(workload)),
    };
    let tally = format!("{updated} of {} updated", pods(wanted));
    match (resource, Condition::find(status, PROGRESSING)) {
        (Resource::DEPLOYMENT, None) => (
            Cause::NoProgressCondition,
            "it has not reported any progress yet".into(),
        ),
        (Resource::DEPLOYMENT, Some(it))
            if !(it.is_true() && it.reason == "NewReplicaSetAvailable") =>
        {
            let late = if it.reason == DEADLINE_EXCEEDED {
                "it has missed its progress deadline, with "
            } else {
                ""
            };
            let tally = format!(
                "{late}{tally} and {} available",
                status["availableReplicas"].int()
            );
            (Cause::RolloutIncomplete, because(tally, it.message))
        }
        (Resource::StatefulSet | Resource::DaemonSet, _) if updated < wanted => {
            (Cause::ReplicasNotUpdated, tally)
        }
        _ => (Cause::RolledOut, "rolled out".into()),
    }
}

/// The warning for a live object that a change would touch or succeed, if that is a Deployment in mid-rollout.
pub fn still_rolling(live: &Cluster, object: &Object) -> Option<Diagnostic> {
    // An export with its status cut out says nothing either way.
    if object.key.kind != Kind::Deployment || !object.status().exists() {
        return None;
    }
    let (cause, why) = progress(Resource::DEPLOYMENT, object);
    cause.is_rolling().then(|| {
        let message = because(format!("the live {} is still rolling out", Id::from(&object.key)), &why);
        let mut warning = Diagnostic::warning(Code::StillRolling, message).help(
            "unless this change is the fix, let it finish first; `knplan status` on the dump says what it waits for",
        );
        warning.subject = Some(live.root_of(object).key.subject());
        warning
    })
}

/// Says so if the status describes an older spec. One that is ahead is fine.
pub(super) fn generation_lag(object: &Value) -> Option<String> {
    let (observed, generation) = (
        object["status"]["observedGeneration"].int(),
        object["metadata"]["generation"].int(),
    );
    (observed < generation)
        .then(|| format!("its controller has not seen generation {generation} yet"))
}

pub(super) fn replicas(workload: &Value) -> i64 {
    workload["spec"]["replicas"].as_int().unwrap_or(1)
}

/// As `progress`, but where the dump holds Pods, a Deployment must also have just as many as it wants.
pub(super) fn progress_with_pods(dump: &Dump, id: &Id, workload: &Value) -> (Cause, String) {
    let alone = progress(id.resource, workload);
    if alone.0 != Cause::RolledOut || id.resource != Resource::DEPLOYMENT || !dump.holds_pods() {
        return alone;
    }
    let (found, wanted) = (
        dump.pods_of(&id.namespace, workload)
            .filter(|pod| !is_spent(pod))
            .count(),
        replicas(workload),
    );
    let tally = format!("it has {} and wants {wanted}", pods(found as i64));
    match (found as i64).cmp(&wanted) {
        std::cmp::Ordering::Greater => (
            Cause::OldPodsRemain,
            format!("old pods have yet to go: {tally}"),
        ),
        std::cmp::Ordering::Less => (Cause::PodsMissing, tally),
        std::cmp::Ordering::Equal => alone,
    }
}

/// A Pod that will never run again. One that is only terminating still may be serving.
fn is_spent(pod: &Value) -> bool {
    let status = &pod["status"];
    let (reason, ready) = (status["reason"].str(), Condition::of(status, "Ready"));
    matches!(status["phase"].str(), "Succeeded" | "Failed")
        || reason.starts_with("OutOf")
        || ["Evicted", "NodeAffinity", "NodeLost", "Preempting"]
            .iter()
            .any(|word| reason.contains(word))
        || (ready.is_false() && ready.reason == "PodCompleted")
        || Condition::of(status, "DisruptionTarget").is_true()
}

pub(super) fn judge(dump: &Dump, id: &Id, workload: &Value) -> Verdict {
    let mut verdict = Verdict::new(id.clone(), workload);
    let (cause, message) = progress_with_pods(dump, id, workload);
    verdict.add(
        PROGRESSING,
        if cause.is_rolling() {
            Truth::True
        } else {
            Truth::False
        },
        cause.reason(),
        &message,
    );
    let state = match cause {
        Cause::Skipped => State::Skipped,
        Cause::RolledOut => State::Landed,
        _ => State::Pending,
    };
    verdict.conclude(state, message);
    verdict.patience = workload["spec"]["progressDeadlineSeconds"].int();
    if cause == Cause::PodsMissing && !dump.holds(Kind::Pod, &id.namespace) {
        verdict.lack(Kind::Pod);
    }
    let refusal = Condition::of(&workload["status"], "ReplicaFailure");
    if cause.is_rolling() && refusal.is_true() {
        verdict
            .details
            .push(because("its pods cannot be made", refusal.message));
    }
    if cause.is_rolling() && workload["spec"]["paused"].is_true() {
        verdict
            .details
            .push("it is paused; `kubectl rollout resume` lets it go on".into());
    }
    if cause == Cause::ReplicasNotUpdated
        && workload["spec"]["updateStrategy"]["type"].str() == "OnDelete"
    {
        verdict
            .details
            .push("its strategy is OnDelete, so a pod is updated only once you delete it".into());
    }
    verdict
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rule_that_decides_is_gardeners() {
        let rows = crate::status::table("gardener-progressing");
        assert_eq!(rows.len(), 210);
        for row in rows {
            let id = Id::of(&row["object"]).unwrap();
            let (cause, _) = progress(id.resource, &row["object"]);
            assert_eq!(
                cause.reason().to_lowercase(),
                row["cause"].str().replace('-', ""),
                "{id}"
            );
        }
    }
}
