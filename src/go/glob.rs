//! Glob patterns, in the dialects that Argo CD and Flux use. In all of them a malformed pattern matches nothing.
//!
//! globset serves only for [`gobwas`]. It reads `**`, `{a,b}` and `[!a]` differently from Go and git, and it is too
//! slow to compile for a matrix generator, which makes a new pattern for each set of parameters.

use std::str::Chars;

use globset::{GlobBuilder, GlobSet};

use super::path;

const SPECIAL: [char; 5] = ['*', '?', '[', ']', '\\'];

/// git's character classes, such as `[[:alpha:]]`, each as pairs of a lowest and a highest character.
const NAMED_CLASSES: [(&str, &str); 12] = [
    (":alnum:", "09AZaz"),
    (":alpha:", "AZaz"),
    (":blank:", "\t\t  "),
    (":cntrl:", "\0\x1f\x7f\x7f"),
    (":digit:", "09"),
    (":graph:", "!~"),
    (":lower:", "az"),
    (":print:", " ~"),
    (":punct:", "!/:@[`{~"),
    (":space:", "\t\r  "),
    (":upper:", "AZ"),
    (":xdigit:", "09AFaf"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Dialect {
    /// Go's `path.Match`: `*` and `?` do not match `/`.
    PathMatch,
    /// The copy of `path.Match` in Flux's envsubst, in which they do.
    Envsubst,
    /// A pathspec of `git ls-files`: they match `/`, and a folder matches everything in it.
    Pathspec,
}

pub(crate) struct Glob {
    text: String,
    dialect: Dialect,
    /// None if the pattern is malformed.
    terms: Option<Vec<Term>>,
}

enum Term {
    Star,
    AnyCharacter,
    Literal(char),
    Class {
        ranges: Vec<(char, char)>,
        is_negated: bool,
    },
}

impl Glob {
    pub(crate) fn new(pattern: &str, dialect: Dialect) -> Self {
        let mut text = pattern.to_owned();
        if dialect == Dialect::Pathspec {
            // git resolves `.`, `..` and doubled slashes before it matches.
            text = path::join("", pattern);
            text.extend((pattern.ends_with('/') && !text.is_empty()).then_some('/'));
        }
        let terms = parse(&text, dialect);
        Self {
            text,
            dialect,
            terms,
        }
    }

    /// The part of `sorted` that starts with the pattern's literal prefix. No other path can match.
    pub(crate) fn candidates<'a>(&self, sorted: &'a [String]) -> &'a [String] {
        let prefix = self.text.split(SPECIAL).next().unwrap_or_default();
        let rest = &sorted[sorted.partition_point(|path| path.as_str() < prefix)..];
        &rest[..rest.partition_point(|path| path.starts_with(prefix))]
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        // Most paths fail on the pattern's literal suffix, which is much quicker to test.
        let suffix = self.text.rsplit(SPECIAL).next().unwrap_or_default();
        (self.dialect == Dialect::Pathspec && self.is_path_or_parent_of(path))
            || (path.ends_with(suffix) && self.matching_prefixes(path).last() == Some(&path.len()))
    }

    /// The lengths in bytes of the prefixes of `text` that match, shortest first. Nothing backtracks, so this takes at
    /// most the pattern's length times the text's.
    pub(crate) fn matching_prefixes(&self, text: &str) -> Vec<usize> {
        let is_wild = |next: char| next != '/' || self.dialect != Dialect::PathMatch;
        let mut ends = Vec::from_iter(self.terms.as_ref().map(|_| 0));
        for term in self.terms.iter().flatten() {
            let accepts = |next: &char| match term {
                Term::Star | Term::AnyCharacter => is_wild(*next),
                Term::Literal(literal) => next == literal,
                Term::Class { ranges, is_negated } => {
                    ranges
                        .iter()
                        .any(|(low, high)| (low..=high).contains(&next))
                        != *is_negated
                }
            };
            let step =
                |end: &usize| Some(end + text[*end..].chars().next().filter(accepts)?.len_utf8());
            for start in std::mem::take(&mut ends) {
                if !matches!(term, Term::Star) {
                    ends.extend(step(&start));
                } else if ends.last() < Some(&start) {
                    ends.extend(std::iter::successors(Some(start), step));
                }
            }
        }
        ends
    }

    fn is_path_or_parent_of(&self, file: &str) -> bool {
        file.strip_prefix(&self.text).is_some_and(|rest| {
            rest.is_empty()
                || rest.starts_with('/')
                || self.text.is_empty()
                || self.text.ends_with('/')
        })
    }
}

fn parse(pattern: &str, dialect: Dialect) -> Option<Vec<Term>> {
    let mut rest = pattern.chars();
    let mut terms = Vec::new();
    while let Some(next) = rest.next() {
        terms.push(match next {
            '*' => Term::Star,
            '?' => Term::AnyCharacter,
            '[' => parse_class(&mut rest, dialect == Dialect::Pathspec)?,
            '\\' => Term::Literal(rest.next()?),
            _ => Term::Literal(next),
        });
    }
    Some(terms)
}

/// git also negates with `!` and has named classes. It takes a stray `]` or `-` literally, where Go refuses it.
fn parse_class(rest: &mut Chars, is_git: bool) -> Option<Term> {
    let skip =
        |rest: &mut Chars, wanted: char| rest.as_str().starts_with(wanted) && rest.next().is_some();
    let member = |rest: &mut Chars| match rest.next()? {
        '-' | ']' if !is_git => None,
        '\\' => rest.next(),
        other => Some(other),
    };
    let is_negated = skip(rest, '^') || (is_git && skip(rest, '!'));
    let mut ranges = Vec::new();
    while ranges.is_empty() || !skip(rest, ']') {
        if is_git && rest.as_str().starts_with("[:") {
            let (name, after) = rest.as_str()[1..].split_once(']')?;
            let (_, bounds) = NAMED_CLASSES.iter().find(|(known, _)| *known == name)?;
            ranges.extend(
                bounds
                    .chars()
                    .step_by(2)
                    .zip(bounds.chars().skip(1).step_by(2)),
            );
            *rest = after.chars();
            continue;
        }
        let low = member(rest)?;
        let is_range = !(is_git && rest.as_str().starts_with("-]")) && skip(rest, '-');
        ranges.push((low, if is_range { member(rest)? } else { low }));
    }
    Some(Term::Class { ranges, is_negated })
}

/// A pattern of gobwas/glob with no separators, as Argo CD compiles it: `*` and `**` both match any text.
pub(crate) fn gobwas(pattern: &str) -> GlobSet {
    // Only `!` negates a class.
    let mut pattern = pattern.replace("[^", "[");
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    let count = |brace: char| pattern.matches(brace).count();
    let pattern = pattern.clone() + &"}".repeat(count('{').saturating_sub(count('}')));
    let glob = GlobBuilder::new(&pattern)
        .empty_alternates(true)
        .backslash_escape(true)
        .build();
    glob.and_then(|it| GlobSet::new([it])).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::{Dialect, Glob};

    /// The expected values are those of `path.Match` and of `git ls-files`.
    #[test]
    fn go_and_git_differ_in_slashes_and_classes() {
        for (pattern, path, in_go, in_git) in [
            ("a*", "ab/c", false, true),
            ("a*/b", "abc/b", true, true),
            ("a*/b", "a/c/b", false, true),
            ("a*b*c*d*e*/f", "axbxcxdxexxx/f", true, true),
            ("a?b", "a/b", false, true),
            ("a?b", "a☺b", true, true),
            ("a", "a/b", false, true),
            ("./a", "a", false, true),
            (r"a\*b", "a*b", true, true),
            ("ab[^b-d]", "abc", false, false),
            ("[!a]", "b", false, true),
            ("[]a]", "]", false, true),
            ("[x-]", "-", false, true),
            (r"[\-x]", "-", true, true),
            ("[[:digit:]]x", "1x", false, true),
            ("a[", "ab", false, false),
        ] {
            let matches = |dialect| Glob::new(pattern, dialect).matches(path);
            assert_eq!(matches(Dialect::PathMatch), in_go, "{pattern} in Go");
            assert_eq!(matches(Dialect::Pathspec), in_git, "{pattern} in git");
        }
    }
}
