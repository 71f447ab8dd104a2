//! The inputs of one build.
//!
//! `files` are the ones that the build is known to use, and only they count as planned. A rebuild is triggered by more:
//! by a change anywhere in the folder of one of its charts or kustomizations.

use std::collections::{BTreeMap, BTreeSet};

use super::files::{Files, has_kustomization_name, is_documentation};
use crate::input::{ContentHints, Node, Version, is_knative_address, path};
use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    /// The files, and the links that lead to them.
    pub files: BTreeMap<String, Version>,
    /// Folders that the build passes through, and that may hold none of `files`.
    pub folders: BTreeSet<String>,
    /// Local files that the build needs, and that are not there.
    pub missing: BTreeSet<String>,
    /// Those of `missing` that are on disk, and that `--tracked` hides.
    pub untracked: BTreeSet<String>,
    /// What the build would read outside the repository, or the links that lead there.
    pub outside: BTreeSet<String>,
    /// Files of a `secretGenerator` or `configMapGenerator` that git ignores and the checkout lacks. The build gets
    /// empty files instead.
    pub placeholders: BTreeSet<String>,
    pub remotes: Vec<Remote>,
    /// The rest of its charts' folders. Helm loads these too, and any template may read them.
    pub chart_files: BTreeMap<String, Version>,
    /// The folders of its kustomizations. Their other files are copied only for a second try, since kustomize fails if
    /// it lacks one.
    pub kustomization_folders: BTreeSet<String>,
}

/// A part of a build that is not in the repository.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Remote {
    pub kind: RemoteKind,
    /// The kustomization or `Chart.yaml` that names it.
    pub file: String,
    pub address: String,
    pub entry: Value,
    /// The files that only this part reads, such as a chart's values.
    pub local_files: Vec<String>,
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
    /// Adds the file at the path `relative` from `folder`, and returns its real path. None if there is no file.
    pub(crate) fn add_file(
        &mut self,
        files: &Files,
        folder: &str,
        relative: &str,
    ) -> Option<String> {
        self.add(files, folder, relative, &Node::File)
    }

    /// Like `add_file`, for a file without which the build fails.
    pub(crate) fn need_file(
        &mut self,
        files: &Files,
        folder: &str,
        relative: &str,
    ) -> Option<String> {
        let Some(file) = self.add_file(files, folder, relative) else {
            let file = files.tree.resolve(folder, relative);
            if file.links.is_empty() && !files.tree.checkout.trust.may_read(&file.path) {
                self.outside.insert(file.path.clone());
            }
            self.missing.insert(file.path);
            return None;
        };
        let checkout = &files.tree.checkout;
        if checkout.hides_untracked_files(&file)
            && !files.tree.is_listed(&file)
            && !checkout.is_ignored(&file)
        {
            self.missing.insert(file.clone());
            self.untracked.insert(file.clone());
        }
        Some(file)
    }

    /// Adds a folder and the symlinks that lead to it, but none of its files.
    pub(crate) fn add_folder(
        &mut self,
        files: &Files,
        folder: &str,
        relative: &str,
    ) -> Option<String> {
        self.add(files, folder, relative, &Node::Folder)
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

    /// Whether the files that both are known to use are the same.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.files == other.files && self.missing == other.missing && self.remotes == other.remotes
    }

    /// Those of the `changed` paths that the build may read, or needs and lacks.
    pub(crate) fn among<'a>(&self, changed: &'a BTreeSet<String>) -> BTreeSet<&'a str> {
        let files = self.files.keys().chain(self.chart_files.keys());
        let mut found: BTreeSet<&str> = files
            .filter_map(|it| changed.get(it))
            .map(String::as_str)
            .collect();
        for folder in self.kustomization_folders.iter().chain(&self.missing) {
            found.extend(path::overlapping(changed, folder));
        }
        found
    }

    /// The same with all that its kustomizations' folders hold. None if that adds nothing.
    pub(crate) fn with_whole_folders(&self, files: &Files) -> Option<Self> {
        let mut whole = self.clone();
        for folder in &self.kustomization_folders {
            whole.add_all_under(files, folder, &|_| true);
        }
        whole.files.retain(|file, _| !whole.outside.contains(file));
        whole.outside.clear();
        (whole.files.len() > self.files.len()).then_some(whole)
    }

    pub(crate) fn hints(&self, files: &Files) -> ContentHints {
        let mut hints = ContentHints::default();
        for file in self.paths().filter(|file| !is_documentation(file)) {
            hints = hints.and(files.hints(file));
        }
        hints.mentions_knative |= self.remotes.iter().any(Remote::has_knative_address);
        hints
    }

    fn add(
        &mut self,
        files: &Files,
        folder: &str,
        relative: &str,
        wanted: &Node,
    ) -> Option<String> {
        let resolved = files.tree.resolve(folder, relative);
        if resolved.node.as_ref() != Some(wanted) {
            if let Some(link) = resolved.links.first()
                && !files.tree.checkout.trust.may_read(&resolved.path)
            {
                self.outside.insert(link.clone());
                self.files.insert(link.clone(), files.tree.version(link));
            }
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

    /// Whether a chart names it, and not a kustomization.
    pub(crate) fn is_dependency(&self) -> bool {
        !has_kustomization_name(&self.file)
    }

    /// The key under which a chart keeps the values of this dependency.
    pub(crate) fn values_key(&self) -> &str {
        let alias = self.entry["alias"].as_str();
        alias.unwrap_or(self.entry["name"].str())
    }
}
