//! A repository that installs Knative in one place, apart from any Service, runs all its Services there.

use std::collections::{BTreeMap, BTreeSet};

use super::clusters::Clusters;
use super::pairing::Pair;
use crate::workspace::unit::Unit;

/// The environment whose settings hold for the others.
pub(super) struct Provider {
    pub environment: Option<String>,
    /// Whether Argo CD or Flux deploys it. Their other clusters are then known to be others.
    pub is_declared: bool,
    /// The environments that, by the names of the folders, are other clusters.
    pub strangers: BTreeSet<Option<String>>,
}

/// A guess on either side holds for both, so that it never shows as a change.
pub(super) fn provider(pairs: &[Pair]) -> Option<Provider> {
    let at_head = candidates(pairs, |pair| pair.head.as_ref());
    let at_base = candidates(pairs, |pair| pair.base.as_ref());
    let on_both = at_head.iter().find(|name| at_base.contains(name));
    let environment = on_both.or(at_head.first()).or(at_base.first())?.clone();
    let is_declared = pairs
        .iter()
        .any(|it| it.environment == environment && it.unit().declaration().is_some());
    Some(Provider {
        environment,
        is_declared,
        strangers: strangers(pairs),
    })
}

/// The environments for which all units with settings are of another cluster.
fn strangers(pairs: &[Pair]) -> BTreeSet<Option<String>> {
    let clusters = Clusters::new(pairs);
    let units = pairs.iter().flat_map(Pair::units);
    let lenders: Vec<&Unit> = units.filter(|unit| unit.may_hold_settings()).collect();
    let mut environments: BTreeSet<_> = pairs.iter().map(|it| it.environment.clone()).collect();
    environments.retain(|name| lenders.iter().all(|unit| clusters.is_foreign(unit, name)));
    environments
}

/// The environments that have settings, if none of them has a Service and all take their settings from the same files.
fn candidates(pairs: &[Pair], side: fn(&Pair) -> Option<&Unit>) -> Vec<Option<String>> {
    let mut settings: BTreeMap<&Option<String>, Vec<&str>> = BTreeMap::new();
    for pair in pairs {
        let Some(unit) = side(pair).filter(|unit| unit.may_hold_settings()) else {
            continue;
        };
        let is_about_knative = |file: &&str| {
            let signs = unit.files.signs(file);
            signs.mentions_knative || signs.names_config_map
        };
        settings
            .entry(&pair.environment)
            .or_default()
            .extend(unit.inputs.paths().filter(is_about_knative));
    }
    let has_sources = |pair: &Pair| {
        settings.contains_key(&pair.environment)
            && side(pair).is_some_and(|it| it.signs.defines_source)
    };
    let are_the_same = settings
        .values()
        .all(|files| Some(files) == settings.values().next());
    if pairs.iter().any(has_sources) || !are_the_same {
        return Vec::new();
    }
    settings.into_keys().cloned().collect()
}
