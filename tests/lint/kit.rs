//! Small manifests, and what a run says of them.

use crate::common::{HELLO, Scratch};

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
pub fn says_only(scratch: &Scratch, arguments: &str, words: &[&str]) {
    let lines = said(scratch, arguments);
    assert_eq!(lines.len(), 1, "{lines:#?}");
    assert!(
        words.iter().all(|word| lines[0].contains(word)),
        "{lines:#?}"
    );
}

#[track_caller]
pub fn is_quiet(scratch: &Scratch, arguments: &str) {
    assert_eq!(said(scratch, arguments), [""; 0]);
}

pub fn hello_with(annotations: &str) -> String {
    HELLO.replace(
        "  template:\n",
        &format!("  template:\n    metadata: {{annotations: {{{annotations}}}}}\n"),
    )
}

pub fn trigger(namespace: &str, subscriber: &str) -> String {
    format!(
        "apiVersion: eventing.knative.dev/v1\nkind: Trigger\nmetadata: {{name: orders, namespace: {namespace}}}\n\
         spec:\n  subscriber:\n    {subscriber}\n"
    )
}

pub const BASE: &str = "check --base HEAD";
pub const TO_HELLO: &str = "ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: hello}";
pub const READS_LOGIN: &str =
    "        env: [{name: A, valueFrom: {secretKeyRef: {name: login, key: user}}}]\n";
pub const LOGIN: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: shop}\nstringData: {user: a}\n";
pub const SEALED_LOGIN: &str = "apiVersion: bitnami.com/v1alpha1\nkind: SealedSecret\nmetadata: {name: login, namespace: shop}\n";
