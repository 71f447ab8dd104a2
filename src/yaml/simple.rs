//! A fast path for the YAML that most manifests are: ASCII, in block style, with each value on one line.
//!
//! libyaml is several times slower on these, and took a fifth of the run time on a large repository. This reader
//! reports no errors. It gives up at the first thing that is not clearly of that form, and libyaml reads the document
//! instead. A test checks that both give the same values.

use ecow::EcoVec;

use super::scalar::resolve_plain;
use crate::value::{Map, Text, Value};

/// Well below the limit that the full parser reports.
const MAX_DEPTH: usize = 64;
/// YAML looks no further than 1,024 characters for the colon after a key.
const LONGEST_KEY: usize = 512;
/// A plain scalar that starts with one of these is something else, or may be.
const INDICATORS: &[u8] = b"?:,[]{}#&*!|>'\"%@`<";

/// The value of a document that is nested `depth` levels deep. None if the full parser has to read it.
pub(super) fn parse(text: &str, depth: usize) -> Option<Value> {
    let is_usual = |byte: u8| byte == b'\n' || (b' '..=b'~').contains(&byte);
    if !text.bytes().fold(true, |all, byte| all & is_usual(byte)) {
        return None;
    }
    let mut reader = Reader {
        unread: text.strip_prefix("---\n").unwrap_or(text),
        line: "",
        column: None,
        entries: Vec::new(),
        items: Vec::new(),
    };
    reader.next_line()?;
    // The text before a file's first `---` is usually empty, or only comments.
    if reader.column.is_none() {
        return Some(Value::Null);
    }
    let value = reader.block(depth)?;
    reader.column.is_none().then_some(value)
}

struct Reader<'a> {
    /// The lines after the present one.
    unread: &'a str,
    /// What is left of the present line, without spaces before it.
    line: &'a str,
    /// Where `line` starts. None at the end of the text.
    column: Option<usize>,
    /// The unfinished maps and lists, innermost last. Each is then allocated once, at its final size.
    entries: Vec<(Text, Value)>,
    items: Vec<Value>,
}

impl Reader<'_> {
    /// Goes to the next line that is neither blank nor a comment.
    fn next_line(&mut self) -> Option<()> {
        while !self.unread.is_empty() {
            let (line, rest) = split_line(self.unread);
            self.unread = rest;
            if matches!(line.as_bytes().first_chunk(), Some(b"---" | b"...")) {
                return None;
            }
            let content = skip_spaces(line);
            if !is_end_of_line(content) {
                self.line = content;
                self.column = Some(line.len() - content.len());
                return Some(());
            }
        }
        self.line = "";
        self.column = None;
        Some(())
    }

    /// The map or the list that starts here.
    fn block(&mut self, depth: usize) -> Option<Value> {
        let column = self.column?;
        if depth > MAX_DEPTH {
            None
        } else if is_item(self.line) {
            self.list(column, depth)
        } else {
            self.map(column, depth)
        }
    }

    fn list(&mut self, column: usize, depth: usize) -> Option<Value> {
        let first = self.items.len();
        while self.column == Some(column) && is_item(self.line) {
            let content = skip_spaces(&self.line[1..]);
            self.column = Some(column + self.line.len() - content.len());
            self.line = content;
            let item = if is_item(content) || split_key(content).is_some() {
                self.block(depth + 1)?
            } else {
                self.leaf(column, depth + 1)?
            };
            self.items.push(item);
        }
        self.end_block(column)?;
        Some(self.items.drain(first..).collect())
    }

    fn map(&mut self, column: usize, depth: usize) -> Option<Value> {
        let first = self.entries.len();
        while self.column == Some(column) {
            let (key, rest) = split_key(self.line)?;
            self.line = rest;
            let value = if is_end_of_line(rest) {
                self.value_below(column, depth + 1)?
            } else {
                self.leaf(column, depth + 1)?
            };
            self.entries.push((key.into(), value));
        }
        self.end_block(column)?;
        map_of(self.entries.drain(first..))
    }

    /// Gives up on a line that is indented more than its block: it continues a scalar, or is an error.
    fn end_block(&self, column: usize) -> Option<()> {
        (self.column <= Some(column)).then_some(())
    }

    /// The value of a key that has nothing after its colon. A list may have the same indentation as the key.
    fn value_below(&mut self, key_column: usize, depth: usize) -> Option<Value> {
        self.next_line()?;
        let is_list_beside = self.column == Some(key_column) && is_item(self.line);
        if is_list_beside || self.column > Some(key_column) {
            self.block(depth)
        } else {
            Some(Value::Null)
        }
    }

    /// The value that the rest of the line holds, in a block that starts at `column`.
    fn leaf(&mut self, column: usize, depth: usize) -> Option<Value> {
        let value = match self.line {
            "|" => self.literal(column)?.into(),
            "|-" => self.literal(column)?.strip_suffix('\n')?.into(),
            line if line.starts_with(['{', '[', '"', '\'']) => {
                let (value, rest) = flow(line, depth)?;
                let is_last = rest.is_empty() || rest.starts_with(' ');
                (is_last && is_end_of_line(skip_spaces(rest))).then_some(value)?
            }
            line => block_plain(line)?,
        };
        self.next_line()?;
        Some(value)
    }

    /// The lines after a `|`, if none of them is blank.
    fn literal(&mut self, parent_column: usize) -> Option<String> {
        let indent = self.unread.len() - skip_spaces(self.unread).len();
        if indent <= parent_column {
            return None;
        }
        let mut text = String::new();
        while !self.unread.is_empty() {
            let (line, rest) = split_line(self.unread);
            let content = skip_spaces(line);
            let has_line_end = line.len() < self.unread.len();
            if content.is_empty() || !has_line_end {
                return None;
            }
            if line.len() - content.len() < indent {
                break;
            }
            text.push_str(&line[indent..]);
            text.push('\n');
            self.unread = rest;
        }
        Some(text)
    }
}

/// A quoted scalar, or a map or list in brackets, and what follows it on its line.
fn flow(text: &str, depth: usize) -> Option<(Value, &str)> {
    if depth > MAX_DEPTH {
        return None;
    }
    let (first, rest) = text.split_at_checked(1)?;
    match first {
        "\"" => {
            let (inside, rest) = rest.split_once('"')?;
            (!inside.contains('\\')).then(|| (inside.into(), rest))
        }
        "'" => {
            let (inside, rest) = rest.split_once('\'')?;
            (!rest.starts_with('\'')).then(|| (inside.into(), rest))
        }
        "[" => {
            let (items, rest) = flow_items(rest, ']', |item| flow(item, depth + 1))?;
            Some((items.into(), rest))
        }
        "{" => {
            let (entries, rest) = flow_items(rest, '}', |entry| flow_entry(entry, depth + 1))?;
            Some((map_of(entries.into_iter())?, rest))
        }
        _ => {
            let (word, rest) = text.split_at(text.find([',', ']', '}'])?);
            let is_simple = !word.contains([':', '#', '?', '[', '{']);
            is_simple.then_some((plain(word.trim_end())?, rest))
        }
    }
}

/// Items with commas between them, up to the closing bracket, and what follows that.
fn flow_items<'a, T>(
    text: &'a str,
    close: char,
    read_item: impl Fn(&'a str) -> Option<(T, &'a str)>,
) -> Option<(Vec<T>, &'a str)> {
    let mut items = Vec::new();
    let mut rest = skip_spaces(text);
    while !rest.starts_with(close) {
        if !items.is_empty() {
            rest = skip_spaces(rest.strip_prefix(',')?);
        }
        let (item, after) = read_item(rest)?;
        items.push(item);
        rest = skip_spaces(after);
    }
    Some((items, &rest[1..]))
}

fn flow_entry(text: &str, depth: usize) -> Option<((Text, Value), &str)> {
    let (key, rest) = split_key(text)?;
    if key.contains([':', ',', '?', '[', ']', '{', '}']) {
        return None;
    }
    let (value, rest) = flow(rest, depth)?;
    Some(((key.into(), value), rest))
}

/// None if a key is there twice, which the full parser warns of.
fn map_of(entries: impl ExactSizeIterator<Item = (Text, Value)>) -> Option<Value> {
    let count = entries.len();
    let map = Map::from(EcoVec::from_iter(entries));
    (map.len() == count).then_some(Value::Map(map))
}

/// A key that is a plain word, and what follows its colon.
fn split_key(line: &str) -> Option<(&str, &str)> {
    let end = line.bytes().position(|byte| byte == b' ');
    let (word, rest) = line.split_at(end.unwrap_or(line.len()));
    let key = word.strip_suffix(':')?;
    let is_word = key.len() <= LONGEST_KEY && starts_plain(key) && resolve_plain(key).is_none();
    is_word.then(|| (key, skip_spaces(rest)))
}

/// A plain scalar that runs to the end of its line, or to a comment.
fn block_plain(line: &str) -> Option<Value> {
    let bytes = line.as_bytes();
    let mut marks = memchr::memchr2_iter(b'#', b':', bytes);
    let end = marks.find(|&at| match bytes[at] {
        b'#' => at == 0 || bytes[at - 1] == b' ',
        _ => matches!(bytes.get(at + 1), None | Some(b' ')),
    });
    match end {
        // What ends in a colon is a key.
        Some(at) if bytes[at] == b':' => None,
        _ => plain(line[..end.unwrap_or(line.len())].trim_end()),
    }
}

fn plain(text: &str) -> Option<Value> {
    if !starts_plain(text) {
        return None;
    }
    match resolve_plain(text) {
        Some(Value::Float(number)) if !number.is_finite() => None,
        Some(value) => Some(value),
        None => Some(text.into()),
    }
}

fn starts_plain(text: &str) -> bool {
    match text.as_bytes() {
        [] | [b'-'] | [b'-', b' ', ..] => false,
        [first, ..] => first.is_ascii_alphanumeric() || !INDICATORS.contains(first),
    }
}

fn is_item(line: &str) -> bool {
    matches!(line.as_bytes(), [b'-', b' ', ..])
}

/// `rest` must start a line or follow a space, since only there does `#` start a comment.
fn is_end_of_line(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with('#')
}

/// The first line without its end, and the lines after it.
fn split_line(text: &str) -> (&str, &str) {
    match memchr::memchr(b'\n', text.as_bytes()) {
        Some(end) => (&text[..end], &text[end + 1..]),
        None => (text, ""),
    }
}

fn skip_spaces(text: &str) -> &str {
    let spaces = text.bytes().take_while(|&byte| byte == b' ').count();
    &text[spaces..]
}
