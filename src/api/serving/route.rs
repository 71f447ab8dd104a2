//! A Route.

use serde::{Deserialize, Serialize};

use crate::api::conditions::{ALL_TRAFFIC_ASSIGNED, CERTIFICATE_PROVISIONED, INGRESS_READY};
use crate::api::resource::{Resource, planned};
use crate::value::Text;

pub(crate) type Route = Resource<RouteSpec>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RouteSpec {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traffic: Vec<TrafficTarget>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RouteStatus {
    pub address: Option<Address>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traffic: Vec<TrafficTarget>,
    pub url: Option<Text>,
}

/// In a spec it names a Configuration or a Revision, and in a status always a Revision.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TrafficTarget {
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub configuration_name: Text,
    pub latest_revision: Option<bool>,
    pub percent: Option<i64>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub revision_name: Text,
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub tag: Text,
    pub url: Option<Text>,
}

/// Where an object is reached from inside the cluster.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Address {
    pub url: Text,
}

impl TrafficTarget {
    pub(crate) fn follows_latest(&self) -> bool {
        self.latest_revision == Some(true)
    }
}

planned!(RouteSpec, kind: Route, status: RouteStatus,
    dependents: [ALL_TRAFFIC_ASSIGNED, INGRESS_READY, CERTIFICATE_PROVISIONED]);
