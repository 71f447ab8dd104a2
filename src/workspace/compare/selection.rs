//! `--env`, and joining all environments for a comparison with one cluster.
//!
//! `--env` filters only the result. The other pairs may affect that result, so they stay until everything is built.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Scope;
use crate::diagnostic::{Code, Diagnostic, one_of, quote};
use crate::input::path;
use crate::workspace::inputs::variant_name;
use crate::workspace::side::Sides;
use crate::workspace::topology::{Pair, Sharing};
use crate::workspace::unit::Unit;
use crate::workspace::unplanned::Unplanned;

const LIST_IT: &str = "list it under `environments` in knplan.yaml";

/// `name` is an environment's. Failing that, it is a unit's folder or name, or the NAME of `values-NAME.yaml`.
///
/// Drops the unplanned items of the other environments, and returns their changed files.
pub(super) fn choose(
    name: &str,
    pairs: &mut [Pair],
    sides: &mut Sides,
    scope: &Scope,
) -> Result<BTreeSet<String>, Diagnostic> {
    let name = name.trim_start_matches("./").trim_end_matches('/');
    let name = if name.is_empty() { "." } else { name };
    let is_it = |environment: &Option<String>| environment.as_deref() == Some(name);
    let is_in_it =
        |it: &Pair| is_it(&it.environment) && (it.may_hold_knative() || !it.unit().is_plain());
    let is_environment =
        pairs.iter().any(is_in_it) || sides.unplanned().any(|it| is_it(&it.environment));
    for pair in pairs.iter_mut() {
        pair.is_chosen = match is_environment {
            true => is_it(&pair.environment),
            false => pair.units().any(|unit| has_name(unit, name)),
        };
    }
    let mut chosen = environments(pairs);
    if chosen.is_empty() && !is_environment {
        return Err(unknown(name, scope.has_paths, pairs));
    }
    chosen.extend([None, Some(name.to_owned())]);
    let is_unchosen = |it: &mut Unplanned| !chosen.contains(&it.environment);
    let mut files = BTreeSet::new();
    for side in sides.base.iter_mut().chain([&mut sides.head]) {
        for item in side.discovery.unplanned.extract_if(.., is_unchosen) {
            files.extend(item.among(scope.changed).into_iter().map(String::from));
        }
    }
    Ok(files)
}

/// The pairs that are relevant to the selected environments, and the others.
pub(super) fn relevant(pairs: Vec<Pair>, sharing: &Sharing) -> (Vec<Pair>, Vec<Pair>) {
    let chosen = environments(&pairs);
    let shared = FxHashSet::from_iter(chosen.iter().flat_map(|it| sharing.candidates(it)));
    let mut positions = 0..;
    pairs.into_iter().partition(|pair| {
        let is_shared = positions.next().is_some_and(|it| shared.contains(&it));
        pair.is_chosen
            || is_shared
            || (chosen.contains(&pair.environment) && !pair.may_hold_services())
    })
}

/// Joins overlays into one cluster, where duplicates are then reported. Fails if Argo CD or Flux deploys them to
/// different clusters.
pub(super) fn join(pairs: &mut Vec<Pair>) -> Result<(), Diagnostic> {
    let chosen = environments(pairs);
    let is_declared =
        |pair: &&Pair| pair.is_chosen && pair.may_hold_services() && pair.is_declared();
    let declared = pairs.iter().filter(is_declared);
    let clusters = BTreeSet::from_iter(declared.map(|it| &it.environment)).len();
    if clusters > 1 {
        let message = "this repository deploys to several clusters, and this compares with one";
        let help = match names(pairs.iter().filter(|pair| pair.is_chosen)).as_slice() {
            [] => LIST_IT.into(),
            names => format!("pass --env with {}", one_of(names)),
        };
        return Err(Diagnostic::error(Code::InvalidOptions, message).help(help));
    }
    pairs.retain(|pair| match chosen.contains(&pair.environment) {
        // A unit that was found only from the folder layout is not in the cluster that Argo CD or Flux deploys to.
        true => clusters == 0 || !(pair.unit().is_from_layout() && pair.may_hold_services()),
        // Policies may still be shared.
        false => pair.unit().is_from_layout() && !pair.may_hold_knative(),
    });
    for pair in pairs {
        let is_listed = pair.unit().has_explicit_cluster && !pair.is_declared();
        if chosen.contains(&pair.environment) && !is_listed {
            pair.environment = None;
        }
    }
    Ok(())
}

pub(crate) fn environments(pairs: &[Pair]) -> BTreeSet<Option<String>> {
    let chosen = pairs.iter().filter(|pair| pair.is_chosen);
    chosen.map(|pair| pair.environment.clone()).collect()
}

fn has_name(unit: &Unit, name: &str) -> bool {
    // A unit that conflicts with another becomes an environment with this name.
    let is_separate = |outer: &String| path::join(outer, &unit.name) == name;
    !unit.is_named()
        && (unit.name == name
            || unit.relative_path() == name
            || variant_name(&unit.declared_in) == Some(name)
            || unit.environment.iter().any(is_separate))
}

/// `has_paths` says that only the paths that were named have been searched.
fn unknown(name: &str, has_paths: bool, pairs: &[Pair]) -> Diagnostic {
    let (name, known) = (quote(name), names(pairs.iter()));
    let (message, mut help) = match has_paths {
        true => (
            format!("the paths that are named have nothing for the environment {name}"),
            vec!["leave them out to search the whole repository".to_owned()],
        ),
        false => (format!("there is no environment {name}"), Vec::new()),
    };
    if !known.is_empty() {
        help.push(format!("choose {}", one_of(&known)));
    } else if !has_paths {
        help.push(LIST_IT.into());
    }
    Diagnostic::error(Code::InvalidOptions, message).help(help.join(", or "))
}

fn names<'a>(pairs: impl Iterator<Item = &'a Pair>) -> Vec<&'a str> {
    let with_knative = pairs.filter(|pair| pair.may_hold_knative());
    let names = with_knative.filter_map(|it| it.environment.as_deref());
    Vec::from_iter(BTreeSet::from_iter(names))
}
