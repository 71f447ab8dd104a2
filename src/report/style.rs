//! Lines of styled text. Whatever goes into one is made inert: it cannot move the cursor, or start a line of its own.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};

use crate::diagnostic::visible;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const ADDED: Style = AnsiColor::Green.on_default();
pub(crate) const REMOVED: Style = AnsiColor::Red.on_default();
pub(crate) const CHANGED: Style = AnsiColor::Yellow.on_default();
pub(crate) const LABEL: Style = AnsiColor::Cyan.on_default();
pub(crate) const ALARM: Style = AnsiColor::Magenta.on_default().bold();

/// The text with nothing that acts on a terminal, or hides in it.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    visible(text)
}

#[derive(Clone, Default)]
pub struct Line(Vec<Span>);

#[derive(Clone)]
struct Span {
    style: Style,
    text: String,
    is_place: bool,
}

impl Line {
    pub fn indented(columns: usize) -> Self {
        Self::default().plain(" ".repeat(columns))
    }

    pub fn add(mut self, style: Style, text: impl AsRef<str>) -> Self {
        self.0.push(Span {
            style,
            text: inert(text.as_ref()).into_owned(),
            is_place: false,
        });
        self
    }

    /// Adds a file or a line's number.
    pub fn place(mut self, text: impl AsRef<str>) -> Self {
        self.0.push(Span {
            style: DIM,
            text: inert(text.as_ref()).into_owned(),
            is_place: true,
        });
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
        self.0.iter().map(|span| span.text.chars().count()).sum()
    }

    pub fn pad_to(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.plain(" ".repeat(missing))
    }

    pub fn text(&self) -> String {
        let text: String = self.0.iter().map(|span| span.text.as_str()).collect();
        text.trim_end().to_owned()
    }

    pub fn text_without_places(&self) -> String {
        let spans = self.0.iter().filter(|span| !span.is_place);
        spans.map(|span| span.text.as_str()).collect()
    }
}

/// The lines as text, with the terminal's colour codes if `colour` is set.
pub(crate) fn render(lines: &[Line], colour: bool) -> String {
    let mut out = String::new();
    for line in lines {
        if colour {
            for Span { style, text, .. } in line.0.iter().filter(|span| !span.text.is_empty()) {
                out += &format!("{style}{text}{style:#}");
            }
        } else {
            out += &line.text();
        }
        out.push('\n');
    }
    out
}
