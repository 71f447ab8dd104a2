//! From the units of each side to the manifests of each environment that has to be planned.
//!
//! Without a base there is only the head, and every unit counts as changed.

mod breakages;
mod choice;
mod clusters;
mod effects;
mod judge;
mod moves;
mod pairing;
mod reach;
mod remotes;
mod scope;
mod shared_rules;
mod shared_settings;
mod switches;
mod target;
mod unfinished;

use std::collections::BTreeSet;

pub(super) use scope::{Compared, Scope};
pub(super) use target::Target;

use super::build::Builder;
use super::discovery::Discovery;
use crate::diagnostic::Diagnostic;
use judge::Judge;

/// Takes the units out of both sides, and adds to their ledgers.
pub(super) fn compare(
    mut base: Option<&mut Discovery>,
    head: &mut Discovery,
    scope: &Scope,
    builder: &Builder,
) -> Result<(Vec<Target>, Compared), Diagnostic> {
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

    let loans = shared_rules::loans(&pairs);
    let mut judge = Judge::new(base, head, scope, builder, &pairs);
    let first = reach::changed(&pairs, &judge);
    judge.build(&mut pairs, &first);
    moves::follow(&mut pairs);
    let reach = reach::of_changes(
        &mut pairs,
        provider.as_ref(),
        &loans,
        scope.is_all_reached || !judge.has_base(),
        &mut judge,
    );
    effects::remark(&pairs, &mut judge, &mut compared.diagnostics);
    judge.finish(&pairs, &mut compared);
    let targets = target::assemble(
        pairs,
        &reach,
        provider.as_ref(),
        &loans,
        scope.is_one_cluster,
    );
    Ok((targets, compared))
}
