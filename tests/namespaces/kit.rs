//! Manifests in flow style, and the diagnostics that they get.

use crate::common::{Run, Scratch, knplan_in, repository};

/// Opens every feature gate, and leaves the queue-proxy at its stock size.
pub const OPEN: &str = "--config open.yaml";

/// A Service `hello` whose template has these fields.
pub fn service(template: &str) -> String {
    named_service("hello", template)
}

pub fn named_service(name: &str, template: &str) -> String {
    format!(
        "apiVersion: serving.knative.dev/v1\nkind: Service\nmetadata: {{name: {name}}}\nspec:\n  template: {{{template}}}\n---\n"
    )
}

/// The fields of a template with these annotations, further fields of its pod, and further fields of its container.
pub fn template(annotations: &str, pod: &str, container: &str) -> String {
    format!(
        "metadata: {{annotations: {{{annotations}}}}}, spec: {{containers: [{{name: app, image: registry.example/app:v1, {container}}}], {pod}}}"
    )
}

pub fn with_container(fields: &str) -> String {
    service(&template("", "", fields))
}

pub fn with_min_scale(name: &str, pods: u32) -> String {
    let annotation = format!("autoscaling.knative.dev/min-scale: '{pods}'");
    named_service(name, &template(&annotation, "", ""))
}

pub fn limit_range(items: &str) -> String {
    format!(
        "apiVersion: v1\nkind: LimitRange\nmetadata: {{name: sizes}}\nspec: {{limits: [{items}]}}\n---\n"
    )
}

pub fn quota(spec: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ResourceQuota\nmetadata: {{name: budget}}\nspec: {{{spec}}}\n---\n"
    )
}

/// `labels` are pairs such as `enforce=baseline`, with spaces between them.
pub fn namespace(labels: &str) -> String {
    let mut text =
        String::from("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: default\n  labels:\n");
    for label in labels.split(' ') {
        text += &format!(
            "    pod-security.kubernetes.io/{}\n",
            label.replace('=', ": ")
        );
    }
    text + "---\n"
}

pub fn check(manifests: &str, flags: &str) -> Run {
    let folder = repository().join("fixtures/recorded/config");
    knplan_in(
        &folder,
        &format!("check - -o json {flags}"),
        manifests.as_bytes(),
    )
}

/// `command` on the change from `base` to `head`.
pub fn on_change(base: &str, head: &str, command: &str) -> Run {
    let scratch = Scratch::with_commit(&[("app.yaml", base)]);
    scratch.write("app.yaml", head);
    scratch.knplan(&format!("{command} --base HEAD -o json"))
}

pub fn check_change(base: &str, head: &str) -> Run {
    on_change(base, head, "check --default-settings")
}

/// The manifests against a dump that has what the `applied` ones made, and the `others`.
pub fn check_live(applied: &str, others: &str, manifests: &str) -> Run {
    check_live_with("--default-settings", applied, others, manifests)
}

pub fn check_live_with(flags: &str, applied: &str, others: &str, manifests: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write("applied.yaml", applied);
    let rendered = scratch.knplan("render --all --default-settings applied.yaml");
    scratch.write("dump.yaml", format!("{others}{}", rendered.stdout));
    scratch.write("app.yaml", manifests);
    scratch.knplan(&format!("check app.yaml --live dump.yaml -o json {flags}"))
}

impl Run {
    /// Fails the test unless there is one warning or error for each of `wanted`, in any order.
    ///
    /// Each lists, with ` | ` between them, pieces of `SEVERITY[CODE] FIELD MESSAGE HELP`.
    #[track_caller]
    pub fn finds(&self, case: &str, wanted: &[&str]) {
        let mut found = Vec::new();
        for diagnostic in self.json()["diagnostics"].as_array().unwrap() {
            let [severity, code, field, message, help] =
                ["severity", "code", "field", "message", "help"]
                    .map(|key| diagnostic[key].as_str().unwrap_or_default());
            if severity != "note" {
                found.push(format!("{severity}[{code}] {field} {message} {help}"));
            }
        }
        assert_eq!(found.len(), wanted.len(), "{case}: {found:#?}");
        for pieces in wanted {
            let fits = |text: &String| pieces.split(" | ").all(|piece| text.contains(piece));
            assert!(
                found.iter().any(fits),
                "{case}: no {pieces:?} in {found:#?}"
            );
        }
        let has_error = found.iter().any(|text| text.starts_with("error"));
        assert_eq!(self.code, if has_error { 3 } else { 0 }, "{case}");
    }
}
