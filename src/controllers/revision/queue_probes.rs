//! Readiness goes through the queue-proxy: the kubelet probes it, and it probes the user's containers.

use serde::ser::{Serialize, Serializer};

use crate::api::revision::{PROBES, RevisionSpec};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::Object;
use crate::settings::{Feature, Settings};
use crate::value::{Field, Value, go_json, object};

const HANDLERS: [&str; 4] = ["httpGet", "tcpSocket", "grpc", "exec"];

/// Whether `multi-container-probing` is on, or is taken to be since this Revision needs it.
pub(super) fn probes_sidecars(spec: RevisionSpec, settings: &Settings) -> bool {
    settings.features.is_enabled(Feature::MultiContainerProbing)
        || (settings.features.assume_open
            && spec
                .sidecars()
                .any(|sidecar| PROBES.iter().any(|name| sidecar[*name].exists())))
}

/// The queue-proxy's own probe, which has the timing of the user's.
pub(super) fn own_probe(spec: RevisionSpec) -> Value {
    let mut probe = spec.serving_container()["readinessProbe"].clone();
    if probe.exists() {
        HANDLERS
            .iter()
            .for_each(|handler| drop(probe.remove(handler)));
        probe.set(
            "httpGet",
            object! { httpHeaders: [{ name: "K-Network-Probe", value: "queue" }], port: spec.protocol().queue_port() },
        );
    }
    probe
}

/// The value of `SERVING_READINESS_PROBE`: one probe, or a list if sidecars are probed too.
pub(super) fn encoded(revision: &Object, settings: &Settings) -> Result<String, Diagnostic> {
    let spec = RevisionSpec(revision.spec());
    let written = &spec.serving_container()["readinessProbe"];
    let main = from_inside(written, numbered_port(written).unwrap_or(spec.user_port()));
    if !probes_sidecars(spec, settings) {
        return Ok(if main.exists() {
            go_json(&InGoOrder(&main))
        } else {
            String::new()
        });
    }
    let mut probes = vec![main];
    let sidecars = Field::root(revision)
        .at("spec")
        .at("containers")
        .each()
        .filter(|container| !spec.serves(container));
    // The kubelet runs a sidecar's command itself.
    for probe in sidecars
        .filter_map(|sidecar| sidecar.get("readinessProbe"))
        .filter(|probe| !probe["exec"].exists())
    {
        let port = numbered_port(&probe).ok_or_else(|| {
            Diagnostic::error(
                Code::InvalidValue,
                "Knative makes no Deployment while a sidecar's readiness probe has no port number",
            )
            .on(probe)
            .help("write the port as a number")
        })?;
        probes.push(from_inside(&probe, port));
    }
    Ok(go_json(&InGoOrder(&probes.into())))
}

fn numbered_port(probe: &Value) -> Option<i64> {
    HANDLERS
        .iter()
        .find_map(|handler| match &probe[*handler]["port"] {
            Value::Int(port) if *port > 0 || (*port < 0 && *handler != "grpc") => Some(*port),
            // Knative takes a number in quotes for a number, and then reads the field that a number would be in.
            Value::Str(port) if port.parse::<i32>().is_ok_and(|port| port != 0) => Some(0),
            _ => None,
        })
}

/// The probe as the queue-proxy runs it. Mirrors `applyReadinessProbeDefaults`.
fn from_inside(written: &Value, port: i64) -> Value {
    let mut probe = written.clone();
    // It cannot run a command in another container, and checks the port instead.
    if probe.remove("exec").exists() {
        probe.entry("tcpSocket");
    }
    if let Some(handler) = HANDLERS
        .into_iter()
        .find(|handler| probe[*handler].exists())
    {
        let action = probe.entry(handler);
        action.set("port", port);
        action.set("host", (handler != "grpc").then_some("127.0.0.1"));
        action.set_if_absent("scheme", (handler == "httpGet").then_some("HTTP"));
    }
    probe
}

/// Writes a probe's fields in the order of the Go structs, since the JSON is compared as a string.
struct InGoOrder<'a>(&'a Value);

impl Serialize for InGoOrder<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const ORDER: [&str; 16] = [
            "httpGet",
            "tcpSocket",
            "grpc",
            "initialDelaySeconds",
            "timeoutSeconds",
            "periodSeconds",
            "successThreshold",
            "failureThreshold",
            "path",
            "port",
            "host",
            "scheme",
            "httpHeaders",
            "service",
            "name",
            "value",
        ];
        match self.0 {
            Value::Map(map) => serializer.collect_map(
                ORDER
                    .iter()
                    .filter_map(|key| Some((key, InGoOrder(map.get(key)?)))),
            ),
            Value::List(items) => serializer.collect_seq(items.iter().map(InGoOrder)),
            leaf => leaf.serialize(serializer),
        }
    }
}
