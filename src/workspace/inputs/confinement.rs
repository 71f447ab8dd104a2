//! Whether a kustomization names a path outside the repository.
//!
//! kustomize runs in a copy whose symlinks all stay inside it, so only a path that is absolute or has too many `..` can
//! escape. `KustomizeGraph` reads only the usual spellings. This check must cover everything that kustomize accepts,
//! such as keys in another letter case, so it treats every string as a path unless its key is known to hold data.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::files::Files;
use super::kustomization::{PLUGIN_KEYS, RESOURCE_KEYS, is_remote, kustomization_in};
use crate::input::{Node, path};
use crate::source::Source;
use crate::value::Value;
use crate::yaml;

const DATA_KEYS: [&str; 22] = [
    "annotations",
    "commonAnnotations",
    "commonLabels",
    "fieldSpecs",
    "imageTag",
    "images",
    "jsonOp",
    "labels",
    "literals",
    "metadata",
    "nameTemplate",
    "namespace",
    "options",
    "patch",
    "source",
    "sourceValue",
    "target",
    "targets",
    "value",
    "valuesInline",
    "valuesLocal",
    "vars",
];

#[derive(Default)]
pub(crate) struct Confinement {
    /// A file, and the path in it that leads outside.
    pub escaping_path: Option<(String, String)>,
    /// Whether some paths are known only during the build, so that kustomize's own restrictions must stay on.
    pub has_unseen_paths: bool,
}

impl Confinement {
    /// `edited` takes the place of the folder's own kustomization.
    pub(crate) fn of(files: &Files, top: &str, edited: Option<&Value>) -> Self {
        let mut found = Self::default();
        let mut seen = FxHashSet::default();
        let mut pending = vec![top.to_owned()];
        while let Some(folder) = pending.pop() {
            if !seen.insert(folder.clone()) {
                continue;
            }
            let file = kustomization_in(files, &folder).unwrap_or_else(|| folder.clone());
            let body = edited.filter(|_| folder == top).cloned();
            let body = body.unwrap_or_else(|| files.value(&file));
            found.has_unseen_paths |= !body.is_map();
            found.check(files, &folder, &file, "", &body);
            for (key, entries) in body.map().iter() {
                let has_plugins = is_among(key, &PLUGIN_KEYS);
                if !has_plugins && !is_among(key, &RESOURCE_KEYS) {
                    continue;
                }
                for entry in entries.items().iter().map(Value::str) {
                    let target = files.tree.resolve("", &path::join(&folder, entry));
                    if target.node == Some(Node::Folder) {
                        found.has_unseen_paths |= has_plugins;
                        pending.push(target.path);
                    } else if has_plugins && target.node.is_some() {
                        found.check_plugins(files, &folder, &target.path, files.text(&target.path));
                    } else if has_plugins {
                        found.has_unseen_paths |= is_remote(entry);
                        found.check_plugins(files, &folder, &file, entry.to_owned());
                    }
                }
            }
        }
        found
    }

    /// Only kustomize's built-in plugins run. Their paths are relative to the kustomization that uses them.
    fn check_plugins(&mut self, files: &Files, folder: &str, file: &str, text: String) {
        for document in yaml::read(&Source::new("", text)) {
            match document {
                Ok(config) if config.value.to_string().contains("builtin") => {
                    self.check(files, folder, file, "", &config.value);
                }
                Ok(_) => {}
                Err(_) => self.has_unseen_paths = true,
            }
        }
    }

    fn check(&mut self, files: &Files, folder: &str, file: &str, key: &str, value: &Value) {
        if DATA_KEYS.contains(&key) || self.escaping_path.is_some() {
            return;
        }
        let text = value.str().replace('\\', "/");
        let leaves = |relative: &str| {
            let is_absolute = Path::new(relative).has_root() || relative.get(1..3) == Some(":/");
            let path = path::join(folder, relative);
            is_absolute || (relative.contains("..") && !files.trust().may_read(&path))
        };
        // kustomize makes the names of temporary files and of downloads from these.
        let is_a_name = is_among(key, &["name", "version", "chartName"]);
        // A generator's file may be given as `key=path`.
        let after_key = text.split_once('=').filter(|_| is_among(key, &["files"]));
        if leaves(&text)
            || after_key.is_some_and(|(_, relative)| leaves(relative))
            || (is_a_name && text.split('/').any(|part| part == ".."))
        {
            self.escaping_path = Some((file.to_owned(), value.str().to_owned()));
        }
        for item in value.items() {
            self.check(files, folder, file, key, item);
        }
        for (key, inner) in value.map().iter() {
            self.check(files, folder, file, key, inner);
        }
    }
}

/// Go matches the keys of JSON whatever their case.
fn is_among(key: &str, known: &[&str]) -> bool {
    let key = key.to_uppercase();
    known.iter().any(|it| it.to_uppercase() == key)
}
