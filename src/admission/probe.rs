//! A container's probes. Mirrors `validateProbe` and `validateReadinessProbe`.

use super::gates;
use super::role::Role;
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::validation::rules::{at_least, exactly_one};
use crate::settings::{Feature, Releases, Settings};
use crate::value::{Field, Value};

/// Before, a sidecar could have a startup probe even without `multi-container-probing`.
const CHECKS_STARTUP_PROBES: Releases = Releases::since("1.23");

pub(super) fn validate(
    probe: Field,
    name: &str,
    role: Role,
    container: &Value,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) {
    if role == Role::Init {
        let message = "an init container cannot have a probe";
        diagnostics.error(Code::UnsupportedField, probe, message, "remove it");
        return;
    }
    if name == "startupProbe" && !settings.release.is_in(CHECKS_STARTUP_PROBES) {
        return;
    }
    let gate = Feature::MultiContainerProbing;
    if role == Role::Sidecar && !settings.features.is_enabled(gate) {
        // While the flag is off, Knative does not notice an empty probe.
        if probe.is_empty() {
            return;
        }
        let is_allowed =
            gates::check_allowed(gate, probe, "a probe on a sidecar", settings, diagnostics);
        if !is_allowed {
            return;
        }
    }
    let handlers = ["httpGet", "tcpSocket", "exec", "grpc"];
    exactly_one(probe, &handlers, "a probe", diagnostics);
    for key in ["httpGet", "tcpSocket"] {
        if let Some(handler) = probe.get(key) {
            port(handler.at("port"), role, container, diagnostics);
        }
    }
    if name == "readinessProbe" {
        timing(probe, diagnostics);
    }
}

fn port(port: Field, role: Role, container: &Value, diagnostics: &mut Diagnostics) {
    if role == Role::Sidecar && port.is_empty() {
        let help = "add `port`; Knative knows only the serving container's";
        diagnostics.error(
            Code::MissingField,
            port,
            "a sidecar's probe needs a port",
            help,
        );
    }
    let name = port.str();
    let own_name = container["ports"][0]["name"].as_str().unwrap_or("http");
    if role == Role::Serving && !name.is_empty() && name != own_name {
        let message = format!("this container has no port named {}", quote(name));
        let help = match name.parse::<u16>() {
            Ok(_) => "remove the quotes",
            Err(_) => "use a number, or leave the port out to probe the serving port",
        };
        diagnostics.error(Code::InvalidValue, port, message, help);
    }
}

fn timing(probe: Field, diagnostics: &mut Diagnostics) {
    at_least(probe.at("periodSeconds"), 0, diagnostics);
    at_least(probe.at("initialDelaySeconds"), 0, diagnostics);
    at_least(probe.at("successThreshold"), 1, diagnostics);
    for key in ["failureThreshold", "timeoutSeconds"] {
        if probe["periodSeconds"].exists() {
            at_least(probe.at(key), 1, diagnostics);
        } else if probe[key].exists() {
            let help = "add `periodSeconds`, or remove this; without a period Knative probes as fast as it can";
            diagnostics.error(
                Code::Conflict,
                probe.at(key),
                format!("a readiness probe can have `{key}` only with `periodSeconds`"),
                help,
            );
        }
    }
}
