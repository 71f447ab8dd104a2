//! What the rules look at: a source as it was written, so that any field may have any type.

use crate::api::keys::autoscaling;
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;
use crate::value::Field;

#[derive(Clone, Copy)]
pub(super) struct Written<'a> {
    pub key: &'a Key,
    pub root: Field<'a>,
    pub settings: &'a Settings,
}

/// The template of a Service or a Configuration, or a Revision itself.
pub(super) struct Template<'a> {
    pub source: Written<'a>,
    pub annotations: Field<'a>,
    pub spec: Field<'a>,
}

impl<'a> Written<'a> {
    pub fn new(source: &'a Object, settings: &'a Settings) -> Self {
        Self {
            key: &source.key,
            root: Field::root(source),
            settings,
        }
    }

    /// None if the source makes no pods.
    pub fn template(self) -> Option<Template<'a>> {
        let revision = match self.key.kind {
            Kind::Revision => self.root,
            _ => self.root.at("spec").get("template")?,
        };
        Some(Template {
            source: self,
            annotations: revision.at("metadata").at("annotations"),
            spec: revision.at("spec"),
        })
    }
}

impl Template<'_> {
    pub fn autoscaler_class(&self) -> &str {
        let own = autoscaling::CLASS.get(self.annotations.map());
        own.unwrap_or(&self.source.settings.autoscaler.class)
    }
}
