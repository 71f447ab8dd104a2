//! The input of the lints for one Knative object. It has not been validated, so any field may have any type.

use crate::admission::autoscaler_class;
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;
use crate::value::{Field, Value};

#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    pub key: &'a Key,
    pub root: Field<'a>,
    pub settings: &'a Settings,
}

/// The template of a Service or a Configuration, or a Revision itself.
pub(super) struct Template<'a> {
    pub parent: Written<'a>,
    pub annotations: Field<'a>,
    pub spec: Field<'a>,
    /// The same spec with Knative's defaults.
    pub admitted_spec: &'a Value,
}

impl<'a> Written<'a> {
    pub(crate) fn new(parent: &'a Object, settings: &'a Settings) -> Self {
        Self {
            key: &parent.key,
            root: Field::root(parent),
            settings,
        }
    }

    /// None if the object has no pods.
    pub(crate) fn template(self, admitted: &'a Value) -> Option<Template<'a>> {
        let revision = revision_in(self.key.kind, self.root)?;
        let admitted = revision_in(self.key.kind, Field::root(admitted))?;
        Some(Template {
            parent: self,
            annotations: revision.at("metadata").at("annotations"),
            spec: revision.at("spec"),
            admitted_spec: admitted.at("spec").value(),
        })
    }

    /// The prefix for a message that depends on a default. Empty if the cluster's settings are known.
    pub(crate) fn with_default_settings(self) -> &'static str {
        if self.settings.features.assume_open {
            "with default settings, "
        } else {
            ""
        }
    }
}

impl<'a> Template<'a> {
    pub(crate) fn autoscaler_class(&self) -> &str {
        autoscaler_class(self.annotations.map(), self.parent.settings)
    }

    /// The containers and the init containers.
    pub(crate) fn containers(&self) -> impl Iterator<Item = Field<'a>> + use<'a> {
        let running = self.spec.at("containers").each();
        running.chain(self.spec.at("initContainers").each())
    }
}

/// The part of a Knative object that describes a Revision.
pub(super) fn revision_in(kind: Kind, parent: Field<'_>) -> Option<Field<'_>> {
    match kind {
        Kind::Revision => Some(parent),
        _ => parent.at("spec").get("template"),
    }
}
