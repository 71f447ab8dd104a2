//! Settings that have no effect where they are written, and near misses that do have one.

use super::kit::{beside_hello, in_namespace, operator, said};
use crate::common::{HELLO, Scratch, settings, snapshot};

fn warnings(documents: &str) -> Vec<String> {
    let run = beside_hello(&[documents]).knplan("check --knative 1.23 -o json");
    said(&run.exits(0), "ignored-setting")
}

/// Keeps what is said of each case in a snapshot. Each gets one warning.
fn assert_flagged(name: &str, cases: &[String]) {
    let mut lines = Vec::new();
    for documents in cases {
        let mut found = warnings(documents);
        assert_eq!(found.len(), 1, "{documents}{found:?}");
        lines.append(&mut found);
    }
    snapshot(name, &lines.join("\n"));
}

#[test]
fn a_config_map_that_does_nothing_is_flagged() {
    let min_scale = settings("config-autoscaler", "min-scale: '1'");
    let cases = [
        in_namespace("shop", &min_scale),
        min_scale.replace("config-autoscaler", "config-autoscaler-7h2k9f6c4m"),
        settings("config-defaults", "min-scale: '1'"),
        settings("config-autoscaler", "target: '10'"),
        settings("config-autoscaler", "metric: rps"),
        settings("config-gc", "stale-revision-timeout: 1h"),
        settings("config-autoscaler", "_example: \"min-scale: '1'\""),
        settings(
            "config-autoscaler",
            "{enable-scale-to-zero: 'false', scale-to-zero-grace-period: 5m}",
        ),
        settings("config-features", "podspec-affinity: enabled"),
        settings("config-features", "kubernetes.podspec-affinity: 'true'"),
        settings(
            "config-features",
            "kubernetes.podspec-persistent-volume-write: enabled",
        ),
        settings("config-network", "ingress-class: kourier"),
        settings(
            "config-network",
            "{external-domain-tls: Enabled, auto-tls: Disabled}",
        ),
        settings("config-network", "namespace-wildcard-cert-selector: '{}'"),
        settings("config-domain", "{a.example: '', b.example: ''}"),
        settings("config-domain", "a.example: 'team: pay'"),
        settings(
            "config-deployment",
            "registries-skipping-tag-resolving: https://registry.example",
        ),
        settings(
            "config-observability",
            "logging.enable-probe-request-log: 'true'",
        ),
        settings("config-tracing", "sample-rate: '0.5'"),
        settings(
            "config-gc",
            "{max-non-active-revisions: '20', retain-since-create-time: 1h}",
        ),
    ];
    assert_flagged("settings_ineffective_config_maps", &cases);
}

#[test]
fn an_ineffective_field_of_a_knative_serving_is_flagged() {
    let mut cases = Vec::from(
        [
            "{config: {domain: {example.com: null}}}",
            "{config: {autoscalr: {min-scale: '1'}}}",
            "{config: {gc: {}, config-gc: {}}}",
            "{config: {kourier: {stream-idle-timeout: 1h}}}",
            "{config: {deployment: {queueSidecarImage: mirror.example/q}}}",
            "{ingress: {kourier: {enabled: true}}}",
            "{ingress: {istio: {}}}",
            "{registry: {default: 'mirror.example/${NAME}:1'}}",
            "{registry: {override: {queue-proxy: mirror.example/q}}}",
            "{version: v1.23.0}",
        ]
        .map(operator),
    );
    let section = operator("{config: {autoscaler: {min-scale: '1'}}}");
    let config_map = settings("config-autoscaler", "min-scale: '2'");
    cases.push(format!("{section}---\n{config_map}"));
    assert_flagged("settings_ineffective_operator", &cases);
}

#[test]
fn a_setting_that_works_or_is_for_another_program_is_not_flagged() {
    for documents in [
        settings("config-autoscaler", "_example: \"min-scale: '0'\""),
        settings(
            "config-autoscaler",
            "{_example: \"min-scale: '1'\", min-scale: '1'}",
        ),
        settings(
            "config-network",
            "{external-domain-tls: Enabled, auto-tls: enabled}",
        ),
        settings(
            "config-domain",
            "{a.example: '', b.example: 'selector: {team: pay}'}",
        ),
        in_namespace("shop", &settings("config-network", "proxy: squid")),
        in_namespace(
            "shop",
            &settings("config-logging", "loglevel.controller: debug"),
        ),
        in_namespace(
            "tekton-pipelines",
            &settings("config-tracing", "sample-rate: '0.5'"),
        ),
        settings("config-features", "a-vendors-flag: enabled"),
        operator("{ingress: {istio: {enabled: false}}}"),
        operator("{config: {istio: {local-gateways: ''}}}"),
        operator(
            "{registry: {default: 'm.example/${NAME}'}, config: {deployment: {queue-sidecar-image: m.example/q}}}",
        ),
    ] {
        assert_eq!(warnings(&documents), [""; 0], "{documents}");
    }
}

#[test]
fn an_example_must_match_its_checksum() {
    // The checksum is the CRC-32 of `a`, a backslash, `n` and `b`.
    let annotated = |example: &str| {
        let annotation = "metadata:\n  annotations: {knative.dev/example-checksum: '9fbadef3'}";
        settings("config-network", &format!("_example: {example:?}"))
            .replace("metadata:", annotation)
    };
    beside_hello(&[&annotated("a\n\nb\n")])
        .knplan("check --deny-warnings")
        .exits(0);
    let run = beside_hello(&[&annotated("a\nc\n")])
        .knplan("check")
        .exits(2);
    assert!(run.screen().contains("_example"));
}

#[test]
fn the_operator_does_not_skip_a_release() {
    let before = operator("{version: '1.21'}");
    for (version, count) in [("1.22", 0), ("1.23", 1), ("1.19", 1)] {
        let repo = Scratch::with_commit(&[("hello.yaml", HELLO), ("knative.yaml", &before)]);
        repo.edit("knative.yaml", "1.21", version);
        let run = repo.knplan("check --base main -o json").exits(0);
        assert_eq!(said(&run, "ignored-setting").len(), count, "{version}");
    }
}

#[test]
fn openshifts_operator_chooses_kourier_itself() {
    let subscription = "apiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\n\
        metadata: {name: serverless, namespace: openshift-serverless}\nspec: {name: serverless-operator}\n";
    let mark =
        "knative-serving, annotations: {serverless.openshift.io/default-enable-http2: 'true'}}";
    for spec in [
        "{ingress: {kourier: {enabled: true}}}",
        "{ingress: {kourier: {service-type: LoadBalancer}}, config: {network: {ingress-class: kourier.ingress.networking.knative.dev}}}",
        "{config: {kourier: {cluster-cert-secret: tls}}}",
    ] {
        let plain = operator(spec);
        assert_eq!(warnings(&plain).len(), 1, "{spec}");
        assert_eq!(warnings(&format!("{plain}---\n{subscription}")), [""; 0]);
        assert_eq!(warnings(&plain.replace("knative-serving}", mark)), [""; 0]);
    }
    let chosen = operator(
        "{ingress: {istio: {enabled: true}}, config: {network: {ingress-class: kourier.ingress.networking.knative.dev}}}",
    );
    assert_eq!(warnings(&format!("{chosen}---\n{subscription}")).len(), 1);
}

#[test]
fn dropping_the_queue_proxys_image_is_flagged_and_lacking_it_is_not() {
    let partial = settings("config-deployment", "progress-deadline: 20m");
    let whole = format!("{partial}  queue-sidecar-image: registry.example/queue:v1\n");
    let repo = Scratch::with_commit(&[("hello.yaml", HELLO), ("knative.yaml", &whole)]);
    repo.write("knative.yaml", &partial);
    let count = |arguments: &str| {
        let run = repo.knplan(&format!(
            "check hello.yaml knative.yaml {arguments} -o json"
        ));
        said(&run.exits(0), "ignored-setting").len()
    };
    assert_eq!(count("--base main"), 1);
    assert_eq!(count(""), 0);

    // Without a record that it wrote the key, an apply leaves it.
    repo.write("live.yaml", &whole);
    assert_eq!(count("--live live.yaml"), 0);
    assert_eq!(count("--config live.yaml --base main"), 0);
    let record = r#"  annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data":{"queue-sidecar-image":"a"}}'}"#;
    repo.write(
        "live.yaml",
        whole.replace("\ndata:", &format!("\n{record}\ndata:")),
    );
    assert_eq!(count("--live live.yaml"), 1);
}
