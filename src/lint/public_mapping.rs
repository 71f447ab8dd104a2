//! A DomainMapping that is labelled as private.

use super::known_keys::Entry;
use super::written::Written;
use crate::diagnostic::{Code, Diagnostics, Example, Explanation, quote};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "A DomainMapping is public, whatever its visibility label says",
    reason: "Knative reads `networking.knative.dev/visibility` only on a Service or a Route. A DomainMapping's \
        host is always served by the external gateway, so it exposes its target even if the target is \
        `cluster-local`.",
    example: Example::check(&[(
        "mapping.yaml",
        "\
apiVersion: serving.knative.dev/v1beta1
kind: DomainMapping
metadata:
  name: hello.example.com
  labels:
    networking.knative.dev/visibility: cluster-local
spec:
  ref:
    apiVersion: serving.knative.dev/v1
    kind: Service
    name: hello
",
    )]),
    remedy: "If the host may be public, remove the label. Otherwise remove the DomainMapping, and use the Service's \
        cluster-local address.",
};

/// `entry` is the visibility of a DomainMapping, as a label or as an annotation.
pub(super) fn check(mapping: &Written, entry: &Entry, diagnostics: &mut Diagnostics) {
    let message = format!(
        "Knative ignores the visibility of a DomainMapping, so {} is public",
        quote(&mapping.key.name)
    );
    let help = "remove the label; to stay private, remove the DomainMapping and use the Service's cluster-local address";
    diagnostics.warning(Code::PublicMapping, entry.field, message, help);
}
