//! One container of a Revision. Mirrors `validate` and its callers in Knative's `k8s_validation.go`.

use super::role::Role;
use super::{gates, probe, security, volume};
use crate::api::revision::{PROBES, Protocol, QUEUE_PROXY, ports};
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::image::Reference;
use crate::kube::names::placeholder_help;
use crate::kube::validation::rules::{choice, exactly_one, in_range, required, unique};
use crate::settings::{Feature, Settings};
use crate::value::Field;

pub(super) fn validate(
    container: Field,
    role: Role,
    spec: Field,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) {
    if container["name"].str() == QUEUE_PROXY {
        diagnostics.error(
            Code::Reserved,
            container.at("name"),
            "`queue-proxy` is the name of Knative's own sidecar",
            "choose another name",
        );
    }
    image(container.at("image"), diagnostics);
    variables(container, role, settings, diagnostics);
    for declared in container.at("ports").each() {
        port(declared, role, diagnostics);
    }
    choice(
        container.at("terminationMessagePolicy"),
        &["File", "FallbackToLogsOnError"],
        diagnostics,
    );
    security::of_container(container.at("securityContext"), settings, diagnostics);
    volume::validate_mounts(container.at("volumeMounts"), spec, settings, diagnostics);
    for name in PROBES {
        if let Some(field) = container.get(name) {
            probe::validate(field, name, role, &container, settings, diagnostics);
        }
    }
}

fn image(image: Field, diagnostics: &mut Diagnostics) {
    if required(image, diagnostics)
        && let Err(rule) = Reference::parse(image.str())
    {
        let message = format!("{} is not a valid image", quote(image.str()));
        let help = placeholder_help(image.str()).unwrap_or(rule);
        diagnostics.error(Code::InvalidValue, image, message, help);
    }
}

fn variables(container: Field, role: Role, settings: &Settings, diagnostics: &mut Diagnostics) {
    let variables = container.at("env");
    // This rule is the CRD's, which does not describe init containers.
    if role != Role::Init {
        unique(variables.at_each("name"), "variable name", diagnostics);
    }
    for variable in variables.each() {
        variable_name(variable.at("name"), role, diagnostics);
        for key in ["fieldRef", "resourceFieldRef"] {
            if let Some(source) = variable.at("valueFrom").get(key) {
                gates::check_allowed(
                    Feature::FieldRef,
                    source,
                    &format!("`{key}`"),
                    settings,
                    diagnostics,
                );
            }
        }
    }
    for source in container.at("envFrom").each() {
        let keys = ["configMapRef", "secretRef"];
        exactly_one(source, &keys, "an `envFrom` entry", diagnostics);
    }
}

fn variable_name(name: Field, role: Role, diagnostics: &mut Diagnostics) {
    required(name, diagnostics);
    let help = match name.str() {
        "PORT" if role == Role::Serving => {
            "remove it; to choose the port, set `ports: [{containerPort: …}]`"
        }
        "K_SERVICE" | "K_CONFIGURATION" | "K_REVISION" => "remove it, or choose another name",
        _ => return,
    };
    let message = format!("Knative sets `{}` itself", name.str());
    diagnostics.error(Code::Reserved, name, message, help);
}

fn port(port: Field, role: Role, diagnostics: &mut Diagnostics) {
    let number = port.at("containerPort");
    let reserved = [
        Protocol::Http1.queue_port(),
        Protocol::H2c.queue_port(),
        ports::ADMIN.1,
        ports::PROFILING,
        ports::AUTOSCALER_METRICS.1,
        ports::USER_METRICS.1,
    ];
    if reserved.map(i64::from).contains(&number.int()) {
        let message = format!("port {} belongs to Knative's queue-proxy", number.int());
        diagnostics.error(
            Code::Reserved,
            number,
            message,
            "listen on any port but 8008, 8012, 8013, 8022, 9090 and 9091",
        );
    }
    in_range(number, 0..=65535, diagnostics);
    if role == Role::Init {
        return;
    }
    choice(port.at("protocol"), &["TCP", ""], diagnostics);
    if let Some(name) = port.get("name")
        && !matches!(name.str(), "http1" | "h2c")
    {
        let message = format!("a port cannot be named {}", quote(name.str()));
        let help = "the name chooses the protocol: use `h2c` for HTTP/2 and gRPC, and `http1` or no name otherwise";
        diagnostics.error(Code::InvalidValue, name, message, help);
    }
}
