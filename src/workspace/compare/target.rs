//! Putting the built units of each environment together.

use std::collections::{BTreeMap, BTreeSet};

use super::Scope;
use crate::input::{Input, is_source, path};
use crate::kube::{Key, Manifest};
use crate::lint::Unseen;
use crate::settings::settings_among;
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::rendered::Hint;
use crate::workspace::summary::UnitSummary;
use crate::workspace::topology::{Assumption, Pair, PolicyHolders, Sharing, take_conflicting};

/// One cluster, ready to be planned.
#[derive(Default)]
pub(crate) struct Target {
    pub name: Option<String>,
    /// The base's objects and the head's.
    pub sides: [Input; 2],
    /// Objects from plain files that knplan guesses are for other environments.
    pub elsewhere: Vec<Manifest>,
    pub unseen: Unseen,
    /// The objects of the units that `--env` does not ask for. They are planned, and not shown.
    pub unchosen: BTreeSet<Key>,
    pub(in crate::workspace) hints: Vec<Hint>,
    pub units: Vec<UnitSummary>,
    /// What to report as not planned if an error stops this plan.
    pub(in crate::workspace) unplanned_on_error: Vec<UnplannedItem>,
}

pub(super) fn assemble(
    pairs: &[Pair],
    environments: &BTreeSet<Option<String>>,
    sharing: &Sharing,
    scope: &Scope,
) -> Vec<Target> {
    let mut by_environment: BTreeMap<&Option<String>, Vec<&Pair>> = BTreeMap::new();
    for pair in pairs
        .iter()
        .filter(|it| it.built().is_some() && environments.contains(&it.environment))
    {
        by_environment
            .entry(&pair.environment)
            .or_default()
            .push(pair);
    }
    let holders = PolicyHolders::new(pairs, scope.has_paths && !scope.is_one_cluster);
    let mut targets = Vec::new();
    let mut shown_elsewhere = BTreeSet::new();
    for (name, mut own) in by_environment {
        let taken = sharing.take(name, &own, pairs);
        let conflicting = if scope.is_one_cluster {
            Vec::new()
        } else {
            take_conflicting(&mut own)
        };
        let mut target = Target::of(name.clone(), &own, &taken.manifests);
        target.unseen = holders.unseen_by(name, &own, &taken.from, &target.sides[1].manifests);
        let head = &mut target.sides[1].diagnostics;
        head.extend(taken.assumptions.iter().map(Assumption::diagnostic));
        // A shared file that cannot be read may hold this environment's settings.
        for shared in sharing.candidates(name).iter().map(|it| &pairs[*it]) {
            head.extend(
                shared
                    .built()
                    .into_iter()
                    .flat_map(|[_, it]| it.input.diagnostics.clone()),
            );
            target.unplanned_on_error.extend(unplanned_on_error(shared));
        }
        if own.iter().any(|pair| !pair.unit().objects.is_empty()) {
            let others = pairs.iter().filter(|pair| pair.environment != *name);
            let units = others.filter_map(|pair| pair.head.as_ref());
            target.elsewhere = units
                .flat_map(|unit| unit.objects.iter().cloned())
                .collect();
        }
        shown_elsewhere.extend(taken.from);

        let mut separate = Vec::new();
        for (pair, assumption) in conflicting.into_iter().filter(|(pair, _)| pair.is_chosen) {
            let settings = target
                .sides
                .each_ref()
                .map(|it| settings_among(it.manifests.iter()));
            let name = path::join(name.as_deref().unwrap_or_default(), &pair.unit().name);
            let mut target = Target::of(Some(name), &[pair], &settings);
            target.sides[1]
                .diagnostics
                .extend(assumption.map(|it| it.diagnostic()));
            separate.push(target);
        }
        if separate.is_empty() || own.iter().any(|pair| pair.is_chosen) {
            targets.push(target);
        }
        targets.append(&mut separate);
    }

    // A folder that only holds shared settings is not a cluster of its own.
    let mut needed = BTreeSet::new();
    let mut shared = BTreeSet::new();
    for (position, pair) in pairs
        .iter()
        .enumerate()
        .filter(|(_, it)| it.holds_knative())
    {
        if shown_elsewhere.contains(&position) && pair.unit().declaration().is_none() {
            shared.insert(&pair.environment);
        } else {
            needed.insert(&pair.environment);
        }
    }
    targets.retain(|it| !shared.contains(&it.name) || needed.contains(&it.name));
    targets
}

impl Target {
    pub(crate) fn named(name: Option<String>) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    /// `shared` go first, so that the environment's own objects win.
    fn of(name: Option<String>, pairs: &[&Pair], shared: &[Vec<Manifest>; 2]) -> Self {
        let mut target = Self::named(name);
        for (input, shared) in target.sides.iter_mut().zip(shared) {
            input.manifests.clone_from(shared);
        }
        for pair in pairs {
            let Some(sides) = pair.built() else { continue };
            let is_shown = pair.is_chosen || !pair.may_hold_services();
            for (input, side) in target.sides.iter_mut().zip(sides) {
                input.manifests.extend_from_slice(&side.input.manifests);
                input
                    .diagnostics
                    .extend(side.input.diagnostics.iter().filter(|_| is_shown).cloned());
            }
            if is_shown {
                target.units.extend(
                    pair.head
                        .as_ref()
                        .and_then(|it| UnitSummary::of(it, &sides[1].input.manifests)),
                );
                target.hints.extend_from_slice(&sides[1].hints);
                target.unplanned_on_error.extend(unplanned_on_error(pair));
            } else {
                target.unchosen.extend(
                    pair.objects()
                        .filter(|it| is_source(it))
                        .filter_map(Manifest::key),
                );
            }
        }
        for manifest in pairs
            .iter()
            .filter(|pair| pair.is_chosen)
            .flat_map(|pair| pair.objects())
        {
            if !target.unchosen.is_empty()
                && let Some(key) = manifest.key()
            {
                target.unchosen.remove(&key);
            }
        }
        target
    }
}

fn unplanned_on_error(pair: &Pair) -> Option<UnplannedItem> {
    if !pair.is_changed || !pair.holds_knative() {
        return None;
    }
    let reason = "an error stops the plan of its environment";
    let unplanned_item = UnplannedItem::new(&pair.unit().declared_in, reason, "fix that error");
    Some(
        unplanned_item
            .with_inputs(pair.inputs())
            .changed(true)
            .already_reported(),
    )
}
