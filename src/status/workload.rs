//! The verdict on a Deployment, a StatefulSet or a DaemonSet.

use super::dump::Dump;
use super::id::Id;
use super::verdict::{State, Verdict};
use crate::api::conditions::{Condition, PROGRESSING, REPLICA_FAILURE};
use crate::api::kubernetes::Workload;
use crate::kube::Kind;
use crate::readiness::words::because;
use crate::readiness::workload::{self, Cause, Progress, WorkloadKind};

pub(super) fn evaluate(dump: &Dump, id: &Id, workload: &Workload) -> Verdict {
    let mut verdict = Verdict::new(dump, id.clone());
    let Progress { cause, message } = progress(dump, id, workload);
    let progressing = if cause.is_rolling() {
        Condition::met(cause.reason(), &message)
    } else {
        Condition::failed(cause.reason(), &message)
    };
    verdict.mark(PROGRESSING, progressing);
    let state = match cause {
        Cause::Skipped => State::Skipped,
        Cause::RolledOut => State::Landed,
        _ => State::Pending,
    };
    verdict.conclude(state, message);
    verdict.deadline_seconds = workload.spec.progress_deadline_seconds;
    if cause == Cause::PodsMissing {
        verdict.note_if_missing(dump, &[Kind::Pod]);
    }
    if cause.is_rolling() {
        verdict.details = obstacles(workload, cause);
    }
    verdict
}

/// A Deployment's Pods count too, if the dump has any.
pub(super) fn progress(dump: &Dump, id: &Id, workload: &Workload) -> Progress {
    let kind = id.kind.as_workload().unwrap_or(WorkloadKind::Deployment);
    let alone = workload::progress(kind, workload);
    if alone.cause == Cause::RolledOut && kind == WorkloadKind::Deployment && dump.has_pods() {
        workload::pod_progress(workload, &dump.pods_of(workload))
    } else {
        alone
    }
}

/// Why a rollout will not go on by itself.
fn obstacles(workload: &Workload, cause: Cause) -> Vec<String> {
    let mut obstacles = Vec::new();
    let refusal = workload.status.conditions.get(REPLICA_FAILURE);
    if refusal.is_true() {
        obstacles.push(because("its pods cannot be created", refusal.message));
    }
    if workload.spec.paused {
        obstacles.push("it is paused; `kubectl rollout resume` lets it go on".into());
    }
    if cause == Cause::ReplicasNotUpdated && workload.spec.update_strategy.r#type == "OnDelete" {
        obstacles
            .push("its strategy is OnDelete, so a pod is updated only once you delete it".into());
    }
    obstacles
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::tables;

    #[test]
    fn the_rule_that_decides_is_gardeners() {
        let rows = tables::rows("gardener-progressing");
        assert_eq!(rows.len(), 210);
        for row in rows {
            let id = Id::of(&row["object"]).unwrap();
            let object = Workload::decode(&row["object"]).unwrap();
            let cause = progress(&Dump::default(), &id, &object).cause;
            let want = row["cause"].str().replace('-', "");
            assert_eq!(cause.reason().to_lowercase(), want, "{id}");
        }
    }
}
