//! Other deployments that may exist, besides the units: a chart with other values, or an overlay that is also a base.
//! They are not planned, but they are built to find out whether a change affects them.

use std::collections::BTreeSet;

use super::chart::{chart_recipe, variants_of};
use super::found::{Basis, PossibleDeployment};
use super::search::Search;
use crate::input::path;
use crate::workspace::inputs::{
    PathPatterns, files_named, is_partial_values_file, kustomization_in, variant_name,
};
use crate::workspace::stages::{PRODUCTION, are_different, stages_in};
use crate::workspace::unit::{Recipe, Unit, Values};
use crate::workspace::unplanned::Unplanned;

const LIST_REMEDY: &str =
    "to say what is installed with which values, list the environments in knplan.yaml";

/// Adds one for each chart that a release which cannot be planned may install.
pub(super) fn add_release(search: &mut Search, paths: &PathPatterns, mut item: Unplanned) {
    let (files, inline) = (search.files, &paths.inline);
    // Each chart gets a copy of the item, and its own inputs later.
    (item.inputs, item.paths) = (Vec::new(), PathPatterns::default());
    let basis = match inline.is_partial || paths.files.iter().any(|it| it == "*") {
        true => Basis::UnknownValues,
        false => Basis::Declared,
    };
    let folders = paths.matching_folders(files).into_iter();
    for path in folders.filter(|it| files.is_chart(it)) {
        let within = BTreeSet::from([path.clone()]);
        let patterns = paths.files.iter().filter(|_| basis == Basis::Declared);
        let mut layers = Vec::from_iter(patterns.map(|it| files_named(it, files, &within)));
        layers.retain(|it| !it.is_empty());
        // Which files go together is not known. Each is tried at least once.
        let mut recipes = Vec::new();
        for index in 0..layers.iter().map(Vec::len).max().unwrap_or(1) {
            let named = Vec::from_iter(layers.iter().map(|it| &it[index % it.len()]));
            let mut recipe = chart_recipe(search, &path, &named);
            recipe
                .values
                .extend(inline.texts.iter().cloned().map(Values::Text));
            recipe.arguments.clone_from(&inline.arguments);
            recipes.push(Recipe::Helm(recipe));
        }
        search.found.possible.push(PossibleDeployment {
            item: item.clone(),
            path,
            recipes,
            basis,
        });
    }
}

/// Other combinations of values with which the charts may be installed. `units` are the combinations that are planned.
pub(super) fn add_charts(search: &mut Search, units: &[Unit]) {
    let variants = search
        .unclaimed
        .iter()
        .filter(|it| variant_name(it).is_some());
    let folders = BTreeSet::from_iter(variants.map(|it| path::parent(it)));
    for folder in folders.into_iter().filter(|it| search.files.is_chart(it)) {
        let mut all = search.found.units.iter().chain(units);
        let installer = all.find(|it| it.path == folder && it.is_chart());
        if installer.is_none_or(Unit::is_from_layout) {
            let others = other_values(search, folder, installer.is_some());
            search.found.possible.extend(others);
        }
    }
}

fn guess(item: Unplanned, folder: &str, recipe: Recipe) -> PossibleDeployment {
    PossibleDeployment {
        item,
        path: folder.to_owned(),
        recipes: vec![recipe],
        basis: Basis::Guess,
    }
}

/// A chart with files `values-NAME.yaml` is planned once with each, unless it is only a dependency of another.
fn other_values(search: &Search, folder: &str, is_planned: bool) -> Vec<PossibleDeployment> {
    let name = search.files.relative_path(folder);
    let mut deployments = Vec::new();
    let mut add = |file: &str, values: &[&String], how: &str| {
        let reason = format!("the chart {name} may be installed {how}");
        let item = Unplanned::new(file, reason, LIST_REMEDY);
        let recipe = Recipe::Helm(chart_recipe(search, folder, values));
        deployments.push(guess(item, folder, recipe));
    };
    let variants = variants_of(search, folder).into_iter();
    let (mut layers, own): (Vec<_>, Vec<_>) = variants.partition(|it| is_partial_values_file(it));
    layers.retain(|it| !matches!(variant_name(it), Some("example" | "sample")));
    let how = match is_planned {
        true => "with several values files at once",
        false => "on its own, with this file",
    };
    for file in own.iter().filter(|_| !is_planned || !layers.is_empty()) {
        add(file, &[&layers[..], &[*file]].concat(), how);
    }
    let production = BTreeSet::from([PRODUCTION]);
    let is_earlier = |it: &&String| are_different(&stages_in(path::file_name(it)), &production);
    if is_planned && layers.is_empty() && own.iter().all(is_earlier) {
        let how = "with its defaults alone, since no values file is for production";
        add(&path::join(folder, "Chart.yaml"), &[], how);
    }
    deployments
}

/// An overlay for one stage may use another stage's overlay as its base. That one is probably deployed too.
pub(super) fn add_bases(search: &mut Search, overlay: &Unit) {
    let (own, name) = (stages_in(&overlay.path), &overlay.name);
    for folder in &overlay.inputs.kustomization_folders {
        if are_different(&own, &stages_in(path::file_name(folder)))
            && let Some(file) = kustomization_in(search.files, folder)
        {
            let reason =
                format!("it may be deployed itself, and is planned only as a part of {name}");
            let remedy = "to plan it too, list the environments in knplan.yaml";
            let item = Unplanned::new(&file, reason, remedy);
            let recipe = search.kustomize(folder, true);
            search.found.possible.push(guess(item, folder, recipe));
        }
    }
}
