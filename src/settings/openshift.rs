//! Detects that OpenShift Serverless's operator, and not Knative's own, manages a KnativeServing.

use crate::kube::Manifest;

const PREFIX: &str = "serverless.openshift.io/";

pub(super) fn is_subscription(manifest: &Manifest) -> bool {
    manifest.body["kind"].str() == "Subscription"
        && manifest.group() == "operators.coreos.com"
        && manifest.body["spec"]["name"].str() == "serverless-operator"
}

pub(super) fn is_marked(knative_serving: &Manifest) -> bool {
    let metadata = &knative_serving.body["metadata"];
    let annotations = metadata["annotations"].map().keys();
    let mut keys = annotations.chain(metadata["labels"].map().keys());
    keys.any(|key| key.starts_with(PREFIX))
}
