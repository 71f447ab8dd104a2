//! A label or an annotation that looks like one of Knative's, and is not.

use super::known_keys::{Entry, Home, describe, feature_flag, nearest_known, split_key};
use super::written::Written;
use crate::api::keys::{self, autoscaling, networking};
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, nearest, quote};
use crate::settings::history::{POD_DRY_RUN, SERVER_DRY_RUN};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A key looks like one of Knative's, and is not",
    reason: "Labels and annotations are free text, so the cluster accepts nearly any key. One that is misspelt, or that \
        the release no longer reads, is stored and has no effect: the default goes on applying.",
    example: Example {
        committed: &[],
        files: &[(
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
        )],
        command: "knplan check",
    },
    remedy: "Write the key that the message suggests, or remove it. If another controller reads it, allow this code.",
};

const OWN_PREFIXES: [&str; 5] = [
    autoscaling::PREFIX,
    networking::PREFIX,
    "serving.knative.dev",
    "queue.sidecar.serving.knative.dev",
    "features.knative.dev",
];

pub(super) fn check(source: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    if entry.key == keys::POD_DRY_RUN.key() {
        check_dry_run(source, entry, diagnostics);
    } else if entry.home.is_none() {
        check_spelling(source, entry, diagnostics);
    } else if entry.key == networking::VISIBILITY && entry.here == Home::RouteLabels {
        check_visibility(entry, diagnostics);
    }
}

fn check_dry_run(source: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    if !source.settings.release.is_in(POD_DRY_RUN) {
        let end = POD_DRY_RUN.turning_point();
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

fn check_visibility(entry: &Entry, diagnostics: &mut Diagnostics) {
    let visibility = entry.field.str();
    if visibility != networking::CLUSTER_LOCAL {
        let message = format!("the visibility {} hides nothing", quote(visibility));
        let help = "write `cluster-local` to keep it private, or remove the label";
        diagnostics.warning(Code::UnknownAnnotation, entry.field, message, help);
    }
}

fn check_spelling(source: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    let (prefix, name) = split_key(entry.key);
    if prefix.is_empty() || prefix.ends_with("kubernetes.io") || feature_flag(name).is_some() {
        return;
    }
    // Other Knative projects, such as the client and Eventing, have prefixes of their own.
    let is_own = OWN_PREFIXES.contains(&prefix);
    if !is_own && nearest(prefix, OWN_PREFIXES).is_none() {
        return;
    }
    let help = match nearest_known(name) {
        Some((meant, home)) if home == entry.here => format!("did you mean `{meant}`?"),
        Some((meant, home)) => format!(
            "did you mean `{meant}`, in {}?",
            describe(home, source.key.kind)
        ),
        None if is_own => "remove it, unless another controller reads it".into(),
        None => return,
    };
    let message = format!("Knative Serving does not read {}", quote(entry.key));
    diagnostics.warning(Code::UnknownAnnotation, entry.field, message, help);
}
