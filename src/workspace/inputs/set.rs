//! The inputs of one build.

use std::collections::{BTreeMap, BTreeSet};

use super::files::{Files, is_searched_for};
use crate::input::{Node, Signs, Version, is_knative_address};
use crate::value::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Inputs {
    /// The files, and the links that lead to them.
    pub files: BTreeMap<String, Version>,
    /// Folders that the build passes through, and that may hold none of `files`.
    pub folders: BTreeSet<String>,
    /// Local files that the build needs, and that are not there.
    pub missing: BTreeSet<String>,
    pub remotes: Vec<Remote>,
}

/// A part of a build that is not in the repository.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Remote {
    pub kind: RemoteKind,
    /// The kustomization or `Chart.yaml` that names it.
    pub file: String,
    pub address: String,
    /// All that decides what it yields: its entry in `file`, and the versions of the local files that it is given.
    pub entry: Value,
    pub local_files: Vec<(String, Version)>,
    /// The values that a chart gives this dependency, if they or its name speak of Knative.
    pub knative_values: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RemoteKind {
    /// A folder of another repository.
    Base,
    File,
    Chart,
    /// A generator that kustomize runs only if `kustomizeArgs` lets it.
    Plugin,
}

impl Inputs {
    /// Adds the file at `way` from `folder`, and returns its own path. None if it is no file.
    pub(crate) fn add_file(&mut self, files: &Files, folder: &str, way: &str) -> Option<String> {
        self.add(files, folder, way, &Node::File)
    }

    /// Like `add_file`, for a file without which the build fails.
    pub(crate) fn need_file(&mut self, files: &Files, folder: &str, way: &str) -> Option<String> {
        let file = self.add_file(files, folder, way);
        if file.is_none() {
            self.missing.insert(files.tree.resolve(folder, way).path);
        }
        file
    }

    /// Adds the way to a folder, and none of its files.
    pub(crate) fn add_folder(&mut self, files: &Files, folder: &str, way: &str) -> Option<String> {
        self.add(files, folder, way, &Node::Folder)
    }

    /// Adds the wanted files under a folder, also those behind links.
    pub(crate) fn add_all_under(
        &mut self,
        files: &Files,
        folder: &str,
        is_wanted: &dyn Fn(&str) -> bool,
    ) {
        let mut pending = vec![folder.to_owned()];
        let mut seen = BTreeSet::new();
        while let Some(folder) = pending.pop() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            for file in files.tree.files_under(&folder) {
                if is_wanted(&file) && self.add_file(files, "", &file).is_none() {
                    pending.extend(self.add_folder(files, "", &file));
                }
            }
        }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> + Clone {
        self.files.keys().map(String::as_str)
    }

    pub(crate) fn signs(&self, files: &Files) -> Signs {
        let mut signs = Signs::default();
        for file in self.paths() {
            if is_searched_for(file) || file.ends_with(".tgz") || file.contains("templates/") {
                signs = signs.and(files.signs(file));
            }
        }
        signs.mentions_knative |= self.remotes.iter().any(Remote::has_knative_address);
        signs
    }

    fn add(&mut self, files: &Files, folder: &str, way: &str, wanted: &Node) -> Option<String> {
        let resolved = files.tree.resolve(folder, way);
        if resolved.node.as_ref() != Some(wanted) {
            return None;
        }
        for link in resolved.links {
            let version = files.tree.version(&link);
            self.files.insert(link, version);
        }
        if *wanted == Node::Folder {
            self.folders.insert(resolved.path.clone());
        } else {
            let version = files.tree.version(&resolved.path);
            self.files.insert(resolved.path.clone(), version);
        }
        Some(resolved.path)
    }
}

impl Remote {
    pub(crate) fn has_knative_address(&self) -> bool {
        is_knative_address(&self.address)
    }

    /// `layers` are the values of the chart that depends on it. Those of a database or the like are nobody's concern.
    pub(crate) fn take_knative_values(&mut self, layers: &[Value]) {
        let key = self.entry["alias"].as_str();
        let key = key.unwrap_or(self.entry["name"].str());
        let own = layers.iter().map(|layer| &layer[key]);
        let mentions_knative = |values: &Value| Signs::of(&values.to_string()).mentions_knative;
        if self.has_knative_address() || own.clone().any(mentions_knative) {
            let shared = layers.iter().map(|layer| &layer["global"]);
            let given = own.chain(shared).filter(|values| values.exists());
            self.knative_values = given.cloned().collect();
        }
    }

    /// Whether both yield the same, wherever they are named.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let versions = |remote: &Self| -> Vec<Version> {
            remote
                .local_files
                .iter()
                .map(|(_, version)| version.clone())
                .collect()
        };
        self.entry == other.entry
            && self.knative_values == other.knative_values
            && versions(self) == versions(other)
    }
}
