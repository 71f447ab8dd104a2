//! Go's `strconv`, which reads the numbers and flags in annotations and settings, and how its JSON finds a field.

use crate::value::{NULL, Value};

/// Go's JSON takes a field's name in any case. Knative reads the YAML inside a setting through it.
pub(crate) fn field<'a>(map: &'a Value, name: &str) -> &'a Value {
    let entries = map.map().iter();
    let matching = entries.filter(|(key, _)| key.eq_ignore_ascii_case(name));
    matching.last().map_or(&NULL, |(_, value)| value)
}

pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Unlike Rust, Go takes underscores between digits, and refuses a number that overflows.
pub fn parse_float(text: &str) -> Option<f64> {
    let is_digit = |c: char| c.is_ascii_digit();
    for (offset, _) in text.match_indices('_') {
        if !text[..offset].ends_with(is_digit) || !text[offset + 1..].starts_with(is_digit) {
            return None;
        }
    }
    let number: f64 = text.replace('_', "").parse().ok()?;
    // The word `inf` is fine.
    let has_overflowed = number.is_infinite() && text.contains(is_digit);
    (!has_overflowed).then_some(number)
}
