//! A Fission Function: whether its Deployment can serve, and whether that has the current Secrets and ConfigMaps.

use k8s_openapi::api::core::v1::Container;
use rustc_hash::FxHashMap;

use super::dump::Dump;
use super::fission::{CONTAINER_EXECUTOR, Function, POOL_EXECUTOR, labels};
use super::id::{DumpKind, Id};
use super::verdict::{NOT_IN_DUMP, ScaleUp, State, Verdict};
use super::version_sum::VersionSum;
use crate::api::conditions::{AVAILABLE, Condition};
use crate::api::kubernetes::Workload;
use crate::diagnostic::quote;
use crate::kube::Kind;
use crate::readiness::words::pods;
use crate::readiness::workload::generation_lag;

pub(crate) const CONFIG_CURRENT: &str = "ConfigCurrent";
const SUM_VARIABLE: &str = "RESOURCE_VERSION_COUNT";

type Deployment<'a> = (&'a Id, &'a Workload);

/// Each Function's verdict, and its Deployment.
pub(super) fn evaluate_all(dump: &Dump) -> Vec<(Verdict, Option<&Id>)> {
    let mut by_function: FxHashMap<(&str, &str), Vec<Deployment>> = FxHashMap::default();
    for (id, workload) in dump.workloads.iter() {
        let metadata = &workload.metadata;
        // A published version has a Deployment of its own, which does not follow the Function.
        if id.kind == DumpKind::DEPLOYMENT && !metadata.labels.contains(labels::FUNCTION_VERSION) {
            let namespace = metadata.label(labels::FUNCTION_NAMESPACE);
            let name = metadata.label(labels::FUNCTION_NAME);
            let deployments = by_function.entry((namespace, name)).or_default();
            deployments.push((id, workload));
        }
    }
    let mut verdicts = Vec::new();
    for (id, function) in dump.functions.iter() {
        let candidates = by_function.get(&(id.namespace.as_str(), id.name.as_str()));
        let deployment = candidates.and_then(|candidates| own_deployment(function, candidates));
        let verdict = evaluate(dump, id, function, deployment);
        verdicts.push((verdict, deployment.map(|(id, _)| id)));
    }
    verdicts
}

/// Skips a Deployment that an earlier Function of the same name left behind, and prefers one of the current executor.
fn own_deployment<'a>(
    function: &Function,
    candidates: &[Deployment<'a>],
) -> Option<Deployment<'a>> {
    let executor = &function.spec.strategy().executor_type;
    if executor == POOL_EXECUTOR {
        return None;
    }
    let uid = &function.metadata.uid;
    let is_its_own = |(_, deployment): &Deployment| {
        let label = deployment.metadata.label(labels::FUNCTION_UID);
        label.is_empty() || uid.is_empty() || label == uid
    };
    let distance = |(id, deployment): &Deployment| {
        let has_other_executor = deployment.metadata.label(labels::EXECUTOR_TYPE) != executor;
        let is_elsewhere = id.namespace != function.metadata.namespace;
        (has_other_executor, is_elsewhere)
    };
    let own = candidates.iter().copied().filter(is_its_own);
    own.min_by_key(distance)
}

fn evaluate(dump: &Dump, id: &Id, function: &Function, deployment: Option<Deployment>) -> Verdict {
    let mut verdict = Verdict::new(dump, id.clone());
    let strategy = function.spec.strategy();
    let sum = VersionSum::of(dump, function, &id.namespace);
    verdict.resource_version_sum = Some(sum.total);
    verdict.deadline_seconds = strategy.specialization_timeout;
    let wanted = strategy.min_scale.max(1);
    match deployment {
        Some((deployment_id, deployment)) => {
            mark_available(&mut verdict, deployment, wanted);
            mark_config_current(&mut verdict, dump, function, deployment_id, &sum);
        }
        None if matches!(strategy.executor_type.as_str(), "" | POOL_EXECUTOR) => {
            let summary = "it runs in its Environment's pool, and has no Deployment to wait for";
            verdict.conclude(State::Skipped, summary);
            return verdict;
        }
        None => mark_absent(&mut verdict, dump, wanted),
    }
    conclude(&mut verdict);
    verdict
}

fn conclude(verdict: &mut Verdict) {
    let mut met = Vec::new();
    let mut unmet = Vec::new();
    for (_, condition) in verdict.conditions.iter() {
        if condition.is_true() {
            met.push(condition.message.to_owned());
        } else {
            unmet.push(condition.message.to_owned());
        }
    }
    unmet.dedup();
    match unmet.split_first() {
        Some((first, rest)) => {
            verdict.conclude(State::Pending, first);
            verdict.details.extend_from_slice(rest);
        }
        None => verdict.conclude(State::Landed, met.join("; ")),
    }
}

fn mark_absent(verdict: &mut Verdict, dump: &Dump, wanted: i64) {
    let message = if dump.has_kind(Kind::Deployment, &verdict.id.namespace) {
        let wanted = pods(wanted);
        format!("no Deployment in the dump has its labels; Fission makes one with {wanted}")
    } else {
        verdict.note_missing(Kind::Deployment)
    };
    verdict.mark(AVAILABLE, Condition::unknown(NOT_IN_DUMP, &message));
    verdict.mark(CONFIG_CURRENT, Condition::unknown(NOT_IN_DUMP, &message));
}

/// Fission's readiness check. Replica counts are trusted only if the status is for the current generation.
fn is_available(deployment: &Workload, wanted: i64) -> bool {
    generation_lag(deployment).is_none() && deployment.status.available_replicas >= wanted
}

fn mark_available(verdict: &mut Verdict, deployment: &Workload, wanted: i64) {
    let asked = deployment.spec.wanted_replicas();
    let mut due = String::new();
    if asked < wanted {
        due = format!("; a scale-up from {asked} to {wanted} is due");
        verdict.scale_up = Some(ScaleUp {
            from: asked,
            to: wanted,
        });
    }
    let available = pods(deployment.status.available_replicas);
    let tally = format!("{available} available, {wanted} wanted{due}");
    if is_available(deployment, wanted) {
        verdict.mark(AVAILABLE, Condition::met("MinScaleAvailable", &tally));
    } else if generation_lag(deployment).is_some() {
        let generation = deployment.metadata.generation;
        let message =
            format!("the status of its Deployment is older than generation {generation}{due}");
        verdict.mark(AVAILABLE, Condition::failed("StaleGeneration", &message));
    } else if asked < wanted {
        verdict.mark(AVAILABLE, Condition::failed("ScaleUpDue", &tally));
    } else {
        verdict.mark(AVAILABLE, Condition::failed("BelowMinScale", &tally));
    }
}

fn mark_config_current(
    verdict: &mut Verdict,
    dump: &Dump,
    function: &Function,
    deployment: &Id,
    sum: &VersionSum,
) {
    let total = sum.total;
    match recorded_sum(dump, function, deployment) {
        None if sum.has_references => {
            let message = format!("its Deployment has no {SUM_VARIABLE} to compare with {total}");
            let undecided = Condition::unknown("NoVersionCount", &message);
            verdict.mark(CONFIG_CURRENT, undecided);
        }
        None => {
            let message = "it refers to no Secret or ConfigMap";
            verdict.mark(CONFIG_CURRENT, Condition::met("NoReferences", message));
        }
        Some(recorded)
            if recorded == total.to_string()
                || is_sum_of_deployment_namespace(dump, function, deployment, recorded) =>
        {
            let message = "its Secrets and ConfigMaps are current";
            let current = Condition::met("VersionCountMatches", message);
            verdict.mark(CONFIG_CURRENT, current);
        }
        Some(recorded) => mark_other_sum(verdict, dump, recorded, sum),
    }
}

/// If Fission runs Functions in another namespace, the container executor computes the sum from that namespace when it
/// refreshes a Deployment.
fn is_sum_of_deployment_namespace(
    dump: &Dump,
    function: &Function,
    deployment: &Id,
    recorded: &str,
) -> bool {
    if function.spec.strategy().executor_type != CONTAINER_EXECUTOR {
        return false;
    }
    let there = VersionSum::of(dump, function, &deployment.namespace);
    there.has_references && there.absent.is_empty() && recorded == there.total.to_string()
}

/// A sum that differs proves the Deployment stale only if the dump has every kind that goes into it.
fn mark_other_sum(verdict: &mut Verdict, dump: &Dump, recorded: &str, sum: &VersionSum) {
    let mut missing_kinds: Vec<Kind> = sum.absent.iter().map(|key| key.kind).collect();
    missing_kinds.dedup();
    missing_kinds.retain(|kind| !dump.has_kind(*kind, &verdict.id.namespace));
    if !missing_kinds.is_empty() {
        let lacking: Vec<String> = missing_kinds
            .iter()
            .map(|kind| verdict.note_missing(*kind))
            .collect();
        let lacking = lacking.join(", and ");
        let message = format!("{SUM_VARIABLE} cannot be checked: {lacking}");
        verdict.mark(CONFIG_CURRENT, Condition::unknown(NOT_IN_DUMP, &message));
        return;
    }
    let message = format!(
        "its Deployment is stale: {SUM_VARIABLE} is {}, and its Secrets and ConfigMaps now sum to {}",
        quote(recorded),
        sum.total
    );
    let stale = Condition::failed("StaleVersionCount", &message);
    verdict.mark(CONFIG_CURRENT, stale);
    for key in &sum.absent {
        let detail = format!("the {key} is not in the dump, and adds 0");
        verdict.details.push(detail);
    }
}

/// The value of `SUM_VARIABLE` in the main container. An Environment may rename that container, in which case the first
/// container with the variable is used.
fn recorded_sum<'a>(dump: &'a Dump, function: &Function, deployment: &Id) -> Option<&'a str> {
    let main = if function.spec.strategy().executor_type == CONTAINER_EXECUTOR {
        function.name()
    } else {
        &function.spec.environment.name
    };
    let containers = dump.function_containers.get(deployment)?;
    match containers.iter().find(|it| it.name == main.as_str()) {
        Some(container) => sum_variable(container),
        None => containers.iter().find_map(sum_variable),
    }
}

fn sum_variable(container: &Container) -> Option<&str> {
    let mut variables = container.env.as_ref()?.iter();
    let last = variables.rfind(|variable| variable.name == SUM_VARIABLE)?;
    last.value.as_deref()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::tables;

    /// A CLI test cannot cover the rows with zero replicas, since a Function always wants at least one.
    #[test]
    fn the_gate_is_fissions_for_any_number_of_replicas() {
        let rows = tables::rows("fission-ready");
        let wanting_none = rows.iter().filter(|row| row["replicas"].int() == 0);
        assert_eq!(wanting_none.count(), 14);
        for row in rows {
            let deployment = Workload::decode(&row["deployment"]).unwrap();
            let is_ready = is_available(&deployment, row["replicas"].int());
            assert_eq!(is_ready, row["ready"].is_true(), "{}", deployment.name());
        }
    }
}
