//! Which units a change can reach. Only those are built.

use std::collections::{BTreeMap, BTreeSet};

use super::judge::Judge;
use super::pairing::{Pair, State};
use super::remotes;
use super::shared_rules::{Loans, has_only_rules};
use super::shared_settings::Provider;
use crate::input::{is_for_serving, is_source};
use crate::kube::{Key, Kind, Manifest};
use crate::lint::{delivered_namespaces, is_neighbour};
use crate::settings::may_be_settings;
use crate::workspace::rendered::Rendered;
use crate::workspace::unit::{Recipe, Unit};

/// The environments that are planned, each with whether it takes the provider's settings.
pub(super) type Reach = BTreeMap<Option<String>, bool>;

/// What the changed units of one environment have been seen to do.
#[derive(Default)]
struct Effect {
    has_knative: bool,
    reaches_all: bool,
    namespaces: BTreeSet<String>,
}

/// The changed pairs that may matter, by position.
pub(super) fn changed(pairs: &[Pair], judge: &Judge) -> Vec<usize> {
    let mut knative_units: BTreeMap<&Option<String>, Vec<&Unit>> = BTreeMap::new();
    for pair in pairs {
        let units = pair.units().filter(|unit| unit.may_hold_knative());
        knative_units
            .entry(&pair.environment)
            .or_default()
            .extend(units);
    }
    let has_knative = knative_units.values().any(|units| !units.is_empty());
    let matters = |pair: &Pair| {
        let unit = pair.unit();
        if pair.may_hold_knative()
            || unit.is_named()
            || (judge.has_dump() && has_only_rules(pair))
            || (has_knative && pair.units().any(|it| it.signs.declares_units))
        {
            return true;
        }
        if !judge.has_base() {
            // Only fetching tells what a remote base holds.
            return judge.may_fetch(pair);
        }
        let neighbours = &knative_units[&pair.environment];
        match &unit.recipe {
            Recipe::Helm(_) if unit.is_from_layout() && !unit.names_its_cluster => false,
            _ if remotes::have_changed(pair) => true,
            // What a broken build would hold cannot be told from its files.
            Recipe::Kustomize(_) | Recipe::Impossible { .. } => has_knative,
            Recipe::Helm(_) => {
                let shares_namespace =
                    |it: &&Unit| is_in_any(it, &BTreeSet::from([unit.namespace.clone()]));
                (has_knative && !unit.inputs.missing.is_empty())
                    || neighbours.iter().any(shares_namespace)
                    || (!neighbours.is_empty() && pair.units().any(is_chart_of_rules))
            }
            Recipe::NamedFile(_) | Recipe::FoundFiles(_) => !neighbours.is_empty(),
        }
    };
    (0..pairs.len())
        .filter(|index| pairs[*index].is_changed && matters(&pairs[*index]))
        .collect()
}

/// Builds what the changed units reach: the units of the same namespaces, the settings, and all if those change.
pub(super) fn of_changes(
    pairs: &mut [Pair],
    provider: Option<&Provider>,
    loans: &Loans,
    is_all_reached: bool,
    judge: &mut Judge,
) -> Reach {
    let mut effects: BTreeMap<Option<String>, Effect> = BTreeMap::new();
    for pair in pairs.iter() {
        let effect = effects.entry(pair.environment.clone()).or_default();
        effect.reaches_all |= is_all_reached;
        if let Some((base, head)) = pair.built() {
            effect.add(base, head);
        }
    }
    let takers = takers(pairs, provider);
    if provider.is_some_and(|it| {
        effects
            .get(&it.environment)
            .is_some_and(|effect| effect.reaches_all)
    }) {
        for (_, effect) in effects
            .iter_mut()
            .filter(|(name, _)| takers.contains(*name))
        {
            effect.reaches_all = true;
        }
    }

    let unbuilt = |pairs: &[Pair], is_wanted: &dyn Fn(&Pair) -> bool| -> Vec<usize> {
        let positions = 0..pairs.len();
        positions
            .filter(|it| matches!(pairs[*it].state, State::Unbuilt) && is_wanted(&pairs[*it]))
            .collect()
    };
    for (borrower, loan) in loans {
        if !is_all_reached && loan.lenders.iter().any(|it| pairs[*it].is_changed) {
            build_missing(pairs, &loan.lenders, judge);
            let effect = effects.entry(borrower.clone()).or_default();
            effect.namespaces.extend(loan.changed_namespaces(pairs));
        }
    }
    let reached = unbuilt(pairs, &|pair| {
        pair.may_hold_knative() && effects[&pair.environment].reaches(pair)
    });
    judge.build(pairs, &reached);

    // The settings matter only where there is a Service to plan, and other objects only beside one.
    let mut source_namespaces: BTreeMap<Option<String>, BTreeSet<String>> = BTreeMap::new();
    let mut planned = BTreeSet::new();
    for pair in pairs.iter() {
        let effect = &effects[&pair.environment];
        // A rule meets the Services of a dump, though no unit has one.
        if judge.has_dump()
            && let Some((_, head)) = pair.built()
            && head.input.manifests.iter().any(is_rule)
        {
            planned.insert(pair.environment.clone());
        }
        let manifests = pair
            .built()
            .into_iter()
            .flat_map(|(base, head)| base.input.manifests.iter().chain(&head.input.manifests));
        for manifest in manifests.filter(|it| is_for_serving(it)) {
            planned.insert(pair.environment.clone());
            if is_source(manifest)
                && (effect.reaches_all || effect.namespaces.contains(manifest.namespace.as_str()))
            {
                source_namespaces
                    .entry(pair.environment.clone())
                    .or_default()
                    .insert(manifest.namespace.to_string());
            }
        }
    }
    planned.extend(
        effects
            .iter()
            .filter(|(_, effect)| effect.has_knative)
            .map(|(name, _)| name.clone()),
    );
    let is_provider_needed = planned.iter().any(|name| takers.contains(name));
    let context = unbuilt(pairs, &|pair| {
        let is_provider =
            is_provider_needed && provider.is_some_and(|it| it.environment == pair.environment);
        let has_settings = (planned.contains(&pair.environment) || is_provider)
            && pair.units().any(Unit::may_hold_settings);
        let namespaces = source_namespaces.get(&pair.environment);
        has_settings
            || namespaces.is_some_and(|namespaces| {
                pair.units()
                    .any(|unit| is_in_any(unit, namespaces) || is_chart_of_rules(unit))
            })
    });
    judge.build(pairs, &context);
    let borrowed = loans.iter().filter(|(name, _)| planned.contains(*name));
    let lenders: BTreeSet<usize> = borrowed
        .flat_map(|(_, loan)| loan.lenders.clone())
        .collect();
    build_missing(pairs, &Vec::from_iter(lenders), judge);

    if let Some(provider) = provider.filter(|it| is_provider_needed && !it.is_declared) {
        planned.remove(&provider.environment);
    }
    planned
        .into_iter()
        .map(|name| (name.clone(), takers.contains(&name)))
        .collect()
}

impl Effect {
    fn add(&mut self, base: &Rendered, head: &Rendered) {
        self.has_knative |= !head.input.diagnostics.is_empty();
        for (side, other) in [(base, head), (head, base)] {
            let others: BTreeMap<_, _> = other
                .input
                .manifests
                .iter()
                .map(|it| (it.identity(), it))
                .collect();
            for manifest in &side.input.manifests {
                let counterpart = others.get(&manifest.identity()).copied();
                self.add_object(manifest, counterpart);
            }
        }
    }

    fn add_object(&mut self, manifest: &Manifest, counterpart: Option<&Manifest>) {
        let is_ours = is_for_serving(manifest);
        self.has_knative |= is_ours;
        // Pods use their neighbours, and meet the rules of their namespace. Of the other kinds, only the name can get
        // in a Service's way.
        let rule = manifest.key().filter(|key| key.kind.is_rule());
        let is_read = is_ours
            || rule.is_some()
            || is_neighbour(manifest)
            || manifest.kind() == Some(Kind::ClusterDomainClaim);
        let is_settings = may_be_settings(manifest);
        let differs = match counterpart {
            Some(other) => (is_read || is_settings) && other.body != manifest.body,
            None => is_read || manifest.kind().is_some(),
        };
        if differs {
            // A host may be taken by an object of any namespace.
            let is_about_a_host = matches!(
                manifest.kind(),
                Some(Kind::DomainMapping | Kind::ClusterDomainClaim)
            );
            self.reaches_all |= is_settings || is_about_a_host;
            let namespace = rule
                .as_ref()
                .map_or(&manifest.namespace, Key::governed_namespace);
            if !self.namespaces.contains(namespace.as_str()) {
                self.namespaces.insert(namespace.to_string());
            }
            self.namespaces.extend(delivered_namespaces(manifest));
        }
    }

    fn reaches(&self, pair: &Pair) -> bool {
        self.reaches_all
            || (!self.namespaces.is_empty()
                && pair.units().any(|unit| is_in_any(unit, &self.namespaces)))
    }
}

/// The environments that have no settings of their own, and may be the provider's cluster.
fn takers(pairs: &[Pair], provider: Option<&Provider>) -> BTreeSet<Option<String>> {
    let Some(provider) = provider else {
        return BTreeSet::new();
    };
    let mut takers: BTreeSet<_> = pairs.iter().map(|pair| pair.environment.clone()).collect();
    for pair in pairs {
        let is_another_cluster = (provider.is_declared && pair.unit().declaration().is_some())
            || provider.strangers.contains(&pair.environment);
        if is_another_cluster || pair.units().any(Unit::may_hold_settings) {
            takers.remove(&pair.environment);
        }
    }
    takers
}

fn is_rule(manifest: &Manifest) -> bool {
    manifest.kind().is_some_and(Kind::is_rule)
}

fn build_missing(pairs: &mut [Pair], positions: &[usize], judge: &mut Judge) {
    let mut missing = positions.to_vec();
    missing.retain(|position| matches!(pairs[*position].state, State::Unbuilt));
    judge.build(pairs, &missing);
}

/// Its values may name any namespace, in ways that their text does not show.
fn is_chart_of_rules(unit: &Unit) -> bool {
    unit.signs.defines_rules && matches!(unit.recipe, Recipe::Helm(_)) && !unit.is_from_layout()
}

fn is_in_any(unit: &Unit, namespaces: &BTreeSet<String>) -> bool {
    unit.namespaces()
        .is_none_or(|own| !own.is_disjoint(namespaces))
}
