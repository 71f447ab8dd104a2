//! What the API server and the operator refuse of a KnativeServing, and what came with 1.24.

use super::kit::{beside_hello, consequences, operator, said};
use crate::common::{HELLO, Scratch};

fn operators_deployment(version: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: knative-operator\n  namespace: knative-operator\n  labels: {{app.kubernetes.io/name: knative-operator, app.kubernetes.io/version: {version}}}\n"
    )
}

#[test]
fn what_the_crd_refuses_is_an_error() {
    for (spec, code) in [
        ("{ingress: {kourier: {enabled: 'true'}}}", "wrong-type"),
        ("{highAvailability: {replicas: 3}}", "unknown-field"),
        (
            "{workloads: [{name: activator, replica: 2}]}",
            "unknown-field",
        ),
        (
            "{workloads: [{name: a, resources: [{container: a, limits: {cpu: 0.5}}]}]}",
            "wrong-type",
        ),
        (
            "{config: {istio: {enable-virtualservice-status: true}}}",
            "wrong-type",
        ),
        ("{autoscaler: {min-scale: '1'}}", "unknown-field"),
        ("{config: [network]}", "wrong-type"),
        ("{patches: []}", "unknown-field"),
    ] {
        let scratch = beside_hello(&[&operator(spec), &operators_deployment("1.23.0")]);
        let run = scratch.knplan("check -o json").exits(3);
        assert_eq!(said(&run, code).len(), 1, "{spec}");
    }
}

#[test]
fn what_stops_the_operator_is_a_warning() {
    let kourier = |options: &str| format!("{{ingress: {{kourier: {{enabled: true, {options}}}}}}}");
    for (spec, is_refused) in [
        ("{version: '1.19'}".into(), true),
        ("{version: '1.20'}".into(), false),
        ("{version: '1.24'}".into(), true),
        (
            "{version: '1.19', manifests: [{URL: 'https://example.com/a.yaml'}]}".into(),
            false,
        ),
        (
            "{controller-custom-certs: {name: ca, type: secret}}".into(),
            true,
        ),
        (kourier("service-type: nodeport"), true),
        (
            kourier("service-type: ClusterIP, service-load-balancer-ip: 203.0.113.7"),
            true,
        ),
        (kourier("service-load-balancer-ip: 203.0.113.7"), false),
        (kourier("http-port: 31080"), true),
        (kourier("service-type: NodePort, http-port: 31080"), false),
    ] {
        let scratch = beside_hello(&[&operator(&spec), &operators_deployment("1.23.0")]);
        let output = scratch.knplan("check").exits(0).screen();
        assert_eq!(
            output.contains("ignores the whole KnativeServing"),
            is_refused,
            "{spec}: {output}"
        );
    }
}

#[test]
fn an_upgrade_that_the_operator_refuses_differs_and_changes_no_object() {
    let own = operators_deployment("1.23.0");
    let spec = |version: &str, domain: &str| {
        let spec = format!("{{version: '{version}', config: {{domain: {{{domain}: ''}}}}}}");
        format!("{}---\n{own}", operator(&spec))
    };
    for (from, to) in [("1.21", "1.23"), ("1.21", ""), ("latest", "1.21")] {
        let repo = Scratch::with_commit(&[
            ("hello.yaml", HELLO),
            ("knative.yaml", &spec(from, "a.example")),
        ]);
        repo.write("knative.yaml", spec(to, "b.example"));
        let run = repo.knplan("diff --base main -o json").exits(1);
        assert!(
            said(&run, "ignored-setting")[0].contains("stays at"),
            "{from} to {to}"
        );
        assert_eq!(
            run.json()["changes"],
            serde_json::json!([]),
            "{from} to {to}"
        );
        assert!(consequences(&run.json(), "restart").is_empty());
        assert!(run.stdout.contains("b.example"));
    }
}

#[test]
fn the_settings_are_those_that_the_operator_writes() {
    let patch = |kind: &str, content: &str| {
        format!(
            "{{version: '1.24', config: {{domain: {{old.example: ''}}}}, patches: [{{target: {{apiVersion: v1, kind: ConfigMap, name: config-domain}}, patch: {{type: {kind}, content: '{content}'}}}}]}}"
        )
    };
    for (spec, wanted) in [
        (
            "{config: {config-domain: null, domain: {a.example: ''}}}".into(),
            "hello.shop.a.example",
        ),
        (
            "{config: {domain: {a.example: '', z.example: null}}}".into(),
            "hello.shop.a.example",
        ),
        (
            "{security: {securityGuard: {enabled: true}}}".into(),
            "security-guard/cmd/queue@",
        ),
        (
            "{security: {securityGuard: {enabled: true}}}".into(),
            "audience: guard-service",
        ),
        (
            patch("merge", r#"data: {old.example: null, a.example: ""}"#),
            "hello.shop.a.example",
        ),
        (
            patch(
                "json",
                "[{op: move, from: /data/old.example, path: /data/a.example}]",
            ),
            "hello.shop.a.example",
        ),
    ] {
        let rendered = beside_hello(&[&operator(&spec)]).knplan("render").exits(0);
        assert!(rendered.stdout.contains(wanted), "{spec}");
    }
}

#[test]
fn the_ingress_of_a_mapping_with_direct_traffic_is_not_predicted() {
    let mapping = "apiVersion: serving.knative.dev/v1beta1\nkind: DomainMapping\nmetadata: {name: a.example, namespace: shop}\nspec: {ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: hello}}\n";
    for (version, flag, warnings) in [
        ("1.24", "Enabled", 1),
        ("1.24", "Disabled", 0),
        ("1.23", "Enabled", 0),
    ] {
        let config = format!(
            "features: {{domainmapping-direct-route-traffic: {flag}}}, network: {{autocreate-cluster-domain-claims: 'true'}}"
        );
        let serving = operator(&format!("{{version: '{version}', config: {{{config}}}}}"));
        let run = beside_hello(&[&serving, mapping])
            .knplan("check -o json")
            .exits(0);
        assert_eq!(
            said(&run, "unknown-release").len(),
            warnings,
            "{version} {flag}"
        );
    }
}
