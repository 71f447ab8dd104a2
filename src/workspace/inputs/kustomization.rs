//! The files that a kustomization refers to. This does not build it: only kustomize does that.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::chart::{chart_address, chart_inputs};
use super::files::{Files, KUSTOMIZATION_NAMES};
use super::plugin::Plugin;
use super::set::{Inputs, RemoteKind};
use crate::input::{Node, path};
use crate::kube::Manifest;
use crate::source::Source;
use crate::value::Value;
use crate::yaml::{self, PATCH_KEYS};

pub(crate) const RESOURCE_KEYS: [&str; 3] = ["resources", "bases", "components"];
pub(super) const PLUGIN_KEYS: [&str; 3] = ["generators", "transformers", "validators"];

pub(crate) const GENERATOR_KEYS: [&str; 2] = ["configMapGenerator", "secretGenerator"];
/// No file system has a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// A kustomization with all that it includes.
#[derive(Default)]
pub(crate) struct KustomizeGraph {
    /// Each comes after all that it includes, which is the order in which their patches apply.
    pub members: Vec<Member>,
    pub inputs: Inputs,
    /// The local charts that it inflates.
    pub charts: Vec<String>,
    /// Whether a member loads a file of the repository from outside its own folder.
    pub reads_outside_its_folder: bool,
}

pub(crate) struct Member {
    pub folder: String,
    pub file: String,
    /// Null if it cannot be read.
    pub body: Value,
    pub resources: Vec<String>,
    pub patches: Vec<String>,
    /// The folders of the kustomizations and components that it lists.
    pub included: Vec<String>,
    /// Each entry under `generators`, `transformers` or `validators`, with that key.
    pub plugins: Vec<(&'static str, Value, Plugin)>,
}

/// The kustomization file of a folder, which may be a link.
pub(crate) fn kustomization_in(files: &Files, folder: &str) -> Option<String> {
    let mut names = KUSTOMIZATION_NAMES.into_iter();
    let file = path::join(folder, names.find(|it| files.tree.is_file(folder, it))?);
    // Flux has a resource of the same name, and people save it under the same file name.
    let is_fluxs = files.value(&file)["apiVersion"].str().contains("fluxcd.io");
    (!is_fluxs).then_some(file)
}

pub(crate) fn is_component(kustomization: &Value) -> bool {
    kustomization["kind"].str() == "Component"
}

pub(crate) fn inflates_charts(kustomization: &Value) -> bool {
    !kustomization["helmCharts"].is_empty()
        || !kustomization["helmChartInflationGenerator"].is_empty()
}

/// The folders that a kustomization file lists.
pub(crate) fn included_folders(files: &Files, file: &str) -> Vec<String> {
    let body = files.value(file);
    let mut folders = Vec::new();
    for key in RESOURCE_KEYS.into_iter().chain(PLUGIN_KEYS) {
        for entry in body[key].items().iter().filter_map(as_path) {
            let resolved = files.tree.resolve(path::parent(file), entry);
            if resolved.node == Some(Node::Folder) {
                folders.push(resolved.path);
            }
        }
    }
    folders
}

/// Whether a kustomization file lists a manifest outside its own folder.
pub(crate) fn names_a_file_elsewhere(files: &Files, file: &str) -> bool {
    let body = files.value(file);
    let mut resources = body["resources"].items().iter().map(Value::str);
    resources.any(|entry| entry.starts_with("..") && path::is_manifest(entry))
}

/// The local files of a `configMapGenerator` or a `secretGenerator`, from its kustomization's folder.
pub(crate) fn generator_files(generator: &Value) -> impl Iterator<Item = &str> {
    let lists = [&generator["files"], &generator["envs"]].map(Value::items);
    let entries = lists.into_iter().flatten().chain([&generator["env"]]);
    let local = entries.filter_map(as_path).filter(|it| !is_remote(it));
    local.map(|entry| entry.split_once('=').map_or(entry, |(_, file)| file))
}

impl KustomizeGraph {
    /// `edited` takes the place of the folder's own kustomization, which it need not have.
    pub(crate) fn read(
        files: &Files,
        folder: &str,
        edited: Option<&Value>,
        runs_plugins: bool,
    ) -> Self {
        let mut graph = Self::default();
        let mut seen = FxHashSet::default();
        let mut pending = vec![folder.to_owned()];
        while let Some(next) = pending.pop() {
            if !seen.insert(next.clone()) {
                continue;
            }
            let edited = edited.filter(|_| next == folder);
            let own_file = kustomization_in(files, &next);
            let default_file = path::join(&next, KUSTOMIZATION_NAMES[0]);
            if own_file.is_none() && edited.is_none() {
                graph.inputs.missing.insert(default_file);
                continue;
            }
            if let Some(file) = &own_file {
                graph.inputs.need_file(files, "", file);
                // kustomize refuses a folder that has two.
                for name in KUSTOMIZATION_NAMES {
                    graph.inputs.add_file(files, &next, name);
                }
            }
            let file = own_file.unwrap_or(default_file);
            graph.inputs.kustomization_folders.insert(next.clone());
            let mut member = Member {
                body: edited.cloned().unwrap_or_else(|| files.value(&file)),
                folder: next,
                file,
                resources: Vec::new(),
                patches: Vec::new(),
                included: Vec::new(),
                plugins: Vec::new(),
            };
            graph.add_resources(files, &mut member, &mut pending);
            graph.add_plugins(files, &mut member, &mut pending, runs_plugins);
            graph.add_patches(files, &mut member);
            graph.add_generator_files(files, &member);
            let chart_home = &member.body["helmGlobals"]["chartHome"];
            for entry in member.body["helmCharts"].items() {
                graph.add_chart(files, &member, entry, entry, chart_home);
            }
            graph.add_named_files(files, &member.folder, &member.body);
            if !member.body.is_map() {
                // It cannot be read, so it may list any manifest in its folder.
                let inputs = &mut graph.inputs;
                inputs.add_all_under(files, &member.folder, &path::is_manifest);
            }
            graph.members.push(member);
        }
        graph.members.reverse();
        graph
    }

    /// The files that its members list under `resources`.
    pub(crate) fn resources(&self) -> impl Iterator<Item = &str> {
        let files = self.members.iter().flat_map(|member| &member.resources);
        files.map(String::as_str)
    }

    /// The objects in those files, as they are written.
    pub(crate) fn objects(&self, files: &Files) -> Vec<Manifest> {
        Vec::from_iter(self.resources().flat_map(|it| files.manifests(it).to_vec()))
    }

    fn add_resources(&mut self, files: &Files, member: &mut Member, pending: &mut Vec<String>) {
        let inputs = &mut self.inputs;
        for entry in RESOURCE_KEYS.iter().flat_map(|it| member.body[*it].items()) {
            let Some(relative) = as_path(entry) else {
                continue;
            };
            if let Some(folder) = inputs.add_folder(files, &member.folder, relative) {
                member.included.push(folder.clone());
                pending.push(folder);
            } else if is_remote(relative) && !files.tree.is_file(&member.folder, relative) {
                let kind = match path::is_manifest(relative.split('?').next().unwrap_or(relative)) {
                    true => RemoteKind::File,
                    false => RemoteKind::Base,
                };
                inputs.add_remote(kind, &member.file, relative, entry);
            } else if let Some(file) = inputs.need_file(files, &member.folder, relative) {
                member.resources.push(file);
            }
        }
    }

    fn add_patches(&mut self, files: &Files, member: &mut Member) {
        for entry in PATCH_KEYS.iter().flat_map(|it| member.body[*it].items()) {
            let relative = as_path(entry).or_else(|| as_path(&entry["path"]));
            // `patchesStrategicMerge` also takes the patch itself.
            if let Some(relative) = relative.filter(|relative| !relative.contains(": ")) {
                let file = self.inputs.need_file(files, &member.folder, relative);
                member.patches.extend(file);
            }
        }
    }

    fn add_generator_files(&mut self, files: &Files, member: &Member) {
        let generators = GENERATOR_KEYS
            .iter()
            .flat_map(|it| member.body[*it].items());
        for relative in generators.flat_map(generator_files) {
            let file = files.tree.resolve(&member.folder, relative);
            if file.node.is_none() && files.tree.checkout.is_ignored(&file.path) {
                self.inputs.placeholders.insert(file.path);
            } else {
                self.inputs.need_file(files, &member.folder, relative);
            }
        }
    }

    fn add_plugins(
        &mut self,
        files: &Files,
        member: &mut Member,
        pending: &mut Vec<String>,
        runs_plugins: bool,
    ) {
        for key in PLUGIN_KEYS {
            for entry in member.body[key].items() {
                let relative = as_path(entry).filter(|relative| !relative.contains(": "));
                let folder =
                    relative.and_then(|it| self.inputs.add_folder(files, &member.folder, it));
                if let Some(folder) = folder {
                    // The paths in its plugin configurations are relative to the kustomization that uses them.
                    for file in files.under(&folder) {
                        for config in files.manifests(&file).iter() {
                            self.add_named_files(files, &member.folder, &config.body);
                        }
                    }
                    pending.push(folder);
                    continue;
                }
                if let Some(relative) = relative.filter(|relative| is_remote(relative)) {
                    self.inputs
                        .add_remote(RemoteKind::File, &member.file, relative, entry);
                    continue;
                }
                let file = relative.and_then(|it| self.inputs.need_file(files, &member.folder, it));
                let text = file
                    .as_ref()
                    .map_or(entry.str().into(), |it| files.text(it));
                let documents = yaml::read(&Source::new("", text));
                let configs: Vec<Value> =
                    documents.into_iter().flatten().map(|it| it.value).collect();
                for config in &configs {
                    self.add_named_files(files, &member.folder, config);
                    if config["kind"].str() == "HelmChartInflationGenerator" {
                        self.add_chart(files, member, entry, config, &config["chartHome"]);
                    }
                }
                let plugin = configs.iter().map(Plugin::of).max();
                let plugin = plugin.unwrap_or(Plugin::Builtin);
                if plugin >= Plugin::External && runs_plugins {
                    self.inputs.add_all_under(files, &member.folder, &|_| true);
                } else if plugin >= Plugin::External && key == "generators" {
                    let kind = configs.first().map_or("", |config| config["kind"].str());
                    let remote =
                        self.inputs
                            .add_remote(RemoteKind::Plugin, &member.file, kind, entry);
                    remote.local_files.extend(file);
                    remote
                        .local_files
                        .extend(member.files_in(files, &configs.into()));
                }
                member.plugins.push((key, entry.clone(), plugin));
            }
        }
    }

    /// `entry` is what the kustomization lists: `chart` itself, or the generator that has it.
    fn add_chart(
        &mut self,
        files: &Files,
        member: &Member,
        entry: &Value,
        chart: &Value,
        chart_home: &Value,
    ) {
        let chart_home = chart_home.as_str().unwrap_or("charts");
        let name = chart["name"].str();
        let repository = chart["repo"].str();
        // kustomize keeps a chart that it has pulled in a folder for its version.
        let relative = match chart["version"].as_str() {
            Some(version) if !repository.is_empty() => {
                format!("{chart_home}/{name}-{version}/{name}")
            }
            _ => format!("{chart_home}/{name}"),
        };
        if let Some(chart) = self.inputs.add_folder(files, &member.folder, &relative) {
            chart_inputs(files, &chart, &mut self.inputs);
            self.reads_outside_its_folder |= is_elsewhere(&chart, &member.folder);
            self.charts.push(chart);
        } else if repository.is_empty() {
            let file = format!("{relative}/Chart.yaml");
            self.inputs.need_file(files, &member.folder, &file);
        } else {
            let address = chart_address(repository, name);
            let remote = self
                .inputs
                .add_remote(RemoteKind::Chart, &member.file, &address, entry);
            remote.local_files = member.files_in(files, &Value::from_iter([entry, chart]));
        }
    }

    /// Any string may be a file's name: a generator's, a chart's values, a replacement's, a plugin's.
    fn add_named_files(&mut self, files: &Files, folder: &str, value: &Value) {
        for text in strings_in(value) {
            // A generator's file may be given as `key=path`.
            let after_key = text.split_once('=').map(|(_, relative)| relative);
            for relative in [text].into_iter().chain(after_key) {
                // A value such as `/etc/hosts` is a path in a container.
                if Path::new(relative).has_root() {
                    continue;
                }
                if let Some(file) = self.inputs.add_file(files, folder, relative) {
                    self.reads_outside_its_folder |= is_elsewhere(&file, folder);
                }
            }
        }
    }
}

impl Member {
    fn files_in(&self, files: &Files, value: &Value) -> Vec<String> {
        let file_at = |relative| Inputs::default().add_file(files, &self.folder, relative);
        strings_in(value).into_iter().filter_map(file_at).collect()
    }
}

fn is_elsewhere(path: &str, folder: &str) -> bool {
    !path::is_within(path, folder) && !path::is_outside(path)
}

pub(super) fn is_remote(entry: &str) -> bool {
    let host = entry.split('/').next().unwrap_or_default();
    entry.contains("://")
        || entry.contains("?ref=")
        || host.contains('@')
        || matches!(host, "github.com" | "gitlab.com" | "bitbucket.org")
}

fn as_path(value: &Value) -> Option<&str> {
    let text = value.as_str()?;
    (!text.is_empty() && text.len() <= MAX_PATH_BYTES && !text.contains('\n')).then_some(text)
}

fn strings_in(value: &Value) -> Vec<&str> {
    let mut strings = Vec::new();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        strings.extend(as_path(value));
        pending.extend(value.children());
    }
    strings
}
