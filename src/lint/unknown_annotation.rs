//! A label or an annotation that looks like one of Knative's, and is not.

use super::keda;
use super::known_keys::{Entry, Location, describe, feature_flag, nearest_known, split_key};
use super::written::{Written, revision_in};
use crate::admission::autoscaler_class;
use crate::api::keys::{self, autoscaling, networking};
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, nearest, quote};
use crate::settings::history::{POD_DRY_RUN, SERVER_DRY_RUN};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A key looks like one of Knative's, and is not",
    reason: "Labels and annotations are free text, so the cluster accepts nearly any key. A key that is misspelt, \
        or that the release no longer reads, is stored but has no effect: the default still applies. Another common \
        mistake is to write a spec field or a cluster-wide setting as an annotation. The annotations of the KEDA \
        autoscaler extension are accepted under the HPA class.",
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
        autoscaling.knative.dev/min-scael: \"1\"
    spec:
      containers:
      - image: registry.example/hello:v1
",
    )]),
    remedy: "Write the key that the message suggests, or remove it. If another controller reads it, allow this code.",
};

const OWN_PREFIXES: [&str; 5] = [
    autoscaling::PREFIX,
    networking::PREFIX,
    "serving.knative.dev",
    "queue.sidecar.serving.knative.dev",
    "features.knative.dev",
];

/// Fields and settings that people mistake for annotations, each with what to write instead.
#[rustfmt::skip]
const NOT_ANNOTATIONS: [(&[&str], &str); 12] = [
    (&["container-concurrency"], "set the field `containerConcurrency`, beside `containers`"),
    (&["timeout-seconds", "revision-timeout-seconds"], "set the field `timeoutSeconds`, beside `containers`"),
    (&["response-start-timeout-seconds"], "set the field `responseStartTimeoutSeconds`, beside `containers`"),
    (&["idle-timeout-seconds"], "set the field `idleTimeoutSeconds`, beside `containers`"),
    (&["stable-window"], "that name is a key of `config-autoscaler`; a Revision's annotation is `autoscaling.knative.dev/window`"),
    (&["pod-autoscaler-class"], "that name is a key of `config-autoscaler`; a Revision's annotation is `autoscaling.knative.dev/class`"),
    (&["target-concurrency", "container-concurrency-target-default"], "a Revision's annotation is `autoscaling.knative.dev/target`"),
    (&["requests-per-second-target-default"], "a Revision's annotations are `autoscaling.knative.dev/target` and `autoscaling.knative.dev/metric: rps`"),
    (&["container-concurrency-target-percentage"], "a Revision's annotation is `autoscaling.knative.dev/target-utilization-percentage`"),
    (&["enable-scale-to-zero"], "it can be set only in `config-autoscaler`; `autoscaling.knative.dev/min-scale` keeps one Revision above zero"),
    (&["scale-to-zero-grace-period"], "it can be set only in `config-autoscaler`; `autoscaling.knative.dev/scale-to-zero-pod-retention-period` keeps one Revision's last pod longer"),
    (&["max-scale-up-rate", "max-scale-down-rate", "max-scale-limit", "allow-zero-initial-scale", "activator-capacity"], "it can be set only in `config-autoscaler`, for the whole cluster"),
];

pub(super) fn check(parent: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    if entry.key == keys::POD_DRY_RUN.key() {
        check_dry_run(parent, entry, diagnostics);
    } else if keda::reads(entry.key) {
        check_keda(parent, entry, diagnostics);
    } else if entry.read_in.is_none() {
        check_spelling(parent, entry, diagnostics);
    } else if entry.key == networking::VISIBILITY && entry.written_in == Location::RouteLabels {
        check_visibility(entry, diagnostics);
    }
}

fn check_dry_run(parent: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    if !parent.settings.release.is_in(POD_DRY_RUN) {
        let end = POD_DRY_RUN.added_or_removed_in();
        let message = format!(
            "Knative Serving does not read `{}` from {end} on",
            entry.key
        );
        diagnostics.warning(
            Code::UnknownAnnotation,
            entry.field,
            message,
            SERVER_DRY_RUN,
        );
    }
}

fn check_keda(parent: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    let is_for_hpa = revision_in(parent.key.kind, parent.root).is_some_and(|revision| {
        let annotations = revision["metadata"]["annotations"].map();
        autoscaler_class(annotations, parent.settings) == autoscaling::HPA
    });
    if is_for_hpa && entry.written_in == Location::RevisionAnnotations {
        return;
    }
    let message = format!("Knative Serving does not read {}", quote(entry.key));
    let help = format!(
        "the KEDA extension reads it, but only in {} and with the class `{}`",
        describe(Location::RevisionAnnotations, parent.key.kind),
        autoscaling::HPA
    );
    diagnostics.warning(Code::UnknownAnnotation, entry.field, message, help);
}

fn check_visibility(entry: &Entry, diagnostics: &mut Diagnostics) {
    let visibility = entry.field.str();
    if visibility != networking::CLUSTER_LOCAL {
        let message = format!(
            "Knative ignores the visibility {}, so this label makes nothing private",
            quote(visibility)
        );
        let help = "write `cluster-local` to keep it private, or remove the label";
        diagnostics.warning(Code::UnknownAnnotation, entry.field, message, help);
    }
}

fn check_spelling(parent: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    let (prefix, name) = split_key(entry.key);
    if prefix.is_empty() || prefix.ends_with("kubernetes.io") || feature_flag(name).is_some() {
        return;
    }
    // Other Knative projects, such as the client and Eventing, have prefixes of their own.
    let is_own = OWN_PREFIXES.contains(&prefix);
    if !is_own && nearest(prefix, OWN_PREFIXES).is_none() {
        return;
    }
    let help = match (alternative_to(name), nearest_known(name)) {
        (Some(alternative), _) => alternative.into(),
        (_, Some((meant, read_in))) if read_in == entry.written_in => {
            format!("did you mean `{meant}`?")
        }
        (_, Some((meant, read_in))) => format!(
            "did you mean `{meant}`, in {}?",
            describe(read_in, parent.key.kind)
        ),
        _ if is_own => "remove it, unless another controller reads it".into(),
        _ => return,
    };
    let message = format!("Knative Serving does not read {}", quote(entry.key));
    diagnostics.warning(Code::UnknownAnnotation, entry.field, message, help);
}

/// What to write instead of an annotation in `NOT_ANNOTATIONS`. Ignores dashes and case in `name`.
fn alternative_to(name: &str) -> Option<&'static str> {
    let letters = name.replace('-', "");
    let is_same = |other: &&str| other.replace('-', "").eq_ignore_ascii_case(&letters);
    let mut rows = NOT_ANNOTATIONS.into_iter();
    let (_, alternative) = rows.find(|(names, _)| names.iter().any(is_same))?;
    Some(alternative)
}
