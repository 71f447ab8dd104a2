//! `config-deployment`.

use std::collections::BTreeSet;

use super::reader::{Reader, yaml_map};
use super::selector::Selectors;
use crate::diagnostic::{one_of, quote};
use crate::kube::duration::Duration;
use crate::kube::names::Form;
use crate::value::{Text, Value, object};

const AFFINITIES: [&str; 2] = ["none", "prefer-spread-revision-over-nodes"];

pub struct Deployment {
    /// None if the settings do not say.
    pub queue_image: Option<Text>,
    /// The queue-proxy's `requests` and `limits`.
    pub queue_resources: Value,
    pub token_audiences: BTreeSet<Text>,
    pub root_ca: Text,
    pub tls_min_version: Text,
    pub tls_max_version: Text,
    pub tls_cipher_suites: Text,
    pub tls_curve_preferences: Text,
    pub progress_deadline: Duration,
    /// Images in these registries keep their tags.
    pub unresolved_registries: BTreeSet<Text>,
    pub spread_over_nodes: bool,
    pub runtime_classes: Selectors,
    pub pod_is_always_schedulable: bool,
}

impl Deployment {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let mut queue_resources = object! { requests: { cpu: "25m" } };
        for (keys, list, resource) in [
            (
                ["queue-sidecar-cpu-request", "queueSidecarCPURequest"],
                "requests",
                "cpu",
            ),
            (
                ["queue-sidecar-memory-request", "queueSidecarMemoryRequest"],
                "requests",
                "memory",
            ),
            (
                [
                    "queue-sidecar-ephemeral-storage-request",
                    "queueSidecarEphemeralStorageRequest",
                ],
                "requests",
                "ephemeral-storage",
            ),
            (
                ["queue-sidecar-cpu-limit", "queueSidecarCPULimit"],
                "limits",
                "cpu",
            ),
            (
                ["queue-sidecar-memory-limit", "queueSidecarMemoryLimit"],
                "limits",
                "memory",
            ),
            (
                [
                    "queue-sidecar-ephemeral-storage-limit",
                    "queueSidecarEphemeralStorageLimit",
                ],
                "limits",
                "ephemeral-storage",
            ),
        ] {
            if let Some(amount) = reader.quantity(&keys) {
                queue_resources.entry(list).set(resource, amount);
            }
        }
        reader.duration(
            &["digest-resolution-timeout", "digestResolutionTimeout"],
            "a duration above zero, such as `10s`",
            |timeout| timeout.nanos > 0,
        );
        let is_deadline = |deadline: Duration| deadline.nanos > 0 && deadline.is_whole_seconds();
        let registries = reader.text(&[
            "registries-skipping-tag-resolving",
            "registriesSkippingTagResolving",
        ]);
        Self {
            queue_image: reader.parsed_text(
                &["queue-sidecar-image", "queueSidecarImage"],
                "the queue-proxy's image",
                |image| (!image.is_empty()).then(|| image.into()),
            ),
            queue_resources,
            token_audiences: words(
                &reader
                    .text(&["queue-sidecar-token-audiences"])
                    .unwrap_or_default(),
            ),
            root_ca: reader.text(&["queue-sidecar-rootca"]).unwrap_or_default(),
            tls_min_version: reader
                .text(&["queue-sidecar-tls-min-version"])
                .unwrap_or_default(),
            tls_max_version: reader
                .text(&["queue-sidecar-tls-max-version"])
                .unwrap_or_default(),
            tls_cipher_suites: reader
                .text(&["queue-sidecar-tls-cipher-suites"])
                .unwrap_or_default(),
            tls_curve_preferences: reader
                .text(&["queue-sidecar-tls-curve-preferences"])
                .unwrap_or_default(),
            progress_deadline: reader
                .duration(
                    &["progress-deadline", "progressDeadline"],
                    "whole seconds, such as `600s`",
                    is_deadline,
                )
                .unwrap_or(Duration::from_secs(600)),
            unresolved_registries: words(
                registries
                    .as_deref()
                    .unwrap_or("kind.local,ko.local,dev.local"),
            ),
            spread_over_nodes: reader.parsed(
                &["default-affinity-type"],
                &one_of(&AFFINITIES),
                |text| AFFINITIES.contains(&text).then_some(text),
            ) != Some("none"),
            runtime_classes: runtime_classes(reader),
            pod_is_always_schedulable: reader.flag(&["pod-is-always-schedulable"]).unwrap_or(false),
        }
    }
}

fn words(list: &str) -> BTreeSet<Text> {
    list.split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty())
        .map(Text::from)
        .collect()
}

fn runtime_classes(reader: &mut Reader) -> Selectors {
    const KEY: &str = "runtime-class-name";
    let mut selectors = Selectors::default();
    let classes = reader.parsed_text(
        &[KEY],
        "YAML that maps each class to its `selector`",
        yaml_map,
    );
    for (name, class) in classes.unwrap_or_default().map().iter() {
        let are_labels = |labels: &crate::value::Map| {
            labels
                .iter()
                .all(|(key, value)| Form::Qualified.fits(key) && Form::LabelValue.fits(value.str()))
        };
        match Selectors::labels_of(class).filter(are_labels) {
            _ if !Form::Subdomain.fits(name) => reader.invalid(
                KEY,
                &format!("has the invalid class name {}", quote(name)),
                Form::Subdomain.rule(),
            ),
            Some(labels) => selectors.add(name.clone(), labels),
            None => reader.invalid(
                KEY,
                &format!("has an invalid selector for {}", quote(name)),
                "write `selector:`, with a map of valid labels below it",
            ),
        }
    }
    selectors
}
