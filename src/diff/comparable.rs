//! The part of an object that a plan can predict.

use crate::api::keys::{self, networking};
use crate::kube::tracking::without_tracking;
use crate::kube::{Kind, LAST_APPLIED, Object};
use crate::value::{Value, omit_empty};

/// Labels and annotations that depend on who applies, and when.
const UNKNOWABLE_KEYS: [&str; 6] = [
    keys::CREATOR,
    keys::LAST_MODIFIER,
    keys::ROUTING_STATE_MODIFIED,
    keys::DEPLOYMENT_HASH,
    LAST_APPLIED,
    "deployment.kubernetes.io/revision",
];

/// The fields of `metadata` that hold an object's identity and history in one cluster.
const SERVER_SET: [&str; 5] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
];

/// An object without what only its cluster knows: its status, its identity and its history.
pub(crate) fn as_manifest(object: &Object) -> Value {
    let mut body = object.body.clone();
    body.remove("status");
    let metadata = body.entry("metadata");
    for field in SERVER_SET {
        metadata.remove(field);
    }
    body
}

/// An object without anything that cannot be known offline, and without the tracking of GitOps tools.
pub(crate) fn comparable(object: &Object) -> Value {
    let mut body = as_manifest(object);
    let metadata = body.entry("metadata");
    metadata.remove("selfLink");
    metadata.remove("finalizers");
    for field in ["labels", "annotations"] {
        metadata.set(field, without_tracking(metadata[field].map()));
    }
    remove_unknowable_keys(metadata);
    // In a Knative object's template the user wrote these keys, and changing one creates a new Revision.
    if !object.key.kind.is_serving()
        && let Some(spec) = body.get_mut("spec")
        && let Some(template) = spec.get_mut("template")
        && let Some(metadata) = template.get_mut("metadata")
    {
        remove_unknowable_keys(metadata);
    }
    for field in set_at_run_time(object) {
        body.entry("spec").remove(field);
    }
    if object.labels().contains(networking::SERVERLESS_SERVICE) {
        body.remove("subsets");
    }
    body
}

fn remove_unknowable_keys(metadata: &mut Value) {
    for field in ["labels", "annotations"] {
        let entries = metadata[field].map();
        let known = entries.without(|key| UNKNOWABLE_KEYS.contains(&key));
        metadata.set(field, omit_empty(known));
    }
}

/// The fields of `spec` that follow the load, or that the cluster allocates.
fn set_at_run_time(object: &Object) -> &'static [&'static str] {
    match object.key.kind {
        Kind::Deployment => &["replicas"],
        Kind::ServerlessService => &["mode", "numActivators"],
        Kind::Service if object.spec()["clusterIP"].str() == "None" => {
            &["clusterIPs", "ipFamilies", "ipFamilyPolicy"]
        }
        Kind::Service => &["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"],
        _ => &[],
    }
}
