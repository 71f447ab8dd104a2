//! Small manifests, and knplan's answers as data.

use serde_json::Value as Json;

use crate::common::{HELLO, Run, Scratch};

pub fn operator(spec: &str) -> String {
    format!(
        "apiVersion: operator.knative.dev/v1beta1\nkind: KnativeServing\nmetadata: {{name: knative-serving, namespace: knative-serving}}\nspec: {spec}\n"
    )
}

pub fn in_namespace(namespace: &str, manifest: &str) -> String {
    manifest.replace(
        "namespace: knative-serving",
        &format!("namespace: {namespace}"),
    )
}

/// A folder with a plain Service, and these documents in `knative.yaml`.
pub fn beside_hello(documents: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("hello.yaml", HELLO);
    scratch.write("knative.yaml", documents.join("---\n"));
    scratch
}

/// The message and the remedy of each diagnostic with this code, from a run with `-o json`.
pub fn said(run: &Run, code: &str) -> Vec<String> {
    let mut texts = Vec::new();
    for diagnostic in run.json()["diagnostics"].as_array().unwrap() {
        if diagnostic["code"] == code {
            let [message, help] = ["message", "help"].map(|it| diagnostic[it].as_str().unwrap());
            texts.push(format!("{message}: {help}"));
        }
    }
    texts
}

/// The objects of one kind in the JSON that `render` prints.
pub fn of_kind(list: &Json, kind: &str) -> Vec<Json> {
    let items = list["items"].as_array().unwrap().iter();
    items.filter(|it| it["kind"] == kind).cloned().collect()
}

/// The consequences of one type in the JSON that `diff` prints.
pub fn consequences(report: &Json, of_type: &str) -> Vec<Json> {
    let all = report["consequences"].as_array().unwrap().iter();
    all.filter(|it| it["type"] == of_type).cloned().collect()
}
