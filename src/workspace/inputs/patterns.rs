//! The files that a GitOps object may read, for when its paths have placeholders or its folder cannot be built.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use globset::GlobBuilder;
use regex_lite::Regex;
use rustc_hash::FxHashSet;

use super::chart::variant_name;
use super::files::{Files, has_kustomization_name, is_documentation, is_manifest_or_template};
use super::inline_values::InlineValues;
use super::kustomization::{KustomizeGraph, kustomization_in};
use super::set::Inputs;
use super::tool::is_gitops_object;
use super::value_hints::{in_spec, in_values_file};
use crate::input::path;
use crate::value::{Step, Value};
use crate::workspace::placeholder::{placeholders, regex};

/// Patterns, in which `*` stands for any text, slashes too.
#[derive(Clone, Default)]
pub(crate) struct PathPatterns {
    /// What is deployed, from the top of the repository.
    pub folders: Vec<String>,
    /// Values files and similar. One that starts with `/` is relative to the top of the repository, and any other to
    /// each of `folders`.
    pub files: Vec<String>,
    /// kustomize components, relative to each of `folders`.
    pub components: Vec<String>,
    /// Whether a plugin runs, which may read any file in the folders.
    pub has_plugin: bool,
    /// The Helm values that are not in `files`.
    pub inline: InlineValues,
}

impl PathPatterns {
    /// Collects the paths from anywhere in an object or a part of one. It need not fit any schema.
    pub(crate) fn of(spec: &Value) -> Self {
        let mut paths = Self::default();
        for (field, value) in spec.leaves() {
            let keys: Vec<&str> = field.0.iter().filter_map(Step::as_key).collect();
            let is_within = |outer: &[&str]| keys.iter().rev().skip(1).any(|it| outer.contains(it));
            if is_within(&["fileParameters"]) && keys.ends_with(&["path"]) {
                paths.add("valueFiles", &to_glob(value.str()));
            } else if !is_within(&["values", "valuesObject", "patches", "postRenderers", "git"]) {
                paths.add(keys.last().unwrap_or(&""), &to_glob(value.str()));
            }
            paths.has_plugin |= is_within(&["plugin"]) && !is_within(&["generators"]);
        }
        // `leaves` runs backwards, and the order of values files matters.
        paths.files.reverse();
        paths.inline = InlineValues::of(spec);
        paths
    }

    /// Collects the paths from a template that is not valid YAML. Each word is taken for a value of the last key before
    /// it.
    pub(crate) fn of_text(text: &str) -> Self {
        let mut paths = Self::default();
        let mut key = String::new();
        for line in text.lines() {
            let line = to_glob(line).replace(['"', '\''], "");
            let line = line.split('#').next().unwrap_or_default();
            let words = line.split(|it: char| it.is_whitespace() || "[]{},".contains(it));
            // A line with only an action on it, such as `{{ end }}`, holds no value.
            for word in words.filter(|word| !matches!(*word, "" | "-") && line.trim() != "*") {
                match word.strip_suffix(':') {
                    Some(next) => next.clone_into(&mut key),
                    None => paths.add(&key, word),
                }
            }
        }
        paths.inline = InlineValues::of_text(text);
        paths
    }

    fn add(&mut self, key: &str, pattern: &str) {
        match key {
            _ if pattern.is_empty() => {}
            "valueFiles" => self.files.push(pattern.to_owned()),
            "valuesFiles" | "valuesFile" => self.files.push(format!("/{pattern}")),
            "components" => self.components.push(pattern.to_owned()),
            // The key `path` may itself be misspelt.
            _ if key == "chart" || strsim::osa_distance(&key.to_lowercase(), "path") <= 1 => {
                self.folders.push(pattern.to_owned());
            }
            _ => {}
        }
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.folders.extend(other.folders);
        self.files.extend(other.files);
        self.components.extend(other.components);
        self.has_plugin |= other.has_plugin;
        self.inline.extend(other.inline);
    }

    pub(crate) fn matching_folders(&self, files: &Files) -> BTreeSet<String> {
        let matches = |pattern: &String| folders_matching(files, "", pattern);
        self.folders.iter().flat_map(matches).collect()
    }

    /// The files that may be read, and whether any of them is related to Knative.
    pub(crate) fn inputs(&self, files: &Files) -> (Vec<String>, bool) {
        let folders = self.matching_folders(files);
        let mut inputs = self.named_files(files, &folders);
        let mut has_knative = inputs.iter().any(|it| in_values_file(files, it));
        let has_knative_values = has_knative;
        let mentions_knative =
            |it: &String| !is_documentation(it) && files.hints(it).mentions_knative;
        let mut deployed = BTreeSet::new();
        for folder in &folders {
            let mut read = self.read_in(files, folder);
            for pattern in &self.components {
                for component in folders_matching(files, folder, pattern) {
                    read.extend(self.read_in(files, &component));
                }
            }
            // A pattern may also match, say, a database's chart. An edit there does not affect Knative.
            let is_about_knative = read.iter().any(mentions_knative);
            has_knative |= is_about_knative;
            let under = files.under(folder).into_iter().map(String::from);
            deployed.extend(under.chain(read.clone()).filter(|it| path::is_manifest(it)));
            if is_about_knative || has_knative_values || folders.len() == 1 {
                inputs.extend(read);
            }
        }
        has_knative = has_knative || mention_or_deploy_knative(files, Vec::from_iter(deployed));
        (inputs, has_knative)
    }

    /// The values files and the like, for a source in any of these folders.
    pub(crate) fn named_files(&self, files: &Files, folders: &BTreeSet<String>) -> Vec<String> {
        let matches = |pattern: &String| files_named(pattern, files, folders);
        self.files.iter().flat_map(matches).collect()
    }

    /// The files that a build of a folder reads. Plain manifests are left out, since each is planned or reported on its
    /// own.
    fn read_in(&self, files: &Files, folder: &str) -> Vec<String> {
        let under = || files.under(folder).into_iter().map(String::from);
        let mut read = Vec::new();
        if kustomization_in(files, folder).is_some() {
            read.extend(kustomization_inputs(files, folder));
        } else if files.is_chart(folder) {
            read.extend(Inputs::of_chart(files, folder).files.into_keys());
            read.retain(|it| variant_name(it).is_none());
        } else {
            for program in under().filter(|it| it.ends_with(".jsonnet")) {
                read.extend(jsonnet_imports(files, &program));
            }
        }
        if self.has_plugin {
            read.extend(under());
        }
        read
    }
}

fn kustomization_inputs(files: &Files, folder: &str) -> impl Iterator<Item = String> + use<> {
    let graph = KustomizeGraph::read(files, folder, None, false);
    graph.inputs.files.into_keys()
}

/// The files that one entry of `PathPatterns::files` matches.
pub(crate) fn files_named(pattern: &str, files: &Files, folders: &BTreeSet<String>) -> Vec<String> {
    if pattern == "*" {
        // The whole path is a placeholder, so any values file in the repository may be meant.
        let is_values = |value: Value| value.exists() && !value["apiVersion"].exists();
        let mut all = files_like(files, "*");
        all.retain(|it| path::is_yaml(it) && !it.starts_with('.') && is_values(files.value(it)));
        all
    } else if pattern.starts_with('/') {
        files_like(files, &path::join("", pattern))
    } else {
        let each = folders.iter().map(|it| path::join(it, pattern));
        each.flat_map(|it| files_like(files, &it)).collect()
    }
}

/// The manifests and templates under a folder, and what its kustomizations include from elsewhere.
pub(crate) fn files_deployed_from(files: &Files, folder: &str) -> Vec<String> {
    let mut deployed = Vec::new();
    for file in files.under(&files.real_path(folder.trim_start_matches('/'))) {
        if has_kustomization_name(&file) {
            deployed.extend(kustomization_inputs(files, path::parent(&file)));
        }
        deployed.extend(is_manifest_or_template(&file).then(|| file.into_owned()));
    }
    deployed
}

/// Whether one of these files mentions Knative, or has a GitOps object that deploys Knative objects, directly or
/// through others.
pub(crate) fn mention_or_deploy_knative(files: &Files, all: Vec<String>) -> bool {
    all.iter().any(|it| files.hints(it).mentions_knative) || deploy_knative(files, all)
}

/// Whether the GitOps objects in these files deploy something related to Knative, directly or through other GitOps
/// objects.
pub(crate) fn deploy_knative(files: &Files, mut pending: Vec<String>) -> bool {
    let mut seen = FxHashSet::default();
    let mut entered: FxHashSet<String> = FxHashSet::default();
    while let Some(file) = pending.pop() {
        if !files.hints(&file).has_gitops_objects() || !seen.insert(file.clone()) {
            continue;
        }
        let objects = files.manifests(&file);
        let mut paths = PathPatterns::default();
        for object in objects.iter().filter(|it| is_gitops_object(it)) {
            if in_spec(&object.body["spec"]) {
                return true;
            }
            paths.extend(PathPatterns::of(&object.body["spec"]));
        }
        if objects.is_empty() {
            paths = PathPatterns::of_text(&files.text(&file));
        }
        for folder in paths.matching_folders(files) {
            let is_inside_one = path::ancestors(&folder).any(|it| entered.contains(it));
            if !is_inside_one && entered.insert(folder.clone()) {
                let deployed = files_deployed_from(files, &folder);
                if deployed.iter().any(|it| files.hints(it).shows_knative()) {
                    return true;
                }
                pending.extend(deployed);
            }
        }
    }
    false
}

/// Turns a path into a pattern, with `*` for each placeholder. Argo CD's `$ref/` becomes `/`, and the scheme of
/// helm-secrets is dropped.
pub(crate) fn to_glob(text: &str) -> String {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        regex(r#"(^|[\s"'\[])(?:secrets[\w+-]*://(?:\S*\?)?)?(?:\$[a-z][\w-]*(/))?"#)
    });
    let text = REFERENCE.replace_all(text, "$1$2");
    let mut pattern = String::new();
    let mut end = 0;
    for found in placeholders(&text) {
        pattern.push_str(&text[end..found.start]);
        if !pattern.ends_with('*') {
            pattern.push('*');
        }
        end = found.end;
    }
    pattern + &text[end..]
}

/// The leading folders of a pattern or a template, up to the first wildcard or placeholder.
pub(crate) fn fixed_folder(pattern: &str) -> &str {
    match pattern.find(['*', '?', '[', '{']) {
        Some(end) => path::parent(&pattern[..end]),
        None => pattern,
    }
}

/// The files that match a glob, as Argo CD reads one in `valueFiles`.
pub(crate) fn files_matching(files: &Files, glob: &str) -> Vec<String> {
    if fixed_folder(glob) == glob {
        return files_like(files, glob);
    }
    matching(files, glob, Wanted::FilesByGlob)
}

fn files_like(files: &Files, pattern: &str) -> Vec<String> {
    let mut found = Inputs::default();
    if found.add_file(files, "", pattern).is_none() {
        for file in matching(files, pattern, Wanted::Files) {
            found.add_file(files, "", &file);
        }
    }
    found.files.into_keys().collect()
}

fn folders_matching(files: &Files, from: &str, pattern: &str) -> Vec<String> {
    let pattern = path::join(from, pattern);
    if fixed_folder(&pattern) != pattern {
        return matching(files, &pattern, Wanted::Folders);
    }
    Vec::from_iter(Inputs::default().add_folder(files, "", &pattern))
}

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Files,
    Folders,
    /// Only here does `*` stop at a slash.
    FilesByGlob,
}

fn matching(files: &Files, pattern: &str, wanted: Wanted) -> Vec<String> {
    let folder = fixed_folder(pattern);
    let mut builder = GlobBuilder::new(pattern);
    builder.literal_separator(wanted == Wanted::FilesByGlob);
    let (Ok(glob), false) = (builder.build(), path::is_outside(folder)) else {
        return Vec::new();
    };
    let matcher = glob.compile_matcher();
    let all = files.under(folder);
    let mut found = BTreeSet::new();
    for file in &all {
        let mut matches = match wanted {
            Wanted::Folders => path::ancestors(file).collect(),
            _ => vec![&**file],
        };
        matches.retain(|it| !found.contains(it) && matcher.is_match(it));
        // git's index still lists a deleted file.
        if !matches.is_empty() && files.is_file(file) {
            found.extend(matches);
        }
    }
    found.into_iter().map(str::to_owned).collect()
}

/// A Jsonnet program and all that it may import. An import's path is always a literal, but any folder may be on the
/// library path.
pub(crate) fn jsonnet_imports(files: &Files, program: &str) -> Vec<String> {
    static IMPORT: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"\bimport(?:str|bin)?\s*\(?\s*@?["']([^"']+)["']"#));
    let all = files.under("");
    let mut found = BTreeSet::new();
    let mut pending = vec![program.to_owned()];
    while let Some(file) = pending.pop() {
        if !found.insert(file.clone()) {
            continue;
        }
        for import in IMPORT.captures_iter(&files.text(&file)) {
            let beside = files.tree.resolve(path::parent(&file), &import[1]).path;
            if !path::is_outside(&beside) && files.is_file(&beside) {
                pending.push(beside);
                continue;
            }
            let end = format!("/{}", import[1].trim_start_matches(['.', '/']));
            let is_it = |it: &&Cow<str>| it.ends_with(&end) || **it == end[1..];
            pending.extend(all.iter().filter(is_it).map(|it| it.to_string()));
        }
    }
    found.into_iter().collect()
}
