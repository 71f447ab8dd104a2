//! The git generator: a set of parameters for each folder, or for each map in some files.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::generator::Generator;
use super::parameters::{Data, Parameters};
use super::render::Renderer;
use super::{Repository, Skipped};
use crate::diagnostic::quote;
use crate::go::glob::{Dialect, Glob};
use crate::go::template::data::{read_yaml, to_data_map};
use crate::go::template::sanitize_name;
use crate::value::Value;

/// In a matrix this runs once for each set of parameters from the other generator, so listings, matches and files are
/// cached.
pub(super) struct Git<'a> {
    repository: &'a dyn Repository,
    renderer: &'a Renderer,
    folders: OnceCell<Vec<String>>,
    files: OnceCell<Vec<String>>,
    matches: FxHashMap<(String, Dialect), Vec<String>>,
    contents: FxHashMap<String, Vec<Parameters>>,
}

impl<'a> Git<'a> {
    pub(super) fn new(repository: &'a dyn Repository, renderer: &'a Renderer) -> Self {
        Self {
            repository,
            renderer,
            folders: OnceCell::new(),
            files: OnceCell::new(),
            matches: FxHashMap::default(),
            contents: FxHashMap::default(),
        }
    }

    /// Mirrors `GitGenerator.GenerateParams`.
    pub(super) fn run(&mut self, generator: &Generator) -> Result<Vec<Parameters>, Skipped> {
        let spec = &generator.spec;
        let (url, revision) = (spec.string("repoURL")?, spec.string("revision")?);
        if !self.repository.is_this(url, revision) {
            let url = quote(&without_credentials(url));
            let revision = quote(Some(revision).filter(|it| !it.is_empty()).unwrap_or("HEAD"));
            let what = format!("reads {url} at {revision}, which is not the tree being planned");
            let remedy = "plan its Applications in a checkout of that repository and revision";
            Err(generator.error(&what, remedy))
        } else if !spec.items("directories")?.is_empty() {
            self.for_folders(generator)
        } else if !spec.items("files")?.is_empty() {
            self.for_files(generator)
        } else {
            Err(generator.error("has neither `directories` nor `files`", "add one of them"))
        }
    }

    fn for_folders(&mut self, generator: &Generator) -> Result<Vec<Parameters>, Skipped> {
        let mut folders = self.select(generator, "directories", Dialect::PathMatch)?;
        // The order of a directory walk, in which `a/b` comes before `a-b`.
        folders.sort_by(|a, b| a.split('/').cmp(b.split('/')));
        let set_of = |folder: &String| self.complete(Parameters::new(), folder, None, generator);
        folders.iter().map(set_of).collect()
    }

    fn for_files(&mut self, generator: &Generator) -> Result<Vec<Parameters>, Skipped> {
        let mut sets = Vec::new();
        for file in self.select(generator, "files", Dialect::Pathspec)? {
            if !self.contents.contains_key(&file) {
                let content = self.read(&file).map_err(|why| {
                    let what = format!("matches {}, which {why}", quote(&file));
                    let remedy = "make the file a map or a list of maps, or exclude it";
                    generator.error(&what, remedy)
                })?;
                self.contents.insert(file.clone(), content);
            }
            let (folder, name) = file.rsplit_once('/').unwrap_or((".", &file));
            for content in &self.contents[&file] {
                generator.check_count(sets.len() + 1)?;
                sets.push(self.complete(content.clone(), folder, Some(name), generator)?);
            }
        }
        Ok(sets)
    }

    /// The paths that some entry under `key` includes and none excludes, sorted.
    fn select(
        &mut self,
        generator: &Generator,
        key: &str,
        dialect: Dialect,
    ) -> Result<Vec<String>, Skipped> {
        let mut included = BTreeSet::new();
        let mut excluded = BTreeSet::new();
        for entry in generator.spec.items(key)? {
            let path = entry.at("path");
            let pattern = path.as_str()?;
            if dialect == Dialect::Pathspec
                && (pattern.is_empty()
                    || pattern.starts_with([':', '/'])
                    || pattern.starts_with("../"))
            {
                let pattern = quote(pattern);
                let reason = format!(
                    "its git generator has {pattern}, which is not a path in the repository"
                );
                let remedy = "write it from the repository's top, as in `apps/*.yaml`";
                return Err(path.error(reason, remedy));
            }
            let list = match entry.flag("exclude")? {
                true => &mut excluded,
                false => &mut included,
            };
            let remedy = "start its patterns with the name of a folder";
            let stopped = |why| generator.error(&format!("was stopped: {why}"), remedy);
            list.extend(self.matching(pattern, dialect).map_err(stopped)?.to_vec());
        }
        let selected: Vec<_> = included.difference(&excluded).cloned().collect();
        generator.check_count(selected.len())?;
        Ok(selected)
    }

    fn matching(&mut self, pattern: &str, dialect: Dialect) -> Result<&[String], String> {
        let key = (pattern.to_owned(), dialect);
        let budget = &self.renderer.budget;
        if !self.matches.contains_key(&key) {
            let tree = self.repository;
            let all = match dialect {
                Dialect::Pathspec => self.files.get_or_init(|| sorted(tree.files())),
                _ => self.folders.get_or_init(|| visible(tree.folders())),
            };
            let glob = Glob::new(pattern, dialect);
            let candidates = glob.candidates(all);
            budget.spend(candidates.len() * pattern.len())?;
            let matching = candidates.iter().filter(|it| glob.matches(it)).cloned();
            self.matches.insert(key.clone(), matching.collect());
        }
        let matching = &self.matches[&key];
        budget.spend(matching.iter().map(String::len).sum())?;
        Ok(matching)
    }

    /// An empty file is one empty map.
    fn read(&self, file: &str) -> Result<Vec<Parameters>, String> {
        let text = self.repository.read(file).ok_or("cannot be read")?;
        let content = read_yaml(&text).map_err(|why| format!("is neither YAML nor JSON: {why}"))?;
        let maps = match &content {
            Value::List(items) => items.as_slice(),
            single => std::slice::from_ref(single),
        };
        let mut sets = Vec::new();
        for map in maps {
            if map.exists() && !map.is_map() {
                return Err(format!("holds {} in place of a map", map.describe()));
            }
            sets.push(self.renderer.shape(to_data_map(map)));
        }
        Ok(sets)
    }

    /// Adds the parameters of the path, and then `values`.
    fn complete(
        &self,
        mut set: Parameters,
        folder: &str,
        file_name: Option<&str>,
        generator: &Generator,
    ) -> Result<Parameters, Skipped> {
        let prefix = generator.spec.string("pathParamPrefix")?;
        if self.renderer.is_go {
            add_nested_path(&mut set, prefix, folder, file_name);
        } else {
            add_flat_path(&mut set, prefix, folder, file_name);
        }
        generator.add_values(&mut set, self.renderer)?;
        Ok(set)
    }
}

fn names(folder: &str, file_name: Option<&str>) -> Parameters {
    let basename = folder.rsplit('/').next().unwrap_or(folder);
    let mut names = Parameters::new();
    names.insert("basename".into(), basename.into());
    names.insert("basenameNormalized".into(), sanitize_name(basename).into());
    if let Some(name) = file_name {
        names.insert("filename".into(), name.into());
        names.insert("filenameNormalized".into(), sanitize_name(name).into());
    }
    names
}

fn add_nested_path(set: &mut Parameters, prefix: &str, folder: &str, file_name: Option<&str>) {
    let mut path = names(folder, file_name);
    path.insert("path".into(), folder.into());
    let segments = folder.split('/').map(Data::from);
    path.insert("segments".into(), Data::List(segments.collect()));
    let own = Parameters::from([("path".into(), path.into())]);
    match prefix {
        "" => set.extend(own),
        _ => set.extend([(prefix.into(), own.into())]),
    }
}

fn add_flat_path(set: &mut Parameters, prefix: &str, folder: &str, file_name: Option<&str>) {
    let dot = if prefix.is_empty() { "" } else { "." };
    let path = format!("{prefix}{dot}path");
    for (key, name) in names(folder, file_name) {
        set.insert(format!("{path}.{key}").into(), name);
    }
    for (index, segment) in folder.split('/').enumerate() {
        set.insert(format!("{path}[{index}]").into(), segment.into());
    }
    set.insert(path.into(), folder.into());
}

/// Argo CD lists neither the top folder nor anything in a hidden folder.
fn visible(mut folders: Vec<String>) -> Vec<String> {
    folders.retain(|it| !it.is_empty() && !it.starts_with('.') && !it.contains("/."));
    sorted(folders)
}

/// `Glob::candidates` needs byte order, which is not the order of a directory walk.
fn sorted(mut paths: Vec<String>) -> Vec<String> {
    paths.sort();
    paths
}

/// A URL may hold a token, and a message may end up in a pull request.
fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.to_owned();
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    let host_start = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_start..])
}
