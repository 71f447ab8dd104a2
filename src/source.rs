//! Input text, and places in it.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A longer line is a whole document in JSON or in flow style, and no help to look at.
const LONGEST_EXCERPT: usize = 400;

/// How many bytes above and below a line are searched to tell whether it holds a credential.
const CONTEXT_BYTES: usize = 8192;

/// How many bytes share one entry of `Source::chars_before_block`.
const BLOCK: usize = 512;

/// The text of one file or stream, with `\n` for every line break and one at the end.
///
/// Each index is made when a place first needs it, so that no diagnostic costs a scan of the text.
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
    chars_before_block: OnceLock<Vec<usize>>,
    hash: OnceLock<u64>,
    /// The index of each line, in the order of the texts that `lines_starting_with` compares.
    sorted_lines: OnceLock<Vec<usize>>,
    /// For the output of a command: the file that the command starts from.
    built_from: Option<Arc<Place>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: String) -> Arc<Self> {
        Self::of(name.into(), text, None)
    }

    /// What `command` printed. Nobody can open that, so a place in it goes by `file`, with no line.
    pub(crate) fn output(command: &str, file: &str, text: String) -> Arc<Self> {
        let file = Self::new(file, String::new()).as_a_whole();
        Self::of(command.into(), text, Some(Arc::new(file)))
    }

    fn of(name: String, mut text: String, built_from: Option<Arc<Place>>) -> Arc<Self> {
        if memchr::memchr(b'\r', text.as_bytes()).is_some() {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        // kubectl ends the last line itself, so a block scalar there keeps its newline.
        if !text.ends_with('\n') {
            text.reserve_exact(1);
            text.push('\n');
        }
        Arc::new(Self {
            name,
            text,
            line_starts: OnceLock::new(),
            chars_before_block: OnceLock::new(),
            hash: OnceLock::new(),
            sorted_lines: OnceLock::new(),
            built_from,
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
        match decoded {
            Ok(text) => Ok(Self::new(name, text)),
            Err(readable) => {
                let source = Self::new(name, readable + "\u{FFFD}");
                let place = source.place(source.text.len() - "\u{FFFD}\n".len());
                // The rest is unknown, and might make this document a Secret.
                Err(place.unquoted())
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its name, unless that is a command's.
    pub(crate) fn file(&self) -> &str {
        self.built_from.as_ref().map_or(&self.name, |it| it.file())
    }

    /// The place of something that is in this file, at a line that is not known.
    pub(crate) fn as_a_whole(self: &Arc<Self>) -> Place {
        Place {
            has_line: false,
            ..self.place(0).unquoted()
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn place(self: &Arc<Self>, offset: usize) -> Place {
        self.span(offset..offset)
    }

    pub fn span(self: &Arc<Self>, span: Range<usize>) -> Place {
        let start = self.boundary(span.start);
        let end = self.boundary(span.end).max(start);
        Place {
            source: Arc::clone(self),
            span: start..end,
            quotable: true,
            has_line: true,
            written: self.built_from.clone(),
            file: None,
        }
    }

    /// The offset at which a line starts, counting lines from 1.
    pub(crate) fn line_start(&self, line: usize) -> usize {
        self.line_starts()
            .get(line.saturating_sub(1))
            .copied()
            .unwrap_or(self.text.len())
    }

    /// The line with this index, counted from 0. Empty after the last.
    pub(crate) fn line(&self, index: usize) -> &str {
        self.text[self.line_start(index + 1)..self.line_start(index + 2)].trim_end_matches('\n')
    }

    pub(crate) fn line_count(&self) -> usize {
        self.line_starts().len() - 1
    }

    /// The indexes of the lines that have `start` after their indentation and list dashes, in the order of their texts.
    pub(crate) fn lines_starting_with(&self, start: &str) -> &[usize] {
        let text = |index: &usize| self.line(*index).trim_start_matches([' ', '-']);
        let sorted = self.sorted_lines.get_or_init(|| {
            let mut indexes = Vec::from_iter(0..self.line_count());
            indexes.sort_by_key(text);
            indexes
        });
        let rest = &sorted[sorted.partition_point(|it| text(it) < start)..];
        &rest[..rest.partition_point(|it| text(it).starts_with(start))]
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let mut starts = vec![0];
            for line_break in memchr::memchr_iter(b'\n', self.text.as_bytes()) {
                starts.push(line_break + 1);
            }
            starts
        })
    }

    /// The start of the character at an offset. The end of the text counts as the end of its last line.
    fn boundary(&self, offset: usize) -> usize {
        let mut offset = offset.min(self.text.len() - 1);
        while !self.text.is_char_boundary(offset) {
            offset -= 1;
        }
        offset
    }

    fn chars_before(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let before_block = self.chars_before_block.get_or_init(|| {
            let mut counts = Vec::new();
            let mut total = 0;
            for block in bytes.chunks(BLOCK) {
                counts.push(total);
                total += count_chars(block);
            }
            counts
        });
        let block = offset / BLOCK;
        before_block[block] + count_chars(&bytes[block * BLOCK..offset])
    }
}

/// How many characters of UTF-8 start in these bytes.
fn count_chars(bytes: &[u8]) -> usize {
    let is_continuation = |byte: u8| byte & 0b1100_0000 == 0b1000_0000;
    bytes.iter().filter(|&&byte| !is_continuation(byte)).count()
}

/// The error holds the text up to the first bad byte.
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
    has_line: bool,
    /// For text that a program built: the place that it was built from.
    written: Option<Arc<Place>>,
    /// Another name for the source.
    file: Option<Arc<str>>,
}

impl Place {
    /// A place in built text that goes by the file, line and column of `written`, and still shows its own text.
    pub(crate) fn standing_for(self, written: Self) -> Self {
        // What one program built, another may have built on.
        let first = written.written.clone();
        Self {
            written: Some(first.unwrap_or_else(|| Arc::new(written))),
            ..self
        }
    }

    /// A part of this place, by offsets into its text.
    pub(crate) fn part(self, range: Range<usize>) -> Self {
        Self {
            span: self.span.start + range.start..self.span.start + range.end,
            ..self
        }
    }

    /// The same place, whose line is not to be shown.
    pub(crate) fn unquoted(self) -> Self {
        Self {
            quotable: false,
            ..self
        }
    }

    /// The same place, with another name for its file.
    pub(crate) fn in_file(&self, name: &str) -> Self {
        Self {
            file: Some(name.into()),
            ..self.as_written().clone()
        }
    }

    /// The place whose file, line and column this one goes by.
    fn as_written(&self) -> &Self {
        self.written.as_deref().unwrap_or(self)
    }

    /// The name of the build, if the text here is not what the file has.
    pub fn build(&self) -> Option<&str> {
        self.written.as_ref().map(|_| self.source.name())
    }

    pub fn file(&self) -> &str {
        let place = self.as_written();
        place.file.as_deref().unwrap_or(place.source.name())
    }

    /// False if only the file is known. The line and the column are then 1, for the formats that need them.
    pub(crate) fn has_line(&self) -> bool {
        self.as_written().has_line
    }

    /// `FILE:LINE`, or only the file if the line is not known.
    pub(crate) fn file_and_line(&self) -> String {
        match self.has_line() {
            true => format!("{}:{}", self.file(), self.line()),
            false => self.file().to_owned(),
        }
    }

    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.as_written().own_line()
    }

    fn own_line(&self) -> usize {
        self.source
            .line_starts()
            .partition_point(|&start| start <= self.span.start)
    }

    /// Counted from 1, in characters.
    pub fn column(&self) -> usize {
        let place = self.as_written();
        let source = &place.source;
        let line_start = source.line_start(place.own_line());
        source.chars_before(place.span.start) - source.chars_before(line_start) + 1
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.span.clone()]
    }

    /// The same for the same place in a file with the same text, whatever the file is called.
    pub(crate) fn fingerprint(&self) -> String {
        let source = &self.source;
        let hash = source
            .hash
            .get_or_init(|| rustc_hash::FxBuildHasher.hash_one(source.text()));
        format!("{}:{hash:x}", self.span.start)
    }

    /// The line of this place, and the part of it that the place covers.
    ///
    /// None if the line is too long to help, or is not to be shown. `redact` decides that for a Secret's.
    pub fn excerpt(&self) -> Option<(&str, Range<usize>)> {
        let start = self.source.line_start(self.own_line());
        let end = self.source.line_start(self.own_line() + 1) - 1;
        if !self.quotable || end - start > LONGEST_EXCERPT {
            return None;
        }
        let covered = self.span.start - start..self.span.end.min(end) - start;
        Some((&self.source.text[start..end], covered))
    }

    /// The text above this place's line, the line, and the text below. Each is cut to the part near the place.
    pub(crate) fn context_lines(&self) -> (&str, &str, &str) {
        let source = &self.source;
        let start = source.line_start(self.own_line());
        let end = source.line_start(self.own_line() + 1) - 1;
        let from = source.boundary(self.span.start.saturating_sub(LONGEST_EXCERPT));
        let to = source.boundary(self.span.start + LONGEST_EXCERPT);
        let text = source.text();
        let line = &text[from.max(start)..to.min(end)];
        let top = source.boundary(start.saturating_sub(CONTEXT_BYTES));
        let bottom = source.boundary(end + CONTEXT_BYTES);
        (&text[top..start], line, &text[end..bottom])
    }

    /// All the text that this place is in, and where it starts there.
    pub(crate) fn in_text(&self) -> (&str, usize) {
        (self.source.text(), self.span.start)
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.file_and_line())?;
        if self.has_line() {
            write!(f, ":{}", self.column())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Source;

    #[test]
    fn a_column_counts_characters_however_long_its_line_is() {
        let text = format!("é\n{}\n", "aé🌍".repeat(400));
        let source = Source::new("in.json", text.clone());
        for (before, (offset, _)) in text.char_indices().skip(2).enumerate() {
            let place = source.place(offset);
            assert_eq!((place.line(), place.column()), (2, before + 1));
        }
    }
}
