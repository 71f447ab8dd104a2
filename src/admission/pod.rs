//! A Revision's spec as a whole. Mirrors `ValidatePodSpec` and `RevisionSpec.Validate`.

use super::role::Role;
use super::{container, field_names, gates, security, volume};
use crate::api::revision::WrittenSpec;
use crate::diagnostic::{Code, Diagnostics};
use crate::kube::names::Form;
use crate::kube::validation::rules::unique;
use crate::settings::{Feature, Settings};
use crate::value::Field;

const GATED_FIELDS: [(&str, Feature); 15] = [
    ("affinity", Feature::Affinity),
    ("dnsConfig", Feature::DnsConfig),
    ("dnsPolicy", Feature::DnsPolicy),
    ("hostAliases", Feature::HostAliases),
    ("hostIPC", Feature::HostIpc),
    ("hostNetwork", Feature::HostNetwork),
    ("hostPID", Feature::HostPid),
    ("initContainers", Feature::InitContainers),
    ("nodeSelector", Feature::NodeSelector),
    ("priorityClassName", Feature::PriorityClassName),
    ("runtimeClassName", Feature::RuntimeClassName),
    ("schedulerName", Feature::SchedulerName),
    ("shareProcessNamespace", Feature::ShareProcessNamespace),
    ("tolerations", Feature::Tolerations),
    (
        "topologySpreadConstraints",
        Feature::TopologySpreadConstraints,
    ),
];

pub(super) fn validate(spec: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    let earlier = diagnostics.0.len();
    for (key, feature) in GATED_FIELDS {
        if let Some(field) = spec.get(key) {
            gates::check_allowed(feature, field, &format!("`{key}`"), settings, diagnostics);
        }
    }
    if spec["automountServiceAccountToken"].is_true() {
        let message = "`automountServiceAccountToken` can only be false";
        diagnostics.error(
            Code::InvalidValue,
            spec.at("automountServiceAccountToken"),
            message,
            "remove it; the token is mounted by default",
        );
    }
    Form::Subdomain.check_if_set(
        spec.at("serviceAccountName"),
        "name for a Kubernetes service account",
        diagnostics,
    );
    let pull_secrets = spec.at("imagePullSecrets");
    unique(pull_secrets.at_each("name"), "pull secret", diagnostics);
    security::of_pod(spec.at("securityContext"), settings, diagnostics);
    volume::validate_all(spec, settings, diagnostics);
    containers(spec, settings, diagnostics);
    timeout(spec.at("timeoutSeconds"), settings, diagnostics);
    if let Some(field) = spec.get("containerConcurrency") {
        concurrency(field, settings, diagnostics);
    }
    for diagnostic in &mut diagnostics.0[earlier..] {
        field_names::rename_as_webhook(diagnostic);
    }
}

fn timeout(field: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    let seconds = field.int();
    let longest = settings.defaults.max_timeout_seconds;
    let key = "max-revision-timeout-seconds";
    if gates::assume_raised(key, longest, field, settings, diagnostics) {
        return;
    }
    if seconds != 0 && !(0..=longest).contains(&seconds) {
        let message = format!("`timeoutSeconds` cannot be {seconds}");
        let help = format!("use 1 to {longest}, which is `{key}` in `config-defaults`");
        diagnostics.error(Code::InvalidValue, field, message, help);
    }
}

pub(super) fn concurrency(field: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    let requests = field.int();
    let min = if settings.defaults.allow_zero_concurrency {
        0
    } else {
        1
    };
    let max = settings.defaults.max_container_concurrency;
    if (min..=max).contains(&requests) {
        return;
    }
    let key = match requests {
        0 => "allow-container-concurrency-zero",
        _ => "container-concurrency-max-limit",
    };
    if gates::assume_raised(key, max, field, settings, diagnostics) {
        return;
    }
    let message = format!("`containerConcurrency` cannot be {requests}");
    let help = format!("use {min} to {max}; see `{key}` in `config-defaults`");
    diagnostics.error(Code::InvalidValue, field, message, help);
}

fn containers(spec: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    let running = spec.at("containers");
    if running.items().is_empty() {
        let help = "add `containers`, with an `image`";
        diagnostics.error(
            Code::MissingField,
            running,
            "a Revision needs a container",
            help,
        );
    }
    if let Some(second) = running.each().nth(1) {
        let what = "a second container";
        gates::check_allowed(Feature::MultiContainer, second, what, settings, diagnostics);
    }
    serving_port(running, diagnostics);
    unique(running.at_each("name"), "container name", diagnostics);

    for init in spec.at("initContainers").each() {
        // Knative compares this name only with those of running containers. Two init containers with one name get
        // past it, and stop at the Deployment.
        let name = init.at("name");
        if let Some(duplicate) = running.at_each("name").find(|other| **other == *name) {
            unique([duplicate, name].into_iter(), "container name", diagnostics);
        }
        container::validate(init, Role::Init, spec, settings, diagnostics);
    }
    for field in running.each() {
        let role = if WrittenSpec(&spec).serves(&field) {
            Role::Serving
        } else {
            Role::Sidecar
        };
        container::validate(field, role, spec, settings, diagnostics);
    }
}

/// Among several containers, the one port that is declared tells which of them gets the requests.
fn serving_port(containers: Field, diagnostics: &mut Diagnostics) {
    let lists: Vec<Field> = containers.at_each("ports").collect();
    let ports: Vec<Field> = lists.iter().flat_map(|list| list.each()).collect();
    if let Some(&second) = ports.get(1) {
        let message = "a Revision can declare only one port";
        let help = "keep only the port that serves requests; containers can reach each other on localhost without declaring ports";
        diagnostics.error(Code::Conflict, second, message, help);
    } else if ports.is_empty() && lists.len() > 1 {
        let message = "Knative cannot tell which container serves requests";
        let help = "add `ports: [{containerPort: 8080}]` to that container, and to no other";
        diagnostics.error(Code::MissingField, lists[0], message, help);
    }
}
