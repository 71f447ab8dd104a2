//! `config-deployment`.

use std::collections::BTreeSet;

use super::names::{LEGACY_QUEUE_IMAGE, QUEUE_IMAGE};
use super::reader::{Reader, yaml_map};
use super::selector::Selectors;
use crate::diagnostic::{one_of, quote};
use crate::kube::duration::Duration;
use crate::kube::names::Form;
use crate::value::{Map, Text, Value, object};

const AFFINITIES: [&str; 2] = ["none", "prefer-spread-revision-over-nodes"];

/// The spellings of each key for the queue-proxy's resources, with the list and the resource that it sets.
const RESOURCE_KEYS: [([&str; 2], &str, &str); 6] = [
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
];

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
        for (keys, list, resource) in RESOURCE_KEYS {
            if let Some(amount) = reader.quantity(&keys) {
                queue_resources.entry(list).set(resource, amount);
            }
        }
        // This key affects no object, but a bad value makes Knative refuse the whole ConfigMap.
        reader.duration(
            &["digest-resolution-timeout", "digestResolutionTimeout"],
            "a duration above zero, such as `10s`",
            |timeout| timeout.nanos > 0,
        );
        let unresolved_registries = unresolved_registries(reader);
        let queue_image = reader.parsed_text(
            &[QUEUE_IMAGE, LEGACY_QUEUE_IMAGE],
            "the queue-proxy's image",
            |image| (!image.is_empty()).then(|| image.into()),
        );
        let progress_deadline = reader.duration(
            &["progress-deadline", "progressDeadline"],
            "whole seconds, such as `600s`",
            |deadline| deadline.nanos > 0 && deadline.is_whole_seconds(),
        );
        let known_affinity = |text| AFFINITIES.contains(&text).then_some(text);
        let affinity = reader.parsed(
            &["default-affinity-type"],
            &one_of(&AFFINITIES),
            known_affinity,
        );
        let mut text = |key| reader.text(&[key]).unwrap_or_default();
        Self {
            queue_image,
            queue_resources,
            token_audiences: words(&text("queue-sidecar-token-audiences")),
            root_ca: text("queue-sidecar-rootca"),
            tls_min_version: text("queue-sidecar-tls-min-version"),
            tls_max_version: text("queue-sidecar-tls-max-version"),
            tls_cipher_suites: text("queue-sidecar-tls-cipher-suites"),
            tls_curve_preferences: text("queue-sidecar-tls-curve-preferences"),
            progress_deadline: progress_deadline.unwrap_or(Duration::from_secs(600)),
            unresolved_registries,
            spread_over_nodes: affinity != Some("none"),
            runtime_classes: runtime_classes(reader),
            pod_is_always_schedulable: reader.flag(&["pod-is-always-schedulable"]).unwrap_or(false),
        }
    }
}

/// Knative compares each entry with an image's registry host, and needs an exact match.
fn unresolved_registries(reader: &mut Reader) -> BTreeSet<Text> {
    const DOCKER_HUB: &str = "index.docker.io";
    let keys = [
        "registries-skipping-tag-resolving",
        "registriesSkippingTagResolving",
    ];
    let Some((key, list)) = reader.find(&keys) else {
        return words("kind.local,ko.local,dev.local");
    };
    let registries = words(list);
    for entry in &registries {
        let address = entry.rsplit("://").next().unwrap_or_default();
        let host = match address.split('/').next().unwrap_or_default() {
            "docker.io" => DOCKER_HUB,
            host => host,
        };
        let help = if host.contains(['*', ' ']) {
            "list each host in full, with commas between them".to_owned()
        } else if !registries.contains(host) {
            format!("write {}", quote(host))
        } else {
            continue;
        };
        let problem = format!(
            "lists {}, which can never match an image's registry",
            quote(entry)
        );
        reader.warn_unintended(key, &problem, &help);
    }
    registries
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
    let classes = reader.parsed_text(
        &[KEY],
        "YAML that maps each class to its `selector`",
        yaml_map,
    );
    let mut selectors = Selectors::default();
    for (name, class) in classes.unwrap_or_default().map().iter() {
        if !Form::Subdomain.fits(name) {
            let problem = format!("has the invalid class name {}", quote(name));
            reader.invalid(KEY, &problem, Form::Subdomain.rule());
        } else if let Some(labels) = Selectors::labels_of(class)
            && are_valid_labels(&labels)
        {
            selectors.add(name.clone(), labels);
        } else {
            let problem = format!("has an invalid selector for {}", quote(name));
            let help = "write `selector:`, with a map of valid labels below it";
            reader.invalid(KEY, &problem, help);
        }
    }
    selectors
}

fn are_valid_labels(labels: &Map) -> bool {
    let mut entries = labels.iter();
    entries.all(|(key, value)| Form::Qualified.fits(key) && Form::LabelValue.fits(value.str()))
}
