//! What a tool is to do to each object after the build: the variables to fill in, and the metadata to add.

use std::collections::BTreeMap;

use crate::redact::Secrets;
use crate::value::{Map, Value};
use crate::yaml;

/// A value of a ConfigMap or a Secret.
#[derive(Clone, PartialEq)]
pub(crate) enum DataValue {
    Plain(String),
    Secret(String),
    /// Only the cluster can read it. This is the ciphertext, which tells whether it has changed.
    Encrypted(String),
}

impl DataValue {
    pub(crate) fn text(&self) -> &str {
        let (Self::Plain(text) | Self::Secret(text) | Self::Encrypted(text)) = self;
        text
    }
}

/// The default does nothing.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct PostBuild {
    pub(crate) variables: BTreeMap<String, DataValue>,
    /// The ConfigMaps and Secrets of `substituteFrom` that no file has, each with whether it is optional.
    pub(crate) absent_sources: Vec<(String, bool)>,
    pub(crate) always_substitutes: bool,
    /// Whether each object must have a namespace after the build, as it must for a Flux Kustomization.
    pub(crate) needs_namespaces: bool,
    pub(crate) labels: Map,
    pub(crate) annotations: Map,
    /// The values that a chart got from Secrets.
    pub(crate) secrets: Secrets,
}

impl PostBuild {
    /// Adds the metadata by which Helm knows a release's objects.
    pub(crate) fn add_release(&mut self, name: &str, namespace: &str) {
        let annotations = &mut self.annotations;
        annotations.set("meta.helm.sh/release-name", name);
        annotations.set("meta.helm.sh/release-namespace", namespace);
        self.labels.set("app.kubernetes.io/managed-by", "Helm");
    }

    /// `text` is one value if it has a `target`, and else a values file.
    pub(crate) fn add_secret_values(&mut self, target: Option<&str>, text: &str) {
        if let Some(target) = target {
            let value = text.trim_matches(['\'', '"']);
            return self.secrets.add(target, target, value);
        }
        let values = yaml::read_value(text).unwrap_or_default();
        for (path, value) in values.leaves() {
            if !matches!(value, Value::Bool(_)) {
                let key = path.last_key();
                self.secrets.add(key, key, &value.scalar_string());
            }
        }
    }
}
