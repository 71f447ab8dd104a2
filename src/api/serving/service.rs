//! A Knative Service.

use serde::{Deserialize, Serialize};

use super::configuration::RevisionTemplate;
use super::route::{Address, TrafficTarget};
use crate::api::codec::{Decode, DecodeError, decode_field};
use crate::api::conditions::{CONFIGURATIONS_READY, ROUTES_READY};
use crate::api::resource::{Resource, planned};
use crate::value::{Text, Value};

pub(crate) type Service = Resource<ServiceSpec>;

#[derive(Clone)]
pub(crate) struct ServiceSpec {
    pub template: RevisionTemplate,
    pub traffic: Vec<TrafficTarget>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ServiceStatus {
    pub address: Option<Address>,
    pub latest_created_revision_name: Option<Text>,
    pub latest_ready_revision_name: Option<Text>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traffic: Vec<TrafficTarget>,
    pub url: Option<Text>,
}

planned!(ServiceSpec, kind: KnativeService, status: ServiceStatus, dependents: [CONFIGURATIONS_READY, ROUTES_READY]);

impl Decode for ServiceSpec {
    fn decode(spec: &Value) -> Result<Self, DecodeError> {
        Ok(Self {
            template: decode_field(spec, "template")?,
            traffic: decode_field(spec, "traffic")?,
        })
    }
}
