//! The record that server-side apply keeps of who set which field.

use super::object::{LAST_APPLIED, Object};
use crate::value::{Map, Text, Value, object, omit_empty};

pub(crate) const DEFAULT_MANAGER: &str = "kubectl";
/// Maps that Knative's schemas replace whole, as they do lists.
const ATOMIC_MAPS: [&str; 1] = ["nodeSelector"];

/// Two sets of fields, each as a tree of maps with the object's own keys.
#[derive(Default)]
pub(super) struct Ownership {
    /// None if the object has no record of an earlier apply by this manager.
    pub ours: Option<Value>,
    pub others: Value,
}

/// `taken_over` lists name prefixes of the field managers whose fields `manager` takes over.
pub(super) fn ownership(live: &Object, manager: &str, taken_over: &[&str]) -> Ownership {
    let mut ownership = Ownership::default();
    for entry in entries(live) {
        let set = if is_ours(entry, manager, taken_over) {
            ownership.ours.get_or_insert(Value::EMPTY_MAP)
        } else {
            &mut ownership.others
        };
        add_fields(set, &entry["fieldsV1"], live);
    }
    ownership
}

/// Notes that `manager` now owns the fields of `applied`.
pub(super) fn record(object: &mut Object, applied: &Object, manager: &str, taken_over: &[&str]) {
    let metadata = object! {
        annotations: omit_empty(applied.annotations()),
        labels: omit_empty(applied.labels()),
    };
    let written = object! { metadata: omit_empty(metadata), spec: applied.spec() };
    let mut recorded = vec![object! {
        apiVersion: &applied["apiVersion"],
        fieldsType: "FieldsV1",
        fieldsV1: field_set(&written),
        manager: manager,
        operation: "Apply",
    }];
    for entry in entries(object) {
        if !is_ours(entry, manager, taken_over) {
            recorded.push(entry.clone());
        }
    }
    object.set_metadata("managedFields", recorded);
}

/// The manager that applied an object server-side, if exactly one did.
pub(crate) fn only_applier(live: &Object) -> Option<&str> {
    let appliers: Vec<&Value> = entries(live)
        .iter()
        .filter(|entry| is_apply(entry))
        .collect();
    match appliers[..] {
        [only] => Some(only["manager"].str()),
        _ => None,
    }
}

/// The manager that applies an object's manifest server-side. None if it is applied client-side, or that is unknown.
///
/// Others may apply a few fields of their own, as a canary's controller does with the traffic.
pub(crate) fn main_applier(live: &Object) -> Option<&str> {
    let appliers = entries(live).iter().filter(|entry| is_apply(entry));
    let main = appliers.max_by_key(|entry| count_fields(&entry["fieldsV1"]["f:spec"]))?;
    let spec = &main["fieldsV1"]["f:spec"];
    if spec.is_empty() {
        return None;
    }
    // If the object was applied both client-side and server-side, the method that owns the containers counts.
    let has_containers = live.spec()["template"].exists() || live.spec()["containers"].exists();
    let owns_containers =
        spec["f:template"]["f:spec"]["f:containers"].exists() || spec["f:containers"].exists();
    let is_client_side =
        live.annotations().contains(LAST_APPLIED) && has_containers && !owns_containers;
    (!is_client_side).then(|| main["manager"].str())
}

/// The managers that own one of an object's labels.
pub(super) fn label_managers<'a>(live: &'a Object, label: &str) -> Vec<&'a str> {
    let field = format!("f:{label}");
    let mut managers = Vec::new();
    for entry in entries(live) {
        if entry["fieldsV1"]["f:metadata"]["f:labels"]
            .map()
            .contains(&field)
        {
            managers.push(entry["manager"].str());
        }
    }
    managers
}

fn entries(object: &Object) -> &[Value] {
    object["metadata"]["managedFields"].items()
}

fn is_apply(entry: &Value) -> bool {
    entry["operation"].str() == "Apply" && entry["subresource"].is_empty()
}

fn is_ours(entry: &Value, manager: &str, taken_over: &[&str]) -> bool {
    let name = entry["manager"].str();
    let is_taken_over =
        entry["subresource"].is_empty() && taken_over.iter().any(|prefix| name.starts_with(prefix));
    is_taken_over || (is_apply(entry) && name == manager)
}

fn count_fields(fields: &Value) -> usize {
    fields
        .map()
        .iter()
        .map(|(_, inner)| 1 + count_fields(inner))
        .sum()
}

/// Adds the fields of an entry, whose keys look like `f:spec`, to a set.
fn add_fields(set: &mut Value, fields: &Value, live: &Value) {
    for (key, inner) in fields.map().iter() {
        match key.strip_prefix("f:") {
            Some(name) if ATOMIC_MAPS.contains(&name) => set.set(name, &live[name]),
            Some(name) => add_fields(set.entry(name), inner, &live[name]),
            None => {}
        }
    }
}

/// The fields of a value, in the `fieldsV1` format.
fn field_set(value: &Value) -> Map {
    let mut fields = Vec::new();
    for (key, inner) in value.map().iter() {
        let inner = if ATOMIC_MAPS.contains(&key.as_str()) {
            Map::new()
        } else {
            field_set(inner)
        };
        fields.push((Text::from(format!("f:{key}")), inner.into()));
    }
    fields.into_iter().collect()
}
