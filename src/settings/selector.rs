//! Choosing a domain or a runtime class by an object's labels.

use std::cmp::Reverse;

use crate::go::json::field;
use crate::value::{Map, Text, Value};

/// Names, each with the labels that an object must have to get it.
#[derive(Default)]
pub struct Selectors(Vec<(Text, Map)>);

impl Selectors {
    /// The labels under `selector`, if they are a map of scalars. Knative reads a number or a boolean as its text.
    pub(super) fn labels_of(holder: &Value) -> Option<Map> {
        let is_map_or_absent = |value: &Value| value.is_map() || !value.exists();
        let selector = field(holder, "selector");
        if !is_map_or_absent(holder) || !is_map_or_absent(selector) {
            return None;
        }
        let mut labels = selector.map().clone();
        for value in labels.values_mut() {
            *value = value.scalar_text()?.into();
        }
        Some(labels)
    }

    pub(super) fn add(&mut self, name: Text, labels: Map) {
        self.0.push((name, labels));
    }

    /// A name whose selector is exactly these labels.
    pub(super) fn asking_for(&self, labels: &Map) -> Option<&Text> {
        let (name, _) = self.0.iter().find(|(_, wanted)| wanted == labels)?;
        Some(name)
    }

    pub(super) fn has_catch_all(&self) -> bool {
        self.0.iter().any(|(_, wanted)| wanted.is_empty())
    }

    pub(super) fn asks_for_any_label(&self) -> bool {
        self.0.iter().any(|(_, wanted)| !wanted.is_empty())
    }

    pub(super) fn labels_for(&self, name: &str) -> Option<&Map> {
        let (_, wanted) = self.0.iter().find(|(other, _)| other == name)?;
        Some(wanted)
    }

    /// The matching name whose selector has the most labels. A tie goes to the first in alphabetical order.
    pub(crate) fn best(&self, labels: &Map) -> Option<&Text> {
        let matching = self.0.iter().filter(|(_, wanted)| labels.includes(wanted));
        let (name, _) = matching.min_by_key(|(name, wanted)| (Reverse(wanted.len()), name))?;
        Some(name)
    }
}
