//! An image whose tag Knative's controller cannot look up.

use std::net::IpAddr;

use rustc_hash::FxHashMap;

use super::written::Template;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, quote};
use crate::kube::image::{DOCKER_HUB, Reference, default_pull_policy};
use crate::value::{Field, Text};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "Knative's controller cannot look up the digest of this tag",
    reason: "Before it creates a pod, Knative's controller asks the registry for the digest of each tag. It does \
        so from its own pod, whatever `imagePullPolicy` says. So it cannot find a registry on the node's `localhost`, \
        or an image that was only loaded into the node, and the Revision fails with `ContainerMissing`. An image that \
        was only loaded into the node also fails if the pull policy is `Always`.",
    example: Example::check(&[(
        "service.yaml",
        "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    spec:
      containers:
      - image: localhost:5000/hello:v1
",
    )]),
    remedy: "Use a digest, or list the registry in `registries-skipping-tag-resolving` in `config-deployment`. By default it lists `dev.local`, `kind.local` and `ko.local`.",
};

const SETTING: &str = "registries-skipping-tag-resolving";

/// The names that tools give to images which they load straight into a node.
const MADE_UP_REGISTRIES: [&str; 3] = ["dev.local", "kind.local", "ko.local"];

/// A tag that is among `digests` has been resolved before.
pub(super) fn check(
    template: &Template,
    digests: &FxHashMap<Text, Text>,
    diagnostics: &mut Diagnostics,
) {
    for container in template.containers() {
        let image = container["image"].str();
        if image.contains('@') || digests.contains_key(image) {
            continue;
        }
        if let Ok(reference) = Reference::parse(image) {
            check_tag(template, container, &reference, diagnostics);
        }
    }
}

fn check_tag(
    template: &Template,
    container: Field,
    reference: &Reference,
    diagnostics: &mut Diagnostics,
) {
    let settings = template.parent.settings;
    let registry = reference.registry;
    // ko replaces its own references with digests.
    if registry == "ko:" {
        return;
    }
    if settings.deployment.unresolved_registries.contains(registry) {
        check_pull(container, registry, diagnostics);
        return;
    }
    let image = container.at("image");
    let mut help = format!(
        "use a digest, or add {} to `{SETTING}` in `config-deployment`",
        quote(registry)
    );
    let host = host_of(registry);
    let problem = if settings.deployment.unresolved_registries.contains(host) {
        help = format!("write {} in that setting", quote(registry));
        format!("since {} in `{SETTING}` lacks the port", quote(host))
    } else if is_loopback(registry) {
        format!("where {} is that pod, and not the node", quote(registry))
    } else if MADE_UP_REGISTRIES.contains(&registry) {
        format!("and there is no such registry as `{registry}`")
    } else if image.str().starts_with("localhost/") {
        help = format!("tag the image under `dev.local/`, which is in `{SETTING}` by default");
        "and reads `localhost` without a port as a Docker Hub user".to_owned()
    } else if container["imagePullPolicy"].str() == "Never" {
        if registry == DOCKER_HUB {
            help = format!(
                "if only the node has the image, tag it under `dev.local/`, which is in `{SETTING}` by default"
            );
        }
        format!(
            "and asks {} in spite of `imagePullPolicy: Never`",
            quote(registry)
        )
    } else {
        return;
    };
    let message = format!(
        "{}Knative's controller tries to resolve this tag to a digest from its own pod, {problem}",
        template.parent.with_default_settings()
    );
    diagnostics.warning(Code::UnresolvableImage, image, message, help);
}

/// The controller leaves this tag alone, but the kubelet may still ask a registry that does not exist.
fn check_pull(container: Field, registry: &str, diagnostics: &mut Diagnostics) {
    let image = container.at("image");
    let written = container["imagePullPolicy"].as_str();
    let policy = written.unwrap_or_else(|| default_pull_policy(image.str()));
    if MADE_UP_REGISTRIES.contains(&registry) && policy == "Always" {
        let cause = written.map_or("the tag `latest`", |_| "`imagePullPolicy: Always`");
        let message = format!(
            "with {cause}, the node asks `{registry}` for the image, and there is no such registry"
        );
        let help = "write `imagePullPolicy: IfNotPresent`";
        diagnostics.warning(Code::UnresolvableImage, image, message, help);
    }
}

fn host_of(registry: &str) -> &str {
    match registry.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => host,
        _ => registry,
    }
}

fn is_loopback(registry: &str) -> bool {
    let host = host_of(registry).trim_matches(['[', ']']);
    match host.parse::<IpAddr>() {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost",
    }
}
