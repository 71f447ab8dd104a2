//! One container of a pod. Mirrors `validateContainerCommon`.

use super::resources;
use super::rules::{at_least, choice, exactly_one, in_range, relative_path, required, unique};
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
        container.at("ports").each().map(|port| port.at("name")),
        "port name",
        diagnostics,
    );
    container
        .at("env")
        .each()
        .for_each(|var| variable(var, diagnostics));
    for source in container.at("envFrom").each() {
        source
            .get("prefix")
            .into_iter()
            .for_each(|prefix| variable_name(prefix, diagnostics));
        for reference in ["configMapRef", "secretRef"]
            .iter()
            .filter_map(|key| source.get(key))
        {
            let name = reference.at("name");
            // Kubernetes checks this name as if it were a prefix, which may end in a dash.
            Form::Subdomain.check_text(
                name.str().trim_end_matches('-'),
                name,
                "object name",
                diagnostics,
            );
        }
    }
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        container
            .get(name)
            .into_iter()
            .for_each(|each| probe(each, name, diagnostics));
    }
    mounts(container, pod, diagnostics);
    resources::validate(container.at("resources"), diagnostics);
    security_context(container.at("securityContext"), diagnostics);
}

fn variable_name(name: Field, diagnostics: &mut Diagnostics) {
    if !name
        .str()
        .bytes()
        .all(|b| (b' '..=b'~').contains(&b) && b != b'=')
    {
        let message = format!("{} is not a valid variable name", quote(name.str()));
        diagnostics.error(
            Code::InvalidName,
            name,
            message,
            "use printable ASCII without `=`; the value goes in `value`",
        );
    }
}

fn variable(variable: Field, diagnostics: &mut Diagnostics) {
    variable_name(variable.at("name"), diagnostics);
    let Some(source) = variable.get("valueFrom") else {
        return;
    };
    exactly_one(
        source,
        &[
            "configMapKeyRef",
            "secretKeyRef",
            "fieldRef",
            "resourceFieldRef",
        ],
        "`valueFrom`",
        diagnostics,
    );
    if !variable["value"].is_empty() {
        diagnostics.error(
            Code::Conflict,
            source,
            "a variable cannot have both `value` and `valueFrom`",
            "keep one of them",
        );
    }
    for reference in ["configMapKeyRef", "secretKeyRef"]
        .iter()
        .filter_map(|key| source.get(key))
    {
        Form::Subdomain.check(reference.at("name"), "object name", diagnostics);
        Form::DataKey.check(reference.at("key"), "key", diagnostics);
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
        let path = reference.at("fieldPath");
        match path
            .str()
            .strip_suffix("']")
            .and_then(|path| path.split_once("['"))
        {
            Some(("metadata.labels", key)) => {
                Form::Qualified.check_text(key, path, "label key", diagnostics)
            }
            Some(("metadata.annotations", key)) => {
                Form::Qualified.check_text(&key.to_lowercase(), path, "annotation key", diagnostics)
            }
            // An old name for spec.nodeName.
            None if path.str() == "spec.host" && pod_fields.contains(&"spec.nodeName") => {}
            _ => choice(path, pod_fields, diagnostics),
        }
    }
    if let Some(reference) = holder.get("resourceFieldRef") {
        let resource = reference.at("resource");
        let name = resource
            .str()
            .strip_prefix("limits.")
            .or(resource.str().strip_prefix("requests."))
            .unwrap_or_default();
        if !name.starts_with("hugepages-") {
            let known = [
                "limits.cpu",
                "limits.memory",
                "limits.ephemeral-storage",
                "requests.cpu",
                "requests.memory",
                "requests.ephemeral-storage",
            ];
            choice(resource, &known, diagnostics);
        }
        if Quantity::of(&reference["divisor"]).is_some_and(|divisor| !divisor.is_zero()) {
            let sizes = [
                "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
            ];
            choice(
                reference.at("divisor"),
                if name == "cpu" { &["1m", "1"] } else { &sizes },
                diagnostics,
            );
        }
    }
}

fn probe(probe: Field, name: &str, diagnostics: &mut Diagnostics) {
    exactly_one(
        probe,
        &["httpGet", "tcpSocket", "exec", "grpc"],
        "a probe",
        diagnostics,
    );
    for key in [
        "initialDelaySeconds",
        "timeoutSeconds",
        "periodSeconds",
        "successThreshold",
        "failureThreshold",
    ] {
        at_least(probe.at(key), 0, diagnostics);
    }
    if name != "readinessProbe" && probe["successThreshold"].int() > 1 {
        diagnostics.error(
            Code::InvalidValue,
            probe.at("successThreshold"),
            format!("the `successThreshold` of a `{name}` must be 1"),
            "remove it",
        );
    }
    for port in ["httpGet", "tcpSocket", "grpc"]
        .iter()
        .filter_map(|key| probe.get(key))
        .map(|action| action.at("port"))
    {
        if port.as_str().is_some() {
            Form::PortName.check(port, "port name", diagnostics);
        } else if port.is_empty() {
            diagnostics.error(
                Code::MissingField,
                port,
                format!("this `{name}` has no port"),
                "add `port`; Knative does not fill it in for this probe",
            );
        } else {
            in_range(port, 1..=65535, diagnostics);
        }
    }
    if let Some(exec) = probe.get("exec") {
        required(exec.at("command"), diagnostics);
    }
    choice(
        probe.at("httpGet").at("scheme"),
        &["HTTP", "HTTPS"],
        diagnostics,
    );
    for header in probe
        .at("httpGet")
        .at("httpHeaders")
        .each()
        .map(|header| header.at("name"))
    {
        if header.is_empty()
            || !header
                .str()
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b == b'-')
        {
            let message = format!("{} is not a valid header name", quote(header.str()));
            diagnostics.error(
                Code::InvalidName,
                header,
                message,
                "use letters, digits and `-`",
            );
        }
    }
}

fn mounts(container: Field, pod: Field, diagnostics: &mut Diagnostics) {
    let mounts = container.at("volumeMounts").each();
    unique(
        mounts.clone().map(|mount| mount.at("mountPath")),
        "mount path",
        diagnostics,
    );
    for mount in mounts {
        relative_path(mount.at("subPath"), diagnostics);
        if !pod["volumes"]
            .items()
            .iter()
            .any(|volume| volume["name"] == mount["name"])
        {
            let message = format!("there is no volume {}", quote(mount["name"].str()));
            diagnostics.error(
                Code::MissingReference,
                mount.at("name"),
                message,
                "add it under `volumes`",
            );
        }
    }
}

fn security_context(context: Field, diagnostics: &mut Diagnostics) {
    seccomp_profile(context.at("seccompProfile"), diagnostics);
    let admin = context
        .at("capabilities")
        .at("add")
        .each()
        .find(|capability| capability.str() == "CAP_SYS_ADMIN");
    if let Some(admin) = admin.filter(|_| context["allowPrivilegeEscalation"] == false.into()) {
        let help = "set `allowPrivilegeEscalation: true`, or drop the capability";
        diagnostics.error(
            Code::Conflict,
            admin,
            "`CAP_SYS_ADMIN` needs privilege escalation, which is off",
            help,
        );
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
