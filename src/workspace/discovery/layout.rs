//! The units that nothing declares, found from the *layout* of the repository alone: top-level kustomizations, charts,
//! and plain files.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::chart::{chart_recipe, variants_of};
use super::possible;
use super::search::Search;
use crate::input::{ContentHints, is_for_serving, path};
use crate::kube::Manifest;
use crate::workspace::inputs::{
    Inputs, has_kustomization_name, included_folders, is_component, kustomization_in, variant_name,
};
use crate::workspace::unit::{Recipe, Unit};
use crate::workspace::unplanned::{Unplanned, undeployable, unused};

pub(super) fn add_units(search: &mut Search) {
    for unit in kustomizations(search) {
        possible::add_bases(search, &unit);
        search.add(unit);
    }
    let charts = charts(search);
    possible::add_charts(search, &charts);
    charts.into_iter().for_each(|unit| search.add(unit));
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
    let (files, environment) = (search.files, search.environment);
    let mut plain = plain_files(search, matters);
    let stands_apart = environment.is_everything() && environment.options.live.is_none();
    let mut hints = plain.iter().map(|file| files.hints(file));
    if !stands_apart || hints.any(|it| it.mentions_knative || it.has_eventing) {
        plain = plain_files(search, |_| true);
    }
    for file in plain {
        match plain_unit(search, &file) {
            Ok(unit) => search.add(unit),
            Err(item) => {
                search.unclaimed.remove(&file);
                search.found.unplanned.push(*item);
            }
        }
    }
}

fn plain_unit(search: &Search, file: &str) -> Result<Unit, Box<Unplanned>> {
    let mut unit = search.unit(Recipe::FoundFiles(vec![file.to_owned()]), file, file);
    if unit.hints.makes_services && !unit.hints.defines_knative() {
        return Err(unused::unplanned_file(search.files, file).into());
    }
    if unit.may_hold_knative()
        && let Ok(built) = search.builder.build(&unit, false)
    {
        if unit.hints.defines_knative()
            && let Some(item) = undeployable::unplanned_file(search.files, file, &built.input)
        {
            return Err(item.into());
        }
        let objects = built.objects().map(|it| unit.in_namespace(it));
        unit.objects = objects.filter(is_for_serving).collect();
    }
    Ok(unit)
}

/// The unclaimed kustomizations that no other includes. Of several that include each other, the first.
pub(super) fn kustomizations(search: &Search) -> Vec<Unit> {
    let files = search.files;
    let mut found = BTreeMap::new();
    for file in search
        .unclaimed
        .iter()
        .filter(|it| has_kustomization_name(it))
    {
        let folder = path::parent(file);
        if kustomization_in(files, folder).as_ref() == Some(file)
            && !is_component(&files.value(file))
            && files.chart_with_template(file).is_none()
        {
            found.insert(folder, file);
        }
    }
    let included = FxHashSet::from_iter(found.values().flat_map(|it| included_folders(files, it)));
    let mut outer_first = Vec::from_iter(found);
    outer_first.sort_by_key(|(folder, _)| included.contains(*folder));

    let mut units = Vec::new();
    let mut readers: FxHashMap<String, usize> = FxHashMap::default();
    for (folder, file) in outer_first {
        if !readers.contains_key(file) {
            let mut unit = search.unit(search.kustomize(folder, true), folder, file);
            unit.environment = Some(unit.name.clone());
            for input in unit.inputs.kustomizations() {
                *readers.entry(input.to_owned()).or_default() += 1;
            }
            units.push(unit);
        }
    }
    // A kustomization that only a component includes looked top-level above, because components were skipped. It shows
    // now as an input of another unit.
    units.retain(|unit| readers.get(&unit.declared_in).is_none_or(|it| *it == 1));
    units
}

/// The unclaimed charts that no other depends on: once with each of their values files, or else with their defaults.
pub(super) fn charts(search: &Search) -> Vec<Unit> {
    let files = search.files;
    let is_a_chart = |file: &&String| path::file_name(file) == "Chart.yaml" && files.is_file(file);
    let mut chart_files: Vec<&String> = search.unclaimed.iter().filter(is_a_chart).collect();
    let mut dependencies = FxHashSet::default();
    for file in &chart_files {
        let inputs = Inputs::of_chart(files, path::parent(file));
        dependencies.extend(inputs.files.into_keys().filter(|input| input != *file));
    }
    let is_library = |file| files.value(file)["type"].str() == "library";
    chart_files.retain(|file| !dependencies.contains(*file) && !is_library(file));
    let mut units = Vec::new();
    for file in chart_files {
        let folder = path::parent(file);
        let variants = variants_of(search, folder);
        if variants.is_empty() {
            units.push(chart_unit(search, file, &[]));
        }
        units.extend(variants.iter().map(|it| chart_unit(search, it, &[it])));
    }
    units
}

/// The unclaimed YAML and JSON files that pass `is_wanted`, and that may be applied as they are.
pub(super) fn plain_files(search: &Search, is_wanted: fn(ContentHints) -> bool) -> Vec<String> {
    let is_plain = |file: &&String| {
        // A file under a kustomization that does not list it is never applied. It may be an unused patch.
        let is_applied = |folder| is_applied_by_hand(search, file, folder);
        path::is_manifest(file)
            && is_wanted(search.files.hints(file))
            && search.kustomization_around(file).is_none_or(is_applied)
            && search.files.chart_with_template(file).is_none()
    };
    search.unclaimed.iter().filter(is_plain).cloned().collect()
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

/// `declared_in` is beside `Chart.yaml`, or is that file.
fn chart_unit(search: &Search, declared_in: &str, values: &[&String]) -> Unit {
    let folder = path::parent(declared_in);
    let recipe = Recipe::Helm(chart_recipe(search, folder, values));
    let mut unit = search.unit(recipe, folder, declared_in);
    let variant = variant_name(declared_in).unwrap_or_default();
    unit.id = format!("chart {declared_in}");
    unit.name = search.files.relative_path(&path::join(folder, variant));
    unit.environment = Some(unit.name.clone());
    unit
}
