//! What the operator makes of a KnativeServing.

use serde_json::{Value as Json, json};

use super::kit::{beside_hello, in_namespace, of_kind, operator};
use crate::common::{HELLO, Scratch, settings};

const KOURIER: &str = "{ingress: {kourier: {enabled: true}}, config: {network: {ingress-class: kourier.ingress.networking.knative.dev}}}";

fn queue_proxy(scratch: &Scratch, arguments: &str) -> Json {
    let rendered = scratch.knplan(&format!("render -o json {arguments}"));
    let deployment = &of_kind(&rendered.exits(0).json(), "Deployment")[0];
    deployment["spec"]["template"]["spec"]["containers"][1].clone()
}

fn variable(container: &Json, name: &str) -> Json {
    let mut variables = container["env"].as_array().unwrap().iter();
    variables.find(|it| it["name"] == name).unwrap()["value"].clone()
}

fn timeout(seconds: u32) -> String {
    settings(
        "config-defaults",
        &format!("revision-timeout-seconds: '{seconds}'"),
    )
}

#[test]
fn knative_and_its_gateway_run_in_the_namespace_of_the_knative_serving() {
    let scratch = beside_hello(&[
        &in_namespace("serverless", &operator(KOURIER)),
        &in_namespace("serverless", &timeout(60)),
        &timeout(70),
    ]);
    let sidecar = queue_proxy(&scratch, "");
    assert_eq!(variable(&sidecar, "SYSTEM_NAMESPACE"), "serverless");
    assert_eq!(variable(&sidecar, "REVISION_TIMEOUT_SECONDS"), "60");
    let rendered = scratch.knplan("render").stdout;
    assert!(rendered.contains("kourier-internal.serverless.svc.cluster.local"));
}

#[test]
fn a_config_map_in_that_namespace_reaches_the_services_of_other_folders() {
    let installation = in_namespace("serverless", &operator("{}"));
    let domain = in_namespace("serverless", &settings("config-domain", "old.example: ''"));
    let repo = Scratch::with_commit(&[
        ("app/hello.yaml", HELLO),
        ("platform/knative.yaml", &installation),
        ("platform/domain.yaml", &domain),
    ]);
    repo.edit("platform/domain.yaml", "old.example", "new.example");
    let output = repo.knplan("diff --base main").exits(1).stdout;
    assert!(output.contains("hello.shop.new.example"), "{output}");
}

#[test]
fn a_knative_serving_without_settings_is_a_stock_cluster_and_the_place_to_open_a_gate() {
    let scratch = beside_hello(&[&operator("{}")]);
    scratch.write(
        "hello.yaml",
        format!("{HELLO}      nodeSelector: {{disk: ssd}}\n"),
    );
    let screen = scratch.knplan("check").exits(3).screen();
    assert!(
        screen.contains("`spec.config.features` of the KnativeServing"),
        "{screen}"
    );
}

#[test]
fn only_the_setting_moves_the_queue_proxys_image() {
    let stock = "gcr.io/knative-releases/knative.dev/serving/cmd/queue:v1.22.1";
    for (fields, want) in [
        ("registry: {default: 'mirror.example/${NAME}:1'}", stock),
        (
            "registry: {override: {queue-proxy: mirror.example/q}}",
            stock,
        ),
        (
            "config: {deployment: {queueSidecarImage: mirror.example/q}}",
            stock,
        ),
        (
            "config: {deployment: {queue-sidecar-image: mirror.example/q}}",
            "mirror.example/q",
        ),
    ] {
        let scratch = beside_hello(&[&operator(&format!("{{version: '1.22', {fields}}}"))]);
        assert_eq!(queue_proxy(&scratch, "")["image"], want, "{fields}");
    }
}

#[test]
fn a_version_that_is_left_open_is_the_operators_own() {
    let deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: knative-operator\n  namespace: knative-operator\n  labels: {app.kubernetes.io/name: knative-operator, app.kubernetes.io/version: 1.21.4}\n";
    for (spec, want) in [
        ("{}", ":v1.21.3"),
        ("{version: Latest}", ":v1.21.3"),
        ("{version: 1.20.1}", ":v1.20.1"),
    ] {
        let scratch = beside_hello(&[&operator(spec), deployment]);
        let image = queue_proxy(&scratch, "")["image"].clone();
        assert!(image.as_str().unwrap().ends_with(want), "{spec}: {image}");
    }
}

#[test]
fn a_section_is_written_over_the_config_map_and_the_full_name_wins() {
    let both = operator(
        "{config: {defaults: {revision-timeout-seconds: '10'}, config-defaults: {revision-timeout-seconds: '20'}}}",
    );
    let own = timeout(30) + "  container-concurrency: '7'\n";
    let sidecar = queue_proxy(&beside_hello(&[&both, &own]), "");
    let values = ["REVISION_TIMEOUT_SECONDS", "CONTAINER_CONCURRENCY"];
    assert_eq!(
        json!(values.map(|it| variable(&sidecar, it))),
        json!(["20", "7"])
    );
}

#[test]
fn another_products_config_map_of_the_same_name_never_wins() {
    let ours = timeout(60);
    for namespace in ["tekton-pipelines", "knative-eventing", "zoo"] {
        let theirs = in_namespace(namespace, &settings("config-defaults", "a: b"));
        for documents in [[&*ours, &*theirs], [&*theirs, &*ours]] {
            let sidecar = queue_proxy(
                &beside_hello(&documents),
                "hello.yaml --config knative.yaml",
            );
            assert_eq!(
                variable(&sidecar, "REVISION_TIMEOUT_SECONDS"),
                "60",
                "{namespace}"
            );
        }
    }
}
