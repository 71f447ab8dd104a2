//! Values files that a chart is not planned with. A script or a deployer elsewhere may install it with them.
//!
//! The cluster of such a release is unknown, so it is not planned. But it can be built, to see whether the change
//! affects it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use super::variants::{self, differ_in_knative};
use crate::input::path;
use crate::workspace::build::Builder;
use crate::workspace::inputs::{Files, variant_name};
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::side::{Side, Sides};
use crate::workspace::topology::Pair;
use crate::workspace::unit::{HelmRecipe, Recipe, Unit, Values};

/// Tries each changed values file. If the chart changed and no planned release shows an effect, tries every values
/// file.
pub(super) fn unplanned_items(
    pairs: &[Pair],
    sides: &Sides,
    builder: &Builder,
) -> Vec<UnplannedItem> {
    let Some(base) = &sides.base else {
        return Vec::new();
    };
    let mut charts: BTreeMap<&str, Vec<&Pair>> = BTreeMap::new();
    for pair in pairs {
        let unit = pair.unit();
        if matches!(unit.recipe, Recipe::Helm(_)) && !unit.is_named() && pair.shows_knative() {
            charts.entry(&unit.path).or_default().push(pair);
        }
    }
    let unused = LazyCell::new(|| BTreeSet::from_iter(sides.all().flat_map(unused_yaml)));
    let mut unplanned_items = Vec::new();
    let mut named = BTreeSet::new();
    for (chart, installations) in charts {
        let unit = installations[0].unit();
        let Recipe::Helm(recipe) = &unit.recipe else {
            continue;
        };
        let has_no_effect = |pair: &&Pair| {
            pair.built()
                .is_some_and(|[base, head]| !differ_in_knative(base, head))
        };
        let ineffective = installations
            .iter()
            .find(|it| it.is_changed)
            .filter(|_| installations.iter().all(has_no_effect));
        for &file in unused.iter() {
            let is_changed = sides.changed_paths().contains(file);
            let inside = path::relative_from(chart, file);
            // The files under `ci/` are for Helm's chart-testing tool.
            let is_tried = is_changed || (ineffective.is_some() && !inside.starts_with("ci/"));
            if !is_tried
                || named.contains(file)
                || !sides.all().any(|it| {
                    may_be_values(&it.files, file, unit) || is_named_with(it, file, chart)
                })
            {
                continue;
            }
            if sides
                .all()
                .any(|side| side.unplanned_items().any(|it| it.has_input(file)))
            {
                continue;
            }
            let recipe = Recipe::Helm(HelmRecipe {
                values: vec![Values::File(file.to_owned())],
                ..recipe.clone()
            });
            let units = [&base.files, &sides.head.files]
                .map(|files| variants::unit(files, &recipe, chart, file, &unit.namespace));
            let units = units.each_ref().map(Some);
            let [before, after] =
                variants::build(builder, units, false, variants::objects_and_remotes);
            let is_unknown =
                before.is_none() && is_changed && path::is_within(file, path::parent(chart));
            if before != after || is_unknown {
                named.insert(file);
                let reason = format!(
                    "it may hold values for the chart {}, which is planned without it",
                    unit.files.relative_path(chart)
                );
                let remedy = "call it `values-NAME.yaml` beside `Chart.yaml`, or list it under `helm` in knplan.yaml";
                let unplanned_item = UnplannedItem::new(file, reason, remedy);
                unplanned_items.push(match ineffective.filter(|_| !is_changed) {
                    Some(pair) => unplanned_item.with_inputs(pair.inputs()).changed(true),
                    None => unplanned_item,
                });
            }
        }
    }
    unplanned_items
}

fn unused_yaml(side: &Side) -> impl Iterator<Item = &str> {
    let discovery = &side.discovery;
    let built = discovery.units.iter().filter(|unit| !unit.is_plain());
    let inputs: BTreeSet<&str> = built.flat_map(|unit| unit.inputs.paths()).collect();
    let found = discovery
        .files
        .iter()
        .filter(|it| !discovery.used.contains(*it) && !discovery.read.contains(*it));
    found
        .map(String::as_str)
        .filter(move |file| path::has_extension(file, &["yaml", "yml"]) && !inputs.contains(file))
}

/// Where Argo CD or Flux installs a chart, only a `values-NAME.yaml` beside it may be for a cluster that is not known.
fn may_be_values(files: &Files, file: &str, unit: &Unit) -> bool {
    let chart = unit.path.as_str();
    if !unit.is_from_layout() {
        return path::parent(file) == chart && variant_name(file).is_some();
    }
    let owner = path::ancestors(file).find(|folder| files.tree.is_file(folder, "Chart.yaml"));
    if owner.is_some_and(|owner| owner != chart) {
        return false;
    }
    let Some(values) = files
        .value(file)
        .filter(|it| it.is_map() && !it.is_empty() && !it["apiVersion"].exists())
    else {
        return false;
    };
    let defaults = files
        .value(&path::join(chart, "values.yaml"))
        .unwrap_or_default();
    let is_inside = owner.is_some() && (!chart.is_empty() || file.contains("values"));
    is_inside || values.map().keys().all(|key| defaults.map().contains(key))
}

/// Whether skaffold's or Fleet's options name both a file and a chart.
fn is_named_with(side: &Side, file: &str, chart: &str) -> bool {
    let names_both = |options: &String| {
        let name = path::file_name(options);
        let names = |it: &str| {
            side.files
                .text(options)
                .contains(&path::relative_from(path::parent(options), it))
        };
        (name.starts_with("skaffold") || name == "fleet.yaml") && names(file) && names(chart)
    };
    side.discovery.files.iter().any(names_both) && side.files.manifests(file).is_empty()
}
