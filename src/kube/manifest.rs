//! An object as a user wrote it.

use std::sync::Arc;

use super::decoder::QUOTE_IT;
use super::kind::group_of;
use super::{Key, Kind, ManagedBy, Object};
use crate::diagnostic::{Code, Diagnostic, FieldProblem, Subject, quote};
use crate::source::Place;
use crate::value::{FieldPath, Text, Value};
use crate::yaml::Origin;

/// The help quotes at most this many characters of a value.
const LONGEST_QUOTED: usize = 60;

#[derive(Clone)]
pub struct Manifest {
    /// Not checked in any way: any field may have any type.
    pub body: Value,
    pub origin: Origin,
    /// Its own, or else the default for the run.
    pub namespace: Text,
    /// None if it is applied by hand, or by a tool that knplan does not follow.
    pub managed_by: Option<Arc<ManagedBy>>,
}

impl Manifest {
    pub fn new(body: Value, origin: Origin, default_namespace: &str) -> Self {
        let own = body["metadata"]["namespace"].text();
        Self {
            namespace: if own.is_empty() {
                default_namespace.into()
            } else {
                own
            },
            body,
            origin,
            managed_by: None,
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        Kind::find(self.body["apiVersion"].as_str()?, self.body["kind"].str())
    }

    /// As it is written, so also for kinds that knplan does not know.
    pub(crate) fn kind_name(&self) -> &str {
        self.body["kind"].str()
    }

    pub(crate) fn api_version(&self) -> &str {
        self.body["apiVersion"].str()
    }

    pub fn name(&self) -> &str {
        self.body["metadata"]["name"].str()
    }

    /// Whether the manifest or its GitOps object sets the namespace. If not, that depends on `kubectl apply`.
    pub(crate) fn has_certain_namespace(&self) -> bool {
        !self.body["metadata"]["namespace"].is_empty() || self.managed_by.is_some()
    }

    /// For a message, as in "the Trigger `orders`". The kind need not be one that knplan knows.
    pub(crate) fn title(&self) -> String {
        let kind = self.body["kind"].str().escape_default();
        format!("the {kind} {}", quote(self.name()))
    }

    /// Whether this looks like a Knative Service with the wrong `apiVersion`. Another vendor's `Service` does not
    /// count.
    pub(crate) fn is_service_with_wrong_api_version(&self) -> bool {
        let spec = &self.body["spec"];
        self.body["kind"].str() == "Service"
            && (spec["template"].exists() || spec["traffic"].exists())
            && !self.has_third_party_group()
            && self.kind() != Some(Kind::KnativeService)
    }

    /// Whether the API group has a domain that is neither Knative's nor Kubernetes'.
    pub(crate) fn has_third_party_group(&self) -> bool {
        let api_version = self.body["apiVersion"].str();
        let group = api_version.split('/').next().unwrap_or_default();
        group.contains('.') && !group.contains("knative") && !group.ends_with("k8s.io")
    }

    pub fn key(&self) -> Option<Key> {
        Some(Key::new(
            self.kind()?,
            &self.namespace,
            self.body["metadata"]["name"].text(),
        ))
    }

    /// Identifies an object as [`Self::key`] does, but also for kinds that knplan does not know.
    pub fn identity(&self) -> [&str; 4] {
        [
            self.group(),
            self.body["kind"].str(),
            &self.namespace,
            self.name(),
        ]
    }

    /// Empty for Kubernetes' core kinds.
    pub fn group(&self) -> &str {
        group_of(self.body["apiVersion"].str())
    }

    pub fn object(&self) -> Option<Object> {
        Some(Object::new(self.key()?, self.body.clone()))
    }

    /// Sets a diagnostic's subject to this object and its location to the line of its field, unless they are already
    /// set.
    pub(crate) fn locate(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        if diagnostic.place.is_none() {
            let place = self.place_of(&diagnostic);
            diagnostic.place = Some(place.clone());
            let lacks_quotes = diagnostic.field_problem == Some(FieldProblem::NeedsQuotes);
            if lacks_quotes {
                let written: String = place.text().chars().take(LONGEST_QUOTED).collect();
                diagnostic.help = Some(format!("{QUOTE_IT}: {written:?}"));
            }
            if diagnostic.code == Code::WrongType {
                let path = diagnostic.path.clone().unwrap_or_default();
                let text = path.follow(&self.body).str();
                if lacks_quotes || text.parse::<i32>().is_ok() || text.parse::<bool>().is_ok() {
                    self.origin.blame_template(&path, &mut diagnostic);
                }
            }
        }
        diagnostic.subject.get_or_insert_with(|| self.subject());
        diagnostic
    }

    /// Where `metadata.name` is written.
    pub(crate) fn name_place(&self) -> Place {
        self.origin.value(&FieldPath::of(&["metadata", "name"]))
    }

    /// With the `apiVersion` and `kind` as they are written.
    pub fn subject(&self) -> Subject {
        Subject {
            api_version: self.body["apiVersion"].text(),
            kind: self.body["kind"].text(),
            namespace: self.namespace.clone(),
            name: self.name().into(),
        }
    }

    /// A diagnostic about no field in particular points at the object's name.
    fn place_of(&self, diagnostic: &Diagnostic) -> Place {
        let path = match &diagnostic.path {
            Some(path) if !path.0.is_empty() => path,
            _ => &FieldPath::of(&["metadata", "name"]),
        };
        if diagnostic.code.is_about_a_key() {
            self.origin.key(path)
        } else {
            self.origin.value(path)
        }
    }
}
