//! One of Knative's keys, in a place where nothing reads it.

use super::known_keys::{
    Entry, Location, describe, feature_flag, in_right_location, is_read_on_pods, split_key,
};
use super::written::Written;
use crate::api::keys;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, quote};
use crate::kube::Kind;
use crate::settings::history::POD_DRY_RUN;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A Knative label or annotation is in a place where it has no effect",
    reason: "A Service has two sets of labels and annotations. The top-level set goes to its Route, and the set in \
        `spec.template` goes to each Revision. Knative reads each key in one of these four places, and ignores it in \
        the others. Keys that Istio, Linkerd, Dapr and similar tools read on a pod must be in the template too. \
        Feature flags are read only from `config-features`. A selector in `config-domain` matches only top-level \
        labels. There is no warning if the key is also in the right place with the same value.",
    example: Example::check(&[(
        "service.yaml",
        "\
apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: hello
spec:
  template:
    metadata:
      annotations:
        serving.knative.dev/rollout-duration: 300s
    spec:
      containers:
      - image: registry.example/hello:v1
",
    )]),
    remedy: "Move the key to the place that the message names.",
};

pub(super) fn check(parent: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    if entry.key == keys::POD_DRY_RUN.key() {
        check_dry_run(parent, entry, diagnostics);
        return;
    }
    match entry.read_in {
        Some(read_in) if read_in != entry.written_in => {
            check_known_key(parent, entry, read_in, diagnostics)
        }
        Some(_) => {}
        None if is_read_on_pods(entry.key) => check_pod_key(parent, entry, diagnostics),
        None => check_feature_flag(entry, diagnostics),
    }
}

fn check_known_key(
    parent: &Written,
    entry: &Entry,
    read_in: Location,
    diagnostics: &mut Diagnostics,
) {
    let place = describe(read_in, parent.key.kind);
    let help = match in_right_location(parent, entry.key) {
        Some(read) if *read == *entry.field => return,
        Some(read) => format!(
            "remove it; Knative uses the value {} from {place}",
            quote(read.str())
        ),
        None => format!("move it to {place}"),
    };
    let message = format!("{} has no effect here", quote(entry.key));
    diagnostics.warning(Code::MisplacedAnnotation, entry.field, message, help);
}

/// Warns of a misplaced label that would select another domain if it were in the top-level `metadata.labels`.
pub(super) fn check_domain_labels(parent: &Written, diagnostics: &mut Diagnostics) {
    let settings = parent.settings;
    let has_route = matches!(parent.key.kind, Kind::KnativeService | Kind::Route);
    // Selectors that are inferred from a dump are only placeholders.
    if !has_route
        || !settings.domains.has_selectors()
        || settings.config_maps.get("config-domain").is_none()
    {
        return;
    }
    let own = parent.root.at("metadata");
    let template = parent.root.at("spec").at("template").at("metadata");
    let mut labels = own["labels"].map().clone();
    if parent.key.kind == Kind::KnativeService {
        labels.set(keys::SERVICE, parent.key.name.clone());
    }
    for place in [
        own.at("annotations"),
        template.at("labels"),
        template.at("annotations"),
    ] {
        if let Some((domain, key)) = settings.domains.domain_with_labels(&labels, place.map())
            && let Some(field) = place.get(key)
        {
            let message = format!(
                "the selector in `config-domain` does not see the label {} here, so the domain is {}, and not {}",
                quote(key),
                quote(settings.domains.for_labels(&labels)),
                quote(domain)
            );
            let help = "to get that domain, add the label to the top-level `metadata.labels`";
            diagnostics.warning(Code::MisplacedAnnotation, field, message, help);
            return;
        }
    }
}

/// This is the only annotation that belongs on the Service or Configuration itself, and only old releases read it.
fn check_dry_run(parent: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    let is_in_right_location =
        matches!(parent.key.kind, Kind::KnativeService | Kind::Configuration)
            && parent.root["metadata"]["annotations"][entry.key] == *entry.field;
    if parent.settings.release.is_in(POD_DRY_RUN) && !is_in_right_location {
        let message = format!("`{}` has no effect here", entry.key);
        let help =
            "move it to the top-level `metadata.annotations` of the Service or Configuration";
        diagnostics.warning(Code::MisplacedAnnotation, entry.field, message, help);
    }
}

fn check_pod_key(parent: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    let template = &parent.root["spec"]["template"];
    let is_in = |map: &str| template["metadata"][map].map().contains(entry.key);
    if !template.exists() || is_in("annotations") || is_in("labels") {
        return;
    }
    let is_label = entry.field.path().after(&["metadata", "labels"]).is_some();
    let map = if is_label { "labels" } else { "annotations" };
    let message = format!(
        "{} has an effect only on pods, and Knative does not copy it to them from here",
        quote(entry.key)
    );
    let help = format!("move it to `spec.template.metadata.{map}`");
    diagnostics.warning(Code::MisplacedAnnotation, entry.field, message, help);
}

fn check_feature_flag(entry: &Entry, diagnostics: &mut Diagnostics) {
    let (_, name) = split_key(entry.key);
    if let Some(flag) = feature_flag(name) {
        let message = "a feature flag cannot be turned on from a manifest";
        let help = format!("set `{flag}: enabled` in the ConfigMap `config-features`");
        diagnostics.warning(Code::MisplacedAnnotation, entry.field, message, help);
    }
}
