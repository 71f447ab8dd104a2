//! An autoscaler class that is not Knative's.

use super::written::Template;
use crate::api::keys::autoscaling::{CLASS, is_own_class};
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, Severity, quote};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "An autoscaler of your own is taken to be installed",
    reason: "Knative's autoscalers leave alone a Revision whose class is not theirs. knplan takes it that the cluster has \
        a controller for the class, which makes the ServerlessService. What else it makes is not in the plan. \
        Without such a controller, the Revision never becomes ready.",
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
        autoscaling.knative.dev/class: queue.autoscaling.example.com
    spec:
      containers:
      - image: registry.example/hello:v1
",
        )],
        command: "knplan check",
    },
    remedy: "See that the autoscaler is installed, and then allow this code.",
};

pub(super) fn check(template: &Template, diagnostics: &mut Diagnostics) {
    if let Some(class) = CLASS.field(template.annotations)
        && is_own_class(class.str())
    {
        let message = format!(
            "the cluster is taken to have an autoscaler of the class {}",
            quote(class.str())
        );
        let help = "knplan cannot predict what it makes. Without it, the Revision waits for ever";
        diagnostics.add(
            Severity::Note,
            Code::AssumedAutoscaler,
            class,
            message,
            help,
        );
    }
}
