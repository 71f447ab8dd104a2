//! Text with a source's own names taken out, so that like effects on different sources read the same.

use crate::api::revision::QUEUE_PROXY;
use crate::diff::{DiffPath, Segment};
use crate::kube::Key;
use crate::value::Value;

/// The lists whose items have names of the user's choosing, or positions that vary.
const VARYING_LISTS: [&str; 6] = [
    "containers",
    "initContainers",
    "rules",
    "paths",
    "splits",
    "tls",
];

pub(super) fn in_text(text: &str, source: &Key) -> String {
    let host = format!("{}.{}", source.name, source.namespace);
    let text = replace_word(text, &host, "NAME.NAMESPACE");
    let text = replace_word(&text, &source.name, "NAME");
    replace_word(&text, &source.namespace, "NAMESPACE")
}

pub(super) fn in_value(value: &Value, source: &Key) -> Value {
    value.replace_strings(&|text| Some(in_text(text, source).into()))
}

/// The short path, without the names of users' containers and hosts either.
pub(super) fn in_path(path: &DiffPath, source: &Key) -> String {
    let mut path = path.short();
    let mut is_in_varying_list = false;
    for segment in &mut path.0 {
        if is_in_varying_list
            && let Segment::Item { name, .. } = segment
            && name.as_deref() != Some(QUEUE_PROXY)
        {
            *name = Some("*".into());
        }
        is_in_varying_list = segment
            .as_key()
            .is_some_and(|key| VARYING_LISTS.contains(&key));
    }
    in_text(&path.to_string(), source)
}

/// Replaces `word` wherever it is not a part of a longer word.
fn replace_word(text: &str, word: &str, placeholder: &str) -> String {
    if word.is_empty() {
        return text.to_owned();
    }
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        let is_whole = !text[..start].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric);
        if is_whole {
            replaced += &text[copied..start];
            replaced += placeholder;
            copied = end;
        }
    }
    replaced + &text[copied..]
}
