//! One container of a pod. Mirrors `validateContainerCommon`.

use super::resources;
use super::rules::{at_least, choice, exactly_one, in_range, relative_path, required, unique};
use crate::diagnostic::{Code, Findings, quote};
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

pub(super) fn validate(container: Field, pod: Field, findings: &mut Findings) {
    Form::Label.check(container.at("name"), "container name", findings);
    choice(
        container.at("imagePullPolicy"),
        &["Always", "IfNotPresent", "Never"],
        findings,
    );
    for port in container.at("ports").each() {
        in_range(port.at("containerPort"), 1..=65535, findings);
        Form::PortName.check_if_set(port.at("name"), "port name", findings);
        choice(port.at("protocol"), &["TCP", "UDP", "SCTP"], findings);
    }
    unique(
        container.at("ports").each().map(|port| port.at("name")),
        "port name",
        findings,
    );
    container
        .at("env")
        .each()
        .for_each(|var| variable(var, findings));
    for source in container.at("envFrom").each() {
        source
            .get("prefix")
            .into_iter()
            .for_each(|prefix| variable_name(prefix, findings));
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
                findings,
            );
        }
    }
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        container
            .get(name)
            .into_iter()
            .for_each(|each| probe(each, name, findings));
    }
    mounts(container, pod, findings);
    resources::validate(container.at("resources"), findings);
    security_context(container.at("securityContext"), findings);
}

fn variable_name(name: Field, findings: &mut Findings) {
    if !name
        .str()
        .bytes()
        .all(|b| (b' '..=b'~').contains(&b) && b != b'=')
    {
        let message = format!("{} is not a valid variable name", quote(name.str()));
        findings.error(
            Code::InvalidName,
            name,
            message,
            "use printable ASCII without `=`; the value goes in `value`",
        );
    }
}

fn variable(variable: Field, findings: &mut Findings) {
    variable_name(variable.at("name"), findings);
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
        findings,
    );
    if !variable["value"].is_empty() {
        findings.error(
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
        Form::Subdomain.check(reference.at("name"), "object name", findings);
        Form::DataKey.check(reference.at("key"), "key", findings);
    }
    downward_references(source, &POD_FIELDS_FOR_ENV, findings);
}

/// The `fieldRef` and `resourceFieldRef` of a variable or a file.
pub(super) fn downward_references(holder: Field, pod_fields: &[&str], findings: &mut Findings) {
    if let Some(reference) = holder.get("fieldRef") {
        choice(reference.at("apiVersion"), &["v1"], findings);
        let path = reference.at("fieldPath");
        match path
            .str()
            .strip_suffix("']")
            .and_then(|path| path.split_once("['"))
        {
            Some(("metadata.labels", key)) => {
                Form::Qualified.check_text(key, path, "label key", findings)
            }
            Some(("metadata.annotations", key)) => {
                Form::Qualified.check_text(&key.to_lowercase(), path, "annotation key", findings)
            }
            // An old name for spec.nodeName.
            None if path.str() == "spec.host" && pod_fields.contains(&"spec.nodeName") => {}
            _ => choice(path, pod_fields, findings),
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
            choice(resource, &known, findings);
        }
        if Quantity::of(&reference["divisor"]).is_some_and(|divisor| !divisor.is_zero()) {
            let sizes = [
                "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
            ];
            choice(
                reference.at("divisor"),
                if name == "cpu" { &["1m", "1"] } else { &sizes },
                findings,
            );
        }
    }
}

fn probe(probe: Field, name: &str, findings: &mut Findings) {
    exactly_one(
        probe,
        &["httpGet", "tcpSocket", "exec", "grpc"],
        "a probe",
        findings,
    );
    for key in [
        "initialDelaySeconds",
        "timeoutSeconds",
        "periodSeconds",
        "successThreshold",
        "failureThreshold",
    ] {
        at_least(probe.at(key), 0, findings);
    }
    if name != "readinessProbe" && probe["successThreshold"].int() > 1 {
        findings.error(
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
            Form::PortName.check(port, "port name", findings);
        } else if port.is_empty() {
            findings.error(
                Code::MissingField,
                port,
                format!("this `{name}` has no port"),
                "add `port`; Knative does not fill it in for this probe",
            );
        } else {
            in_range(port, 1..=65535, findings);
        }
    }
    if let Some(exec) = probe.get("exec") {
        required(exec.at("command"), findings);
    }
    choice(
        probe.at("httpGet").at("scheme"),
        &["HTTP", "HTTPS"],
        findings,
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
            findings.error(
                Code::InvalidName,
                header,
                message,
                "use letters, digits and `-`",
            );
        }
    }
}

fn mounts(container: Field, pod: Field, findings: &mut Findings) {
    let mounts = container.at("volumeMounts").each();
    unique(
        mounts.clone().map(|mount| mount.at("mountPath")),
        "mount path",
        findings,
    );
    for mount in mounts {
        relative_path(mount.at("subPath"), findings);
        if !pod["volumes"]
            .items()
            .iter()
            .any(|volume| volume["name"] == mount["name"])
        {
            let message = format!("there is no volume {}", quote(mount["name"].str()));
            findings.error(
                Code::MissingReference,
                mount.at("name"),
                message,
                "add it under `volumes`",
            );
        }
    }
}

fn security_context(context: Field, findings: &mut Findings) {
    seccomp_profile(context.at("seccompProfile"), findings);
    let admin = context
        .at("capabilities")
        .at("add")
        .each()
        .find(|capability| capability.str() == "CAP_SYS_ADMIN");
    if let Some(admin) = admin.filter(|_| context["allowPrivilegeEscalation"] == false.into()) {
        let help = "set `allowPrivilegeEscalation: true`, or drop the capability";
        findings.error(
            Code::Conflict,
            admin,
            "`CAP_SYS_ADMIN` needs privilege escalation, which is off",
            help,
        );
    }
}

pub(super) fn seccomp_profile(profile: Field, findings: &mut Findings) {
    choice(
        profile.at("type"),
        &["RuntimeDefault", "Localhost", "Unconfined"],
        findings,
    );
    let file = profile.at("localhostProfile");
    if (profile["type"].str() == "Localhost") != file.exists() {
        let message = "`localhostProfile` goes with `type: Localhost`, and only with that";
        findings.error(Code::Conflict, file, message, "set both, or neither");
    }
    relative_path(file, findings);
}
