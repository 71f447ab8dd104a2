//! A group shows the risks and effects of each of its members.

use super::kit::{annotated, edited, markdown, text};
use crate::common::{HELLO, Scratch, settings};
use crate::tools::{assert_has, assert_lacks};

fn both(scratch: &Scratch) -> [String; 2] {
    [text(scratch), markdown(scratch, "").replace(['`', '*'], "")]
}

fn services(count: usize, annotations: &str) -> String {
    String::from_iter((0..count).map(|n| annotated(&format!("app{n}"), annotations)))
}

#[test]
fn each_new_service_shows_its_image() {
    let new = (1..5).map(|n| annotated(&format!("app{n}"), "").replace(":v1", &format!(":v7{n}")));
    for review in both(&edited(
        HELLO,
        &(HELLO.to_owned() + &String::from_iter(new)),
    )) {
        for n in 1..5 {
            assert_has(&review, &format!("registry.example/hello:v7{n}"));
        }
    }
}

#[test]
fn a_new_revision_without_traffic_says_so() {
    let pinned = "{revisionName: hello-00007, percent: 100}";
    let tagged = format!("{pinned}, {{latestRevision: true, percent: 0, tag: next}}");
    let shared = "{revisionName: hello-00007, percent: 90}, {latestRevision: true, percent: 10}";
    for (targets, want) in [
        (
            pinned,
            "none to the new revision: it stays with hello-00007 100%",
        ),
        (&tagged, "none to the new revision"),
        (shared, "10% to the new revision"),
    ] {
        let before = format!("{HELLO}  traffic: [{targets}]\n");
        for review in both(&edited(&before, &before.replace(":v1", ":v2"))) {
            assert_has(&review, want);
        }
    }
}

#[test]
fn a_total_has_the_services_that_stay_too() {
    let steady = annotated("steady", "autoscaling.knative.dev/min-scale: '4'");
    let [before, after] = ["0", "2"]
        .map(|pods| services(3, &format!("autoscaling.knative.dev/min-scale: '{pods}'")) + &steady);
    for review in both(&edited(&before, &after)) {
        assert_has(review.lines().next().unwrap(), "+6 pods, +150m CPU");
        assert_has(&review, "4 → 10");
        assert_has(&review, "100m → 250m");
    }
}

#[test]
fn every_deleted_service_is_named() {
    let domain = settings("config-domain", "example.com: ''");
    for review in both(&edited(&(domain.clone() + &services(30, "")), &domain)) {
        assert_has(review.lines().next().unwrap(), "30 Services");
        for n in 0..30 {
            assert_has(&review, &format!("shop/app{n}"));
        }
        assert_has(&review, "http://NAME.NAMESPACE.example.com");
    }
}

#[test]
fn one_problem_in_many_services_is_one_diagnostic_in_text_and_many_in_json() {
    let scratch = edited(
        HELLO,
        &services(8, "autoscaling.knative.dev/min-scale: many"),
    );
    for shown in [scratch.knplan("check").stdout, markdown(&scratch, "")] {
        assert_eq!(shown.matches("error[").count(), 1, "{shown}");
        assert_has(&shown, "8 errors");
        assert_has(&shown, "`shop/app7` (in.yaml:");
    }
    let annotations = scratch.knplan("check -o github").stdout;
    assert_eq!(annotations.matches("::error").count(), 8);
    let report = scratch.knplan("check -o json").json();
    let all = report["diagnostics"].as_array().unwrap().iter();
    assert_eq!(all.filter(|it| it["severity"] == "error").count(), 8);
}

#[test]
fn a_comment_folds_only_what_its_table_lacks() {
    let sidecar = "        ports: [{containerPort: 80}]\n      - name: agent\n        image: registry.example/agent:v1\n        \
        args: [--config, /etc/agent/configuration.yaml, --log-level, debug, --listen, localhost]\n";
    let bumped = HELLO.replace(":v1", ":v2");
    assert_lacks(&markdown(&edited(HELLO, &bumped), ""), "<details>");
    let comment = markdown(&edited(HELLO, &(bumped + sidecar)), "");
    let (_, folded) = comment.split_once("<details>").unwrap();
    assert_has(folded, "registry.example/agent:v1");
    assert_lacks(folded, "v1 → v2");
}
