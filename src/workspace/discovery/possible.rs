//! Other deployments that may exist, besides the units: a chart with other values, or an overlay that is also a base.
//! They are not planned, but they are built to find out whether a change affects them.

use std::collections::BTreeSet;

use super::chart::{chart_recipe, variants_of};
use super::search::Search;
use crate::input::path;
use crate::workspace::declared::PathPatterns;
use crate::workspace::inputs::{Chart, is_partial_values_file, kustomization_in, variant_name};
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::stages::{PRODUCTION, are_different, stages_in};
use crate::workspace::trial::{Basis, PossibleDeployment};
use crate::workspace::unit::{HelmRecipe, Recipe, Unit, Values};

const LIST_REMEDY: &str =
    "to say what is installed with which values, list the environments in knplan.yaml";

/// One for each chart that a release which cannot be planned may install.
pub(super) fn of_release(
    search: &Search,
    paths: &PathPatterns,
    unplanned_item: &UnplannedItem,
) -> Vec<PossibleDeployment> {
    let files = search.files;
    let mut deployments = Vec::new();
    let mut folders = paths.matching_folders(files);
    folders.retain(|it| files.is_chart(it));
    for folder in folders {
        let is_unknown = paths.inline.is_partial || paths.files.iter().any(|it| it == "*");
        let chart = chart_recipe(search, &Chart::read(files, &folder), &[]);
        let within = BTreeSet::from([folder.clone()]);
        let patterns = paths.files.iter().filter(|_| !is_unknown);
        let mut layers: Vec<_> = patterns
            .map(|it| PathPatterns::files_named(it, files, &within))
            .collect();
        layers.retain(|it| !it.is_empty());
        // Which files go together is not known. Each is tried at least once.
        let recipe = |index: usize| {
            let named = layers
                .iter()
                .map(|it| Values::File(it[index % it.len()].clone()));
            let inline = paths.inline.texts.iter().cloned().map(Values::Text);
            Recipe::Helm(HelmRecipe {
                values: named.chain(inline).collect(),
                arguments: paths.inline.arguments.clone(),
                ..chart.clone()
            })
        };
        deployments.push(PossibleDeployment {
            unplanned_item: unplanned_item.clone(),
            recipes: (0..layers.iter().map(Vec::len).max().unwrap_or(1))
                .map(recipe)
                .collect(),
            path: folder,
            basis: if is_unknown {
                Basis::UnknownValues
            } else {
                Basis::Declared
            },
        });
    }
    deployments
}

/// Other combinations of values with which the charts may be installed. `units` are the combinations that are planned.
pub(super) fn of_charts(search: &Search, units: &[Unit]) -> Vec<PossibleDeployment> {
    let mut deployments = Vec::new();
    let variants = search
        .unclaimed
        .iter()
        .filter(|it| variant_name(it).is_some());
    for folder in BTreeSet::from_iter(variants.map(|it| path::parent(it))) {
        if search.files.is_chart(folder) {
            let mut all = search.found.units.iter().chain(units);
            let installer =
                all.find(|it| it.path == folder && matches!(it.recipe, Recipe::Helm(_)));
            if installer.is_none_or(Unit::is_from_layout) {
                deployments.extend(other_values(search, folder, installer.is_some()));
            }
        }
    }
    deployments
}

/// A chart with files `values-NAME.yaml` is planned once with each, unless it is only a dependency of another.
fn other_values(search: &Search, folder: &str, is_planned: bool) -> Vec<PossibleDeployment> {
    let chart = Chart::read(search.files, folder);
    let name = search.files.relative_path(folder);
    let deployment = |file: &str, values: &[&String], how: &str| PossibleDeployment {
        unplanned_item: UnplannedItem::new(
            file,
            format!("the chart {name} may be installed {how}"),
            LIST_REMEDY,
        ),
        path: folder.to_owned(),
        recipes: vec![Recipe::Helm(chart_recipe(search, &chart, values))],
        basis: Basis::Guess,
    };
    let (mut layers, own): (Vec<_>, Vec<_>) = variants_of(search, folder)
        .into_iter()
        .partition(|it| is_partial_values_file(it));
    layers.retain(|it| !matches!(variant_name(it), Some("example" | "sample")));
    let how = if is_planned {
        "with several values files at once"
    } else {
        "on its own, with this file"
    };
    let mut deployments = Vec::new();
    for file in own.iter().filter(|_| !is_planned || !layers.is_empty()) {
        deployments.push(deployment(file, &[&layers[..], &[*file]].concat(), how));
    }
    let is_before_production = |file: &&String| {
        are_different(
            &stages_in(path::file_name(file)),
            &BTreeSet::from([PRODUCTION]),
        )
    };
    if is_planned && layers.is_empty() && own.iter().all(is_before_production) {
        let how = "with its defaults alone, since no values file is for production";
        deployments.push(deployment(&path::join(folder, "Chart.yaml"), &[], how));
    }
    deployments
}

/// An overlay for one stage may use another stage's overlay as its base. That one is probably deployed too.
pub(super) fn of_overlay(unit: &Unit) -> Vec<PossibleDeployment> {
    let Recipe::Kustomize(recipe) = &unit.recipe else {
        return Vec::new();
    };
    let own = stages_in(&unit.path);
    let deployment = |folder: &String| {
        let file = kustomization_in(&unit.files, folder)?;
        let reason = format!(
            "it may be deployed itself, and is planned only as a part of {}",
            unit.name
        );
        let mut recipe = recipe.clone();
        recipe.folder.clone_from(folder);
        Some(PossibleDeployment {
            unplanned_item: UnplannedItem::new(
                &file,
                reason,
                "to plan it too, list the environments in knplan.yaml",
            ),
            path: folder.clone(),
            recipes: vec![Recipe::Kustomize(recipe)],
            basis: Basis::Guess,
        })
    };
    let folders = unit.inputs.kustomization_folders.iter();
    let others = folders.filter(|it| are_different(&own, &stages_in(path::file_name(it))));
    others.filter_map(deployment).collect()
}
