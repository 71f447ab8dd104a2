//! `config-defaults`.

use super::reader::{Number, Reader};
use super::template::{Scope, Template};
use crate::value::Value;

/// The keys that give a container its resources, each with the list and the resource that it sets.
const RESOURCE_KEYS: [(&str, &str, &str); 6] = [
    ("revision-cpu-request", "requests", "cpu"),
    ("revision-memory-request", "requests", "memory"),
    (
        "revision-ephemeral-storage-request",
        "requests",
        "ephemeral-storage",
    ),
    ("revision-cpu-limit", "limits", "cpu"),
    ("revision-memory-limit", "limits", "memory"),
    (
        "revision-ephemeral-storage-limit",
        "limits",
        "ephemeral-storage",
    ),
];

pub struct Defaults {
    pub timeout_seconds: i64,
    pub max_timeout_seconds: i64,
    pub response_start_timeout_seconds: i64,
    pub idle_timeout_seconds: i64,
    pub container_name: Template,
    pub init_container_name: Template,
    pub container_concurrency: i64,
    pub max_container_concurrency: i64,
    pub allow_zero_concurrency: bool,
    /// None leaves the choice to Kubernetes.
    pub enable_service_links: Option<bool>,
    /// The `requests` and `limits` that a container gets unless it has its own.
    pub resources: Value,
}

impl Defaults {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let timeout = seconds(reader, "revision-timeout-seconds", 300);
        let max_timeout = seconds(reader, "max-revision-timeout-seconds", 600);
        let response_start = seconds(
            reader,
            "revision-response-start-timeout-seconds",
            timeout.value,
        );
        let idle = seconds(reader, "revision-idle-timeout-seconds", 0);
        let concurrency = number(reader, "container-concurrency", 0, 0);
        let max_concurrency = number(reader, "container-concurrency-max-limit", 1, 1000);
        reader.require_order(timeout, max_timeout);
        reader.require_order(concurrency, max_concurrency);
        for part in [response_start, idle] {
            if part.value > 0 {
                reader.require_order(part, timeout);
            }
        }

        let mut resources = Value::EMPTY_MAP;
        for (key, list, resource) in RESOURCE_KEYS {
            if let Some(amount) = reader.quantity(&[key]) {
                resources.entry(list).set(resource, amount);
            }
        }
        // Any word but `true` and `false` leaves the choice to Kubernetes.
        let enable_service_links = match reader.find(&["enable-service-links"]) {
            Some((_, text)) => text.to_ascii_lowercase().parse().ok(),
            None => Some(false),
        };
        let container_name = name_template(reader, "container-name-template", "user-container");
        let init_container_name =
            name_template(reader, "init-container-name-template", "init-container");
        let allow_zero_concurrency = reader.flag(&["allow-container-concurrency-zero"]);
        Self {
            timeout_seconds: timeout.value,
            max_timeout_seconds: max_timeout.value,
            response_start_timeout_seconds: response_start.value,
            idle_timeout_seconds: idle.value,
            container_name,
            init_container_name,
            container_concurrency: concurrency.value,
            max_container_concurrency: max_concurrency.value,
            allow_zero_concurrency: allow_zero_concurrency.unwrap_or(true),
            enable_service_links,
            resources,
        }
    }
}

/// Knative puts no lower bound on a timeout.
fn seconds(reader: &mut Reader, key: &'static str, default: i64) -> Number {
    number(reader, key, i64::MIN, default)
}

fn number(reader: &mut Reader, key: &'static str, min: i64, default: i64) -> Number {
    let value = reader.integer(&[key], min).unwrap_or(default);
    Number { key, value }
}

fn name_template(reader: &mut Reader, key: &'static str, default: &str) -> Template {
    Template::read(reader, &[key], default, Scope::Metadata)
}
