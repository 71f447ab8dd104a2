//! The kinds of object that take part in a plan.

macro_rules! kinds {
    ($($variant:ident = $api_version:literal $name:literal,)*) => {
        /// In the order in which they are printed: owners before what they own.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($variant,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(crate) fn api_version(self) -> &'static str {
                match self {
                    $(Self::$variant => $api_version,)*
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

kinds! {
    KnativeService = "serving.knative.dev/v1" "Service",
    Configuration = "serving.knative.dev/v1" "Configuration",
    Revision = "serving.knative.dev/v1" "Revision",
    Route = "serving.knative.dev/v1" "Route",
    DomainMapping = "serving.knative.dev/v1beta1" "DomainMapping",
    Deployment = "apps/v1" "Deployment",
    Image = "caching.internal.knative.dev/v1alpha1" "Image",
    PodAutoscaler = "autoscaling.internal.knative.dev/v1alpha1" "PodAutoscaler",
    Metric = "autoscaling.internal.knative.dev/v1alpha1" "Metric",
    HorizontalPodAutoscaler = "autoscaling/v2" "HorizontalPodAutoscaler",
    ServerlessService = "networking.internal.knative.dev/v1alpha1" "ServerlessService",
    Ingress = "networking.internal.knative.dev/v1alpha1" "Ingress",
    Service = "v1" "Service",
    Endpoints = "v1" "Endpoints",
    Certificate = "networking.internal.knative.dev/v1alpha1" "Certificate",
    ClusterDomainClaim = "networking.internal.knative.dev/v1alpha1" "ClusterDomainClaim",
    Namespace = "v1" "Namespace",
    LimitRange = "v1" "LimitRange",
    ResourceQuota = "v1" "ResourceQuota",
    ServiceAccount = "v1" "ServiceAccount",
    ConfigMap = "v1" "ConfigMap",
    Secret = "v1" "Secret",
    PersistentVolumeClaim = "v1" "PersistentVolumeClaim",
    Pod = "v1" "Pod",
    StatefulSet = "apps/v1" "StatefulSet",
    PriorityClass = "scheduling.k8s.io/v1" "PriorityClass",
    RuntimeClass = "node.k8s.io/v1" "RuntimeClass",
    KnativeServing = "operator.knative.dev/v1beta1" "KnativeServing",
}

impl Kind {
    /// The kind of this name in the group of `api_version`, whatever the version.
    pub fn find(api_version: &str, name: &str) -> Option<Self> {
        let is_in_group = |kind: &Self| {
            kind.api_version() == api_version || kind.group() == group_of(api_version)
        };
        let mut kinds = Self::ALL.iter().copied();
        kinds.find(|kind| kind.name() == name && is_in_group(kind))
    }

    pub fn group(self) -> &'static str {
        group_of(self.api_version())
    }

    /// One of the five Knative Serving kinds that users write.
    pub fn is_serving(self) -> bool {
        self <= Self::DomainMapping
    }

    /// A kind that Knative's controllers create as a child, other than the five that users write.
    pub(crate) fn is_child(self) -> bool {
        (Self::Deployment..=Self::Certificate).contains(&self)
    }

    /// A kind that decides which pods a namespace admits.
    pub(crate) fn is_policy(self) -> bool {
        matches!(
            self,
            Self::Namespace | Self::LimitRange | Self::ResourceQuota | Self::ServiceAccount
        )
    }

    /// PriorityClass and RuntimeClass, which are cluster-wide and add fields to pods.
    pub(crate) fn is_class(self) -> bool {
        matches!(self, Self::PriorityClass | Self::RuntimeClass)
    }

    pub(crate) fn is_namespaced(self) -> bool {
        !matches!(self, Self::ClusterDomainClaim | Self::Namespace) && !self.is_class()
    }

    /// The name for messages, in which the two kinds of Service must not be confused.
    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Service => "Kubernetes Service",
            other => other.name(),
        }
    }
}

pub(super) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
