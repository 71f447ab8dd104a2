//! Readiness goes through the queue-proxy: the kubelet probes it, and it probes the user's containers.

use k8s_openapi::api::core::v1::{Container, HTTPGetAction, HTTPHeader, Probe};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Serialize;

use crate::api::serving::RevisionSpec;
use crate::diagnostic::{Code, Diagnostic};
use crate::settings::{Feature, Releases, Settings};
use crate::value::{FieldPath, go_json};

/// The queue-proxy cannot run a sidecar's command. Before, Knative looked for a port in such a probe, and failed.
const LEAVES_COMMANDS_TO_KUBELET: Releases = Releases::since("1.18");

const LOCALHOST: &str = "127.0.0.1";

/// Whether `multi-container-probing` is on, or is assumed to be since this Revision needs it.
pub(super) fn probes_sidecars(spec: &RevisionSpec, settings: &Settings) -> bool {
    let features = &settings.features;
    let needs_it = || spec.sidecars().any(|(_, sidecar)| has_probe(sidecar));
    features.is_enabled(Feature::MultiContainerProbing) || (features.assume_open && needs_it())
}

pub(super) fn is_network_probe(probe: &Probe) -> bool {
    probe.http_get.is_some() || probe.tcp_socket.is_some() || probe.grpc.is_some()
}

/// The queue-proxy's own probe, which has the timing of the user's.
pub(super) fn own_probe(spec: &RevisionSpec) -> Option<Probe> {
    let written = spec.serving_container()?.readiness_probe.as_ref()?;
    Some(Probe {
        http_get: Some(HTTPGetAction {
            http_headers: Some(vec![HTTPHeader {
                name: "K-Network-Probe".into(),
                value: "queue".into(),
            }]),
            port: IntOrString::Int(spec.protocol().queue_port()),
            ..HTTPGetAction::default()
        }),
        tcp_socket: None,
        grpc: None,
        exec: None,
        ..written.clone()
    })
}

/// The value of `SERVING_READINESS_PROBE`: one probe, or a list if sidecars are probed too.
pub(super) fn encoded_probes(
    spec: &RevisionSpec,
    settings: &Settings,
) -> Result<String, Diagnostic> {
    let serving = spec.serving_container();
    let written = serving.and_then(|container| container.readiness_probe.as_ref());
    let main = written.map(|probe| {
        let port = numbered_port(probe).unwrap_or(spec.user_port());
        LocalProbe::new(probe, port)
    });
    if !probes_sidecars(spec, settings) {
        return Ok(main.as_ref().map(go_json).unwrap_or_default());
    }
    let mut probes = vec![main];
    for (index, sidecar) in spec.sidecars() {
        let Some(probe) = &sidecar.readiness_probe else {
            continue;
        };
        if probe.exec.is_some() {
            check_sidecar_command(index, settings)?;
            continue;
        }
        let port = numbered_port(probe).ok_or_else(|| without_port(index))?;
        probes.push(Some(LocalProbe::new(probe, port)));
    }
    Ok(go_json(&probes))
}

fn has_probe(container: &Container) -> bool {
    container.liveness_probe.is_some()
        || container.readiness_probe.is_some()
        || container.startup_probe.is_some()
}

fn numbered_port(probe: &Probe) -> Option<i32> {
    let http = probe.http_get.as_ref().and_then(|it| number(&it.port));
    let tcp = probe.tcp_socket.as_ref().and_then(|it| number(&it.port));
    let grpc = probe.grpc.as_ref().map(|it| it.port);
    http.or(tcp).or(grpc.filter(|port| *port > 0))
}

fn number(port: &IntOrString) -> Option<i32> {
    match port {
        IntOrString::Int(0) => None,
        IntOrString::Int(number) => Some(*number),
        // Knative treats a quoted number as a number, but then reads `IntVal`, which is zero for a string.
        IntOrString::String(text) => match text.parse::<i32>() {
            Ok(0) | Err(_) => None,
            Ok(_) => Some(0),
        },
    }
}

fn check_sidecar_command(sidecar: usize, settings: &Settings) -> Result<(), Diagnostic> {
    let Some(first) = LEAVES_COMMANDS_TO_KUBELET.first_after(settings.release) else {
        return Ok(());
    };
    let message = format!(
        "Knative {} makes no Deployment while a sidecar's readiness probe is a command",
        settings.release.name
    );
    Err(Diagnostic::error(Code::InvalidValue, message)
        .on(probe_field(sidecar).key("exec"))
        .help(format!(
            "probe a port, or upgrade to Knative {first} or later"
        )))
}

fn without_port(sidecar: usize) -> Diagnostic {
    let message =
        "Knative makes no Deployment while a sidecar's readiness probe has no port number";
    Diagnostic::error(Code::InvalidValue, message)
        .on(probe_field(sidecar))
        .help("write the port as a number")
}

fn probe_field(container: usize) -> FieldPath {
    let container = FieldPath::of(&["spec", "containers"]).index(container);
    container.key("readinessProbe")
}

/// A probe as the queue-proxy runs it. Its JSON is compared as a string, so the fields here are in Go's order, where
/// k8s-openapi's are in alphabetical order.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct LocalProbe<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    http_get: Option<LocalAction<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tcp_socket: Option<LocalAction<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    grpc: Option<LocalAction<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    initial_delay_seconds: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout_seconds: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    period_seconds: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    success_threshold: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_threshold: Option<i32>,
}

/// The fields of all three kinds of action.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct LocalAction<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<&'a str>,
    port: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scheme: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    http_headers: Option<&'a [HTTPHeader]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    service: Option<&'a str>,
}

impl<'a> LocalProbe<'a> {
    /// Mirrors `applyReadinessProbeDefaults`.
    fn new(written: &'a Probe, port: i32) -> Self {
        let mut probe = Self {
            initial_delay_seconds: written.initial_delay_seconds,
            timeout_seconds: written.timeout_seconds,
            period_seconds: written.period_seconds,
            success_threshold: written.success_threshold,
            failure_threshold: written.failure_threshold,
            ..Self::default()
        };
        let on_localhost = LocalAction {
            port,
            host: Some(LOCALHOST),
            ..LocalAction::default()
        };
        if let Some(get) = &written.http_get {
            probe.http_get = Some(LocalAction {
                path: get.path.as_deref(),
                scheme: Some(get.scheme.as_deref().unwrap_or("HTTP")),
                http_headers: get.http_headers.as_deref(),
                ..on_localhost
            });
        } else if written.tcp_socket.is_some() || written.exec.is_some() {
            // It cannot run a command in another container, and checks the port instead.
            probe.tcp_socket = Some(on_localhost);
        } else if let Some(grpc) = &written.grpc {
            probe.grpc = Some(LocalAction {
                port,
                service: grpc.service.as_deref(),
                ..LocalAction::default()
            });
        }
        probe
    }
}
