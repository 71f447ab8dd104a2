//! Files that have no Knative object themselves, and that a tool which knplan does not run may use to make one.
//!
//! They are no news while they stay as they are. When one changes, nobody can say that nothing has.

use std::collections::BTreeSet;

use super::search::Search;
use crate::input::path;
use crate::workspace::argo;
use crate::workspace::declared::title;
use crate::workspace::inputs::Files;
use crate::workspace::ledger::Omission;
use crate::workspace::unit::{Recipe, Unit};

pub(super) fn omissions(search: &Search) -> Vec<Omission> {
    let found = &search.files_found;
    let is_found_chart = |unit: &&Unit| {
        matches!(unit.recipe, Recipe::Helm(_)) && unit.is_from_layout() && unit.shows_knative()
    };
    let charts: BTreeSet<&str> = search
        .found
        .units
        .iter()
        .filter(is_found_chart)
        .map(|unit| unit.path.as_str())
        .collect();
    let mut omissions = Vec::new();
    for file in found {
        let signs = search.files.signs(file);
        if signs.defines_knative() {
            continue;
        }
        if signs.is_for_ytt {
            omissions.extend(for_ytt(search, file, found));
        } else if file.contains("helmfile") {
            omissions.extend(for_helmfile(search, file, &charts));
        } else if path::file_name(file).starts_with("skaffold") {
            omissions.extend(for_skaffold(search, file, &charts));
        } else if path::file_name(file) == "fleet.yaml" {
            omissions.extend(for_fleet(search, file));
        } else if path::file_name(file).starts_with(".argocd-source") {
            omissions.extend(for_argo_overrides(search, file));
        } else if let Some(chart) = path::ancestors(file).find(|folder| charts.contains(folder)) {
            omissions.extend(for_chart(search, file, chart));
        } else if file.contains("values") && !search.found.used.contains(file) {
            let mut charts = charts.iter();
            let chart = charts.find(|chart| fits_from_outside(search.files, file, chart));
            omissions.extend(chart.and_then(|chart| for_chart(search, file, chart)));
        } else if signs.declares_units {
            omissions.extend(for_resource_set(search, file));
        }
    }
    omissions.extend(for_absent_variables(search));
    omissions
        .into_iter()
        .map(Omission::only_if_changed)
        .collect()
}

/// ytt's data values and overlays are kept with its templates, or in a folder beside theirs.
fn for_ytt(search: &Search, file: &str, found: &[String]) -> Option<Omission> {
    let around = path::parent(path::parent(file));
    let mut neighbours = found.iter().filter(|other| path::is_within(other, around));
    neighbours
        .any(|other| search.files.signs(other).defines_knative())
        .then(|| {
            let remedy = "pipe the output of `ytt` to `knplan check -`";
            Omission::new(
                file,
                "ytt may fill in or patch Knative objects with it",
                remedy,
            )
        })
}

/// Its inputs are the files that it names.
fn for_helmfile(search: &Search, file: &str, charts: &BTreeSet<&str>) -> Option<Omission> {
    let tree = &search.files.tree;
    let paths = paths_in(search.files, file);
    let chart = paths
        .iter()
        .find(|it| charts.contains(it.as_str()) && *it != path::parent(file))?;
    let reason = format!(
        "helmfile installs {} with values that knplan does not read",
        search.files.way_to(chart)
    );
    let mut inputs: Vec<String> = paths
        .iter()
        .filter(|it| tree.is_listed(it) && tree.is_file("", it))
        .cloned()
        .collect();
    inputs.push(file.to_owned());
    let remedy = "pipe the output of `helmfile template` to `knplan check -`";
    Some(Omission::new(file, reason, remedy).with_inputs(inputs))
}

/// The values files that it names speak for themselves, so only those that it sets itself count.
fn for_skaffold(search: &Search, file: &str, charts: &BTreeSet<&str>) -> Option<Omission> {
    let text = search.files.text(file);
    if !text.contains("setValue") && !text.contains("overrides:") {
        return None;
    }
    let paths = paths_in(search.files, file);
    let chart = paths.iter().find(|it| charts.contains(it.as_str()))?;
    let reason = format!(
        "skaffold installs {} with values that knplan does not read",
        search.files.way_to(chart)
    );
    let remedy = "pipe the output of `skaffold render` to `knplan check -`";
    Some(Omission::new(file, reason, remedy))
}

/// The first of these folders that has a unit with Knative in it, as messages call it.
fn knative_folder<'a>(
    search: &Search,
    folders: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    let units = &search.found.units;
    let has_knative = |folder: &&str| {
        let mut within = units.iter().filter(|it| path::is_within(&it.path, folder));
        within.any(Unit::shows_knative)
    };
    let folder = folders.into_iter().find(has_knative)?;
    Some(search.files.way_to(folder))
}

/// Rancher's Fleet deploys the folder that the file is in, or a chart that it names.
fn for_fleet(search: &Search, file: &str) -> Option<Omission> {
    let options = search.files.value(file)?;
    let is_fleets = [
        "helm",
        "kustomize",
        "targetCustomizations",
        "defaultNamespace",
    ]
    .iter()
    .any(|key| options.map().contains(key));
    if !is_fleets {
        return None;
    }
    let own = path::parent(file);
    let chart = path::join(own, options["helm"]["chart"].str());
    let folder = knative_folder(search, [chart.as_str(), own])?;
    let reason = format!("Fleet deploys {folder} with options that knplan does not read");
    let remedy =
        "to check it, pipe the output of `helm template` with those values to `knplan check -`";
    Some(Omission::new(file, reason, remedy))
}

/// The image updater writes these for an Application that may be elsewhere, or made by a generator that is not run.
fn for_argo_overrides(search: &Search, file: &str) -> Option<Omission> {
    if search.found.used.contains(file) {
        return None;
    }
    let folder = knative_folder(search, [path::parent(file)])?;
    let reason = format!("it overrides {folder} for an Application that is not known here");
    Some(Omission::new(file, reason, argo::PIPE_IT))
}

/// The Flux Operator makes Kustomizations and HelmReleases of a ResourceSet's templates.
fn for_resource_set(search: &Search, file: &str) -> Option<Omission> {
    let manifests = search.files.manifests(file);
    let mut folders = Vec::new();
    for set in manifests
        .iter()
        .filter(|it| it.body["kind"].str() == "ResourceSet")
    {
        for resource in set.body["spec"]["resources"].items() {
            let spec = &resource["spec"];
            let way = spec["path"]
                .as_str()
                .or(spec["chart"]["spec"]["chart"].as_str());
            // `<<` starts a template's action.
            folders.extend(way.map(|way| match way.split_once("<<") {
                Some((fixed, _)) => path::join("", path::parent(fixed)),
                None => path::join("", way),
            }));
        }
    }
    let folder = knative_folder(search, folders.iter().map(String::as_str))?;
    let reason = format!("its ResourceSet deploys {folder} with inputs that knplan does not read");
    let remedy = "review it by hand; the folder is planned as it stands";
    Some(Omission::new(file, reason, remedy))
}

/// A ConfigMap or a Secret that is applied by hand may be the one that a Kustomization takes its variables from.
fn for_absent_variables(search: &Search) -> Vec<Omission> {
    let mut wanted = BTreeSet::new();
    for unit in search.found.units.iter().filter(|it| it.may_hold_knative()) {
        let absent = unit.declaration().map(|it| &it.post_build.absent_sources);
        wanted.extend(absent.into_iter().flatten().map(|(source, _)| source));
    }
    let mut omissions = Vec::new();
    if wanted.is_empty() {
        return omissions;
    }
    let declared = search
        .found
        .units
        .iter()
        .filter(|it| it.declaration().is_some());
    let deployed: BTreeSet<&str> = declared.flat_map(|unit| unit.inputs.paths()).collect();
    for file in search
        .files_found
        .iter()
        .filter(|it| !deployed.contains(it.as_str()))
    {
        let signs = search.files.signs(file);
        if !signs.defines_config_map && !signs.holds_secret {
            continue;
        }
        let manifests = search.files.manifests(file);
        if let Some(source) = manifests.iter().map(title).find(|it| wanted.contains(it)) {
            let reason = format!(
                "Flux may take variables from {source}, and nothing here says in which cluster"
            );
            let remedy =
                "move it beside the Kustomization that uses it, or have a Kustomization deploy it";
            omissions.push(Omission::new(file, reason, remedy));
        }
    }
    omissions
}

/// Each word of a file, taken for a path from its folder.
fn paths_in(files: &Files, file: &str) -> BTreeSet<String> {
    let text = files.text(file);
    let words = text.split(|it: char| {
        it.is_whitespace() || matches!(it, '"' | '\'' | ',' | '[' | ']' | '{' | '}')
    });
    let words = words.filter(|word| !word.is_empty());
    words
        .map(|word| path::join(path::parent(file), word))
        .collect()
}

/// Whether a file that is no chart's own lies near this chart or names it, and has only keys of its values.
fn fits_from_outside(files: &Files, file: &str, chart: &str) -> bool {
    let is_near =
        path::is_within(file, path::parent(chart)) || file.contains(path::file_name(chart));
    if !is_near || path::ancestors(file).any(|it| files.tree.is_file(it, "Chart.yaml")) {
        return false;
    }
    let values = files.value(file).unwrap_or_default();
    let defaults = files.value(&path::join(chart, "values.yaml"));
    let defaults = defaults.unwrap_or_default();
    !values.is_empty() && values.map().keys().all(|key| defaults.map().contains(key))
}

/// Such as `values/prod.yaml`, or `ci/test-values.yaml`.
fn for_chart(search: &Search, file: &str, chart: &str) -> Option<Omission> {
    let is_input = |unit: &Unit| !unit.is_plain() && unit.inputs.files.contains_key(file);
    let looks_like_values = path::has_extension(file, &["yaml", "yml"])
        && (path::way_between(chart, file).contains("values") || !chart.is_empty())
        && search
            .files
            .value(file)
            .is_some_and(|body| body.is_map() && !body["kind"].exists());
    if !looks_like_values || search.found.units.iter().any(is_input) {
        return None;
    }
    Some(unused_values(search.files, file, chart))
}

pub(in crate::workspace) fn unused_values(files: &Files, file: &str, chart: &str) -> Omission {
    let reason = format!(
        "it may hold values for the chart {}, which is planned without it",
        files.way_to(chart)
    );
    let remedy =
        "call it `values-NAME.yaml` beside `Chart.yaml`, or list it under `helm` in knplan.yaml";
    Omission::new(file, reason, remedy)
}
