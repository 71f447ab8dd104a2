//! A Fission Function: whether its Deployment can serve, and whether that has the present Secrets and ConfigMaps.

use rustc_hash::FxHashMap;

use super::dump::{Dump, Id, Resource};
use super::verdict::{NOT_IN_DUMP, State, Verdict, pods};
use super::version_sum::VersionSum;
use super::workload::{generation_lag, replicas};
use crate::api::conditions::Truth;
use crate::diagnostic::quote;
use crate::kube::Kind;
use crate::value::Value;

const AVAILABLE: &str = "Available";
const CONFIG_CURRENT: &str = "ConfigCurrent";
const SUM_VARIABLE: &str = "RESOURCE_VERSION_COUNT";

/// Each Function's verdict, and the Deployment that it rests on.
pub(super) fn judge_all(dump: &Dump) -> Vec<(Verdict, Option<&Id>)> {
    let mut labelled: FxHashMap<(&str, &str), Vec<(&Id, &Value)>> = FxHashMap::default();
    for (id, deployment) in dump.all(Resource::DEPLOYMENT) {
        let labels = &deployment["metadata"]["labels"];
        // A published version has a Deployment of its own, which does not follow the Function.
        if !labels["fission.io/function-version"].exists() {
            let function = (
                labels["functionNamespace"].str(),
                labels["functionName"].str(),
            );
            labelled.entry(function).or_default().push((id, deployment));
        }
    }
    let verdicts = dump.all(Resource::Function).map(|(id, function)| {
        let candidates = labelled
            .get(&(id.namespace.as_str(), id.name.as_str()))
            .map_or(&[][..], Vec::as_slice);
        let deployment = own_deployment(id, function, candidates);
        (
            judge(dump, id, function, deployment),
            deployment.map(|(id, _)| id),
        )
    });
    verdicts.collect()
}

fn strategy(function: &Value) -> &Value {
    &function["spec"]["InvokeStrategy"]["ExecutionStrategy"]
}

/// Passes over one that an earlier Function of the same name left behind, and prefers one of the present executor.
fn own_deployment<'a>(
    id: &Id,
    function: &Value,
    candidates: &[(&'a Id, &'a Value)],
) -> Option<(&'a Id, &'a Value)> {
    let (uid, executor) = (
        &function["metadata"]["uid"],
        &strategy(function)["ExecutorType"],
    );
    let own = candidates.iter().copied().filter(|(_, deployment)| {
        let label = &deployment["metadata"]["labels"]["functionUid"];
        executor.str() != "poolmgr" && (label.is_empty() || uid.is_empty() || label == uid)
    });
    own.min_by_key(|(its, deployment)| {
        (
            deployment["metadata"]["labels"]["executorType"] != *executor,
            its.namespace != id.namespace,
        )
    })
}

fn judge(dump: &Dump, id: &Id, function: &Value, deployment: Option<(&Id, &Value)>) -> Verdict {
    let mut verdict = Verdict::new(id.clone(), function);
    let sum = VersionSum::of(dump, function, &id.namespace);
    verdict.resource_version_sum = Some(sum.total);
    verdict.patience = strategy(function)["SpecializationTimeout"].int();
    let wanted = strategy(function)["MinScale"].int().max(1);
    match deployment {
        Some((deployment_id, deployment)) => {
            add_available(&mut verdict, deployment, wanted);
            add_config_current(
                &mut verdict,
                dump,
                function,
                (deployment_id, deployment),
                &sum,
            );
        }
        None if matches!(strategy(function)["ExecutorType"].str(), "" | "poolmgr") => {
            verdict.conclude(
                State::Skipped,
                "it runs in its Environment's pool, and has no Deployment to wait for",
            );
            return verdict;
        }
        None => {
            let message = if dump.holds(Kind::Deployment, &id.namespace) {
                format!(
                    "no Deployment in the dump has its labels; Fission makes one with {}",
                    pods(wanted)
                )
            } else {
                verdict.lack(Kind::Deployment)
            };
            verdict.add(AVAILABLE, Truth::Unknown, NOT_IN_DUMP, &message);
            verdict.add(CONFIG_CURRENT, Truth::Unknown, NOT_IN_DUMP, &message);
        }
    }
    let message_of = |is_true: bool| {
        let matching = verdict
            .conditions()
            .filter(move |(_, condition)| condition.is_true() == is_true);
        matching
            .map(|(_, condition)| condition.message.to_owned())
            .collect::<Vec<_>>()
    };
    let (met, mut unmet) = (message_of(true), message_of(false));
    unmet.dedup();
    match unmet.split_first() {
        Some((first, rest)) => {
            verdict.conclude(State::Pending, first);
            verdict.details.extend_from_slice(rest);
        }
        None => verdict.conclude(State::Landed, met.join("; ")),
    }
    verdict
}

/// Fission's gate. Counts from before the latest change to the Deployment say nothing about that change.
fn is_available(deployment: &Value, wanted: i64) -> bool {
    generation_lag(deployment).is_none()
        && deployment["status"]["availableReplicas"].int() >= wanted
}

fn add_available(verdict: &mut Verdict, deployment: &Value, wanted: i64) {
    let asked = replicas(deployment);
    verdict.scale_up = (asked < wanted).then_some((asked, wanted));
    let due = if asked < wanted {
        format!("; a scale-up from {asked} to {wanted} is due")
    } else {
        String::new()
    };
    let tally = format!(
        "{} available, {wanted} wanted{due}",
        pods(deployment["status"]["availableReplicas"].int())
    );
    if is_available(deployment, wanted) {
        verdict.add(AVAILABLE, Truth::True, "MinScaleAvailable", &tally);
    } else if generation_lag(deployment).is_some() {
        let generation = deployment["metadata"]["generation"].int();
        let message =
            format!("the status of its Deployment is older than generation {generation}{due}");
        verdict.add(AVAILABLE, Truth::False, "StaleGeneration", &message);
    } else {
        verdict.add(
            AVAILABLE,
            Truth::False,
            if asked < wanted {
                "ScaleUpDue"
            } else {
                "BelowMinScale"
            },
            &tally,
        );
    }
}

fn add_config_current(
    verdict: &mut Verdict,
    dump: &Dump,
    function: &Value,
    deployment: (&Id, &Value),
    sum: &VersionSum,
) {
    let (namespace, total) = (&deployment.0.namespace, sum.total);
    let is_container = strategy(function)["ExecutorType"].str() == "container";
    let main = if is_container {
        &function["metadata"]["name"]
    } else {
        &function["spec"]["environment"]["name"]
    };
    let Some(recorded) = recorded_sum(deployment.1, main) else {
        if sum.has_references {
            let message = format!("its Deployment has no {SUM_VARIABLE} to compare with {total}");
            verdict.add(CONFIG_CURRENT, Truth::Unknown, "NoVersionCount", &message);
        } else {
            verdict.add(
                CONFIG_CURRENT,
                Truth::True,
                "NoReferences",
                "it refers to no Secret or ConfigMap",
            );
        }
        return;
    };
    // Where an install runs Functions in another namespace, the container executor refreshes with the sum from there.
    let matches_there = || {
        let there = VersionSum::of(dump, function, namespace);
        is_container
            && there.has_references
            && there.absent.is_empty()
            && recorded == there.total.to_string()
    };
    let mut undumped: Vec<Kind> = sum.absent.iter().map(|key| key.kind).collect();
    undumped.dedup();
    undumped.retain(|kind| !dump.holds(*kind, &verdict.id.namespace));
    if recorded == total.to_string() || matches_there() {
        verdict.add(
            CONFIG_CURRENT,
            Truth::True,
            "VersionCountMatches",
            "its Secrets and ConfigMaps are current",
        );
    } else if undumped.is_empty() {
        let message = format!(
            "its Deployment is stale: {SUM_VARIABLE} is {}, and its Secrets and ConfigMaps now sum to {total}",
            quote(recorded)
        );
        verdict.add(CONFIG_CURRENT, Truth::False, "StaleVersionCount", &message);
        verdict.details.extend(
            sum.absent
                .iter()
                .map(|key| format!("the {key} is not in the dump, and adds 0")),
        );
    } else {
        let lacking: Vec<String> = undumped
            .into_iter()
            .map(|kind| verdict.lack(kind))
            .collect();
        let message = format!(
            "{SUM_VARIABLE} cannot be checked: {}",
            lacking.join(", and ")
        );
        verdict.add(CONFIG_CURRENT, Truth::Unknown, NOT_IN_DUMP, &message);
    }
}

/// From the main container. An Environment may give that another name, so any that has the variable will do instead.
fn recorded_sum<'a>(deployment: &'a Value, main: &Value) -> Option<&'a str> {
    let containers = deployment["spec"]["template"]["spec"]["containers"].items();
    let variable = |container: &'a Value| {
        container["env"]
            .items()
            .iter()
            .rfind(|variable| variable["name"].str() == SUM_VARIABLE)?["value"]
            .as_str()
    };
    match containers
        .iter()
        .find(|container| container["name"] == *main)
    {
        Some(container) => variable(container),
        None => containers.iter().find_map(variable),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The command line cannot reach the rows that want no replicas, since a Function always wants one.
    #[test]
    fn the_gate_is_fissions_for_any_number_of_replicas() {
        let rows = crate::status::table("fission-ready");
        assert_eq!(
            rows.iter().filter(|row| row["replicas"].int() == 0).count(),
            14
        );
        for row in rows {
            let name = row["deployment"]["metadata"]["name"].str();
            assert_eq!(
                is_available(&row["deployment"], row["replicas"].int()),
                row["ready"].is_true(),
                "{name}"
            );
        }
    }
}
