//! Credentials in the fields of an object.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::names::{is_credential, is_credential_argument};
use super::{MARK, patterns, splice};
use crate::value::{Map, Text, Value};

/// For a credential that is replaced by another, so that the change still shows.
const OLD_MARK: &str = "(hidden old value)";

/// The maps whose keys a user chooses. Any other key is Kubernetes' own, and its value is at most a Secret's name.
const FREE_MAPS: [&str; 3] = ["annotations", "labels", "volumeAttributes"];

/// Where a value is in an object. The default is the object's root.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slot {
    /// A hash of the keys and names that lead here.
    path: u64,
    is_free_map: bool,
    /// Whether a name says that all of the value is a credential.
    is_credential: bool,
}

impl Slot {
    pub(crate) fn of_setting(key: &str) -> Self {
        Self::default().below("value", key)
    }

    /// The slot of the field `key` of the map that is here. `name` is that map's `name` field, as for a variable.
    pub(crate) fn below(self, key: &str, name: &str) -> Self {
        let is_named_so = match key {
            _ if self.is_free_map => is_credential(key),
            "value" => is_credential(name),
            _ => false,
        };
        Self {
            path: FxBuildHasher.hash_one((self.path, key, name)),
            is_free_map: FREE_MAPS.contains(&key),
            is_credential: self.is_credential || is_named_so,
        }
    }
}

/// Hides the credentials on both sides of a change. If the two values differed, the redacted values differ too.
pub(crate) fn change(before: &mut Value, after: &mut Value, slot: Slot) {
    let differs = before != after;
    let mut current: FxHashSet<(u64, Text)> = FxHashSet::default();
    *after = hidden(after, slot, &mut |slot, credential| {
        current.insert((slot.path, credential.into()));
        MARK
    });
    let shown = hidden(before, slot, &mut |slot, credential| {
        let stays = current.is_empty() || current.contains(&(slot.path, credential.into()));
        if stays { MARK } else { OLD_MARK }
    });
    // Two credentials in one text may have traded places.
    *before = if differs && shown == *after {
        hidden(before, slot, &mut |_, _| OLD_MARK)
    } else {
        shown
    };
}

fn hidden(value: &Value, slot: Slot, mark: &mut dyn FnMut(Slot, &str) -> &'static str) -> Value {
    match value {
        Value::Map(map) => {
            let name = map["name"].str();
            let entry = |(key, inner): (&Text, &Value)| {
                (key.clone(), hidden(inner, slot.below(key, name), mark))
            };
            map.iter().map(entry).collect::<Map>().into()
        }
        Value::List(items) => {
            let mut previous = "";
            let mut shown = Vec::new();
            for item in items {
                let mut slot = slot;
                if is_credential_argument(previous, item.str()) {
                    slot = slot.below("", previous);
                    slot.is_credential = true;
                }
                shown.push(hidden(item, slot, mark));
                previous = item.str();
            }
            shown.into()
        }
        Value::Str(text) if slot.is_credential && !patterns::is_harmless(text) => {
            mark(slot, text).into()
        }
        Value::Str(text) => {
            let found = patterns::find(text).into_iter();
            splice(text, found.map(|it| (it.clone(), mark(slot, &text[it])))).into()
        }
        _ => value.clone(),
    }
}
