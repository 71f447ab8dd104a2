//! Go's `strconv`, which reads the numbers and flags in annotations and settings.

pub(crate) fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Unlike Rust, Go takes underscores between digits, and refuses a number that overflows.
pub(crate) fn parse_float(text: &str) -> Option<f64> {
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
