//! The record that server-side apply keeps of who set which field.

use super::Object;
use super::apply::Method;
use crate::value::{Map, Text, Value, object};

const DEFAULT_MANAGER: &str = "kubectl";
/// Maps that Knative's schemas replace whole, as they do lists.
const ATOMIC_MAPS: [&str; 1] = ["nodeSelector"];

/// Sets of fields, each as a tree of maps with the object's own keys.
#[derive(Default)]
pub struct Ownership {
    pub manager: Option<String>,
    pub ours: Option<Value>,
    pub others: Value,
}

pub fn ownership(live: &Object, method: &Method) -> Ownership {
    let entries = live["metadata"]["managedFields"].items();
    let appliers: Vec<&str> = entries
        .iter()
        .filter(|entry| is_apply(entry))
        .map(|entry| entry["manager"].str())
        .collect();
    let manager = match (&method.field_manager, appliers.as_slice()) {
        (Some(named), _) => named.as_str(),
        (None, [only]) => only,
        (None, _) => DEFAULT_MANAGER,
    };
    let mut ownership = Ownership {
        manager: Some(manager.to_owned()),
        ..Ownership::default()
    };
    for entry in entries {
        let is_ours = is_apply(entry) && entry["manager"].str() == manager;
        let set = if is_ours {
            ownership.ours.get_or_insert(Value::EMPTY_MAP)
        } else {
            &mut ownership.others
        };
        add_fields(set, &entry["fieldsV1"], live);
    }
    ownership
}

/// Notes that `manager` now owns the fields of `applied`.
pub fn record(object: &mut Object, applied: &Object, manager: Option<&str>) {
    let manager = manager.unwrap_or(DEFAULT_MANAGER);
    let written = object! {
        metadata: crate::value::omit_empty(object! {
            annotations: crate::value::omit_empty(applied.annotations()),
            labels: crate::value::omit_empty(applied.labels()),
        }),
        spec: applied.spec(),
    };
    let ours = object! {
        apiVersion: &applied["apiVersion"],
        fieldsType: "FieldsV1",
        fieldsV1: field_set(&written),
        manager: manager,
        operation: "Apply",
    };
    let others = object["metadata"]["managedFields"]
        .items()
        .iter()
        .filter(|entry| !is_apply(entry) || entry["manager"].str() != manager);
    let entries: Value = std::iter::once(ours).chain(others.cloned()).collect();
    object.set_metadata("managedFields", entries);
}

fn is_apply(entry: &Value) -> bool {
    entry["operation"].str() == "Apply" && entry["subresource"].is_empty()
}

fn add_fields(set: &mut Value, fields: &Value, live: &Value) {
    for (key, inner) in fields.map().iter() {
        match key.strip_prefix("f:") {
            Some(name) if ATOMIC_MAPS.contains(&name) => set.set(name, &live[name]),
            Some(name) => add_fields(set.entry(name), inner, &live[name]),
            None => {}
        }
    }
}

fn field_set(value: &Value) -> Map {
    let inner = |key: &str, value| {
        if ATOMIC_MAPS.contains(&key) {
            Map::new()
        } else {
            field_set(value)
        }
    };
    value
        .map()
        .iter()
        .map(|(key, value)| (Text::from(format!("f:{key}")), inner(key, value).into()))
        .collect()
}
