//! The pieces that messages are made of.

/// How many characters of a user's text a message repeats, or a search for a near word looks at.
const LONGEST: usize = 100;

/// A user's text for use in a message: in backticks, on one line, and never long.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from("`");
    for c in text.chars().take(LONGEST) {
        if c.is_control() {
            quoted.extend(c.escape_default());
        } else {
            quoted.push(c);
        }
    }
    if text.chars().nth(LONGEST).is_some() {
        quoted.push('…');
    }
    quoted + "`"
}

/// `a`, `b` or `c`.
pub fn one_of(words: &[&str]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| quote(word)).collect();
    match quoted.as_slice() {
        [] => String::new(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} or {last}", rest.join(", ")),
    }
}

/// The candidate that `word` is most likely a misspelling of. Case and punctuation do not count.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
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
    let letters = text.chars().filter(|c| c.is_alphanumeric());
    letters.take(LONGEST).collect::<String>().to_lowercase()
}
