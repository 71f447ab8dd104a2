//! Files with no Knative object of their own, from which a tool that knplan does not run may make one.
//!
//! They are reported only when they change, because knplan then cannot claim that the change has no effect.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::search::Search;
use crate::input::{is_knative_address, path};
use crate::kube::Manifest;
use crate::workspace::argo::PIPE_REMEDY;
use crate::workspace::inputs::{Files, jsonnet_imports};
use crate::workspace::unit::Unit;
use crate::workspace::unplanned::{BUILD_REMEDY, Change, Report, Unplanned};

const FLEET_KEYS: [&str; 4] = [
    "helm",
    "kustomize",
    "targetCustomizations",
    "defaultNamespace",
];
pub(super) fn unplanned(search: &Search) -> Vec<Unplanned> {
    let (files, units) = (search.files, search.found.units.iter());
    let charts = units.filter(|unit| unit.is_undeclared_chart() && unit.shows_knative());
    let charts: BTreeSet<&str> = charts.map(|unit| unit.path.as_str()).collect();
    let mut unplanned = Vec::new();
    for file in &search.found.files {
        let hints = files.hints(file);
        unplanned.extend(match path::file_name(file) {
            _ if hints.defines_knative() => None,
            _ if hints.is_for_ytt => for_ytt(search, file),
            _ if file.contains("helmfile") => {
                for_helmfile(files, file, &charts).or_else(|| for_knative_releases(files, file))
            }
            name if name.starts_with("skaffold") => for_skaffold(files, file, &charts),
            name if name.starts_with(".argocd-source") => for_argo_overrides(search, file),
            "fleet.yaml" => for_fleet(search, file),
            _ if hints.declares_units => for_resource_set(search, file),
            _ => None,
        });
    }
    unplanned.extend(for_absent_variables(search));
    Vec::from_iter(unplanned.into_iter().map(|it| it.report(Report::IfChanged)))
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
        let name = path::file_name(file);
        let has = |before, after| text.contains(&format!("{before}{name}{after}"));
        text.contains(name) && ['"', '\''].iter().any(|it| has(it, it) || has(&'/', it))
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
        let imported = others().filter(|it| names(&text, it));
        pending.extend(imported.filter(|it| inputs.insert(it) && !path::is_manifest(it)));
    }
    let programs = inputs.iter().filter(|it| is_jsonnet(it));
    let mut all = BTreeSet::from_iter(programs.flat_map(|it| jsonnet_imports(files, it)));
    all.extend(inputs.into_iter().map(String::from));
    Vec::from_iter(all)
}

/// ytt's data values and overlays are kept with its templates, or in a folder beside theirs.
fn for_ytt(search: &Search, file: &str) -> Option<Unplanned> {
    let around = path::parent(path::parent(file));
    let is_a_template =
        |it: &String| path::is_within(it, around) && search.files.hints(it).defines_knative();
    search.found.files.iter().find(|it| is_a_template(it))?;
    let reason = "ytt may fill in or patch Knative objects with it";
    Some(Unplanned::new(file, reason, BUILD_REMEDY))
}

/// For a tool's file that names one of `charts`.
fn installs(tool: &str, files: &Files, file: &str, chart: &str) -> Unplanned {
    let chart = files.relative_path(chart);
    let reason = format!("{tool} installs {chart} with values that knplan does not read");
    Unplanned::new(file, reason, BUILD_REMEDY)
}

/// A helmfile that installs one of `charts`. Its inputs are the files that it names.
fn for_helmfile(files: &Files, file: &str, charts: &BTreeSet<&str>) -> Option<Unplanned> {
    let paths = paths_in(files, file);
    let is_its_chart = |it: &&String| charts.contains(it.as_str()) && *it != path::parent(file);
    let mut item = installs("helmfile", files, file, paths.iter().find(is_its_chart)?);
    let is_a_file = |it: &String| files.tree.is_listed(it) && files.is_file(it);
    item.inputs.extend(paths.into_iter().filter(is_a_file));
    for release in super::helmfile::releases(files, file) {
        let folders = release.matching_folders(files);
        if release.folders.is_empty() || folders.iter().any(|it| charts.contains(it.as_str())) {
            item.inputs.extend(release.named_files(files, &folders));
        }
    }
    Some(item)
}

/// The releases of a helmfile that have Knative in their name or chart. The file is often a template, so it is read as
/// text.
fn for_knative_releases(files: &Files, file: &str) -> Option<Unplanned> {
    let text = files.text(file);
    let (_, list) = text.split_once("releases:")?;
    let (before, _) = list.split_once("- ")?;
    let start = format!("\n{}- ", before.rsplit('\n').next()?);
    let has_sign = |line: &str| {
        let line = line.split('#').next().unwrap_or_default();
        let values = ["chart:", "name:"].map(|key| line.split_once(key));
        values.iter().flatten().any(|it| is_knative_address(it.1))
    };
    let evidence = String::from_iter(list.split(&start).filter(|it| it.lines().any(has_sign)));
    if evidence.is_empty() {
        return None;
    }
    let reason =
        "helmfile installs a release that is named for Knative, which knplan does not build";
    let is_match = |it: &String| files.is_file(it) && evidence.contains(path::file_name(it));
    let inputs = paths_in(files, file).into_iter().filter(is_match).collect();
    let item = Unplanned::new(file, reason, BUILD_REMEDY);
    Some(item.part(Change::InputsOr(evidence)).with_inputs(inputs))
}

/// Only the values that skaffold sets inline count here. A change to a values file is noticed in any case.
fn for_skaffold(files: &Files, file: &str, charts: &BTreeSet<&str>) -> Option<Unplanned> {
    let (text, paths) = (files.text(file), paths_in(files, file));
    let chart = paths.iter().find(|it| charts.contains(it.as_str()))?;
    let sets_values = text.contains("setValue") || text.contains("overrides:");
    sets_values.then(|| installs("skaffold", files, file, chart))
}

/// The display path of the first of these folders that has a unit with Knative objects.
fn knative_folder(search: &Search, folders: &[&str]) -> Option<String> {
    let units = &search.found.units;
    let is_in = |it: &Unit, folder: &str| path::is_within(&it.path, folder) && it.shows_knative();
    let has_knative = |folder: &&&str| units.iter().any(|it| is_in(it, folder));
    Some(
        search
            .files
            .relative_path(folders.iter().find(has_knative)?),
    )
}

/// Rancher's Fleet deploys the folder that the file is in, or a chart that it names.
fn for_fleet(search: &Search, file: &str) -> Option<Unplanned> {
    let options = search.files.value(file);
    if !FLEET_KEYS.iter().any(|key| options.map().contains(key)) {
        return None;
    }
    let own = path::parent(file);
    let chart = path::join(own, options["helm"]["chart"].str());
    let folder = knative_folder(search, &[&chart, own])?;
    let reason = format!("Fleet deploys {folder} with options that knplan does not read");
    Some(Unplanned::new(file, reason, BUILD_REMEDY))
}

/// Argo CD Image Updater writes these files. Their Application may be in another repository, or come from a generator
/// that knplan cannot run.
fn for_argo_overrides(search: &Search, file: &str) -> Option<Unplanned> {
    if search.found.used.contains(file) {
        return None;
    }
    let folder = knative_folder(search, &[path::parent(file)])?;
    let reason = format!("it overrides {folder} for an Application that is not known here");
    Some(Unplanned::new(file, reason, PIPE_REMEDY))
}

/// The Flux Operator makes Kustomizations and HelmReleases of a ResourceSet's templates.
fn for_resource_set(search: &Search, file: &str) -> Option<Unplanned> {
    let manifests = search.files.manifests(file);
    let sets = manifests
        .iter()
        .filter(|it| it.kind_name() == "ResourceSet");
    let mut folders = Vec::new();
    for resource in sets.flat_map(|it| it.body["spec"]["resources"].items()) {
        let spec = &resource["spec"];
        let chart = spec["chart"]["spec"]["chart"].as_str();
        if let Some(written) = spec["path"].as_str().or(chart) {
            // `<<` starts a template's action.
            let fixed = written.split_once("<<").map(|(it, _)| path::parent(it));
            folders.push(path::join("", fixed.unwrap_or(written)));
        }
    }
    let folder = knative_folder(search, &Vec::from_iter(folders.iter().map(String::as_str)))?;
    let reason = format!("its ResourceSet deploys {folder} with inputs that knplan does not read");
    let remedy = "review it by hand; the folder is planned without those inputs";
    let mut item = Unplanned::new(file, reason, remedy);
    if manifests
        .iter()
        .any(|it| it.body["spec"]["inputsFrom"].exists())
    {
        let provider = "\nkind: ResourceSetInputProvider";
        let is_input = |it: &&String| search.files.text(it).contains(provider);
        item.inputs
            .extend(search.found.files.iter().filter(is_input).cloned());
    }
    Some(item)
}

/// A ConfigMap or a Secret that is applied by hand may be the one that Flux takes variables or values from.
fn for_absent_variables(Search { files, found, .. }: &Search) -> Vec<Unplanned> {
    let with_knative = found.units.iter().filter(|it| it.may_hold_knative());
    let declarations = with_knative.filter_map(Unit::declaration);
    let absent = declarations.flat_map(|it| &it.post_build.absent_sources);
    let wanted = FxHashSet::from_iter(absent.map(|(source, _)| source));
    let mut unplanned = Vec::new();
    if wanted.is_empty() {
        return unplanned;
    }
    let declared = found.units.iter().filter(|it| it.is_declared());
    let deployed: FxHashSet<&str> = declared.flat_map(|unit| unit.inputs.paths()).collect();
    for file in found.files.iter().filter(|it| !deployed.contains(&***it)) {
        let hints = files.hints(file);
        if (hints.defines_config_map || hints.holds_secret)
            && let Some(source) = files
                .manifests(file)
                .iter()
                .map(Manifest::title)
                .find(|it| wanted.contains(it))
        {
            let reason = format!(
                "Flux may take variables or values from {source}, and nothing here says in which cluster"
            );
            let remedy =
                "move it beside the Kustomization that uses it, or have a Kustomization deploy it";
            unplanned.push(Unplanned::new(file, reason, remedy));
        }
    }
    unplanned
}

/// Each word of a file, read as a path relative to the file's folder.
fn paths_in(files: &Files, file: &str) -> BTreeSet<String> {
    let text = files
        .text(file)
        .replace(['"', '\'', ',', '[', ']', '{', '}'], " ");
    let as_path = |word| path::join(path::parent(file), word);
    text.split_whitespace().map(as_path).collect()
}
