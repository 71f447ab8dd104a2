//! A typed object.

use std::sync::OnceLock;

use super::codec::{Decode, DecodeError, Encode, decode_field};
use super::conditions::{Condition, Conditions, READY};
use super::metadata::{Metadata, Owner};
use super::status::Status;
use crate::kube::{Key, Kind, Object};
use crate::value::{Text, Value, object};

/// The spec type of a kind. It also identifies the kind.
pub(crate) trait Spec: Clone + 'static {
    /// The fields that only this kind's status has.
    type Status: Clone + Default + PartialEq + Decode + Encode;

    /// The conditions that `Ready` depends on.
    const DEPENDENTS: &'static [&'static str] = &[];
}

/// The spec of a kind that takes part in a plan.
pub(crate) trait Planned: Spec {
    const KIND: Kind;
}

/// Implements [`Spec`] and [`Planned`].
macro_rules! planned {
    ($spec:ty, kind: $kind:ident, status: $status:ty $(, dependents: $dependents:expr)?) => {
        impl $crate::api::Spec for $spec {
            type Status = $status;
            $(const DEPENDENTS: &'static [&'static str] = &$dependents;)?
        }

        impl $crate::api::Planned for $spec {
            const KIND: $crate::kube::Kind = $crate::kube::Kind::$kind;
        }
    };
}
pub(super) use planned;

/// A typed object. It holds only the fields that knplan reads or writes, so a live one is never encoded again.
#[derive(Clone)]
pub(crate) struct Resource<S: Spec> {
    pub metadata: Metadata,
    pub spec: S,
    pub status: Status<S::Status>,
    /// Made for its first child.
    as_owner: OnceLock<Owner>,
}

impl<S: Spec> Resource<S> {
    /// An object as a builder wants it, with no status.
    pub(crate) fn new(metadata: Metadata, spec: S) -> Self {
        Self {
            metadata,
            spec,
            status: Status::default(),
            as_owner: OnceLock::new(),
        }
    }

    pub(crate) fn name(&self) -> &Text {
        &self.metadata.name
    }

    /// Whether the status describes the current spec.
    pub(crate) fn is_observed(&self) -> bool {
        self.status.observed_generation.unwrap_or(0) == self.metadata.generation
    }

    /// Its `Ready`. That is unknown while the status describes an older spec.
    pub(crate) fn ready(&self) -> Condition<'_> {
        if self.is_observed() {
            self.status.conditions.get(READY)
        } else {
            Condition::UNKNOWN
        }
    }

    pub(crate) fn is_controlled_by<O: Spec>(&self, owner: &Resource<O>) -> bool {
        let controller = self.metadata.controller.as_ref();
        controller.is_some_and(|controller| controller.uid == owner.metadata.uid)
    }

    /// An empty set of this kind's conditions, for computing them without regard to the stored ones.
    pub(crate) fn blank_conditions(&self) -> Conditions {
        Conditions::with_dependents(S::DEPENDENTS)
    }
}

impl<S: Spec + Decode> Resource<S> {
    pub(crate) fn decode(object: &Value) -> Result<Self, DecodeError> {
        let mut resource = Self {
            metadata: decode_field(object, "metadata")?,
            spec: decode_field(object, "spec")?,
            status: decode_field(object, "status")?,
            as_owner: OnceLock::new(),
        };
        resource.status.conditions.set_dependents(S::DEPENDENTS);
        Ok(resource)
    }
}

impl<S: Planned> Resource<S> {
    pub(crate) fn key(&self) -> Key {
        self.metadata.with_kind(S::KIND)
    }

    /// The metadata of a new object that this one controls, without labels or annotations.
    pub(crate) fn child(&self, name: impl Into<Text>) -> Metadata {
        let owner = || Owner::new(S::KIND, self.name().clone(), self.metadata.uid.clone());
        Metadata {
            name: name.into(),
            namespace: self.metadata.namespace.clone(),
            controller: Some(self.as_owner.get_or_init(owner).clone()),
            ..Metadata::default()
        }
    }
}

impl<S: Planned + Encode> Resource<S> {
    /// The object that a controller sends to the API server.
    pub(crate) fn encode(&self) -> Object {
        let body = object! {
            apiVersion: Text::from_static_str(S::KIND.api_version()),
            kind: Text::from_static_str(S::KIND.name()),
            metadata: self.metadata.encode(),
            spec: self.spec.encode(),
            // This is left out, but reserves space in the map.
            status: Value::Null,
        };
        Object {
            key: self.key(),
            body,
        }
    }
}
