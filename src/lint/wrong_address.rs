//! Events that are sent to a Service in a way that cannot reach it.

use super::surroundings::{Destination, Surroundings, destinations};
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, nearest, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::value::{Field, Text};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A Trigger, a Subscription or a source addresses a Service in a way that cannot work",
    reason: "Eventing accepts a `ref` to any API version and kind, and looks it up later. If the cluster does not serve \
        that version, or the kind has no address, the object stays unready and its events are lost. A `uri` is not \
        looked up at all, and a Knative Service answers on ports 80 and 443 alone, whichever its container has. Its \
        host must have the namespace in it, even within that namespace.",
    example: Example {
        committed: &[],
        files: &[(
            "app.yaml",
            "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    spec:
      containers:
      - image: registry.example/hello:v1
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata:
  name: orders
spec:
  broker: default
  subscriber:
    ref:
      apiVersion: serving.knative.dev/v1alpha1
      kind: Service
      name: hello
",
        )],
        command: "knplan check",
    },
    remedy: "Refer to `apiVersion: serving.knative.dev/v1` and `kind: Service`, and write a `uri` with the namespace \
        and without a port.",
};

/// `manifest` delivers events.
pub(super) fn check(manifest: &Manifest, surroundings: &Surroundings) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for destination in destinations(manifest, &surroundings.planned.settings.cluster_domain) {
        let fault = match destination {
            Destination::Reference(reference) => {
                unserved(reference).or_else(|| without_address(reference))
            }
            Destination::Subject(subject) => {
                unserved(subject).or_else(|| without_pods(subject, manifest, surroundings))
            }
            Destination::BareHost(uri, host) => {
                let target = Key::new(Kind::Route, &manifest.namespace, host);
                bare_host(uri, &target, surroundings)
            }
            Destination::Uri(uri) => {
                let target = Key::new(Kind::Route, &Text::from(uri.namespace), uri.name);
                closed_port(uri.field, uri.port, &target, surroundings)
            }
        };
        if let Some(Fault {
            field,
            problem,
            help,
        }) = fault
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

struct Fault<'a> {
    field: Field<'a>,
    problem: String,
    help: String,
}

/// A reference that is meant for one of Knative Serving's kinds, in a form that no cluster serves.
fn unserved(reference: Field<'_>) -> Option<Fault<'_>> {
    let version = reference["apiVersion"].str();
    let name = reference["kind"].str();
    let group = version.split('/').next().unwrap_or_default();
    let mut kinds = Kind::ALL.iter().filter(|kind| kind.is_source());
    let Some(kind) = kinds.find(|kind| kind.name() == name) else {
        let fault = Fault {
            field: reference.at("kind"),
            problem: format!("Knative Serving has no kind {}", quote(name)),
            help: "write `kind: Service`".into(),
        };
        return (group == Kind::KnativeService.group()).then_some(fault);
    };
    // Eventing can look the version up, if it is given only the group.
    if version == kind.api_version() || (version.is_empty() && reference["group"].exists()) {
        return None;
    }
    let is_meant = group.contains("knative")
        || nearest(group, [kind.group()]).is_some()
        || (*kind == Kind::KnativeService && matches!(group, "" | "apps" | "serving"));
    is_meant.then(|| Fault {
        field: reference.at("apiVersion"),
        problem: format!("there is no {name} in the API version {}", quote(version)),
        help: format!("write `apiVersion: {}`", kind.api_version()),
    })
}

fn without_address(reference: Field<'_>) -> Option<Fault<'_>> {
    let kind = Kind::find(reference["apiVersion"].str(), reference["kind"].str())?;
    matches!(kind, Kind::Configuration | Kind::Revision).then(|| Fault {
        field: reference.at("kind"),
        problem: format!("a {} has no address", kind.name()),
        help: "refer to the Service or the Route; to reach one Revision, tag it, and write the tag's `uri`".into(),
    })
}

/// As a sink, the Kubernetes Service of a Knative Service will do. As a subject it will not.
fn without_pods<'a>(
    subject: Field<'a>,
    binding: &Manifest,
    surroundings: &Surroundings,
) -> Option<Fault<'a>> {
    let kind = Kind::find(subject["apiVersion"].str(), subject["kind"].str())?;
    let meant = Key::new(
        Kind::KnativeService,
        &binding.namespace,
        subject["name"].text(),
    );
    (kind == Kind::Service && surroundings.has(&meant)).then(|| Fault {
        field: subject.at("apiVersion"),
        problem: "a Kubernetes Service has no pods to bind".into(),
        help: format!("write `apiVersion: {}`", meant.kind.api_version()),
    })
}

/// The ingress chooses by the host, and the shortest that `ExpandedHosts` gives it is `NAME.NAMESPACE`.
fn bare_host<'a>(uri: Field<'a>, route: &Key, surroundings: &Surroundings) -> Option<Fault<'a>> {
    let domain = &surroundings.planned.settings.domains.local;
    let host = format!("{}.{}.{domain}", route.name, route.namespace);
    surroundings.has(route).then(|| Fault {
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
    surroundings: &Surroundings,
) -> Option<Fault<'a>> {
    let port = port.filter(|port| !matches!(*port, "80" | "443"))?;
    surroundings.has(route).then(|| Fault {
        field: uri,
        problem: format!(
            "Knative serves {} on port 80, and not on {}",
            quote(&route.name),
            quote(port)
        ),
        help: "remove the port".into(),
    })
}
