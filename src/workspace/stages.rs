//! The stages, such as staging or production, that the name of a folder or a file mentions.

use std::collections::BTreeSet;

pub(super) const PRODUCTION: &str = "prod";

/// The words for each stage. The first is its canonical name.
const STAGES: [&[&str]; 7] = [
    &["dev", "develop", "development"],
    &["test", "testing"],
    &["qa"],
    &["uat"],
    &["sandbox"],
    &["stage", "staging", "stg", "preprod"],
    &[PRODUCTION, "production", "prd"],
];

pub(super) fn stages_in(name: &str) -> BTreeSet<&'static str> {
    let words = name.split(|it: char| !it.is_alphabetic());
    let stage_of = |word: &str| {
        let is_match = |known: &&str| known.eq_ignore_ascii_case(word);
        STAGES.into_iter().find(|words| words.iter().any(is_match))
    };
    words.filter_map(stage_of).map(|words| words[0]).collect()
}

/// Whether both name a stage, and none in common.
pub(super) fn are_different(one: &BTreeSet<&str>, other: &BTreeSet<&str>) -> bool {
    !one.is_empty() && !other.is_empty() && one.is_disjoint(other)
}
