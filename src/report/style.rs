//! Lines of styled text. Control characters are escaped, so no text can move the cursor or start a new line.

use anstyle::{AnsiColor, Style};

use super::escape::code;
use crate::diagnostic::{escape_invisible, split_list};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const ADDED: Style = AnsiColor::Green.on_default();
pub(crate) const REMOVED: Style = AnsiColor::Red.on_default();
pub(crate) const CHANGED: Style = AnsiColor::Yellow.on_default();
pub(crate) const LABEL: Style = AnsiColor::Cyan.on_default();
pub(crate) const ALARM: Style = AnsiColor::Magenta.on_default().bold();

#[derive(Clone, Default)]
pub struct Line(Vec<Span>);

#[derive(Clone)]
struct Span {
    style: Style,
    text: String,
    /// Whether knplan wrote this text. Any other text may contain user input.
    is_own: bool,
}

/// A line that starts with text that contains no user input.
pub(super) fn words(own: impl AsRef<str>) -> Line {
    Line::default().unescaped(own)
}

impl Line {
    pub(crate) fn styled(style: Style, text: impl AsRef<str>) -> Self {
        Self::default().add(style, text)
    }

    /// A line that starts with unstyled text, which may contain user input.
    pub(crate) fn of(text: impl AsRef<str>) -> Self {
        Self::styled(PLAIN, text)
    }

    /// Like [`words`], with a style.
    pub(super) fn styled_unescaped(style: Style, words: impl AsRef<str>) -> Self {
        Self::default().add_unescaped(style, words)
    }

    pub(crate) fn indented(columns: usize) -> Self {
        Self::of(" ".repeat(columns))
    }

    fn push(mut self, style: Style, text: &str, is_own: bool) -> Self {
        let text = escape_invisible(text).into_owned();
        self.0.push(Span {
            style,
            text,
            is_own,
        });
        self
    }

    pub fn add(self, style: Style, text: impl AsRef<str>) -> Self {
        self.push(style, text.as_ref(), false)
    }

    /// Adds text that must contain no user input, since Markdown output does not escape it.
    pub(crate) fn unescaped(self, words: impl AsRef<str>) -> Self {
        self.add_unescaped(PLAIN, words)
    }

    /// Like `unescaped`, with a style.
    pub(crate) fn add_unescaped(self, style: Style, words: impl AsRef<str>) -> Self {
        self.push(style, words.as_ref(), true)
    }

    /// Adds "a, b, c and 4 more".
    pub fn names(mut self, style: Style, names: &[impl AsRef<str>], most: usize) -> Self {
        let (listed, rest) = split_list(names, most);
        for (position, name) in listed.iter().enumerate() {
            if position > 0 {
                self = self.unescaped(", ");
            }
            self = self.add(style, name);
        }
        match rest.len() {
            0 => self,
            more => self.unescaped(format!(" and {more} more")),
        }
    }

    /// Applies `rewrite` to the spans that may contain user input.
    pub(crate) fn rewritten(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        for span in self.0.iter_mut().filter(|it| !it.is_own) {
            span.text = rewrite(&span.text);
        }
        self
    }

    /// User input goes in code spans.
    pub(crate) fn markdown(&self) -> String {
        let mut markdown = String::new();
        for run in self.0.chunk_by(|a, b| !a.is_own && !b.is_own) {
            let text: String = run.iter().map(|span| span.text.as_str()).collect();
            markdown += &match &run[0] {
                span if span.is_own && span.style == ALARM => format!("**{text}**"),
                span if span.is_own || text.trim().is_empty() => text.replace("  ", " "),
                _ => code(&text),
            };
        }
        markdown
    }

    pub(crate) fn plain(self, text: impl AsRef<str>) -> Self {
        self.add(PLAIN, text)
    }

    pub fn join(mut self, rest: Self) -> Self {
        self.0.extend(rest.0);
        self
    }

    pub(crate) fn width(&self) -> usize {
        self.0.iter().map(|span| span.text.chars().count()).sum()
    }

    pub(crate) fn pad_to(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.plain(" ".repeat(missing))
    }

    pub fn text(&self) -> String {
        let text: String = self.0.iter().map(|span| span.text.as_str()).collect();
        text.trim_end().to_owned()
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
