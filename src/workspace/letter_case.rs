//! A letter's case as Go changes it, for Argo CD's templates and Flux's variables.

/// Go maps one letter to one letter, so `ß` stays as it is.
pub(super) fn upper(letter: char) -> char {
    let mut mapped = letter.to_uppercase();
    if mapped.len() == 1 {
        mapped.next().unwrap_or(letter)
    } else {
        letter
    }
}

pub(super) fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}
