//! Lines of styled text. Whatever goes into one is made inert: it cannot move the cursor, or start a line of its own.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const ADDED: Style = AnsiColor::Green.on_default();
pub const REMOVED: Style = AnsiColor::Red.on_default();
pub const CHANGED: Style = AnsiColor::Yellow.on_default();
pub const LABEL: Style = AnsiColor::Cyan.on_default();
pub const ALARM: Style = AnsiColor::Magenta.on_default().bold();

/// Control characters, and those that reorder or break a line, or take no room in it.
pub fn is_active(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200B}' | '\u{2060}' | '\u{FEFF}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The text with its active characters written as escapes.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if is_active(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

#[derive(Clone, Default)]
pub struct Line(Vec<(Style, String)>);

impl Line {
    pub fn indented(columns: usize) -> Self {
        Self::default().plain(" ".repeat(columns))
    }

    pub fn add(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.0.push((style, inert(text.as_ref()).into_owned()));
        self
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.add(PLAIN, text)
    }

    pub fn join(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.chars().count()).sum()
    }

    pub fn pad_to(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.plain(" ".repeat(missing))
    }

    pub fn text(&self) -> String {
        let text: String = self.0.iter().map(|(_, text)| text.as_str()).collect();
        text.trim_end().to_owned()
    }
}

/// With colour codes if `colour`.
pub fn render(lines: &[Line], colour: bool) -> String {
    let mut out = String::new();
    for line in lines {
        if colour {
            out.extend(
                line.0
                    .iter()
                    .filter(|(_, text)| !text.is_empty())
                    .map(|(style, text)| format!("{style}{text}{style:#}")),
            );
        } else {
            out += &line.text();
        }
        out.push('\n');
    }
    out
}
