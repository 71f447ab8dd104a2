//! One typo gives one error, which names its object. Every error is shown or counted.

use super::kit::{MAPPING, annotated, edited, hello_with, markdown};
use crate::common::{HELLO, Scratch, settings};
use crate::tools::{assert_has, assert_lacks};

const SERVICE: &str = "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
  namespace: shop
spec:
  template:
    spec:
      containers:
      - image: registry.example/hello:v1
        env:
        - name: LEVEL
          value: debug
        resources: {requests: {cpu: 100m}, limits: {cpu: 1}}
        volumeMounts:
        - {name: config, mountPath: /config, readOnly: true}
      volumes:
      - {name: config, configMap: {name: hello}}
  traffic:
  - latestRevision: true
    percent: 100
";

/// The messages of the errors.
fn errors(text: &str) -> Vec<String> {
    let scratch = Scratch::new();
    let report = scratch
        .write("in.yaml", text)
        .knplan("check in.yaml -o json")
        .json();
    let all = report["diagnostics"].as_array().unwrap().iter();
    let errors = all.filter(|it| it["severity"] == "error");
    errors
        .map(|it| it["message"].as_str().unwrap().into())
        .collect()
}

#[test]
fn one_typo_is_one_error() {
    let manifests = format!("{SERVICE}{MAPPING}");
    assert_eq!(errors(&manifests), [""; 0]);
    for (right, wrong, want) in [
        ("image:", "imgae:", "`imgae`"),
        ("template:", "tempalte:", "`tempalte`"),
        ("containers:", "container:", "`container`"),
        ("volumeMounts:", "volumemounts:", "`volumemounts`"),
        ("volumes:", "volume:", "`volume`"),
        ("percent:", "precent:", "`precent`"),
        ("- name: LEVEL", "- nmae: LEVEL", "`nmae`"),
        ("ref:", "reff:", "`reff`"),
        (
            "      volumes:\n      -",
            "    volumes:\n    -",
            "`volumes`",
        ),
        (
            "      volumes:\n      -",
            "        volumes:\n        -",
            "`volumes`",
        ),
        ("    percent", "  percent", "`percent`"),
        ("- image", "  image", "must be a list"),
        (
            "- {name: config, mountPath",
            "  {name: config, mountPath",
            "must be a list",
        ),
        (
            "name: config, mountPath",
            "name: confg, mountPath",
            "no volume `confg`",
        ),
        ("percent: 100", "percent: 1000", "1000"),
        ("percent: 100", "percent: 100%", "must be a whole number"),
        ("    spec:\n", "", "`containers` and `volumes`"),
        (
            "name: config, mountPath",
            "name: files, mountPath",
            "no volume `files`",
        ),
        (
            "latestRevision: true",
            "latestRevision: false\n    revision: hello-00001",
            "`revision`",
        ),
        (
            "resources: {requests: {cpu: 100m}, limits: {cpu: 1}}",
            "resources:\n        requests: {cpu: 100m}\n        limits: {cpu: 1}",
            "`limits` and `requests`",
        ),
        // The DomainMapping only waits for the Service.
        ("cpu: 100m", "cpu: 100", "Deployment"),
    ] {
        let found = errors(&manifests.replacen(right, wrong, 1));
        assert!(
            matches!(&found[..], [only] if only.contains(want)),
            "{wrong}: {found:?}"
        );
    }
}

#[test]
fn a_spec_that_has_fallen_out_of_the_template_belongs_further_in() {
    let scratch = Scratch::new();
    scratch.write("in.yaml", SERVICE.replace("    spec:", "  spec:"));
    let shown = scratch.knplan("check in.yaml").exits(3).stdout;
    assert_has(&shown, "further in, under `template`");
}

#[test]
fn fields_that_have_fallen_out_together_are_sent_to_one_place() {
    let variable = "env:\n- name: A\n  valueFrom:\n    secretKeyRef:\n    name: db\n    key: a";
    let target = "  apiVersion: serving.knative.dev/v1\n  kind: Service\n  name: hello\n";
    let (mapping, _) = MAPPING.split_once("  ref:").unwrap();
    let fallen = "  metadata: {labels: {a: b}}\n  spec:";
    for (manifests, home) in [
        (hello_with(variable), "`configMapKeyRef` or `secretKeyRef`"),
        (format!("{HELLO}{mapping}{target}"), "`ref`"),
        (SERVICE.replace("    spec:", fallen), "`template`"),
    ] {
        let scratch = Scratch::new();
        scratch.write("in.yaml", manifests);
        let shown = scratch.knplan("check in.yaml").exits(3).stdout;
        assert_eq!(shown.matches("error[").count(), 1, "{shown}");
        assert_has(&shown, &format!("they belong further in, under {home}"));
    }
}

#[test]
fn a_file_that_is_indented_with_no_break_spaces_is_one_error_and_deletes_nothing() {
    let pasted = HELLO.replace("  ", "\u{a0}\u{a0}");
    let shown = edited(HELLO, &pasted).knplan("diff --base main").screen();
    assert_eq!(shown.matches("error[").count(), 1, "{shown}");
    assert_has(&shown, "no-break spaces");
    assert_lacks(&shown, "deleted");
}

#[test]
fn an_error_that_the_base_has_too_is_counted_as_an_error() {
    let refused = annotated("old", "autoscaling.knative.dev/min-scale: many");
    let before = format!("{HELLO}{refused}");
    let scratch = edited(&before, &before.replacen(":v1", ":v2", 1));
    let shown = scratch.knplan("diff --base main").exits(1).screen();
    assert_has(&shown, "Left out: 1 error that the base has too");
}

#[test]
fn a_duplicate_that_the_base_has_too_is_not_new_when_its_line_moves() {
    let before = format!("{HELLO}---\n{HELLO}");
    let scratch = edited(&before, &format!("# A comment.\n{before}"));
    let shown = scratch.knplan("diff --base main").exits(0).screen();
    assert_lacks(&shown, "duplicate-object");
    assert_has(&shown, "1 warning that the base has too");
}

#[test]
fn a_dash_too_many_is_one_error_that_names_it() {
    for (right, wrong) in [
        ("        env:", "      - env:"),
        ("          value:", "        - value:"),
        ("config, mountPath", "config}\n        - {mountPath"),
        ("config, configMap", "config}\n      - {configMap"),
    ] {
        let scratch = Scratch::new();
        scratch.write("in.yaml", SERVICE.replace(right, wrong));
        let shown = scratch.knplan("check in.yaml").exits(3).stdout;
        assert_eq!(shown.matches("error[").count(), 1, "{shown}");
        assert_has(&shown, "remove the `- ` between them");
    }
}

#[test]
fn a_setting_that_cannot_be_read_breaks_no_rule_about_another() {
    for data in [
        "max-scale: 5O\n  max-scale-limit: '50'",
        "allow-zero-initial-scale: ture\n  initial-scale: '0'",
    ] {
        let found = errors(&settings("config-autoscaler", data));
        assert_eq!(found.len(), 1, "{found:?}");
    }
}

#[test]
fn a_typo_hides_no_other_error() {
    let text = SERVICE
        .replace("image:", "imgae:")
        .replace("percent: 100", "percent: 90");
    assert_eq!(errors(&text).len(), 2);
    // No typo explains the missing image here.
    assert_eq!(errors(&SERVICE.replace("image:", "colour:")).len(), 2);
}

#[test]
fn what_waits_for_an_error_of_the_base_has_its_own() {
    let broken = SERVICE.replace("cpu: 100m", "cpu: 100");
    let scratch = edited(&broken, &format!("{broken}{MAPPING}"));
    let run = scratch.knplan("check --base main").exits(3);
    assert_has(&run.stdout, "error[not-ready]: the DomainMapping");
}

#[test]
fn an_error_names_its_object_in_every_format() {
    let scratch = edited("", &hello_with("ports: [{containerPort: 8012}]"));
    for format in ["text", "github", "sarif", "gitlab"] {
        let run = scratch.knplan(&format!("check -o {format}")).exits(3);
        assert_has(&run.stdout, "Service `shop/hello`");
    }
    assert_has(&markdown(&scratch, ""), "**1 error** in `shop/hello`");
}

#[test]
fn the_errors_beyond_a_hundred_in_one_object_are_counted() {
    let variables = (0..151).map(|n| format!("\n- {{name: V{n}, value: {n}}}"));
    let scratch = edited(
        HELLO,
        &hello_with(&format!("env:{}", String::from_iter(variables))),
    );
    let shown = scratch.knplan("check").exits(3).stdout;
    assert_has(&shown, "with 51 more such errors");
    assert_has(&shown, "151 errors");
    assert_has(&markdown(&scratch, ""), "**151 errors**");
}

#[test]
fn a_comment_fits_whatever_the_errors_and_counts_the_rest() {
    let annotation = |n| format!("autoscaling.knative.dev/window: x{n}{}", "é`".repeat(150));
    let services = (0..300).map(|n| annotated(&format!("app{n}"), &annotation(n)));
    let scratch = edited(HELLO, &String::from_iter(services));
    for most in [65_536, 3000] {
        let comment = markdown(&scratch, &format!("--max-size {most}"));
        assert!(comment.chars().count() <= most, "{comment}");
        assert_has(&comment, "**300 errors**");
        let left_out = 300 - comment.matches("error[").count();
        assert_has(&comment, &format!("Cut to fit: {left_out} errors"));
    }
    assert!(markdown(&scratch, "--max-size 40").chars().count() <= 40);
}

#[test]
fn check_with_a_base_counts_the_warnings_that_the_base_has_too() {
    let old = annotated("old", "").replace(":v1", ":latest");
    let scratch = edited(
        &format!("{HELLO}{old}"),
        &format!("{}{old}", HELLO.replace(":v1", ":v2")),
    );
    let shown = scratch.knplan("check --base main").exits(0).stdout;
    assert_lacks(&shown, "latest-tag");
    assert_has(
        &shown,
        "no new problems.\nLeft out: 1 warning that the base has too",
    );

    for flags in ["-o json", "-o sarif", "--deny-warnings"] {
        assert_has(
            &scratch.knplan(&format!("check --base main {flags}")).stdout,
            "latest-tag",
        );
    }
}
