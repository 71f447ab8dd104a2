//! A review hides what looks like a credential. Each credential here has `sesame` or `4711` in it.

use super::kit::{annotated, edited, hello_with, markdown, text};
use crate::common::{HELLO, Scratch, settings};
use crate::tools::{assert_has, assert_lacks, require};

const CONTAINER: &str = r#"args: [--token, sesame-1, --verbose, -u, "app:sesame-8"]
env:
- {name: DB_PASSWORD, value: sesame-2}
- {name: DB, value: "postgres://app:sesame-3@db/shop"}
- {name: CONFIG, value: "user: app\npassword: sesame-4\n"}
- {name: LEVEL, value: debug}
readinessProbe: {httpGet: {path: /, httpHeaders: [{name: X-Api-Key, value: sesame-5}]}}"#;

#[test]
fn no_changed_field_and_no_new_object_shows_one() {
    let secretive = hello_with(CONTAINER) + &annotated("other", "example.com/token: sesame-6");
    let rotated = secretive.replace("sesame", "sesame-new");
    for (before, after) in [
        (HELLO, secretive.as_str()),
        (&secretive, HELLO),
        (&secretive, &rotated),
    ] {
        let scratch = edited(before, after);
        for detail in ["summary", "fields", "full"] {
            let comment = markdown(&scratch, &format!("--detail {detail}"));
            assert_has(&comment, "DB_PASSWORD");
            assert_lacks(&comment, "sesame");
        }
        assert_lacks(&text(&scratch), "sesame");
        assert_has(&scratch.knplan("diff --base main -o json").stdout, "sesame");
    }
}

#[test]
fn what_is_around_one_stays_and_its_change_shows() {
    let comment = markdown(&edited(HELLO, &hello_with(CONTAINER)), "");
    assert_has(&comment, "[--token, (hidden value), --verbose, -u");
    assert_has(&comment, "postgres://app:(hidden value)@db/shop");
    assert_has(&comment, "env[LEVEL]` `added: debug`");

    let rotated = hello_with(&CONTAINER.replace("sesame-2", "sesame-7"));
    let comment = markdown(&edited(&hello_with(CONTAINER), &rotated), "");
    assert_has(&comment, "(hidden old value) → (hidden value)");
}

#[test]
fn a_new_object_without_one_is_shown_whole() {
    let scratch = edited(HELLO, &(HELLO.to_owned() + &annotated("other", "")));
    assert_lacks(&markdown(&scratch, "--detail full"), "hidden");
}

#[test]
fn no_setting_shows_one() {
    let endpoint = "request-metrics-protocol: http/protobuf\n  request-metrics-endpoint: https://app:sesame@metrics.example";
    let after = format!("{HELLO}---\n{}", settings("config-observability", endpoint));
    let comment = markdown(&edited(HELLO, &after), "--detail full");
    assert_has(&comment, "metrics.example");
    assert_lacks(&comment, "sesame");
}

#[test]
fn no_message_and_no_excerpt_shows_one() {
    for lines in [
        "env:\n- name: DB_PASSWORD\n  value: 47114711",
        "env:\n- value: 4711\n  name: DB_PASSWORD",
        "env:\n- name: DB_PASSWORD\n  value: sesame: x",
        "env:\n- name: DB_PASSWORD\n  value: *sesame",
        "env:\n- name: DB_PASSWORD\n  valeu: sesame",
        "env:\n- name: DB_PASSWORD\nvalue: sesame",
        "env:\n- name: DB_PASSWORD\n- value: sesame",
        "env:\n- name: DB_PASSWORD\n  valueFrom: sesame",
        "env:\n- name: DB_PASSWORD\n  value: open\n    sesame: x",
        "env:\n- name: DB_PASSWORD=sesame",
        "env:\n- DB_PASSWORD=sesame",
        "env: {DB_PASSWORD: sesame}",
        "env:\n- {name: DB_PASSWORD, valeu: sesame}",
        "env: [{name: DB_PASSWORD, value: sesame}, {name: B, value: 5}]",
        "env: [{value: sesame, name: DB_PASSWORD}, {name: B, value: 5}]",
        "args:\n- --password\n- 47114711",
        "imagePullPolicy: https://app:sesame@db",
    ] {
        let comment = markdown(&edited(HELLO, &hello_with(lines)), "");
        assert_has(&comment, "in.yaml:");
        assert_lacks(&comment, "sesame");
        assert_lacks(&comment, "4711");
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_value_that_a_patch_sets_by_position_is_not_shown_in_an_error() {
    require("kustomize");
    let kustomization = "\
resources: [service.yaml]
patches:
- target: {kind: Service}
  patch: |
    - op: replace
      path: /spec/template/spec/containers/0/env/0/value
      value: sesame
";
    let service = hello_with("env:\n- {name: DB_PASSWORD, value: none}");
    let scratch = Scratch::with_commit(&[
        ("service.yaml", &service),
        ("kustomization.yaml", kustomization),
    ]);
    scratch.write(
        "kustomization.yaml",
        kustomization.replace("sesame", "47114711"),
    );
    let comment = markdown(&scratch, "");
    assert_has(&comment, "wrong-type");
    assert_lacks(&comment, "4711");
}

#[test]
fn the_line_beside_one_is_still_shown() {
    let lines = "env:\n- name: DB_PASSWORD\n  value: sesame\n- name: DB_PORT\n  value: 5432";
    assert_has(
        &markdown(&edited(HELLO, &hello_with(lines)), ""),
        "value: 5432",
    );
}
