//! The labels and annotations that users set for Knative, and where each has an effect.

use std::sync::LazyLock;

use super::written::Written;
use crate::api::keys::{self, Annotation, autoscaling, networking, queue_proxy};
use crate::diagnostic::nearest;
use crate::kube::Kind;
use crate::settings::Feature;
use crate::value::Field;

/// Where a key has an effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Location {
    RevisionAnnotations,
    RouteAnnotations,
    RouteLabels,
    /// Nothing that a user sets here is read.
    Nowhere,
}

/// A label or an annotation of a manifest.
pub(super) struct Entry<'a> {
    pub key: &'a str,
    pub field: Field<'a>,
    /// Where it is written.
    pub written_in: Location,
    /// Where Knative reads it. None if it is not one of Knative's keys.
    pub read_in: Option<Location>,
}

/// Knative sets these itself, so they appear in objects that were exported from a cluster.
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

/// The prefixes of keys that other tools read on a pod, mostly to inject a sidecar.
const READ_ON_PODS: [&str; 14] = [
    "azure.workload.identity/use",
    "cluster-autoscaler.kubernetes.io/safe-to-evict",
    "config.linkerd.io/",
    "consul.hashicorp.com/connect-inject",
    "dapr.io/",
    "iam.amazonaws.com/role",
    "instrumentation.opentelemetry.io/inject-",
    "karpenter.sh/do-not-disrupt",
    "linkerd.io/inject",
    "proxy.istio.io/config",
    "sidecar.istio.io/",
    "sidecar.opentelemetry.io/inject",
    "traffic.sidecar.istio.io/",
    "vault.hashicorp.com/agent-",
];

/// Every spelling of every key that users set for Knative, with the location where Knative reads it.
static KNOWN: LazyLock<Vec<(&str, Location)>> = LazyLock::new(|| {
    let mut known = Vec::new();
    for (annotation, read_in) in annotations() {
        known.extend(annotation.0.iter().map(|&key| (key, read_in)));
    }
    known.push((networking::VISIBILITY, Location::RouteLabels));
    known
});

fn annotations() -> Vec<(Annotation, Location)> {
    let mut of_revision = autoscaling::ALL.to_vec();
    of_revision.extend(queue_proxy::RESOURCES.map(|(annotation, ..)| annotation));
    of_revision.extend([
        queue_proxy::RESOURCE_PERCENTAGE,
        keys::PROGRESS_DEADLINE,
        keys::NO_GC,
        keys::POD_INFO,
        keys::FULL_DUPLEX,
    ]);
    let mut of_route = networking::ALL.to_vec();
    of_route.push(keys::ROLLOUT_DURATION);

    let mut all = Vec::new();
    all.extend(
        of_revision
            .into_iter()
            .map(|it| (it, Location::RevisionAnnotations)),
    );
    all.extend(
        of_route
            .into_iter()
            .map(|it| (it, Location::RouteAnnotations)),
    );
    all
}

/// The labels and annotations of an object and its template, except those that are valid anywhere.
pub(super) fn entries<'a>(parent: &Written<'a>) -> Vec<Entry<'a>> {
    let own = parent.root.at("metadata");
    let template = parent.root.at("spec").at("template").at("metadata");
    let (annotations, labels) = match parent.key.kind {
        Kind::Revision => (Location::RevisionAnnotations, Location::Nowhere),
        Kind::Configuration => (Location::Nowhere, Location::Nowhere),
        _ => (Location::RouteAnnotations, Location::RouteLabels),
    };
    let places = [
        (own.at("annotations"), annotations),
        (own.at("labels"), labels),
        (template.at("annotations"), Location::RevisionAnnotations),
        (template.at("labels"), Location::Nowhere),
    ];
    let mut entries = Vec::new();
    for (map, written_in) in places {
        for (key, field) in map.entries() {
            // On a Revision, the certificate class applies to the queue-proxy's Certificate, so the key is valid in
            // both places.
            let is_read_anywhere = parent.settings.network.system_internal_tls
                && networking::CERTIFICATE_CLASS.0.contains(&key);
            if is_read_anywhere || BOOKKEEPING.contains(&key) {
                continue;
            }
            let known = KNOWN.iter().find(|(known, _)| *known == key);
            let read_in = known.map(|(_, read_in)| *read_in);
            entries.push(Entry {
                key,
                field,
                written_in,
                read_in,
            });
        }
    }
    entries
}

/// The same key, under any of its spellings, in the place where Knative reads it.
pub(super) fn in_right_location<'a>(parent: &Written<'a>, key: &str) -> Option<Field<'a>> {
    let annotation = annotations()
        .into_iter()
        .find(|(it, _)| it.0.contains(&key));
    let is_same =
        |other: &str| other == key || annotation.is_some_and(|(it, _)| it.0.contains(&other));
    let mut entries = entries(parent).into_iter();
    let entry =
        entries.find(|entry| entry.read_in == Some(entry.written_in) && is_same(entry.key))?;
    Some(entry.field)
}

pub(super) fn is_read_on_pods(key: &str) -> bool {
    READ_ON_PODS.iter().any(|start| key.starts_with(start))
}

pub(super) fn belongs_on_template(key: &str) -> bool {
    key.starts_with(autoscaling::PREFIX)
        || is_read_on_pods(key)
        || KNOWN
            .iter()
            .any(|(known, read_in)| *known == key && *read_in == Location::RevisionAnnotations)
}

/// A key's prefix, which may be empty, and its name.
pub(super) fn split_key(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}

/// The flag of `config-features` that a name such as `podspec-affinity` was copied from.
pub(super) fn feature_flag(name: &str) -> Option<&'static str> {
    if !name.contains("spec-") {
        return None;
    }
    let mut flags = Feature::ALL.iter().map(|feature| feature.key());
    flags.find(|flag| flag.ends_with(name))
}

/// The known key with the most similar name, ignoring the prefix.
pub(super) fn nearest_known(name: &str) -> Option<(&'static str, Location)> {
    let near = nearest(name, KNOWN.iter().map(|(key, _)| split_key(key).1))?;
    KNOWN
        .iter()
        .copied()
        .find(|(key, _)| split_key(key).1 == near)
}

pub(super) fn describe(read_in: Location, kind: Kind) -> &'static str {
    let has_route = matches!(
        kind,
        Kind::KnativeService | Kind::Route | Kind::DomainMapping
    );
    match (read_in, kind) {
        (Location::RouteAnnotations, _) if has_route => "the top-level `metadata.annotations`",
        (Location::RouteAnnotations, _) => "the Route's `metadata.annotations`",
        (Location::RouteLabels, _) if has_route => "the top-level `metadata.labels`",
        (Location::RouteLabels, _) => "the Route's `metadata.labels`",
        (_, Kind::Revision) => "`metadata.annotations`",
        (_, Kind::KnativeService | Kind::Configuration) => "`spec.template.metadata.annotations`",
        _ => "`spec.template.metadata.annotations` of the Service or Configuration",
    }
}
