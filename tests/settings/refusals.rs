//! Settings that Knative's webhook refuses, beside their nearest neighbours that it takes.

use serde_json::json;

use super::kit::{beside_hello, operator};
use crate::common::{HELLO, Scratch, settings};

/// The ConfigMap, its data, and the key that the error names. None if Knative takes it.
#[rustfmt::skip]
const CASES: [(&str, &str, Option<&str>); 23] = [
    ("gc", "max-non-active-revisions: '5'", Some("min-non-active-revisions")),
    ("gc", "max-non-active-revisions: '20'", None),
    ("gc", "max-non-active-revisions: DISABLED", None),
    ("gc", "max-non-active-revisions: ''", None),
    ("gc", "max-non-active-revisions: '-1'", Some("max-non-active-revisions")),
    ("gc", "max-non-active-revisions: '+30'", Some("max-non-active-revisions")),
    ("gc", "min-non-active-revisions: '1001'", Some("max-non-active-revisions")),
    ("gc", "min-non-active-revisions: '-1'", Some("min-non-active-revisions")),
    ("gc", "min-non-active-revisions: disabled", Some("min-non-active-revisions")),
    ("gc", "retain-since-create-time: 7d", Some("retain-since-create-time")),
    ("gc", "retain-since-last-active-time: -1h", Some("retain-since-last-active-time")),
    ("gc", "retain-since-create-time: '0'", None),
    ("deployment", "{progress-deadline: 60s, progressDeadline: soon}", Some("progressDeadline")),
    ("deployment", "{progress-deadline: 60s, progressDeadline: -1s}", None),
    ("network", "{rollout-duration: '60', rolloutDuration: 1m}", Some("rolloutDuration")),
    ("network", "domain-template: '[]'", Some("domain-template")),
    ("network", "domain-template: '{{.Name | lower}}.{{.Domain}}'", Some("domain-template")),
    ("network", "namespace-wildcard-cert-selector: 'matchLabels: [a]'", Some("namespace-wildcard-cert-selector")),
    ("observability", "logging.request-log-template: '{{json .Request}}'", Some("logging.request-log-template")),
    ("observability", "logging.request-log-template: '{{if false}}{{json .}}{{end}}'", Some("logging.request-log-template")),
    ("observability", "logging.request-log-template: '{{if .Request}}'", Some("logging.request-log-template")),
    ("observability", "logging.request-log-template: '{{js .Request.Anything}}'", None),
    ("leader-election", "buckets: '11'", Some("buckets")),
];

#[test]
fn a_config_map_is_refused_as_knative_refuses_it() {
    for (name, data, key) in CASES {
        let config_map = settings(&format!("config-{name}"), data);
        let run = beside_hello(&[&config_map]).knplan("check");
        assert_eq!(
            run.code,
            if key.is_some() { 2 } else { 0 },
            "{data}: {}",
            run.screen()
        );
        if let Some(key) = key {
            let screen = run.screen();
            assert!(
                screen.contains(key) && screen.contains("knative.yaml:7"),
                "{screen}"
            );
        }
    }
}

#[test]
fn a_change_that_fixes_bad_settings_shows_only_the_setting() {
    for (section, bad, good, key) in [
        (
            "gc",
            "max-non-active-revisions: '5'",
            "max-non-active-revisions: '5', min-non-active-revisions: '2'",
            "min-non-active-revisions",
        ),
        (
            "defaults",
            "max-revision-timeout-seconds: '100'",
            "max-revision-timeout-seconds: '900'",
            "max-revision-timeout-seconds",
        ),
    ] {
        let with = |data| operator(&format!("{{config: {{{section}: {{{data}}}}}}}"));
        let repo = Scratch::with_commit(&[("hello.yaml", HELLO), ("knative.yaml", &with(bad))]);
        repo.write("knative.yaml", with(good));
        let report = repo.knplan("diff --base main -o json").exits(1).json();
        assert_eq!(report["settings"][0]["key"], key);
        assert_eq!(report["changes"], json!([]), "{section}");
    }
}
