//! Kubernetes' own kinds. Builders make them from k8s-openapi's specs. Readiness needs only a few of their fields, and
//! reads those through smaller structs.

use k8s_openapi::api::apps::v1::DeploymentSpec;
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscalerSpec;
use k8s_openapi::api::core::v1::{ContainerStatus, EndpointSubset, ServiceSpec};
use k8s_openapi::apimachinery::pkg::api::resource;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde::{Deserialize, Serialize};

use super::codec::{Encode, is_zero};
use super::metadata::Metadata;
use super::resource::{Resource, Spec, planned};
use super::status::NoFields;
use crate::kube::quantity::Quantity;
use crate::kube::{Kind, Object};
use crate::value::{Text, object};

pub(crate) type Deployment = Resource<DeploymentSpec>;

planned!(DeploymentSpec, kind: Deployment, status: NoFields);

pub(crate) type KubernetesService = Resource<ServiceSpec>;

planned!(ServiceSpec, kind: Service, status: NoFields);

pub(crate) type HorizontalPodAutoscaler = Resource<HorizontalPodAutoscalerSpec>;

planned!(HorizontalPodAutoscalerSpec, kind: HorizontalPodAutoscaler, status: NoFields);

/// The one kind here that has no spec.
pub(crate) struct Endpoints {
    pub metadata: Metadata,
    pub subsets: Option<Vec<EndpointSubset>>,
}

impl Endpoints {
    pub(crate) fn encode(&self) -> Object {
        let key = self.metadata.with_kind(Kind::Endpoints);
        let mut endpoints = Object::new(key, object! { metadata: self.metadata.encode() });
        self.copy_addresses_to(&mut endpoints);
        endpoints
    }

    /// Gives the stored object these addresses.
    pub(crate) fn copy_addresses_to(&self, stored: &mut Object) {
        stored.set("subsets", self.subsets.encode());
    }
}

/// A Deployment as it is read. A StatefulSet and a DaemonSet read the same way.
pub(crate) type Workload = Resource<WorkloadSpec>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WorkloadSpec {
    pub paused: bool,
    pub progress_deadline_seconds: i64,
    pub replicas: Option<i32>,
    pub selector: LabelSelector,
    pub update_strategy: UpdateStrategy,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct UpdateStrategy {
    pub r#type: Text,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WorkloadStatus {
    #[serde(skip_serializing_if = "is_zero")]
    pub available_replicas: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub desired_number_scheduled: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub ready_replicas: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub replicas: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub updated_number_scheduled: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub updated_replicas: i64,
}

impl WorkloadSpec {
    pub(crate) fn wanted_replicas(&self) -> i64 {
        self.replicas.unwrap_or(1).into()
    }
}

planned!(WorkloadSpec, kind: Deployment, status: WorkloadStatus);

/// What an update keeps of a live Deployment's spec.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct KeptDeploymentSpec {
    pub replicas: Option<i32>,
    pub selector: LabelSelector,
    pub template: KeptTemplate,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct KeptTemplate {
    pub metadata: ObjectMeta,
}

/// A Pod as it is read: only its status matters.
pub(crate) type Pod = Resource<UnreadPodSpec>;

#[derive(Clone, Deserialize)]
pub(crate) struct UnreadPodSpec {}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PodStatus {
    pub container_statuses: Vec<ContainerStatus>,
    pub init_container_statuses: Vec<ContainerStatus>,
    pub phase: Text,
    pub reason: Text,
}

impl Spec for UnreadPodSpec {
    type Status = PodStatus;
}

pub(crate) fn quantity(amount: Quantity) -> resource::Quantity {
    resource::Quantity(amount.to_string())
}

/// Selects the objects that have one label.
pub(crate) fn label_selector(key: &str, value: &str) -> LabelSelector {
    LabelSelector {
        match_expressions: None,
        match_labels: Some([(key.into(), value.into())].into()),
    }
}
