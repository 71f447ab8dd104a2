//! A Revision's spec as a whole. Mirrors `ValidatePodSpec` and `RevisionSpec.Validate`.

use super::container::{self, Role};
use super::{field_names, gates, volume};
use crate::api::revision::RevisionSpec;
use crate::diagnostic::{Code, Findings};
use crate::kube::names::Form;
use crate::kube::validation::rules::{in_range, unique};
use crate::settings::{Feature, SecureDefaults, Settings};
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

pub(super) fn validate(spec: Field, settings: &Settings, findings: &mut Findings) {
    let earlier = findings.0.len();
    for (key, feature) in GATED_FIELDS {
        if let Some(field) = spec.get(key) {
            gates::pass(feature, field, &format!("`{key}`"), settings, findings);
        }
    }
    if spec["automountServiceAccountToken"].is_true() {
        let message = "`automountServiceAccountToken` can only be false";
        findings.error(
            Code::InvalidValue,
            spec.at("automountServiceAccountToken"),
            message,
            "remove it; the token is mounted by default",
        );
    }
    Form::Subdomain.check_if_set(
        spec.at("serviceAccountName"),
        "name for a Kubernetes service account",
        findings,
    );
    unique(
        spec.at("imagePullSecrets")
            .each()
            .map(|secret| secret.at("name")),
        "pull secret",
        findings,
    );
    security_context(spec.at("securityContext"), settings, findings);
    volume::validate_all(spec, settings, findings);
    containers(spec, settings, findings);

    let (timeout, longest) = (
        spec.at("timeoutSeconds"),
        settings.defaults.max_timeout_seconds,
    );
    if timeout.int() != 0 && !(0..=longest).contains(&timeout.int()) {
        let help = format!(
            "use 1 to {longest}, which is `max-revision-timeout-seconds` in `config-defaults`"
        );
        findings.error(
            Code::InvalidValue,
            timeout,
            format!("`timeoutSeconds` cannot be {}", timeout.int()),
            help,
        );
    }
    spec.get("containerConcurrency")
        .inspect(|field| concurrency(*field, settings, findings));
    findings.0[earlier..]
        .iter_mut()
        .for_each(field_names::of_pod_rule);
}

pub(super) fn concurrency(field: Field, settings: &Settings, findings: &mut Findings) {
    let (least, most) = (
        i64::from(!settings.defaults.allow_zero_concurrency),
        settings.defaults.max_container_concurrency,
    );
    if !(least..=most).contains(&field.int()) {
        let key = if field.int() == 0 {
            "allow-container-concurrency-zero"
        } else {
            "container-concurrency-max-limit"
        };
        let help = format!("use {least} to {most}; see `{key}` in `config-defaults`");
        findings.error(
            Code::InvalidValue,
            field,
            format!("`containerConcurrency` cannot be {}", field.int()),
            help,
        );
    }
}

fn containers(spec: Field, settings: &Settings, findings: &mut Findings) {
    let (running, init) = (
        spec.at("containers").each(),
        spec.at("initContainers").each(),
    );
    if running.len() == 0 {
        findings.error(
            Code::MissingField,
            spec.at("containers"),
            "a Revision needs a container",
            "add `containers`, with an `image`",
        );
    }
    if let Some(second) = running.clone().nth(1) {
        gates::pass(
            Feature::MultiContainer,
            second,
            "a second container",
            settings,
            findings,
        );
    }
    let mut ports = running
        .clone()
        .flat_map(|container| container.at("ports").each());
    match (ports.next(), ports.next(), running.clone().next()) {
        (_, Some(second), _) => {
            let help = "keep only the port that serves requests; containers can reach each other on localhost without declaring ports";
            findings.error(
                Code::Conflict,
                second,
                "a Revision can declare only one port",
                help,
            );
        }
        (None, _, Some(first)) if running.len() > 1 => {
            let help = "add `ports: [{containerPort: 8080}]` to that container, and to no other";
            findings.error(
                Code::MissingField,
                first.at("ports"),
                "Knative cannot tell which container serves requests",
                help,
            );
        }
        _ => {}
    }
    unique(
        running.clone().map(|container| container.at("name")),
        "container name",
        findings,
    );
    for each in init {
        // Two init containers with one name get past Knative, and stop at the Deployment.
        let twin = running.clone().find(|other| other["name"] == each["name"]);
        unique(
            twin.into_iter()
                .chain([each])
                .map(|container| container.at("name")),
            "container name",
            findings,
        );
        container::validate(each, Role::Init, spec, settings, findings);
    }
    for each in running {
        let role = if RevisionSpec(&spec).serves(&each) {
            Role::Serving
        } else {
            Role::Sidecar
        };
        container::validate(each, role, spec, settings, findings);
    }
}

fn security_context(context: Field, settings: &Settings, findings: &mut Findings) {
    let is_builtin_profile = |profile: Field| {
        profile.map().len() == 1 && matches!(profile["type"].str(), "RuntimeDefault" | "Unconfined")
    };
    let is_free = settings.features.secure_pod_defaults != SecureDefaults::Disabled;
    let gated = match context
        .entries()
        .find(|(key, field)| !(*key == "seccompProfile" && is_builtin_profile(*field)))
    {
        Some((_, field)) if is_free => Some(field),
        _ => Some(context).filter(|context| context.exists() && !is_free),
    };
    if let Some(field) = gated {
        gates::pass(
            Feature::SecurityContext,
            field,
            "a pod's `securityContext`",
            settings,
            findings,
        );
    }
    user_and_group_ids(context, findings);
}

pub(super) fn user_and_group_ids(context: Field, findings: &mut Findings) {
    let ids = ["runAsUser", "runAsGroup", "fsGroup"]
        .iter()
        .filter_map(|key| context.get(key));
    ids.chain(context.at("supplementalGroups").each())
        .for_each(|id| in_range(id, 0..=i32::MAX.into(), findings));
}
