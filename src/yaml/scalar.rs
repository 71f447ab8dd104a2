//! What an unquoted word means to kubectl: YAML 1.1, with Go's number syntax.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::byte_set::ByteSet;
use crate::value::Value;

const STANDARD_TAG: &str = "tag:yaml.org,2002:";

/// The value of a scalar. The error says what is wrong without quoting it, since it may be a Secret's.
pub(super) fn resolve(text: &str, plain: bool, tag: Option<&str>) -> Result<Value, String> {
    let value = match tag.map(|tag| tag.strip_prefix(STANDARD_TAG).unwrap_or_default()) {
        None if plain => resolve_plain(text).unwrap_or_else(|| text.into()),
        Some("binary") => {
            let Ok(bytes) = BASE64_STANDARD.decode(text.replace('\n', "")) else {
                return Err("this !!binary value is not base64".into());
            };
            String::from_utf8_lossy(&bytes).as_ref().into()
        }
        Some(name @ ("null" | "bool" | "int" | "float")) => match (name, resolve_plain(text)) {
            ("null", Some(value @ Value::Null))
            | ("bool", Some(value @ Value::Bool(_)))
            | ("int" | "float", Some(value @ Value::Int(_)))
            | ("float", Some(value @ Value::Float(_))) => value,
            _ => return Err(format!("this value is not the !!{name} that its tag says")),
        },
        _ => text.into(),
    };
    match value {
        Value::Float(number) if !number.is_finite() => {
            Err("Kubernetes has no infinite numbers and no NaN".into())
        }
        value => Ok(value),
    }
}

/// The value of an unquoted word, unless it is a string.
pub(super) fn resolve_plain(text: &str) -> Option<Value> {
    static FIRST_BYTES: ByteSet = ByteSet::EMPTY.and(b"~nNyYtToOfF0123456789+-.");
    match text {
        _ if text.bytes().next().is_some_and(|it| !FIRST_BYTES.has(it)) => None,
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(Value::Bool(true))
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(Value::Bool(false))
        }
        ".nan" | ".NaN" | ".NAN" => Some(Value::Float(f64::NAN)),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(Value::Float(f64::INFINITY)),
        "-.inf" | "-.Inf" | "-.INF" => Some(Value::Float(f64::NEG_INFINITY)),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
            None
        }
        _ if !text.contains('_') => number(text),
        // After a leading dot, Go's own rule applies: an underscore must be between two digits.
        _ if text.starts_with('.') && !underscores_join_digits(text) => None,
        _ => number(&text.replace('_', "")),
    }
}

fn underscores_join_digits(text: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    text.match_indices('_')
        .all(|(at, _)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit))
}

fn number(text: &str) -> Option<Value> {
    // A fast path for quantities and durations such as `100m`, the most common strings that start with a digit.
    if !text.ends_with(|last: char| last.is_ascii_hexdigit() || last == '.') {
        return None;
    }
    if let Some(whole) = integer(text) {
        return Some(i64::try_from(whole).map_or(Value::Float(whole as f64), Value::Int));
    }
    let is_decimal = text
        .bytes()
        .all(|b| b.is_ascii_digit() || matches!(b, b'+' | b'-' | b'.' | b'e' | b'E'));
    if !is_decimal {
        return None;
    }
    let float: f64 = text.parse().ok()?;
    float.is_finite().then(|| Value::number(float))
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    // go-yaml has a second try at binary numbers, which lets a sign follow the prefix.
    if digits.starts_with(['+', '-']) && !text.starts_with("0b") {
        return None;
    }
    let magnitude = i128::from_str_radix(digits, radix).ok()?;
    let whole = if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    };
    (i128::from(i64::MIN)..=i128::from(u64::MAX))
        .contains(&whole)
        .then_some(whole)
}
