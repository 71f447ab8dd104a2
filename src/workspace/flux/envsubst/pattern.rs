//! The patterns of `#` and `%`: those of Go's `path.Match`, except that `*` and `?` also match `/`.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

/// Matching takes the pattern's length times the value's.
const MOST_STEPS: usize = 50_000_000;

enum Term {
    Star,
    One {
        ranges: Vec<RangeInclusive<char>>,
        negated: bool,
    },
}

/// The lengths in bytes of the non-empty prefixes of `value` that match, shortest first. A malformed pattern matches
/// nothing.
pub(super) fn matching_prefixes(pattern: &str, value: &str) -> Result<Vec<usize>, String> {
    if pattern.len().saturating_mul(value.len()) > MOST_STEPS {
        return Err("the pattern and the value are too long to match".to_owned());
    }
    let Some(terms) = parse(pattern) else {
        return Ok(Vec::new());
    };
    // `ends` holds each place in the value that the terms so far can reach.
    let mut ends = vec![0];
    for term in &terms {
        let Some(&earliest) = ends.first() else { break };
        ends = match term {
            Term::Star => (earliest..=value.len())
                .filter(|&end| value.is_char_boundary(end))
                .collect(),
            Term::One { ranges, negated } => {
                let step = |&end: &usize| {
                    let next = value[end..].chars().next()?;
                    let is_listed = ranges.iter().any(|range| range.contains(&next));
                    (is_listed != *negated).then_some(end + next.len_utf8())
                };
                ends.iter().filter_map(step).collect()
            }
        };
    }
    ends.retain(|&end| end > 0);
    Ok(ends)
}

fn parse(pattern: &str) -> Option<Vec<Term>> {
    let literal = |letter| Term::One {
        ranges: vec![letter..=letter],
        negated: false,
    };
    let mut letters = pattern.chars().peekable();
    let mut terms = Vec::new();
    while let Some(letter) = letters.next() {
        terms.push(match letter {
            '*' => Term::Star,
            '?' => Term::One {
                ranges: Vec::new(),
                negated: true,
            },
            '[' => class(&mut letters)?,
            '\\' => literal(letters.next()?),
            _ => literal(letter),
        });
    }
    Some(terms)
}

fn class(letters: &mut Peekable<Chars>) -> Option<Term> {
    let negated = letters.next_if_eq(&'^').is_some();
    let mut ranges = Vec::new();
    loop {
        let low = class_member(letters)?;
        let high = match letters.next_if_eq(&'-') {
            Some(_) => class_member(letters)?,
            None => low,
        };
        ranges.push(low..=high);
        if letters.next_if_eq(&']').is_some() {
            return Some(Term::One { ranges, negated });
        }
    }
}

fn class_member(letters: &mut Peekable<Chars>) -> Option<char> {
    match letters.next()? {
        '-' | ']' => None,
        '\\' => letters.next(),
        letter => Some(letter),
    }
}
