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
    pub fn is_enabled(self, annotations: &Map) -> bool {
        self.get(annotations)
            .is_some_and(|value| value.eq_ignore_ascii_case("enabled"))
    }

    pub fn float(self, annotations: &Map) -> Option<f64> {
        self.get(annotations).and_then(parse_float)
    }

    pub fn duration(self, annotations: &Map) -> Option<Duration> {
        self.get(annotations).and_then(Duration::parse)
    }

    /// The value, unless it is absent or empty.
    pub fn non_empty(self, annotations: &Map) -> Option<&str> {
        self.get(annotations).filter(|value| !value.is_empty())
    }

    pub fn field<'a>(self, annotations: Field<'a>) -> Option<Field<'a>> {
        self.0.iter().find_map(|key| annotations.get(key))
    }
}

pub const SERVICE: &str = "serving.knative.dev/service";
pub const SERVICE_UID: &str = "serving.knative.dev/serviceUID";
pub const CONFIGURATION: &str = "serving.knative.dev/configuration";
pub const CONFIGURATION_UID: &str = "serving.knative.dev/configurationUID";
pub const CONFIGURATION_GENERATION: &str = "serving.knative.dev/configurationGeneration";
pub const REVISION: &str = "serving.knative.dev/revision";
pub const REVISION_UID: &str = "serving.knative.dev/revisionUID";
pub const ROUTE: &str = "serving.knative.dev/route";
pub const ROUTE_NAMESPACE: &str = "serving.knative.dev/routeNamespace";
pub const ROUTES: &str = "serving.knative.dev/routes";
pub const ROUTING_STATE: &str = "serving.knative.dev/routingState";
pub const ROUTING_STATE_MODIFIED: &str = "serving.knative.dev/routingStateModified";
pub const LAST_PINNED: &str = "serving.knative.dev/lastPinned";
pub const CREATOR: &str = "serving.knative.dev/creator";
pub const LAST_MODIFIER: &str = "serving.knative.dev/lastModifier";
pub const DEPLOYMENT_HASH: &str = "serving.knative.dev/deployment-hash";
pub const MAPPING_UID: &str = "serving.knative.dev/domainMappingUID";
pub const MAPPING_NAMESPACE: &str = "serving.knative.dev/domainMappingNamespace";
pub const APP: &str = "app";
pub const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const NO_GC: Annotation = Annotation(&["serving.knative.dev/no-gc"]);
pub const PROGRESS_DEADLINE: Annotation = Annotation(&["serving.knative.dev/progress-deadline"]);
pub const ROLLOUT_DURATION: Annotation = Annotation(&[
    "serving.knative.dev/rollout-duration",
    "serving.knative.dev/rolloutDuration",
]);
pub const POD_DRY_RUN: Annotation = Annotation(&["features.knative.dev/podspec-dryrun"]);
pub const POD_INFO: Annotation = Annotation(&["features.knative.dev/queueproxy-podinfo"]);
pub const FULL_DUPLEX: Annotation = Annotation(&["features.knative.dev/http-full-duplex"]);

/// The values of the label [`ROUTING_STATE`].
pub mod routing_state {
    /// A Route reaches the Revision.
    pub const ACTIVE: &str = "active";
    /// It is new, and no Route reaches it yet.
    pub const PENDING: &str = "pending";
    /// No Route reaches it any more.
    pub const RESERVE: &str = "reserve";
}

pub mod autoscaling {
    use super::Annotation;

    pub const PREFIX: &str = "autoscaling.knative.dev";
    pub const KPA: &str = "kpa.autoscaling.knative.dev";
    pub const HPA: &str = "hpa.autoscaling.knative.dev";

    pub const CLASS: Annotation = Annotation(&["autoscaling.knative.dev/class"]);
    pub const METRIC: Annotation = Annotation(&["autoscaling.knative.dev/metric"]);
    pub const TARGET: Annotation = Annotation(&["autoscaling.knative.dev/target"]);
    pub const WINDOW: Annotation = Annotation(&["autoscaling.knative.dev/window"]);
    pub const ACTIVATION_SCALE: Annotation =
        Annotation(&["autoscaling.knative.dev/activation-scale"]);
    pub const MIN_SCALE: Annotation = Annotation(&[
        "autoscaling.knative.dev/min-scale",
        "autoscaling.knative.dev/minScale",
    ]);
    pub const MAX_SCALE: Annotation = Annotation(&[
        "autoscaling.knative.dev/max-scale",
        "autoscaling.knative.dev/maxScale",
    ]);
    pub const INITIAL_SCALE: Annotation = Annotation(&[
        "autoscaling.knative.dev/initial-scale",
        "autoscaling.knative.dev/initialScale",
    ]);
    pub const SCALE_DOWN_DELAY: Annotation = Annotation(&[
        "autoscaling.knative.dev/scale-down-delay",
        "autoscaling.knative.dev/scaleDownDelay",
    ]);
    pub const POD_RETENTION: Annotation = Annotation(&[
        "autoscaling.knative.dev/scale-to-zero-pod-retention-period",
        "autoscaling.knative.dev/scaleToZeroPodRetentionPeriod",
    ]);
    pub const ALGORITHM: Annotation = Annotation(&[
        "autoscaling.knative.dev/metric-aggregation-algorithm",
        "autoscaling.knative.dev/metricAggregationAlgorithm",
    ]);
    pub const UTILIZATION: Annotation = Annotation(&[
        "autoscaling.knative.dev/target-utilization-percentage",
        "autoscaling.knative.dev/targetUtilizationPercentage",
    ]);
    pub const BURST_CAPACITY: Annotation = Annotation(&[
        "autoscaling.knative.dev/target-burst-capacity",
        "autoscaling.knative.dev/targetBurstCapacity",
    ]);
    pub const PANIC_WINDOW: Annotation = Annotation(&[
        "autoscaling.knative.dev/panic-window-percentage",
        "autoscaling.knative.dev/panicWindowPercentage",
    ]);
    pub const PANIC_THRESHOLD: Annotation = Annotation(&[
        "autoscaling.knative.dev/panic-threshold-percentage",
        "autoscaling.knative.dev/panicThresholdPercentage",
    ]);

    /// Whether a class names a custom autoscaler: it has a domain, and is not a typo of one of Knative's classes.
    pub fn is_own_class(class: &str) -> bool {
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

    pub const ALL: [Annotation; 15] = [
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

pub mod queue_proxy {
    use super::Annotation;

    pub const RESOURCE_PERCENTAGE: Annotation = Annotation(&[
        "queue.sidecar.serving.knative.dev/resource-percentage",
        "queue.sidecar.serving.knative.dev/resourcePercentage",
    ]);

    /// One of the two lists in a container's `resources`.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub enum List {
        Requests,
        Limits,
    }

    /// Each with the list and the resource that it sets.
    pub const RESOURCES: [(Annotation, List, &str); 6] = [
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

    pub const PREFIX: &str = "networking.knative.dev";
    pub const VISIBILITY: &str = "networking.knative.dev/visibility";
    pub const CLUSTER_LOCAL: &str = "cluster-local";
    pub const CERTIFICATE_TYPE: &str = "networking.knative.dev/certificate-type";
    pub const WILDCARD_DOMAIN: &str = "networking.knative.dev/wildcardDomain";
    pub const ROLLOUT: &str = "networking.internal.knative.dev/rollout";
    pub const TAG_TO_HOST: &str = "networking.internal.knative.dev/tag-to-host";
    pub const SERVERLESS_SERVICE: &str = "networking.internal.knative.dev/serverlessservice";
    pub const SERVICE_TYPE: &str = "networking.internal.knative.dev/serviceType";

    pub const INGRESS_CLASS: Annotation = Annotation(&[
        "networking.knative.dev/ingress.class",
        "networking.knative.dev/ingress-class",
    ]);
    pub const CERTIFICATE_CLASS: Annotation = Annotation(&[
        "networking.knative.dev/certificate.class",
        "networking.knative.dev/certificate-class",
    ]);
    pub const HTTP_PROTOCOL: Annotation = Annotation(&[
        "networking.knative.dev/httpOption",
        "networking.knative.dev/http-protocol",
    ]);
    pub const DISABLE_TLS: Annotation = Annotation(&[
        "networking.knative.dev/disableAutoTLS",
        "networking.knative.dev/disable-auto-tls",
        "networking.knative.dev/disable-external-domain-tls",
    ]);

    pub const ALL: [Annotation; 4] = [INGRESS_CLASS, CERTIFICATE_CLASS, HTTP_PROTOCOL, DISABLE_TLS];
}

/// Whether a Revision's annotations exempt it from garbage collection.
pub fn is_kept_for_ever(annotations: &Map) -> bool {
    let value = NO_GC.get(annotations);
    value.is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

/// The names in a `routes` annotation.
pub fn routes(annotations: &Map) -> impl Iterator<Item = &str> {
    annotations[ROUTES]
        .str()
        .split(',')
        .filter(|name| !name.is_empty())
}

/// The `routes` annotation with `route` added.
pub fn routes_with(annotations: &Map, route: &str) -> Option<String> {
    join_routes(routes(annotations).chain([route]))
}

/// The `routes` annotation with `route` taken out. None if no name is left.
pub fn routes_without(annotations: &Map, route: &str) -> Option<String> {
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
