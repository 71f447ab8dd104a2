//! The sidecar that every request passes through. Mirrors `makeQueueContainer`.

use super::{queue_probes, queue_resources};
use crate::api::keys;
use crate::api::revision::{QUEUE_PROXY, RevisionSpec, ports};
use crate::controllers::World;
use crate::diagnostic::Diagnostic;
use crate::kube::{Kind, Object};
use crate::settings::{Feature, SYSTEM_NAMESPACE, Settings};
use crate::value::{Text, Value, object, omit_empty};

pub(super) fn queue_proxy(revision: &Object, world: &World) -> Result<Value, Diagnostic> {
    let (spec, settings) = (RevisionSpec(revision.spec()), world.settings);
    let profiling = settings
        .observability
        .profiling
        .then_some(("profiling-port", ports::PROFILING));
    let serving = [
        ("queue-port", spec.protocol().queue_port()),
        ("https-port", ports::QUEUE_HTTPS),
    ];
    let all_ports = [ports::AUTOSCALER_METRICS, ports::USER_METRICS]
        .into_iter()
        .chain(profiling)
        .chain(serving);
    Ok(object! {
        env: environment(revision, settings)?,
        image: &world.queue_proxy_image,
        name: QUEUE_PROXY,
        ports: all_ports.map(|(name, number)| object! { containerPort: number, name: name, protocol: "TCP" }).collect::<Value>(),
        readinessProbe: queue_probes::own_probe(spec),
        resources: queue_resources::resources(revision, settings),
        securityContext: {
            allowPrivilegeEscalation: false,
            capabilities: { drop: ["ALL"] },
            readOnlyRootFilesystem: true,
            runAsNonRoot: true,
            seccompProfile: { type: "RuntimeDefault" },
        },
    })
}

fn environment(revision: &Object, settings: &Settings) -> Result<Value, Diagnostic> {
    let (spec, deployment) = (RevisionSpec(revision.spec()), &settings.deployment);
    let text = |value: &dyn std::fmt::Display| smol_str::format_smolstr!("{value}");
    let number = |field: &str| text(&spec.0[field].int());
    let configuration = revision
        .controller_key()
        .filter(|owner| owner.kind == Kind::Configuration)
        .map(|owner| owner.name);
    let is_full_duplex = keys::FULL_DUPLEX
        .get(revision.annotations())
        .is_some_and(|value| value.eq_ignore_ascii_case("enabled"));
    Ok(Value::from([
        variable("SERVING_NAMESPACE", revision.namespace()),
        variable("SERVING_SERVICE", &revision.labels()[keys::SERVICE]),
        variable("SERVING_CONFIGURATION", configuration),
        variable("SERVING_REVISION", revision.name()),
        variable("QUEUE_SERVING_PORT", text(&spec.protocol().queue_port())),
        variable("QUEUE_SERVING_TLS_PORT", text(&ports::QUEUE_HTTPS)),
        variable("CONTAINER_CONCURRENCY", number("containerConcurrency")),
        variable("REVISION_TIMEOUT_SECONDS", number("timeoutSeconds")),
        variable(
            "REVISION_RESPONSE_START_TIMEOUT_SECONDS",
            number("responseStartTimeoutSeconds"),
        ),
        variable(
            "REVISION_IDLE_TIMEOUT_SECONDS",
            number("idleTimeoutSeconds"),
        ),
        from_pod_field("SERVING_POD", "metadata.name"),
        from_pod_field("SERVING_POD_IP", "status.podIP"),
        variable("SERVING_LOGGING_CONFIG", &settings.logging.zap_config),
        variable("SERVING_LOGGING_LEVEL", &settings.logging.queue_proxy_level),
        variable("USER_PORT", text(&spec.user_port())),
        variable("SYSTEM_NAMESPACE", SYSTEM_NAMESPACE),
        variable(
            "SERVING_READINESS_PROBE",
            queue_probes::encoded(revision, settings)?,
        ),
        from_pod_field("HOST_IP", "status.hostIP"),
        variable(
            "ENABLE_HTTP2_AUTO_DETECTION",
            text(&settings.features.is_enabled(Feature::AutodetectHttp2)),
        ),
        variable("ENABLE_HTTP_FULL_DUPLEX", text(&is_full_duplex)),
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
        variable(
            "ENABLE_MULTI_CONTAINER_PROBES",
            text(&queue_probes::probes_sidecars(spec, settings)),
        ),
        variable("OBSERVABILITY_CONFIG", &settings.observability.json),
    ]))
}

pub(super) fn variable(name: &'static str, value: impl Into<Value>) -> Value {
    object! { name: Text::new_static(name), value: omit_empty(value) }
}

pub(super) fn from_pod_field(name: &'static str, path: &'static str) -> Value {
    object! { name: Text::new_static(name), valueFrom: { fieldRef: { apiVersion: "v1", fieldPath: path } } }
}
