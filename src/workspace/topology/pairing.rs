//! Pairs each unit of the head with the same unit at the base. They are matched by what is deployed where, and not by a
//! folder's name.

use std::collections::{BTreeMap, BTreeSet};

use super::Topology;
use super::assumption::Assumption;
use super::pair::Pair;
use crate::input::{Version, path};
use crate::kube::Fate;
use crate::workspace::declared::title;
use crate::workspace::discovery::Discovery;
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::unit::{Recipe, Unit};

impl Topology {
    pub(super) fn pair(&mut self, units: [Vec<Unit>; 2], base: &Discovery, head: &Discovery) {
        let [base_roots, head_roots] = units.each_ref().map(|units| roots(units));
        let [mut base_units, mut head_units] = units;
        // An Application that its parent no longer lists looks like a new root, but nobody has started to apply it by
        // hand.
        head_units.retain(|unit| !is_of_a_used_root(unit, base, &base_roots));
        self.assumptions
            .extend(follow_renamed_environments(&mut base_units, &head_units));
        let identity = |unit: &Unit| (unit.environment.clone(), unit.id.clone());
        let mut unpaired: BTreeMap<_, _> = base_units
            .into_iter()
            .map(|it| (identity(&it), it))
            .collect();
        for unit in head_units {
            self.pairs
                .push(Pair::new(unpaired.remove(&identity(&unit)), Some(unit)));
        }

        // When a kustomization is deleted, its files are assumed to be applied as they are.
        let is_deleted = |unit: &&Unit| {
            let is_kustomization = matches!(unit.recipe, Recipe::Kustomize(_));
            unit.is_from_layout() && is_kustomization && !head.files.contains(&unit.declared_in)
        };
        let deleted: Vec<&Unit> = unpaired.values().filter(is_deleted).collect();
        let is_dropped = |pair: &mut Pair| {
            let unit = pair.unit();
            let is_freed = unit.is_plain()
                && deleted
                    .iter()
                    .any(|it| path::is_within(&unit.path, &it.path));
            pair.base.is_none() && unit.is_from_layout() && is_used(unit, base) && !is_freed
        };
        let dropped = self.pairs.extract_if(.., is_dropped);
        let dropped = dropped.filter(|pair| pair.unit().hints.defines_knative());
        let mut dropped: BTreeSet<String> = dropped.map(|pair| pair.unit().name.clone()).collect();

        let left_out = head.not_planned.files();
        for unit in unpaired.into_values() {
            let is_edited = unit
                .inputs
                .files
                .values()
                .any(|it| *it != Version::AsCheckedOut);
            if unit.is_plain() && left_out.contains(unit.path.as_str()) && is_edited {
                // It has become a template, and is reported as a change that is not planned.
                continue;
            }
            if has_become_unknown(&unit, base, head) {
                dropped.clear();
                self.unplanned_items
                    .extend(unit.may_hold_knative().then(|| unplanned_unknown(&unit)));
                continue;
            }
            let is_absorbed =
                (unit.is_from_layout() && !unit.has_explicit_cluster && is_used(&unit, head))
                    || is_of_a_used_root(&unit, head, &head_roots);
            let is_redirected = self.pairs.iter().any(|pair| deploys_elsewhere(&unit, pair));
            self.pairs.push(Pair {
                is_absorbed,
                fate: if is_redirected {
                    Fate::Redirected
                } else {
                    Fate::Removed
                },
                ..Pair::new(Some(unit), None)
            });
        }
        if !dropped.is_empty() {
            self.assumptions.push(Assumption::NoLongerDeployed(dropped));
        }
    }
}

/// Whether a new unit is the same GitOps object as a unit of the base, with another destination.
fn deploys_elsewhere(earlier: &Unit, pair: &Pair) -> bool {
    let (None, Some(unit)) = (&pair.base, &pair.head) else {
        return false;
    };
    let root = |unit: &Unit| unit.declaration().map(|it| it.root.clone());
    unit.id == earlier.id
        && (unit.has_explicit_cluster || earlier.has_explicit_cluster)
        && root(unit).is_some_and(|it| Some(it) == root(earlier))
}

fn roots(units: &[Unit]) -> BTreeSet<String> {
    let declarations = units.iter().filter_map(Unit::declaration);
    declarations.map(|it| it.root.clone()).collect()
}

/// Whether a unit's root file is no root on the other side, because something else deploys it there.
fn is_of_a_used_root(unit: &Unit, other_side: &Discovery, its_roots: &BTreeSet<String>) -> bool {
    let root = unit.declaration().map(|it| &it.root);
    root.is_some_and(|root| other_side.used.contains(root) && !its_roots.contains(root))
}

/// Whether a unit of the layout is a part of something else on the given side.
fn is_used(unit: &Unit, side: &Discovery) -> bool {
    let is_chart = matches!(unit.recipe, Recipe::Helm(_));
    side.used.contains(&unit.declared_in)
        || (is_chart && side.used.contains(&path::join(&unit.path, "Chart.yaml")))
}

/// Whether a unit's GitOps object, or one that deploys that object, still exists at the head but can no longer be read.
fn has_become_unknown(unit: &Unit, base: &Discovery, head: &Discovery) -> bool {
    let declaration = unit.declaration().into_iter();
    let mut names = declaration.flat_map(|it| [it.lineage(), it.ancestors.clone()].concat());
    names.any(|name| head.incomplete.contains(&name) && !base.incomplete.contains(&name))
}

fn unplanned_unknown(unit: &Unit) -> UnplannedItem {
    let name = unit
        .declaration()
        .map(|it| title(&it.object))
        .unwrap_or_default();
    let reason = format!(
        "{name} deployed Knative objects from {}, and what it deploys now is not known",
        unit.files.relative_path(&unit.path)
    );
    UnplannedItem::new(
        &unit.declared_in,
        reason,
        "compare the tool's own output with the cluster: `… | knplan diff - --live DUMP`",
    )
    .only_if_alone()
    .in_environment(unit.environment.clone())
    .changed(true)
}

/// An environment that is named after a folder is still the same environment when that folder is moved.
fn follow_renamed_environments(base: &mut [Unit], head: &[Unit]) -> Vec<Assumption> {
    let mut assumptions = Vec::new();
    let guessed = |units: &[Unit]| {
        let mut ids: BTreeMap<Option<String>, BTreeSet<(String, String)>> = BTreeMap::new();
        for unit in units
            .iter()
            .filter(|it| it.declaration().is_some() && !it.has_explicit_cluster)
        {
            ids.entry(unit.environment.clone())
                .or_default()
                .insert((unit.id.clone(), unit.path.clone()));
        }
        ids
    };
    let earlier = guessed(base);
    let mut new = guessed(head);
    let gone: Vec<_> = earlier
        .iter()
        .filter(|(name, _)| !new.contains_key(*name))
        .collect();
    new.retain(|name, _| !earlier.contains_key(name));
    for (old_name, old_units) in gone {
        let similarity = |units: &BTreeSet<(String, String)>| {
            let same_ids = units
                .iter()
                .filter(|(id, _)| old_units.iter().any(|(old, _)| old == id));
            (same_ids.count(), units.intersection(old_units).count())
        };
        let best = new.iter().rev().max_by_key(|(_, units)| similarity(units));
        let Some(new_name) = best
            .filter(|(_, units)| similarity(units).0 > 0)
            .map(|(name, _)| name.clone())
        else {
            continue;
        };
        new.remove(&new_name);
        for unit in base
            .iter_mut()
            .filter(|it| it.environment == *old_name && it.declaration().is_some())
        {
            unit.environment.clone_from(&new_name);
        }
        let names = old_name.clone().zip(new_name);
        assumptions.extend(names.map(|(from, to)| Assumption::Renamed { from, to }));
    }
    assumptions
}
