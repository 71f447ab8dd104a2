//! The part of `metadata` that Knative's controllers read and write.

use super::codec::{Decode, DecodeError};
use crate::kube::{Key, Kind};
use crate::value::{Map, Step, Text, Value, object, omit_empty};

/// Unlike k8s-openapi's `ObjectMeta`, this shares its labels and annotations with the object that they came from. A
/// dozen children inherit them from each Service.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Metadata {
    pub name: Text,
    pub namespace: Text,
    pub uid: Text,
    pub generation: i64,
    pub resource_version: Text,
    pub labels: Map,
    pub annotations: Map,
    /// The owner that manages the object. None also if that is of a kind that knplan does not know.
    pub controller: Option<Owner>,
    /// It was deleted, and is only waiting for its finalizers.
    pub is_terminating: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Owner {
    pub kind: Kind,
    pub name: Text,
    pub uid: Text,
    /// The `ownerReferences` of its children, which they all share.
    pub(super) references: Value,
}

impl Metadata {
    /// The key of another object in the same namespace.
    pub(crate) fn sibling(&self, kind: Kind, name: impl Into<Text>) -> Key {
        Key::new(kind, &self.namespace, name)
    }

    /// The key of the object of another kind that has the same name.
    pub(crate) fn with_kind(&self, kind: Kind) -> Key {
        self.sibling(kind, self.name.clone())
    }

    /// Empty if the label is absent.
    pub(crate) fn label(&self, key: &str) -> &str {
        self.labels[key].str()
    }

    /// Empty if the annotation is absent.
    pub(crate) fn annotation(&self, key: &str) -> &str {
        self.annotations[key].str()
    }

    /// The name of the controller, if it is of this kind.
    pub(crate) fn controller_name(&self, kind: Kind) -> Option<&Text> {
        match &self.controller {
            Some(owner) if owner.kind == kind => Some(&owner.name),
            _ => None,
        }
    }

    /// Only what a controller sets on a new object. The API server adds the rest.
    pub(super) fn encode(&self) -> Value {
        let owners = self.controller.as_ref().map(|owner| &owner.references);
        object! {
            annotations: omit_empty(&self.annotations),
            labels: omit_empty(&self.labels),
            name: omit_empty(&self.name),
            namespace: omit_empty(&self.namespace),
            ownerReferences: owners,
            // These nulls are left out, but reserve space in the map for the values that are added later.
            generation: Value::Null,
            uid: Value::Null,
        }
    }

    fn decode_field(&mut self, field: &str, value: &Value) -> Result<(), DecodeError> {
        match field {
            "name" => self.name = text(value)?,
            "namespace" => self.namespace = text(value)?,
            "uid" => self.uid = text(value)?,
            "generation" => self.generation = Decode::decode(value)?,
            "resourceVersion" => self.resource_version = text(value)?,
            "labels" => self.labels = string_map(value)?,
            "annotations" => self.annotations = string_map(value)?,
            "ownerReferences" => self.controller = controller(value)?,
            "deletionTimestamp" => self.is_terminating = true,
            _ => {}
        }
        Ok(())
    }
}

impl Decode for Metadata {
    fn decode(value: &Value) -> Result<Self, DecodeError> {
        let mut metadata = Self::default();
        for (field, value) in map(value)?.iter() {
            if value.exists() {
                metadata
                    .decode_field(field, value)
                    .map_err(|error| error.within(Step::Key(field.clone())))?;
            }
        }
        Ok(metadata)
    }
}

impl Owner {
    pub(crate) fn new(kind: Kind, name: Text, uid: Text) -> Self {
        let reference = object! {
            apiVersion: Text::from_static_str(kind.api_version()),
            blockOwnerDeletion: true,
            controller: true,
            kind: Text::from_static_str(kind.name()),
            name: &name,
            uid: &uid,
        };
        let references = vec![reference].into();
        Self {
            kind,
            name,
            uid,
            references,
        }
    }
}

fn text(value: &Value) -> Result<Text, DecodeError> {
    match value {
        Value::Str(text) => Ok(text.clone()),
        _ => Err(DecodeError::default()),
    }
}

fn map(value: &Value) -> Result<&Map, DecodeError> {
    match value {
        Value::Map(_) | Value::Null => Ok(value.map()),
        _ => Err(DecodeError::default()),
    }
}

fn string_map(value: &Value) -> Result<Map, DecodeError> {
    let map = map(value)?;
    for (key, value) in map.iter() {
        if !matches!(value, Value::Str(_) | Value::Null) {
            return Err(DecodeError::default().within(Step::Key(key.clone())));
        }
    }
    Ok(map.clone())
}

fn controller(references: &Value) -> Result<Option<Owner>, DecodeError> {
    let Value::List(items) = references else {
        return Err(DecodeError::default());
    };
    for (index, item) in items.iter().enumerate() {
        check_reference(item).map_err(|error| error.within(Step::Index(index)))?;
    }
    let Some(found) = items.iter().find(|each| each["controller"].is_true()) else {
        return Ok(None);
    };
    let kind = Kind::find(found["apiVersion"].str(), found["kind"].str());
    Ok(kind.map(|kind| Owner {
        kind,
        name: found["name"].text(),
        uid: found["uid"].text(),
        references: references.clone(),
    }))
}

fn check_reference(reference: &Value) -> Result<(), DecodeError> {
    for (field, value) in map(reference)?.iter() {
        let fits = match field.as_str() {
            "apiVersion" | "kind" | "name" | "uid" => matches!(value, Value::Str(_) | Value::Null),
            "controller" => matches!(value, Value::Bool(_) | Value::Null),
            _ => true,
        };
        if !fits {
            return Err(DecodeError::default().under(field));
        }
    }
    Ok(())
}
