//! Credentials in a diagnostic and in the line that it points at. This goes by the text, since the file may not parse.

use std::ops::Range;

use memchr::memmem;
use rustc_hash::FxHashMap;

use super::names::{is_credential, is_credential_argument};
use super::{MARK, Redact, patterns, replace_quoted};
use crate::diagnostic::{Diagnostic, nearest};
use crate::source::Place;

/// How many lines above and below a value are searched for its name.
const MAX_CONTEXT_LINES: usize = 100;
/// Quoted text that shares this many characters with a credential counts as a part of it.
const MIN_SHARED_LENGTH: usize = 6;

impl Redact for Vec<Diagnostic> {
    fn redact(&mut self) {
        // By the address of their text, so that a large file is searched once.
        let mut documents = FxHashMap::default();
        for diagnostic in self {
            let details = &mut **diagnostic;
            let known = details.place.as_ref().map(credentials).unwrap_or_default();
            for text in details.help.iter_mut().chain([&mut details.message]) {
                *text = without(&known, text);
            }
            let Some(place) = &details.place else {
                continue;
            };
            let (text, start) = place.in_text();
            let secrets = documents.entry(text.as_ptr());
            let secrets = secrets.or_insert_with(|| secret_documents(text));
            let next = secrets.get(secrets.partition_point(|it| it.end < start));
            if !known.is_empty() || next.is_some_and(|it| it.start <= start) {
                details.place = Some(place.clone().unquoted());
            }
        }
    }
}

/// The documents that have `kind: Secret` or `secretGenerator`, each with the `---` lines on both its sides.
fn secret_documents(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for end in memmem::find_iter(text.as_bytes(), "\n---").chain([text.len()]) {
        let document = &text[start..end];
        let is_kind = |(offset, _)| {
            let before: &str = &document[..offset];
            let before = before.trim_end_matches([' ', '\t', '\n', '"', '\'', ':', '\\']);
            before.ends_with("kind")
        };
        if document.contains("secretGenerator") || document.match_indices("Secret").any(is_kind) {
            let separator = text[end..].split('\n').nth(1).unwrap_or_default();
            found.push(start + usize::from(start > 0)..end + 1 + separator.len());
        }
        start = end;
    }
    found
}

/// Hides credentials in a message, which may quote them whole, in part or escaped.
fn without(credentials: &[&str], message: &str) -> String {
    let mut message = replace_quoted(&super::message(message), |quoted| {
        let reveals = |credential: &&str| {
            let mut pieces = quoted.as_bytes().windows(MIN_SHARED_LENGTH);
            quoted.contains(credential)
                || pieces.any(|piece| memmem::find(credential.as_bytes(), piece).is_some())
        };
        credentials.iter().any(reveals).then_some(MARK)
    });
    for credential in credentials
        .iter()
        .filter(|it| it.len() >= MIN_SHARED_LENGTH)
    {
        message = message.replace(credential, MARK);
    }
    message
}

/// The credentials that a place's line has, as they are written.
fn credentials(place: &Place) -> Vec<&str> {
    let (above, line, below) = place.context_lines();
    let found = patterns::find(line).into_iter();
    let mut credentials: Vec<&str> = found.map(|range| &line[range]).collect();

    let above: Vec<Row> = rows(above.lines().rev());
    let below: Vec<Row> = rows(below.lines());
    let row = Row::of(line);
    if is_inside_a_credential(&row, &above, &below) {
        credentials.push(unquoted(row.text));
    } else if has_a_credential(&row, &above, &below) {
        credentials.push(row.value());
    }
    credentials.extend(line.split('{').skip(1).filter_map(in_flow_item));
    credentials.retain(|credential| !patterns::is_harmless(credential));
    credentials
}

/// A line of YAML in block style, or of indented JSON.
struct Row<'a> {
    /// Where `text` starts.
    column: usize,
    starts_item: bool,
    /// All after the indentation and the dash.
    text: &'a str,
}

impl<'a> Row<'a> {
    fn of(line: &'a str) -> Self {
        let indented = line.trim_start();
        let item = indented.strip_prefix("- ");
        let text = item.unwrap_or(indented).trim_start();
        Self {
            column: line.len() - text.len(),
            starts_item: item.is_some(),
            text,
        }
    }

    fn key(&self) -> &'a str {
        self.text
            .split_once(':')
            .map_or("", |(key, _)| unquoted(key))
    }

    fn value(&self) -> &'a str {
        match self.text.split_once(':') {
            Some((_, value)) if self.key().chars().all(char::is_alphabetic) => unquoted(value),
            _ => unquoted(self.text),
        }
    }
}

fn rows<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<Row<'a>> {
    let rows = lines.take(MAX_CONTEXT_LINES).map(Row::of);
    rows.filter(|row| !row.text.is_empty() && !row.text.starts_with('#'))
        .collect()
}

/// Whether a row is the `value` of a variable that is named as a credential, or the argument after such a flag.
fn has_a_credential(row: &Row, above: &[Row], below: &[Row]) -> bool {
    let follows_flag = above.first().is_some_and(|it| {
        it.column == row.column && is_credential_argument(unquoted(it.text), unquoted(row.text))
    });
    // Match misspellings of `value` and `valueFrom` too, since a diagnostic about that typo would quote the line.
    let is_text = !row.value().is_empty() && !row.value().starts_with('{');
    let is_value = nearest(row.key(), ["value"]).is_some()
        || (is_text && nearest(row.key(), ["valueFrom"]).is_some());
    let is_named_so = match name_beside(row, above, below) {
        Some(name) => is_credential(name),
        None => is_patched_value(above, below),
    };
    follows_flag || (is_value && is_named_so)
}

/// A JSON patch picks a variable by its index and not its name, so any value that it sets may be a credential.
fn is_patched_value(above: &[Row], below: &[Row]) -> bool {
    let mut beside = above.iter().take(2).chain(below.iter().take(2));
    beside.any(|row| row.key() == "path" && row.value().ends_with("/value"))
}

/// Whether a row continues a credential that has several lines.
fn is_inside_a_credential(row: &Row, above: &[Row], below: &[Row]) -> bool {
    let Some(index) = above.iter().position(|it| it.column < row.column) else {
        return false;
    };
    let parent = &above[index];
    let is_text = parent.value().starts_with(['|', '>']);
    (is_text && is_credential(parent.key())) || has_a_credential(parent, &above[index + 1..], below)
}

/// The `name` of the item that a row belongs to. A row that is indented too far still counts as the item's.
fn name_beside<'a>(row: &Row, above: &[Row<'a>], below: &[Row<'a>]) -> Option<&'a str> {
    let is_bracket = |row: &Row| row.text.starts_with(['{', '}']);
    if !row.starts_item {
        for other in above.iter().take_while(|other| !is_bracket(other)) {
            if other.key() == "name" {
                return Some(other.value());
            }
            if other.starts_item {
                break;
            }
        }
    }
    let mut rest = below
        .iter()
        .take_while(|other| !other.starts_item && !is_bracket(other));
    let name = rest.find(|other| other.key() == "name");
    // An extra dash may have separated the value from its name.
    let separated = above.first().filter(|other| other.key() == "name");
    name.or(separated).map(Row::value)
}

/// The `value` of an item in flow style, if a `name` after it says that it is a credential.
fn in_flow_item(item: &str) -> Option<&str> {
    let (value, name) = item.rsplit_once("name")?;
    let (_, value) = value.split_once(':')?;
    let mut words = name.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    let name = words.find(|word| !word.is_empty())?;
    is_credential(name).then(|| unquoted(value.trim_end_matches('"')))
}

fn unquoted(text: &str) -> &str {
    let (text, _comment) = text.split_once(" #").unwrap_or((text, ""));
    text.trim().trim_end_matches(',').trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use crate::diagnostic::{Code, Diagnostic};
    use crate::redact::Redacted;
    use crate::source::Source;

    #[test]
    fn only_the_lines_of_a_secrets_document_are_not_quoted() {
        let text = "a: 1\n---\ndata: x\nkind: \"Secret\"\n--- x\nname: mySecret\n---\nsecretGenerator: []\n";
        let source = Source::new("in.yaml", text.into());
        let at =
            |line| Diagnostic::error(Code::Syntax, "").at(source.place(source.line_start(line)));
        let redacted = Redacted::new(Vec::from_iter((1..=8).map(at)));
        let places = redacted.iter().filter_map(|it| it.place.as_ref());
        let quoted = places
            .filter(|it| it.excerpt().is_some())
            .map(|it| it.line());
        assert_eq!(Vec::from_iter(quoted), [1, 6]);
    }
}
