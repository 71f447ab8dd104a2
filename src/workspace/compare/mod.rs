//! From the units of each side to the manifests of each environment that has to be planned.
//!
//! Every unit that the change may touch is built, and judged by its output. An unchanged one is built if that output
//! reaches it. Without a base there is only the head, and the units that may hold Knative objects are built.

mod builds;
mod callers;
mod capabilities;
mod effects;
mod failures;
mod reach;
mod remote_inputs;
mod remotes;
mod selection;
mod since;
mod target;
mod trials;
mod values;
mod variants;

use std::collections::BTreeSet;

pub(crate) use reach::Reach;
pub(super) use since::Earlier;
pub(crate) use since::Since;
pub(super) use target::Target;

use super::build::Builder;
use super::ledger::Omission;
use super::side::Sides;
use super::summary::IncompleteUnit;
use super::topology::{Assumption, Pair, Sharing, Topology, follow_moves};
use super::unit::Unit;
use crate::diagnostic::Diagnostic;
use builds::Builds;

pub(super) struct Scope<'a> {
    /// The only one of the environments that are found to be planned.
    pub only: Option<&'a str>,
    /// Whether all that is found goes to one cluster, since it is compared with one.
    pub is_one_cluster: bool,
    /// Whether something that is no unit has changed, and may reach every object: the release, or `--config`.
    pub is_all_reached: bool,
    /// Whether settings were given, so that there is no need to guess at any.
    pub has_settings: bool,
    /// Whether paths are named, so that the repository is not searched.
    pub has_paths: bool,
    pub has_base: bool,
    /// Whether there is a dump, whose Services no unit need have.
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
    /// Those that bear on what was asked for.
    pub pairs: Vec<Pair>,
    /// The changed files of the environments that `--env` leaves out.
    pub unchosen_files: BTreeSet<String>,
    /// Whether the repository has more environments than one, planned or not.
    pub has_several_environments: bool,
    /// An error among them stops the run.
    pub diagnostics: Vec<Diagnostic>,
    /// The units whose objects are not all known.
    pub gaps: Vec<IncompleteUnit>,
    /// With `Scope::earlier`, what is planned of each environment.
    pub reached: Vec<(Option<String>, Reach)>,
}

/// Adds to each side what is not planned of it, and the secrets that its builds took in.
pub(super) fn compare(
    sides: &mut Sides,
    scope: &Scope,
    builder: &Builder,
) -> Result<Compared, Diagnostic> {
    let base = sides.base.as_ref().map(|side| &side.discovery);
    let Topology {
        mut pairs,
        mut assumptions,
        omissions,
    } = Topology::of(base, &sides.head.discovery, scope.is_one_cluster);
    sides.head.discovery.ledger.leave_all_out(omissions);
    let mut compared = Compared::default();
    if let Some(name) = scope.only {
        compared.unchosen_files = selection::choose(name, scope.has_paths, &mut pairs, sides)?;
    }
    if scope.is_one_cluster {
        selection::join(&mut pairs)?;
    }

    let builds = Builds::new(builder, scope, &pairs);
    if let Some(earlier) = scope.earlier {
        compared.reached = earlier.choose(&mut pairs, scope, &builds);
    }
    builds.run_changed(&mut pairs, sides.changed_paths());
    assumptions.extend(follow_moves(&mut pairs));
    let sharing = Sharing::of(&pairs, scope.shares_settings());
    let environments = reach::build_reached(&mut pairs, &sharing, scope, &builds);
    assumptions.extend(
        sharing
            .changes_withheld(&pairs)
            .into_iter()
            .filter(|_| scope.has_base),
    );
    compared
        .diagnostics
        .extend(assumptions.iter().map(Assumption::diagnostic));
    compared.targets = target::assemble(&pairs, &environments, &sharing, scope);

    let hidden = trials::omissions(&pairs, sides, scope, builder);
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

    let mut omissions: Vec<Omission> = failures::account(&pairs, changed, scope, &mut compared);
    omissions.extend(effects::omissions(&pairs, scope));
    if scope.has_base {
        compared.diagnostics.extend(effects::eventing_note(&pairs));
        omissions.extend(capabilities::check(
            &pairs,
            builder,
            &mut compared.diagnostics,
        ));
    }
    omissions.extend(hidden);
    omissions.extend(values::omissions(&pairs, sides, builder));
    compared
        .diagnostics
        .extend(effects::notes(&pairs, &omissions));
    sides.head.discovery.ledger.leave_all_out(omissions);
    for pair in &pairs {
        for (side, rendered) in [sides.base.as_mut(), Some(&mut sides.head)]
            .into_iter()
            .zip(pair.built().into_iter().flatten())
        {
            if let Some(side) = side {
                // A side may know a renamed environment by another name than the pair does.
                let is_known = |it: &Unit| it.environment == pair.environment;
                let own = rendered.omissions.iter().cloned();
                let placed = Vec::from_iter(own.map(|it| {
                    let is_known = side.discovery.units.iter().any(is_known);
                    it.in_environment(pair.environment.clone().filter(|_| is_known))
                }));
                side.discovery.ledger.leave_all_out(placed);
                side.discovery.secrets.extend(&rendered.secrets);
            }
        }
    }
    compared.pairs = pairs;
    Ok(compared)
}
