//! Versions and ranges of them, as Masterminds/semver 3 reads them.

use std::cmp::Ordering;

use crate::diagnostic::quote;

/// An operator comes before any that is a prefix of it.
const OPERATORS: [&str; 11] = [">=", "=>", "<=", "=<", "!=", "~>", ">", "<", "=", "~", "^"];

struct Version<'a> {
    numbers: [u64; 3],
    /// How many of the numbers were written, and not as a wildcard.
    given: usize,
    prerelease: Option<&'a str>,
}

pub(crate) fn is_in_range(range: &str, written: &str) -> Result<bool, String> {
    let version = Version::parse(written, false)
        .ok_or_else(|| format!("{} is not a version", quote(written)))?;
    let mut is_met = false;
    for alternative in range.split("||") {
        let terms =
            terms(alternative).ok_or_else(|| format!("{} is not a constraint", quote(range)))?;
        // A prerelease satisfies only a constraint that names a prerelease.
        let is_eligible = version.prerelease.is_none()
            || terms.iter().any(|(_, bound)| bound.prerelease.is_some());
        is_met |= is_eligible
            && terms
                .iter()
                .all(|(operator, bound)| version.meets(operator, bound));
    }
    Ok(is_met)
}

/// Mirrors `MaxVersion`.
pub(crate) fn highest<'a>(range: &str, tags: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let matches = tags.filter(|tag| is_in_range(range, tag) == Ok(true));
    let versions = matches.filter_map(|tag| Some((Version::parse(tag, false)?, tag)));
    Some(versions.max_by(|a, b| a.0.order(&b.0))?.1)
}

/// Whether a revision is a constraint, which selects the highest matching tag. A plain version is a tag's exact name.
pub(crate) fn is_range(revision: &str) -> bool {
    Version::parse(revision, false).is_none() && is_in_range(revision, "0").is_ok()
}

fn terms(alternative: &str) -> Option<Vec<(&'static str, Version<'_>)>> {
    let mut terms: Vec<(&str, Version)> = Vec::new();
    let mut words = alternative
        .split([' ', ','])
        .filter(|word| !word.is_empty());
    while let Some(word) = words.next() {
        if word == "-" {
            terms.last_mut()?.0 = ">=";
            terms.push(("<=", Version::parse(words.next()?, true)?));
            continue;
        }
        let operator = OPERATORS
            .into_iter()
            .find(|operator| word.starts_with(operator))
            .unwrap_or_default();
        let bound = match &word[operator.len()..] {
            "" => words.next()?,
            attached => attached,
        };
        terms.push((operator, Version::parse(bound, true)?));
    }
    (!terms.is_empty()).then_some(terms)
}

impl<'a> Version<'a> {
    fn parse(text: &'a str, allows_wildcards: bool) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text).split('+').next()?;
        let (numbers, prerelease) = match text.split_once('-') {
            Some((numbers, prerelease)) => (numbers, Some(prerelease)),
            None => (text, None),
        };
        let mut version = Self {
            numbers: [0; 3],
            given: 0,
            prerelease,
        };
        for number in numbers.split('.') {
            if allows_wildcards && matches!(number, "x" | "X" | "*") {
                break;
            }
            *version.numbers.get_mut(version.given)? = number.parse().ok()?;
            version.given += 1;
        }
        Some(version)
    }

    fn meets(&self, operator: &str, bound: &Self) -> bool {
        let order = self.order(bound);
        let shares = |count: usize| self.numbers[..count] == bound.numbers[..count];
        // `1.2` stands for every `1.2.x`.
        let is_within = if bound.given < 3 {
            shares(bound.given) && order.is_ge()
        } else {
            order.is_eq()
        };
        match operator {
            "!=" => !is_within,
            ">" if bound.given == 0 => order.is_gt(),
            ">" => order.is_gt() && !is_within,
            "<" => order.is_lt(),
            ">=" | "=>" => order.is_ge(),
            "<=" | "=<" => order.is_lt() || is_within,
            "~" | "~>" if bound.given == 3 && bound.numbers == [0; 3] => order.is_ge(),
            "~" | "~>" => order.is_ge() && shares(bound.given.min(2)),
            "^" => {
                let first_not_zero = bound.numbers.iter().position(|&number| number > 0);
                order.is_ge() && shares(first_not_zero.map_or(bound.given, |position| position + 1))
            }
            _ => is_within,
        }
    }

    fn order(&self, other: &Self) -> Ordering {
        // Numbers come before words, as `Ok` does before `Err`.
        let parts = |prerelease: &'_ str| -> Vec<Result<u64, String>> {
            prerelease
                .split('.')
                .map(|part| part.parse().map_err(|_| part.to_owned()))
                .collect()
        };
        let by_prerelease = match (self.prerelease, other.prerelease) {
            (Some(own), Some(others)) => parts(own).cmp(&parts(others)),
            (own, others) => own.is_none().cmp(&others.is_none()),
        };
        self.numbers.cmp(&other.numbers).then(by_prerelease)
    }
}
