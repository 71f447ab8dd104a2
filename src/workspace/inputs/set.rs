//! The inputs of one build.
//!
//! `files` are the ones that the build is known to use, and only they count as planned. A rebuild is triggered by more:
//! by a change anywhere in the folder of one of its charts or kustomizations.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::files::{Files, has_kustomization_name, is_documentation};
use crate::input::{ContentHints, Node, Resolved, Version, is_knative_address, path};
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
    /// Adds the file at the path `name` from `folder`, and returns its real path. None if there is no file.
    pub(crate) fn add_file(&mut self, files: &Files, folder: &str, name: &str) -> Option<String> {
        self.add(files, files.tree.resolve(folder, name), &Node::File)
    }

    /// Like `add_file`, for a file without which the build fails.
    pub(crate) fn need_file(&mut self, files: &Files, folder: &str, name: &str) -> Option<String> {
        let Some(file) = self.add_file(files, folder, name) else {
            let file = files.tree.resolve(folder, name);
            if file.links.is_empty() && !files.trust().may_read(&file.path) {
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
    pub(crate) fn add_folder(&mut self, files: &Files, folder: &str, name: &str) -> Option<String> {
        self.add(files, files.tree.resolve(folder, name), &Node::Folder)
    }

    /// Adds the files under a folder that pass the test, also those behind links.
    pub(crate) fn add_all_under(
        &mut self,
        files: &Files,
        folder: &str,
        test: &dyn Fn(&str) -> bool,
    ) {
        let mut pending = vec![folder.to_owned()];
        let mut seen = FxHashSet::default();
        while let Some(folder) = pending.pop() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            for file in files.under(&folder) {
                if test(&file) && self.add_file(files, "", &file).is_none() {
                    pending.extend(self.add_folder(files, "", &file));
                }
            }
        }
    }

    pub(super) fn add_remote(
        &mut self,
        kind: RemoteKind,
        file: &str,
        address: &str,
        entry: &Value,
    ) -> &mut Remote {
        let position = self.remotes.len();
        self.remotes.push(Remote {
            kind,
            file: file.to_owned(),
            address: address.to_owned(),
            entry: entry.clone(),
            local_files: Vec::new(),
        });
        &mut self.remotes[position]
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> + Clone {
        self.files.keys().map(String::as_str)
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.files.contains_key(file)
    }

    pub(crate) fn has_chart(&self) -> bool {
        self.paths().any(|it| path::file_name(it) == "Chart.yaml")
    }

    /// Whether it has remote parts other than plugins.
    pub(crate) fn can_fetch(&self) -> bool {
        self.remotes.iter().any(|it| it.kind != RemoteKind::Plugin)
    }

    pub(crate) fn are_as_checked_out(&self) -> bool {
        self.files.values().all(|it| *it == Version::AsCheckedOut)
    }

    pub(crate) fn kustomizations(&self) -> impl Iterator<Item = &str> {
        self.paths().filter(|it| has_kustomization_name(it))
    }

    /// Whether the files that both are known to use are the same.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.files == other.files && self.missing == other.missing && self.remotes == other.remotes
    }

    /// Those of the `changed` paths that the build may read, or needs and lacks.
    pub(crate) fn among<'a>(&self, changed: &'a BTreeSet<String>) -> BTreeSet<&'a str> {
        let files = self.files.keys().chain(self.chart_files.keys());
        let mut found = BTreeSet::from_iter(files.filter_map(|it| Some(changed.get(it)?.as_str())));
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

    fn add(&mut self, files: &Files, resolved: Resolved, wanted: &Node) -> Option<String> {
        let with_version = |file: &String| (file.clone(), files.tree.version(file));
        let Resolved { path, node, links } = resolved;
        if node.as_ref() != Some(wanted) {
            if let Some(link) = links.first().filter(|_| !files.trust().may_read(&path)) {
                self.outside.insert(link.clone());
                self.files.extend([with_version(link)]);
            }
            return None;
        }
        self.files.extend(links.iter().map(with_version));
        match wanted {
            Node::Folder => self.folders.extend([path.clone()]),
            _ => self.files.extend([with_version(&path)]),
        }
        Some(path)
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
}
