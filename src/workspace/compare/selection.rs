//! `--env`, and joining all environments for a comparison with one cluster.
//!
//! `--env` filters only the result. The other pairs may affect that result, so they stay until everything is built.

use std::collections::BTreeSet;

use crate::diagnostic::{Code, Diagnostic, one_of, quote};
use crate::input::path;
use crate::workspace::inputs::variant_name;
use crate::workspace::side::Sides;
use crate::workspace::topology::{Pair, Sharing};
use crate::workspace::unit::Unit;

const LIST_IT: &str = "list it under `environments` in knplan.yaml";

/// `name` is an environment's. Failing that, it is a unit's folder or name, or the NAME of `values-NAME.yaml`.
///
/// Drops the unplanned items of the other environments, and returns their changed files.
pub(super) fn choose(
    name: &str,
    has_paths: bool,
    pairs: &mut [Pair],
    sides: &mut Sides,
) -> Result<BTreeSet<String>, Diagnostic> {
    let name = name.trim_start_matches("./").trim_end_matches('/');
    let name = if name.is_empty() { "." } else { name };
    let is_it = |environment: &Option<String>| environment.as_deref() == Some(name);
    let is_environment = pairs
        .iter()
        .any(|it| is_it(&it.environment) && (it.may_hold_knative() || !it.unit().is_plain()))
        || sides
            .all()
            .any(|side| side.unplanned_items().any(|it| is_it(&it.environment)));
    for pair in pairs.iter_mut() {
        pair.is_chosen = match is_environment {
            true => is_it(&pair.environment),
            false => pair.units().any(|unit| has_name(unit, name)),
        };
    }
    let mut chosen = environments(pairs);
    if chosen.is_empty() && !is_environment {
        return Err(unknown(name, has_paths, pairs));
    }
    chosen.extend([None, Some(name.to_owned())]);
    let changed = sides.changed_paths().clone();
    let mut files = BTreeSet::new();
    for side in sides.base.iter_mut().chain([&mut sides.head]) {
        let not_planned = &mut side.discovery.not_planned;
        for unplanned_item in not_planned.take_if(|it| !chosen.contains(&it.environment)) {
            files.extend(unplanned_item.among(&changed).into_iter().map(String::from));
        }
    }
    Ok(files)
}

/// The pairs that are relevant to the selected environments, and the others.
pub(super) fn relevant(pairs: Vec<Pair>, sharing: &Sharing) -> (Vec<Pair>, Vec<Pair>) {
    let chosen = environments(&pairs);
    let shared: BTreeSet<usize> = chosen
        .iter()
        .flat_map(|it| sharing.candidates(it))
        .copied()
        .collect();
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
    let is_declared = |pair: &&Pair| {
        pair.is_chosen && pair.may_hold_services() && pair.unit().declaration().is_some()
    };
    let clusters =
        BTreeSet::from_iter(pairs.iter().filter(is_declared).map(|it| &it.environment)).len();
    if clusters > 1 {
        let message = "this repository deploys to several clusters, and this compares with one";
        let help = how_to_choose(pairs.iter().filter(|pair| pair.is_chosen));
        return Err(Diagnostic::error(Code::InvalidOptions, message).help(help));
    }
    pairs.retain(|pair| match chosen.contains(&pair.environment) {
        // A unit that was found only from the folder layout is not in the cluster that Argo CD or Flux deploys to.
        true => clusters == 0 || !(pair.unit().is_from_layout() && pair.may_hold_services()),
        // Policies may still be shared.
        false => pair.unit().is_from_layout() && !pair.may_hold_knative(),
    });
    for pair in pairs
        .iter_mut()
        .filter(|pair| chosen.contains(&pair.environment))
    {
        if !(pair.unit().has_explicit_cluster && pair.unit().declaration().is_none()) {
            pair.environment = None;
        }
    }
    Ok(())
}

fn environments(pairs: &[Pair]) -> BTreeSet<Option<String>> {
    let chosen = pairs.iter().filter(|pair| pair.is_chosen);
    chosen.map(|pair| pair.environment.clone()).collect()
}

fn has_name(unit: &Unit, name: &str) -> bool {
    // A unit that conflicts with another becomes an environment with this name.
    let separate = unit
        .environment
        .as_ref()
        .map(|it| path::join(it, &unit.name));
    !unit.is_named()
        && (unit.name == name
            || unit.files.relative_path(&unit.path) == name
            || variant_name(&unit.declared_in) == Some(name)
            || separate.as_deref() == Some(name))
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

fn how_to_choose<'a>(pairs: impl Iterator<Item = &'a Pair>) -> String {
    match names(pairs).as_slice() {
        [] => LIST_IT.into(),
        names => format!("pass --env with {}", one_of(names)),
    }
}

fn names<'a>(pairs: impl Iterator<Item = &'a Pair>) -> Vec<&'a str> {
    let with_knative = pairs.filter(|pair| pair.may_hold_knative());
    let names: BTreeSet<&str> = with_knative
        .filter_map(|it| it.environment.as_deref())
        .collect();
    Vec::from_iter(names)
}
