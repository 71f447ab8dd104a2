//! A changed setting is a difference, whether or not knplan predicts what it does.

use serde_json::json;

use super::kit::operator;
use crate::common::{HELLO, Scratch, settings, snapshot};

/// A repository with a Service, in which `knative.yaml` goes from one text to another.
fn edited(before: &str, after: &str) -> Scratch {
    let repo = Scratch::with_commit(&[("hello.yaml", HELLO), ("knative.yaml", before)]);
    repo.write("knative.yaml", after);
    repo
}

const DIFF: &str = "diff hello.yaml knative.yaml --base main";

#[test]
fn every_changed_key_and_version_is_listed() {
    for (before, after, want) in [
        (
            settings("config-gc", "min-non-active-revisions: \"20\""),
            settings("config-gc", "min-non-active-revisions: \"2\""),
            json!(["config-gc", "min-non-active-revisions", "20", "2"]),
        ),
        (
            operator("{}"),
            operator("{config: {kourier: {cluster-cert-secret: tls}}}"),
            json!(["config-kourier", "cluster-cert-secret", null, "tls"]),
        ),
        (
            settings("config-autoscaler", "max-scale-up-rate: \"10\""),
            settings("config-autoscaler", "_example: text"),
            json!(["config-autoscaler", "max-scale-up-rate", "10", null]),
        ),
        (
            operator("{version: 1.22.0}"),
            operator("{version: 1.22.1}"),
            json!(["Knative", "version", "1.22.0", "1.22.1"]),
        ),
    ] {
        let repo = edited(&before, &after);
        let report = repo.knplan(&format!("{DIFF} -o json")).exits(1).json();
        let [setting] = &report["settings"].as_array().unwrap()[..] else {
            panic!("{report}");
        };
        let got = json!(["configMap", "key", "before", "after"].map(|field| &setting[field]));
        assert_eq!(got, want);
        for format in ["text", "markdown", "unified"] {
            let output = repo.knplan(&format!("{DIFF} -o {format}")).exits(1).stdout;
            assert!(
                output.contains(want[1].as_str().unwrap()) && !output.contains("No changes"),
                "{output}"
            );
        }
    }
}

#[test]
fn a_setting_that_is_not_modelled_says_so() {
    let kourier = |time: &str| settings("config-kourier", &format!("stream-idle-timeout: {time}"));
    let repo = edited(&kourier("48h"), &kourier("1h"));
    let screens =
        ["text", "unified"].map(|format| repo.knplan(&format!("{DIFF} -o {format}")).screen());
    snapshot("settings_unmodelled", &screens.join("\n\n"));
}

#[test]
fn an_upgrade_is_a_difference_with_no_service_at_all() {
    let repo = Scratch::with_commit(&[("knative.yaml", &operator("{version: \"1.22\"}"))]);
    repo.edit("knative.yaml", "1.22", "1.23");
    let output = repo.knplan("diff --base main").exits(1).stdout;
    assert!(output.contains("1.22 → 1.23"), "{output}");
}

#[test]
fn what_only_looks_different_is_no_change() {
    for (before, after) in [
        (
            operator("{}"),
            operator("{config: {gc: null, network: {}}}"),
        ),
        (
            settings("config-gc", "_example: old"),
            settings("config-gc", "_example: new"),
        ),
        (
            operator("{config: {gc: {a: \"2\"}}}"),
            operator("{config: {config-gc: {a: \"2\"}}}"),
        ),
    ] {
        assert_eq!(
            edited(&before, &after).knplan(DIFF).exits(0).stdout,
            "No changes.\n",
            "{after}"
        );
    }
}

#[test]
fn with_only_config_gc_feature_flags_are_still_assumed_enabled() {
    let scratch = Scratch::new();
    scratch.write(
        "hello.yaml",
        format!("{HELLO}      nodeSelector: {{disk: ssd}}\n"),
    );
    scratch.write(
        "gc.yaml",
        settings("config-gc", "min-non-active-revisions: \"1\""),
    );
    assert!(
        scratch
            .knplan("check")
            .exits(0)
            .stdout
            .contains("assumed-gate")
    );
}
