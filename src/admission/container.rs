//! One container of a Revision. Mirrors `validate` and its callers in Knative's `k8s_validation.go`.

use super::{gates, pod, probe, volume};
use crate::api::revision::{PROBES, Protocol, QUEUE_PROXY, ports};
use crate::diagnostic::{Code, Findings, quote};
use crate::kube::image::Reference;
use crate::kube::names::placeholder_help;
use crate::kube::validation::rules::{choice, exactly_one, in_range, required, unique};
use crate::settings::{Feature, SecureDefaults, Settings};
use crate::value::Field;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Serving,
    Sidecar,
    Init,
}

pub(super) fn validate(
    container: Field,
    role: Role,
    spec: Field,
    settings: &Settings,
    findings: &mut Findings,
) {
    if container["name"].str() == QUEUE_PROXY {
        findings.error(
            Code::Reserved,
            container.at("name"),
            "`queue-proxy` is the name of Knative's own sidecar",
            "choose another name",
        );
    }
    image(container.at("image"), findings);
    variables(container, role, settings, findings);
    container
        .at("ports")
        .each()
        .for_each(|each| port(each, role, findings));
    choice(
        container.at("terminationMessagePolicy"),
        &["File", "FallbackToLogsOnError"],
        findings,
    );
    security_context(container.at("securityContext"), settings, findings);
    volume::validate_mounts(container.at("volumeMounts"), spec, settings, findings);
    for (name, each) in PROBES
        .iter()
        .filter_map(|name| Some((*name, container.get(name)?)))
    {
        probe::validate(each, name, role, &container, settings, findings);
    }
}

fn image(image: Field, findings: &mut Findings) {
    if required(image, findings)
        && let Err(rule) = Reference::parse(image.str())
    {
        findings.error(
            Code::InvalidValue,
            image,
            format!("{} is not a valid image", quote(image.str())),
            placeholder_help(image.str()).unwrap_or(rule),
        );
    }
}

fn variables(container: Field, role: Role, settings: &Settings, findings: &mut Findings) {
    let variables = container.at("env").each();
    // This rule is the CRD's, which does not describe init containers.
    if role != Role::Init {
        unique(
            variables.clone().map(|variable| variable.at("name")),
            "variable name",
            findings,
        );
    }
    for variable in variables {
        let name = variable.at("name");
        required(name, findings);
        match name.str() {
            "PORT" if role == Role::Serving => {
                findings.error(
                    Code::Reserved,
                    name,
                    "Knative sets `PORT` itself",
                    "remove it; to choose the port, set `ports: [{containerPort: …}]`",
                );
            }
            "K_SERVICE" | "K_CONFIGURATION" | "K_REVISION" => {
                findings.error(
                    Code::Reserved,
                    name,
                    format!("Knative sets `{}` itself", name.str()),
                    "remove it, or choose another name",
                );
            }
            _ => {}
        }
        for (key, source) in variable
            .at("valueFrom")
            .entries()
            .filter(|(key, _)| matches!(*key, "fieldRef" | "resourceFieldRef"))
        {
            gates::pass(
                Feature::FieldRef,
                source,
                &format!("`{key}`"),
                settings,
                findings,
            );
        }
    }
    for source in container.at("envFrom").each() {
        exactly_one(
            source,
            &["configMapRef", "secretRef"],
            "an `envFrom` entry",
            findings,
        );
    }
}

fn port(port: Field, role: Role, findings: &mut Findings) {
    let number = port.at("containerPort");
    let reserved = [
        Protocol::Http1.queue_port(),
        Protocol::H2c.queue_port(),
        ports::QUEUE_ADMIN,
        ports::PROFILING,
        ports::AUTOSCALER_METRICS.1,
        ports::USER_METRICS.1,
    ];
    if reserved.contains(&number.int()) {
        let message = format!("port {} belongs to Knative's queue-proxy", number.int());
        findings.error(
            Code::Reserved,
            number,
            message,
            "listen on any port but 8008, 8012, 8013, 8022, 9090 and 9091",
        );
    }
    in_range(number, 0..=65535, findings);
    if role == Role::Init {
        return;
    }
    choice(port.at("protocol"), &["TCP", ""], findings);
    if let Some(name) = port
        .get("name")
        .filter(|name| !matches!(name.str(), "http1" | "h2c"))
    {
        let help = "the name chooses the protocol: use `h2c` for HTTP/2 and gRPC, and `http1` or no name otherwise";
        findings.error(
            Code::InvalidValue,
            name,
            format!("a port cannot be named {}", quote(name.str())),
            help,
        );
    }
}

fn security_context(context: Field, settings: &Settings, findings: &mut Findings) {
    if context["privileged"].is_true() {
        findings.error(
            Code::InvalidValue,
            context.at("privileged"),
            "Knative runs no privileged containers",
            "remove it; no feature flag allows it",
        );
    }
    if let Some(added) = context.at("capabilities").get("add") {
        let is_free = settings.features.secure_pod_defaults != SecureDefaults::Disabled
            && *added == ["NET_BIND_SERVICE"].into();
        if !is_free {
            gates::pass(
                Feature::AddCapabilities,
                added,
                "adding a capability",
                settings,
                findings,
            );
        }
    }
    pod::user_and_group_ids(context, findings);
}
