//! What a tool is to do to each object after the build: the variables to fill in, and the metadata to add.

use std::collections::BTreeMap;

use super::scalars::{leaves, scalar_text};
use crate::redact::Secrets;
use crate::value::{Map, Value};
use crate::yaml;

/// A value of a ConfigMap or a Secret.
#[derive(Clone, PartialEq)]
pub(super) enum DataValue {
    Plain(String),
    Secret(String),
    /// Only the cluster can read it. This is the ciphertext, which tells whether it has changed.
    Encrypted(String),
}

/// The default does nothing.
#[derive(Clone, Default, PartialEq)]
pub(super) struct PostBuild {
    pub(super) variables: BTreeMap<String, DataValue>,
    /// The ConfigMaps and Secrets of `substituteFrom` that no file has, each with whether it is optional.
    pub(super) absent_sources: Vec<(String, bool)>,
    pub(super) always_substitutes: bool,
    /// Whether the tool has no namespace for the objects that name none.
    pub(super) needs_namespaces: bool,
    pub(super) labels: Map,
    pub(super) annotations: Map,
    /// The values that a chart got from Secrets.
    pub(super) secrets: Secrets,
}

impl PostBuild {
    /// With the metadata by which Helm knows a release's objects.
    pub(super) fn of_release(mut self, name: &str, namespace: &str) -> Self {
        self.labels.set("app.kubernetes.io/managed-by", "Helm");
        self.annotations.set("meta.helm.sh/release-name", name);
        self.annotations
            .set("meta.helm.sh/release-namespace", namespace);
        self
    }

    /// `text` is one value if it has a `target`, and else a values file.
    pub(super) fn add_secret_values(&mut self, target: Option<&str>, text: &str) {
        if let Some(target) = target {
            return self
                .secrets
                .add(target, target, text.trim_matches(['\'', '"']));
        }
        let values = yaml::read_value(text).unwrap_or_default();
        for (path, value) in leaves(&values) {
            if !matches!(value, Value::Bool(_)) {
                let key = path.last_key();
                self.secrets.add(key, key, &scalar_text(value));
            }
        }
    }
}
