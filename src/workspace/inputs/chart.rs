//! The files and dependencies of a Helm chart.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::files::Files;
use super::set::{Inputs, RemoteKind};
use crate::input::{Node, path};
use crate::value::Value;

/// What Helm itself reads from the top of a chart's folder.
const TOP_FILES: [&str; 5] = [
    "Chart.yaml",
    "requirements.yaml",
    "values.yaml",
    "values.schema.json",
    ".helmignore",
];

pub(crate) struct Chart {
    pub folder: String,
    /// `Chart.yaml`, or null if that cannot be read.
    pub metadata: Value,
    /// The file that lists the dependencies: `Chart.yaml`, or for an old chart `requirements.yaml`.
    pub dependency_file: String,
    pub dependencies: Vec<Dependency>,
}

pub(crate) struct Dependency {
    pub entry: Value,
    pub source: DependencySource,
}

#[derive(PartialEq)]
pub(crate) enum DependencySource {
    /// It is in the chart's `charts` folder, where Helm looks.
    Committed,
    /// An archive in `charts` that git does not track, left by `helm dependency build`.
    Downloaded(String),
    /// A `file://` path, relative to the chart.
    Local(String),
    Remote,
}

impl Chart {
    pub(crate) fn read(files: &Files, folder: &str) -> Self {
        let [own, old] = ["Chart.yaml", "requirements.yaml"].map(|it| path::join(folder, it));
        let metadata = files.value(&own);
        let dependency_file = if files.is_file(&old) { old } else { own };
        let listing = files.value(&dependency_file);
        let dependency = |entry: &Value| Dependency {
            entry: entry.clone(),
            source: dependency_source(files, folder, entry),
        };
        Self {
            folder: folder.to_owned(),
            metadata,
            dependency_file,
            dependencies: Vec::from_iter(listing["dependencies"].items().iter().map(dependency)),
        }
    }

    /// The charts that are unpacked in its `charts` folder.
    pub(crate) fn subcharts(&self, files: &Files) -> Vec<String> {
        let charts = path::join(&self.folder, "charts");
        let real = files.real_path(&charts);
        let mut subcharts = BTreeSet::new();
        for file in files.under(&real) {
            let inside = path::relative_from(&real, &file);
            let name = inside.split('/').next().unwrap_or_default();
            let subchart = path::join(&charts, name);
            let is_chart = files.tree.is_file(&real, &format!("{name}/Chart.yaml"));
            if is_chart && !self.is_leftover(files, &path::join(&real, name)) {
                subcharts.insert(subchart);
            }
        }
        subcharts.into_iter().collect()
    }

    /// Whether an archive or a folder in `charts` is an old download of a dependency that now comes from elsewhere.
    /// It has to stay out of the build: of two charts with one name, Helm takes either.
    fn is_leftover(&self, files: &Files, entry: &str) -> bool {
        let mut is_replaced = false;
        for dependency in &self.dependencies {
            let name = dependency.entry["name"].str();
            if path::file_name(entry) != name && archive_version(entry, name).is_none() {
                continue;
            }
            match &dependency.source {
                DependencySource::Downloaded(archive) if archive == entry => return false,
                DependencySource::Committed if !has_committed_copy(files, &self.folder, name) => {
                    return false;
                }
                _ => is_replaced = true,
            }
        }
        is_replaced && !files.tree.is_listed(entry)
    }
}

/// The NAME of `values-NAME.yaml` or `values.NAME.yaml`.
pub(crate) fn variant_name(file: &str) -> Option<&str> {
    let name = path::file_name(file);
    let stem = name.strip_suffix(".yaml").or(name.strip_suffix(".yml"))?;
    let variant = stem.strip_prefix("values")?.strip_prefix(['-', '.'])?;
    (!variant.is_empty() && variant != "schema").then_some(variant)
}

/// The name that a dependency has in its parent's values and output.
pub(crate) fn dependency_name(entry: &Value) -> &str {
    entry["alias"].as_str().unwrap_or(entry["name"].str())
}

impl Inputs {
    pub(crate) fn of_chart(files: &Files, folder: &str) -> Self {
        let mut inputs = Self::default();
        chart_inputs(files, folder, &mut inputs);
        inputs
    }
}

/// Whether a `values-NAME.yaml` is by its name only a part of an installation's values, or an example.
pub(crate) fn is_partial_values_file(file: &str) -> bool {
    let layers = [
        "base", "common", "defaults", "example", "global", "sample", "secret", "secrets", "shared",
    ];
    variant_name(file).is_some_and(|it| layers.contains(&it))
}

/// Adds a chart with its dependencies. `folder` has no link in it.
pub(crate) fn chart_inputs(files: &Files, folder: &str, inputs: &mut Inputs) {
    let mut pending = vec![folder.to_owned()];
    let mut seen = FxHashSet::default();
    let mut others = Vec::new();
    while let Some(folder) = pending.pop() {
        if !seen.insert(folder.clone()) {
            continue;
        }
        let chart = Chart::read(files, &folder);
        others.push((folder.clone(), add_own_files(files, &chart, inputs)));
        for subchart in chart.subcharts(files) {
            pending.extend(inputs.add_folder(files, "", &subchart));
        }
        for dependency in &chart.dependencies {
            match &dependency.source {
                DependencySource::Committed => {}
                DependencySource::Downloaded(archive) => {
                    inputs.add_file(files, "", archive);
                }
                DependencySource::Local(relative) => {
                    let file = format!("{relative}/Chart.yaml");
                    if inputs.need_file(files, &folder, &file).is_some() {
                        pending.extend(inputs.add_folder(files, &folder, relative));
                    }
                }
                DependencySource::Remote => {
                    let (file, entry) = (&chart.dependency_file, &dependency.entry);
                    let address = chart_address(entry["repository"].str(), entry["name"].str());
                    inputs.add_remote(RemoteKind::Chart, file, &address, entry);
                }
            }
        }
    }
    add_other_files(files, others, inputs);
}

/// Adds what Helm reads whatever the templates say, and returns all that the chart's folder holds.
fn add_own_files(files: &Files, chart: &Chart, inputs: &mut Inputs) -> Inputs {
    let folder = chart.folder.as_str();
    inputs.need_file(files, folder, "Chart.yaml");
    for name in TOP_FILES {
        inputs.add_file(files, folder, name);
    }
    if let Some(templates) = inputs.add_folder(files, folder, "templates") {
        inputs.add_all_under(files, &templates, &|_| true);
    }
    let charts = inputs.add_folder(files, folder, "charts");
    let is_wanted = |file: &str| {
        let mut entries = [file].into_iter().chain(path::ancestors(file));
        let entry = entries.find(|it| Some(path::parent(it)) == charts.as_deref());
        entry.is_none_or(|entry| !chart.is_leftover(files, entry))
    };
    if let Some(charts) = &charts {
        let is_archive = |file: &str| path::parent(file) == charts && file.ends_with(".tgz");
        inputs.add_all_under(files, charts, &|it| is_archive(it) && is_wanted(it));
    }
    let mut all = Inputs::default();
    all.add_all_under(files, folder, &is_wanted);
    inputs.outside.append(&mut all.outside);
    all
}

/// Adds the rest of each chart's folder, all of which Helm gets. A file that is named in a template or a values file
/// that uses `.Files` counts as used, so that a manifest among them is not also planned on its own.
fn add_other_files(files: &Files, charts: Vec<(String, Inputs)>, inputs: &mut Inputs) {
    let readers = LazyCell::new(|| {
        let texts = inputs.paths().map(|file| files.text(file));
        String::from_iter(texts.filter(|text| text.contains(".Files")))
    });
    let mut named = Vec::new();
    let mut others = Vec::new();
    for (folder, all) in charts {
        for (file, version) in all.files {
            if inputs.files.contains_key(&file) {
                continue;
            }
            let inside = path::relative_from(&folder, &file);
            let start = inside.split_inclusive('/').next().unwrap_or_default();
            if readers.contains(&format!("\"{start}")) {
                named.push((file, version));
            } else {
                others.push((file, version));
            }
        }
    }
    inputs.files.extend(named);
    inputs.chart_files.extend(others);
}

/// A committed copy wins, as it does for Argo CD and Flux. A stale download must not hide a change to a local chart.
fn dependency_source(files: &Files, folder: &str, entry: &Value) -> DependencySource {
    let name = entry["name"].str();
    let repository = entry["repository"].str();
    if repository.is_empty() || has_committed_copy(files, folder, name) {
        return DependencySource::Committed;
    }
    if let Some(relative) = repository.strip_prefix("file://") {
        return DependencySource::Local(relative.to_owned());
    }
    let charts = path::join(folder, "charts");
    if files.tree.is_file(&charts, &format!("{name}/Chart.yaml")) {
        return DependencySource::Committed;
    }
    let wanted = entry["version"].str();
    for file in files.tree.unlisted_files_in(&charts) {
        if archive_version(&file, name).is_some_and(|version| may_be_meant(wanted, version)) {
            return DependencySource::Downloaded(file);
        }
    }
    DependencySource::Remote
}

/// Whether git has the dependency in the chart's `charts` folder, packed or not.
fn has_committed_copy(files: &Files, folder: &str, name: &str) -> bool {
    let charts = path::join(folder, "charts");
    let unpacked = path::join(&charts, name);
    let is_unpacked = files.tree.is_file(&charts, &format!("{name}/Chart.yaml"));
    if is_unpacked && files.tree.is_listed(&unpacked) {
        return true;
    }
    files.under(&charts).iter().any(|file| {
        path::parent(file) == charts
            && archive_version(file, name).is_some()
            && files.tree.is_listed(file)
            && files.tree.node(file) == Some(Node::File)
    })
}

/// The VERSION of `NAME-VERSION.tgz`.
fn archive_version<'a>(file: &'a str, name: &str) -> Option<&'a str> {
    let stem = path::file_name(file).strip_suffix(".tgz")?;
    let version = stem.strip_prefix(name)?.strip_prefix('-')?;
    let version = version.trim_start_matches('v');
    Some(version).filter(|it| it.starts_with(|first: char| first.is_ascii_digit()))
}

/// A download of another version than the pinned one is stale. Any version is taken to fit a range.
fn may_be_meant(wanted: &str, version: &str) -> bool {
    let wanted = wanted.trim_start_matches('v');
    let numbers: Vec<&str> = wanted.split('.').collect();
    let is_pinned = numbers.len() == 3 && numbers.iter().all(|it| it.parse::<u64>().is_ok());
    !is_pinned || wanted == version
}

pub(super) fn chart_address(repository: &str, name: &str) -> String {
    format!("{}/{name}", repository.trim_end_matches('/'))
}
