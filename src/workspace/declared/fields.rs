//! The fields that the objects of Argo CD and Flux have in common.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, de};

use crate::value::Value;

/// A string that may also be written as a number or a boolean, as in `targetRevision: 1.0`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scalar(String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Value::deserialize(deserializer)?.scalar_text();
        let text = text.ok_or_else(|| de::Error::custom("expected a scalar"))?;
        Ok(Self(text.into()))
    }
}

impl Deref for Scalar {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub name: String,
    pub namespace: String,
    pub annotations: BTreeMap<String, Scalar>,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<OwnerReference>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct OwnerReference {
    pub kind: String,
    pub name: String,
}

impl Metadata {
    /// The name of its owner of this kind.
    pub(crate) fn owner(&self, kind: &str) -> Option<&str> {
        let owner = self.owner_references.iter().find(|it| it.kind == kind)?;
        Some(&owner.name)
    }
}
