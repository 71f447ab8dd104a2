//! Whether a Deployment, StatefulSet or DaemonSet is still rolling out, by the rules of Gardener's resource manager.

use std::cmp::Ordering;

use super::pod::has_terminated;
use super::revision::DEADLINE_EXCEEDED;
use super::words::{because, pods};
use crate::api::conditions::PROGRESSING;
use crate::api::kubernetes::{Pod, Workload};
use crate::api::{Resource, Spec};

const SKIP_HEALTH_CHECK: &str = "resources.gardener.cloud/skip-health-check";
/// The reason of a Deployment's `Progressing` once its rollout is complete.
pub(crate) const NEW_REPLICA_SET_AVAILABLE: &str = "NewReplicaSetAvailable";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WorkloadKind {
    Deployment,
    StatefulSet,
    DaemonSet,
}

/// The rule that decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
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
    pub(crate) fn is_rolling(self) -> bool {
        !matches!(self, Self::Skipped | Self::RolledOut)
    }

    pub(crate) fn reason(self) -> &'static str {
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

pub(crate) struct Progress {
    pub cause: Cause,
    pub message: String,
}

impl Progress {
    fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            message: message.into(),
        }
    }

    fn rolled_out() -> Self {
        Self::new(Cause::RolledOut, "rolled out")
    }
}

/// From the workload alone. Ready and available counts never matter.
pub(crate) fn progress(kind: WorkloadKind, workload: &Workload) -> Progress {
    if workload.metadata.annotation(SKIP_HEALTH_CHECK) == "true" {
        let message = format!("not checked, as it has `{SKIP_HEALTH_CHECK}`");
        return Progress::new(Cause::Skipped, message);
    }
    if let Some(message) = generation_lag(workload) {
        return Progress::new(Cause::StaleGeneration, message);
    }
    let status = &workload.status;
    match kind {
        WorkloadKind::Deployment => deployment_progress(workload),
        WorkloadKind::StatefulSet => {
            update_progress(status.updated_replicas, workload.spec.wanted_replicas())
        }
        WorkloadKind::DaemonSet => update_progress(
            status.updated_number_scheduled,
            status.desired_number_scheduled,
        ),
    }
}

/// A Deployment that has rolled out must also have just as many Pods as it wants.
pub(crate) fn pod_progress(deployment: &Workload, its_pods: &[&Pod]) -> Progress {
    let found = its_pods.iter().filter(|pod| !has_terminated(pod)).count() as i64;
    let wanted = deployment.spec.wanted_replicas();
    let tally = format!("it has {} and wants {wanted}", pods(found));
    match found.cmp(&wanted) {
        Ordering::Greater => {
            let message = format!("old pods still exist: {tally}");
            Progress::new(Cause::OldPodsRemain, message)
        }
        Ordering::Less => Progress::new(Cause::PodsMissing, tally),
        Ordering::Equal => Progress::rolled_out(),
    }
}

/// Says so if the status describes an older spec. One that is ahead is fine.
pub(crate) fn generation_lag<S: Spec>(object: &Resource<S>) -> Option<String> {
    let generation = object.metadata.generation;
    if object.status.observed_generation.unwrap_or(0) >= generation {
        return None;
    }
    Some(format!(
        "its controller has not seen generation {generation} yet"
    ))
}

fn deployment_progress(deployment: &Workload) -> Progress {
    let status = &deployment.status;
    let Some(progressing) = status.conditions.find(PROGRESSING) else {
        let message = "it has not reported any progress yet";
        return Progress::new(Cause::NoProgressCondition, message);
    };
    if progressing.is_true() && progressing.reason == NEW_REPLICA_SET_AVAILABLE {
        return Progress::rolled_out();
    }
    let updated = updated_of(status.updated_replicas, deployment.spec.wanted_replicas());
    let mut tally = format!("{updated} and {} available", status.available_replicas);
    if progressing.reason == DEADLINE_EXCEEDED {
        tally = format!("it has missed its progress deadline, with {tally}");
    }
    Progress::new(
        Cause::RolloutIncomplete,
        because(tally, progressing.message),
    )
}

fn update_progress(updated: i64, wanted: i64) -> Progress {
    if updated < wanted {
        Progress::new(Cause::ReplicasNotUpdated, updated_of(updated, wanted))
    } else {
        Progress::rolled_out()
    }
}

fn updated_of(updated: i64, wanted: i64) -> String {
    format!("{updated} of {} updated", pods(wanted))
}
