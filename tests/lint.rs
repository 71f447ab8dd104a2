//! Each rule of `src/lint`: a fixture in, and a snapshot out.
//!
//! A fixture is a file or a folder in `fixtures/lint`, named after the rule's code. Each Knative object in it shows one
//! fault, but for those whose names start with `quiet`, which are near misses.

mod common;
mod tools;

use common::{HELLO, Scratch, repository, settings, snapshot};
use tools::lacks;

/// Checks a fixture, which must give its own code, and no warning or error with another.
fn check_fixture(code: &str) {
    let scratch = Scratch::new();
    let fixture = format!("fixtures/lint/{code}");
    match std::fs::read(repository().join(format!("{fixture}.yaml"))) {
        Ok(text) => scratch.write("in.yaml", text),
        Err(_) => scratch.copy(&fixture),
    };
    if scratch.path("kustomization.yaml").exists() && lacks("kustomize") {
        return;
    }
    let report = scratch.knplan("check -o json").json();
    let mut lines = Vec::new();
    for found in report["diagnostics"].as_array().unwrap() {
        if found["severity"] == "note" && found["code"] != code {
            continue;
        }
        let text = |key: &str| found[key].as_str().unwrap();
        let name = text("name");
        assert_eq!(text("code"), code, "{found}");
        assert!(!name.starts_with("quiet"), "{found}");
        lines.push(format!(
            "{} in {name}, at {}:{}\n  {}\n  {}",
            text("severity"),
            text("file"),
            found["line"],
            text("message"),
            text("help")
        ));
    }
    assert!(!lines.is_empty(), "the fixture gives no {code}");
    snapshot(&format!("lint_{code}"), &lines.join("\n"));
}

macro_rules! rules {
    ($($rule:ident,)*) => {
        const RULES: &[&str] = &[$(stringify!($rule),)*];
        $(
            #[test]
            fn $rule() {
                check_fixture(&stringify!($rule).replace('_', "-"));
            }
        )*
    };
}

rules! {
    assumed_autoscaler,
    ignored_scaling,
    impossible_revision,
    latest_tag,
    lone_revision,
    misplaced_annotation,
    missing_reference,
    out_of_sync,
    public_mapping,
    renamed_reference,
    replaced_list,
    rewritten_name,
    short_timeout,
    slow_start,
    suspicious_quantity,
    uncertified_host,
    unexpanded_variable,
    unhashed_reference,
    unknown_annotation,
    unresolvable_image,
    unshared_volume,
    wrong_address,
}

#[test]
fn every_rule_has_a_fixture() {
    for entry in std::fs::read_dir(repository().join("src/lint")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        if text.contains("const EXPLANATION") {
            let rule = path.file_stem().unwrap().to_str().unwrap();
            assert!(RULES.contains(&rule), "{rule} is not tested");
        }
    }
}

/// The warnings and errors of a run, each as its code, its message and its remedy.
fn said(scratch: &Scratch, arguments: &str) -> Vec<String> {
    let report = scratch.knplan(&format!("{arguments} -o json")).json();
    let mut lines = Vec::new();
    for found in report["diagnostics"].as_array().unwrap() {
        let text = |key: &str| found[key].as_str().unwrap();
        if text("severity") != "note" {
            let [severity, code, message, help] = ["severity", "code", "message", "help"].map(text);
            lines.push(format!("{severity}[{code}]: {message}; {help}"));
        }
    }
    lines
}

#[track_caller]
fn says_only(scratch: &Scratch, arguments: &str, words: &[&str]) {
    let lines = said(scratch, arguments);
    assert_eq!(lines.len(), 1, "{lines:#?}");
    assert!(
        words.iter().all(|word| lines[0].contains(word)),
        "{lines:#?}"
    );
}

#[track_caller]
fn is_quiet(scratch: &Scratch, arguments: &str) {
    assert_eq!(said(scratch, arguments), [""; 0]);
}

fn hello_with(annotations: &str) -> String {
    HELLO.replace(
        "  template:\n",
        &format!("  template:\n    metadata: {{annotations: {{{annotations}}}}}\n"),
    )
}

fn trigger(namespace: &str, subscriber: &str) -> String {
    format!(
        "apiVersion: eventing.knative.dev/v1\nkind: Trigger\nmetadata: {{name: orders, namespace: {namespace}}}\n\
         spec:\n  subscriber:\n    {subscriber}\n"
    )
}

const BASE: &str = "check --base HEAD";
const TO_HELLO: &str = "ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: hello}";
const READS_LOGIN: &str =
    "        env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: user}}}]\n";
const LOGIN: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: shop}\nstringData: {user: a}\n";
const SEALED_LOGIN: &str = "apiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nmetadata: {name: login, namespace: shop}\n";

#[test]
fn deleting_a_service_warns_at_what_delivers_to_it() {
    for (namespace, subscriber) in [
        ("shop", TO_HELLO),
        ("events", "uri: http://hello.shop.svc.cluster.local"),
    ] {
        let scratch = Scratch::with_commit(&[
            ("hello.yaml", HELLO),
            ("orders.yaml", &trigger(namespace, subscriber)),
        ]);
        scratch.git("rm -q hello.yaml");
        says_only(
            &scratch,
            BASE,
            &["deletes the Service `hello`", "the Trigger `orders`"],
        );
        scratch.git("rm -q orders.yaml");
        is_quiet(&scratch, BASE);
    }
}

#[test]
fn removing_a_tag_warns_at_what_delivers_to_it() {
    let tagged = format!("{HELLO}  traffic: [{{latestRevision: true, percent: 100, tag: next}}]\n");
    let orders = trigger("shop", "uri: http://next-hello.shop.svc");
    let scratch = Scratch::with_commit(&[("hello.yaml", &tagged), ("orders.yaml", &orders)]);
    scratch.write("hello.yaml", HELLO);
    says_only(&scratch, BASE, &["deletes the address `next-hello`"]);
}

#[test]
fn a_change_to_only_a_trigger_reaches_its_service() {
    let scratch = Scratch::with_commit(&[("hello.yaml", HELLO)]);
    for (namespace, subscriber) in [("shop", TO_HELLO), ("events", "uri: http://hello.shop.svc")] {
        scratch.write(
            "orders.yaml",
            trigger(namespace, &subscriber.replace("hello", "helo")),
        );
        says_only(&scratch, BASE, &["`helo`, but it has `hello`"]);
    }
}

#[test]
fn a_change_to_only_a_secret_reaches_the_pods_that_read_it() {
    let scratch = Scratch::with_commit(&[
        ("hello.yaml", &format!("{HELLO}{READS_LOGIN}")),
        ("login.yaml", LOGIN),
    ]);
    scratch.edit("login.yaml", "user: a", "name: a");
    let beside_stale_pods = format!("{BASE} --allow stale-pods");
    says_only(&scratch, &beside_stale_pods, &["has no key `user`"]);
    scratch.edit("login.yaml", "name: a}\n", "}\n");
    says_only(&scratch, &beside_stale_pods, &["has no key `user`"]);
    scratch.git("rm -qf login.yaml");
    says_only(&scratch, BASE, &["deletes the Secret `login`"]);

    scratch.write("sealed.yaml", SEALED_LOGIN);
    is_quiet(&scratch, BASE);
    scratch.commit();
    scratch.git("rm -q sealed.yaml");
    says_only(&scratch, BASE, &["deletes the Secret `login`"]);
}

#[test]
fn a_pinned_revision_needs_what_its_template_named() {
    let app = format!("{HELLO}{READS_LOGIN}");
    let scratch = Scratch::with_commit(&[("hello.yaml", &app), ("login.yaml", LOGIN)]);
    let renamed = app.replace("login", "account");
    scratch.write("login.yaml", LOGIN.replace("login", "account"));
    scratch.write("hello.yaml", &renamed);
    is_quiet(&scratch, BASE);

    let canary = "  traffic: [{revisionName: hello-00001, percent: 90}, {latestRevision: true, percent: 10}]\n";
    scratch.write("hello.yaml", format!("{renamed}{canary}"));
    says_only(
        &scratch,
        BASE,
        &["deletes the Secret `login`", "this Revision"],
    );
    scratch.write("kept.yaml", LOGIN);
    is_quiet(&scratch, BASE);
}

#[test]
fn a_mapping_that_is_too_long_for_a_certificate_is_told_so() {
    let host = format!("{}.example.com", "x".repeat(52));
    let mapping = format!(
        "apiVersion: serving.knative.dev/v1beta1\nkind: DomainMapping\nmetadata: {{name: {host}, namespace: shop}}\n\
         spec:\n  {TO_HELLO}\n"
    );
    let scratch = Scratch::new();
    scratch.write("in.yaml", format!("{HELLO}---\n{mapping}"));
    is_quiet(&scratch, "check");
    scratch.write(
        "tls.yaml",
        settings("config-network", "external-domain-tls: Enabled"),
    );
    says_only(
        &scratch,
        "check",
        &["error", "64 characters", "spec.tls.secretName"],
    );
}

#[test]
fn what_is_not_pruned_is_not_missed() {
    let kept = SEALED_LOGIN.replace(
        "shop}",
        "shop, annotations: {argocd.argoproj.io/sync-options: Prune=false}}",
    );
    let scratch = Scratch::with_commit(&[
        ("hello.yaml", &format!("{HELLO}{READS_LOGIN}")),
        ("sealed.yaml", &kept),
    ]);
    scratch.git("rm -q sealed.yaml");
    is_quiet(&scratch, BASE);
}

#[test]
fn a_dump_may_have_what_the_manifests_nearly_have() {
    let scratch = Scratch::new();
    scratch.write(
        "in.yaml",
        format!(
            "{HELLO}{READS_LOGIN}---\n{}",
            LOGIN.replace("login", "logins")
        ),
    );
    says_only(&scratch, "check in.yaml", &["`login`, but it has `logins`"]);
    scratch.write("live.yaml", LOGIN);
    is_quiet(&scratch, "check in.yaml --live live.yaml");
}

#[test]
fn a_service_that_is_added_has_no_earlier_revisions() {
    let pinned =
        |name: &str| format!("{HELLO}  traffic: [{{revisionName: {name}, percent: 100}}]\n");
    let scratch = Scratch::with_commit(&[("README", "")]);
    scratch.write("hello.yaml", pinned("hello-00001"));
    is_quiet(&scratch, BASE);
    scratch.write("hello.yaml", pinned("hello-00007"));
    says_only(&scratch, BASE, &["impossible-revision", "adds the Service"]);
}

#[test]
fn what_a_setting_would_cure_is_an_error_only_under_known_settings() {
    for (annotation, setting) in [
        (
            "autoscaling.knative.dev/initial-scale: '0'",
            "allow-zero-initial-scale",
        ),
        (
            "autoscaling.knative.dev/metric: cpu",
            "pod-autoscaler-class",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("in.yaml", hello_with(annotation));
        says_only(&scratch, "check", &["warning[assumed-gate]", setting]);
        says_only(
            &scratch,
            "check --default-settings",
            &["error[invalid-value]"],
        );
    }
}

#[test]
fn a_slip_in_the_class_is_no_autoscaler_of_ones_own() {
    for class in [
        "''",
        "hpa",
        "hpa.autoscaling",
        "hpa.autoscaling.knative.io",
        "kpa.autoscaling.kantive.dev",
    ] {
        let scratch = Scratch::new();
        scratch.write(
            "in.yaml",
            hello_with(&format!("autoscaling.knative.dev/class: {class}")),
        );
        says_only(&scratch, "check", &["error[not-ready]"]);
    }
}

#[test]
fn an_error_that_kustomize_causes_names_the_field_that_does() {
    if lacks("kustomize") {
        return;
    }
    let named = HELLO.replace(
        "  template:\n",
        "  template:\n    metadata: {name: hello-blue}\n",
    );
    for (setting, cause) in [
        ("commonLabels: {team: pay}", "`commonLabels`"),
        (
            "labels: [{pairs: {team: pay}, includeSelectors: true}]",
            "`includeSelectors`",
        ),
        (
            "commonAnnotations: {autoscaling.knative.dev/min-scale: '1'}",
            "`commonAnnotations`",
        ),
        ("namePrefix: prod-", "`namePrefix`"),
        (
            r#"patches: [{target: {kind: Service}, patch: '[{"op": "add", "path": "/spec/type", "value": "NodePort"}]'}]"#,
            "`target`",
        ),
        (
            "patches: [{target: {name: hel.*}, patch: '{kind: Service, metadata: {name: a}, spec: {template: {spec: {containers: [{name: app}]}}}}'}]",
            "replaces the whole of `containers`",
        ),
        (
            "patches: [{target: {name: hello}, patch: '{kind: Service, metadata: {name: a}, spec: {template: {spec: {containers: [{image: a/b:1, env: [{name: A, $patch: delete}]}]}}}}'}]",
            "directive",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("hello.yaml", &named);
        scratch.write(
            "kustomization.yaml",
            format!("resources: [hello.yaml]\n{setting}\n"),
        );
        says_only(&scratch, "check --allow replaced-list", &["error", cause]);
    }
}

#[test]
fn common_annotations_are_named_where_they_miss_the_template() {
    if lacks("kustomize") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("hello.yaml", HELLO);
    for key in ["serving.knative.dev/progress-deadline", "linkerd.io/inject"] {
        let kustomization = format!("resources: [hello.yaml]\ncommonAnnotations: {{{key}: 20m}}\n");
        scratch.write("kustomization.yaml", kustomization);
        says_only(&scratch, "check", &["warning", key, "`commonAnnotations`"]);
    }
}

#[test]
fn a_claim_that_kustomize_leaves_behind_is_named() {
    if lacks("kustomize") {
        return;
    }
    let mapping = format!(
        "apiVersion: serving.knative.dev/v1beta1\nkind: DomainMapping\nmetadata: {{name: a.example.com, namespace: shop}}\n\
         spec:\n  {TO_HELLO}\n---\napiVersion: networking.internal.knative.dev/v1alpha1\nkind: ClusterDomainClaim\n\
         metadata: {{name: a.example.com}}\nspec: {{namespace: shop}}\n"
    );
    let scratch = Scratch::new();
    scratch.write("app.yaml", format!("{HELLO}---\n{mapping}"));
    scratch.write(
        "kustomization.yaml",
        "resources: [app.yaml]\nnamespace: prod\n",
    );
    says_only(
        &scratch,
        "check",
        &["error[not-owned]", "kustomize's `namespace`"],
    );
}

#[test]
fn replicas_are_named_as_the_cause_of_a_failed_build() {
    if lacks("kustomize") {
        return;
    }
    let scratch = Scratch::new();
    scratch.write("app/hello.yaml", HELLO);
    scratch.write(
        "app/kustomization.yaml",
        "resources: [hello.yaml]\nreplicas: [{name: hello, count: 2}]\n",
    );
    let screen = scratch.knplan("check app").exits(2).screen();
    assert!(
        screen.contains("`replicas` cannot scale the Service `hello`"),
        "{screen}"
    );
}
