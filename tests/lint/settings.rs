//! What depends on the cluster's settings, known or not.

use super::kit::{TO_HELLO, hello_with, is_quiet, says_only};
use crate::common::{HELLO, Scratch, settings};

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
fn a_gateways_timer_cuts_a_timeout_short() {
    for (config_map, key, own) in [
        (
            "config-kourier",
            "stream-idle-timeout",
            "timeoutSeconds: 120\n      idleTimeoutSeconds: 60",
        ),
        (
            "config-contour",
            "timeout-policy-response",
            "timeoutSeconds: 60",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("gateway.yaml", settings(config_map, &format!("{key}: 1m")));
        scratch.write("hello.yaml", format!("{HELLO}      timeoutSeconds: 120\n"));
        says_only(&scratch, "check", &["after 60 seconds", key]);
        scratch.write("hello.yaml", format!("{HELLO}      {own}\n"));
        is_quiet(&scratch, "check");
    }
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
fn a_typo_in_the_class_is_not_a_custom_autoscaler() {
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
fn the_clusters_initial_scale_outranks_a_maximum() {
    let scratch = Scratch::new();
    scratch.write(
        "in.yaml",
        hello_with("autoscaling.knative.dev/max-scale: '2'"),
    );
    scratch.write(
        "knative.yaml",
        settings("config-autoscaler", "initial-scale: '3'"),
    );
    says_only(
        &scratch,
        "check",
        &["`config-autoscaler` is 3", "starts 3 pods"],
    );
    scratch.edit("knative.yaml", "'3'", "'2'");
    is_quiet(&scratch, "check");
}

#[test]
fn pod_info_is_ignored_only_if_its_flag_is_known_to_be_disabled() {
    let scratch = Scratch::new();
    scratch.write(
        "in.yaml",
        hello_with("features.knative.dev/queueproxy-podinfo: enabled"),
    );
    is_quiet(&scratch, "check");
    let gate = "queueproxy.mount-podinfo";
    scratch.write(
        "knative.yaml",
        settings("config-features", &format!("{gate}: disabled")),
    );
    says_only(&scratch, "check", &["warning[ignored-setting]", gate]);
    scratch.edit("knative.yaml", "disabled", "allowed");
    is_quiet(&scratch, "check");
}

#[test]
fn a_percentage_needs_resources_on_the_revision() {
    let scratch = Scratch::new();
    scratch.write(
        "in.yaml",
        hello_with("queue.sidecar.serving.knative.dev/resource-percentage: '20'"),
    );
    says_only(
        &scratch,
        "check",
        &["with default settings", "no CPU or memory"],
    );
    scratch.write(
        "knative.yaml",
        settings("config-defaults", "revision-cpu-request: 400m"),
    );
    is_quiet(&scratch, "check");
}

#[test]
fn a_services_ingress_class_must_be_installed() {
    let annotated = "  annotations: {networking.knative.dev/ingress-class: istio.ingress.networking.knative.dev}\nspec:\n  template";
    let scratch = Scratch::new();
    scratch.write("in.yaml", HELLO.replace("spec:\n  template", annotated));
    is_quiet(&scratch, "check");
    scratch.write(
        "knative.yaml",
        "apiVersion: operator.knative.dev/v1beta1\nkind: KnativeServing\nmetadata: {name: a, namespace: knative-serving}\n\
         spec: {ingress: {kourier: {enabled: true}}, config: {network: {ingress-class: kourier.ingress.networking.knative.dev}}}\n",
    );
    says_only(&scratch, "check", &["does not enable `istio`"]);
    scratch.write("istio.yaml", settings("config-istio", "{}"));
    is_quiet(&scratch, "check");
}

#[test]
fn a_service_does_not_find_its_own_pods_by_its_name() {
    let term = "topologyKey: zone, labelSelector: {matchLabels: {app: hello}}";
    let by_expression = "topologyKey: zone, labelSelector: {matchExpressions: [{key: app, operator: In, values: [hello]}]}";
    for field in [
        format!(
            "topologySpreadConstraints: [{{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, {term}}}]"
        ),
        format!(
            "affinity: {{podAntiAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 1, podAffinityTerm: {{{by_expression}}}}}]}}}}"
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("in.yaml", format!("{HELLO}      {field}\n"));
        let check = "check --allow assumed-gate";
        says_only(
            &scratch,
            check,
            &["warning[rewritten-name]", "`app: hello`"],
        );
        scratch.edit(
            "in.yaml",
            "  template:\n",
            "  template:\n    metadata: {labels: {app: hello}}\n",
        );
        is_quiet(&scratch, check);
    }
}
