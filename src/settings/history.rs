//! The settings that only some releases read.

use super::config_maps::ConfigMaps;
use super::names::{DEPLOYMENT, FEATURES, OBSERVABILITY, TRACING};
use super::release::{Release, Releases};
use crate::diagnostic::{Code, Diagnostic};
use crate::value::FieldPath;

/// The move to OpenTelemetry changed the keys for metrics and tracing, and how the queue-proxy receives them.
pub(crate) const OPEN_TELEMETRY: Releases = Releases::since("1.19");
pub(crate) const OPEN_CENSUS: Releases = Releases::before("1.19");
pub(crate) const QUEUE_PROXY_TLS: Releases = Releases::since("1.21.2");
pub(crate) const POD_DRY_RUN: Releases = Releases::before("1.20");
pub(crate) const ALWAYS_SCHEDULABLE: Releases = Releases::since("1.21");

/// The ConfigMap, the key, and the releases that read it.
#[rustfmt::skip]
const ADDED: [(&str, &str, Releases); 22] = [
    (FEATURES, "kubernetes.podspec-volumes-hostpath", Releases::since("1.17")),
    (FEATURES, "kubernetes.podspec-volumes-csi", Releases::since("1.18")),
    (FEATURES, "kubernetes.podspec-volumes-mount-propagation", Releases::since("1.18")),
    (FEATURES, "kubernetes.podspec-volumes-image", Releases::since("1.19")),
    (FEATURES, "kubernetes.podspec-volumes-ephemeral", Releases::since("1.23")),
    (FEATURES, "domainmapping-direct-route-traffic", Releases::since("1.24")),
    (OBSERVABILITY, "metrics-protocol", OPEN_TELEMETRY),
    (OBSERVABILITY, "metrics-endpoint", OPEN_TELEMETRY),
    (OBSERVABILITY, "metrics-export-interval", OPEN_TELEMETRY),
    (OBSERVABILITY, "request-metrics-protocol", OPEN_TELEMETRY),
    (OBSERVABILITY, "request-metrics-endpoint", OPEN_TELEMETRY),
    (OBSERVABILITY, "request-metrics-export-interval", OPEN_TELEMETRY),
    (OBSERVABILITY, "runtime-profiling", OPEN_TELEMETRY),
    (OBSERVABILITY, "runtime-export-interval", OPEN_TELEMETRY),
    (OBSERVABILITY, "tracing-protocol", OPEN_TELEMETRY),
    (OBSERVABILITY, "tracing-endpoint", OPEN_TELEMETRY),
    (OBSERVABILITY, "tracing-sampling-rate", OPEN_TELEMETRY),
    (DEPLOYMENT, "pod-is-always-schedulable", ALWAYS_SCHEDULABLE),
    (DEPLOYMENT, "queue-sidecar-tls-min-version", QUEUE_PROXY_TLS),
    (DEPLOYMENT, "queue-sidecar-tls-max-version", QUEUE_PROXY_TLS),
    (DEPLOYMENT, "queue-sidecar-tls-cipher-suites", QUEUE_PROXY_TLS),
    (DEPLOYMENT, "queue-sidecar-tls-curve-preferences", QUEUE_PROXY_TLS),
];

/// Like `ADDED`, for removed keys, each with its replacement.
#[rustfmt::skip]
const RETIRED: [(&str, &str, Releases, Successor); 12] = [
    (OBSERVABILITY, "metrics.backend-destination", OPEN_CENSUS, Successor::Key("metrics-protocol")),
    (OBSERVABILITY, "metrics.reporting-period-seconds", OPEN_CENSUS, Successor::Key("metrics-export-interval")),
    (OBSERVABILITY, "metrics.opencensus-address", OPEN_CENSUS, Successor::Key("request-metrics-endpoint")),
    (OBSERVABILITY, "metrics.request-metrics-backend-destination", OPEN_CENSUS, Successor::Key("request-metrics-protocol")),
    (OBSERVABILITY, "metrics.request-metrics-reporting-period-seconds", OPEN_CENSUS, Successor::Key("request-metrics-export-interval")),
    (OBSERVABILITY, "profiling.enable", OPEN_CENSUS, Successor::Key("runtime-profiling")),
    (TRACING, "backend", OPEN_CENSUS, Successor::Key("tracing-protocol")),
    (TRACING, "enable", OPEN_CENSUS, Successor::Key("tracing-protocol")),
    (TRACING, "zipkin-endpoint", OPEN_CENSUS, Successor::Key("tracing-endpoint")),
    (TRACING, "sample-rate", OPEN_CENSUS, Successor::Key("tracing-sampling-rate")),
    (TRACING, "debug", OPEN_CENSUS, Successor::Key("tracing-sampling-rate")),
    (FEATURES, "kubernetes.podspec-dryrun", POD_DRY_RUN, Successor::Advice(SERVER_DRY_RUN)),
];

pub(crate) const SERVER_DRY_RUN: &str =
    "remove it; Knative now dry-runs the pod only for `kubectl apply --dry-run=server`";

#[derive(Clone, Copy)]
enum Successor {
    /// A key of `config-observability`.
    Key(&'static str),
    Advice(&'static str),
}

/// The releases that read a key. All of them, for a key that is in neither table.
pub(super) fn releases_reading(config_map: &str, key: &str) -> Releases {
    let added = ADDED.into_iter();
    let retired = RETIRED.map(|(name, key, releases, _)| (name, key, releases));
    let mut rows = added.chain(retired);
    match rows.find(|row| (row.0, row.1) == (config_map, key)) {
        Some((_, _, releases)) => releases,
        None => Releases::ALL,
    }
}

/// A warning for each key that is set, and that the release `to` no longer reads.
///
/// A key whose replacement is already set is reported only on an upgrade from a release that still read it.
pub(crate) fn retired(from: &Release, to: &Release, settings: &ConfigMaps) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (name, key, releases, successor) in RETIRED {
        let Some(config_map) = settings.get(name) else {
            continue;
        };
        if to.is_in(releases) || !config_map.data.contains(key) {
            continue;
        }
        let is_replaced =
            matches!(successor, Successor::Key(new) if settings.value(OBSERVABILITY, new).exists());
        if is_replaced && !from.is_in(releases) {
            continue;
        }
        let end = releases.added_or_removed_in();
        let message = format!("`{key}` in `{name}` has no effect from Knative {end} on");
        let help = match successor {
            Successor::Key(new) if is_replaced => {
                format!("remove it; `{new}` in `{OBSERVABILITY}` replaces it, and is already set")
            }
            Successor::Key(new) => format!("`{new}` in `{OBSERVABILITY}` replaces it"),
            Successor::Advice(advice) => advice.to_owned(),
        };
        let warning = Diagnostic::warning(Code::IgnoredSetting, message)
            .at(config_map.origin_of(key).key(&FieldPath::of(&[key])))
            .on(FieldPath::of(&["data", key]))
            .help(help);
        warnings.push(warning);
    }
    warnings
}
