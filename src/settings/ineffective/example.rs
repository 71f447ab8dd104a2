//! Edits inside `_example`, the key in each of Knative's ConfigMaps that looks like settings but is only documentation.

use crate::diagnostic::{Code, Diagnostic, quote};
use crate::settings::config_map::{ConfigMap, EXAMPLE, EXAMPLE_CHECKSUM};
use crate::settings::ingresses::is_istio_gateway;
use crate::settings::names::{self, DOMAIN, is_read_by_serving};
use crate::source::Place;
use crate::value::{FieldPath, Text, Value};
use crate::yaml;

/// The values that the examples of Knative 1.0 to 1.23 show, each with its keys. Flags that the examples show as off
/// are not listed.
#[rustfmt::skip]
const SHOWN: [(&str, &[&str]); 50] = [
    ("true", &["enable-scale-to-zero", "allow-container-concurrency-zero", "enable-service-access-logging"]),
    ("enabled", &["multi-container", "kubernetes.podspec-volumes-emptydir", "http-protocol", "runtime-profiling"]),
    ("disabled", &["kubernetes.podspec-volumes-emptydir"]),
    ("allowed", &["kubernetes.podspec-dryrun"]),
    ("auto", &["mesh-compatibility-mode"]),
    ("http", &["default-external-scheme"]),
    ("info", &["loglevel.queueproxy"]),
    ("0", &["min-scale", "max-scale", "max-scale-limit", "container-concurrency", "revision-idle-timeout-seconds", "rollout-duration", "trusted-hops-count"]),
    ("0s", &["scale-down-delay", "scale-to-zero-pod-retention-period", "stream-idle-timeout"]),
    ("1", &["initial-scale"]),
    ("2.0", &["max-scale-down-rate"]),
    ("10.0", &["panic-window-percentage"]),
    ("20", &["min-non-active-revisions"]),
    ("70", &["container-concurrency-target-percentage"]),
    ("100", &["container-concurrency-target-default"]),
    ("100.0", &["activator-capacity"]),
    ("200", &["requests-per-second-target-default", "target-burst-capacity"]),
    ("200.0", &["panic-threshold-percentage"]),
    ("211", &["target-burst-capacity"]),
    ("300", &["revision-timeout-seconds", "revision-response-start-timeout-seconds"]),
    ("600", &["max-revision-timeout-seconds"]),
    ("1000", &["container-concurrency-max-limit", "max-non-active-revisions"]),
    ("1000.0", &["max-scale-up-rate"]),
    ("10s", &["digest-resolution-timeout"]),
    ("30s", &["scale-to-zero-grace-period"]),
    ("60s", &["stable-window"]),
    ("600s", &["progress-deadline"]),
    ("15h", &["retain-since-last-active-time"]),
    ("48h", &["retain-since-create-time"]),
    ("25m", &["queue-sidecar-cpu-request"]),
    ("400m", &["revision-cpu-request"]),
    ("1000m", &["revision-cpu-limit", "queue-sidecar-cpu-limit"]),
    ("100M", &["revision-memory-request"]),
    ("200M", &["revision-memory-limit"]),
    ("400Mi", &["queue-sidecar-memory-request"]),
    ("800Mi", &["queue-sidecar-memory-limit"]),
    ("user-container", &["container-name-template"]),
    ("kind.local,ko.local,dev.local", &["registries-skipping-tag-resolving"]),
    ("kpa.autoscaling.knative.dev", &["pod-autoscaler-class"]),
    ("istio.ingress.networking.knative.dev", &["ingress-class"]),
    ("cert-manager.certificate.networking.knative.dev", &["certificate-class"]),
    ("{{.Name}}.{{.Namespace}}.{{.Domain}}", &["domain-template"]),
    ("{{.Tag}}-{{.Name}}", &["tag-template"]),
    ("300s", &["stream-idle-timeout"]),
    ("2000", &["extauthz-timeout"]),
    ("8192", &["extauthz-max-request-body-bytes"]),
    ("grpc", &["extauthz-protocol"]),
    ("infinity", &["timeout-policy-idle", "timeout-policy-response"]),
    ("some-namespace/some-secret", &["default-tls-secret"]),
    ("", &["certs-secret-name", "certs-secret-namespace", "cipher-suites", "cluster-cert-secret", "extauthz-host", "service-access-log-template"]),
];

/// The settings whose value is YAML that names an issuer or a gateway.
#[rustfmt::skip]
const NAMING_KEYS: [&str; 6] = [
    "issuerRef", "clusterLocalIssuerRef", "systemInternalIssuerRef", "external-gateways", "local-gateways", "visibility",
];

/// The names that the examples show under `NAMING_KEYS`, and under the older keys of `config-istio`.
#[rustfmt::skip]
const SHOWN_NAMES: [&str; 21] = [
    "letsencrypt-issuer", "your-company-issuer", "knative-selfsigned-issuer", "knative-internal-encryption-issuer",
    "knative-ingress-gateway", "knative-local-gateway", "cluster-local-gateway", "mesh", "knative-serving",
    "istio-ingressgateway.istio-system.svc.cluster.local", "knative-local-gateway.istio-system.svc.cluster.local",
    "cluster-local-gateway.istio-system.svc.cluster.local", "istio-system/knative-gateway",
    "istio-system/knative-local-gateway", "istio-system/istio-ingressgateway", "contour-external/envoy",
    "contour-internal/envoy", "projectcontour/envoy-external", "projectcontour/envoy-internal", "istio-system/knative-locla-gateway", "",
];

/// The domains that the example of `config-domain` shows.
const SHOWN_DOMAINS: [&str; 3] = ["example.com", "example.org", "svc.cluster.local"];

/// `known` are the keys that Knative reads in this ConfigMap.
pub(super) fn check(
    name: &str,
    map: &ConfigMap,
    known: &[&str],
    diagnostics: &mut Vec<Diagnostic>,
) {
    let Some(example) = map.data[EXAMPLE].as_str() else {
        return;
    };
    let recorded = map
        .example_checksum
        .as_ref()
        .filter(|_| is_read_by_serving(name));
    if names::all().all(|it| it != name) || recorded.is_some_and(|sum| *sum == checksum(example)) {
        return;
    }
    let edited = edited_keys(name, example, map, known);
    if recorded.is_some() {
        diagnostics.push(refusal(name, map, edited.first().map(|(key, _)| key)));
        return;
    }
    for (key, named) in &edited {
        let named = named
            .as_ref()
            .map(|it| format!(" to {}", quote(it)))
            .unwrap_or_default();
        let message = format!(
            "{} is set{named} inside `{EXAMPLE}` in `{name}`, which is only documentation, so Knative ignores it",
            quote(key)
        );
        let warning = Diagnostic::warning(Code::IgnoredSetting, message)
            .at(place_of(key, map))
            .on(FieldPath::of(&["data", EXAMPLE]))
            .help(format!("set it directly under `data`, beside `{EXAMPLE}`"));
        diagnostics.push(warning);
    }
}

fn refusal(name: &str, map: &ConfigMap, edited: Option<&Text>) -> Diagnostic {
    let message = format!(
        "`{EXAMPLE}` in `{name}` no longer matches the annotation `{EXAMPLE_CHECKSUM}`, so the webhook refuses the ConfigMap"
    );
    let setting = edited.map_or("your settings".into(), |key| quote(key));
    let help = format!("put {setting} directly under `data`, and restore or remove `{EXAMPLE}`");
    Diagnostic::error(Code::InvalidSettings, message)
        .at(place_of(edited.map_or(EXAMPLE, Text::as_str), map))
        .on(FieldPath::of(&["data", EXAMPLE]))
        .help(help)
}

/// Mirrors `Checksum`, which replaces each run of line breaks with the two characters `\n`.
fn checksum(example: &str) -> String {
    let lines = example.trim().lines().filter(|line| !line.is_empty());
    let mut crc = flate2::Crc::new();
    crc.update(lines.collect::<Vec<_>>().join("\\n").as_bytes());
    format!("{:08x}", crc.sum())
}

/// The keys in `_example` that have a value which no release's example shows, and that are not also set under `data`.
///
/// Each comes with the issuer or gateway that it names, if it is about one.
fn edited_keys(
    name: &str,
    example: &str,
    map: &ConfigMap,
    known: &[&str],
) -> Vec<(Text, Option<Text>)> {
    let mut edited = Vec::new();
    for (key, value) in yaml::read_value(example).unwrap_or_default().map().iter() {
        let text = value.scalar_text().unwrap_or_default();
        let is_known = known.contains(&key.as_str());
        let mut named = None;
        let is_edited = if name == DOMAIN {
            key.contains('.') && !SHOWN_DOMAINS.contains(&key.as_str())
        } else if is_istio_gateway(key) {
            let mut names = [key.rsplit('.').next().unwrap_or_default(), &text].into_iter();
            named = names.rfind(|it| !SHOWN_NAMES.contains(it)).map(Text::from);
            named.is_some()
        } else if is_known && NAMING_KEYS.contains(&key.as_str()) {
            named =
                own_name(&yaml::read_value(&text).unwrap_or_default()).or_else(|| own_name(value));
            named.is_some()
        } else {
            is_known && is_own_value(key, &text)
        };
        if is_edited && !map.data.contains(key) {
            edited.push((key.clone(), named));
        }
    }
    edited
}

fn own_name(value: &Value) -> Option<Text> {
    let mut names = ["gateway", "name", "service", "namespace"]
        .into_iter()
        .map(|it| value[it].text());
    let mut inner = value
        .items()
        .iter()
        .chain(value.map().iter().map(|(_, it)| it));
    names
        .find(|it| !SHOWN_NAMES.contains(&it.as_str()))
        .or_else(|| inner.find_map(own_name))
}

fn is_own_value(key: &str, value: &str) -> bool {
    let is_same = |shown: &str| {
        let is_same_number = shown.parse::<f64>().is_ok_and(|it| value.parse() == Ok(it));
        is_same_number || shown.eq_ignore_ascii_case(value)
    };
    let mut is_listed = false;
    for (shown, keys) in SHOWN {
        if keys.contains(&key) {
            if is_same(shown) {
                return false;
            }
            is_listed = true;
        }
    }
    is_listed || ["true", "enabled", "allowed"].into_iter().any(is_same)
}

/// The line of the example that sets `key`, or else the example.
fn place_of(key: &str, map: &ConfigMap) -> Place {
    let example = map.origin.value(&FieldPath::of(&[EXAMPLE]));
    let mut found = None;
    let mut start = 0;
    for line in example.text().split_inclusive('\n') {
        let content = line.trim_start();
        if content
            .strip_prefix(key)
            .is_some_and(|rest| rest.starts_with(':'))
        {
            let indent = line.len() - content.len();
            found = Some(start + indent..start + indent + key.len());
        }
        start += line.len();
    }
    match found {
        Some(range) => example.part(range),
        None => map.origin.key(&FieldPath::of(&[EXAMPLE])),
    }
}
