//! Keeping secrets and credentials out of what knplan prints.
//!
//! - A **secret** is known: it is the data of a Secret. A [`Redactor`] takes it out of a plan and its diagnostics
//!   before any format sees them, and [`stderr`] out of the errors of kustomize and Helm.
//! - A **credential** is a guess, from a value's name or form. YAML and JSON output keep it. Text and Markdown output
//!   accept only [`Redacted`] values.
//!
//! Both are removed before the output is laid out, since a value that is truncated or wrapped cannot be found again.

mod excerpt;
mod fields;
mod names;
mod patterns;
mod redactor;
mod secrets;
mod stderr;

use std::ops::Range;

pub(crate) use fields::{Slot, change};
pub(crate) use redactor::{Redactor, SHORTEST_PART, Secret, has_secret_mark};
pub(crate) use secrets::{SecretData, Secrets};
pub(crate) use stderr::stderr;

const MARK: &str = "(hidden value)";

pub trait Redact {
    /// Hides what looks like a credential.
    fn redact(&mut self);
}

/// A result without its credentials.
pub struct Redacted<T>(T);

impl<T> Redacted<T> {
    pub fn new(mut result: T) -> Self
    where
        T: Redact,
    {
        result.redact();
        Self(result)
    }

    /// Derives a value from a redacted one. The new value counts as redacted too.
    pub(crate) fn map<U>(&self, derive: impl FnOnce(&T) -> U) -> Redacted<U> {
        Redacted(derive(&self.0))
    }
}

impl<T> std::ops::Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A message without what looks like a credential.
pub(crate) fn message(text: &str) -> String {
    let found = patterns::find_in_message(text).into_iter();
    splice(text, found.map(|range| (range, MARK)))
}

/// The text with a mark in place of each range. The ranges are in the order of their starts, and may overlap.
fn splice(text: &str, marks: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>) -> String {
    let mut shown = String::new();
    let mut copied = 0;
    for (range, mark) in marks {
        if range.end > copied {
            shown += &text[copied..range.start.max(copied)];
            shown += mark.as_ref();
            copied = range.end;
        }
    }
    shown + &text[copied..]
}

/// Replaces each quotation in a message for which `mark_of` has a mark.
fn replace_quoted<'a>(message: &str, mark_of: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut message = message.to_owned();
    for quote in ["`", "\""] {
        let mut parts: Vec<&str> = message.split(quote).collect();
        for quoted in parts.iter_mut().skip(1).step_by(2) {
            *quoted = mark_of(quoted).unwrap_or(quoted);
        }
        message = parts.join(quote);
    }
    message
}
