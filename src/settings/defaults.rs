//! `config-defaults`.

use super::reader::Reader;
use super::template::{Scope, Template};
use crate::value::Value;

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
        let mut number = |key: &'static str, least: i64, default: i64| {
            (key, reader.integer(&[key], least).unwrap_or(default))
        };
        let timeout = number("revision-timeout-seconds", i64::MIN, 300);
        let max_timeout = number("max-revision-timeout-seconds", i64::MIN, 600);
        let response_start = number(
            "revision-response-start-timeout-seconds",
            i64::MIN,
            timeout.1,
        );
        let idle = number("revision-idle-timeout-seconds", i64::MIN, 0);
        let concurrency = number("container-concurrency", 0, 0);
        let max_concurrency = number("container-concurrency-max-limit", 1, 1000);
        reader.require_order(timeout, max_timeout);
        reader.require_order(concurrency, max_concurrency);
        for part in [response_start, idle].into_iter().filter(|part| part.1 > 0) {
            reader.require_order(part, timeout);
        }

        let mut resources = Value::EMPTY_MAP;
        for (key, list, resource) in [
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
        ] {
            if let Some(amount) = reader.quantity(&[key]) {
                resources.entry(list).set(resource, amount);
            }
        }

        let service_links = reader.find(&["enable-service-links"]);
        Self {
            timeout_seconds: timeout.1,
            max_timeout_seconds: max_timeout.1,
            response_start_timeout_seconds: response_start.1,
            idle_timeout_seconds: idle.1,
            container_name: Template::read(
                reader,
                &["container-name-template"],
                "user-container",
                Scope::Metadata,
            ),
            init_container_name: Template::read(
                reader,
                &["init-container-name-template"],
                "init-container",
                Scope::Metadata,
            ),
            container_concurrency: concurrency.1,
            max_container_concurrency: max_concurrency.1,
            allow_zero_concurrency: reader
                .flag(&["allow-container-concurrency-zero"])
                .unwrap_or(true),
            enable_service_links: service_links.map_or(Some(false), |(_, text)| {
                text.to_ascii_lowercase().parse().ok()
            }),
            resources,
        }
    }
}
