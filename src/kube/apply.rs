//! What `kubectl apply` sends for a custom resource: a merge in which lists are replaced whole.

use super::{LAST_APPLIED, Object, managed_fields};
use crate::value::{Value, go_json};

/// The API server sets these. An export has them, and applying it does not bring them along.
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

#[derive(Clone, Debug, Default)]
pub struct Method {
    pub server_side: bool,
    /// Whose entry in `managedFields` is the last apply. By default, the only one that applied.
    pub field_manager: Option<String>,
}

pub struct Applied {
    /// What reaches admission.
    pub object: Object,
    /// Whether the live object said what the last apply had set. If not, no field was seen to be removed.
    pub had_record: bool,
    /// Whether the manifest is the one that was last applied, if the live object says.
    pub is_repeat: Option<bool>,
}

pub fn apply(manifest: &Object, live: Option<&Object>, method: &Method) -> Applied {
    let mut wanted = manifest.clone();
    wanted.remove("status");
    SERVER_SET
        .iter()
        .for_each(|field| wanted.set_metadata(field, Value::Null));
    if wanted.annotations().contains(LAST_APPLIED) {
        wanted.set_annotation(LAST_APPLIED, Value::Null);
    }
    // A null annotation is an empty one. So is a null label, unless kubectl gets to it first.
    for field in if method.server_side {
        &["annotations", "labels"][..]
    } else {
        &["annotations"]
    } {
        if wanted["metadata"][*field]
            .map()
            .iter()
            .any(|(_, value)| !value.exists())
        {
            let values = wanted.entry("metadata").entry(field).map_mut().values_mut();
            values
                .filter(|value| !value.exists())
                .for_each(|value| *value = "".into());
        }
    }
    // kubectl records an empty map here, so that dropping every annotation does not delete those of others.
    // A server-side apply has no such guard: the whole map goes, with what the webhook wrote in it.
    let annotations_are_dropped = method.server_side && !wanted["metadata"]["annotations"].exists();
    wanted
        .entry("metadata")
        .set_if_absent("annotations", Value::EMPTY_MAP);

    let last_applied = live.and_then(|live| {
        serde_json::from_str::<Value>(live.annotations()[LAST_APPLIED].as_str()?).ok()
    });
    let owned = live
        .filter(|_| method.server_side)
        .map(|live| managed_fields::ownership(live, method))
        .unwrap_or_default();
    let previous = owned.ours.as_ref().or(last_applied.as_ref());

    let mut object = live.unwrap_or(&wanted).clone();
    if live.is_some() {
        if let Some(previous) = previous {
            remove_dropped(&mut object, previous, &wanted, &owned.others);
        }
        let are_ours = |fields: &Value| fields["metadata"]["annotations"].exists();
        if annotations_are_dropped
            && owned.ours.as_ref().is_some_and(are_ours)
            && !are_ours(&owned.others)
        {
            object.set_metadata("annotations", Value::Null);
        }
        merge(&mut object, &wanted);
    }
    if !method.server_side || last_applied.is_some() {
        let record = go_json(&wanted.body) + "\n";
        if object["metadata"]["annotations"].is_map() {
            object.set_annotation(LAST_APPLIED, record);
        }
    }
    if method.server_side {
        managed_fields::record(&mut object, &wanted, owned.manager.as_deref());
    }
    let written = |value: &Value| {
        [
            &value["spec"],
            &value["metadata"]["labels"],
            &value["metadata"]["annotations"],
        ]
        .map(Value::clone)
    };
    let is_repeat = last_applied
        .as_ref()
        .map(|last| written(last) == written(&wanted));
    // Neither a create nor a merge patch passes a null on, so an unknown field that is null goes unnoticed.
    if !method.server_side && live != Some(&object) {
        remove_nulls(&mut object);
    }
    Applied {
        object,
        had_record: previous.is_some(),
        is_repeat,
    }
}

/// Copies only the parts that have a null, since the rest is shared with the manifest and the live object.
pub fn remove_nulls(value: &mut Value) {
    fn has_null(value: &Value) -> bool {
        value
            .map()
            .iter()
            .any(|(_, inner)| !inner.exists() || has_null(inner))
            || value.items().iter().any(has_null)
    }
    if !has_null(value) {
        return;
    }
    if value.is_map() {
        *value = Value::Map(
            value
                .map()
                .iter()
                .filter(|(_, inner)| inner.exists())
                .map(|(key, inner)| (key.clone(), inner.clone()))
                .collect(),
        );
        value.map_mut().values_mut().for_each(remove_nulls);
    } else {
        value.items_mut().iter_mut().for_each(remove_nulls);
    }
}

/// Removes what the last apply set and this one does not, except what `others` manage too.
fn remove_dropped(live: &mut Value, previous: &Value, wanted: &Value, others: &Value) {
    for (key, before) in previous.map().iter() {
        let (key, now) = (key.as_str(), &wanted[key.as_str()]);
        if SERVER_SET.contains(&key) || key == "status" || !live.map().contains(key) {
            continue;
        }
        if !now.exists() && !others[key].exists() {
            live.remove(key);
        } else if before.is_map() && live[key].is_map() {
            remove_dropped(live.entry(key), before, now, &others[key]);
        }
    }
}

/// A JSON merge patch (RFC 7386).
fn merge(live: &mut Value, patch: &Value) {
    if !patch.is_map() {
        return live.clone_from(patch);
    }
    live.map_mut();
    for (key, value) in patch.map().iter() {
        if value.is_map() {
            merge(live.entry(key), value)
        } else {
            live.set(key, value)
        }
    }
}
