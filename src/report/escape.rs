//! Users' text in Markdown. It goes only inside code spans and fences that it cannot close, so that it cannot mention
//! anybody or add markup.

use crate::diagnostic::escape_invisible;

pub(super) fn fenced(text: &str, language: &str) -> String {
    let fence = backticks_beyond(text, 3);
    format!("{fence}{language}\n{text}\n{fence}\n")
}

pub(super) fn code(text: &str) -> String {
    // A `|` would end a table cell even inside code, so it is replaced with a similar character.
    let text = escape_invisible(text).replace('|', "∣");
    let quote = backticks_beyond(&text, 1);
    let space = if text.contains(['`', '\\']) { " " } else { "" };
    format!("{quote}{space}{text}{space}{quote}")
}

/// For text inside an HTML element.
pub(super) fn html(text: &str) -> String {
    let mut escaped = String::new();
    for c in escape_invisible(text).chars() {
        if matches!(c, '<' | '>' | '&' | '`' | '\\') {
            escaped += &format!("&#{};", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// A run of at least `least` backticks that is longer than any in `text`.
fn backticks_beyond(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
