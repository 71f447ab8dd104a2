//! The pieces that messages are made of.

use super::invisible::escape_invisible;

/// The most characters of a user's text that a message quotes, or that `nearest` compares.
const LONGEST: usize = 100;
/// How many digits end the name that Knative generates for a Revision.
pub(crate) const GENERATED_DIGITS: usize = 5;

/// A user's text for use in a message: in backticks, on one line, and never long.
pub(crate) fn quote(text: &str) -> String {
    format!("`{}`", escape_invisible(&shortened(text, LONGEST)))
}

/// The first `most` characters, and an ellipsis if there are more.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `a`, `b` or `c`.
pub(crate) fn one_of(words: &[&str]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| quote(word)).collect();
    joined(&quoted, "or")
}

/// a, b and c.
pub(crate) fn all_of(phrases: &[String]) -> String {
    joined(phrases, "and")
}

fn joined(phrases: &[String], conjunction: &str) -> String {
    match phrases {
        [] => String::new(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}

/// "a, b, c and 4 more".
pub(crate) fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let (listed, rest) = split_list(names, most);
    let listed = Vec::from_iter(listed.iter().map(AsRef::as_ref)).join(", ");
    match rest.len() {
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}

/// The items to list where there is room for `most`, and the rest.
pub(crate) fn split_list<T>(items: &[T], most: usize) -> (&[T], &[T]) {
    items.split_at(number_to_list(items.len(), most))
}

/// How many of `total` items to list, where there is room for `most`. One extra item is listed, since "and 1 more" is
/// no shorter.
pub(crate) fn number_to_list(total: usize, most: usize) -> usize {
    if total > most + 1 { most } else { total }
}

/// The candidate that `word` is most likely a misspelling of. Case and punctuation do not count.
pub(crate) fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let word = letters(word);
    let length = word.chars().count();
    let mut most_edits = (word.len() / 3).clamp(1, 4);
    let mut nearest = None;
    for candidate in candidates {
        let other = letters(candidate);
        // Comparing the lengths is cheap, and rules most candidates out.
        if other.chars().count().abs_diff(length) > most_edits {
            continue;
        }
        let edits = strsim::osa_distance(&word, &other);
        if edits == 0 {
            return Some(candidate);
        }
        if edits <= most_edits {
            nearest = Some(candidate);
            most_edits = edits - 1;
        }
    }
    nearest
}

fn letters(text: &str) -> String {
    let mut letters = String::with_capacity(text.len().min(LONGEST));
    for letter in text.chars().filter(|c| c.is_alphanumeric()).take(LONGEST) {
        letters.push(letter.to_ascii_lowercase());
    }
    letters
}

/// Replaces an object's name and namespace with placeholders, so that similar texts about different objects compare
/// equal.
pub(crate) fn without_names(text: &str, namespace: &str, name: &str) -> String {
    let text = replace_word(text, &format!("{name}.{namespace}"), "NAME.NAMESPACE");
    let text = replace_word(&text, name, "NAME");
    replace_word(&text, namespace, "NAMESPACE")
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
