//! The units that nothing declares, found from the *layout* of the repository alone: top-level kustomizations, charts,
//! and plain files.

use std::collections::{BTreeMap, BTreeSet};

use super::chart::{chart_recipe, variants_of};
use super::possible;
use super::search::Search;
use crate::input::{ContentHints, is_for_serving, path};
use crate::kube::Manifest;
use crate::workspace::inputs::{
    Chart, Inputs, chart_inputs, has_kustomization_name, included_folders, kustomization_in,
    variant_name,
};
use crate::workspace::unit::{KustomizeRecipe, Recipe, Unit};
use crate::workspace::{undeployable, unused};

pub(super) fn add_units(search: &mut Search) {
    for unit in kustomizations(search) {
        search
            .found
            .possible_deployments
            .extend(possible::of_overlay(&unit));
        search.add(unit);
    }
    let charts = charts(search);
    let deployments = possible::of_charts(search, &charts);
    search.found.possible_deployments.extend(deployments);
    for unit in charts {
        search.add(unit);
    }
    // Other objects matter only if there are Knative objects too, and a large repository has thousands of files of
    // them.
    let matters = |hints: ContentHints| {
        hints.mentions_knative
            || hints.makes_services
            || hints.may_be_settings
            || hints.defines_cluster_objects
            || hints.has_eventing
            || hints.names_config_map
            || hints.defines_policies
            || hints.has_gitops_objects()
    };
    let mut plain = plain_files(search, matters);
    let stands_apart =
        search.environment.is_everything() && search.environment.run_options.live.is_none();
    if !stands_apart
        || plain
            .iter()
            .map(|file| search.files.hints(file))
            .any(|hints| hints.mentions_knative || hints.has_eventing)
    {
        plain = plain_files(search, |_| true);
    }
    for file in plain {
        let recipe = Recipe::FoundFiles(vec![file.clone()]);
        let mut unit = search.unit(recipe, &file, &file);
        let mut unplanned_item = None;
        if unit.hints.makes_services && !unit.hints.defines_knative() {
            unplanned_item = Some(unused::unplanned_item(search.files, &file));
        } else if unit.may_hold_knative()
            && let Ok(built) = search.builder.build(&unit, false)
        {
            if unit.hints.defines_knative() {
                unplanned_item = undeployable::unplanned_file(search.files, &file, &built.input);
            }
            let objects = built.input.manifests.iter().map(|it| unit.in_namespace(it));
            unit.objects = objects.filter(is_for_serving).collect();
        }
        match unplanned_item {
            Some(unplanned_item) => search.leave_out(&file, unplanned_item),
            None => search.add(unit),
        }
    }
}

/// The unclaimed kustomizations that no other includes. Of several that include each other, the first.
pub(super) fn kustomizations(search: &Search) -> Vec<Unit> {
    let files = search.files;
    let mut found = BTreeMap::new();
    for file in search
        .unclaimed
        .iter()
        .filter(|file| has_kustomization_name(file))
    {
        let folder = path::parent(file);
        let is_component = files
            .value(file)
            .is_some_and(|body| body["kind"].str() == "Component");
        let is_its_own = kustomization_in(files, folder).as_ref() == Some(file);
        if is_its_own
            && !is_component
            && search.files.chart_with_template(file).is_none()
            && files.tree.node(file).is_some()
        {
            found.insert(folder, file);
        }
    }
    let included: BTreeSet<String> = found
        .values()
        .flat_map(|file| included_folders(files, file))
        .collect();
    let (inner, outer): (Vec<_>, Vec<_>) = found
        .into_iter()
        .partition(|(folder, _)| included.contains(*folder));

    let mut units = Vec::new();
    let mut covered = BTreeSet::new();
    for (folder, file) in outer.into_iter().chain(inner) {
        if covered.contains(file) {
            continue;
        }
        let recipe = Recipe::Kustomize(KustomizeRecipe {
            folder: folder.to_owned(),
            edited: None,
            arguments: search.environment.run_options.kustomize_args.clone(),
            guesses_restrictions: true,
        });
        let mut unit = search.unit(recipe, folder, file);
        unit.environment = Some(files.relative_path(folder));
        covered.extend(unit.inputs.files.keys().cloned());
        units.push(unit);
    }
    // A kustomization that only a component includes looked top-level above, because components were skipped. It shows
    // now as an input of another unit.
    let mut users: BTreeMap<String, usize> =
        units.iter().map(|it| (it.declared_in.clone(), 0)).collect();
    for file in units.iter().flat_map(|unit| unit.inputs.paths()) {
        if let Some(count) = users.get_mut(file) {
            *count += 1;
        }
    }
    units.retain(|unit| users[&unit.declared_in] <= 1);
    units
}

/// The unclaimed charts that no other depends on: once with each of their values files, or else with their defaults.
pub(super) fn charts(search: &Search) -> Vec<Unit> {
    let files = search.files;
    let is_a_chart =
        |file: &&String| path::file_name(file) == "Chart.yaml" && files.tree.is_file("", file);
    let chart_files: Vec<&String> = search.unclaimed.iter().filter(is_a_chart).collect();
    let mut dependencies = BTreeSet::new();
    for file in &chart_files {
        let mut inputs = Inputs::default();
        chart_inputs(files, path::parent(file), &mut inputs);
        dependencies.extend(inputs.files.into_keys().filter(|input| input != *file));
    }
    let mut units = Vec::new();
    for file in chart_files
        .into_iter()
        .filter(|file| !dependencies.contains(*file))
    {
        let chart = Chart::read(files, path::parent(file));
        if chart.metadata["type"].str() == "library" {
            continue;
        }
        let variants = variants_of(search, &chart.folder);
        if variants.is_empty() {
            units.push(chart_unit(search, &chart, None));
        }
        units.extend(
            variants
                .into_iter()
                .map(|values| chart_unit(search, &chart, Some(values))),
        );
    }
    units
}

/// The unclaimed YAML and JSON files that pass `is_wanted`, and that may be applied as they are.
pub(super) fn plain_files(
    search: &Search,
    is_wanted: impl Fn(ContentHints) -> bool,
) -> Vec<String> {
    let mut plain = Vec::new();
    for file in search
        .unclaimed
        .iter()
        .filter(|file| path::is_manifest(file))
    {
        let hints = search.files.hints(file);
        if !is_wanted(hints) {
            continue;
        }
        // A file under a kustomization that does not list it is never applied. It may be an unused patch.
        let kustomization =
            path::ancestors(file).find(|it| search.kustomization_folders.contains(*it));
        let is_applied =
            kustomization.is_none_or(|folder| is_applied_by_hand(search, file, folder));
        if is_applied && search.files.chart_with_template(file).is_none() {
            plain.push(file.clone());
        }
    }
    plain
}

/// An Application that the kustomization above it does not list may just be switched off. It is assumed to be applied
/// by hand if it deploys that same kustomization, or if it is in a subfolder and the kustomization is at the top of the
/// repository.
fn is_applied_by_hand(search: &Search, file: &str, kustomization: &str) -> bool {
    let hints = search.files.hints(file);
    if !hints.declares_units || hints.defines_knative() {
        return false;
    }
    let deploys_it = |object: &Manifest| {
        let relative = object.body["spec"]["source"]["path"].as_str();
        relative.is_some_and(|relative| path::join("", relative) == kustomization)
    };
    let is_apart = kustomization.is_empty() && !path::parent(file).is_empty();
    is_apart || search.files.manifests(file).iter().any(deploys_it)
}

fn chart_unit(search: &Search, chart: &Chart, values: Option<&String>) -> Unit {
    let files = search.files;
    let recipe = Recipe::Helm(chart_recipe(search, chart, values.as_slice()));
    let declared_in = values
        .cloned()
        .unwrap_or_else(|| path::join(&chart.folder, "Chart.yaml"));
    let mut unit = search.unit(recipe, &chart.folder, &declared_in);
    let variant = values
        .and_then(|file| variant_name(file))
        .unwrap_or_default();
    unit.id = format!("chart {declared_in}");
    unit.name = files.relative_path(&path::join(&chart.folder, variant));
    unit.environment = Some(unit.name.clone());
    unit
}
