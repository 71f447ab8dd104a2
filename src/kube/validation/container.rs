//! One container of a pod. Mirrors `validateContainerCommon`.

use super::resources;
use super::rules::{at_least, choice, exactly_one, in_range, relative_path, required, unique};
use crate::byte_set::ByteSet;
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::names::Form;
use crate::kube::quantity::Quantity;
use crate::value::Field;

const POD_FIELDS_FOR_ENV: [&str; 9] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

const RESOURCE_FIELDS: [&str; 6] = [
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.ephemeral-storage",
];
const CPU_DIVISORS: [&str; 2] = ["1m", "1"];
const SIZE_DIVISORS: [&str; 13] = [
    "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
];
const VARIABLE_SOURCES: [&str; 4] = [
    "configMapKeyRef",
    "secretKeyRef",
    "fieldRef",
    "resourceFieldRef",
];
const PROBE_NUMBERS: [&str; 5] = [
    "initialDelaySeconds",
    "timeoutSeconds",
    "periodSeconds",
    "successThreshold",
    "failureThreshold",
];

pub(super) fn validate(container: Field, pod: Field, diagnostics: &mut Diagnostics) {
    Form::Label.check(container.at("name"), "container name", diagnostics);
    choice(
        container.at("imagePullPolicy"),
        &["Always", "IfNotPresent", "Never"],
        diagnostics,
    );
    for port in container.at("ports").each() {
        in_range(port.at("containerPort"), 1..=65535, diagnostics);
        Form::PortName.check_if_set(port.at("name"), "port name", diagnostics);
        choice(port.at("protocol"), &["TCP", "UDP", "SCTP"], diagnostics);
    }
    unique(
        container.at("ports").at_each("name"),
        "port name",
        diagnostics,
    );
    for field in container.at("env").each() {
        variable(field, diagnostics);
    }
    for source in container.at("envFrom").each() {
        variables_from(source, diagnostics);
    }
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        if let Some(field) = container.get(name) {
            probe(field, name, diagnostics);
        }
    }
    mounts(container, pod, diagnostics);
    resources::validate(container.at("resources"), diagnostics);
    security_context(container.at("securityContext"), diagnostics);
}

fn variables_from(source: Field, diagnostics: &mut Diagnostics) {
    variable_name(source.at("prefix"), diagnostics);
    for key in ["configMapRef", "secretRef"] {
        if let Some(reference) = source.get(key) {
            let name = reference.at("name");
            // Kubernetes checks this name as if it were a prefix, which may end in a dash.
            let stem = name.str().trim_end_matches('-');
            Form::Subdomain.check_text(stem, name, "object name", diagnostics);
        }
    }
}

fn variable_name(name: Field, diagnostics: &mut Diagnostics) {
    static ALLOWED: ByteSet = ByteSet::ALPHANUMERIC.and(b" !\"#$%&'()*+,-./:;<>?@[\\]^_`{|}~");
    if !ALLOWED.has_all(name.str().as_bytes()) {
        let message = format!("{} is not a valid variable name", quote(name.str()));
        let help = "use printable ASCII without `=`; the value goes in `value`";
        diagnostics.error(Code::InvalidName, name, message, help);
    }
}

fn variable(variable: Field, diagnostics: &mut Diagnostics) {
    variable_name(variable.at("name"), diagnostics);
    let Some(source) = variable.get("valueFrom") else {
        return;
    };
    exactly_one(source, &VARIABLE_SOURCES, "`valueFrom`", diagnostics);
    if !variable["value"].is_empty() {
        diagnostics.error(
            Code::Conflict,
            source,
            "a variable cannot have both `value` and `valueFrom`",
            "keep one of them",
        );
    }
    for key in ["configMapKeyRef", "secretKeyRef"] {
        if let Some(reference) = source.get(key) {
            Form::Subdomain.check(reference.at("name"), "object name", diagnostics);
            Form::DataKey.check(reference.at("key"), "key", diagnostics);
        }
    }
    downward_references(source, &POD_FIELDS_FOR_ENV, diagnostics);
}

/// The `fieldRef` and `resourceFieldRef` of a variable or a file.
pub(super) fn downward_references(
    holder: Field,
    pod_fields: &[&str],
    diagnostics: &mut Diagnostics,
) {
    if let Some(reference) = holder.get("fieldRef") {
        choice(reference.at("apiVersion"), &["v1"], diagnostics);
        pod_field(reference.at("fieldPath"), pod_fields, diagnostics);
    }
    if let Some(reference) = holder.get("resourceFieldRef") {
        resource_field(reference, diagnostics);
    }
}

fn pod_field(path: Field, allowed: &[&str], diagnostics: &mut Diagnostics) {
    // A path may name one entry of a map, as in `metadata.labels['app']`.
    let subscript = path
        .str()
        .strip_suffix("']")
        .and_then(|rest| rest.split_once("['"));
    match subscript {
        Some(("metadata.labels", key)) => {
            Form::Qualified.check_text(key, path, "label key", diagnostics)
        }
        Some(("metadata.annotations", key)) => {
            Form::Qualified.check_text(&key.to_lowercase(), path, "annotation key", diagnostics)
        }
        // An old name for spec.nodeName.
        None if path.str() == "spec.host" && allowed.contains(&"spec.nodeName") => {}
        _ => choice(path, allowed, diagnostics),
    }
}

fn resource_field(reference: Field, diagnostics: &mut Diagnostics) {
    let resource = reference.at("resource");
    let name = match resource.str().split_once('.') {
        Some(("limits" | "requests", name)) => name,
        _ => "",
    };
    if !name.starts_with("hugepages-") {
        choice(resource, &RESOURCE_FIELDS, diagnostics);
    }
    let divisor = reference.at("divisor");
    if Quantity::of(&divisor).is_some_and(|divisor| !divisor.is_zero()) {
        let allowed: &[&str] = if name == "cpu" {
            &CPU_DIVISORS
        } else {
            &SIZE_DIVISORS
        };
        choice(divisor, allowed, diagnostics);
    }
}

fn probe(probe: Field, name: &str, diagnostics: &mut Diagnostics) {
    let handlers = ["httpGet", "tcpSocket", "exec", "grpc"];
    exactly_one(probe, &handlers, "a probe", diagnostics);
    for key in PROBE_NUMBERS {
        at_least(probe.at(key), 0, diagnostics);
    }
    let successes = probe.at("successThreshold");
    if name != "readinessProbe" && successes.int() > 1 {
        let message = format!("the `successThreshold` of a `{name}` must be 1");
        diagnostics.error(Code::InvalidValue, successes, message, "remove it");
    }
    for key in ["httpGet", "tcpSocket", "grpc"] {
        if let Some(handler) = probe.get(key) {
            probe_port(handler.at("port"), name, diagnostics);
        }
    }
    if let Some(exec) = probe.get("exec") {
        required(exec.at("command"), diagnostics);
    }
    let request = probe.at("httpGet");
    choice(request.at("scheme"), &["HTTP", "HTTPS"], diagnostics);
    for header in request.at("httpHeaders").at_each("name") {
        header_name(header, diagnostics);
    }
}

fn probe_port(port: Field, probe: &str, diagnostics: &mut Diagnostics) {
    if port.as_str().is_some() {
        Form::PortName.check(port, "port name", diagnostics);
    } else if port.is_empty() {
        let message = format!("this `{probe}` has no port");
        let help = "add `port`; Knative does not fill it in for this probe";
        diagnostics.error(Code::MissingField, port, message, help);
    } else {
        in_range(port, 1..=65535, diagnostics);
    }
}

fn header_name(name: Field, diagnostics: &mut Diagnostics) {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    if name.is_empty() || !name.str().bytes().all(is_allowed) {
        let message = format!("{} is not a valid header name", quote(name.str()));
        diagnostics.error(
            Code::InvalidName,
            name,
            message,
            "use letters, digits and `-`",
        );
    }
}

fn mounts(container: Field, pod: Field, diagnostics: &mut Diagnostics) {
    let mounts = container.at("volumeMounts");
    let volumes = pod["volumes"].items();
    unique(mounts.at_each("mountPath"), "mount path", diagnostics);
    for mount in mounts.each() {
        relative_path(mount.at("subPath"), diagnostics);
        let name = mount.at("name");
        if !volumes.iter().any(|volume| volume["name"] == *name) {
            let message = format!("there is no volume {}", quote(name.str()));
            diagnostics.error(
                Code::MissingReference,
                name,
                message,
                "add it under `volumes`",
            );
        }
    }
}

fn security_context(context: Field, diagnostics: &mut Diagnostics) {
    seccomp_profile(context.at("seccompProfile"), diagnostics);
    let mut added = context.at("capabilities").at("add").each();
    if context["allowPrivilegeEscalation"] == false.into()
        && let Some(admin) = added.find(|capability| capability.str() == "CAP_SYS_ADMIN")
    {
        let message = "`CAP_SYS_ADMIN` needs privilege escalation, which is off";
        let help = "set `allowPrivilegeEscalation: true`, or drop the capability";
        diagnostics.error(Code::Conflict, admin, message, help);
    }
}

pub(super) fn seccomp_profile(profile: Field, diagnostics: &mut Diagnostics) {
    choice(
        profile.at("type"),
        &["RuntimeDefault", "Localhost", "Unconfined"],
        diagnostics,
    );
    let file = profile.at("localhostProfile");
    if (profile["type"].str() == "Localhost") != file.exists() {
        let message = "`localhostProfile` goes with `type: Localhost`, and only with that";
        diagnostics.error(Code::Conflict, file, message, "set both, or neither");
    }
    relative_path(file, diagnostics);
}
