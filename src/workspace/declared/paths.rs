//! The files that a GitOps object may read, for when its paths have placeholders or its folder cannot be built.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use globset::GlobBuilder;
use regex_lite::Regex;

use super::hints;
use super::inline_values::InlineValues;
use super::tool::is_gitops_object;
use crate::input::{is_knative_address, path};
use crate::value::{Step, Value};
use crate::workspace::inputs::{
    Files, Inputs, KustomizeGraph, chart_inputs, has_kustomization_name, is_documentation,
    is_manifest_or_template, kustomization_in, variant_name,
};
use crate::workspace::placeholder::placeholders;
use crate::workspace::scalars::leaves;

/// Patterns, in which `*` stands for any text, slashes too.
#[derive(Clone, Default)]
pub(in crate::workspace) struct PathPatterns {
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
        for (field, value) in leaves(spec) {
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
        for line in text
            .lines()
            .map(|line| to_glob(line).replace(['"', '\''], ""))
        {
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
        let patterns = self.folders.iter();
        patterns
            .flat_map(|it| folders_matching(files, "", it))
            .collect()
    }

    pub(super) fn have_knative_name(&self) -> bool {
        self.folders.iter().any(|it| is_knative_address(it))
    }

    /// The files that may be read, and whether any of them is related to Knative.
    pub(crate) fn inputs(&self, files: &Files) -> (Vec<String>, bool) {
        let folders = self.matching_folders(files);
        let mut inputs = self.named_files(files, &folders);
        let mut has_knative = inputs.iter().any(|it| hints::in_values_file(files, it));
        let has_knative_values = has_knative;
        let mentions_knative = |file: &String| files.hints(file).mentions_knative;
        let mut deployed = BTreeSet::new();
        for folder in &folders {
            let mut read = self.read_in(files, folder);
            for pattern in &self.components {
                for component in folders_matching(files, folder, pattern) {
                    read.extend(self.read_in(files, &component));
                }
            }
            // A pattern may also match, say, a database's chart. An edit there does not affect Knative.
            let is_about_knative = read
                .iter()
                .any(|it| !is_documentation(it) && mentions_knative(it));
            has_knative |= is_about_knative;
            let under = files.tree.files_under(folder).into_iter().map(String::from);
            deployed.extend(under.chain(read.clone()).filter(|it| path::is_manifest(it)));
            if is_about_knative || has_knative_values || folders.len() == 1 {
                inputs.extend(read);
            }
        }
        (
            inputs,
            has_knative || mention_or_deploy_knative(files, Vec::from_iter(deployed)),
        )
    }

    /// The values files and the like, for a source in any of these folders.
    pub(crate) fn named_files(&self, files: &Files, folders: &BTreeSet<String>) -> Vec<String> {
        let patterns = self.files.iter();
        patterns
            .flat_map(|it| Self::files_named(it, files, folders))
            .collect()
    }

    /// The files that one entry of `files` matches.
    pub(crate) fn files_named(
        pattern: &str,
        files: &Files,
        folders: &BTreeSet<String>,
    ) -> Vec<String> {
        if pattern == "*" {
            // The whole path is a placeholder, so any values file in the repository may be meant.
            let is_values = |file: &String| {
                path::has_extension(file, &["yaml", "yml"])
                    && !file.starts_with('.')
                    && files
                        .value(file)
                        .is_some_and(|it| !it["apiVersion"].exists())
            };
            files_like(files, "*")
                .into_iter()
                .filter(is_values)
                .collect()
        } else if pattern.starts_with('/') {
            files_like(files, &path::join("", pattern))
        } else {
            let each = folders.iter().map(|it| path::join(it, pattern));
            each.flat_map(|it| files_like(files, &it)).collect()
        }
    }

    /// The files that a build of a folder reads. Plain manifests are left out, since each is planned or reported on its
    /// own.
    fn read_in(&self, files: &Files, folder: &str) -> Vec<String> {
        let under = || files.tree.files_under(folder).into_iter().map(String::from);
        let mut read = Vec::new();
        if kustomization_in(files, folder).is_some() {
            read.extend(kustomization_inputs(files, folder));
        } else if files.is_chart(folder) {
            let mut inputs = Inputs::default();
            chart_inputs(files, folder, &mut inputs);
            read.extend(
                inputs
                    .files
                    .into_keys()
                    .filter(|it| variant_name(it).is_none()),
            );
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

/// The manifests and templates under a folder, and what its kustomizations include from elsewhere.
pub(super) fn files_deployed_from(files: &Files, folder: &str) -> Vec<String> {
    let folder = files.tree.resolve("", folder.trim_start_matches('/')).path;
    let mut own = files.tree.files_under(&folder);
    own.retain(|file| is_manifest_or_template(file));
    let kustomizations = own.iter().filter(|it| has_kustomization_name(it));
    let included = kustomizations.flat_map(|it| kustomization_inputs(files, path::parent(it)));
    own.iter()
        .map(|it| it.to_string())
        .chain(included)
        .collect()
}

/// Whether one of these files mentions Knative, or has a GitOps object that deploys Knative objects, directly or
/// through others.
pub(in crate::workspace) fn mention_or_deploy_knative(files: &Files, all: Vec<String>) -> bool {
    all.iter().any(|it| files.hints(it).mentions_knative) || deploy_knative(files, all)
}

/// Whether the GitOps objects in these files deploy something related to Knative, directly or through other GitOps
/// objects.
pub(in crate::workspace) fn deploy_knative(files: &Files, mut pending: Vec<String>) -> bool {
    let mut seen = BTreeSet::new();
    let mut entered: BTreeSet<String> = BTreeSet::new();
    while let Some(file) = pending.pop() {
        if !files.hints(&file).has_gitops_objects() || !seen.insert(file.clone()) {
            continue;
        }
        let objects = files.manifests(&file);
        let mut paths = PathPatterns::default();
        for object in objects.iter().filter(|it| is_gitops_object(it)) {
            if hints::in_spec(&object.body["spec"]) {
                return true;
            }
            paths.extend(PathPatterns::of(&object.body["spec"]));
        }
        if objects.is_empty() {
            paths = PathPatterns::of_text(&files.text(&file));
        }
        for pattern in paths.folders {
            for folder in folders_matching(files, "", &pattern) {
                if !path::ancestors(&folder).any(|it| entered.contains(it))
                    && entered.insert(folder.clone())
                {
                    let deployed = files_deployed_from(files, &folder);
                    if deployed.iter().any(|it| files.hints(it).shows_knative()) {
                        return true;
                    }
                    pending.extend(deployed);
                }
            }
        }
    }
    false
}

/// Turns a path into a pattern, with `*` for each placeholder. Argo CD's `$ref/` becomes `/`, and the scheme of
/// helm-secrets is dropped.
pub(in crate::workspace) fn to_glob(text: &str) -> String {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(^|[\s"'\[])(?:secrets[\w+-]*://(?:\S*\?)?)?(?:\$[a-z][\w-]*(/))?"#)
            .expect("the pattern is valid")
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
pub(in crate::workspace) fn fixed_folder(pattern: &str) -> &str {
    match pattern.find(['*', '?', '[', '{']) {
        Some(end) => path::parent(&pattern[..end]),
        None => pattern,
    }
}

/// The files that match a glob, as Argo CD reads one in `valueFiles`.
pub(in crate::workspace) fn files_matching(files: &Files, glob: &str) -> Vec<String> {
    if fixed_folder(glob) == glob {
        return files_like(files, glob);
    }
    matching(files, glob, true, |file| vec![file])
}

fn files_like(files: &Files, pattern: &str) -> Vec<String> {
    let mut found = Inputs::default();
    if found.add_file(files, "", pattern).is_none() {
        for file in matching(files, pattern, false, |file| vec![file]) {
            found.add_file(files, "", &file);
        }
    }
    found.files.into_keys().collect()
}

fn folders_matching(files: &Files, from: &str, pattern: &str) -> Vec<String> {
    let pattern = path::join(from, pattern);
    if fixed_folder(&pattern) != pattern {
        return matching(files, &pattern, false, |file| {
            path::ancestors(file).collect()
        });
    }
    Vec::from_iter(Inputs::default().add_folder(files, "", &pattern))
}

/// The paths that match a pattern. `candidates` gives the paths to try for each file: itself, or its parent folders.
fn matching(
    files: &Files,
    pattern: &str,
    stops_at_slash: bool,
    candidates: fn(&str) -> Vec<&str>,
) -> Vec<String> {
    let folder = fixed_folder(pattern);
    let glob = GlobBuilder::new(pattern)
        .literal_separator(stops_at_slash)
        .build();
    let (Ok(glob), false) = (glob, path::is_outside(folder)) else {
        return Vec::new();
    };
    let matcher = glob.compile_matcher();
    let all = files.tree.files_under(folder);
    let mut found = BTreeSet::new();
    for file in &all {
        let mut matches = candidates(file);
        matches.retain(|it| !found.contains(it) && matcher.is_match(it));
        // git's index still lists a deleted file.
        if !matches.is_empty() && files.tree.is_file("", file) {
            found.extend(matches);
        }
    }
    found.into_iter().map(str::to_owned).collect()
}

/// A Jsonnet program and all that it may import. An import's path is always a literal, but any folder may be on the
/// library path.
pub(in crate::workspace) fn jsonnet_imports(files: &Files, program: &str) -> Vec<String> {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\bimport(?:str|bin)?\s*\(?\s*@?["']([^"']+)["']"#)
            .expect("the pattern is valid")
    });
    let all = files.tree.files_under("");
    let mut found = BTreeSet::new();
    let mut pending = vec![program.to_owned()];
    while let Some(file) = pending.pop() {
        if !found.insert(file.clone()) {
            continue;
        }
        for import in IMPORT.captures_iter(&files.text(&file)) {
            let beside = files.tree.resolve(path::parent(&file), &import[1]).path;
            if !path::is_outside(&beside) && files.tree.is_file("", &beside) {
                pending.push(beside);
                continue;
            }
            let end = format!("/{}", import[1].trim_start_matches(['.', '/']));
            let in_libraries = all
                .iter()
                .filter(|it| it.ends_with(&end) || **it == end[1..]);
            pending.extend(in_libraries.map(|it| it.to_string()));
        }
    }
    found.into_iter().collect()
}
