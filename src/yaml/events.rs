//! libyaml's events for one document, with its failures turned into diagnostics.

use std::cell::Cell;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use libyaml_safer::{Encoding, EventData, Parser};

use crate::diagnostic::{Code, Diagnostic};

/// An error with its offset in the text that was being read. Only the caller knows which file that is.
pub(super) struct ErrorAt {
    pub offset: usize,
    pub diagnostic: Diagnostic,
}

impl ErrorAt {
    pub(crate) fn new(offset: usize, code: Code, message: impl Into<String>, help: &str) -> Self {
        Self {
            offset,
            diagnostic: Diagnostic::error(code, message).help(help),
        }
    }

    pub(crate) fn syntax(offset: usize, message: impl Into<String>, help: &str) -> Self {
        Self::new(offset, Code::Syntax, message, help)
    }
}

pub(super) struct Events<'a> {
    parser: Parser<&'a [u8]>,
    text: &'a str,
    position: usize,
}

impl<'a> Events<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let mut parser = Parser::new();
        parser.set_input(text.as_bytes());
        parser.set_encoding(Encoding::Utf8);
        Self {
            parser,
            text,
            position: 0,
        }
    }

    pub(crate) fn next(&mut self) -> Result<(EventData, Range<usize>), ErrorAt> {
        match catch_quietly(|| self.parser.parse()) {
            Some(Ok(event)) => {
                self.position = event.end_mark.index as usize;
                Ok((event.data, event.start_mark.index as usize..self.position))
            }
            Some(Err(error)) => Err(self.explain(&error)),
            None => Err(ErrorAt::syntax(
                self.position,
                "this is not valid YAML",
                QUOTE_IT,
            )),
        }
    }

    fn explain(&self, error: &libyaml_safer::Error) -> ErrorAt {
        // The one error without a mark comes from decoding the text, which runs ahead of the parser.
        let Some(mark) = error.problem_mark() else {
            return self.forbidden_character();
        };
        let offset = mark.index as usize;
        let opened = error
            .context_mark()
            .map_or(offset, |mark| mark.index as usize);
        let context = error.context().unwrap_or_default();
        let (offset, message, help) = match error.problem() {
            _ if self.text.as_bytes().get(offset) == Some(&b'\t') => {
                (offset, "YAML cannot be indented with tabs", "use spaces")
            }
            "found unexpected end of stream" | "found unexpected document indicator" => (
                opened,
                "this string is never closed",
                "add the closing quote; if the file is a dump, it was cut short",
            ),
            "could not find expected ':'" => (
                opened,
                "this line is not `key: value`",
                "add the colon, or indent the line",
            ),
            "mapping values are not allowed in this context" => (
                offset,
                "a colon cannot start a map here",
                "line this key up with its siblings, or quote the value if the colon is part of it",
            ),
            "did not find expected key" | "did not find expected '-' indicator" => (
                offset,
                "this does not fit the map or list above it",
                "line it up with its siblings, and check the quotes on the line",
            ),
            "found unknown escape character" => {
                (offset, "YAML has no such escape", KEEP_THE_BACKSLASH)
            }
            "did not find expected hexdecimal number" => (
                offset,
                r"`\x` needs 2 hexadecimal digits after it, `\u` 4 and `\U` 8",
                KEEP_THE_BACKSLASH,
            ),
            "found invalid Unicode character escape code" => (
                offset,
                "this escape stands for no character",
                r"write the character itself, or one escape such as `\U0001F600` in place of a pair",
            ),
            "found character that cannot start any token" => {
                (offset, "a value cannot start with this character", QUOTE_IT)
            }
            problem => {
                let message = format!("invalid YAML: {problem} {context}");
                return ErrorAt::syntax(offset, message.trim_end(), QUOTE_IT);
            }
        };
        ErrorAt::syntax(offset, message, help)
    }

    fn forbidden_character(&self) -> ErrorAt {
        let is_forbidden = |c: char| match c {
            '\t' | '\n' | '\u{85}' => false,
            '\u{FFFE}' | '\u{FFFF}' => true,
            _ => c.is_control(),
        };
        let first = self.text.char_indices().find(|&(_, c)| is_forbidden(c));
        let (offset, c) = first.unwrap_or_default();
        let message = format!("YAML may not contain the character U+{:04X}", u32::from(c));
        let help = "remove it, or write it as an escape in a double-quoted string; UTF-16 needs a byte order mark";
        ErrorAt::syntax(offset, message, help)
    }
}

const QUOTE_IT: &str =
    "check the brackets and the indentation here, and quote a value that has special characters";

const KEEP_THE_BACKSLASH: &str = r"for a backslash, write `\\`, or put the value in single quotes";

thread_local!(static CATCHING: Cell<bool> = const { Cell::new(false) });

/// libyaml-safer panics on a few malformed inputs, such as `[!,`. Those are syntax errors, not crashes to print.
pub(super) fn catch_quietly<T>(work: impl FnOnce() -> T) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CATCHING.get() {
                usual(info);
            }
        }));
    });
    CATCHING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(false);
    result.ok()
}
