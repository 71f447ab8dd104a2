//! Go's `unicode.ToUpper` and `unicode.ToLower`.

/// Go maps one letter to one letter, so `ß` stays as it is.
pub(crate) fn upper(letter: char) -> char {
    let mut mapped = letter.to_uppercase();
    if mapped.len() == 1 {
        mapped.next().unwrap_or(letter)
    } else {
        letter
    }
}

pub(crate) fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}
