//! Values files that the plan does not use. A script or another deployment tool may still install a chart with them.
//!
//! The cluster of such a release is unknown, so it is not planned. But it can be built, to see whether the change
//! affects it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::{Scope, variants};
use crate::input::path;
use crate::workspace::inputs::variant_name;
use crate::workspace::side::{Side, Sides};
use crate::workspace::topology::Pair;
use crate::workspace::unit::{Recipe, Unit, Values};
use crate::workspace::unplanned::Unplanned;

/// Tries each changed values file. If the chart changed and no planned release shows an effect, tries every values
/// file.
pub(super) fn unplanned(pairs: &[Pair], sides: &Sides, scope: &Scope) -> Vec<Unplanned> {
    let mut charts: BTreeMap<&str, Vec<&Pair>> = BTreeMap::new();
    for pair in pairs.iter().filter(|_| scope.has_base) {
        let unit = pair.unit();
        if unit.is_chart() && !unit.is_named() && pair.shows_knative() {
            charts.entry(&unit.path).or_default().push(pair);
        }
    }
    let unused = LazyCell::new(|| BTreeSet::from_iter(sides.all().flat_map(unused_yaml)));
    let mut unplanned = BTreeMap::new();
    for (chart, releases) in charts {
        let unit = releases[0].unit();
        let has_no_effect = releases
            .iter()
            .all(|it| it.built().is_some() && !it.changes_knative());
        let ineffective = releases.iter().find(|it| has_no_effect && it.is_changed);
        for &file in unused.iter() {
            let is_changed = scope.changed.contains(file);
            // The files under `ci/` are for Helm's chart-testing tool.
            let is_a_test = || path::relative_from(chart, file).starts_with("ci/");
            let may_be_its = |it| may_be_values(it, file, unit) || is_named_with(it, file, chart);
            if (is_changed || (ineffective.is_some() && !is_a_test()))
                && !unplanned.contains_key(file)
                && sides.all().any(may_be_its)
                && !sides.unplanned().any(|it| it.has_input(file))
                && let Some(mut item) = try_values(unit, file, sides, scope)
            {
                if let Some(pair) = ineffective.filter(|_| !is_changed) {
                    item = item.with_inputs(pair.inputs()).changed(true);
                }
                unplanned.insert(file, item);
            }
        }
    }
    unplanned.into_values().collect()
}

/// None if the change makes no difference to the unit's chart with these values.
fn try_values(unit: &Unit, file: &str, sides: &Sides, scope: &Scope) -> Option<Unplanned> {
    let mut recipe = unit.recipe.helm()?.clone();
    recipe.values = vec![Values::File(file.to_owned())];
    let (recipe, chart) = (Recipe::Helm(recipe), &unit.path);
    let units = variants::units(sides, &recipe, chart, file, &unit.namespace);
    let [before, after] =
        variants::build(scope.builder, &units, false, variants::objects_and_remotes);
    let is_beside = scope.changed.contains(file) && path::is_within(file, path::parent(chart));
    let name = unit.relative_path();
    let reason = format!("it may hold values for the chart {name}, which is planned without it");
    let remedy =
        "call it `values-NAME.yaml` beside `Chart.yaml`, or list it under `helm` in knplan.yaml";
    let may_differ = before != after || (before.is_none() && is_beside);
    may_differ.then(|| Unplanned::new(file, reason, remedy))
}

fn unused_yaml(side: &Side) -> impl Iterator<Item = &str> {
    let found = &side.discovery;
    let built = found.units.iter().filter(|unit| !unit.is_plain());
    let inputs: FxHashSet<&str> = built.flat_map(|unit| unit.inputs.paths()).collect();
    found.files.iter().map(String::as_str).filter(move |it| {
        path::is_yaml(it)
            && !found.used.contains(*it)
            && !found.read.contains(*it)
            && !inputs.contains(it)
    })
}

/// Where Argo CD or Flux installs a chart, only a `values-NAME.yaml` beside it may be for a cluster that is not known.
fn may_be_values(Side { files, .. }: &Side, file: &str, unit: &Unit) -> bool {
    let chart = unit.path.as_str();
    if !unit.is_from_layout() {
        return path::parent(file) == chart && variant_name(file).is_some();
    }
    let owner = path::ancestors(file).find(|folder| files.is_chart(folder));
    if owner.is_some_and(|owner| owner != chart) {
        return false;
    }
    let values = files.value(file);
    if values.map().is_empty() || values["apiVersion"].exists() {
        return false;
    }
    let defaults = files.default_values(chart);
    let is_inside = owner.is_some() && (!chart.is_empty() || file.contains("values"));
    is_inside || values.map().keys().all(|key| defaults.map().contains(key))
}

/// Whether skaffold's or Fleet's options name both a file and a chart.
fn is_named_with(side: &Side, file: &str, chart: &str) -> bool {
    let names_both = |options: &String| {
        let (folder, name) = (path::parent(options), path::file_name(options));
        let names = |it| {
            side.files
                .text(options)
                .contains(&path::relative_from(folder, it))
        };
        (name.starts_with("skaffold") || name == "fleet.yaml") && names(file) && names(chart)
    };
    side.discovery.files.iter().any(names_both) && side.files.manifests(file).is_empty()
}
