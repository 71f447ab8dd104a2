//! A port or a container that goes by another name in the pod.

use super::written::Template;
use crate::api::revision::{QUEUE_PROXY, WrittenSpec, ports};
use crate::api::{keys, names};
use crate::controllers::KEEPS_LIVENESS_PORT;
use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, Severity, one_of, quote};
use crate::kube::Kind;
use crate::settings::Feature;
use crate::value::Field;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "The manifest relies on a port or a name that Knative changes in the pod",
    reason: "A port's name only selects the protocol: in the pod, the port is always named `user-port`. Knative \
        updates the readiness and liveness probes to match, but not the startup probe. The kubelet then finds no such \
        port, and the container never counts as started. This case is an error.\n\nThe other cases are warnings. \
        Knative points a liveness probe at the serving port, whichever port the probe names. It names each container \
        that has no name, and ignores a template's `generateName`. It sets the label `app` to the Revision's name \
        unless the template sets that label. So a spread constraint, an affinity, a PodDisruptionBudget, a \
        NetworkPolicy or a PodMonitor that selects `app: SERVICE` matches none of the pods.\n\nknplan gives a note if \
        a name is so long that Knative shortens it in the names of the Revisions.",
    example: Example::check(&[(
        "service.yaml",
        service![
            "        ports:",
            "        - name: http1",
            "          containerPort: 8080",
            "        startupProbe:",
            "          tcpSocket:",
            "            port: http1",
        ],
    )]),
    remedy: "Give probes the port's number, and give a container the name by which you refer to it. Select pods by \
        `serving.knative.dev/service`.",
};

pub(super) fn check(template: &Template, diagnostics: &mut Diagnostics) {
    for container in template.spec.at("containers").each() {
        if WrittenSpec(&template.spec).serves(&container) {
            check_serving_probes(template, container, diagnostics);
        } else {
            check_sidecar_probes(container, diagnostics);
        }
    }
    check_container_names(template, diagnostics);
    check_generate_name(template, diagnostics);
    check_length(template, diagnostics);
}

fn check_generate_name(template: &Template, diagnostics: &mut Diagnostics) {
    let parent = template.parent;
    let metadata = parent.root.at("spec").at("template").at("metadata");
    if !metadata["generateName"].is_empty() && metadata["name"].is_empty() {
        let message = format!(
            "Knative ignores a template's `generateName`, and numbers the Revisions, as in {}",
            quote(&names::revision(&parent.key.name, 1))
        );
        let help = "remove it, or give each Revision a `name` of its own";
        diagnostics.warning(
            Code::RewrittenName,
            metadata.at("generateName"),
            message,
            help,
        );
    }
}

/// Only a note, since it matters only to whoever pins a Revision or looks for its pods.
fn check_length(template: &Template, diagnostics: &mut Diagnostics) {
    let parent = template.parent;
    let name = &parent.key.name;
    let is_shortened = (names::LONGEST_KEPT + 1..=names::LONGEST).contains(&name.len());
    let has_own_name = parent.root["spec"]["template"]["metadata"]["name"].exists();
    if is_shortened && !has_own_name && parent.key.kind != Kind::Revision {
        let first = names::revision(name, 1);
        let message = format!(
            "Knative shortens this name and adds a hash when it names the Revisions, as in `{first}`"
        );
        let help = format!(
            "use that form in `revisionName`, or a name of at most {} characters",
            names::LONGEST_KEPT
        );
        let field = parent.root.at("metadata").at("name");
        diagnostics.add(Severity::Note, Code::RewrittenName, field, message, help);
    }
}

fn check_serving_probes(template: &Template, container: Field, diagnostics: &mut Diagnostics) {
    let serving = match container["ports"][0]["containerPort"].int() {
        0 => ports::DEFAULT_USER.into(),
        declared => declared,
    };
    if let Some(port) = probed_port(container, "startupProbe")
        && is_name(port)
        && port.str() != ports::USER_NAME
    {
        let message = format!(
            "the pod has no port {}, since Knative names it `{}`, so this startup probe never passes",
            quote(port.str()),
            ports::USER_NAME
        );
        diagnostics.error(
            Code::RewrittenName,
            port,
            message,
            format!("write `port: {serving}`"),
        );
    }
    if let Some(port) = probed_port(container, "livenessProbe")
        && ![0, serving].contains(&port.int())
    {
        check_liveness_port(template, port, serving, diagnostics);
    }
}

fn check_liveness_port(
    template: &Template,
    port: Field,
    serving: i64,
    diagnostics: &mut Diagnostics,
) {
    let settings = template.parent.settings;
    let flag = Feature::MultiContainerProbing;
    let help = match KEEPS_LIVENESS_PORT.first_after(settings.release) {
        None if settings.features.is_enabled(flag) => return,
        None => format!(
            "serve the probe on port {serving}, or set `{}: enabled` in `config-features`",
            flag.key()
        ),
        Some(first) => format!(
            "serve the probe on port {serving}; another port needs Knative {first} and `{}`",
            flag.key()
        ),
    };
    let message = format!(
        "{}Knative sends this liveness probe to the serving port, {serving}, and not to {}",
        template.parent.with_default_settings(),
        port.int()
    );
    diagnostics.warning(Code::RewrittenName, port, message, help);
}

/// The kubelet looks up a named port only in the probed container, and Knative allows no ports on a sidecar.
fn check_sidecar_probes(sidecar: Field, diagnostics: &mut Diagnostics) {
    for (probe, severity, effect) in [
        ("startupProbe", Severity::Error, "never passes"),
        ("livenessProbe", Severity::Warning, "never runs"),
    ] {
        if let Some(port) = probed_port(sidecar, probe)
            && is_name(port)
        {
            let name = quote(port.str());
            let message = format!("a sidecar has no named ports, so this probe of {name} {effect}");
            diagnostics.add(
                severity,
                Code::RewrittenName,
                port,
                message,
                "write the port's number",
            );
        }
    }
}

fn probed_port<'a>(container: Field<'a>, probe: &str) -> Option<Field<'a>> {
    let probe = container.get(probe)?;
    probe.get("httpGet").or(probe.get("tcpSocket"))?.get("port")
}

/// A number in quotes is refused elsewhere.
fn is_name(port: Field) -> bool {
    port.str().contains(char::is_alphabetic)
}

fn check_container_names(template: &Template, diagnostics: &mut Diagnostics) {
    if let Some(name) = template.annotations.get(keys::DEFAULT_CONTAINER) {
        check_container_name(
            template,
            name,
            "kubectl falls back to the first container",
            diagnostics,
        );
    }
    for container in template.containers() {
        for variable in container.at("env").each() {
            if let Some(source) = variable.get("valueFrom")
                && let Some(name) = source.at("resourceFieldRef").get("containerName")
            {
                check_container_name(template, name, "this container cannot start", diagnostics);
            }
        }
    }
}

fn check_container_name(
    template: &Template,
    name: Field,
    effect: &str,
    diagnostics: &mut Diagnostics,
) {
    let mut names = Vec::new();
    for list in ["containers", "initContainers"] {
        let containers = template.admitted_spec[list].items();
        names.extend(containers.iter().map(|container| container["name"].str()));
    }
    // Only a container without a name gets one from Knative. Any other name may be that of an injected sidecar.
    let has_unnamed = template
        .containers()
        .any(|container| container["name"].is_empty());
    let is_there = name.is_empty() || name.str() == QUEUE_PROXY || names.contains(&name.str());
    if has_unnamed && !is_there {
        let message = format!(
            "the pod has no container {}, so {effect}",
            quote(name.str())
        );
        let help = format!(
            "give the container that `name`, or refer to {}",
            one_of(&names)
        );
        diagnostics.warning(Code::RewrittenName, name, message, help);
    }
}
