//! What each operator makes of a variable's value.

use super::{MOST_ADDED, pattern};
use crate::workspace::letter_case::{lower, upper};

pub(super) enum Operator {
    Unchanged,
    Length,
    Default(String),
    Upper,
    Lower,
    UpperFirst,
    LowerFirst,
    Substring {
        start: String,
        length: Option<String>,
    },
    Trim {
        end: End,
        extent: Extent,
        pattern: String,
    },
    Replace {
        place: Place,
        old: String,
        new: Option<String>,
    },
}

#[derive(Clone, Copy)]
pub(super) enum End {
    Front,
    Back,
}

#[derive(Clone, Copy)]
pub(super) enum Extent {
    Shortest,
    Longest,
}

#[derive(Clone, Copy)]
pub(super) enum Place {
    First,
    Everywhere,
    At(End),
}

impl Operator {
    /// Fails if the result would be longer than `room` bytes.
    pub(super) fn apply(self, value: String, room: usize) -> Result<String, String> {
        if self.least_length(&value) > room {
            return Err(too_long());
        }
        let result = match self {
            Self::Default(default) if value.is_empty() => default,
            Self::Unchanged | Self::Default(_) => value,
            Self::Length => value.len().to_string(),
            Self::Upper => value.chars().map(upper).collect(),
            Self::Lower => value.chars().map(lower).collect(),
            Self::UpperFirst => change_first(&value, upper),
            Self::LowerFirst => change_first(&value, lower),
            Self::Substring { start, length } => {
                substring(&value, &start, length.as_deref())?.to_owned()
            }
            Self::Trim {
                end: End::Front,
                extent,
                pattern,
            } => trim_front(&value, &pattern, extent)?.to_owned(),
            // Flux reverses the pattern letter by letter, which breaks its classes and escapes.
            Self::Trim {
                end: End::Back,
                extent,
                pattern,
            } => reversed(trim_front(&reversed(&value), &reversed(&pattern), extent)?),
            Self::Replace { place, old, new } => replace(value, place, &old, new.as_deref()),
        };
        if result.len() > room {
            return Err(too_long());
        }
        Ok(result)
    }

    /// Replacing everywhere multiplies lengths, so its result is measured before it is made.
    fn least_length(&self, value: &str) -> usize {
        match self {
            Self::Replace {
                place: Place::Everywhere,
                old,
                new: Some(new),
            } => value.matches(old).count().saturating_mul(new.len()),
            _ => 0,
        }
    }
}

fn too_long() -> String {
    format!(
        "variables add more than {} MiB to the text",
        MOST_ADDED >> 20
    )
}

fn change_first(value: &str, change: fn(char) -> char) -> String {
    let mut letters = value.chars();
    let first = letters.next().map(change);
    first.into_iter().chain(letters).collect()
}

fn reversed(text: &str) -> String {
    text.chars().rev().collect()
}

/// Positions count bytes. If one is not a number, the value is kept whole.
fn substring<'a>(value: &'a str, start: &str, length: Option<&str>) -> Result<&'a str, String> {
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

fn trim_front<'a>(value: &'a str, pattern: &str, extent: Extent) -> Result<&'a str, String> {
    let ends = pattern::matching_prefixes(pattern, value)?;
    let end = match extent {
        Extent::Shortest => ends.first(),
        Extent::Longest => ends.last(),
    };
    Ok(&value[end.copied().unwrap_or(0)..])
}

/// `old` is plain text here, where a shell would take a pattern.
fn replace(value: String, place: Place, old: &str, new: Option<&str>) -> String {
    match (place, new) {
        (Place::First, _) => value.replacen(old, new.unwrap_or_default(), 1),
        (Place::Everywhere, _) => value.replace(old, new.unwrap_or_default()),
        // At an end, Flux removes nothing unless there is a replacement.
        (Place::At(_), None) => value,
        (Place::At(End::Front), Some(new)) => match value.strip_prefix(old) {
            Some(rest) => format!("{new}{rest}"),
            None => value,
        },
        (Place::At(End::Back), Some(new)) => match value.strip_suffix(old) {
            Some(rest) => format!("{rest}{new}"),
            None => value,
        },
    }
}
