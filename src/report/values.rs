//! A changed value: `old → new` if both are short, and else a diff by word or by line.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use super::Detail;
use super::style::{ADDED, DIM, Line, REMOVED};
use crate::kube::image::Reference;
use crate::value::Value;
use crate::yaml;

/// After this, a diff of huge values settles for one that is not the shortest.
pub(super) const DIFF_TIME_LIMIT: Duration = Duration::from_secs(1);
const LONGEST_INLINE: usize = 60;
/// How much unchanged text is kept around a change, in characters or in lines.
const CONTEXT_CHARS: usize = 40;
const CONTEXT_LINES: usize = 2;
const MOST_LINES: usize = 20;
const LONGEST_LINE: usize = 200;

/// What goes beside the field's path, and what goes below it.
pub(super) struct Shown {
    pub beside: Line,
    pub below: Vec<Line>,
}

pub(super) fn show(before: &Value, after: &Value, is_image: bool, detail: Detail) -> Shown {
    let beside = |line: Line| Shown {
        beside: line,
        below: Vec::new(),
    };
    let verb = |word: &str| Line::default().add(DIM, word);
    let versions = (is_image && detail < Detail::Full)
        .then(|| versions(before.str(), after.str()))
        .flatten();
    let mut shown = match versions.unwrap_or_else(|| (one_line(before), one_line(after))) {
        (Some(old), _) if !after.exists() && fits(&old) => beside(
            Line::default()
                .add(REMOVED, "removed")
                .add(DIM, format!(", was {old}")),
        ),
        _ if !after.exists() && detail < Detail::Full => {
            beside(Line::default().add(REMOVED, "removed"))
        }
        (_, Some(new)) if !before.exists() && fits(&new) => {
            beside(Line::default().add(ADDED, format!("added {new}")))
        }
        (Some(old), Some(new)) if before.exists() && after.exists() && fits(&old) && fits(&new) => {
            beside(
                Line::default()
                    .add(REMOVED, old)
                    .plain(" → ")
                    .add(ADDED, new),
            )
        }
        _ if before
            .as_str()
            .zip(after.as_str())
            .is_some_and(|(old, new)| old.trim_end_matches('\n') == new.trim_end_matches('\n')) =>
        {
            beside(verb(if after.str().len() > before.str().len() {
                "gains a line break at its end"
            } else {
                "loses a line break at its end"
            }))
        }
        (Some(old), Some(new)) if before.as_str().is_some() && after.as_str().is_some() => Shown {
            beside: verb("changed"),
            below: by_word(&old, &new, detail),
        },
        _ => {
            let word = if !before.exists() {
                Line::default().add(ADDED, "added")
            } else if after.exists() {
                verb("changed")
            } else {
                Line::default().add(REMOVED, "removed")
            };
            Shown {
                beside: word,
                below: by_line(&as_text(before), &as_text(after), detail),
            }
        }
    };
    if detail < Detail::Full && shown.below.len() > MOST_LINES {
        let cut = shown.below.split_off(MOST_LINES - 1).len();
        shown.below.push(verb(&format!("… {cut} more lines")));
    }
    shown
}

/// What tells two images of one repository apart: their tags, or the starts of their digests.
fn versions(old: &str, new: &str) -> Option<(Option<String>, Option<String>)> {
    let (old, new) = (Reference::parse(old).ok()?, Reference::parse(new).ok()?);
    let version = |image: &Reference| {
        let digest = image
            .digest
            .filter(|_| image.tag.is_none() || old.tag == new.tag)
            .map(|digest| format!("@{}…", &digest[..19]));
        format!(
            "{}{}",
            image
                .tag
                .unwrap_or(if digest.is_some() { "" } else { "latest" }),
            digest.unwrap_or_default()
        )
    };
    (old.with_digest("") == new.with_digest("") && version(&old) != version(&new))
        .then(|| (Some(version(&old)), Some(version(&new))))
}

fn fits(text: &str) -> bool {
    text.chars().count() <= LONGEST_INLINE
}

/// In YAML's flow style. None for text of several lines.
pub(super) fn one_line(value: &Value) -> Option<String> {
    let joined = |items: Option<Vec<String>>| items.map(|items| items.join(", "));
    match value {
        Value::Str(text) if text.contains('\n') => None,
        Value::Str(text) if text.is_empty() || text.trim() != text => Some(yaml::scalar_text(text)),
        Value::Str(text) => Some(text.to_string()),
        Value::List(items) => Some(format!(
            "[{}]",
            joined(items.iter().map(one_line).collect())?
        )),
        Value::Map(map) => Some(format!(
            "{{{}}}",
            joined(
                map.iter()
                    .map(|(key, value)| Some(format!("{key}: {}", one_line(value)?)))
                    .collect()
            )?
        )),
        other => Some(other.to_string()),
    }
}

pub(super) fn as_text(value: &Value) -> String {
    let mut text = String::new();
    match value {
        Value::Null => {}
        Value::Str(lines) => text = lines.to_string(),
        other => yaml::write(other, &mut text),
    }
    text
}

fn shortened(text: &str, detail: Detail) -> String {
    match text
        .char_indices()
        .nth(LONGEST_LINE)
        .filter(|_| detail < Detail::Full)
    {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.to_owned(),
    }
}

/// The two values on a line each, with the words that differ marked.
fn by_word(old: &str, new: &str, detail: Detail) -> Vec<Line> {
    let words =
        |text| str::split_inclusive(text, |c: char| !c.is_alphanumeric()).collect::<Vec<_>>();
    let (old, new) = (words(old), words(new));
    let operations = similar::capture_diff_slices_deadline(
        similar::Algorithm::Myers,
        &old,
        &new,
        Some(std::time::Instant::now() + DIFF_TIME_LIMIT),
    );
    let (mut removed, mut added) = (
        Line::default().add(REMOVED, "- "),
        Line::default().add(ADDED, "+ "),
    );
    for operation in operations {
        let (tag, from, to) = operation.as_tag_tuple();
        let (was, is) = (old[from].concat(), new[to].concat());
        if tag == similar::DiffTag::Equal {
            let chars: Vec<char> = was.chars().collect();
            let ends = || {
                chars[..CONTEXT_CHARS]
                    .iter()
                    .chain(&['…'])
                    .chain(&chars[chars.len() - CONTEXT_CHARS..])
                    .collect()
            };
            let same: String = if detail < Detail::Full && chars.len() > 2 * CONTEXT_CHARS + 1 {
                ends()
            } else {
                was
            };
            (removed, added) = (removed.plain(&same), added.plain(&same));
        } else {
            (removed, added) = (
                removed.add(REMOVED.bold(), shortened(&was, detail)),
                added.add(ADDED.bold(), shortened(&is, detail)),
            );
        }
    }
    vec![removed, added]
}

fn by_line(old: &str, new: &str, detail: Detail) -> Vec<Line> {
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME_LIMIT)
        .diff_lines(old, new);
    let mut lines = Vec::new();
    for (position, group) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        lines.extend((position > 0).then(|| Line::default().add(DIM, "…")));
        lines.extend(
            group
                .iter()
                .flat_map(|operation| diff.iter_changes(operation))
                .map(|change| {
                    // Every line has a mark, so none starts with the user's text.
                    let (style, mark) = match change.tag() {
                        ChangeTag::Delete => (REMOVED, '-'),
                        ChangeTag::Insert => (ADDED, '+'),
                        ChangeTag::Equal => (DIM, '│'),
                    };
                    Line::default().add(
                        style,
                        format!(
                            "{mark} {}",
                            shortened(change.value().trim_end_matches('\n'), detail)
                        ),
                    )
                }),
        );
    }
    lines
}
