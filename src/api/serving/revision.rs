//! A Revision.

use k8s_openapi::api::core::v1::{Container, ContainerPort, PodSpec};
use serde::{Deserialize, Serialize};

use crate::api::codec::{Decode, DecodeError, decode_field};
use crate::api::conditions::{CONTAINER_HEALTHY, RESOURCES_AVAILABLE};
use crate::api::keys;
use crate::api::resource::{Resource, planned};
use crate::api::revision::{Protocol, ports};
use crate::value::{Text, Value};

pub(crate) type Revision = Resource<RevisionSpec>;

/// A pod's spec, with four more fields beside its own.
#[derive(Clone)]
pub(crate) struct RevisionSpec {
    pub pod: PodSpec,
    pub container_concurrency: Option<i64>,
    pub timeout_seconds: Option<i64>,
    pub response_start_timeout_seconds: Option<i64>,
    pub idle_timeout_seconds: Option<i64>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RevisionStatus {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub container_statuses: Vec<ContainerStatus>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ContainerStatus {
    /// The image, pinned to its digest. Empty in a registry whose tags are not resolved.
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub image_digest: Text,
    pub name: Text,
}

impl Revision {
    /// The generation of its Configuration that it was made for.
    pub(crate) fn configuration_generation(&self) -> Option<i64> {
        let label = self.metadata.label(keys::CONFIGURATION_GENERATION);
        label.parse().ok()
    }
}

impl RevisionSpec {
    /// Whether a container gets the requests: it is the only one, or the one with a port.
    pub(crate) fn serves(&self, container: &Container) -> bool {
        self.pod.containers.len() == 1 || first_port(container).is_some()
    }

    pub(crate) fn serving_container(&self) -> Option<&Container> {
        self.pod.containers.iter().find(|each| self.serves(each))
    }

    /// Each with its place among the containers.
    pub(crate) fn sidecars(&self) -> impl Iterator<Item = (usize, &Container)> {
        let containers = self.pod.containers.iter().enumerate();
        containers.filter(|(_, container)| !self.serves(container))
    }

    pub(crate) fn init_containers(&self) -> &[Container] {
        self.pod.init_containers.as_deref().unwrap_or_default()
    }

    pub(crate) fn user_port(&self) -> i32 {
        match self.serving_container().and_then(first_port) {
            Some(port) if port.container_port != 0 => port.container_port,
            _ => ports::DEFAULT_USER,
        }
    }

    pub(crate) fn protocol(&self) -> Protocol {
        let port = self.serving_container().and_then(first_port);
        let name = port.and_then(|port| port.name.as_deref());
        Protocol::named(name.unwrap_or_default())
    }
}

fn first_port(container: &Container) -> Option<&ContainerPort> {
    container.ports.as_ref()?.first()
}

impl Decode for RevisionSpec {
    fn decode(spec: &Value) -> Result<Self, DecodeError> {
        Ok(Self {
            pod: PodSpec::decode(spec)?,
            container_concurrency: decode_field(spec, "containerConcurrency")?,
            timeout_seconds: decode_field(spec, "timeoutSeconds")?,
            response_start_timeout_seconds: decode_field(spec, "responseStartTimeoutSeconds")?,
            idle_timeout_seconds: decode_field(spec, "idleTimeoutSeconds")?,
        })
    }
}

planned!(RevisionSpec, kind: Revision, status: RevisionStatus, dependents: [RESOURCES_AVAILABLE, CONTAINER_HEALTHY]);
