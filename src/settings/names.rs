//! The names of the ConfigMaps that Knative Serving and its ingresses read.

pub(super) const PREFIX: &str = "config-";

pub(super) const AUTOSCALER: &str = "config-autoscaler";
pub(crate) const CONFIG_GC: &str = "config-gc";
pub(super) const DEPLOYMENT: &str = "config-deployment";
pub(super) const DOMAIN: &str = "config-domain";
pub(super) const FEATURES: &str = "config-features";
const LOGGING: &str = "config-logging";
pub(super) const NETWORK: &str = "config-network";
pub(super) const OBSERVABILITY: &str = "config-observability";
pub(super) const TRACING: &str = "config-tracing";
pub(super) const CERT_MANAGER: &str = "config-certmanager";
pub(super) const LEADER_ELECTION: &str = "config-leader-election";

/// The key of `config-deployment` that names the queue-proxy's image, and its older spelling.
pub(super) const QUEUE_IMAGE: &str = "queue-sidecar-image";
pub(super) const LEGACY_QUEUE_IMAGE: &str = "queueSidecarImage";

/// The ConfigMaps that every plan depends on. If the input has any of them, the cluster's settings count as known.
pub(super) const CENTRAL: [&str; 8] = [
    AUTOSCALER,
    "config-defaults",
    DEPLOYMENT,
    DOMAIN,
    FEATURES,
    LOGGING,
    NETWORK,
    OBSERVABILITY,
];

/// The rest of what a release of Knative Serving installs.
const OTHERS: [&str; 4] = [CONFIG_GC, TRACING, CERT_MANAGER, LEADER_ELECTION];

/// Eventing, Tekton and other users of Knative's libraries have ConfigMaps with the same names and keys.
pub(super) const COMMON: [&str; 4] = [LOGGING, OBSERVABILITY, TRACING, LEADER_ELECTION];

/// An ingress that the operator can install.
pub(super) struct KnownIngress {
    /// Its field in the `spec.ingress` of a KnativeServing.
    pub field: &'static str,
    pub class: &'static str,
    pub config_map: &'static str,
}

pub(super) const ISTIO: KnownIngress = KnownIngress {
    field: "istio",
    class: "istio.ingress.networking.knative.dev",
    config_map: "config-istio",
};
pub(super) const KOURIER: KnownIngress = KnownIngress {
    field: "kourier",
    class: "kourier.ingress.networking.knative.dev",
    config_map: "config-kourier",
};
pub(super) const CONTOUR: KnownIngress = KnownIngress {
    field: "contour",
    class: "contour.ingress.networking.knative.dev",
    config_map: "config-contour",
};
pub(super) const GATEWAY_API: KnownIngress = KnownIngress {
    field: "gateway-api",
    class: "gateway-api.ingress.networking.knative.dev",
    config_map: "config-gateway",
};
pub(super) const INGRESSES: [KnownIngress; 4] = [ISTIO, KOURIER, CONTOUR, GATEWAY_API];

/// Whether knplan predicts the effect of this ConfigMap. For any other, it only reports which keys change.
pub(crate) fn is_modelled(name: &str) -> bool {
    CENTRAL.contains(&name) || matches!(name, CONFIG_GC | TRACING)
}

/// Like [`is_modelled`], but without the names that other products use too.
pub(crate) fn is_unique_to_serving(name: &str) -> bool {
    is_modelled(name) && !COMMON.contains(&name)
}

/// Whether Knative Serving itself, and not an ingress, reads the ConfigMap of this name.
pub(super) fn is_read_by_serving(name: &str) -> bool {
    CENTRAL.contains(&name) || OTHERS.contains(&name)
}

pub(crate) fn all() -> impl Iterator<Item = &'static str> {
    let of_ingresses = INGRESSES.map(|ingress| ingress.config_map);
    CENTRAL.into_iter().chain(OTHERS).chain(of_ingresses)
}

pub(super) fn without_prefix(name: &str) -> &str {
    name.strip_prefix(PREFIX).unwrap_or(name)
}
