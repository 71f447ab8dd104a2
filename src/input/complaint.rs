//! A program's complaint as it may be shown. kustomize and Helm quote the text that they fail on, and that may be a
//! Secret's data or a chart's values.

use std::cmp::Reverse;

/// Enough for any reason. A program may echo a whole file after it.
const LONGEST_COMPLAINT: usize = 600;
/// With one of these words a complaint may hold a whole Secret, also in a form that no file has.
const SIGNS_OF_A_SECRET: [&str; 4] = ["Secret", "stringData", "/data/", "loading KV pairs"];
/// The keys whose values say what an object is, and are no secret.
const PUBLIC_KEYS: [&str; 5] = ["apiVersion", "kind", "name", "namespace", "type"];
/// A shorter value would be found in ordinary words.
const SHORTEST_VALUE: usize = 3;
/// The YAML parser quotes only so many characters of a long value, and then three dots.
const QUOTED_START: usize = 7;
const HIDDEN: &str = "(hidden)";

/// `private` are the texts of the files whose values must stay out. They need not be sound YAML.
pub(crate) fn fit_to_show(said: &str, private: &[String]) -> String {
    let may_quote_a_secret = SIGNS_OF_A_SECRET.iter().any(|sign| said.contains(sign));
    if may_quote_a_secret && !said.ends_with("no such file or directory") {
        return "its message is not shown, since it may quote a Secret".into();
    }
    let mut said = said
        .trim_start_matches("Error: ")
        .trim_start_matches("error: ")
        .to_owned();
    let mut values: Vec<String> = private.iter().flat_map(|text| values_in(text)).collect();
    values.sort_by_key(|value| Reverse(value.len()));
    for value in values {
        // The parser ends an alias at the first character that a name cannot have.
        let is_in_name = |it: char| it.is_ascii_alphanumeric() || "_-".contains(it);
        let alias = value.split(|it| !is_in_name(it)).next().unwrap_or_default();
        said = said.replace(&format!("anchor '{alias}'"), &format!("anchor '{HIDDEN}'"));
        said = hide(&said, &value);
        let start: String = value.chars().take(QUOTED_START).collect();
        said = said.replace(&format!("`{start}..."), &format!("`{HIDDEN}"));
    }
    match said.char_indices().nth(LONGEST_COMPLAINT) {
        Some((end, _)) => format!("{}…", &said[..end]),
        None => said,
    }
}

/// What each line has after its key, whole and in the pieces that flow style and `KEY=value` would make of it.
fn values_in(text: &str) -> Vec<String> {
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
                // The complaint has been put on one line in the same way.
                values.push(bare.split_whitespace().collect::<Vec<_>>().join(" "));
            }
        }
    }
    values.retain(|value| value.len() >= SHORTEST_VALUE);
    values
}

/// A value is not hidden where it is only a part of a word or of a path.
fn hide(said: &str, value: &str) -> String {
    let is_inner = |character: char| character.is_alphanumeric() || character == '/';
    let mut shown = String::new();
    let mut copied = 0;
    for (start, _) in said.match_indices(value) {
        let end = start + value.len();
        let is_long = value.len() > 2 * QUOTED_START;
        if is_long || !(said[..start].ends_with(is_inner) || said[end..].starts_with(is_inner)) {
            shown.push_str(&said[copied..start]);
            shown.push_str(HIDDEN);
            copied = end;
        }
    }
    shown + &said[copied..]
}

#[cfg(test)]
mod tests {
    use super::fit_to_show;

    #[test]
    fn values_are_hidden_in_every_form_that_the_builders_quote() {
        for (private, said, want) in [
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
            assert_eq!(fit_to_show(said, &[private.into()]), want);
        }
    }
}
