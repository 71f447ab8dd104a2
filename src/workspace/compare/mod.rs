//! From the units of each side to the manifests of each environment that has to be planned.
//!
//! Without a base there is only the head, and every unit counts as changed.

mod choice;
mod effects;
mod judge;
mod moves;
mod pairing;
mod reach;
mod remotes;
mod shared_settings;
mod target;

use std::collections::BTreeSet;

pub(super) use target::Target;

use super::build::Builder;
use super::discovery::Discovery;
use super::plans::Gap;
use crate::diagnostic::Diagnostic;
use judge::Judge;

pub(super) struct Scope<'a> {
    /// The only one of the environments that are found to be planned.
    pub only: Option<&'a str>,
    /// Whether all that is found goes to one cluster, since it is compared with one.
    pub is_one_cluster: bool,
    /// Whether something that is no unit has changed, and may reach every object: the release, or `--config`.
    pub is_all_reached: bool,
    /// Whether settings were given, so that there is no need to guess at any.
    pub has_settings: bool,
    pub is_offline: bool,
}

#[derive(Default)]
pub(super) struct Compared {
    pub targets: Vec<Target>,
    /// Whether the repository has more environments than one, planned or not.
    pub has_several_environments: bool,
    /// An error among them stops the run.
    pub diagnostics: Vec<Diagnostic>,
    /// The units whose objects are not all known.
    pub gaps: Vec<Gap>,
    /// The files that the head's units have, as far as those could be built.
    pub planned_files: BTreeSet<String>,
}

/// Takes the units out of both sides, and adds to their ledgers.
pub(super) fn compare(
    mut base: Option<&mut Discovery>,
    head: &mut Discovery,
    scope: &Scope,
    builder: &Builder,
) -> Result<Compared, Diagnostic> {
    let mut compared = Compared::default();
    let mut pairs = pairing::pair(base.as_deref_mut(), head, &mut compared.diagnostics);
    let mut provider = None;
    if !scope.has_settings && !scope.is_one_cluster {
        provider = shared_settings::provider(&pairs);
    }
    if let Some(name) = scope.only {
        choice::keep_only(name, &mut pairs, provider.as_ref())?;
        head.forget_all_but_units();
        if let Some(base) = &mut base {
            base.forget_all_but_units();
        }
    }
    if scope.is_one_cluster {
        choice::join(&mut pairs)?;
    }
    let environments: BTreeSet<_> = pairs
        .iter()
        .filter(|it| it.may_hold_sources())
        .map(|it| &it.environment)
        .collect();
    compared.has_several_environments = environments.len() > 1;

    let mut judge = Judge::new(base, head, scope, builder, &pairs);
    let first = reach::changed(&pairs, &judge);
    judge.build(&mut pairs, &first);
    moves::follow(&mut pairs);
    let reach = reach::of_changes(
        &mut pairs,
        provider.as_ref(),
        scope.is_all_reached || !judge.has_base(),
        &mut judge,
    );
    effects::remark(&pairs, &mut judge, &mut compared.diagnostics);
    judge.finish(&pairs, &mut compared);
    compared.targets = target::assemble(pairs, &reach, provider.as_ref(), scope.is_one_cluster);
    Ok(compared)
}
