//! `--env`, and joining all environments for a comparison with one cluster.

use std::collections::BTreeSet;

use super::pairing::Pair;
use super::shared_rules::has_only_rules;
use super::shared_settings::Provider;
use crate::diagnostic::{Code, Diagnostic, one_of, quote};
use crate::workspace::inputs::variant_name;
use crate::workspace::unit::Unit;

/// `name` is an environment's. Failing that, it is a unit's folder or name, or the NAME of `values-NAME.yaml`.
pub(super) fn keep_only(
    name: &str,
    pairs: &mut Vec<Pair>,
    provider: Option<&Provider>,
) -> Result<(), Diagnostic> {
    let name = name.trim_start_matches("./").trim_end_matches('/');
    let name = if name.is_empty() { "." } else { name };
    let is_environment = |pair: &Pair| pair.environment.as_deref() == Some(name);
    let has_environment = pairs
        .iter()
        .any(|pair| is_environment(pair) && (pair.may_hold_knative() || !pair.unit().is_plain()));
    let is_chosen = |pair: &Pair| {
        if has_environment {
            return is_environment(pair);
        }
        pair.units().any(|unit| goes_by(unit, name))
    };
    let chosen: BTreeSet<Option<String>> = pairs
        .iter()
        .filter(|it| is_chosen(it))
        .map(|it| it.environment.clone())
        .collect();
    if chosen.is_empty() {
        let message = format!("there is no environment {}", quote(name));
        return Err(Diagnostic::error(Code::InvalidOptions, message).help(how_to_choose(pairs)));
    }
    // The settings of the cluster and the rules of its namespaces stay, wherever they are.
    pairs.retain(|pair| {
        let is_its_cluster = chosen.contains(&pair.environment)
            || provider.is_some_and(|it| it.environment == pair.environment);
        let has_only_settings =
            pair.units().any(Unit::may_hold_settings) && !pair.may_hold_sources();
        let may_have_its_rules =
            has_only_rules(pair) && (is_its_cluster || pair.unit().is_from_layout());
        is_chosen(pair) || (is_its_cluster && has_only_settings) || may_have_its_rules
    });
    Ok(())
}

/// Overlays are joined, and their duplicates reported. Clusters that Argo CD or Flux tell apart are not.
pub(super) fn join(pairs: &mut Vec<Pair>) -> Result<(), Diagnostic> {
    let declared = pairs
        .iter()
        .filter(|pair| pair.may_hold_sources() && pair.unit().declaration().is_some());
    let clusters: BTreeSet<_> = declared.map(|pair| &pair.environment).collect();
    if clusters.len() > 1 {
        let message = "this repository deploys to several clusters, and this compares with one";
        return Err(Diagnostic::error(Code::InvalidOptions, message).help(how_to_choose(pairs)));
    }
    if !clusters.is_empty() {
        // What the layout adds beside Argo CD's or Flux's own units is not in their cluster.
        pairs.retain(|pair| !(pair.unit().is_from_layout() && pair.may_hold_sources()));
    }
    for pair in pairs {
        if !(pair.unit().names_its_cluster && pair.unit().declaration().is_none()) {
            pair.environment = None;
        }
    }
    Ok(())
}

fn goes_by(unit: &Unit, name: &str) -> bool {
    !unit.is_named()
        && (unit.name == name
            || unit.files.way_to(&unit.path) == name
            || variant_name(&unit.declared_in) == Some(name))
}

fn how_to_choose(pairs: &[Pair]) -> String {
    let with_knative = pairs.iter().filter(|pair| pair.may_hold_knative());
    let names: BTreeSet<&str> = with_knative
        .filter_map(|pair| pair.environment.as_deref())
        .collect();
    if names.is_empty() {
        return "list it under `environments` in knplan.yaml".into();
    }
    format!("pass --env with {}", one_of(&Vec::from_iter(names)))
}
