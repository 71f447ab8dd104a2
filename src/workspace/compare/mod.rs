//! Turns the units of the base and the head into the manifests of each environment to plan.
//!
//! Every unit that the change may touch is built, and its output is compared. An unchanged unit is built only if those
//! differences can affect it. Without a base, every unit that may hold Knative objects is built.

mod affected;
mod builds;
mod callers;
mod capabilities;
mod effects;
mod failures;
mod possible;
mod remote_inputs;
mod remotes;
mod selection;
mod since;
mod target;
mod values;
mod variants;

use std::collections::BTreeSet;

pub(crate) use affected::AffectedPart;
pub(super) use since::Earlier;
pub(crate) use since::Since;
pub(super) use target::Target;

use super::build::Builder;
use super::not_planned::UnplannedItem;
use super::side::{Side, Sides};
use super::summary::IncompleteUnit;
use super::topology::{Assumption, Pair, Sharing, Topology, follow_moves};
use crate::diagnostic::Diagnostic;
use builds::Builds;

pub(super) struct Scope<'a> {
    /// `--env`, if it selects one of the discovered environments.
    pub only: Option<&'a str>,
    /// Whether everything is planned as one cluster, because it is compared with one cluster.
    pub is_one_cluster: bool,
    /// Whether the Knative release or `--config` has changed, which may affect every object.
    pub affects_everything: bool,
    /// Whether settings were given, so that there is no need to guess at any.
    pub has_settings: bool,
    /// Whether paths are named, so that the repository is not searched.
    pub has_paths: bool,
    pub has_base: bool,
    /// Whether there is a dump of the cluster. It may have Services that are in no unit.
    pub has_dump: bool,
    pub is_offline: bool,
    /// Without a base: only what has changed since this is planned.
    pub earlier: Option<&'a Earlier<'a>>,
}

impl Scope<'_> {
    fn shares_settings(&self) -> bool {
        !self.has_settings && !self.is_one_cluster
    }
}

#[derive(Default)]
pub(super) struct Compared {
    pub targets: Vec<Target>,
    /// The pairs that are relevant to the selected environments.
    pub pairs: Vec<Pair>,
    /// The changed files of the environments that `--env` leaves out.
    pub unchosen_files: BTreeSet<String>,
    /// Whether the repository has more environments than one, planned or not.
    pub has_several_environments: bool,
    /// An error among them stops the run.
    pub diagnostics: Vec<Diagnostic>,
    /// The units whose objects are not all known.
    pub gaps: Vec<IncompleteUnit>,
    /// With `Scope::earlier`, the part of each environment that is planned.
    pub affected: Vec<(Option<String>, AffectedPart)>,
}

/// Also records on each side what is not planned, and the secrets that its builds read.
pub(super) fn compare(
    sides: &mut Sides,
    scope: &Scope,
    builder: &Builder,
) -> Result<Compared, Diagnostic> {
    let base = sides.base.as_ref().map(|side| &side.discovery);
    let Topology {
        mut pairs,
        mut assumptions,
        unplanned_items,
    } = Topology::of(base, &sides.head.discovery, scope.is_one_cluster);
    sides.head.discovery.not_planned.record_all(unplanned_items);
    let mut compared = Compared::default();
    if let Some(name) = scope.only {
        compared.unchosen_files = selection::choose(name, scope.has_paths, &mut pairs, sides)?;
    }
    if scope.is_one_cluster {
        selection::join(&mut pairs)?;
    }

    let builds = Builds::new(builder, scope, &pairs);
    if let Some(earlier) = scope.earlier {
        compared.affected = earlier.choose(&mut pairs, scope, &builds);
    }
    builds.run_changed(&mut pairs, sides.changed_paths());
    assumptions.extend(follow_moves(&mut pairs));
    let sharing = Sharing::of(&pairs, scope.shares_settings());
    let environments = affected::build_affected(&mut pairs, &sharing, scope, &builds);
    if scope.has_base {
        assumptions.extend(sharing.changes_withheld(&pairs));
    }
    compared.diagnostics = assumptions.iter().map(Assumption::diagnostic).collect();
    compared.targets = target::assemble(&pairs, &environments, &sharing, scope);
    if scope.has_base && !scope.is_one_cluster {
        let callers = callers::outside(&pairs, &environments, &sharing);
        let unbuilt = affected::unbuilt(&pairs, callers.values().flatten().copied());
        builds.run(&mut pairs, &unbuilt);
        for target in &mut compared.targets {
            let own = callers.get(&target.name).map_or(&[][..], Vec::as_slice);
            target.unseen.callers = callers::objects(&pairs, own, &target.sides[0].manifests);
        }
    }

    let hidden = possible::unplanned_items(&pairs, sides, scope, builder);
    let (pairs, others) = selection::relevant(pairs, &sharing);
    let changed = sides.changed_paths();
    for unit in others.iter().flat_map(Pair::units) {
        compared
            .unchosen_files
            .extend(unit.inputs.among(changed).into_iter().map(String::from));
    }
    let with_services = pairs
        .iter()
        .filter(|it| it.is_chosen && it.may_hold_services());
    compared.has_several_environments =
        BTreeSet::from_iter(with_services.map(|it| &it.environment)).len() > 1;

    let mut unplanned_items: Vec<UnplannedItem> =
        failures::report(&pairs, changed, scope, &mut compared);
    unplanned_items.extend(effects::unplanned_items(&pairs, scope));
    if scope.has_base {
        compared.diagnostics.extend(effects::eventing_note(&pairs));
        let notes = &mut compared.diagnostics;
        unplanned_items.extend(capabilities::check(&pairs, builder, notes));
    }
    unplanned_items.extend(hidden);
    unplanned_items.extend(values::unplanned_items(&pairs, sides, builder));
    compared
        .diagnostics
        .extend(effects::notes(&pairs, &unplanned_items));
    sides.head.discovery.not_planned.record_all(unplanned_items);
    for (index, side) in [sides.base.as_mut(), Some(&mut sides.head)]
        .into_iter()
        .enumerate()
    {
        let Some(Side { discovery, .. }) = side else {
            continue;
        };
        let known = BTreeSet::from_iter(discovery.units.iter().map(|it| &it.environment));
        for pair in &pairs {
            let Some(built) = pair.built() else { continue };
            // A side may know a renamed environment by another name than the pair does.
            let name = pair
                .environment
                .as_ref()
                .filter(|_| known.contains(&pair.environment));
            for unplanned_item in built[index].unplanned_items.iter().cloned() {
                discovery
                    .not_planned
                    .record(unplanned_item.in_environment(name.cloned()));
            }
            discovery.secrets.extend(&built[index].secrets);
        }
    }
    compared.pairs = pairs;
    Ok(compared)
}
