//! Knative's annotations and labels, misspelt or in a place where nothing reads them.

use std::sync::LazyLock;

use crate::api::keys::{self, autoscaling, networking, queue_proxy};
use crate::diagnostic::{Code, Diagnostics, nearest, quote};
use crate::kube::Kind;
use crate::settings::history::{POD_DRY_RUN, SERVER_DRY_RUN};
use crate::settings::{Feature, Settings};
use crate::value::{Field, FieldPath};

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

/// Every spelling of every key that users set for Knative, with its home.
static KNOWN: LazyLock<Vec<(&str, Home)>> = LazyLock::new(|| {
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

    let mut known = Vec::new();
    for (annotations, home) in [
        (of_revision, Home::RevisionAnnotations),
        (of_route, Home::RouteAnnotations),
    ] {
        for annotation in annotations {
            known.extend(annotation.0.iter().map(|&key| (key, home)));
        }
    }
    known.push((networking::VISIBILITY, Home::RouteLabels));
    known
});

pub(super) fn lint(kind: Kind, object: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    let own = object.at("metadata");
    let template = object.at("spec").at("template").at("metadata");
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
        for (key, field) in map.entries() {
            // A Revision's certificate class is that of the queue-proxy's Certificate, so that key has two homes.
            let is_read_anywhere = settings.network.system_internal_tls
                && networking::CERTIFICATE_CLASS.0.contains(&key);
            if key == keys::POD_DRY_RUN.key() {
                lint_dry_run(field, kind, settings, diagnostics);
            } else if !is_read_anywhere && !BOOKKEEPING.contains(&key) {
                lint_entry(key, field, here, kind, diagnostics);
            }
        }
    }
}

/// Unlike any other, this annotation belongs on a Service or a Configuration, and only in old releases.
fn lint_dry_run(field: Field, kind: Kind, settings: &Settings, diagnostics: &mut Diagnostics) {
    let key = keys::POD_DRY_RUN.key();
    let is_at_home = matches!(kind, Kind::KnativeService | Kind::Configuration)
        && field.path() == FieldPath::of(&["metadata", "annotations", key]);
    if !settings.release.is_in(POD_DRY_RUN) {
        let end = POD_DRY_RUN.turning_point();
        let message = format!("Knative Serving does not read `{key}` from {end} on");
        diagnostics.warning(Code::UnknownAnnotation, field, message, SERVER_DRY_RUN);
    } else if !is_at_home {
        let message = format!("`{key}` has no effect here");
        let help =
            "move it to the top-level `metadata.annotations` of the Service or Configuration";
        diagnostics.warning(Code::MisplacedAnnotation, field, message, help);
    }
}

fn lint_entry(key: &str, field: Field, here: Home, kind: Kind, diagnostics: &mut Diagnostics) {
    let Some(&(_, home)) = KNOWN.iter().find(|(known, _)| *known == key) else {
        lint_unknown(key, field, here, kind, diagnostics);
        return;
    };
    if home != here {
        let message = format!("{} has no effect here", quote(key));
        let help = format!("move it to {}", describe(home, kind));
        diagnostics.warning(Code::MisplacedAnnotation, field, message, help);
    } else if key == networking::VISIBILITY && field.str() != networking::CLUSTER_LOCAL {
        let message = format!("the visibility {} hides nothing", quote(field.str()));
        let help = "write `cluster-local` to keep it private, or remove the label";
        diagnostics.warning(Code::UnknownAnnotation, field, message, help);
    }
}

fn lint_unknown(key: &str, field: Field, here: Home, kind: Kind, diagnostics: &mut Diagnostics) {
    let (prefix, name) = split_key(key);
    if let Some(flag) = feature_flag(name) {
        let message = "a feature flag cannot be turned on from a manifest";
        let help = format!("set `{flag}: enabled` in the ConfigMap `config-features`");
        diagnostics.warning(Code::MisplacedAnnotation, field, message, help);
        return;
    }
    if prefix.is_empty() || prefix.ends_with("kubernetes.io") {
        return;
    }
    // Other Knative projects, such as the client and Eventing, have prefixes of their own.
    let is_own = OWN_PREFIXES.contains(&prefix);
    if !is_own && nearest(prefix, OWN_PREFIXES).is_none() {
        return;
    }
    let help = match nearest_known(name) {
        Some((meant, home)) if home == here => format!("did you mean `{meant}`?"),
        Some((meant, home)) => format!("did you mean `{meant}`, in {}?", describe(home, kind)),
        None if is_own => "remove it, unless another controller reads it".into(),
        None => return,
    };
    let message = format!("Knative Serving does not read {}", quote(key));
    diagnostics.warning(Code::UnknownAnnotation, field, message, help);
}

/// A key's prefix, which may be empty, and its name.
fn split_key(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}

/// The flag of `config-features` that a name such as `podspec-affinity` was copied from.
fn feature_flag(name: &str) -> Option<&'static str> {
    if !name.contains("spec-") {
        return None;
    }
    let mut flags = Feature::ALL.iter().map(|feature| feature.key());
    flags.find(|flag| flag.ends_with(name))
}

/// The known key whose name, whatever its prefix, is most like this one.
fn nearest_known(name: &str) -> Option<(&'static str, Home)> {
    let near = nearest(name, KNOWN.iter().map(|(key, _)| split_key(key).1))?;
    KNOWN
        .iter()
        .copied()
        .find(|(key, _)| split_key(key).1 == near)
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
