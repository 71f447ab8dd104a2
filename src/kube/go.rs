//! Go's `strconv`, which reads the numbers and flags in annotations and settings.

pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// Unlike Rust, Go takes underscores between digits, and refuses a number that overflows.
pub fn parse_float(text: &str) -> Option<f64> {
    let digit = |c: char| c.is_ascii_digit();
    if !text
        .match_indices('_')
        .all(|(at, _)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit))
    {
        return None;
    }
    text.replace('_', "")
        .parse::<f64>()
        .ok()
        .filter(|number| !number.is_infinite() || !text.contains(digit))
}
