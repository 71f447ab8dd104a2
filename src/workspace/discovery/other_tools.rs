//! Files with no Knative object of their own, from which a tool that knplan does not run may make one.
//!
//! They are reported only when they change, because knplan then cannot claim that the change has no effect.

use std::collections::BTreeSet;

use super::search::Search;
use crate::input::{is_knative_address, path};
use crate::workspace::argo;
use crate::workspace::declared::{jsonnet_imports, title};
use crate::workspace::inputs::Files;
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::undeployable::BUILD_REMEDY;
use crate::workspace::unit::Unit;

pub(super) fn unplanned_items(search: &Search) -> Vec<UnplannedItem> {
    let units = search.found.units.iter();
    let charts = units.filter(|unit| unit.is_undeclared_chart() && unit.shows_knative());
    let charts: BTreeSet<&str> = charts.map(|unit| unit.path.as_str()).collect();
    let mut unplanned_items = Vec::new();
    for file in &search.found.files {
        let hints = search.files.hints(file);
        unplanned_items.extend(match path::file_name(file) {
            _ if hints.defines_knative() => None,
            _ if hints.is_for_ytt => for_ytt(search, file),
            _ if file.contains("helmfile") => for_helmfile(search, file, &charts)
                .or_else(|| for_knative_releases(search.files, file)),
            name if name.starts_with("skaffold") => for_skaffold(search, file, &charts),
            name if name.starts_with(".argocd-source") => for_argo_overrides(search, file),
            "fleet.yaml" => for_fleet(search, file),
            _ if hints.declares_units => for_resource_set(search, file),
            _ => None,
        });
    }
    unplanned_items.extend(for_absent_variables(search));
    unplanned_items
        .into_iter()
        .map(UnplannedItem::only_if_changed)
        .collect()
}

/// A template and the files that it names, directly or not. Jsonnet and CUE also take values from the files that import
/// them or share their folder.
pub(super) fn template_inputs(search: &Search, template: &str) -> Vec<String> {
    if path::is_manifest(template) {
        return vec![template.to_owned()];
    }
    let mut inputs = BTreeSet::from([template]);
    let files = search.files;
    let others = || search.found.files.iter().map(String::as_str);
    let is_jsonnet = |file: &str| path::has_extension(file, &["jsonnet", "libsonnet"]);
    let names = |text: &str, file: &str| {
        ["\"", "'"].iter().any(|quote| {
            let name = path::file_name(file);
            text.contains(&format!("{quote}{name}{quote}"))
                || text.contains(&format!("/{name}{quote}"))
        })
    };
    if path::has_extension(template, &["cue"]) {
        let is_in_its_package =
            |it: &&str| it.ends_with(".cue") && path::is_within(template, path::parent(it));
        inputs.extend(others().filter(is_in_its_package));
    }
    let mut pending = Vec::from_iter(is_jsonnet(template).then_some(template));
    while let Some(imported) = pending.pop() {
        let importers = others().filter(|it| is_jsonnet(it) && names(&files.text(it), imported));
        pending.extend(importers.filter(|it| inputs.insert(it)));
    }
    pending.extend(&inputs);
    while let Some(importer) = pending.pop() {
        let text = files.text(importer);
        let imported = others().filter(|it| text.contains(path::file_name(it)) && names(&text, it));
        pending.extend(imported.filter(|it| inputs.insert(it) && !path::is_manifest(it)));
    }
    let programs = inputs.iter().filter(|it| is_jsonnet(it));
    let mut all = BTreeSet::from_iter(programs.flat_map(|it| jsonnet_imports(files, it)));
    all.extend(inputs.into_iter().map(String::from));
    Vec::from_iter(all)
}

/// ytt's data values and overlays are kept with its templates, or in a folder beside theirs.
fn for_ytt(search: &Search, file: &str) -> Option<UnplannedItem> {
    let around = path::parent(path::parent(file));
    let mut neighbours = search
        .found
        .files
        .iter()
        .filter(|other| path::is_within(other, around));
    neighbours
        .any(|other| search.files.hints(other).defines_knative())
        .then(|| {
            UnplannedItem::new(
                file,
                "ytt may fill in or patch Knative objects with it",
                BUILD_REMEDY,
            )
        })
}

/// A helmfile that installs one of `charts`. Its inputs are the files that it names.
fn for_helmfile(search: &Search, file: &str, charts: &BTreeSet<&str>) -> Option<UnplannedItem> {
    let tree = &search.files.tree;
    let paths = paths_in(search.files, file);
    let chart = paths
        .iter()
        .find(|it| charts.contains(it.as_str()) && *it != path::parent(file))?;
    let reason = format!(
        "helmfile installs {} with values that knplan does not read",
        search.files.relative_path(chart)
    );
    let mut inputs: Vec<String> = paths
        .iter()
        .filter(|it| tree.is_listed(it) && tree.is_file("", it))
        .cloned()
        .collect();
    inputs.push(file.to_owned());
    for release in super::helmfile::releases(search.files, file) {
        let folders = release.matching_folders(search.files);
        if release.folders.is_empty() || folders.iter().any(|it| charts.contains(it.as_str())) {
            inputs.extend(release.named_files(search.files, &folders));
        }
    }
    Some(UnplannedItem::new(file, reason, BUILD_REMEDY).with_inputs(inputs))
}

/// The releases of a helmfile that have Knative in their name or chart. The file is often a template, so it is read as
/// text.
fn for_knative_releases(files: &Files, file: &str) -> Option<UnplannedItem> {
    let text = files.text(file);
    let (_, list) = text.split_once("releases:")?;
    let (before, _) = list.split_once("- ")?;
    let start = format!("\n{}- ", before.rsplit('\n').next()?);
    let has_sign = |line: &str| {
        let line = line.split('#').next().unwrap_or_default();
        let mut values = ["chart:", "name:"]
            .into_iter()
            .filter_map(|key| line.split_once(key));
        values.any(|(_, value)| is_knative_address(value))
    };
    let evidence = String::from_iter(list.split(&start).filter(|it| it.lines().any(has_sign)));
    if evidence.is_empty() {
        return None;
    }
    let reason =
        "helmfile installs a release that is named for Knative, which knplan does not build";
    let is_match =
        |it: &String| files.tree.is_file("", it) && evidence.contains(path::file_name(it));
    let inputs = paths_in(files, file).into_iter().filter(is_match).collect();
    Some(UnplannedItem::new(file, reason, BUILD_REMEDY).with_fingerprint(evidence, inputs))
}

/// Only the values that skaffold sets inline count here. A change to a values file is noticed in any case.
fn for_skaffold(search: &Search, file: &str, charts: &BTreeSet<&str>) -> Option<UnplannedItem> {
    let text = search.files.text(file);
    if !text.contains("setValue") && !text.contains("overrides:") {
        return None;
    }
    let paths = paths_in(search.files, file);
    let chart = paths.iter().find(|it| charts.contains(it.as_str()))?;
    let reason = format!(
        "skaffold installs {} with values that knplan does not read",
        search.files.relative_path(chart)
    );
    Some(UnplannedItem::new(file, reason, BUILD_REMEDY))
}

/// The display path of the first of these folders that has a unit with Knative objects.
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
    Some(search.files.relative_path(folder))
}

/// Rancher's Fleet deploys the folder that the file is in, or a chart that it names.
fn for_fleet(search: &Search, file: &str) -> Option<UnplannedItem> {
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
    Some(UnplannedItem::new(file, reason, BUILD_REMEDY))
}

/// Argo CD Image Updater writes these files. Their Application may be in another repository, or come from a generator
/// that knplan cannot run.
fn for_argo_overrides(search: &Search, file: &str) -> Option<UnplannedItem> {
    if search.found.used.contains(file) {
        return None;
    }
    let folder = knative_folder(search, [path::parent(file)])?;
    let reason = format!("it overrides {folder} for an Application that is not known here");
    Some(UnplannedItem::new(file, reason, argo::PIPE_REMEDY))
}

/// The Flux Operator makes Kustomizations and HelmReleases of a ResourceSet's templates.
fn for_resource_set(search: &Search, file: &str) -> Option<UnplannedItem> {
    let manifests = search.files.manifests(file);
    let mut folders = Vec::new();
    for set in manifests
        .iter()
        .filter(|it| it.body["kind"].str() == "ResourceSet")
    {
        for resource in set.body["spec"]["resources"].items() {
            let spec = &resource["spec"];
            let relative = spec["path"]
                .as_str()
                .or(spec["chart"]["spec"]["chart"].as_str());
            // `<<` starts a template's action.
            folders.extend(relative.map(|relative| match relative.split_once("<<") {
                Some((fixed, _)) => path::join("", path::parent(fixed)),
                None => path::join("", relative),
            }));
        }
    }
    let folder = knative_folder(search, folders.iter().map(String::as_str))?;
    let reason = format!("its ResourceSet deploys {folder} with inputs that knplan does not read");
    let remedy = "review it by hand; the folder is planned without those inputs";
    let takes_inputs = manifests
        .iter()
        .any(|it| it.body["spec"]["inputsFrom"].exists());
    let is_input = |it: &&String| {
        *it == file
            || (takes_inputs
                && search
                    .files
                    .text(it)
                    .contains("\nkind: ResourceSetInputProvider"))
    };
    let inputs = search
        .found
        .files
        .iter()
        .filter(is_input)
        .cloned()
        .collect();
    Some(UnplannedItem::new(file, reason, remedy).with_inputs(inputs))
}

/// A ConfigMap or a Secret that is applied by hand may be the one that Flux takes variables or values from.
fn for_absent_variables(search: &Search) -> Vec<UnplannedItem> {
    let mut wanted = BTreeSet::new();
    for unit in search.found.units.iter().filter(|it| it.may_hold_knative()) {
        let absent = unit.declaration().map(|it| &it.post_build.absent_sources);
        wanted.extend(absent.into_iter().flatten().map(|(source, _)| source));
    }
    let mut unplanned_items = Vec::new();
    if wanted.is_empty() {
        return unplanned_items;
    }
    let declared = search
        .found
        .units
        .iter()
        .filter(|it| it.declaration().is_some());
    let deployed: BTreeSet<&str> = declared.flat_map(|unit| unit.inputs.paths()).collect();
    for file in search
        .found
        .files
        .iter()
        .filter(|it| !deployed.contains(it.as_str()))
    {
        let hints = search.files.hints(file);
        if !hints.defines_config_map && !hints.holds_secret {
            continue;
        }
        let manifests = search.files.manifests(file);
        if let Some(source) = manifests.iter().map(title).find(|it| wanted.contains(it)) {
            let reason = format!(
                "Flux may take variables or values from {source}, and nothing here says in which cluster"
            );
            let remedy =
                "move it beside the Kustomization that uses it, or have a Kustomization deploy it";
            unplanned_items.push(UnplannedItem::new(file, reason, remedy));
        }
    }
    unplanned_items
}

/// Each word of a file, read as a path relative to the file's folder.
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
