//! A container's probes. Mirrors `validateProbe` and `validateReadinessProbe`.

use super::container::Role;
use super::gates;
use crate::diagnostic::{Code, Findings, quote};
use crate::kube::validation::rules::{at_least, exactly_one};
use crate::settings::{Feature, Settings};
use crate::value::{Field, Value};

pub(super) fn validate(
    probe: Field,
    name: &str,
    role: Role,
    container: &Value,
    settings: &Settings,
    findings: &mut Findings,
) {
    if role == Role::Init {
        return findings.error(
            Code::UnsupportedField,
            probe,
            "an init container cannot have a probe",
            "remove it",
        );
    }
    if name == "startupProbe" && !settings.release.validates_startup_probes {
        return;
    }
    // Behind a closed gate an empty probe goes unnoticed.
    let is_unchecked = |findings: &mut Findings| match settings
        .features
        .is_enabled(Feature::MultiContainerProbing)
    {
        true => false,
        false => {
            probe.is_empty()
                || !gates::pass(
                    Feature::MultiContainerProbing,
                    probe,
                    "a probe on a sidecar",
                    settings,
                    findings,
                )
        }
    };
    if role == Role::Sidecar && is_unchecked(findings) {
        return;
    }
    exactly_one(
        probe,
        &["httpGet", "tcpSocket", "exec", "grpc"],
        "a probe",
        findings,
    );
    for port in ["httpGet", "tcpSocket"]
        .iter()
        .filter_map(|key| probe.get(key))
        .map(|action| action.at("port"))
    {
        let own_name = container["ports"][0]["name"].as_str().unwrap_or("http");
        if role == Role::Sidecar && port.is_empty() {
            findings.error(
                Code::MissingField,
                port,
                "a sidecar's probe needs a port",
                "add `port`; Knative knows only the serving container's",
            );
        } else if role == Role::Serving && !port.str().is_empty() && port.str() != own_name {
            let help = if port.str().parse::<u16>().is_ok() {
                "remove the quotes"
            } else {
                "use a number, or leave the port out to probe the serving port"
            };
            findings.error(
                Code::InvalidValue,
                port,
                format!("this container has no port named {}", quote(port.str())),
                help,
            );
        }
    }
    if name == "readinessProbe" {
        timing(probe, findings);
    }
}

fn timing(probe: Field, findings: &mut Findings) {
    at_least(probe.at("periodSeconds"), 0, findings);
    at_least(probe.at("initialDelaySeconds"), 0, findings);
    at_least(probe.at("successThreshold"), 1, findings);
    for key in ["failureThreshold", "timeoutSeconds"] {
        if probe["periodSeconds"].exists() {
            at_least(probe.at(key), 1, findings);
        } else if probe[key].exists() {
            let help = "add `periodSeconds`, or remove this; without a period Knative probes as fast as it can";
            findings.error(
                Code::Conflict,
                probe.at(key),
                format!("a readiness probe can have `{key}` only with `periodSeconds`"),
                help,
            );
        }
    }
}
