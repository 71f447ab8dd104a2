//! What folder names say about which parts of a layout are for different clusters.
//!
//! Settings and a namespace's rules are lent to Services that stand elsewhere. Those of another cluster must not be.

use std::collections::{BTreeMap, BTreeSet};

use super::pairing::Pair;
use crate::workspace::unit::Unit;

/// The words for each stage of delivery.
const STAGES: [&[&str]; 7] = [
    &["dev", "develop", "development"],
    &["test", "testing"],
    &["qa"],
    &["uat"],
    &["sandbox"],
    &["stage", "staging", "stg", "preprod"],
    &["prod", "production", "prd"],
];

pub(super) struct Clusters<'a> {
    /// The units that hold Services, by their paths.
    by_path: BTreeMap<&'a str, &'a Unit>,
    by_environment: BTreeMap<&'a Option<String>, Vec<&'a Unit>>,
}

impl<'a> Clusters<'a> {
    pub fn new(pairs: &'a [Pair]) -> Self {
        let mut by_path = BTreeMap::new();
        let mut by_environment: BTreeMap<_, Vec<&Unit>> = BTreeMap::new();
        for pair in pairs.iter().filter(|pair| pair.may_hold_sources()) {
            let unit = pair.unit();
            by_path.insert(unit.path.as_str(), unit);
            by_environment
                .entry(&pair.environment)
                .or_default()
                .push(unit);
        }
        Self {
            by_path,
            by_environment,
        }
    }

    /// Whether `lender` is for another cluster than all the Services of `environment` are.
    pub fn is_foreign(&self, lender: &Unit, environment: &Option<String>) -> bool {
        let Some(borrowers) = self.by_environment.get(environment) else {
            return false;
        };
        borrowers.iter().all(|borrower| {
            are_of_different_stages(lender, borrower) || self.is_for_a_twin(lender, borrower)
        })
    }

    /// Whether the lender's path names the folder that tells a twin of the borrower from the borrower.
    ///
    /// `clusters/eu/infra` lies with `clusters/eu/apps`, and so is not for `clusters/us/apps`. `policy/eu` is for
    /// `overlays/eu` and not for `overlays/us`, if those two are built from the same Services.
    fn is_for_a_twin(&self, lender: &Unit, borrower: &Unit) -> bool {
        let lender_parts: Vec<&str> = lender.path.split('/').collect();
        let own_parts: Vec<&str> = borrower.path.split('/').collect();
        for (depth, name) in lender_parts.iter().enumerate() {
            if own_parts.contains(name) {
                continue;
            }
            for position in 0..own_parts.len() {
                let mut twin_parts = own_parts.clone();
                twin_parts[position] = name;
                let Some(twin) = self.by_path.get(twin_parts.join("/").as_str()) else {
                    continue;
                };
                let lies_with_twin = twin_parts.starts_with(&lender_parts[..=depth]);
                if lies_with_twin || share_services(twin, borrower) {
                    return true;
                }
            }
        }
        false
    }
}

fn are_of_different_stages(one: &Unit, other: &Unit) -> bool {
    let (one, other) = (stages_of(one), stages_of(other));
    !one.is_empty() && !other.is_empty() && one.is_disjoint(&other)
}

/// Positions in `STAGES`. A chart has its stage in the name of its values file.
fn stages_of(unit: &Unit) -> BTreeSet<usize> {
    let mut stages = BTreeSet::new();
    for word in unit.declared_in.split(|it: char| !it.is_alphabetic()) {
        let is_it = |known: &&str| known.eq_ignore_ascii_case(word);
        stages.extend(STAGES.iter().position(|words| words.iter().any(is_it)));
    }
    stages
}

fn share_services(one: &Unit, other: &Unit) -> bool {
    let mut files = one.inputs.paths();
    files.any(|file| other.inputs.files.contains_key(file) && one.files.signs(file).defines_source)
}
