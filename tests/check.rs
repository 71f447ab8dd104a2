//! `knplan check`: how findings read, the warnings, and the settings. `admission.rs` has the webhook's rules.

use crate::common::{HELLO, Scratch, settings, snapshot};

fn with_manifest(text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.yaml", text);
    scratch
}

/// Each finding as `code@line`.
fn findings(scratch: &Scratch, flags: &str) -> Vec<String> {
    let report = scratch
        .knplan(&format!("check in.yaml -o json {flags}"))
        .json();
    report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .map(|found| format!("{}@{}", found["code"].as_str().unwrap(), found["line"]))
        .collect()
}

#[test]
fn a_plain_service_gets_no_finding() {
    assert_eq!(findings(&with_manifest(HELLO), ""), [""; 0]);
    assert_eq!(
        with_manifest(HELLO)
            .knplan("check --deny-warnings")
            .exits(0)
            .stdout,
        "Checked 1 object against Knative 1.23 with default settings: no problems.\n"
    );
}

const MANY_ERRORS: &str = "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: shop
  annotations:
    autoscaling.knative.dev/min-scale: \"1\"
spec:
  template:
    spec:
      nodeSelector:
        disk: ssd
      containers:
      - image: ${IMAGE}
        containerConcurrency: 10
        imagePullPolcy: Always
        env:
        - name: DEBUG
          value: yes
        - name: PORT
          value: \"8080\"
        resources:
          limits:
            memory: 512MB
  traffic:
  - percent: 90
";

#[test]
fn every_error_is_reported_in_file_order_with_its_fix() {
    let scratch = with_manifest(MANY_ERRORS);
    for format in ["text", "github"] {
        snapshot(
            &format!("check_errors_{format}"),
            &scratch
                .knplan(&format!("check in.yaml --default-settings -o {format}"))
                .exits(3)
                .stdout,
        );
    }
    snapshot(
        "check_errors_json",
        &with_manifest(&HELLO.replace("hello:v1", "Hello:v1"))
            .knplan("check -o json")
            .exits(3)
            .stdout,
    );
    for command in ["render", "diff --live in.yaml"] {
        assert!(
            scratch
                .knplan(&format!("{command} in.yaml"))
                .exits(3)
                .stderr
                .contains("unknown field `imagePullPolcy`")
        );
    }
}

#[test]
fn what_passes_the_webhook_and_fails_later_points_at_the_manifest() {
    let route = |name: &str, target: &str| {
        format!(
            "apiVersion: serving.knative.dev/v1\nkind: Route\nmetadata:\n  name: {name}\n  namespace: shop\nspec:\n  traffic:\n  - {target}\n    percent: 100\n"
        )
    };
    let documents = [
        format!("{HELLO}        resources:\n          requests:\n            cpu: 2\n          limits:\n            cpu: 1\n").replace("hello", "greedy"),
        format!("{HELLO}        startupProbe:\n          httpGet:\n            path: /\n").replace("hello", "portless"),
        format!("{HELLO}  traffic:\n  - percent: 100\n    tag: {}\n", "t".repeat(60)).replace("hello", "wordy"),
        format!("{HELLO}  traffic:\n  - percent: 100\n    revisionName: hello-00002\n"),
        route("dangling", "configurationName: gone"),
        route("hello-00001", "revisionName: hello-00001"),
        "apiVersion: serving.knative.dev/v1beta1\nkind: DomainMapping\nmetadata:\n  name: shop.example.com\n  namespace: shop\nspec:\n  ref: {apiVersion: v1, kind: Service, name: web}\n".into(),
    ];
    let scratch = with_manifest(&documents.join("---\n"));
    snapshot(
        "check_fails_later",
        &scratch
            .write("empty.json", r#"{"kind": "List", "items": []}"#)
            .knplan("check in.yaml --live empty.json")
            .exits(3)
            .stdout,
    );
}

#[test]
fn without_live_state_a_missing_object_is_assumed_to_exist() {
    let scratch = with_manifest(&format!(
        "{HELLO}  traffic:\n  - percent: 100\n    revisionName: hello-00007\n"
    ));
    assert_eq!(findings(&scratch, ""), ["assumed-reference@13"]);
    scratch.knplan("check --deny-warnings").exits(0);
}

#[test]
fn two_routes_cannot_have_one_host() {
    let [first, second] = [("a-b", "c"), ("a", "b-c")].map(|(name, namespace)| {
        HELLO
            .replace("name: hello", &format!("name: {name}"))
            .replace("shop", namespace)
    });
    let network = settings(
        "config-network",
        "domain-template: '{{.Name}}-{{.Namespace}}.{{.Domain}}'",
    );
    let scratch = with_manifest(
        &[
            first,
            second,
            network,
            settings("config-domain", "example.com: ''"),
        ]
        .join("---\n"),
    );
    assert_eq!(
        findings(&scratch, ""),
        ["host-conflict@4", "host-conflict@15"]
    );
}

const LEGAL_MISTAKES: &str = "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: shop
  annotations:
    networking.knative.dev/visibility: cluster-local
    serving.knative.dev/progress-deadline: 60s
    client.knative.dev/user-image: registry.example/shop
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/min-scael: \"1\"
        autoscaler.knative.dev/maxScale: \"9\"
        serving.knative.dev/rollout-duration: 60s
    spec:
      timeoutSeconds: 30
      timeoutSeconds: 60
      containers:
      - image: registry.example/shop:latest
        envFrom:
        - configMapRef:
            name: options
        resources:
          limits:
            memory: 512m
...
kind: Dropped
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: options-8mbdf7882g
";

#[test]
fn legal_mistakes_are_warnings_that_can_be_allowed_or_denied() {
    let scratch = with_manifest(LEGAL_MISTAKES);
    snapshot("check_warnings", &scratch.knplan("check").exits(0).stdout);
    scratch.knplan("check --deny-warnings").exits(3);
    let allowed = "--allow misplaced-annotation,unknown-annotation,duplicate-key --allow dropped-document --allow unhashed-reference";
    assert_eq!(
        findings(&scratch, allowed),
        ["latest-tag@20", "suspicious-quantity@26"]
    );
    scratch
        .knplan(&format!(
            "check --deny-warnings {allowed} --allow latest-tag,suspicious-quantity"
        ))
        .exits(0);
    assert!(
        scratch
            .knplan("check --allow lastest-tag")
            .exits(2)
            .stderr
            .contains("did you mean `latest-tag`?")
    );
    with_manifest(MANY_ERRORS)
        .knplan("check in.yaml --allow unknown-field")
        .exits(3);
}

#[test]
fn a_gate_is_assumed_open_only_while_nothing_is_known() {
    let gated = |name: &str| {
        format!("{HELLO}      nodeSelector:\n        disk: ssd\n").replace("hello", name)
    };
    let scratch = with_manifest(&[gated("one"), gated("two")].join("---\n"));
    scratch.write(
        "open.yaml",
        settings(
            "config-features",
            "kubernetes.podspec-nodeselector: enabled",
        ),
    );
    scratch.write(
        "true.yaml",
        settings("config-features", "kubernetes.podspec-nodeselector: 'true'"),
    );
    assert_eq!(findings(&scratch, ""), ["assumed-gate@11"]);
    assert_eq!(
        findings(&scratch, "--default-settings"),
        ["feature-gate@11", "feature-gate@24"]
    );
    assert_eq!(findings(&scratch, "--config open.yaml"), [""; 0]);
    assert_eq!(
        findings(&scratch, "--config true.yaml"),
        ["feature-gate@11", "feature-gate@24", "ignored-setting@7"]
    );
}

#[test]
fn invalid_settings_name_their_key_and_line() {
    let documents = [
        settings("config-autoscaler", "stable-window: 2s\n  min-scale: 1"),
        settings("config-defaults", "revision-timeout-seconds: \"900\""),
        settings("config-network", "domain-template: '{{.Nmae}}.{{.Domain}}'"),
    ];
    snapshot(
        "check_invalid_settings",
        &with_manifest(HELLO)
            .write("settings.yaml", documents.join("---\n"))
            .knplan("check")
            .exits(2)
            .stdout,
    );
    for (line, code) in [
        ("domain-template: '{.Name}.{{.Domain}}'", 2),
        ("default-external-scheme: 1s", 2),
        ("default-external-scheme: https", 0),
        ("namespace-wildcard-cert-selector: team=pay", 2),
        ("namespace-wildcard-cert-selector: ''", 0),
        (
            "namespace-wildcard-cert-selector: 'matchLabels: {team: pay}'",
            0,
        ),
    ] {
        with_manifest(&settings("config-network", line))
            .knplan("check")
            .exits(code);
    }
}

#[test]
fn settings_come_from_the_manifests_then_config_then_live_state() {
    let scratch = with_manifest(HELLO);
    for place in ["manifest", "config", "live"] {
        scratch.write(
            &format!("{place}.yaml"),
            settings("config-domain", &format!("{place}.example: ''")),
        );
    }
    scratch.write(
        "eventing.yaml",
        scratch
            .read("manifest.yaml")
            .replace("knative-serving", "knative-eventing"),
    );
    for (arguments, domain) in [
        ("manifest.yaml --config config.yaml", "manifest"),
        ("eventing.yaml --config config.yaml", "config"),
        ("", "live"),
    ] {
        let children = scratch
            .knplan(&format!("render in.yaml {arguments} --live live.yaml"))
            .exits(0)
            .stdout;
        assert!(
            children.contains(&format!("hello.shop.{domain}.example")),
            "{arguments}"
        );
    }
}

#[test]
fn the_operator_gives_settings_and_the_release() {
    let operator = "apiVersion: operator.knative.dev/v1beta1\nkind: KnativeServing\nmetadata: {name: knative-serving}\nspec:\n  version: 1.21.3\n  config:\n    domain: {example.org: ''}\n    config-defaults: {max-revision-timeout-seconds: '400'}\n";
    let scratch = with_manifest(HELLO);
    let children = scratch
        .write("operator.yaml", operator)
        .knplan("render")
        .exits(0)
        .stdout;
    assert!(children.contains("hello.shop.example.org") && children.contains("queue:v1.21.3"));
    assert!(
        scratch
            .knplan("render --knative 1.22")
            .exits(0)
            .stdout
            .contains("queue:v1.22.1")
    );
    scratch
        .write("in.yaml", format!("{HELLO}      timeoutSeconds: 500\n"))
        .knplan("check")
        .exits(3);
}

#[test]
fn old_versions_templates_and_cloud_run_files_are_explained() {
    let screens = [
        HELLO.replace("dev/v1", "dev/v1alpha1"),
        HELLO.replace("name: hello", "name: {{ .Values.name }}"),
        HELLO
            .replace(
                "  namespace: shop",
                "  annotations: {run.googleapis.com/ingress: all}",
            )
            .replace("registry.example", "gcr.io/PROJECT_ID"),
    ];
    snapshot(
        "check_foreign_files",
        &screens
            .map(|text| with_manifest(&text).knplan("check in.yaml").screen())
            .join("\n\n"),
    );
}

#[test]
fn a_misspelt_name_in_a_knative_serving_gets_the_right_one() {
    let operator = "apiVersion: operator.knative.dev/v1beta1\nkind: KnativeServing\nmetadata: {name: it}\nspec:\n  config:\n    gc: {}\n    istio: {}\n    feature: {}\n";
    let run = Scratch::new()
        .write("in.yaml", format!("{operator}---\n{HELLO}"))
        .knplan("check")
        .exits(0);
    assert!(
        run.stdout.contains("did you mean `features`?") && run.stdout.contains(": 1 warning."),
        "{}",
        run.stdout
    );
}

#[test]
fn a_setting_that_is_text_is_read_without_the_space_around_it() {
    let documents = |end: &str| {
        let lines = |keys: &[(&str, &str)]| {
            keys.iter()
                .map(|(key, value)| format!("{key}: \"{end}{value}{end}\""))
                .collect::<Vec<_>>()
                .join("\n  ")
        };
        let network = [
            ("domain-template", "{{.Name}}.{{.Domain}}"),
            ("ingress-class", "kourier.example"),
        ];
        let deployment = [
            ("queue-sidecar-rootca", "PEM"),
            ("queue-sidecar-image", "registry.example/queue:v2"),
        ];
        let observability = [
            ("logging.request-log-template", "{{.TraceID}}"),
            ("runtime-profiling", "enabled"),
        ];
        [
            HELLO.to_owned(),
            settings("config-domain", "example.com: ''"),
            settings("config-network", &lines(&network)),
            settings("config-deployment", &lines(&deployment)),
            settings("config-observability", &lines(&observability)),
        ]
    };
    let rendered = |end| {
        with_manifest(&documents(end).join("---\n"))
            .knplan("render")
            .exits(0)
            .stdout
    };
    assert_eq!(rendered("\\n"), rendered(""));
    assert!(
        rendered("").contains("value: PEM\n") && rendered("").contains("- hello.example.com\n")
    );

    // These are not read as text.
    for (name, line) in [
        ("deployment", "default-affinity-type: 'none '"),
        ("autoscaler", "min-scale: ' 1'"),
    ] {
        with_manifest(&settings(&format!("config-{name}"), line))
            .knplan("check")
            .exits(2);
    }
    let logging = settings("config-logging", "zap-logger-config: \"{} \"");
    let rendered = with_manifest(&format!("{HELLO}---\n{logging}"))
        .knplan("render -o json")
        .stdout;
    assert!(rendered.contains("\"{} \""), "{rendered}");
}

#[test]
fn an_empty_list_of_projected_sources_is_not_stored_in_the_deployment() {
    let volume = "        volumeMounts: [{name: none, mountPath: /none}]\n      volumes: [{name: none, projected: {sources: []}}]\n";
    let rendered = with_manifest(&format!("{HELLO}{volume}"))
        .knplan("render")
        .exits(0)
        .stdout;
    assert!(
        rendered.contains("projected:") && !rendered.contains(" sources:"),
        "{rendered}"
    );
}
