//! Knative's annotations and labels, misspelt or in a place where nothing reads them.

use crate::api::keys::{self, Annotation, autoscaling, networking, queue_proxy};
use crate::diagnostic::{Code, Diagnostics, nearest, quote};
use crate::kube::Kind;
use crate::settings::{Feature, Settings};
use crate::value::Field;

/// Where a key has an effect.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Home {
    RevisionAnnotations,
    RouteAnnotations,
    RouteLabels,
    /// Nothing that a user sets here is read.
    Nowhere,
}

const OWN_PREFIXES: [&str; 5] = [
    autoscaling::PREFIX,
    networking::PREFIX,
    "serving.knative.dev",
    "queue.sidecar.serving.knative.dev",
    "features.knative.dev",
];

/// Knative writes these itself, so an export has them.
const BOOKKEEPING: [&str; 12] = [
    keys::CREATOR,
    keys::LAST_MODIFIER,
    keys::LAST_PINNED,
    keys::ROUTES,
    keys::ROUTE,
    keys::ROUTING_STATE,
    keys::ROUTING_STATE_MODIFIED,
    keys::SERVICE,
    keys::SERVICE_UID,
    keys::CONFIGURATION,
    keys::CONFIGURATION_UID,
    keys::CONFIGURATION_GENERATION,
];

fn known() -> impl Iterator<Item = (&'static str, Home)> {
    let of_queue_proxy = queue_proxy::RESOURCES
        .map(|(annotation, ..)| annotation)
        .into_iter()
        .chain([queue_proxy::RESOURCE_PERCENTAGE]);
    let of_revision = autoscaling::ALL.into_iter().chain(of_queue_proxy).chain([
        keys::PROGRESS_DEADLINE,
        keys::NO_GC,
        keys::POD_INFO,
        keys::FULL_DUPLEX,
    ]);
    let of_route = networking::ALL.into_iter().chain([keys::ROLLOUT_DURATION]);
    let spellings =
        |home| move |annotation: Annotation| annotation.0.iter().map(move |key| (*key, home));
    (of_revision.flat_map(spellings(Home::RevisionAnnotations)))
        .chain(of_route.flat_map(spellings(Home::RouteAnnotations)))
        .chain([(networking::VISIBILITY, Home::RouteLabels)])
}

pub(super) fn lint(kind: Kind, object: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    let (own, template) = (
        object.at("metadata"),
        object.at("spec").at("template").at("metadata"),
    );
    let (annotations, labels) = match kind {
        Kind::Revision => (Home::RevisionAnnotations, Home::Nowhere),
        Kind::Configuration => (Home::Nowhere, Home::Nowhere),
        _ => (Home::RouteAnnotations, Home::RouteLabels),
    };
    let places = [
        (own.at("annotations"), annotations),
        (own.at("labels"), labels),
        (template.at("annotations"), Home::RevisionAnnotations),
        (template.at("labels"), Home::Nowhere),
    ];
    for (map, here) in places {
        for (key, field) in map.entries().filter(|(key, _)| !BOOKKEEPING.contains(key)) {
            match known().find(|(known, _)| *known == key) {
                // A Revision's certificate class is that of the queue-proxy's Certificate.
                Some(_)
                    if settings.network.system_internal_tls
                        && networking::CERTIFICATE_CLASS.0.contains(&key) => {}
                Some((_, home)) if home != here => {
                    diagnostics.warning(
                        Code::MisplacedAnnotation,
                        field,
                        format!("{} has no effect here", quote(key)),
                        format!("move it to {}", describe(home, kind)),
                    );
                }
                Some((_, Home::RouteLabels)) if field.str() != networking::CLUSTER_LOCAL => {
                    let message = format!("the visibility {} hides nothing", quote(field.str()));
                    diagnostics.warning(
                        Code::UnknownAnnotation,
                        field,
                        message,
                        "write `cluster-local` to keep it private, or remove the label",
                    );
                }
                Some(_) => {}
                None => unknown(key, field, here, kind, diagnostics),
            }
        }
    }
}

fn unknown(key: &str, field: Field, here: Home, kind: Kind, diagnostics: &mut Diagnostics) {
    let (prefix, name) = key.split_once('/').unwrap_or(("", key));
    let flag = Feature::ALL
        .iter()
        .map(|feature| feature.key())
        .find(|flag| flag.ends_with(name) && name.contains("spec-"));
    if let Some(flag) = flag {
        let help = format!("set `{flag}: enabled` in the ConfigMap `config-features`");
        return diagnostics.warning(
            Code::MisplacedAnnotation,
            field,
            "a feature flag cannot be turned on from a manifest",
            help,
        );
    }
    let is_own = OWN_PREFIXES.contains(&prefix);
    // Other Knative projects, such as the client and Eventing, have prefixes of their own.
    let is_kubernetes = prefix.is_empty() || prefix.ends_with("kubernetes.io");
    if is_kubernetes || !is_own && nearest(prefix, OWN_PREFIXES).is_none() {
        return;
    }
    let name_of = |key: &'static str| key.split_once('/').map_or(key, |(_, name)| name);
    let help = match nearest(name, known().map(|(key, _)| name_of(key)))
        .and_then(|near| known().find(|(key, _)| name_of(key) == near))
    {
        Some((meant, home)) if home == here => format!("did you mean `{meant}`?"),
        Some((meant, home)) => format!("did you mean `{meant}`, in {}?", describe(home, kind)),
        None if is_own => "remove it, unless another controller reads it".into(),
        None => return,
    };
    diagnostics.warning(
        Code::UnknownAnnotation,
        field,
        format!("Knative Serving does not read {}", quote(key)),
        help,
    );
}

fn describe(home: Home, kind: Kind) -> &'static str {
    let has_route = matches!(
        kind,
        Kind::KnativeService | Kind::Route | Kind::DomainMapping
    );
    match (home, kind) {
        (Home::RouteAnnotations, _) if has_route => "the top-level `metadata.annotations`",
        (Home::RouteAnnotations, _) => "the Route's `metadata.annotations`",
        (Home::RouteLabels, _) if has_route => "the top-level `metadata.labels`",
        (Home::RouteLabels, _) => "the Route's `metadata.labels`",
        (_, Kind::Revision) => "`metadata.annotations`",
        (_, Kind::KnativeService | Kind::Configuration) => "`spec.template.metadata.annotations`",
        _ => "`spec.template.metadata.annotations` of the Service or Configuration",
    }
}
