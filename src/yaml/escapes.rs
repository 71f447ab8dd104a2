//! The two escapes in double quotes on which kubectl and libyaml disagree: kubectl takes `\'` and refuses `\/`.

use std::borrow::Cow;
use std::ops::Range;

use libyaml_safer::{Encoding, ScalarStyle, Scanner, TokenData};
use memchr::memmem;

use super::events::catch_quietly;

pub(super) struct Adapted<'a> {
    /// The text, rewritten so that libyaml reads it as kubectl reads the original. Keys and values keep their offsets.
    pub text: Cow<'a, str>,
    /// The offset of the first `\/` in double quotes.
    pub escaped_slash: Option<usize>,
}

pub(super) fn adapt(text: &str) -> Adapted<'_> {
    if escapes(text, r"\'")
        .chain(escapes(text, r"\/"))
        .next()
        .is_none()
    {
        return Adapted {
            text: Cow::Borrowed(text),
            escaped_slash: None,
        };
    }
    // Only the scanner can find the double-quoted strings, but it fails on `\'` in one. So scan a copy with `^'`
    // instead, which has the same length and is plain text everywhere.
    let masked = replace_backslashes(text, "^");
    let (strings, reached_end) = double_quoted(&masked);

    let mut adapted = String::with_capacity(text.len());
    let mut escaped_slash = None;
    for span in strings {
        let string = &text[span.clone()];
        let slash = escapes(string, r"\/").next();
        escaped_slash = escaped_slash.or(slash.map(|offset| span.start + offset));
        adapted.push_str(&text[adapted.len()..span.start]);
        adapted.push_str(&replace_backslashes(string, ""));
        adapted.extend(std::iter::repeat_n(' ', span.end - adapted.len()));
    }
    // The parser must get as far as the error that stopped the scanner.
    let rest = if reached_end { text } else { &masked };
    adapted.push_str(&rest[adapted.len()..]);
    Adapted {
        text: Cow::Owned(adapted),
        escaped_slash,
    }
}

/// The offsets of `escape`, except where its backslash is itself escaped.
fn escapes<'a>(text: &'a str, escape: &'static str) -> impl Iterator<Item = usize> + 'a {
    memmem::find_iter(text.as_bytes(), escape).filter(|&offset| {
        let backslashes_before = offset - text[..offset].trim_end_matches('\\').len();
        backslashes_before.is_multiple_of(2)
    })
}

/// Replaces the backslash of each `\'`.
fn replace_backslashes(text: &str, replacement: &str) -> String {
    let mut replaced = String::with_capacity(text.len());
    let mut copied = 0;
    for offset in escapes(text, r"\'") {
        replaced.push_str(&text[copied..offset]);
        replaced.push_str(replacement);
        copied = offset + 1;
    }
    replaced + &text[copied..]
}

/// The strings in double quotes, and whether the scanner came to the end of the document.
fn double_quoted(text: &str) -> (Vec<Range<usize>>, bool) {
    let mut scanner = Scanner::new();
    scanner.set_input(text.as_bytes());
    scanner.set_encoding(Encoding::Utf8);
    let mut strings = Vec::new();
    while let Some(Ok(token)) = catch_quietly(|| scanner.next()).flatten() {
        match token.data {
            TokenData::Scalar {
                style: ScalarStyle::DoubleQuoted,
                ..
            } => strings.push(token.start_mark.index as usize..token.end_mark.index as usize),
            TokenData::DocumentEnd | TokenData::StreamEnd => return (strings, true),
            _ => {}
        }
    }
    (strings, false)
}
