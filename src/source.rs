//! Input text, and places in it.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A longer line is a whole document in JSON or in flow style, and no help to look at.
const LONGEST_EXCERPT: usize = 400;

/// The text of one file or stream, with `\n` for every line break and one at the end.
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, mut text: String) -> Arc<Self> {
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        // kubectl ends the last line itself, so a block scalar there keeps its newline.
        if !text.ends_with('\n') {
            text.reserve_exact(1);
            text.push('\n');
        }
        Arc::new(Self {
            name: name.into(),
            text,
            line_starts: OnceLock::new(),
        })
    }

    /// Decodes UTF-8, or UTF-16 with a byte order mark, as kubectl does. The error is the first place that is neither.
    pub fn decode(name: &str, bytes: Vec<u8>) -> Result<Arc<Self>, Place> {
        let decoded = match bytes.as_slice() {
            [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
            [0xEF, 0xBB, 0xBF, rest @ ..] => utf8(rest.to_vec()),
            _ => utf8(bytes),
        };
        decoded
            .map(|text| Self::new(name, text))
            .map_err(|readable| {
                let source = Self::new(name, readable + "\u{FFFD}");
                // The rest is unknown, and might make this document a Secret.
                source
                    .place(source.text.len() - "\u{FFFD}\n".len())
                    .unquoted()
            })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn place(self: &Arc<Self>, offset: usize) -> Place {
        self.span(offset..offset)
    }

    pub fn span(self: &Arc<Self>, span: Range<usize>) -> Place {
        // The end of the text is shown as the end of its last line.
        let boundary = |offset: usize| {
            (0..=offset.min(self.text.len() - 1))
                .rev()
                .find(|&at| self.text.is_char_boundary(at))
                .unwrap_or(0)
        };
        Place {
            source: Arc::clone(self),
            span: boundary(span.start)..boundary(span.end.max(span.start)),
            quotable: true,
            written: None,
        }
    }

    /// The offset at which a line starts, counting lines from 1.
    pub fn line_start(&self, line: usize) -> usize {
        self.line_starts()
            .get(line.saturating_sub(1))
            .copied()
            .unwrap_or(self.text.len())
    }

    fn line_starts(&self) -> &[usize] {
        let breaks = || memchr::memchr_iter(b'\n', self.text.as_bytes());
        self.line_starts.get_or_init(|| {
            std::iter::once(0)
                .chain(breaks().map(|at| at + 1))
                .collect()
        })
    }
}

/// On failure, the text up to the fault.
fn utf8(bytes: Vec<u8>) -> Result<String, String> {
    String::from_utf8(bytes).map_err(|error| {
        String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]).into_owned()
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        let Ok(c) = decoded else { return Err(text) };
        text.push(c);
    }
    if odd_byte.is_empty() {
        Ok(text)
    } else {
        Err(text)
    }
}

#[derive(Clone)]
pub struct Place {
    source: Arc<Source>,
    span: Range<usize>,
    quotable: bool,
    /// For text that a program built: the place that it was built from.
    written: Option<Arc<Place>>,
}

impl Place {
    /// A place in built text that goes by the file, line and column of `written`, and still shows its own text.
    pub fn standing_for(self, written: Self) -> Self {
        // What one program built, another may have built on.
        let first = written.written.clone();
        Self {
            written: Some(first.unwrap_or_else(|| Arc::new(written))),
            ..self
        }
    }

    /// A part of this place, by offsets into its text.
    pub fn part(self, range: Range<usize>) -> Self {
        Self {
            span: self.span.start + range.start..self.span.start + range.end,
            ..self
        }
    }

    /// The same place, whose line is not to be shown.
    pub fn unquoted(self) -> Self {
        Self {
            quotable: false,
            ..self
        }
    }

    /// The same place, with another name for its file.
    pub fn in_file(&self, name: &str) -> Self {
        let place = self.written.as_deref().unwrap_or(self);
        Self {
            source: Source::new(name, place.source.text.clone()),
            ..place.clone()
        }
    }

    /// The name of the build, if the text here is not what the file has.
    pub fn build(&self) -> Option<&str> {
        self.written.as_ref().map(|_| self.source.name())
    }

    pub fn file(&self) -> &str {
        self.written.as_deref().unwrap_or(self).source.name()
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.written.as_deref().unwrap_or(self).own_line()
    }

    fn own_line(&self) -> usize {
        self.source
            .line_starts()
            .partition_point(|&start| start <= self.span.start)
    }

    /// Counted from 1, in characters.
    pub fn column(&self) -> usize {
        let place = self.written.as_deref().unwrap_or(self);
        place.source.text[place.source.line_start(place.own_line())..place.span.start]
            .chars()
            .count()
            + 1
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.span.clone()]
    }

    /// The same for the same place in a file with the same text, whatever the file is called.
    pub fn fingerprint(&self) -> String {
        format!(
            "{}:{:x}",
            self.span.start,
            rustc_hash::FxBuildHasher.hash_one(self.source.text())
        )
    }

    /// The line of this place, and the part of it that the place covers.
    ///
    /// None if the line is too long to help, or might show a Secret's data.
    pub fn excerpt(&self) -> Option<(&str, Range<usize>)> {
        let start = self.source.line_start(self.own_line());
        let end = self.source.line_start(self.own_line() + 1) - 1;
        if !self.quotable || end - start > LONGEST_EXCERPT || self.is_near_a_secret() {
            return None;
        }
        let covered = self.span.start - start..self.span.end.min(end) - start;
        Some((&self.source.text[start..end], covered))
    }

    /// This goes by the text, since the document may not parse.
    fn is_near_a_secret(&self) -> bool {
        let text = self.source.text();
        let line_end = self.source.line_start(self.own_line() + 1) - 1;
        let start = text[..self.source.line_start(self.own_line())]
            .rfind("\n---")
            .unwrap_or(0);
        let end = text[line_end..]
            .find("\n---")
            .map_or(text.len(), |at| line_end + at);
        let document = &text[start..end];
        document.contains("secretGenerator")
            || document.match_indices("Secret").any(|(at, _)| {
                document[..at]
                    .trim_end_matches([' ', '\t', '\n', '"', '\'', ':', '\\'])
                    .ends_with("kind")
            })
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file(), self.line(), self.column())
    }
}
