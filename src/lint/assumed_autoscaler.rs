//! An autoscaler class that is not Knative's.

use super::written::Template;
use crate::api::keys::autoscaling::{CLASS, is_own_class};
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, Severity, quote};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A custom autoscaler is assumed to be installed",
    reason: "Knative's autoscalers ignore a Revision of another class. knplan assumes that the cluster has a \
        controller for that class, and that this controller creates the ServerlessService. Anything else that it \
        creates is not in the plan. Without such a controller, the Revision never becomes ready.",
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
        autoscaling.knative.dev/class: queue.autoscaling.example.com
    spec:
      containers:
      - image: registry.example/hello:v1
",
    )]),
    remedy: "Make sure that the autoscaler is installed, and then allow this code.",
};

pub(super) fn check(template: &Template, diagnostics: &mut Diagnostics) {
    if let Some(class) = CLASS.field(template.annotations)
        && is_own_class(class.str())
    {
        let message = format!(
            "the cluster is assumed to have an autoscaler of the class {}",
            quote(class.str())
        );
        let help = "knplan cannot predict what that autoscaler creates. Without it, the Revision never becomes ready";
        diagnostics.add(
            Severity::Note,
            Code::AssumedAutoscaler,
            class,
            message,
            help,
        );
    }
}
