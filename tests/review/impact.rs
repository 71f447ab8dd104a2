//! Each changed setting names the Services that it affects.

use serde_json::Value;

use super::kit::{annotated, markdown, text};
use crate::common::{Scratch, settings, snapshot};
use crate::tools::{assert_has, assert_lacks};

/// Services that differ in how they are scaled, and settings that the working tree adds.
fn shop(changes: &[(&str, &str)]) -> Scratch {
    let own = |entries: &[&str]| {
        let entries = entries
            .iter()
            .map(|it| format!("autoscaling.knative.dev/{it}"));
        Vec::from_iter(entries).join(", ")
    };
    let services = [
        annotated("plain", ""),
        annotated("capped", &own(&["maxScale: '9'", "min-scale: '1'"])),
        annotated("rated", &own(&["metric: rps"])),
        annotated(
            "heavy",
            &own(&["class: hpa.autoscaling.knative.dev", "metric: cpu"]),
        ),
        annotated("serial", "") + "      containerConcurrency: 1\n",
    ];
    let scratch = Scratch::with_commit(&[
        ("services.yaml", &services.concat()),
        ("domain.yaml", &settings("config-domain", "example.com: ''")),
    ]);
    let documents = changes.iter().map(|(name, data)| settings(name, data));
    scratch.write("settings.yaml", Vec::from_iter(documents).join("---\n"));
    scratch
}

/// Each key, with the names of the Services that it affects.
fn affected_by_setting(scratch: &Scratch) -> Vec<String> {
    let report = scratch.knplan("diff --base main -o json").exits(1).json();
    let line = |setting: &Value| {
        let affected = setting["reaches"].as_array().unwrap().iter();
        let mut words = vec![setting["key"].as_str().unwrap()];
        words.extend(affected.map(|object| object["name"].as_str().unwrap()));
        words.join(" ")
    };
    report["settings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn a_setting_affects_the_services_that_it_applies_to() {
    let autoscaler = "config-autoscaler";
    for (name, key, value, want) in [
        (autoscaler, "max-scale", "5", "heavy plain rated serial"),
        (autoscaler, "max-scale", "0", ""),
        (
            autoscaler,
            "max-scale-up-rate",
            "5",
            "capped plain rated serial",
        ),
        (autoscaler, "max-scale-up-rate", "1000.0", ""),
        (
            autoscaler,
            "container-concurrency-target-default",
            "5",
            "capped plain",
        ),
        (
            autoscaler,
            "container-concurrency-target-percentage",
            "50",
            "capped plain serial",
        ),
        (
            autoscaler,
            "requests-per-second-target-default",
            "5",
            "rated",
        ),
        (
            autoscaler,
            "scale-to-zero-grace-period",
            "1m",
            "plain rated serial",
        ),
        (autoscaler, "stable-window", "1m", ""),
        (
            "config-network",
            "rollout-duration",
            "60",
            "capped heavy plain rated serial",
        ),
        (
            "config-gc",
            "min-non-active-revisions",
            "2",
            "capped heavy plain rated serial",
        ),
    ] {
        let scratch = shop(&[(name, &format!("{key}: '{value}'"))]);
        assert_eq!(
            affected_by_setting(&scratch),
            [format!("{key} {want}").trim_end()]
        );
    }
}

#[test]
fn a_setting_without_an_object_names_its_services_in_text_and_in_markdown() {
    let scratch = shop(&[(
        "config-autoscaler",
        "requests-per-second-target-default: '5'",
    )]);
    for shown in [text(&scratch), markdown(&scratch, "")] {
        assert_has(&shown, "shop/rated");
        assert_lacks(&shown, "shop/plain");
    }
}

#[test]
fn several_settings_are_told_apart() {
    let scratch = shop(&[
        (
            "config-autoscaler",
            "max-scale: '5'\n  stable-window: 90s\n  activator-capacity: '100'",
        ),
        ("config-deployment", "queue-sidecar-cpu-request: 50m"),
        ("config-features", "kubernetes.podspec-affinity: enabled"),
        ("config-istio", "enable-virtualservice-status: 'true'"),
    ]);
    snapshot("review_several_settings", &text(&scratch));
    snapshot(
        "review_several_settings_markdown",
        &markdown(&scratch, "--detail summary"),
    );
}

#[test]
fn a_key_that_is_only_spelt_in_another_way_is_not_blamed_for_another() {
    let scratch = shop(&[("config-network", "domainTemplate: '{{.Name}}.{{.Domain}}'")]);
    scratch.commit();
    scratch.edit("settings.yaml", "domainTemplate", "domain-template");
    scratch.edit("domain.yaml", "example.com", "example.org");
    let found = affected_by_setting(&scratch);
    assert_eq!(found[2..], ["domain-template", "domainTemplate"]);
    assert_has(&found[..2].join(" "), "capped heavy plain rated serial");
}

#[test]
fn a_setting_affects_the_services_that_are_refused_under_it() {
    let limit = ("config-defaults", "container-concurrency-max-limit: '10'");
    let other = ("config-features", "kubernetes.podspec-affinity: enabled");
    for changes in [&[limit][..], &[limit, other]] {
        let scratch = shop(changes);
        scratch.git("stash -qu");
        scratch.edit("services.yaml", "Concurrency: 1", "Concurrency: 50");
        scratch.commit();
        scratch.git("stash pop -q");
        assert_has(&text(&scratch), "1 Service: shop/serial");
    }
}
