//! Replaces an object's own names with placeholders, so that similar effects on different objects compare equal.

use crate::api::revision::QUEUE_PROXY;
use crate::diagnostic::without_names;
use crate::diff::{DiffPath, Segment};
use crate::kube::Key;
use crate::value::Value;

/// The lists whose items have names of the user's choosing, or positions that vary.
const VARYING_LISTS: [&str; 6] = [
    "containers",
    "initContainers",
    "rules",
    "paths",
    "splits",
    "tls",
];

pub(super) fn in_text(text: &str, parent: &Key) -> String {
    without_names(text, &parent.namespace, &parent.name)
}

pub(super) fn in_value(value: &Value, parent: &Key) -> Value {
    value.replace_strings(&|text| Some(in_text(text, parent).into()))
}

/// The short path, with `*` for the names of containers and hosts.
pub(super) fn in_path(path: &DiffPath, parent: &Key) -> String {
    let mut path = path.short();
    let mut is_in_varying_list = false;
    for segment in &mut path.0 {
        if is_in_varying_list
            && let Segment::Item { name, .. } = segment
            && name.as_deref() != Some(QUEUE_PROXY)
        {
            *name = Some("*".into());
        }
        is_in_varying_list = segment
            .as_key()
            .is_some_and(|key| VARYING_LISTS.contains(&key));
    }
    in_text(&path.to_string(), parent)
}
