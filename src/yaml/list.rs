//! A long `List` as kubectl writes it, read on every core.
//!
//! The text is split at the lines where items seem to start, and each piece is parsed on its own. A split in the wrong
//! place leaves a piece that does not parse. In that case, and whenever the result might differ from parsing the whole
//! text, these functions return None and the caller parses it in one piece. Only that parse gives diagnostics.

use memchr::memmem;

use super::parse::parse_part;
use crate::parallel;
use crate::value::Value;

const ITEMS: &str = "items";

/// YAML breaks a line at these too.
const RARE_LINE_BREAKS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// Reads one document of YAML, in which `items` and the dash of each item start a line.
pub(super) fn read_yaml(text: &str) -> Option<Value> {
    let opening = "\nitems:\n";
    let start = memmem::find(text.as_bytes(), opening.as_bytes())? + opening.len();
    let (head, rest) = text.split_at(start);
    let (pieces, tail) = split_yaml_items(rest);
    if !parallel::is_worthwhile(pieces.len()) {
        return None;
    }
    let has_rare_breaks = !text.is_ascii() && text.contains(RARE_LINE_BREAKS);
    let ends_with_keys = tail.chars().next().is_none_or(|c| c.is_ascii_alphabetic());
    if has_rare_breaks || !ends_with_keys || head.matches(ITEMS).count() > 1 {
        return None;
    }

    let before = parse_part(head, 0)?;
    let after = parse_part(tail, 0)?;
    let is_open = before.map().get(ITEMS) == Some(&Value::Null);
    let repeats_a_key = after.map().keys().any(|key| before.map().contains(key));
    if !is_open || repeats_a_key || !(after.is_map() || tail.is_empty()) {
        return None;
    }

    let mut items = Vec::with_capacity(pieces.len());
    for list_of_one in parallel::map(&pieces, |piece| parse_part(piece, 1)) {
        items.extend_from_slice(list_of_one?.items());
    }
    Some(before.map().union(after.map()).with(ITEMS, items).into())
}

/// The text of each item at the start of `text`, and what follows the last.
fn split_yaml_items(text: &str) -> (Vec<&str>, &str) {
    let mut pieces = Vec::new();
    if !text.starts_with("- ") {
        return (pieces, text);
    }
    let mut start = 0;
    for line_break in memchr::memchr_iter(b'\n', text.as_bytes()) {
        let line = line_break + 1;
        let rest = &text[line..];
        if rest.starts_with([' ', '\n', '#']) {
            continue;
        }
        pieces.push(&text[start..line]);
        start = line;
        if !rest.starts_with("- ") {
            break;
        }
    }
    (pieces, &text[start..])
}

/// Reads one object of indented JSON. A JSON string cannot contain a line break, so the indentation is reliable.
pub(super) fn read_json(text: &str) -> Option<Value> {
    let fields = text.strip_prefix("{\n")?;
    let indent = &fields[..fields.find('"')?];
    let opening = format!("\n{indent}\"{ITEMS}\": [\n");
    let start = memmem::find(text.as_bytes(), opening.as_bytes())? + opening.len();
    let (head, rest) = text.split_at(start);
    let closing = format!("\n{indent}]");
    let (body, tail) = rest.split_at(memmem::find(rest.as_bytes(), closing.as_bytes())?);

    let mut pieces = Vec::new();
    let mut start = 0;
    let separator = format!(",\n{indent}{indent}{{");
    for comma in memmem::find_iter(body.as_bytes(), separator.as_bytes()) {
        pieces.push(&body[start..comma]);
        start = comma + 1;
    }
    pieces.push(&body[start..]);
    if !parallel::is_worthwhile(pieces.len()) || tail.contains(ITEMS) {
        return None;
    }

    let parse = |text: &str| serde_json::from_str::<Value>(text).ok();
    // This parses only if `items` is a field of the top-level object, and not of a nested one.
    parse(&format!("{head}]}}"))?;
    let mut list = parse(&format!("{head}{tail}"))?;
    let items: Option<Value> = parallel::map(&pieces, |piece| parse(piece))
        .into_iter()
        .collect();
    list.set(ITEMS, items?);
    Some(list)
}

#[cfg(test)]
mod tests {
    use super::{read_json, read_yaml};
    use crate::yaml::read_value;

    /// A List that is long enough to be cut, with `middle` among its items.
    fn long_list(middle: &str, tail: &str) -> String {
        let item =
            |number| format!("- kind: Pod\n  metadata:\n    name: p{number}\n  items:\n  - é\n");
        let half: String = (0..1100).map(item).collect();
        format!("apiVersion: v1\nitems:\n{half}{middle}{half}{tail}")
    }

    #[test]
    fn the_pieces_of_yaml_add_up_to_the_whole() {
        for (middle, tail) in [
            ("", "kind: List\nmetadata:\n  resourceVersion: \"\"\n"),
            ("", ""),
            (
                "- text: |+\n    - kept\n\n\n# a comment\n- null\n- - nested\n",
                "kind: List\n",
            ),
        ] {
            let text = long_list(middle, tail);
            assert!(
                read_yaml(&text) == Some(read_value(&text).unwrap()),
                "{middle}{tail}"
            );
        }
    }

    #[test]
    fn yaml_that_cannot_be_cut_is_left_whole() {
        for (case, middle, tail) in [
            ("a dash in a string", "- \"one\n- two\"\n", ""),
            ("an alias of another item", "- &one a\n- *one\n", ""),
            (
                "aliases, which have one limit for all",
                "- [&one a, *one]\n",
                "",
            ),
            ("a warning", "- {a: 1, a: 2}\n", ""),
            ("a syntax error", "- [\n", ""),
            ("an end of the document", "...\n", ""),
            ("a rare line break", "- a\u{2028}---\n", ""),
            ("a second list", "", "items: []\n"),
            ("a stray word", "", "kind\n"),
        ] {
            assert!(read_yaml(&long_list(middle, tail)).is_none(), "{case}");
        }
    }

    #[test]
    fn json_is_cut_only_if_it_is_one_valid_list() {
        let list = read_value(&long_list("", "kind: List\n")).unwrap();
        let text = serde_json::to_string_pretty(&list).unwrap();
        assert!(read_json(&text) == Some(list));
        for (case, invalid) in [
            ("cut short", text[..text.len() - 20].to_owned()),
            ("two lists", format!("{text}\n{text}")),
            ("a bad item", text.replacen("\"p7\"", "p7", 1)),
            (
                "inside another object",
                format!("{}}}", text.replacen("\"v1\",", "{", 1)),
            ),
        ] {
            assert!(read_json(&invalid).is_none(), "{case}");
        }
    }
}
