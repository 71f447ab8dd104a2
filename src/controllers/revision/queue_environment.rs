//! The queue-proxy's environment. The order is Knative's, and a change to it restarts every pod.

use k8s_openapi::api::core::v1::EnvVar;

use super::queue_probes::{encoded_probes, probes_sidecars};
use super::variables::{from_pod_field, variable};
use crate::api::keys;
use crate::api::revision::ports;
use crate::api::serving::Revision;
use crate::diagnostic::Diagnostic;
use crate::kube::Kind;
use crate::settings::{Feature, SYSTEM_NAMESPACE, Settings};

pub(super) fn environment(
    revision: &Revision,
    settings: &Settings,
) -> Result<Vec<EnvVar>, Diagnostic> {
    let own = &revision.metadata;
    let spec = &revision.spec;
    let deployment = &settings.deployment;
    let configuration = own.controller_name(Kind::Configuration).cloned();
    let concurrency = spec.container_concurrency.unwrap_or(0);
    let timeout = spec.timeout_seconds.unwrap_or(0);
    let start_timeout = spec.response_start_timeout_seconds.unwrap_or(0);
    let idle_timeout = spec.idle_timeout_seconds.unwrap_or(0);
    let detects_http2 = settings.features.is_enabled(Feature::AutodetectHttp2);
    let is_full_duplex = keys::FULL_DUPLEX.is_enabled(&own.annotations);
    let probes_sidecars = probes_sidecars(spec, settings);
    Ok(vec![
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
        from_pod_field("SERVING_POD", "metadata.name"),
        from_pod_field("SERVING_POD_IP", "status.podIP"),
        variable("SERVING_LOGGING_CONFIG", &settings.logging.zap_config),
        variable("SERVING_LOGGING_LEVEL", &settings.logging.queue_proxy_level),
        variable("USER_PORT", spec.user_port()),
        variable("SYSTEM_NAMESPACE", SYSTEM_NAMESPACE),
        variable("SERVING_READINESS_PROBE", encoded_probes(spec, settings)?),
        from_pod_field("HOST_IP", "status.hostIP"),
        variable("ENABLE_HTTP2_AUTO_DETECTION", detects_http2),
        variable("ENABLE_HTTP_FULL_DUPLEX", is_full_duplex),
        variable("ROOT_CA", &deployment.root_ca),
        variable("QUEUE_PROXY_TLS_MIN_VERSION", &deployment.tls_min_version),
        variable("QUEUE_PROXY_TLS_MAX_VERSION", &deployment.tls_max_version),
        variable(
            "QUEUE_PROXY_TLS_CIPHER_SUITES",
            &deployment.tls_cipher_suites,
        ),
        variable(
            "QUEUE_PROXY_TLS_CURVE_PREFERENCES",
            &deployment.tls_curve_preferences,
        ),
        variable("ENABLE_MULTI_CONTAINER_PROBES", probes_sidecars),
        variable("OBSERVABILITY_CONFIG", &settings.observability.json),
    ])
}
