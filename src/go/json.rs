//! Go's `encoding/json`.

use crate::value::{NULL, Value};

/// Go's JSON takes a field's name in any case. Knative reads the YAML inside a setting through it.
pub(crate) fn field<'a>(map: &'a Value, name: &str) -> &'a Value {
    let entries = map.map().iter();
    let matching = entries.filter(|(key, _)| key.eq_ignore_ascii_case(name));
    matching.last().map_or(&NULL, |(_, value)| value)
}
