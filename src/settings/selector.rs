//! Choosing a domain or a runtime class by an object's labels.

use crate::value::{Map, Text, Value};

#[derive(Default)]
pub struct Selectors(Vec<(Text, Map)>);

impl Selectors {
    /// The labels under `selector`, if they are a map of scalars. Knative reads a number or a boolean as its text.
    pub(super) fn labels_of(holder: &Value) -> Option<Map> {
        let text = |value: &Value| match value {
            Value::Str(_) | Value::Null => Some(Value::Str(value.text())),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Some(value.to_string().into()),
            Value::List(_) | Value::Map(_) => None,
        };
        let selector = &holder["selector"];
        [holder, selector]
            .iter()
            .all(|value| value.is_map() || !value.exists())
            .then_some(())?;
        selector
            .map()
            .iter()
            .map(|(key, value)| Some((key.clone(), text(value)?)))
            .collect()
    }

    pub(super) fn add(&mut self, name: Text, labels: Map) {
        self.0.push((name, labels));
    }

    pub(super) fn has_catch_all(&self) -> bool {
        self.0.iter().any(|(_, wanted)| wanted.is_empty())
    }

    /// Of those that match, the one that asks for the most labels, and then the first by name.
    pub fn best(&self, labels: &Map) -> Option<&Text> {
        let matching = self.0.iter().filter(|(_, wanted)| {
            wanted
                .iter()
                .all(|(key, value)| labels.get(key) == Some(value))
        });
        matching
            .min_by_key(|(name, wanted)| (std::cmp::Reverse(wanted.len()), name))
            .map(|(name, _)| name)
    }
}
