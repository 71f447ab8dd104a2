//! A key that is misspelt, belongs in another ConfigMap or on a Revision, or is read only by another release.
//!
//! Any other unknown key is accepted, since a vendor or a newer release may read it.

use super::{config_map_of, keys_of};
use crate::diagnostic::{Diagnostic, nearest};
use crate::settings::config_map::{ConfigMap, EXAMPLE};
use crate::settings::history::releases_reading;
use crate::settings::names::{
    self, AUTOSCALER, CONFIG_GC, DEPLOYMENT, DOMAIN, FEATURES, INGRESSES, NETWORK, OBSERVABILITY,
};
use crate::settings::reader::{KnownKeys, at_key, ignored};
use crate::settings::release::Release;

/// Keys that Knative dropped before the oldest release that knplan knows, and that old guides still show. Each row has
/// the ConfigMap, the key and its replacement.
#[rustfmt::skip]
const REMOVED_KEYS: [(&str, &str, Option<&str>); 11] = [
    (AUTOSCALER, "enable-graceful-scaledown", None),
    (AUTOSCALER, "panic-window", Some("panic-window-percentage")),
    (CONFIG_GC, "stale-revision-create-delay", Some("retain-since-create-time")),
    (CONFIG_GC, "stale-revision-lastpinned-debounce", None),
    (CONFIG_GC, "stale-revision-minimum-generations", Some("min-non-active-revisions")),
    (CONFIG_GC, "stale-revision-timeout", Some("retain-since-last-active-time")),
    (DEPLOYMENT, "concurrency-state-endpoint", None),
    (FEATURES, "responsive-revision-gc", None),
    ("config-gateway", "visibility", Some("external-gateways")),
    (NETWORK, "clusteringress.class", Some("ingress-class")),
    (NETWORK, "istio.sidecar.includeOutboundIPRanges", None),
];

/// Autoscaling annotations, each with the equivalent key of `config-autoscaler`, if there is one.
#[rustfmt::skip]
const ANNOTATIONS: [(&str, Option<&str>); 6] = [
    ("activation-scale", None),
    ("class", Some("pod-autoscaler-class")),
    ("metric", None),
    ("target", Some("container-concurrency-target-default")),
    ("target-utilization-percentage", Some("container-concurrency-target-percentage")),
    ("window", Some("stable-window")),
];

pub(super) fn check(
    name: &str,
    map: &ConfigMap,
    known: &KnownKeys,
    release: &Release,
    diagnostics: &mut Vec<Diagnostic>,
) {
    // Every key of `config-domain` is a domain.
    if name == DOMAIN || names::all().all(|other| other != name) {
        return;
    }
    for key in map.data.keys() {
        if key != EXAMPLE
            && let Some(warning) = check_key(name, key, known, release)
        {
            diagnostics.push(at_key(warning, map, key));
        }
    }
}

fn check_key(name: &str, key: &str, known: &KnownKeys, release: &Release) -> Option<Diagnostic> {
    let releases = releases_reading(name, key);
    if let Some(first) = releases.first_after(release) {
        let problem = format!(
            "needs Knative {first} or later, and this plan is for {}",
            release.name
        );
        return Some(ignored(name, key, &problem).help("remove it, or upgrade Knative"));
    }
    let own = keys_of(name, known);
    if !release.is_in(releases) || own.contains(&key) {
        return None;
    }
    if let Some(warning) = removed_key(name, key, release).or_else(|| annotation(name, key)) {
        return Some(warning);
    }
    if let Some(owner) = config_map_of(key, known) {
        // An ingress has keys of its own for tracing, with names like Serving's.
        let is_of_ingress = |name| INGRESSES.iter().any(|it| it.config_map == name);
        if (is_of_ingress(name) && owner == OBSERVABILITY)
            || (is_of_ingress(owner) && name == OBSERVABILITY)
        {
            return None;
        }
        let problem = format!("is a setting of `{owner}`");
        return Some(ignored(name, key, &problem).help(format!("move it to `{owner}`")));
    }
    let meant = nearest(key, own.iter().copied()).or_else(|| with_prefix(key, own))?;
    Some(ignored(name, key, "is not a setting").help(format!("did you mean `{meant}`?")))
}

fn removed_key(name: &str, key: &str, release: &Release) -> Option<Diagnostic> {
    let (_, _, successor) = REMOVED_KEYS
        .iter()
        .find(|row| (row.0, row.1) == (name, key))?;
    if !release.is_known() {
        return None;
    }
    let help = match successor {
        Some(successor) => format!("`{successor}` replaces it"),
        None => "remove it".to_owned(),
    };
    Some(ignored(name, key, "is no longer a setting").help(help))
}

fn annotation(name: &str, key: &str) -> Option<Diagnostic> {
    if name != AUTOSCALER {
        return None;
    }
    let (_, setting) = ANNOTATIONS.iter().find(|(other, _)| *other == key)?;
    let help = match setting {
        Some(setting) => format!("for the whole cluster, set `{setting}`"),
        None => format!("annotate each Service's template with `autoscaling.knative.dev/{key}`"),
    };
    Some(ignored(name, key, "is the name of an annotation").help(help))
}

/// The only known key that ends in `key`, such as `kubernetes.podspec-affinity` for `podspec-affinity`.
fn with_prefix(key: &str, known: &[&'static str]) -> Option<&'static str> {
    let ends_with_it = |other: &&&str| {
        let prefix = other.strip_suffix(key);
        prefix.is_some_and(|prefix| prefix.ends_with(['.', '-']))
    };
    let mut candidates = known.iter().filter(ends_with_it);
    let only = candidates.next()?;
    candidates.all(|other| other == only).then_some(*only)
}
