//! An object, and the key that it is stored under.

use std::fmt;
use std::ops::{Deref, DerefMut};

use super::Kind;
use crate::diagnostic::Subject;
use crate::value::{Map, Text, Value, omit_empty};

/// The annotation in which a client-side apply keeps the manifest that it sent.
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub kind: Kind,
    pub namespace: Text,
    pub name: Text,
}

impl Key {
    pub fn new(kind: Kind, namespace: &Text, name: impl Into<Text>) -> Self {
        let namespace = if kind.is_namespaced() {
            namespace.clone()
        } else {
            Text::default()
        };
        Self {
            kind,
            namespace,
            name: name.into(),
        }
    }

    /// Another object in the same namespace.
    pub(crate) fn sibling(&self, kind: Kind, name: impl Into<Text>) -> Self {
        Self::new(kind, &self.namespace, name)
    }

    /// The object of another kind that has the same name.
    pub(crate) fn with_kind(&self, kind: Kind) -> Self {
        self.sibling(kind, self.name.clone())
    }

    /// The object's namespace. For a Namespace, its own name.
    pub(crate) fn governed_namespace(&self) -> &Text {
        match self.kind {
            Kind::Namespace => &self.name,
            _ => &self.namespace,
        }
    }

    pub fn subject(&self) -> Subject {
        let Self {
            kind,
            namespace,
            name,
        } = self.clone();
        Subject {
            api_version: kind.api_version().into(),
            kind: kind.name().into(),
            namespace,
            name,
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} {}",
            self.kind.title(),
            crate::diagnostic::quote(&self.name)
        )
    }
}

/// A whole object, as `kubectl get` would print it. Cloning is cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub key: Key,
    pub body: Value,
}

impl Object {
    /// Sets the kind, name and namespace of `body` from `key`, and the `apiVersion` if it is missing.
    pub fn new(key: Key, mut body: Value) -> Self {
        body.set_if_absent("apiVersion", Text::from_static_str(key.kind.api_version()));
        body.set("kind", Text::from_static_str(key.kind.name()));
        let namespace = omit_empty(&key.namespace);
        if body["metadata"]["name"].str() != key.name || body["metadata"]["namespace"] != namespace
        {
            let metadata = body.entry("metadata");
            metadata.set("name", &key.name);
            metadata.set("namespace", namespace);
        }
        Self { key, body }
    }

    pub fn name(&self) -> &Text {
        &self.key.name
    }

    pub fn namespace(&self) -> &Text {
        &self.key.namespace
    }

    pub fn metadata(&self) -> &Map {
        self.map().get_inlined("metadata").map()
    }

    pub fn uid(&self) -> &Value {
        self.metadata().get_inlined("uid")
    }

    pub(crate) fn generation(&self) -> i64 {
        self.metadata().get_inlined("generation").int()
    }

    pub fn labels(&self) -> &Map {
        self.metadata().get_inlined("labels").map()
    }

    pub(crate) fn annotations(&self) -> &Map {
        self.metadata().get_inlined("annotations").map()
    }

    pub fn spec(&self) -> &Value {
        self.map().get_inlined("spec")
    }

    pub fn status(&self) -> &Value {
        self.map().get_inlined("status")
    }

    pub(crate) fn set_labels(&mut self, labels: Map) {
        self.set_metadata("labels", omit_empty(labels));
    }

    pub(crate) fn set_annotations(&mut self, annotations: Map) {
        self.set_metadata("annotations", omit_empty(annotations));
    }

    /// Null removes the label.
    pub fn set_label(&mut self, key: &str, value: impl Into<Value>) {
        self.set_labels(self.labels().clone().with(key, value));
    }

    /// Null removes the annotation.
    pub fn set_annotation(&mut self, key: &str, value: impl Into<Value>) {
        self.set_annotations(self.annotations().clone().with(key, value));
    }

    pub fn set_metadata(&mut self, field: &str, value: impl Into<Value>) {
        let value = value.into();
        if self.metadata()[field] != value {
            self.entry("metadata").set(field, value);
        }
    }

    pub fn owners(&self) -> &[Value] {
        self.metadata().get_inlined("ownerReferences").items()
    }

    /// The reference to the owner that manages this object.
    pub(crate) fn controller(&self) -> Option<&Value> {
        self.owners()
            .iter()
            .find(|owner| owner.map().get_inlined("controller").is_true())
    }

    /// None also if the controller is of a kind that knplan does not know.
    pub(crate) fn controller_key(&self) -> Option<Key> {
        let owner = self.controller()?;
        Some(self.key.sibling(
            Kind::find(owner["apiVersion"].str(), owner["kind"].str())?,
            owner["name"].text(),
        ))
    }

    /// Whether its controller is a Namespace, as for a wildcard Certificate that the whole namespace shares.
    pub(crate) fn belongs_to_namespace(&self) -> bool {
        let owner = self.controller_key();
        owner.is_some_and(|owner| owner.kind == Kind::Namespace)
    }

    pub(crate) fn is_controlled_by(&self, owner: &Self) -> bool {
        self.controller()
            .is_some_and(|controller| controller["uid"] == *owner.uid())
    }

    /// Whether the status describes the current spec.
    pub(crate) fn is_observed(&self) -> bool {
        self.status()["observedGeneration"].int() == self.generation()
    }
}

impl Deref for Object {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.body
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Value {
        &mut self.body
    }
}
