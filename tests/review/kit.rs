//! Helpers for the review tests.

use crate::common::{HELLO, Scratch};

pub const MAPPING: &str = "\
---
apiVersion: serving.knative.dev/v1beta1
kind: DomainMapping
metadata: {name: hello.example.com, namespace: shop}
spec:
  ref: {apiVersion: serving.knative.dev/v1, kind: Service, name: hello}
";

/// The plain Service with more lines in its container.
pub fn hello_with(lines: &str) -> String {
    let indented = lines.lines().map(|line| format!("        {line}\n"));
    HELLO.to_owned() + &indented.collect::<String>()
}

/// A Service of this name, with these annotations on its template.
pub fn annotated(name: &str, annotations: &str) -> String {
    let template = format!("  template:\n    metadata:\n      annotations: {{{annotations}}}\n");
    let text = HELLO.replace("name: hello", &format!("name: {name}"));
    format!("---\n{}", text.replace("  template:\n", &template))
}

/// A repository in which `in.yaml` is edited.
pub fn edited(before: &str, after: &str) -> Scratch {
    let scratch = Scratch::with_commit(&[("in.yaml", before)]);
    scratch.write("in.yaml", after);
    scratch
}

pub fn text(scratch: &Scratch) -> String {
    scratch.knplan("diff --base main").stdout
}

pub fn markdown(scratch: &Scratch, flags: &str) -> String {
    let arguments = format!("diff --base main -o markdown {flags}");
    scratch.knplan(&arguments).stdout
}
