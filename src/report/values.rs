//! A changed value: `old → new` if both are short, and else a diff by word or by line.

use std::time::{Duration, Instant};

use similar::{Algorithm, Change, ChangeTag, DiffTag, TextDiff};

use super::detail::Detail;
use super::style::{ADDED, DIM, Line, REMOVED};
use crate::diagnostic::shortened;
use crate::kube::image::Reference;
use crate::value::Value;
use crate::yaml;

/// After this time, a diff of huge values gives up on finding the shortest result.
pub(super) const DIFF_TIME_LIMIT: Duration = Duration::from_secs(1);
/// A value of up to this many characters, on one line, can be read at a glance.
const LONGEST_SHORT_VALUE: usize = 60;
/// An added or removed value may be longer, since it is shown alone.
const LONGEST_LONE_VALUE: usize = 90;
/// How much unchanged text is kept around a change, in characters or in lines.
const CONTEXT_CHARS: usize = 40;
const CONTEXT_LINES: usize = 2;
const MAX_LINES: usize = 20;
const LONGEST_LINE: usize = 200;
/// `sha256:` and twelve digits.
const SHORT_DIGEST: usize = 19;

/// What goes beside the field's path, and what goes below it.
pub(super) struct Shown {
    pub beside: Line,
    pub below: Vec<Line>,
}

impl From<Line> for Shown {
    fn from(beside: Line) -> Self {
        Self {
            beside,
            below: Vec::new(),
        }
    }
}

/// `label` is the field's path.
pub(super) fn show(label: &str, before: &Value, after: &Value, detail: Detail) -> Shown {
    let is_image = label.ends_with("image");
    let mut shown = if !after.exists() {
        removed(&without_name(label, before), detail)
    } else if !before.exists() {
        added(&without_name(label, after), detail)
    } else {
        changed(before, after, is_image, detail)
    };
    if detail < Detail::Full && shown.below.len() > MAX_LINES {
        let cut = shown.below.split_off(MAX_LINES - 1).len();
        shown
            .below
            .push(Line::styled(DIM, format!("… {cut} more lines")));
    }
    shown
}

/// A list item without its `name`, which the path already shows. An environment variable becomes just its value.
fn without_name(label: &str, item: &Value) -> Value {
    let name = item["name"].as_str();
    if !name.is_some_and(|name| label.ends_with(&format!("[{name}]"))) || item.map().len() == 1 {
        return item.clone();
    }
    if item.map().len() == 2 && item["value"].exists() {
        return item["value"].clone();
    }
    let mut rest = item.clone();
    rest.map_mut().remove("name");
    rest
}

fn removed(before: &Value, detail: Detail) -> Shown {
    let beside = Line::styled(REMOVED, "removed");
    if let Some(old) = short_text(before) {
        return beside.add(DIM, format!(", was {old}")).into();
    }
    if detail < Detail::Full {
        return beside.into();
    }
    let below = by_line(&as_text(before), "", detail);
    Shown { beside, below }
}

fn added(after: &Value, detail: Detail) -> Shown {
    match short_text(after) {
        Some(new) => Line::styled(ADDED, format!("added: {new}")).into(),
        None => Shown {
            beside: Line::styled(ADDED, "added"),
            below: by_line("", &as_text(after), detail),
        },
    }
}

fn changed(before: &Value, after: &Value, is_image: bool, detail: Detail) -> Shown {
    let mut texts = on_one_line(before).zip(on_one_line(after));
    // Different values can look the same as plain YAML scalars, as `80` and `"80"` do. Show those as JSON.
    if texts.as_ref().is_some_and(|(old, new)| old == new) {
        texts = Some((before.to_string(), after.to_string()));
    }
    if is_image && detail < Detail::Full {
        texts = image_versions(before.str(), after.str()).or(texts);
    }
    if let Some((old, new)) = &texts
        && is_short(old)
        && is_short(new)
    {
        return Line::styled(REMOVED, old)
            .plain(" → ")
            .add(ADDED, new)
            .into();
    }

    let strings = before.as_str().zip(after.as_str());
    if let Some((old, new)) = strings
        && old.trim_end_matches('\n') == new.trim_end_matches('\n')
    {
        let verb = if new.len() > old.len() {
            "gains"
        } else {
            "loses"
        };
        return Line::styled(DIM, format!("{verb} a line break at its end")).into();
    }
    let below = match texts {
        Some((old, new)) if strings.is_some() => by_word(&old, &new, detail),
        _ => by_line(&as_text(before), &as_text(after), detail),
    };
    let beside = Line::styled(DIM, "changed");
    Shown { beside, below }
}

/// What tells two images of one repository apart: their tags, or the starts of their digests.
fn image_versions(old: &str, new: &str) -> Option<(String, String)> {
    let old = Reference::parse(old).ok()?;
    let new = Reference::parse(new).ok()?;
    if !old.has_repository_of(&new) {
        return None;
    }
    let version = |image: &Reference| match (image.tag, image.digest) {
        (Some(tag), Some(digest)) if old.tag == new.tag => {
            format!("{tag}@{}…", &digest[..SHORT_DIGEST])
        }
        (Some(tag), _) => tag.to_owned(),
        (None, Some(digest)) => format!("@{}…", &digest[..SHORT_DIGEST]),
        (None, None) => "latest".to_owned(),
    };
    let versions = (version(&old), version(&new));
    (versions.0 != versions.1).then_some(versions)
}

/// "…old… → …new…", for two long texts that differ in one short stretch.
pub(super) fn differing_words(old: &str, new: &str) -> Option<String> {
    let (old_words, new_words) = (words(old), words(new));
    let is_same = |(a, b): &(&&str, &&str)| a == b;
    let same_start = old_words.iter().zip(&new_words).take_while(is_same).count();
    // Keep one unchanged word as context.
    let start = same_start.saturating_sub(1);
    let from_the_end = old_words[same_start..].iter().rev();
    let pairs = from_the_end.zip(new_words[same_start..].iter().rev());
    let same_end = pairs.take_while(is_same).count().saturating_sub(1);
    let stretch = |words: &[&str]| {
        let text = words[start..words.len() - same_end].concat();
        let dots = |left_out: usize| if left_out > 0 { "…" } else { "" };
        (!text.is_empty() && is_short(&text))
            .then(|| format!("{}{text}{}", dots(start), dots(same_end)))
    };
    Some(format!(
        "{} → {}",
        stretch(&old_words)?,
        stretch(&new_words)?
    ))
}

/// Splits text into words, each with its trailing separator. A very long word is split into pieces.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for mut word in text.split_inclusive(|c: char| !c.is_alphanumeric()) {
        while let Some((end, _)) = word.char_indices().nth(LONGEST_LINE / 2) {
            words.push(&word[..end]);
            word = &word[end..];
        }
        words.push(word);
    }
    words
}

fn short_text(value: &Value) -> Option<String> {
    on_one_line(value).filter(|text| text.chars().count() <= LONGEST_LONE_VALUE)
}

/// A one-line string with a trailing line break is quoted, since the break is easily overlooked.
fn on_one_line(value: &Value) -> Option<String> {
    match value.as_str() {
        Some(text) if text.ends_with('\n') && !text.trim_end_matches('\n').contains('\n') => {
            Some(yaml::scalar_text(text))
        }
        _ => yaml::flow_text(value),
    }
}

fn is_short(text: &str) -> bool {
    text.chars().count() <= LONGEST_SHORT_VALUE
}

/// A string as it is, and any other value as YAML.
pub(super) fn as_text(value: &Value) -> String {
    let mut text = String::new();
    match value {
        Value::Null => {}
        Value::Str(lines) => text += lines,
        other => yaml::write(other, &mut text),
    }
    text
}

fn without_end(text: &str, detail: Detail) -> String {
    match detail {
        Detail::Full => text.to_owned(),
        _ => shortened(text, LONGEST_LINE),
    }
}

fn without_middle(text: &str, detail: Detail) -> String {
    let chars: Vec<char> = text.chars().collect();
    if detail == Detail::Full || chars.len() <= 2 * CONTEXT_CHARS + 1 {
        return text.to_owned();
    }
    let start = String::from_iter(&chars[..CONTEXT_CHARS]);
    let end = String::from_iter(&chars[chars.len() - CONTEXT_CHARS..]);
    format!("{start}…{end}")
}

/// The two values on a line each, with the words that differ marked.
fn by_word(old: &str, new: &str, detail: Detail) -> Vec<Line> {
    let (old, new) = (words(old), words(new));
    let deadline = Some(Instant::now() + DIFF_TIME_LIMIT);
    let operations = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);

    let mut removed = Line::styled(REMOVED, "- ");
    let mut added = Line::styled(ADDED, "+ ");
    for operation in operations {
        let old_words = old[operation.old_range()].concat();
        let new_words = new[operation.new_range()].concat();
        if operation.tag() == DiffTag::Equal {
            let context = without_middle(&old_words, detail);
            removed = removed.plain(&context);
            added = added.plain(&context);
        } else {
            removed = removed.add(REMOVED.bold(), without_end(&old_words, detail));
            added = added.add(ADDED.bold(), without_end(&new_words, detail));
        }
    }
    vec![removed, added]
}

fn by_line(old: &str, new: &str, detail: Detail) -> Vec<Line> {
    let diff = TextDiff::configure()
        .timeout(DIFF_TIME_LIMIT)
        .diff_lines(old, new);
    let ends_differ =
        !old.is_empty() && !new.is_empty() && old.ends_with('\n') != new.ends_with('\n');
    let mut lines = Vec::new();
    for hunk in diff.grouped_ops(CONTEXT_LINES) {
        if !lines.is_empty() {
            lines.push(Line::styled(DIM, "…"));
        }
        for operation in &hunk {
            let changes: Vec<Change<&str>> = diff.iter_changes(operation).collect();
            // A long line would be truncated, which may hide the difference, so diff it by word.
            if let (DiffTag::Replace, [old, new]) = (operation.tag(), changes.as_slice())
                && old.value().len() > LONGEST_LINE
            {
                lines.extend(by_word(&line_text(old), &line_text(new), detail));
                continue;
            }
            for change in &changes {
                let mut line = marked_line(change, detail);
                if ends_differ && change.missing_newline() {
                    line = line.add(DIM, "  (no line break)");
                }
                lines.push(line);
            }
        }
    }
    lines
}

/// Even an unchanged line gets a prefix, so that no line starts with the user's text.
fn marked_line(change: &Change<&str>, detail: Detail) -> Line {
    let (style, mark) = match change.tag() {
        ChangeTag::Delete => (REMOVED, '-'),
        ChangeTag::Insert => (ADDED, '+'),
        ChangeTag::Equal => (DIM, '│'),
    };
    let text = without_end(&line_text(change), detail);
    Line::styled(style, format!("{mark} {text}"))
}

fn line_text(change: &Change<&str>) -> String {
    let text = change.value().trim_end_matches('\n');
    match change.tag() {
        ChangeTag::Equal => text.to_owned(),
        ChangeTag::Delete | ChangeTag::Insert => with_visible_end(text),
    }
}

/// A line with escapes for the spaces at its end.
fn with_visible_end(line: &str) -> String {
    let text = line.trim_end_matches(' ');
    text.to_owned() + &r"\u{20}".repeat(line.len() - text.len())
}
