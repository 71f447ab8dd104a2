//! The two kinds of pattern in a git generator.
//!
//! globset is not used: it reads `**`, `{a,b}` and `[!a]` in ways that Go or git do not, and is slow to compile for a
//! matrix, which makes a pattern for each set of parameters.

use std::str::Chars;

use regex_lite::Regex;

const SPECIAL: [char; 5] = ['*', '?', '[', ']', '\\'];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Dialect {
    /// Go's `path.Match`, for folders: no wildcard matches `/`.
    Go,
    /// A pathspec of `git ls-files`, for files: wildcards match `/`, and a folder stands for all that is in it.
    Git,
}

pub(super) struct Wildcard {
    text: String,
    dialect: Dialect,
    /// None if there is no wildcard, or if the pattern is malformed, which in both dialects matches nothing.
    regex: Option<Regex>,
}

impl Wildcard {
    pub(super) fn new(pattern: &str, dialect: Dialect) -> Self {
        let text = match dialect {
            Dialect::Go => pattern.to_owned(),
            Dialect::Git => without_dots(pattern),
        };
        let mut regex = None;
        if text.contains(SPECIAL) {
            regex = translate(&text, dialect).and_then(|source| Regex::new(&source).ok());
        }
        Self {
            text,
            dialect,
            regex,
        }
    }

    /// The run of `sorted` that starts as the pattern does.
    pub(super) fn candidates<'a>(&self, sorted: &'a [String]) -> &'a [String] {
        let prefix = self.text.split(SPECIAL).next().unwrap_or_default();
        let rest = &sorted[sorted.partition_point(|path| path.as_str() < prefix)..];
        &rest[..rest.partition_point(|path| path.starts_with(prefix))]
    }

    pub(super) fn matches(&self, path: &str) -> bool {
        if self.dialect == Dialect::Git && self.names(path) {
            return true;
        }
        let Some(regex) = &self.regex else {
            return path == self.text && !path.contains(SPECIAL);
        };
        // Most paths fail at the end, which is far quicker to look at.
        let suffix = self.text.rsplit(SPECIAL).next().unwrap_or_default();
        path.ends_with(suffix) && regex.is_match(path)
    }

    /// Whether the pattern, as plain text, is the file or a folder above it.
    fn names(&self, file: &str) -> bool {
        let Some(rest) = file.strip_prefix(&self.text) else {
            return false;
        };
        rest.is_empty() || rest.starts_with('/') || self.text.is_empty() || self.text.ends_with('/')
    }
}

/// git resolves `.`, `..` and doubled slashes before it matches.
fn without_dots(pattern: &str) -> String {
    let mut segments = Vec::new();
    for segment in pattern.split('/') {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    if pattern.ends_with('/') {
        segments.push("");
    }
    segments.join("/")
}

fn translate(pattern: &str, dialect: Dialect) -> Option<String> {
    let any = match dialect {
        Dialect::Go => "[^/]",
        Dialect::Git => ".",
    };
    let mut regex = String::from("(?s)^");
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '*' => regex.extend([any, "*"]),
            '?' => regex.push_str(any),
            '[' => regex += &class(&mut letters, dialect)?,
            '\\' => regex += &literal(letters.next()?),
            _ => regex += &literal(letter),
        }
    }
    Some(regex + "$")
}

fn class(letters: &mut Chars, dialect: Dialect) -> Option<String> {
    let mut class = String::from("[");
    let rest = letters.as_str();
    if rest.starts_with('^') || dialect == Dialect::Git && rest.starts_with('!') {
        letters.next();
        class.push('^');
    }
    let mut is_first = true;
    loop {
        match letters.next()? {
            ']' if !is_first => return Some(class + "]"),
            ']' if dialect == Dialect::Go => return None,
            '[' if dialect == Dialect::Git && letters.as_str().starts_with(':') => {
                let (name, rest) = letters.as_str().split_once(']')?;
                class.extend(["[", name, "]"]);
                *letters = rest.chars();
            }
            '-' => class.push('-'),
            '\\' => class += &literal(letters.next()?),
            letter => class += &literal(letter),
        }
        is_first = false;
    }
}

fn literal(letter: char) -> String {
    regex_lite::escape(letter.encode_utf8(&mut [0; 4]))
}
