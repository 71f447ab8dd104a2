//! A Revision that is written by hand.

use super::written::Template;
use crate::api::keys::autoscaling;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation};
use crate::kube::Kind;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A Revision without a Configuration never becomes ready under the default autoscaler",
    reason: "The cluster accepts a Revision that is written by hand, and starts its pods. But Knative's autoscaler \
        needs the name of the Configuration to collect metrics. Without it, the Revision never becomes ready, and no \
        Route can use it.",
    example: Example::check(&[(
        "revision.yaml",
        "\
apiVersion: serving.knative.dev/v1
kind: Revision
metadata:
  name: hello
spec:
  containers:
  - image: registry.example/hello:v1
",
    )]),
    remedy: "Write a Service or a Configuration, with the Revision as its template.",
};

pub(super) fn check(template: &Template, diagnostics: &mut Diagnostics) {
    let parent = template.parent;
    if parent.key.kind == Kind::Revision && template.autoscaler_class() == autoscaling::KPA {
        let message = "this Revision never becomes ready: it has no Configuration, so Knative's autoscaler creates no Metric for it";
        let help = "write a Service or a Configuration, with this Revision as its template";
        diagnostics.warning(Code::LoneRevision, parent.root.at("kind"), message, help);
    }
}
