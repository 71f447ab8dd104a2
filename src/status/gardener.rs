//! The fields of Gardener's ManagedResource that a verdict reads.

use serde::{Deserialize, Serialize};

use crate::api::{Resource, Spec};
use crate::value::Text;

pub(super) type ManagedResource = Resource<ManagedResourceSpec>;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct ManagedResourceSpec {
    pub class: Text,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ManagedResourceStatus {
    /// What was last applied.
    pub resources: Vec<ObjectReference>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ObjectReference {
    pub api_version: Text,
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

impl Spec for ManagedResourceSpec {
    type Status = ManagedResourceStatus;
}
