//! A DomainMapping.

use serde::{Deserialize, Serialize};

use super::route::Address;
use crate::api::conditions::{
    CERTIFICATE_PROVISIONED, DOMAIN_CLAIMED, INGRESS_READY, REFERENCE_RESOLVED,
};
use crate::api::resource::{Resource, planned};
use crate::kube::Kind;
use crate::value::Text;

pub(crate) type DomainMapping = Resource<DomainMappingSpec>;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct DomainMappingSpec {
    #[serde(rename = "ref")]
    pub target: Reference,
    pub tls: Option<OwnSecret>,
}

/// The object that the host is mapped to. It may be of any kind that has an address.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Reference {
    pub api_version: Text,
    pub kind: Text,
    pub name: Text,
    /// Chooses one of several addresses, by name.
    pub address: Text,
}

/// A certificate that the user brings.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct OwnSecret {
    pub secret_name: Text,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DomainMappingStatus {
    pub address: Option<Address>,
    pub url: Option<Text>,
}

impl Reference {
    /// None for a kind that knplan does not know.
    pub(crate) fn known_kind(&self) -> Option<Kind> {
        Kind::find(&self.api_version, &self.kind)
    }
}

planned!(DomainMappingSpec, kind: DomainMapping, status: DomainMappingStatus,
    dependents: [DOMAIN_CLAIMED, REFERENCE_RESOLVED, INGRESS_READY, CERTIFICATE_PROVISIONED]);
