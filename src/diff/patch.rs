//! A change as a JSON patch (RFC 6902).

use json_patch::{AddOperation, Patch, PatchOperation};

use super::comparable::{as_manifest, comparable};
use super::fields::{FieldChange, item_names};
use super::path::Segment;
use crate::kube::Object;
use crate::value::Value;

pub(super) fn creating(object: &Object) -> Patch {
    Patch(vec![PatchOperation::Add(AddOperation {
        path: Default::default(),
        value: to_json(&as_manifest(object)),
    })])
}

/// The patch leaves alone what `fields` does not list: what is ignored, and what cannot be known offline.
pub(super) fn changing(before: &Object, after: &Object, fields: &[FieldChange]) -> Patch {
    let paths: Vec<&[Segment]> = fields.iter().map(|field| &field.path.0[..]).collect();
    let wanted = with_changes("", before, &comparable(after), &paths);
    json_patch::diff(&to_json(before), &to_json(&wanted))
}

/// `old`, with the values that `new` has at `paths`. `key` is the field that holds them.
fn with_changes(key: &str, old: &Value, new: &Value, paths: &[&[Segment]]) -> Value {
    if paths.iter().any(|path| path.is_empty()) {
        return new.clone();
    }
    let is_map_or_absent = |value: &Value| value.is_map() || !value.exists();
    let are_maps = is_map_or_absent(old) && is_map_or_absent(new);
    if !are_maps && !have_the_same_items(key, old, new) {
        return new.clone();
    }

    let mut changed = old.clone();
    for group in paths.chunk_by(|a, b| a[0] == b[0]) {
        let inner: Vec<&[Segment]> = group.iter().map(|path| &path[1..]).collect();
        match &group[0][0] {
            Segment::Key(key) if are_maps => {
                let key = key.as_str();
                changed.set(key, with_changes(key, &old[key], &new[key], &inner));
            }
            Segment::Item { index, .. } if !are_maps => {
                changed.items_mut()[*index] = with_changes("", &old[*index], &new[*index], &inner);
            }
            _ => return new.clone(),
        }
    }
    if changed.is_empty() && !new.exists() {
        return Value::Null;
    }
    changed
}

/// Whether both are lists in which an index stands for the same item.
fn have_the_same_items(key: &str, old: &Value, new: &Value) -> bool {
    let (old, new) = (old.items(), new.items());
    !old.is_empty() && old.len() == new.len() && item_names(key, old) == item_names(key, new)
}

fn to_json(value: &Value) -> serde_json::Value {
    serde_json::to_value(value).expect("a value's maps have string keys")
}
