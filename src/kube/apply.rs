//! What `kubectl apply` sends for a custom resource: a merge in which lists are replaced whole.

use super::managed_fields::{self, Ownership};
use super::object::{LAST_APPLIED, Object};
use crate::value::{NULL, Value, go_json};

/// The API server sets these. An exported manifest has them, and an apply ignores them.
const SERVER_SET: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// How the user says that manifests are applied.
#[derive(Clone, Debug, Default)]
pub struct Method {
    pub server_side: bool,
    /// The field manager whose `managedFields` entry records the last apply. By default, the one that applied the
    /// manifest.
    pub field_manager: Option<String>,
}

/// A server-side apply.
pub struct ServerSide<'a> {
    pub manager: &'a str,
    /// Name prefixes of the field managers whose fields this one takes over.
    pub taken_over: &'static [&'static str],
    /// Whether the `last-applied-configuration` annotation is removed. Otherwise it is kept up to date.
    pub drops_last_applied: bool,
}

pub(crate) struct Applied {
    /// What reaches admission.
    pub object: Object,
    /// Whether the live object records what the last apply set. Without that, removed fields cannot be detected.
    pub had_record: bool,
    /// Whether the manifest is the one that was last applied. None if the live object does not say.
    pub is_repeat: Option<bool>,
}

pub(crate) fn client_side(manifest: &Object, live: Option<&Object>) -> Applied {
    // kubectl drops a null label before the API server can read it as an empty one.
    let wanted = sent(manifest, &["annotations"]);
    let last_applied = live.and_then(last_applied);
    let mut object = live.unwrap_or(&wanted).clone();
    if live.is_some() {
        remove_dropped(
            &mut object,
            last_applied.as_ref().unwrap_or(&NULL),
            &wanted,
            &NULL,
        );
        object.merge_patch(&wanted);
    }
    record_last_applied(&mut object, &wanted);
    // Neither a create nor a merge patch passes a null on, so an unknown field that is null goes unnoticed.
    if live != Some(&object) {
        remove_nulls(&mut object);
    }
    Applied {
        object,
        had_record: last_applied.is_some(),
        is_repeat: last_applied.map(|last| is_same_manifest(&last, &wanted)),
    }
}

pub(crate) fn server_side(manifest: &Object, live: Option<&Object>, how: &ServerSide) -> Applied {
    let wanted = sent(manifest, &["annotations", "labels"]);
    let last_applied = live.and_then(last_applied);
    let owned = match live {
        Some(live) => managed_fields::ownership(live, how.manager, how.taken_over),
        None => Ownership::default(),
    };
    let previous = owned.ours.as_ref().or(last_applied.as_ref());

    let mut object = live.unwrap_or(&wanted).clone();
    if live.is_some() {
        remove_dropped(
            &mut object,
            previous.unwrap_or(&NULL),
            &wanted,
            &owned.others,
        );
        // Removing the last annotation that this manager owns removes the whole map, including the webhook's entries.
        let has_annotations = |fields: &Value| fields["metadata"]["annotations"].exists();
        if !has_annotations(manifest)
            && owned.ours.as_ref().is_some_and(has_annotations)
            && !has_annotations(&owned.others)
        {
            object.set_metadata("annotations", Value::Null);
        }
        object.merge_patch(&wanted);
    }
    if last_applied.is_some() && how.drops_last_applied {
        object.set_annotation(LAST_APPLIED, Value::Null);
    } else if last_applied.is_some() {
        record_last_applied(&mut object, &wanted);
    }
    managed_fields::record(&mut object, &wanted, how.manager, how.taken_over);
    Applied {
        object,
        had_record: previous.is_some(),
        is_repeat: last_applied.map(|last| is_same_manifest(&last, &wanted)),
    }
}

/// `kubectl replace`, which keeps only the live object's status and the metadata that the API server sets.
pub(crate) fn replace(manifest: &Object, live: &Object) -> Applied {
    let mut object = sent(manifest, &["annotations", "labels"]);
    for field in SERVER_SET {
        object.set_metadata(field, &live["metadata"][field]);
    }
    object.set("status", live.status());
    Applied {
        object,
        had_record: true,
        is_repeat: Some(false),
    }
}

/// The manifest as it is sent. In the maps of `metadata` that `null_is_empty` lists, a null becomes an empty string.
fn sent(manifest: &Object, null_is_empty: &[&str]) -> Object {
    let mut sent = manifest.clone();
    sent.remove("status");
    for field in SERVER_SET {
        sent.set_metadata(field, Value::Null);
    }
    if sent.annotations().contains(LAST_APPLIED) {
        sent.set_annotation(LAST_APPLIED, Value::Null);
    }
    for &field in null_is_empty {
        if sent["metadata"][field]
            .map()
            .iter()
            .all(|(_, value)| value.exists())
        {
            continue;
        }
        for value in sent.entry("metadata").entry(field).map_mut().values_mut() {
            if !value.exists() {
                *value = "".into();
            }
        }
    }
    // kubectl records an empty map here, so removing all of a manifest's annotations keeps those that others added.
    sent.entry("metadata")
        .set_if_absent("annotations", Value::EMPTY_MAP);
    sent
}

fn last_applied(live: &Object) -> Option<Value> {
    serde_json::from_str(live.annotations()[LAST_APPLIED].as_str()?).ok()
}

fn record_last_applied(object: &mut Object, wanted: &Object) {
    // Annotations of the wrong type are left for admission to report.
    if object["metadata"]["annotations"].is_map() {
        object.set_annotation(LAST_APPLIED, go_json(&wanted.body) + "\n");
    }
}

fn is_same_manifest(a: &Value, b: &Value) -> bool {
    a["spec"] == b["spec"]
        && a["metadata"]["labels"] == b["metadata"]["labels"]
        && a["metadata"]["annotations"] == b["metadata"]["annotations"]
}

/// Copies only the parts that have a null, since the rest is shared with the manifest and the live object.
pub(crate) fn remove_nulls(value: &mut Value) {
    if !has_null(value) {
        return;
    }
    if let Value::Map(map) = value {
        *map = map.without(|key| !map[key].exists());
        for inner in map.values_mut() {
            remove_nulls(inner);
        }
    }
    for item in value.items_mut() {
        remove_nulls(item);
    }
}

/// Whether a field of some map inside the value is null.
fn has_null(value: &Value) -> bool {
    let mut fields = value.map().iter();
    fields.any(|(_, inner)| !inner.exists() || has_null(inner))
        || value.items().iter().any(has_null)
}

/// Removes what the last apply set and this one does not, except what `others` manage too.
fn remove_dropped(live: &mut Value, previous: &Value, wanted: &Value, others: &Value) {
    for (key, before) in previous.map().iter() {
        let key = key.as_str();
        if SERVER_SET.contains(&key) || key == "status" || !live.map().contains(key) {
            continue;
        }
        if !wanted[key].exists() && !others[key].exists() {
            live.remove(key);
        } else if before.is_map() && live[key].is_map() {
            remove_dropped(live.entry(key), before, &wanted[key], &others[key]);
        }
    }
}
