//! A program's stderr as it may be shown. kustomize and Helm quote the text that they fail on, and that may be a
//! Secret's data or a chart's values.

use std::collections::BTreeMap;

use super::redactor::{automaton, matches};
use super::splice;
use crate::diagnostic::shortened;

/// Enough for any reason. A program may echo a whole file after it.
const LONGEST: usize = 600;
/// A message with one of these words may quote a whole Secret, perhaps re-encoded so that no search finds its values.
const SECRET_HINTS: [&str; 4] = ["Secret", "stringData", "/data/", "loading KV pairs"];
/// The keys whose values say what an object is, and are no secret.
const PUBLIC_KEYS: [&str; 5] = ["apiVersion", "kind", "name", "namespace", "type"];
/// A shorter value would be found in ordinary words.
const SHORTEST_VALUE: usize = 3;
/// The YAML parser quotes only so many characters of a long value, and then three dots.
const QUOTED_START: usize = 7;

/// `private` are the texts of the files whose values must stay out. They need not be valid YAML.
pub(crate) fn stderr(message: &str, private: &[String]) -> String {
    let may_quote_a_secret = SECRET_HINTS.iter().any(|hint| message.contains(hint));
    if may_quote_a_secret && !message.ends_with("no such file or directory") {
        return "its message is not shown, since it may quote a Secret".into();
    }
    let message = message.trim_start_matches("Error: ");
    let message = message.trim_start_matches("error: ");
    let mut marks = BTreeMap::new();
    for value in private.iter().flat_map(|text| values_in(text)) {
        // The parser ends an alias at the first character that a name cannot have.
        let is_in_name = |it: char| it.is_ascii_alphanumeric() || "_-".contains(it);
        let alias = value.split(|it| !is_in_name(it)).next().unwrap_or_default();
        let start: String = value.chars().take(QUOTED_START).collect();
        marks.insert(format!("anchor '{alias}'"), "anchor '(hidden)'");
        marks.insert(format!("`{start}..."), "`(hidden)");
        marks.insert(value, "(hidden)");
    }
    let (patterns, marks): (Vec<_>, Vec<_>) = marks.into_iter().unzip();
    // A value is not hidden where it is only a part of a word or of a path.
    let is_in_word = |c: char| c.is_alphanumeric() || c == '/';
    let found = matches(&automaton(patterns), message, is_in_word).into_iter();
    let shown = splice(message, found.map(|(range, index)| (range, marks[index])));
    shortened(&shown, LONGEST)
}

/// The value on each line of YAML. Also each item of a flow list or map, and the `value` of `KEY=value`.
pub(super) fn values_in(text: &str) -> Vec<String> {
    let mut values = Vec::new();
    for line in text
        .lines()
        .map(|line| line.trim_start_matches([' ', '\t', '-']))
    {
        if line.starts_with('#') {
            continue;
        }
        let line = line.split(" #").next().unwrap_or(line);
        for piece in [line]
            .into_iter()
            .chain(line.split([',', '{', '}', '[', ']']))
        {
            let (key, value) = piece.split_once(": ").unwrap_or(("", piece));
            if value.trim_end().ends_with(':') || PUBLIC_KEYS.contains(&key.trim()) {
                continue;
            }
            let assigned = value.split_once('=').map(|(_, assigned)| assigned);
            for value in [value].into_iter().chain(assigned) {
                let bare = value.trim_matches([' ', '"', '\'', '*', '&', '!']);
                // The message has been put on one line in the same way.
                values.push(bare.split_whitespace().collect::<Vec<_>>().join(" "));
            }
        }
    }
    values.retain(|value| value.len() >= SHORTEST_VALUE);
    values
}

#[cfg(test)]
mod tests {
    use super::stderr;

    #[test]
    fn values_are_hidden_in_every_form_that_the_builders_quote() {
        for (private, message, want) in [
            (
                "p: *hunter2",
                "yaml: unknown anchor 'hunter2' referenced",
                "yaml: unknown anchor '(hidden)' referenced",
            ),
            (
                "p: '*hunter2@7'",
                "yaml: unknown anchor 'hunter2' referenced",
                "yaml: unknown anchor '(hidden)' referenced",
            ),
            (
                "db: {password: \"correct horse\"}",
                "at '/db/password': 'correct horse' does not match",
                "at '/db/password': '(hidden)' does not match",
            ),
            (
                "- TOKEN=abcdefghijkl",
                "cannot unmarshal !!str `abcdefg...` into",
                "cannot unmarshal !!str `(hidden)` into",
            ),
            (
                "app: cart",
                "error at (cart/templates/a.yaml:3): set it",
                "error at (cart/templates/a.yaml:3): set it",
            ),
        ] {
            assert_eq!(stderr(message, &[private.into()]), want);
        }
    }
}
