//! The operators that cut or edit a variable's value.

use crate::go::glob::{Dialect, Glob};

/// Matching takes the pattern's length times the value's.
const MAX_STEPS: usize = 50_000_000;

pub(super) fn change_first(value: &str, change: fn(char) -> char) -> String {
    let mut letters = value.chars();
    let first = letters.next().map(change);
    first.into_iter().chain(letters).collect()
}

/// Positions count bytes. If one is not a number, the value is kept whole.
pub(super) fn substring<'a>(
    value: &'a str,
    start: &str,
    length: Option<&str>,
) -> Result<&'a str, String> {
    let (Ok(mut start), Ok(length)) = (
        start.parse::<i64>(),
        length.map(str::parse::<i64>).transpose(),
    ) else {
        return Ok(value);
    };
    let size = value.len() as i64;
    if start < 0 {
        start = (size + start).max(0);
    }
    let end = length.map_or(size, |length| start.saturating_add(length).min(size));
    let start = start.min(size);
    if end < start {
        return Err("Flux cannot take a substring of negative length".to_owned());
    }
    match value.get(start as usize..end as usize) {
        Some(part) => Ok(part),
        None => Err("the substring cuts a character in two".to_owned()),
    }
}

/// `#` removes the shortest matching prefix that is not empty, and `##` the longest. `%` and `%%` remove a suffix.
pub(super) fn trim(value: &str, operator: &str, pattern: &str) -> Result<String, &'static str> {
    if pattern.len().saturating_mul(value.len()) > MAX_STEPS {
        return Err("the pattern and the value are too long to match");
    }
    // For a suffix Flux reverses the pattern character by character, which breaks its classes and escapes.
    let oriented = |text: &str| -> String {
        if operator.starts_with('%') {
            text.chars().rev().collect()
        } else {
            text.to_owned()
        }
    };
    let value = oriented(value);
    let ends = Glob::new(&oriented(pattern), Dialect::Envsubst).matching_prefixes(&value);
    let mut ends = ends.into_iter().filter(|end| *end > 0);
    let end = if operator.len() == 1 {
        ends.next()
    } else {
        ends.next_back()
    };
    Ok(oriented(&value[end.unwrap_or(0)..]))
}

/// `old` is plain text here, where a shell would take a pattern. None if the value stays as it is.
pub(super) fn replace(value: &str, operator: &str, old: &str, new: Option<&str>) -> Option<String> {
    match operator {
        "/" => Some(value.replacen(old, new.unwrap_or_default(), 1)),
        "//" => Some(value.replace(old, new.unwrap_or_default())),
        // At the start or the end, Flux removes nothing unless there is a replacement.
        "/#" => Some([new?, value.strip_prefix(old)?].concat()),
        _ => Some([value.strip_suffix(old)?, new?].concat()),
    }
}
