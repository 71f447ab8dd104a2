//! A Configuration, and the template that it shares with a Service.

use serde::{Deserialize, Serialize};

use crate::api::codec::{Decode, DecodeError, Encode, decode_field};
use crate::api::metadata::Metadata;
use crate::api::resource::{Resource, planned};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Kind, Object};
use crate::value::{Text, Value, object};

pub(crate) type Configuration = Resource<ConfigurationSpec>;

#[derive(Clone)]
pub(crate) struct ConfigurationSpec {
    pub template: RevisionTemplate,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ConfigurationStatus {
    pub latest_created_revision_name: Option<Text>,
    pub latest_ready_revision_name: Option<Text>,
}

planned!(ConfigurationSpec, kind: Configuration, status: ConfigurationStatus);

impl Decode for ConfigurationSpec {
    fn decode(spec: &Value) -> Result<Self, DecodeError> {
        let template = decode_field(spec, "template")?;
        Ok(Self { template })
    }
}

impl Encode for ConfigurationSpec {
    fn encode(&self) -> Value {
        object! { template: &self.template.written }
    }
}

/// A template is copied from a Service to a Configuration to a Revision, and no controller reads its spec in between.
/// So it is kept untyped, and the three share one copy.
#[derive(Clone)]
pub(crate) struct RevisionTemplate {
    pub metadata: Metadata,
    written: Value,
}

impl RevisionTemplate {
    /// The name that the user chose for the Revision, if any.
    pub(crate) fn own_name(&self) -> Option<&Text> {
        Some(&self.metadata.name).filter(|name| !name.is_empty())
    }

    pub(crate) fn has_spec_of(&self, revision: &Object) -> bool {
        semantically_equal(&self.written["spec"], revision.spec())
    }

    /// A Revision with the template's spec. What else the template's metadata holds, such as finalizers, is kept.
    pub(crate) fn to_revision(&self, metadata: Metadata) -> Object {
        let key = metadata.with_kind(Kind::Revision);
        let mut revision = Object::new(key, self.written.clone());
        // The API server sets these afresh, whatever the template says.
        for field in ["uid", "generation", "creationTimestamp", "managedFields"] {
            revision.set_metadata(field, Value::Null);
        }
        revision.set_labels(metadata.labels);
        revision.set_annotations(metadata.annotations);
        let owners = metadata
            .controller
            .iter()
            .map(|it| it.references[0].clone());
        revision.entry("metadata").append("ownerReferences", owners);
        revision
    }
}

impl Decode for RevisionTemplate {
    fn decode(template: &Value) -> Result<Self, DecodeError> {
        Ok(Self {
            metadata: decode_field(template, "metadata")?,
            written: template.clone(),
        })
    }
}
