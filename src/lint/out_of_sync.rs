//! Fields that Argo CD would show as OutOfSync for ever.
//!
//! For a custom resource, Argo CD reduces the live object to the fields of the manifest, and compares the two as plain
//! JSON. A default that the webhook adds is harmless. A field that the webhook drops or normalizes never matches.

use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, quote};
use crate::kube::{IgnoredFields, ManagedBy, Object};
use crate::value::{FieldPath, Step, Value};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "Knative drops or normalizes a field, so Argo CD never sees the object as synced",
    reason: "Argo CD compares each field of the manifest with the live object, as plain JSON. Knative's webhook drops \
        empty fields such as `value: \"\"`, and stores `cpu: 0.5` as `500m`. Those never match, so the Application \
        stays OutOfSync.",
    example: Example::check(&[
        (
            "application.yaml",
            "\
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: hello
spec:
  source:
    repoURL: https://git.example/deploy.git
    path: app
  destination:
    name: in-cluster
    namespace: default
",
        ),
        (
            "app/service.yaml",
            service![
                "        resources:",
                "          requests:",
                "            cpu: 0.5",
            ],
        ),
    ]),
    remedy: "Write the field as Knative stores it, or list it under the Application's `ignoreDifferences`.",
};

/// `stored` is `written` after admission.
pub(crate) fn check(
    written: &Object,
    stored: &Object,
    managed_by: &ManagedBy,
    diagnostics: &mut Diagnostics,
) {
    if !managed_by.deployer.compares_as_json(written) {
        return;
    }
    let mut paths = Vec::new();
    find_mismatches(
        written.spec(),
        stored.spec(),
        &mut FieldPath::of(&["spec"]),
        &mut paths,
    );
    if paths.is_empty() {
        return;
    }
    let ignored = IgnoredFields::of(managed_by.deployer.ignored_differences(), written);
    for path in paths {
        if !ignored.cover(&path) {
            warn(
                path.follow(written),
                path.follow(stored),
                path.clone(),
                diagnostics,
            );
        }
    }
}

fn find_mismatches(
    written: &Value,
    stored: &Value,
    path: &mut FieldPath,
    paths: &mut Vec<FieldPath>,
) {
    match written {
        Value::Map(map) if !map.is_empty() || stored.is_map() => {
            for (key, inner) in map.iter() {
                path.0.push(Step::Key(key.clone()));
                find_mismatches(inner, &stored[key.as_str()], path, paths);
                path.0.pop();
            }
        }
        Value::List(items) if !items.is_empty() && items.len() == stored.items().len() => {
            for (index, item) in items.iter().enumerate() {
                path.0.push(Step::Index(index));
                find_mismatches(item, &stored[index], path, paths);
                path.0.pop();
            }
        }
        // A merge patch drops a null, except inside a list, which it copies unchanged.
        Value::Null if is_in_a_list(path) => paths.push(path.clone()),
        Value::Null => {}
        _ if written != stored => paths.push(path.clone()),
        _ => {}
    }
}

fn is_in_a_list(path: &FieldPath) -> bool {
    path.0.iter().any(|step| matches!(step, Step::Index(_)))
}

fn warn(written: &Value, stored: &Value, path: FieldPath, diagnostics: &mut Diagnostics) {
    let field = quote(&format!("{}: {written}", path.last_key()));
    let is_respelt =
        written.exists() && !matches!(stored, Value::Null | Value::List(_) | Value::Map(_));
    let (what_happens, remedy) = if is_respelt {
        let stored = quote(&stored.to_string());
        (
            format!("stores {field} as {stored}"),
            format!("write {stored}"),
        )
    } else {
        (format!("does not keep {field}"), "remove the field".into())
    };
    let message =
        format!("Knative {what_happens}, so Argo CD will always show this object as OutOfSync");
    let help = format!("{remedy}, or list it under the Application's `ignoreDifferences`");
    diagnostics.warning(Code::OutOfSync, path, message, help);
}
