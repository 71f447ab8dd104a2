//! The labels and annotations that Knative reads and writes.

use crate::go::strconv::parse_float;
use crate::kube::duration::Duration;
use crate::value::{Field, Map};

/// An annotation that users set. Some have several spellings; the first that is present wins.
#[derive(Clone, Copy, Debug)]
pub struct Annotation(pub &'static [&'static str]);

impl Annotation {
    pub fn key(self) -> &'static str {
        self.0[0]
    }

    pub fn get(self, annotations: &Map) -> Option<&str> {
        self.0.iter().find_map(|key| annotations[*key].as_str())
    }

    /// The spelling that is present, and its value.
    pub fn find(self, annotations: &Map) -> Option<(&'static str, &str)> {
        self.0
            .iter()
            .find_map(|key| Some((*key, annotations[*key].as_str()?)))
    }

    /// Whether the value is `enabled`, in any case.
    pub(crate) fn is_enabled(self, annotations: &Map) -> bool {
        self.get(annotations)
            .is_some_and(|value| value.eq_ignore_ascii_case("enabled"))
    }

    pub(crate) fn float(self, annotations: &Map) -> Option<f64> {
        self.get(annotations).and_then(parse_float)
    }

    pub fn duration(self, annotations: &Map) -> Option<Duration> {
        self.get(annotations).and_then(Duration::parse)
    }

    /// The value, unless it is absent or empty.
    pub(crate) fn non_empty(self, annotations: &Map) -> Option<&str> {
        self.get(annotations).filter(|value| !value.is_empty())
    }

    pub fn field<'a>(self, annotations: Field<'a>) -> Option<Field<'a>> {
        self.0.iter().find_map(|key| annotations.get(key))
    }
}

pub(crate) const SERVICE: &str = "serving.knative.dev/service";
pub(crate) const SERVICE_UID: &str = "serving.knative.dev/serviceUID";
pub(crate) const CONFIGURATION: &str = "serving.knative.dev/configuration";
pub(crate) const CONFIGURATION_UID: &str = "serving.knative.dev/configurationUID";
pub(crate) const CONFIGURATION_GENERATION: &str = "serving.knative.dev/configurationGeneration";
pub(crate) const REVISION: &str = "serving.knative.dev/revision";
pub(crate) const REVISION_UID: &str = "serving.knative.dev/revisionUID";
pub(crate) const ROUTE: &str = "serving.knative.dev/route";
pub(crate) const ROUTE_NAMESPACE: &str = "serving.knative.dev/routeNamespace";
pub(crate) const ROUTES: &str = "serving.knative.dev/routes";
pub(crate) const ROUTING_STATE: &str = "serving.knative.dev/routingState";
pub(crate) const ROUTING_STATE_MODIFIED: &str = "serving.knative.dev/routingStateModified";
pub(crate) const LAST_PINNED: &str = "serving.knative.dev/lastPinned";
pub(crate) const CREATOR: &str = "serving.knative.dev/creator";
pub(crate) const LAST_MODIFIER: &str = "serving.knative.dev/lastModifier";
pub(crate) const DEPLOYMENT_HASH: &str = "serving.knative.dev/deployment-hash";
pub(crate) const MAPPING_UID: &str = "serving.knative.dev/domainMappingUID";
pub(crate) const MAPPING_NAMESPACE: &str = "serving.knative.dev/domainMappingNamespace";
pub(crate) const APP: &str = "app";
pub(crate) const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";
pub(crate) const HOSTNAME: &str = "kubernetes.io/hostname";
pub(crate) const NO_GC: Annotation = Annotation(&["serving.knative.dev/no-gc"]);
pub(crate) const PROGRESS_DEADLINE: Annotation =
    Annotation(&["serving.knative.dev/progress-deadline"]);
pub(crate) const ROLLOUT_DURATION: Annotation = Annotation(&[
    "serving.knative.dev/rollout-duration",
    "serving.knative.dev/rolloutDuration",
]);
pub(crate) const POD_DRY_RUN: Annotation = Annotation(&["features.knative.dev/podspec-dryrun"]);
pub(crate) const POD_INFO: Annotation = Annotation(&["features.knative.dev/queueproxy-podinfo"]);
pub(crate) const FULL_DUPLEX: Annotation = Annotation(&["features.knative.dev/http-full-duplex"]);

/// The values of the label [`ROUTING_STATE`].
pub(crate) mod routing_state {
    /// A Route reaches the Revision.
    pub(crate) const ACTIVE: &str = "active";
    /// It is new, and no Route reaches it yet.
    pub(crate) const PENDING: &str = "pending";
    /// No Route reaches it any more.
    pub(crate) const RESERVE: &str = "reserve";
}

pub(crate) mod autoscaling {
    use super::Annotation;

    pub(crate) const PREFIX: &str = "autoscaling.knative.dev";
    pub(crate) const KPA: &str = "kpa.autoscaling.knative.dev";
    pub(crate) const HPA: &str = "hpa.autoscaling.knative.dev";

    pub(crate) const CLASS: Annotation = Annotation(&["autoscaling.knative.dev/class"]);
    pub(crate) const METRIC: Annotation = Annotation(&["autoscaling.knative.dev/metric"]);
    pub(crate) const TARGET: Annotation = Annotation(&["autoscaling.knative.dev/target"]);
    pub(crate) const WINDOW: Annotation = Annotation(&["autoscaling.knative.dev/window"]);
    pub(crate) const ACTIVATION_SCALE: Annotation =
        Annotation(&["autoscaling.knative.dev/activation-scale"]);
    pub(crate) const MIN_SCALE: Annotation = Annotation(&[
        "autoscaling.knative.dev/min-scale",
        "autoscaling.knative.dev/minScale",
    ]);
    pub(crate) const MAX_SCALE: Annotation = Annotation(&[
        "autoscaling.knative.dev/max-scale",
        "autoscaling.knative.dev/maxScale",
    ]);
    pub(crate) const INITIAL_SCALE: Annotation = Annotation(&[
        "autoscaling.knative.dev/initial-scale",
        "autoscaling.knative.dev/initialScale",
    ]);
    pub(crate) const SCALE_DOWN_DELAY: Annotation = Annotation(&[
        "autoscaling.knative.dev/scale-down-delay",
        "autoscaling.knative.dev/scaleDownDelay",
    ]);
    pub(crate) const POD_RETENTION: Annotation = Annotation(&[
        "autoscaling.knative.dev/scale-to-zero-pod-retention-period",
        "autoscaling.knative.dev/scaleToZeroPodRetentionPeriod",
    ]);
    pub(crate) const ALGORITHM: Annotation = Annotation(&[
        "autoscaling.knative.dev/metric-aggregation-algorithm",
        "autoscaling.knative.dev/metricAggregationAlgorithm",
    ]);
    pub(crate) const UTILIZATION: Annotation = Annotation(&[
        "autoscaling.knative.dev/target-utilization-percentage",
        "autoscaling.knative.dev/targetUtilizationPercentage",
    ]);
    pub(crate) const BURST_CAPACITY: Annotation = Annotation(&[
        "autoscaling.knative.dev/target-burst-capacity",
        "autoscaling.knative.dev/targetBurstCapacity",
    ]);
    pub(crate) const PANIC_WINDOW: Annotation = Annotation(&[
        "autoscaling.knative.dev/panic-window-percentage",
        "autoscaling.knative.dev/panicWindowPercentage",
    ]);
    pub(crate) const PANIC_THRESHOLD: Annotation = Annotation(&[
        "autoscaling.knative.dev/panic-threshold-percentage",
        "autoscaling.knative.dev/panicThresholdPercentage",
    ]);

    /// Whether a class names a custom autoscaler: it has a domain, and is not a typo of one of Knative's classes.
    pub(crate) fn is_own_class(class: &str) -> bool {
        let Some((but_last_label, _)) = class.rsplit_once('.') else {
            return false;
        };
        let is_typo = |known: &str| {
            known.starts_with(class)
                || known.strip_suffix(".dev") == Some(but_last_label)
                || strsim::osa_distance(class, known) <= 2
        };
        !class.ends_with(".knative.dev") && ![KPA, HPA].into_iter().any(is_typo)
    }

    pub(crate) const ALL: [Annotation; 15] = [
        CLASS,
        METRIC,
        TARGET,
        WINDOW,
        ACTIVATION_SCALE,
        MIN_SCALE,
        MAX_SCALE,
        INITIAL_SCALE,
        SCALE_DOWN_DELAY,
        POD_RETENTION,
        ALGORITHM,
        UTILIZATION,
        BURST_CAPACITY,
        PANIC_WINDOW,
        PANIC_THRESHOLD,
    ];
}

pub(crate) mod queue_proxy {
    use super::Annotation;

    pub(crate) const RESOURCE_PERCENTAGE: Annotation = Annotation(&[
        "queue.sidecar.serving.knative.dev/resource-percentage",
        "queue.sidecar.serving.knative.dev/resourcePercentage",
    ]);

    /// One of the two lists in a container's `resources`.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) enum List {
        Requests,
        Limits,
    }

    /// Each with the list and the resource that it sets.
    pub(crate) const RESOURCES: [(Annotation, List, &str); 6] = [
        (
            Annotation(&["queue.sidecar.serving.knative.dev/cpu-resource-request"]),
            List::Requests,
            "cpu",
        ),
        (
            Annotation(&["queue.sidecar.serving.knative.dev/cpu-resource-limit"]),
            List::Limits,
            "cpu",
        ),
        (
            Annotation(&["queue.sidecar.serving.knative.dev/memory-resource-request"]),
            List::Requests,
            "memory",
        ),
        (
            Annotation(&["queue.sidecar.serving.knative.dev/memory-resource-limit"]),
            List::Limits,
            "memory",
        ),
        (
            Annotation(&["queue.sidecar.serving.knative.dev/ephemeral-storage-resource-request"]),
            List::Requests,
            "ephemeral-storage",
        ),
        (
            Annotation(&["queue.sidecar.serving.knative.dev/ephemeral-storage-resource-limit"]),
            List::Limits,
            "ephemeral-storage",
        ),
    ];
}

pub mod networking {
    use super::Annotation;

    pub(crate) const PREFIX: &str = "networking.knative.dev";
    pub(crate) const VISIBILITY: &str = "networking.knative.dev/visibility";
    pub(crate) const CLUSTER_LOCAL: &str = "cluster-local";
    pub(crate) const CERTIFICATE_TYPE: &str = "networking.knative.dev/certificate-type";
    pub(crate) const WILDCARD_DOMAIN: &str = "networking.knative.dev/wildcardDomain";
    pub const ROLLOUT: &str = "networking.internal.knative.dev/rollout";
    pub(crate) const TAG_TO_HOST: &str = "networking.internal.knative.dev/tag-to-host";
    pub(crate) const SERVERLESS_SERVICE: &str = "networking.internal.knative.dev/serverlessservice";
    pub(crate) const SERVICE_TYPE: &str = "networking.internal.knative.dev/serviceType";

    pub(crate) const INGRESS_CLASS: Annotation = Annotation(&[
        "networking.knative.dev/ingress.class",
        "networking.knative.dev/ingress-class",
    ]);
    pub(crate) const CERTIFICATE_CLASS: Annotation = Annotation(&[
        "networking.knative.dev/certificate.class",
        "networking.knative.dev/certificate-class",
    ]);
    pub(crate) const HTTP_PROTOCOL: Annotation = Annotation(&[
        "networking.knative.dev/httpOption",
        "networking.knative.dev/http-protocol",
    ]);
    pub(crate) const DISABLE_TLS: Annotation = Annotation(&[
        "networking.knative.dev/disableAutoTLS",
        "networking.knative.dev/disable-auto-tls",
        "networking.knative.dev/disable-external-domain-tls",
    ]);

    pub const ALL: [Annotation; 4] = [INGRESS_CLASS, CERTIFICATE_CLASS, HTTP_PROTOCOL, DISABLE_TLS];
}

/// Whether a Revision's annotations exempt it from garbage collection.
pub(crate) fn is_kept_for_ever(annotations: &Map) -> bool {
    let value = NO_GC.get(annotations);
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// The names in a `routes` annotation.
pub(crate) fn routes(annotations: &Map) -> impl Iterator<Item = &str> {
    annotations[ROUTES]
        .str()
        .split(',')
        .filter(|name| !name.is_empty())
}

/// The `routes` annotation with `route` added.
pub(crate) fn routes_with(annotations: &Map, route: &str) -> Option<String> {
    join_routes(routes(annotations).chain([route]))
}

/// The `routes` annotation with `route` taken out. None if no name is left.
pub(crate) fn routes_without(annotations: &Map, route: &str) -> Option<String> {
    join_routes(routes(annotations).filter(|name| *name != route))
}

fn join_routes<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut names: Vec<&str> = names.collect();
    if names.is_empty() {
        return None;
    }
    names.sort_unstable();
    names.dedup();
    Some(names.join(","))
}
