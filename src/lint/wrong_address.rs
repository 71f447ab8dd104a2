//! Events that are sent to a Service in a way that cannot reach it.

use super::related::{Destination, RelatedObjects, destinations};
use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, nearest, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::value::{Field, Text};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A Trigger, a Subscription or an event source addresses a Service in a way that cannot work",
    reason: "Eventing accepts a `ref` to any API version and kind, and resolves it later. If the cluster does not \
        serve that version, or the kind has no address, the object stays unready and its events are lost. A `uri` is \
        never checked. A Knative Service answers only on ports 80 and 443, whichever port its container uses. Its host \
        must include the namespace, even for a caller in the same namespace.",
    example: Example::check(&[(
        "app.yaml",
        service![
            "---",
            "apiVersion: eventing.knative.dev/v1",
            "kind: Trigger",
            "metadata:",
            "  name: orders",
            "spec:",
            "  broker: default",
            "  subscriber:",
            "    ref:",
            "      apiVersion: serving.knative.dev/v1alpha1",
            "      kind: Service",
            "      name: hello",
        ],
    )]),
    remedy: "Refer to `apiVersion: serving.knative.dev/v1` and `kind: Service`, and write a `uri` with the namespace \
        and without a port.",
};

/// `manifest` delivers events.
pub(super) fn check(manifest: &Manifest, related: &RelatedObjects) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for destination in destinations(manifest, &related.planned.settings.cluster_domain) {
        let mistake = match destination {
            Destination::Reference(reference) => {
                unserved(reference).or_else(|| without_address(reference))
            }
            Destination::Subject(subject) => {
                unserved(subject).or_else(|| without_pods(subject, manifest, related))
            }
            Destination::BareHost(uri, host) => {
                let target = Key::new(Kind::Route, &manifest.namespace, host);
                bare_host(uri, &target, related)
            }
            Destination::Uri(uri) => {
                let target = Key::new(Kind::Route, &Text::from(uri.namespace), uri.name);
                closed_port(uri.field, uri.port, &target, related)
            }
        };
        if let Some(Mistake {
            field,
            problem,
            help,
        }) = mistake
        {
            let message = format!("{problem}, so {} delivers nothing there", manifest.title());
            warnings.push(
                Diagnostic::warning(Code::WrongAddress, message)
                    .on(field)
                    .help(help),
            );
        }
    }
    warnings
}

struct Mistake<'a> {
    field: Field<'a>,
    problem: String,
    help: String,
}

/// A reference that is meant for one of Knative Serving's kinds, in a form that no cluster serves.
fn unserved(reference: Field<'_>) -> Option<Mistake<'_>> {
    let version = reference["apiVersion"].str();
    let name = reference["kind"].str();
    let group = version.split('/').next().unwrap_or_default();
    let mut kinds = Kind::ALL.iter().filter(|kind| kind.is_serving());
    let Some(kind) = kinds.find(|kind| kind.name() == name) else {
        let mistake = Mistake {
            field: reference.at("kind"),
            problem: format!("Knative Serving has no kind {}", quote(name)),
            help: "write `kind: Service`".into(),
        };
        return (group == Kind::KnativeService.group()).then_some(mistake);
    };
    // Eventing can look the version up, if it is given only the group.
    if version == kind.api_version() || (version.is_empty() && reference["group"].exists()) {
        return None;
    }
    let is_meant = group.contains("knative")
        || nearest(group, [kind.group()]).is_some()
        || (*kind == Kind::KnativeService && matches!(group, "" | "apps" | "serving"));
    is_meant.then(|| Mistake {
        field: reference.at("apiVersion"),
        problem: format!("there is no {name} in the API version {}", quote(version)),
        help: format!("write `apiVersion: {}`", kind.api_version()),
    })
}

fn without_address(reference: Field<'_>) -> Option<Mistake<'_>> {
    let kind = Kind::find(reference["apiVersion"].str(), reference["kind"].str())?;
    matches!(kind, Kind::Configuration | Kind::Revision).then(|| Mistake {
        field: reference.at("kind"),
        problem: format!("a {} has no address", kind.name()),
        help: "refer to the Service or the Route; to reach one Revision, tag it, and write the tag's `uri`".into(),
    })
}

/// The Kubernetes Service of a Knative Service works as a sink, but not as the subject of a SinkBinding.
fn without_pods<'a>(
    subject: Field<'a>,
    binding: &Manifest,
    related: &RelatedObjects,
) -> Option<Mistake<'a>> {
    let kind = Kind::find(subject["apiVersion"].str(), subject["kind"].str())?;
    let meant = Key::new(
        Kind::KnativeService,
        &binding.namespace,
        subject["name"].text(),
    );
    (kind == Kind::Service && related.has(&meant)).then(|| Mistake {
        field: subject.at("apiVersion"),
        problem: "the `subject` is a Kubernetes Service, which has no pod template to inject `K_SINK` into".into(),
        help: format!("write `apiVersion: {}`", meant.kind.api_version()),
    })
}

/// The ingress routes by host, and the shortest host that `ExpandedHosts` generates is `NAME.NAMESPACE`.
fn bare_host<'a>(uri: Field<'a>, route: &Key, related: &RelatedObjects) -> Option<Mistake<'a>> {
    let domain = &related.planned.settings.domains.local;
    let host = format!("{}.{}.{domain}", route.name, route.namespace);
    related.has(route).then(|| Mistake {
        field: uri,
        problem: format!(
            "Knative does not serve the host {} without its namespace",
            quote(&route.name)
        ),
        help: format!("write the host {}, or use a `ref`", quote(&host)),
    })
}

fn closed_port<'a>(
    uri: Field<'a>,
    port: Option<&str>,
    route: &Key,
    related: &RelatedObjects,
) -> Option<Mistake<'a>> {
    let port = port.filter(|port| !matches!(*port, "80" | "443"))?;
    related.has(route).then(|| Mistake {
        field: uri,
        problem: format!(
            "Knative serves {} on port 80, and not on {}",
            quote(&route.name),
            quote(port)
        ),
        help: "remove the port".into(),
    })
}
