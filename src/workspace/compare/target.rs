//! Putting the built units of each environment together.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Scope;
use crate::input::{Input, is_serving_object, path};
use crate::kube::{Key, Manifest};
use crate::lint::OutsidePlan;
use crate::settings::settings_among;
use crate::workspace::rendered::Hint;
use crate::workspace::summary::UnitSummary;
use crate::workspace::topology::{Pair, PolicyHolders, Sharing, by_environment, take_conflicting};
use crate::workspace::unplanned::{Report, Unplanned};

/// One cluster, ready to be planned.
#[derive(Default)]
pub(crate) struct Target {
    pub name: Option<String>,
    /// The base's objects and the head's.
    pub sides: [Input; 2],
    /// Objects from plain files that knplan guesses are for other environments.
    pub elsewhere: Vec<Manifest>,
    pub outside_plan: OutsidePlan,
    /// The objects of the units that `--env` does not ask for. They are planned, and not shown.
    pub unchosen: BTreeSet<Key>,
    pub(crate) hints: Vec<Hint>,
    pub units: Vec<UnitSummary>,
    /// What to report as not planned if an error stops this plan.
    pub(crate) unplanned_on_error: Vec<Unplanned>,
}

pub(super) fn assemble(
    pairs: &[Pair],
    environments: &BTreeSet<Option<String>>,
    sharing: &Sharing,
    scope: &Scope,
) -> Vec<Target> {
    let holders = PolicyHolders::new(pairs, scope.has_paths && !scope.is_one_cluster);
    let is_planned = |it: &Pair| it.built().is_some() && environments.contains(&it.environment);
    let mut targets = Vec::new();
    let mut shown_elsewhere = FxHashSet::default();
    for (name, own) in by_environment(pairs, is_planned) {
        let mut own = Vec::from_iter(own.into_iter().map(|it| &pairs[it]));
        let taken = sharing.take(&name, &own, pairs);
        let conflicting = match scope.is_one_cluster {
            true => Vec::new(),
            false => take_conflicting(&mut own),
        };
        let mut target = Target::of(name.clone(), &own, taken.manifests);
        target.outside_plan =
            holders.outside_plan_of(&name, &own, &taken.from, &target.sides[1].manifests);
        let diagnostics = &mut target.sides[1].diagnostics;
        diagnostics.extend(taken.assumptions);
        // A shared file that cannot be read may hold this environment's settings.
        for shared in sharing.candidates(&name).iter().map(|it| &pairs[*it]) {
            if let Some([_, head]) = shared.built() {
                diagnostics.extend_from_slice(&head.diagnostics);
            }
            target.unplanned_on_error.extend(unplanned_on_error(shared));
        }
        if own.iter().any(|pair| !pair.unit().objects.is_empty()) {
            let others = pairs.iter().filter(|pair| pair.environment != name);
            let objects = others.flat_map(|it| &it.head).flat_map(|it| &*it.objects);
            target.elsewhere = objects.cloned().collect();
        }
        shown_elsewhere.extend(taken.from);

        let mut separate = Vec::new();
        for (pair, assumption) in conflicting.into_iter().filter(|it| it.0.is_chosen) {
            let settings = [0, 1].map(|side| settings_among(target.sides[side].manifests.iter()));
            let name = path::join(name.as_deref().unwrap_or_default(), &pair.unit().name);
            let mut target = Target::of(Some(name), &[pair], settings);
            target.sides[1].diagnostics.extend(assumption);
            separate.push(target);
        }
        if separate.is_empty() || own.iter().any(|pair| pair.is_chosen) {
            targets.push(target);
        }
        targets.append(&mut separate);
    }

    // A folder that only holds shared settings is not a cluster of its own.
    let is_shared = |it: &usize| shown_elsewhere.contains(it) && !pairs[*it].is_declared();
    let mut only_shared = by_environment(pairs, Pair::holds_knative);
    only_shared.retain(|_, own| own.iter().all(is_shared));
    targets.retain(|it| !only_shared.contains_key(&it.name));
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
    fn of(name: Option<String>, pairs: &[&Pair], shared: [Vec<Manifest>; 2]) -> Self {
        let mut target = Self::named(name);
        [target.sides[0].manifests, target.sides[1].manifests] = shared;
        for pair in pairs {
            let Some([base, head]) = pair.built() else {
                continue;
            };
            if pair.is_chosen || !pair.may_hold_services() {
                base.add_to(&mut target.sides[0]);
                head.add_to(&mut target.sides[1]);
                target
                    .units
                    .extend(UnitSummary::of(pair.unit(), &head.manifests));
                target.hints.extend_from_slice(&head.hints);
                target.unplanned_on_error.extend(unplanned_on_error(pair));
            } else {
                target.sides[0].manifests.extend_from_slice(&base.manifests);
                target.sides[1].manifests.extend_from_slice(&head.manifests);
                let services = pair.objects().filter(|it| is_serving_object(it));
                target.unchosen.extend(services.filter_map(Manifest::key));
            }
        }
        if !target.unchosen.is_empty() {
            let chosen = pairs.iter().filter(|it| it.is_chosen);
            for key in chosen.flat_map(|it| it.objects()).filter_map(Manifest::key) {
                target.unchosen.remove(&key);
            }
        }
        target
    }
}

fn unplanned_on_error(pair: &Pair) -> Option<Unplanned> {
    let reason = "an error stops the plan of its environment";
    let item = || pair.unplanned(&pair.unit().declared_in, reason, "fix that error");
    (pair.is_changed && pair.holds_knative()).then(|| item().report(Report::Never))
}
