//! Pairs each unit of the head with the same unit at the base. They are matched by what is deployed where, and not by a
//! folder's name.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::pair::Pair;
use super::{Topology, assumption};
use crate::diagnostic::Diagnostic;
use crate::input::path;
use crate::kube::DeployerChange;
use crate::workspace::discovery::Discovery;
use crate::workspace::unit::{Recipe, Unit};
use crate::workspace::unplanned::{Report, Unplanned};

impl Topology {
    pub(super) fn pair(&mut self, units: [Vec<Unit>; 2], base: &Discovery, head: &Discovery) {
        let [base_roots, head_roots] = units.each_ref().map(|units| roots(units));
        let [mut base_units, mut head_units] = units;
        // An Application that its parent no longer lists looks like a new root, but nobody has started to apply it by
        // hand.
        head_units.retain(|unit| !has_deployed_root(unit, base, &base_roots));
        let renamed = follow_renamed_environments(&mut base_units, &head_units);
        self.assumptions.extend(renamed);
        let identity = |unit: &Unit| (unit.environment.clone(), unit.id.clone());
        let mut unpaired =
            BTreeMap::from_iter(base_units.into_iter().map(|it| (identity(&it), it)));
        for unit in head_units {
            let earlier = unpaired.remove(&identity(&unit));
            self.pairs.push(Pair::new(earlier, Some(unit)));
        }

        // When a kustomization is deleted, its files are assumed to be applied as they are.
        let is_deleted = |unit: &&Unit| {
            let is_kustomization = matches!(unit.recipe, Recipe::Kustomize(_));
            unit.is_from_layout() && is_kustomization && !head.files.contains(&unit.declared_in)
        };
        let deleted: Vec<&Unit> = unpaired.values().filter(is_deleted).collect();
        let is_dropped = |pair: &mut Pair| {
            let unit = pair.unit();
            let held_it = |it: &&Unit| path::is_within(&unit.path, &it.path);
            let is_freed = unit.is_plain() && deleted.iter().any(held_it);
            pair.base.is_none() && unit.is_from_layout() && is_used(unit, base) && !is_freed
        };
        let dropped = self.pairs.extract_if(.., is_dropped);
        let dropped = dropped.filter(|pair| pair.unit().hints.defines_knative());
        let mut dropped: BTreeSet<String> = dropped.map(|pair| pair.unit().name.clone()).collect();

        let is_whole =
            |it: &&Unplanned| !it.is_part && it.is_about_knative && it.report != Report::IfChanged;
        let left_out = head.unplanned.iter().filter(is_whole);
        let left_out = FxHashSet::from_iter(left_out.flat_map(|it| &it.files));
        for unit in unpaired.into_values() {
            if unit.is_plain() && left_out.contains(&unit.path) && !unit.inputs.are_as_checked_out()
            {
                // It has become a template, and is reported as a change that is not planned.
                continue;
            }
            if has_become_unknown(&unit, base, head) {
                dropped.clear();
                self.unplanned.extend(unplanned_unknown(&unit));
                continue;
            }
            let is_absorbed =
                (unit.is_from_layout() && !unit.has_explicit_cluster && is_used(&unit, head))
                    || has_deployed_root(&unit, head, &head_roots);
            let is_redirected = self.pairs.iter().any(|pair| deploys_elsewhere(&unit, pair));
            let mut pair = Pair::new(Some(unit), None);
            pair.is_absorbed = is_absorbed;
            pair.deployer_change = match is_redirected {
                true => DeployerChange::Redirected,
                false => DeployerChange::Removed,
            };
            self.pairs.push(pair);
        }
        if !dropped.is_empty() {
            self.assumptions
                .push(assumption::no_longer_deployed(&dropped));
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
fn has_deployed_root(unit: &Unit, other_side: &Discovery, its_roots: &BTreeSet<String>) -> bool {
    let root = unit.declaration().map(|it| &it.root);
    root.is_some_and(|root| other_side.used.contains(root) && !its_roots.contains(root))
}

/// Whether a unit of the layout is a part of something else on the given side.
fn is_used(unit: &Unit, side: &Discovery) -> bool {
    side.used.contains(&unit.declared_in)
        || (unit.is_chart() && side.used.contains(&path::join(&unit.path, "Chart.yaml")))
}

/// Whether a unit's GitOps object, or one that deploys that object, still exists at the head but can no longer be read.
fn has_become_unknown(unit: &Unit, base: &Discovery, head: &Discovery) -> bool {
    let declaration = unit.declaration().into_iter();
    let mut names = declaration.flat_map(|it| [it.lineage(), it.ancestors.clone()].concat());
    names.any(|name| head.incomplete.contains(&name) && !base.incomplete.contains(&name))
}

fn unplanned_unknown(unit: &Unit) -> Option<Unplanned> {
    let (name, folder) = (unit.declaration()?.object.title(), unit.relative_path());
    let reason = format!(
        "{name} deployed Knative objects from {folder}, and what it deploys now is not known"
    );
    let remedy = "compare the tool's own output with the cluster: `… | knplan diff - --live DUMP`";
    let mut item = Unplanned::new(&unit.declared_in, reason, remedy).changed(true);
    item.environment.clone_from(&unit.environment);
    unit.may_hold_knative()
        .then(|| item.report(Report::IfAlone))
}

/// An environment that is named after a folder is still the same environment when that folder is moved.
fn follow_renamed_environments(base: &mut [Unit], head: &[Unit]) -> Vec<Diagnostic> {
    let mut assumptions = Vec::new();
    let [mut gone, mut new] = [&*base, head].map(|units| {
        let mut ids: BTreeMap<Option<String>, BTreeSet<(String, String)>> = BTreeMap::new();
        for unit in units {
            if unit.is_declared() && !unit.has_explicit_cluster {
                let own = ids.entry(unit.environment.clone()).or_default();
                own.insert((unit.id.clone(), unit.path.clone()));
            }
        }
        ids
    });
    gone.retain(|name, _| new.remove(name).is_none());
    for (old_name, old_units) in gone {
        let old_ids = FxHashSet::from_iter(old_units.iter().map(|(id, _)| id));
        let similarity = |units: &BTreeSet<(String, String)>| {
            let same_ids = units.iter().filter(|(id, _)| old_ids.contains(id));
            (same_ids.count(), units.intersection(&old_units).count())
        };
        let alike = new.iter().filter(|(_, units)| similarity(units).0 > 0);
        let Some((new_name, _)) = alike.rev().max_by_key(|(_, units)| similarity(units)) else {
            continue;
        };
        let new_name = new_name.clone();
        new.remove(&new_name);
        for unit in base.iter_mut() {
            if unit.environment == old_name && unit.is_declared() {
                unit.environment.clone_from(&new_name);
            }
        }
        assumptions.extend(old_name.zip(new_name).map(assumption::renamed));
    }
    assumptions
}
