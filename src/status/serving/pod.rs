//! What a Revision's Pod says about why it is not ready.

use crate::api::conditions::{CONTAINER_HEALTHY, Condition, RESOURCES_AVAILABLE, Status};
use crate::api::revision::QUEUE_PROXY;
use crate::diagnostic::quote;
use crate::kube::{Key, Kind, go};
use crate::settings::SYSTEM_NAMESPACE;
use crate::status::dump::Dump;
use crate::status::verdict::because;
use crate::value::Value;

/// Whether the dump has settings by which a Pod with no node is only waiting for the cluster to grow.
pub(super) fn is_always_schedulable(dump: &Dump) -> bool {
    let by_operator = dump.of_kind(Kind::KnativeServing).flat_map(|serving| {
        ["deployment", "config-deployment"].map(|name| &serving.spec()["config"][name])
    });
    let config_map = dump.cluster.get(&Key::new(
        Kind::ConfigMap,
        &SYSTEM_NAMESPACE.into(),
        "config-deployment",
    ));
    let mut settings = by_operator.chain(config_map.map(|map| &map["data"]));
    settings
        .find_map(|data| go::parse_bool(data["pod-is-always-schedulable"].str()))
        .unwrap_or(false)
}

/// Mirrors the end of `reconcileDeployment`: the first of the user's containers that has something to say decides.
pub(super) fn observe(
    status: &mut Status,
    pod: &Value,
    has_timed_out: bool,
    always_schedulable: bool,
) {
    if let Some((reason, message)) = unscheduled(pod).filter(|_| !always_schedulable) {
        status.mark(RESOURCES_AVAILABLE, Condition::failed(reason, &message));
    }
    for container in pod["status"]["containerStatuses"]
        .items()
        .iter()
        .filter(|it| it["name"].str() != QUEUE_PROXY)
    {
        if let Some((code, message)) = last_exit(container) {
            return status.mark(
                CONTAINER_HEALTHY,
                Condition::failed(&format!("ExitCode{code}"), &message),
            );
        }
        if let Some((reason, message)) = waiting(container).filter(|_| has_timed_out) {
            return status.mark(RESOURCES_AVAILABLE, Condition::failed(reason, &message));
        }
    }
}

/// What holds the Pod up, where Knative does not call it a failure, or not yet. Init containers are among those.
pub(super) fn holdup(pod: &Value) -> Option<String> {
    let [first, main] =
        ["initContainerStatuses", "containerStatuses"].map(|list| pod["status"][list].items());
    let unready = || {
        first
            .iter()
            .chain(main)
            .filter(|container| !container["ready"].is_true())
    };
    let stuck = || {
        unready().find_map(|it| {
            last_exit(it)
                .map(|(_, why)| why)
                .or_else(|| waiting(it).map(|(_, why)| why))
        })
    };
    // The queue-proxy runs the serving container's probe, so it is the one to blame only if no other is.
    let slow = || {
        let container = unready().min_by_key(|container| container["name"].str() == QUEUE_PROXY)?;
        Some(format!(
            "{} is running, and has not passed its readiness probe",
            title(container)
        ))
    };
    unscheduled(pod)
        .map(|(_, why)| why)
        .or_else(stuck)
        .or_else(slow)
}

/// The command that shows more, if the names are safe to paste into a shell.
pub(super) fn next_step(pod: &Value, namespace: &str) -> Option<String> {
    let containers =
        ["initContainerStatuses", "containerStatuses"].map(|list| pod["status"][list].items());
    let exited = containers
        .into_iter()
        .flatten()
        .find(|it| !it["ready"].is_true() && last_exit(it).is_some());
    let (name, container) = (
        pod["metadata"]["name"].str(),
        exited.map(|container| container["name"].str()),
    );
    let is_plain = |name: &str| {
        name.chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '.'))
    };
    [namespace, name]
        .into_iter()
        .chain(container)
        .all(is_plain)
        .then(|| match container {
            Some(container) => {
                format!("see: kubectl logs -n {namespace} {name} -c {container} --previous")
            }
            None => format!("see: kubectl describe -n {namespace} pod {name}"),
        })
}

fn unscheduled(pod: &Value) -> Option<(&str, String)> {
    let scheduled = Condition::of(&pod["status"], "PodScheduled");
    scheduled.is_false().then(|| {
        (
            scheduled.reason,
            because("its pod cannot be scheduled", scheduled.message),
        )
    })
}

fn last_exit(container: &Value) -> Option<(i64, String)> {
    let exit = Some(&container["lastState"]["terminated"]).filter(|exit| exit.exists())?;
    let (code, reason) = (exit["exitCode"].int(), exit["reason"].str());
    let reason = if matches!(reason, "" | "Error" | "Completed") {
        String::new()
    } else {
        format!(" ({reason})")
    };
    let what = format!("{} exited with code {code}{reason}", title(container));
    Some(match exit["message"].str() {
        "" if code == 0 => (
            code,
            format!("{what}, but it must keep running and listen on $PORT"),
        ),
        message => (code, because(what, message)),
    })
}

fn waiting(container: &Value) -> Option<(&str, String)> {
    let wait = Some(&container["state"]["waiting"]).filter(|wait| wait.exists())?;
    let what = format!("{} has not started", title(container));
    Some((
        wait["reason"].str(),
        because(because(what, wait["reason"].str()), wait["message"].str()),
    ))
}

fn title(container: &Value) -> String {
    format!("the container {}", quote(container["name"].str()))
}
