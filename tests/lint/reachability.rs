//! Policies, issuers, Brokers and callers that are kept apart from their Services, and the ingresses' settings.

use super::kit::{BASE, TO_HELLO, is_quiet, says_only, trigger};
use crate::common::{HELLO, Scratch};
use crate::tools::require;

const KUSTOMIZATION: &str = "resources: [all.yaml]\n";
const BROKER: &str = "apiVersion: eventing.knative.dev/v1\nkind: Broker\nmetadata: {name: default, namespace: shop}\n";

fn object(api_version: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{{metadata}}}\n{rest}\n")
}

fn network_policy(name: &str, namespace: &str, rules: &str) -> String {
    let metadata = format!("name: {name}, namespace: {namespace}");
    let spec = format!("spec: {{podSelector: {{}}, ingress: {rules}}}");
    object("networking.k8s.io/v1", "NetworkPolicy", &metadata, &spec)
}

fn settings(name: &str, data: &str) -> String {
    let metadata = format!("name: config-{name}, namespace: knative-serving");
    object("v1", "ConfigMap", &metadata, &format!("data: {{{data}}}"))
}

fn issuer(name: &str) -> String {
    object(
        "cert-manager.io/v1",
        "ClusterIssuer",
        &format!("name: {name}"),
        "spec: {selfSigned: {}}",
    )
}

fn two_kustomizations(platform: &str) -> Scratch {
    require("kustomize");
    Scratch::with_commit(&[
        ("app/kustomization.yaml", KUSTOMIZATION),
        ("app/all.yaml", HELLO),
        ("platform/kustomization.yaml", KUSTOMIZATION),
        ("platform/all.yaml", platform),
    ])
}

#[test]
#[ignore = "needs kustomize"]
fn a_change_to_only_a_policy_in_another_kustomization_is_checked() {
    for namespace in ["shop", "knative-serving"] {
        let only_scrapes = "[{ports: [{port: 8080}, {port: 8443}, {port: 9090}]}]";
        let scratch = two_kustomizations(&network_policy("door", namespace, "[{}]"));
        is_quiet(&scratch, "check");
        scratch.write(
            "platform/all.yaml",
            network_policy("door", namespace, only_scrapes),
        );
        for command in [BASE, "diff --base HEAD", "check"] {
            says_only(&scratch, command, &["blocked-connection", "`door`", "8012"]);
        }
    }
}

#[test]
#[ignore = "needs kustomize"]
fn a_policy_that_the_plan_lacks_turns_the_warning_into_a_note() {
    let other =
        HELLO.replace("name: hello", "name: other") + &network_policy("open", "shop", "[{}]");
    let scratch = two_kustomizations(&other);
    scratch.write(
        "app/all.yaml",
        HELLO.to_owned() + &network_policy("closed", "shop", "[]"),
    );
    is_quiet(&scratch, BASE);
    let report = scratch.knplan("check -o json").json();
    let mut found = report["diagnostics"].as_array().unwrap().iter();
    assert!(
        found.any(|it| it["code"] == "blocked-connection"),
        "{report}"
    );
}

#[test]
#[ignore = "needs kustomize"]
fn deleting_an_issuer_or_a_broker_in_another_kustomization_is_checked() {
    let orders = trigger("shop", TO_HELLO);
    let scratch = two_kustomizations(&format!("{orders}---\n{BROKER}{}", issuer("main")));
    let tls = settings("network", "external-domain-tls: Enabled")
        + &settings("certmanager", "issuerRef: 'name: main'");
    scratch.write("knative.yaml", tls);
    scratch.git("add -A");
    scratch.git("commit -qm tls");
    is_quiet(&scratch, "check");
    scratch.write("platform/all.yaml", format!("{orders}---\n{BROKER}"));
    says_only(&scratch, BASE, &["`main`, which this change deletes"]);
    scratch.write("platform/all.yaml", orders + &issuer("main"));
    says_only(&scratch, BASE, &["Broker `default`", "Service `hello`"]);
}

#[test]
fn a_caller_in_another_namespace_is_found_though_it_has_not_changed() {
    let spec = "spec: {containers: [{envFrom: [{configMapRef: {name: urls}}]}]}";
    let caller = object("v1", "Pod", "name: caller, namespace: office", spec);
    let urls = object(
        "v1",
        "ConfigMap",
        "name: urls, namespace: office",
        "data: {URL: 'http://user:hunter2@hello.shop'}",
    );
    let scratch = Scratch::with_commit(&[
        ("shop/hello.yaml", HELLO),
        ("office/pod.yaml", &caller),
        ("office/urls.yaml", &urls),
    ]);
    scratch.write("shop/hello.yaml", HELLO.replace("name: hello", "name: hi"));
    says_only(&scratch, BASE, &["`hello.shop`", "the Pod `caller`"]);
}

#[test]
fn istios_root_namespace_and_mutual_tls_are_checked() {
    let namespaces = object(
        "v1",
        "Namespace",
        "name: shop, labels: {istio-injection: enabled}",
        "",
    ) + &object("v1", "Namespace", "name: knative-serving", "");
    let policy = |kind, namespace, spec| {
        let metadata = format!("name: mesh, namespace: {namespace}");
        object("security.istio.io/v1", kind, &metadata, spec)
    };
    let scratch = Scratch::with_commit(&[("hello.yaml", HELLO), ("namespaces.yaml", &namespaces)]);
    scratch.write(
        "mesh.yaml",
        policy("AuthorizationPolicy", "istio-system", "spec: {}"),
    );
    says_only(&scratch, BASE, &["denied-request", "`mesh`", "/healthz"]);

    let strict = policy(
        "PeerAuthentication",
        "istio-system",
        "spec: {mtls: {mode: STRICT}}",
    );
    scratch.write("mesh.yaml", &strict);
    says_only(&scratch, BASE, &["mutual TLS"]);
    scratch.write(
        "mesh.yaml",
        strict
            + &policy(
                "PeerAuthentication",
                "shop",
                "spec: {mtls: {mode: PERMISSIVE}}",
            ),
    );
    is_quiet(&scratch, BASE);
}

#[test]
fn the_settings_of_the_ingresses_and_of_cert_manager_are_checked() {
    #[rustfmt::skip]
    let cases = [
        ("istio", "external-gateways: '[{name: a, namespace: b, service: c.d}]'", None),
        ("istio", "external-gateways: '[{name: a, service: c.d}]'", Some("refuses")),
        ("istio", "local-gateways: '[]', gateway.a.b: c.d", Some("together with `local-gateways`")),
        ("istio", "_example: 'gateway.knative-ingress-gateway: istio-ingressgateway.istio-system.svc.cluster.local'", None),
        ("istio", "_example: 'gateway.knative-ingress-gateway: front.edge.svc'", Some("`front.edge.svc` inside `_example`")),
        ("gateway", "local-gateways: '[{class: a, gateway: b/c}]'", None),
        ("gateway", "local-gateways: '[{class: a, gateway: c}]'", Some("NAMESPACE/NAME")),
        ("gateway", "external-gateway: '[]'", Some("did you mean `external-gateways`")),
        ("contour", "visibility: 'ExternalIP: {class: a, service: b/c}'", Some("`ClusterLocal`")),
        ("contour", "timeout-policy-idle: infinity", None),
        ("kourier", "stream-idle-timeout: '300'", Some("a duration")),
        ("kourier", "_example: 'enable-proxy-protocol: \"true\"'", Some("inside `_example`")),
        ("certmanager", "_example: 'issuerRef: \"name: mine\"'", Some("`mine` inside `_example`")),
        ("certmanager", "issuerRef: 'name: cert-manager/mine'", Some("not a valid name for an issuer")),
        ("certmanager", "issuerRef: '{kind: AWSPCAIssuer, name: a, group: awspca.cert-manager.io}'", None),
    ];
    for (name, data, words) in cases {
        let scratch = Scratch::new();
        scratch.write("all.yaml", HELLO.to_owned() + &settings(name, data));
        match words {
            Some(words) => says_only(&scratch, "check", &["ignored-setting", words]),
            None => is_quiet(&scratch, "check"),
        }
    }
}

#[test]
fn a_secret_of_another_namespace_cannot_be_named() {
    let spec = format!("spec: {{{TO_HELLO}, tls: {{secretName: edge/wildcard}}}}");
    let metadata = "name: hello.example.org, namespace: shop";
    let mapping = object(
        "serving.knative.dev/v1beta1",
        "DomainMapping",
        metadata,
        &spec,
    );
    let scratch = Scratch::new();
    scratch.write("all.yaml", HELLO.to_owned() + &mapping);
    says_only(&scratch, "check", &["no Secret can have the name"]);
}

#[test]
fn a_change_to_only_eventing_is_named() {
    let scratch = Scratch::with_commit(&[("hello.yaml", HELLO), ("broker.yaml", BROKER)]);
    scratch.git("rm -q broker.yaml");
    let report = scratch.knplan("diff --base HEAD -o json").exits(0).json();
    assert!(
        report["diagnostics"]
            .to_string()
            .contains("touches the Broker `default`"),
        "{report}"
    );
}

#[test]
#[ignore = "needs kustomize"]
fn a_caller_in_the_next_kustomization_is_found_and_one_of_another_cluster_is_not() {
    require("kustomize");
    let spec = "spec: {containers: [{args: ['http://hello.shop']}]}";
    let front = |region: &str| {
        let metadata = format!("name: caller-{region}, namespace: shop");
        HELLO.replace("name: hello", "name: front") + &object("v1", "Pod", &metadata, spec)
    };
    let scratch = Scratch::with_commit(&[]);
    for region in ["eu", "us"] {
        for (app, text) in [("hello", HELLO.to_owned()), ("front", front(region))] {
            scratch.write(&format!("{app}/{region}/kustomization.yaml"), KUSTOMIZATION);
            scratch.write(&format!("{app}/{region}/all.yaml"), text);
        }
    }
    scratch.commit();
    scratch.edit("hello/eu/all.yaml", "name: hello", "name: hi");
    says_only(&scratch, BASE, &["`hello.shop`", "the Pod `caller-eu`"]);

    // The Service has only moved.
    scratch.write("moved/eu/kustomization.yaml", KUSTOMIZATION);
    scratch.write("moved/eu/all.yaml", HELLO);
    is_quiet(&scratch, BASE);
}

#[test]
fn a_policy_outside_the_named_paths_may_admit_the_connection() {
    let closed = HELLO.to_owned() + &network_policy("closed", "shop", "[]");
    let open = network_policy("open", "shop", "[{}]");
    let scratch = Scratch::with_commit(&[("prod/all.yaml", &closed), ("dev/open.yaml", &open)]);
    says_only(&scratch, "check prod", &["blocked-connection"]);
    scratch.write("platform/open.yaml", open);
    is_quiet(&scratch, "check prod");
}
