//! A new Revision always has a cause, and a reader can see it.

use super::kit::{annotated, edited, hello_with, markdown, text};
use crate::common::{HELLO, Scratch};
use crate::tools::{assert_has, assert_lacks};

#[test]
fn an_edit_that_seems_to_mean_nothing_is_a_cause() {
    let configuration = |memory: &str| {
        let resources = format!("resources: {{limits: {{memory: {memory}}}}}");
        hello_with(&resources).replace("kind: Service", "kind: Configuration")
    };
    let creator = annotated("hello", "serving.knative.dev/creator: ci");
    for (before, after, want) in [
        (HELLO, creator, "creator]  added: ci"),
        (
            HELLO,
            hello_with("securityContext: {}"),
            "securityContext  added: {}",
        ),
        (
            &configuration("1Gi"),
            configuration("1073741824"),
            "1Gi → 1073741824",
        ),
    ] {
        let shown = text(&edited(before, &after));
        assert_has(&shown, "new revision, because\n");
        assert_has(&shown, want);
    }
}

#[test]
fn a_revision_that_the_cluster_lacks_says_so() {
    let scratch = Scratch::with_commit(&[("in.yaml", HELLO)]);
    let mut dump = scratch.knplan("render --all -o json").json();
    let objects = dump["items"].as_array_mut().unwrap();
    objects.retain(|it| it["apiVersion"] == "serving.knative.dev/v1" && it["kind"] != "Revision");
    scratch.write(".dump", dump.to_string());
    let shown = scratch.knplan("diff in.yaml --live .dump").stdout;
    assert_has(
        &shown,
        "because the cluster has no Revision of the current template",
    );
    let report = scratch.knplan("diff in.yaml --live .dump -o json").json();
    assert_eq!(report["consequences"][0]["occasion"], "missing");
}

#[test]
fn characters_that_cannot_be_seen_are_shown() {
    let variable = |value: &str| hello_with(&format!("env: [{{name: A, value: \"{value}\"}}]"));
    let word = "a".repeat(300);
    let line = format!("first\\n{}", "word ".repeat(60));
    for (value, added, want) in [
        ("abc", " ", "'abc '"),
        ("abc", "\\u00a0", "\\u{a0}"),
        ("abc", "\\n", "abc\\n"),
        ("a\\nb", "\\r", "b\\r"),
        (&word, "\\u200b", "\\u{200b}"),
        (&line, "\\u202e", "\\u{202e}"),
    ] {
        let scratch = edited(&variable(value), &variable(&format!("{value}{added}")));
        for shown in [text(&scratch), markdown(&scratch, "")] {
            assert_has(&shown, want);
            assert!(
                !shown.contains(['\u{a0}', '\r', '\u{200b}', '\u{202e}']),
                "{shown}"
            );
        }
    }
}

#[test]
fn a_long_file_name_is_not_repeated_for_each_cause() {
    let file = "clusters/production/apps/hello/service.yaml";
    let scratch = Scratch::with_commit(&[(file, HELLO)]);
    scratch.write(file, hello_with("args: [a]").replace(":v1", ":v2"));
    let shown = text(&scratch);
    assert_has(
        &shown,
        &format!("\n    {file}\n      :10   containers[user-container].image"),
    );
    assert_has(&shown, "\n      :11   containers[user-container].args");
}

#[test]
fn a_row_of_the_table_has_the_words_that_differ_in_a_long_value() {
    let variable = |host: &str| {
        let url = format!("http://metrics-{host}.observability.svc.cluster.local/otlp/v1/metrics");
        hello_with(&format!("env: [{{name: URL, value: '{url}'}}]"))
    };
    let comment = markdown(&edited(&variable("nginx"), &variable("gateway")), "");
    assert_has(
        &comment,
        "`…metrics-nginx.observability.… → …metrics-gateway.observability.…`",
    );
    assert_lacks(&comment, "`changed`");
}
