//! Which namespaces get a wildcard Certificate. The rules are those of `reconciler/nscert`.

use super::kit::{beside_hello, of_kind, said};
use crate::common::settings;

const NAMESPACE: &str =
    "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop, labels: {tls: shared}}\n";

fn network(selector: &str) -> String {
    let data =
        format!("{{external-domain-tls: Enabled, namespace-wildcard-cert-selector: '{selector}'}}");
    settings("config-network", &data)
}

#[test]
fn a_route_shares_the_certificate_of_a_namespace_that_is_selected() {
    let domain = settings("config-domain", "example.com: ''");
    for (selector, is_selected) in [
        ("", false),
        ("{}", true),
        ("matchLabels: {tls: shared}", true),
        ("matchLabels: {tls: own}", false),
        (
            "matchExpressions: [{key: tls, operator: DoesNotExist}]",
            false,
        ),
        (
            "matchExpressions: [{key: team, operator: NotIn, values: [a]}]",
            true,
        ),
        (
            "matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [shop]}]",
            true,
        ),
        (
            "matchExpressions: [{key: tls, operator: Equals, values: [shared]}]",
            false,
        ),
    ] {
        let scratch = beside_hello(&[NAMESPACE, &domain, &network(selector)]);
        let rendered = scratch.knplan("render hello.yaml knative.yaml -o json");
        let cluster = rendered.exits(0).json();
        let [certificate] = &of_kind(&cluster, "Certificate")[..] else {
            panic!("{selector}: {cluster}");
        };
        let host = if is_selected { "*" } else { "hello" };
        let spec = &certificate["spec"];
        assert_eq!(
            spec["dnsNames"][0],
            format!("{host}.shop.example.com"),
            "{selector}"
        );
        let ingress = &of_kind(&cluster, "Ingress")[0];
        assert_eq!(ingress["spec"]["tls"][0]["secretName"], spec["secretName"]);
    }
}

#[test]
fn the_labels_of_an_absent_namespace_are_called_assumed() {
    let run = beside_hello(&[&network("matchLabels: {tls: shared}")]).knplan("check -o json");
    let notes = said(&run.exits(0), "assumed-settings").concat();
    assert!(
        notes.contains("namespace-wildcard-cert-selector"),
        "{notes}"
    );
}
