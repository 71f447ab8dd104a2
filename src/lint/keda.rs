//! The annotations of knative-extensions/autoscaler-keda. It implements the HPA class, and uses Knative's own prefix.

use super::known_keys::split_key;
use crate::api::keys::autoscaling;
use crate::value::Map;

const NAMES: [&str; 13] = [
    "extra-prometheus-triggers",
    "hpa-scale-down-rules",
    "hpa-scale-up-rules",
    "metric-type",
    "prometheus-address",
    "prometheus-query",
    "scaled-object-auto-create",
    "scaled-object-override",
    "scaling-modifiers",
    "trigger-prometheus-auth-kind",
    "trigger-prometheus-auth-modes",
    "trigger-prometheus-auth-name",
    "trigger-prometheus-name",
];

pub(super) fn reads(key: &str) -> bool {
    let (prefix, name) = split_key(key);
    prefix == autoscaling::PREFIX && NAMES.contains(&name)
}

pub(super) fn is_configured_in(annotations: &Map) -> bool {
    annotations.keys().any(|key| reads(key))
}
