//! The data of one `config-*` ConfigMap, or of its section in a KnativeServing.

use crate::kube::{LAST_APPLIED, Manifest};
use crate::value::{FieldPath, Map, Text, Value};
use crate::yaml::Origin;

/// The key under which Knative ships its documentation. Nothing reads it.
pub(super) const EXAMPLE: &str = "_example";
pub(super) const EXAMPLE_CHECKSUM: &str = "knative.dev/example-checksum";

#[derive(Clone)]
pub struct ConfigMap {
    /// The data as it was written, which may have any type.
    pub(super) written: Value,
    /// The same, with numbers, booleans and nulls as the strings that they were meant to be.
    pub data: Map,
    /// Where the data is written.
    pub origin: Origin,
    /// The keys that come from the ConfigMap that this section is merged over, and where they are written.
    inherited: Option<(Map, Origin)>,
    /// False if it was exported from a cluster, and so includes the keys that the operator has written.
    pub(super) is_authored: bool,
    pub(super) example_checksum: Option<Text>,
    /// kubectl's record of the last apply. Empty if there is none.
    pub(super) last_applied: Text,
    /// The keys that the operator overwrites with its own values.
    pub(super) overwritten: Vec<&'static str>,
}

impl ConfigMap {
    /// The data under `field` of a manifest.
    pub(super) fn of(manifest: &Manifest, field: &FieldPath, is_in_dump: bool) -> Self {
        let metadata = &manifest.body["metadata"];
        let written = field.follow(&manifest.body).clone();
        let checksum = metadata["annotations"][EXAMPLE_CHECKSUM].as_str();
        Self {
            data: as_text(written.map()),
            written,
            origin: manifest.origin.inner(field),
            inherited: None,
            is_authored: !is_in_dump && !metadata["resourceVersion"].exists(),
            example_checksum: checksum.map(Text::from),
            last_applied: metadata["annotations"][LAST_APPLIED].text(),
            overwritten: Vec::new(),
        }
    }

    /// The origin of the data that sets `key`.
    pub(crate) fn origin_of(&self, key: &str) -> &Origin {
        match &self.inherited {
            Some((keys, origin)) if keys.contains(key) => origin,
            _ => &self.origin,
        }
    }

    /// This data merged over that of `below`. Data of the wrong type is returned unchanged, so that it is reported.
    pub(super) fn over(&self, below: &Self) -> Self {
        if self.written.exists() && !self.written.is_map() {
            return self.clone();
        }
        let inherited = below.data.without(|key| self.data.contains(key));
        Self {
            inherited: Some((inherited, below.origin.clone())),
            ..self.with_data(below.written.map().union(self.written.map()))
        }
    }

    pub(super) fn with_data(&self, written: Map) -> Self {
        Self {
            data: as_text(&written),
            written: written.into(),
            ..self.clone()
        }
    }
}

fn as_text(written: &Map) -> Map {
    let mut data = written.clone();
    for value in data.values_mut() {
        if let Some(text) = value.scalar_text() {
            *value = text.into();
        }
    }
    data
}
