//! Where a test names a function of Argo CD's, its expected values are that function's.

mod clusters;
mod generators;
mod git;
mod templates;

use std::cell::Cell;

use super::*;
use crate::go::template::data;
use crate::value::object;

const URL: &str = "https://git.example/shop.git";

/// Its folders are those of its files.
#[derive(Default)]
struct Tree {
    files: Vec<(String, String)>,
    clusters: Vec<Cluster>,
    listings: Cell<usize>,
}

impl Tree {
    fn of(files: &[(&str, &str)]) -> Self {
        let files = files.iter().map(|&(name, text)| (name.into(), text.into()));
        Self {
            files: files.collect(),
            ..Self::default()
        }
    }
}

impl Repository for Tree {
    fn is_this(&self, repo_url: &str, revision: &str) -> bool {
        repo_url == URL && revision.is_empty()
    }

    fn folders(&self) -> Vec<String> {
        let mut folders = BTreeSet::new();
        for file in self.files() {
            folders.extend(file.match_indices('/').map(|(at, _)| file[..at].to_owned()));
        }
        folders.into_iter().collect()
    }

    fn files(&self) -> Vec<String> {
        self.listings.set(self.listings.get() + 1);
        let mut files: Vec<_> = self.files.iter().map(|(name, _)| name.clone()).collect();
        files.sort();
        files
    }

    fn read(&self, file: &str) -> Option<String> {
        let (_, text) = self.files.iter().find(|(name, _)| name == file)?;
        Some(text.clone())
    }

    fn clusters(&self) -> &[Cluster] {
        &self.clusters
    }
}

/// `URL` in the text stands for the tree's.
fn yaml(text: &str) -> Value {
    data::read_yaml(&text.replace(": URL", &format!(": '{URL}'"))).unwrap()
}

fn expand_spec(spec: Value, tree: &Tree) -> Expansion {
    let mut set = yaml("metadata: {name: apps, namespace: argocd}");
    set.set("spec", spec);
    expand(&set, tree)
}

fn names(expansion: &Expansion) -> Vec<&str> {
    expansion
        .applications
        .iter()
        .map(|application| application["metadata"]["name"].str())
        .collect()
}

fn errors(expansion: &Expansion) -> Vec<String> {
    expansion
        .skipped
        .iter()
        .map(|skipped| format!("{}: {}", skipped.path, skipped.reason))
        .collect()
}

#[derive(Clone, Copy)]
enum Syntax {
    Flat,
    Go,
}

/// The sets of parameters that one entry of `generators` gives, or the reason why it gives none.
fn generate(syntax: Syntax, entry: &str, tree: &Tree) -> Result<Value, String> {
    let spec = object! { goTemplate: matches!(syntax, Syntax::Go) };
    let renderer = Renderer::new(&Node::root(spec)).unwrap();
    let found = Generator::all_in(&Node::root(yaml(entry))).map_err(|skipped| skipped.reason)?;
    let sets = Generators::new(tree, &renderer)
        .run(&found[0])
        .map_err(|skipped| skipped.reason)?;
    Ok(sets
        .into_iter()
        .map(|set| data::to_value(&set.into()))
        .collect())
}

/// One field of the Application that one list element gives, or the reason why there is none.
fn fill(options: &str, template: &str, element: &str) -> Result<String, String> {
    let mut spec = yaml(&format!(
        "{{generators: [list: {{elements: [{element}]}}], template: {{metadata: {{name: a}}}}, {options}}}"
    ));
    spec.entry("template")
        .entry("spec")
        .set("project", template);
    let expansion = expand_spec(spec, &Tree::default());
    match expansion.skipped.first() {
        Some(skipped) => Err(skipped.reason.clone()),
        None => Ok(expansion.applications[0]["spec"]["project"]
            .str()
            .to_owned()),
    }
}

fn go(template: &str, element: &str) -> Result<String, String> {
    fill("goTemplate: true", template, element)
}
