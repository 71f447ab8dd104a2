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

use rustc_hash::FxHashSet;

use super::build::Builder;
use super::discovery::Discovery;
use super::side::Sides;
use super::summary::IncompleteUnit;
use super::topology::{Pair, Sharing, Topology, follow_moves};
use crate::diagnostic::Diagnostic;
use builds::Builds;

pub(crate) use affected::AffectedPart;
pub(crate) use since::{Earlier, Since};
pub(crate) use target::Target;

pub(super) struct Scope<'a> {
    pub builder: &'a Builder,
    /// The paths that differ between the base and the head.
    pub changed: &'a BTreeSet<String>,
    /// `--env`, if it selects one of the discovered environments.
    pub only: Option<&'a str>,
    /// Whether everything is planned as one cluster, because it is compared with one cluster.
    pub is_one_cluster: bool,
    /// Whether `--config`, the release or another option about the cluster has changed.
    pub affects_everything: bool,
    /// Whether settings were given, so that there is no need to guess at any.
    pub has_settings: bool,
    /// Whether paths are named, so that the repository is not searched.
    pub has_paths: bool,
    pub has_base: bool,
    /// Whether there is a dump of the cluster. It may have Services that are in no unit.
    pub has_dump: bool,
    pub is_offline: bool,
    /// For a run without a base that plans only what has changed since a commit.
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
    pub incomplete: Vec<IncompleteUnit>,
    /// With `Scope::earlier`, the part of each environment that is planned.
    pub affected: Vec<(Option<String>, AffectedPart)>,
}

/// Also records on each side what is not planned, and the secrets that its builds read.
pub(super) fn compare(sides: &mut Sides, scope: &Scope) -> Result<Compared, Diagnostic> {
    let base = sides.base.as_ref().map(|side| &side.discovery);
    let topology = Topology::of(base, &sides.head.discovery, scope.is_one_cluster);
    let (mut pairs, mut assumptions) = (topology.pairs, topology.assumptions);
    sides.head.discovery.unplanned.extend(topology.unplanned);
    let mut compared = Compared::default();
    if let Some(name) = scope.only {
        compared.unchosen_files = selection::choose(name, &mut pairs, sides, scope)?;
    }
    if scope.is_one_cluster {
        selection::join(&mut pairs)?;
    }

    let builds = Builds::new(scope, &pairs);
    if let Some(earlier) = scope.earlier {
        compared.affected = earlier.choose(&mut pairs, scope, &builds);
    }
    builds.run_changed(&mut pairs);
    assumptions.extend(follow_moves(&mut pairs));
    let sharing = Sharing::of(&pairs, scope.shares_settings());
    let environments = affected::build_affected(&mut pairs, &sharing, scope, &builds);
    if scope.has_base {
        assumptions.extend(sharing.unshared_change_notes(&pairs));
    }
    compared.diagnostics = assumptions;
    compared.targets = target::assemble(&pairs, &environments, &sharing, scope);
    if scope.has_base && !scope.is_one_cluster {
        let callers = callers::outside(&pairs, &environments, &sharing);
        builds.run(&mut pairs, callers.values().flatten().copied().collect());
        for target in &mut compared.targets {
            let own = callers.get(&target.name).map_or(&[][..], Vec::as_slice);
            target.outside_plan.callers = callers::objects(&pairs, own, &target.sides[0].manifests);
        }
    }

    let hidden = possible::unplanned(&pairs, sides, scope);
    let (pairs, others) = selection::relevant(pairs, &sharing);
    for unit in others.iter().flat_map(Pair::units) {
        let changed = unit.inputs.among(scope.changed).into_iter();
        compared.unchosen_files.extend(changed.map(String::from));
    }
    let is_shown = |pair: &&Pair| pair.is_chosen && pair.may_hold_services();
    let shown = pairs.iter().filter(is_shown).map(|it| &it.environment);
    compared.has_several_environments = BTreeSet::from_iter(shown).len() > 1;

    let mut unplanned = failures::report(&pairs, scope, &mut compared);
    unplanned.extend(effects::unplanned(&pairs, scope));
    let notes = &mut compared.diagnostics;
    if scope.has_base {
        notes.extend(effects::eventing_note(&pairs));
        unplanned.extend(capabilities::check(&pairs, scope.builder, notes));
    }
    unplanned.extend(hidden);
    unplanned.extend(values::unplanned(&pairs, sides, scope));
    notes.extend(effects::notes(&pairs, &unplanned));
    sides.head.discovery.unplanned.extend(unplanned);
    if let Some(base) = &mut sides.base {
        record_builds(&pairs, 0, &mut base.discovery);
    }
    record_builds(&pairs, 1, &mut sides.head.discovery);
    compared.pairs = pairs;
    Ok(compared)
}

fn record_builds(pairs: &[Pair], side: usize, discovery: &mut Discovery) {
    let known = FxHashSet::from_iter(discovery.units.iter().map(|it| &it.environment));
    for pair in pairs {
        let Some(built) = pair.built() else { continue };
        for mut item in built[side].unplanned.clone() {
            // A side may know a renamed environment by another name than the pair does.
            item.environment = known.get(&pair.environment).and_then(|it| (*it).clone());
            discovery.unplanned.push(item);
        }
        discovery.secrets.extend(&built[side].secrets);
    }
}
