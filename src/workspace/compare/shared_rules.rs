//! A repository may keep the rules of its namespaces apart from the Services, in a kustomization or in files of their own.
//! The layout makes that another environment, and yet the rules hold for the Services that name their namespace.

use std::collections::{BTreeMap, BTreeSet};

use super::clusters::Clusters;
use super::pairing::Pair;
use crate::kube::{Key, Manifest};
use crate::workspace::unit::{Recipe, Unit};

/// The rules that one environment takes from units outside it.
pub(super) struct Loan {
    /// The pairs that may have such rules, by position.
    pub lenders: Vec<usize>,
    /// The namespaces that the environment's own files name.
    namespaces: BTreeSet<String>,
}

/// By the environment that borrows.
pub(super) type Loans = BTreeMap<Option<String>, Loan>;

/// A guess on either side holds for both, so that it never shows as a change.
pub(super) fn loans(pairs: &[Pair]) -> Loans {
    let mut loans = BTreeMap::new();
    if !pairs.iter().any(has_only_rules) {
        return loans;
    }
    let mut borrowers: BTreeMap<&Option<String>, BTreeSet<String>> = BTreeMap::new();
    for pair in pairs {
        if pair.may_hold_sources() && pair.unit().is_from_layout() {
            let namespaces = borrowers.entry(&pair.environment).or_default();
            namespaces.extend(named_namespaces(pair));
        }
    }
    let mut lenders = Vec::new();
    for (position, pair) in pairs.iter().enumerate() {
        // What stands with the Services of one folder is that folder's own.
        let stands_apart = pair.environment.is_none() || !borrowers.contains_key(&pair.environment);
        if has_only_rules(pair) && pair.unit().is_from_layout() && stands_apart {
            lenders.push((position, named_namespaces(pair)));
        }
    }
    let clusters = Clusters::new(pairs);
    for (environment, namespaces) in borrowers {
        let mut positions = Vec::new();
        for (position, governed) in &lenders {
            let lender = &pairs[*position];
            if lender.environment != *environment
                && !governed.is_disjoint(&namespaces)
                && !clusters.is_foreign(lender.unit(), environment)
            {
                positions.push(*position);
            }
        }
        if !positions.is_empty() {
            let loan = Loan {
                lenders: positions,
                namespaces,
            };
            loans.insert(environment.clone(), loan);
        }
    }
    loans
}

/// Whether it may hold a namespace's rules, and holds no Service. A chart's namespace is not known without its release.
pub(super) fn has_only_rules(pair: &Pair) -> bool {
    let has_rules = |unit: &Unit| {
        let is_bare_chart = unit.is_from_layout() && matches!(unit.recipe, Recipe::Helm(_));
        unit.signs.defines_rules && !is_bare_chart
    };
    pair.units().any(has_rules) && !pair.may_hold_sources()
}

impl Loan {
    /// The rules at the base and at the head.
    ///
    /// Units that define the same rule are for different clusters, as a `dev` and a `prod` overlay are. If no folder's
    /// name has said which is the borrower's, it takes none for that namespace.
    pub fn rules(&self, pairs: &[Pair]) -> [Vec<Manifest>; 2] {
        let mut rules: [Vec<(Key, &Manifest)>; 2] = Default::default();
        for &position in &self.lenders {
            let Some((base, head)) = pairs[position].built() else {
                continue;
            };
            for (found, side) in rules.iter_mut().zip([base, head]) {
                for manifest in &side.input.manifests {
                    if let Some(key) = manifest.key().filter(|key| key.kind.is_rule())
                        && self.namespaces.contains(key.governed_namespace().as_str())
                    {
                        found.push((key, manifest));
                    }
                }
            }
        }
        let mut disputed = BTreeSet::new();
        for side in &rules {
            let mut bodies = BTreeMap::new();
            for (key, manifest) in side {
                if *bodies.entry(key).or_insert(&manifest.body) != &manifest.body {
                    disputed.insert(key.governed_namespace().clone());
                }
            }
        }
        rules.map(|mut side| {
            side.retain(|(key, _)| !disputed.contains(key.governed_namespace()));
            side.into_iter().map(|(_, it)| it.clone()).collect()
        })
    }

    /// The namespaces whose rules differ between the two sides, as far as the lenders are built.
    pub fn changed_namespaces(&self, pairs: &[Pair]) -> BTreeSet<String> {
        let [base, head] = self.rules(pairs);
        let mut changed = BTreeSet::new();
        for (side, other) in [(&base, &head), (&head, &base)] {
            for manifest in side {
                if other.iter().all(|it| it.body != manifest.body)
                    && let Some(key) = manifest.key()
                {
                    changed.insert(key.governed_namespace().to_string());
                }
            }
        }
        changed
    }
}

/// The run's default namespace is left out: objects that name none may be applied to any.
fn named_namespaces(pair: &Pair) -> BTreeSet<String> {
    let mut named = BTreeSet::new();
    for unit in pair.units() {
        let mut namespaces = unit.namespaces().unwrap_or_default();
        namespaces.remove(&unit.namespace);
        named.append(&mut namespaces);
    }
    named
}
