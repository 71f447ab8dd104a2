//! What depends on the cluster's settings, known or not.

use crate::common::{HELLO, Scratch, settings};
use crate::kit::{TO_HELLO, hello_with, is_quiet, says_only};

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
