//! To do what an error advises ends the error.

use regex_lite::Regex;

use super::kit::*;
use crate::common::Run;

fn advice(run: &Run, code: &str) -> Vec<String> {
    let all = run.json()["diagnostics"].as_array().unwrap().clone();
    let errors = all
        .iter()
        .filter(|it| it["severity"] == "error" && it["code"] == code);
    let advice: Vec<String> = errors
        .map(|it| it["help"].as_str().unwrap().to_owned())
        .collect();
    assert!(!advice.is_empty(), "no {code} in:\n{}", run.screen());
    advice
}

/// Five Services of different sizes.
fn fleet(pods: u32, tag: &str) -> String {
    let one = |size: u32| {
        let scale = format!("autoscaling.knative.dev/min-scale: '{pods}'");
        let resources = format!(
            "resources: {{requests: {{cpu: {size}00m, memory: {size}00Mi}}, limits: {{cpu: {size}, memory: {size}G}}}}"
        );
        named_service(&format!("s{size}"), &template(&scale, "", &resources))
    };
    [3, 1, 5, 2, 4].map(one).concat().replace(":v1", tag)
}

#[test]
fn the_quotas_that_any_one_error_advises_are_enough_for_all() {
    let defaults = limit_range("{type: Container, default: {cpu: 50m, memory: 50Mi}}");
    let raised =
        Regex::new(r"`([^`]+)` in the (?:quota|ResourceQuota `\w+`) to (\w+) or more").unwrap();
    for (budget, second) in [
        ("pods: 7", ""),
        ("requests.cpu: 3", ""),
        ("requests.memory: 2Gi", ""),
        ("limits.cpu: 20, limits.memory: 20Gi", ""),
        ("pods: 9, requests.cpu: 2", "limits.memory: 30Gi"),
        ("services: 16", "pods: 8, count/replicasets.apps: 6"),
        ("count/revisions.serving.knative.dev: 6, cpu: 4", ""),
        ("count/services.serving.knative.dev: 2", "pods: 11"),
    ] {
        let rules = quota(&format!("hard: {{{budget}}}"))
            + &quota(&format!("hard: {{{second}}}")).replace("budget", "second")
            + &defaults;
        for before in [String::new(), fleet(1, ":v1")] {
            let base = before + &rules;
            let run = check_change(&base, &(fleet(4, ":v2") + &rules));
            let mut all = advice(&run, "over-quota");
            all.dedup();
            for help in all {
                let mut rules = rules.clone();
                for found in raised.captures_iter(&help) {
                    let entry = Regex::new(&format!(r"([{{ ]{}): \w+", &found[1])).unwrap();
                    rules = entry
                        .replace(&rules, format!("$1: {}", &found[2]))
                        .into_owned();
                }
                let followed = check_change(&base, &(fleet(4, ":v2") + &rules));
                assert_eq!(followed.code, 0, "{budget}: {help}\n{}", followed.screen());
            }
        }
    }
}

#[test]
fn the_quota_that_is_advised_is_no_larger_than_it_must_be() {
    let manifests = |pods: u32| fleet(4, ":v1") + &quota(&format!("hard: {{pods: {pods}}}"));
    let run = check(&manifests(5), "--default-settings");
    assert!(
        advice(&run, "over-quota")
            .iter()
            .all(|it| it.contains("to 20 or more"))
    );
    check(&manifests(19), "--default-settings").exits(3);
}

#[test]
fn the_size_that_is_advised_fits_the_limit_range() {
    let amount = Regex::new(r"of `app` to (\w+) or").unwrap();
    for (range, request, limit) in [
        ("max: {cpu: 1}", Some("2"), Some("4")),
        ("max: {cpu: 1}", Some("100m"), Some("4")),
        ("max: {cpu: 1}", None, Some("4")),
        ("max: {cpu: 1}, default: {cpu: 500m}", Some("2"), None),
        ("min: {cpu: 20m}", Some("5m"), Some("10m")),
        ("min: {cpu: 20m}", Some("5m"), Some("1")),
        ("default: {cpu: 500m}", Some("2"), None),
    ] {
        let check_with = |request: Option<&str>, limit: Option<&str>| {
            let [requests, limits] =
                [request, limit].map(|it| it.map(|it| format!("cpu: {it}")).unwrap_or_default());
            let resources =
                format!("resources: {{requests: {{{requests}}}, limits: {{{limits}}}}}");
            let rule = limit_range(&format!("{{type: Container, {range}}}"));
            check(&(with_container(&resources) + &rule), "--default-settings")
        };
        let help = advice(&check_with(request, limit), "pod-refused").remove(0);
        let advised = amount.captures(&help).map(|it| it.get(1).unwrap().as_str());
        let if_named = |field: &str| advised.filter(|_| help.contains(field));
        let followed = check_with(
            if_named("requests.cpu").or(request),
            if_named("limits.cpu").or(limit),
        );
        assert_eq!(followed.code, 0, "{range}: {help}\n{}", followed.screen());
    }
}
