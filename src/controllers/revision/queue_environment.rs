//! The queue-proxy's environment. The order is Knative's, and a change to it restarts every pod.

use super::queue_probes::{encoded_probes, probes_sidecars};
use super::variables;
use crate::api::codec::Encode;
use crate::api::keys;
use crate::api::revision::ports;
use crate::api::serving::Revision;
use crate::controllers::reuse::Variable;
use crate::controllers::world::World;
use crate::diagnostic::Diagnostic;
use crate::kube::Kind;
use crate::settings::history::{OPEN_CENSUS, OPEN_TELEMETRY, QUEUE_PROXY_TLS};
use crate::settings::{Deployment, Feature, Observability, Settings};
use crate::value::{Value, object, omit_empty};

/// The controller hands on its own `METRICS_DOMAIN`, which Knative's manifests set to this.
const METRICS_DOMAIN: &str = "knative.dev/internal/serving";

pub(super) fn environment(revision: &Revision, world: &World) -> Result<Value, Diagnostic> {
    let all = all_variables(revision, world.settings)?;
    let mut earlier = world.parts.variables.borrow_mut();
    earlier.resize_with(all.len(), Default::default);
    let pairs = earlier.iter().zip(all);
    Ok(pairs
        .map(|(last, new)| last.reuse_or(new, encode))
        .collect())
}

fn variable(name: &'static str, value: impl Into<Value>) -> Variable {
    (name, value.into(), None)
}

fn from_pod_field(name: &'static str, path: &'static str) -> Variable {
    (name, Value::Null, Some(path))
}

fn encode((name, value, pod_field): &Variable) -> Value {
    match pod_field {
        Some(path) => variables::from_pod_field(name, path).encode(),
        None => object! { name: *name, value: omit_empty(value.scalar_text()) },
    }
}

fn all_variables(revision: &Revision, settings: &Settings) -> Result<Vec<Variable>, Diagnostic> {
    let release = settings.release;
    let spec = &revision.spec;
    let detects_http2 = settings.features.is_enabled(Feature::AutodetectHttp2);
    let is_full_duplex = keys::FULL_DUPLEX.is_enabled(&revision.metadata.annotations);

    let mut env = Vec::from(of_revision(revision));
    env.extend([
        from_pod_field("SERVING_POD", "metadata.name"),
        from_pod_field("SERVING_POD_IP", "status.podIP"),
        variable("SERVING_LOGGING_CONFIG", &settings.logging.zap_config),
        variable("SERVING_LOGGING_LEVEL", &settings.logging.queue_proxy_level),
    ]);
    if release.is_in(OPEN_CENSUS) {
        env.extend(requests_and_tracing(settings));
    }
    env.push(variable("USER_PORT", spec.user_port()));
    env.push(variable(
        "SYSTEM_NAMESPACE",
        settings.config_maps.namespace(),
    ));
    if release.is_in(OPEN_CENSUS) {
        env.push(variable("METRICS_DOMAIN", METRICS_DOMAIN));
    }
    let probes = encoded_probes(spec, settings)?;
    env.push(variable("SERVING_READINESS_PROBE", probes));
    if release.is_in(OPEN_CENSUS) {
        env.extend(profiling_and_collector(&settings.observability));
    }
    env.extend([
        from_pod_field("HOST_IP", "status.hostIP"),
        variable("ENABLE_HTTP2_AUTO_DETECTION", detects_http2),
        variable("ENABLE_HTTP_FULL_DUPLEX", is_full_duplex),
        variable("ROOT_CA", &settings.deployment.root_ca),
    ]);
    if release.is_in(QUEUE_PROXY_TLS) {
        env.extend(tls(&settings.deployment));
    }
    let probes_sidecars = probes_sidecars(spec, settings);
    env.push(variable("ENABLE_MULTI_CONTAINER_PROBES", probes_sidecars));
    if release.is_in(OPEN_TELEMETRY) {
        let json = &settings.observability.json;
        env.push(variable("OBSERVABILITY_CONFIG", json));
    }
    Ok(env)
}

fn of_revision(revision: &Revision) -> [Variable; 10] {
    let own = &revision.metadata;
    let spec = &revision.spec;
    let configuration = own.controller_name(Kind::Configuration).cloned();
    let concurrency = spec.container_concurrency.unwrap_or(0);
    let timeout = spec.timeout_seconds.unwrap_or(0);
    let start_timeout = spec.response_start_timeout_seconds.unwrap_or(0);
    let idle_timeout = spec.idle_timeout_seconds.unwrap_or(0);
    [
        variable("SERVING_NAMESPACE", &own.namespace),
        variable("SERVING_SERVICE", own.label(keys::SERVICE)),
        variable("SERVING_CONFIGURATION", configuration.unwrap_or_default()),
        variable("SERVING_REVISION", &own.name),
        variable("QUEUE_SERVING_PORT", spec.protocol().queue_port()),
        variable("QUEUE_SERVING_TLS_PORT", ports::QUEUE_HTTPS),
        variable("CONTAINER_CONCURRENCY", concurrency),
        variable("REVISION_TIMEOUT_SECONDS", timeout),
        variable("REVISION_RESPONSE_START_TIMEOUT_SECONDS", start_timeout),
        variable("REVISION_IDLE_TIMEOUT_SECONDS", idle_timeout),
    ]
}

fn requests_and_tracing(settings: &Settings) -> [Variable; 8] {
    let logs = &settings.observability;
    let metrics = &settings.observability.request_metrics;
    let period = metrics.period_seconds;
    let tracing = &settings.tracing;
    [
        variable("SERVING_REQUEST_LOG_TEMPLATE", &logs.request_log_template),
        variable("SERVING_ENABLE_REQUEST_LOG", logs.logs_requests),
        variable("SERVING_REQUEST_METRICS_BACKEND", &metrics.backend),
        variable("SERVING_REQUEST_METRICS_REPORTING_PERIOD_SECONDS", period),
        variable("TRACING_CONFIG_BACKEND", tracing.backend),
        variable("TRACING_CONFIG_ZIPKIN_ENDPOINT", &tracing.zipkin_endpoint),
        variable("TRACING_CONFIG_DEBUG", tracing.debug),
        variable("TRACING_CONFIG_SAMPLE_RATE", &tracing.sample_rate),
    ]
}

fn profiling_and_collector(settings: &Observability) -> [Variable; 3] {
    let collector = &settings.request_metrics.collector_address;
    [
        variable("ENABLE_PROFILING", settings.profiling),
        variable("SERVING_ENABLE_PROBE_REQUEST_LOG", settings.logs_probes),
        variable("METRICS_COLLECTOR_ADDRESS", collector),
    ]
}

fn tls(settings: &Deployment) -> [Variable; 4] {
    let curves = &settings.tls_curve_preferences;
    [
        variable("QUEUE_PROXY_TLS_MIN_VERSION", &settings.tls_min_version),
        variable("QUEUE_PROXY_TLS_MAX_VERSION", &settings.tls_max_version),
        variable("QUEUE_PROXY_TLS_CIPHER_SUITES", &settings.tls_cipher_suites),
        variable("QUEUE_PROXY_TLS_CURVE_PREFERENCES", curves),
    ]
}
