//! Finds the diagnostics that the base has too, so that a review can show only those that the change introduces.

use rustc_hash::FxHashMap;

use super::{Code, Diagnostic, GENERATED_DIGITS, Subject};

/// What makes two diagnostics the same, though lines and files may have moved.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    code: Code,
    message: String,
    subject: Option<Subject>,
    /// The text of the line. If a change edits the line, its diagnostics count as new.
    line: String,
    unshown: usize,
}

impl Identity {
    fn of(diagnostic: &Diagnostic) -> Self {
        let excerpt = diagnostic.place.as_ref().and_then(|place| place.excerpt());
        let line = excerpt.map_or("", |(line, _)| line);
        Self {
            code: diagnostic.code,
            message: match diagnostic.code {
                // Its message has the line of the other definition, which may have moved too.
                Code::DuplicateObject => String::new(),
                _ => without_revision_numbers(&diagnostic.message),
            },
            subject: diagnostic.subject.clone(),
            line: line.trim_start_matches([' ', '-']).trim_end().to_owned(),
            unshown: diagnostic.unshown,
        }
    }
}

/// Marks the diagnostics that `base` has too. Each diagnostic of the base matches at most once.
pub(crate) fn mark_inherited(diagnostics: &mut [Diagnostic], base: &[Diagnostic]) {
    if base.is_empty() {
        return;
    }
    let mut earlier: FxHashMap<Identity, Vec<&Diagnostic>> = FxHashMap::default();
    for diagnostic in base {
        let alike = earlier.entry(Identity::of(diagnostic)).or_default();
        alike.push(diagnostic);
    }
    // Inserting a list item changes the paths of later items, so diagnostics with an unchanged path are matched first.
    for may_have_moved in [false, true] {
        for diagnostic in diagnostics.iter_mut().filter(|it| !it.is_inherited) {
            let Some(alike) = earlier.get_mut(&Identity::of(diagnostic)) else {
                continue;
            };
            let is_it = |other: &&Diagnostic| may_have_moved || other.path == diagnostic.path;
            if let Some(index) = alike.iter().position(is_it) {
                alike.swap_remove(index);
                diagnostic.is_inherited = true;
            }
        }
    }
}

/// A new Revision has a new number, and may have the problem of its predecessor.
///
/// This reads the text because the number is part of the name of a Revision and of each of its children, and any
/// message of the controllers or of admission may quote such a name.
fn without_revision_numbers(message: &str) -> String {
    let mut parts: Vec<&str> = message.split('-').collect();
    for part in &mut parts[1..] {
        if part.bytes().take_while(u8::is_ascii_digit).count() == GENERATED_DIGITS {
            *part = &part[GENERATED_DIGITS..];
        }
    }
    parts.join("-")
}
