//! Generates the Applications of an ApplicationSet.
//!
//! Each generator produces sets of parameters, and the template is rendered once for each set. Argo CD stops at the
//! first error and updates nothing. This records the error, and goes on with the rest.

mod application;
mod clusters;
mod failure;
mod generator;
mod git;
mod parameters;
mod patch;
mod render;
mod runner;
mod selector;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use crate::diagnostic::quote;
use crate::go::glob::{Dialect, Glob};
use crate::value::{FieldPath, Text, Value};
use crate::workspace::options::Cluster;
use application::Template;
use generator::Generator;
use render::Renderer;
use runner::Generators;

/// The limit on the Applications from one generator.
pub(crate) const MAX_APPLICATIONS: usize = 10_000;

/// The tree that is being planned, as the generators see it.
pub(crate) trait Repository {
    /// Whether a git generator reads this tree.
    fn is_this(&self, repo_url: &str, revision: &str) -> bool;
    /// Sorted, and relative to the top of the repository.
    fn folders(&self) -> Vec<String>;
    /// Sorted, and relative to the top of the repository.
    fn files(&self) -> Vec<String>;
    fn read(&self, file: &str) -> Option<String>;
    /// The clusters that it registers with Argo CD.
    fn clusters(&self) -> &[Cluster];
}

/// Why some Applications are missing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Skipped {
    /// The path of the generator or of the template's field, within the ApplicationSet.
    pub path: FieldPath,
    /// A clause about the ApplicationSet, such as "its pullRequest generator needs the network".
    pub reason: String,
    pub remedy: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Expansion {
    /// Whole objects, in the ApplicationSet's namespace.
    pub applications: Vec<Value>,
    pub skipped: Vec<Skipped>,
}

/// Mirrors `GenerateApplications`, and the checks of names in `validateGeneratedApplications`.
pub(crate) fn expand(set: &Value, repository: &dyn Repository) -> Expansion {
    let mut collected = Collected::default();
    if let Err(skipped) = collected.add_set(set, repository) {
        collected.skip(skipped);
    }
    collected.expansion
}

/// The files, or else the folders, that a pattern of a git generator matches.
pub(crate) fn found_by(
    pattern: &str,
    is_for_files: bool,
    repository: &dyn Repository,
) -> Vec<String> {
    let (mut found, dialect) = if is_for_files {
        (repository.files(), Dialect::Pathspec)
    } else {
        (repository.folders(), Dialect::PathMatch)
    };
    let glob = Glob::new(pattern, dialect);
    found.retain(|path| glob.matches(path));
    found
}

#[derive(Default)]
struct Collected {
    expansion: Expansion,
    names: BTreeSet<Text>,
    /// An error in the template recurs for each set of parameters, and is reported once.
    reported: BTreeSet<Skipped>,
}

impl Collected {
    fn add_set(&mut self, set: &Value, repository: &dyn Repository) -> Result<(), Skipped> {
        let renderer = Renderer::new(&set["spec"])?;
        let mut generators = Generators::new(repository, &renderer);
        let path = FieldPath::of(&["spec", "generators"]);
        let entries = &set["spec"]["generators"];
        if !matches!(entries, Value::List(_)) {
            return Err(Skipped::wrong_type(path, entries, "a list"));
        }
        for (index, entry) in entries.items().iter().enumerate() {
            renderer.budget().refill();
            let found = Generator::all_in(entry, &path.clone().index(index));
            if let Err(skipped) = &found {
                self.skip(skipped.clone());
            }
            for generator in found.iter().flatten() {
                if let Err(skipped) = self.add_generator(set, generator, &mut generators, &renderer)
                {
                    self.skip(skipped);
                }
            }
        }
        Ok(())
    }

    fn add_generator(
        &mut self,
        set: &Value,
        generator: &Generator,
        generators: &mut Generators,
        renderer: &Renderer,
    ) -> Result<(), Skipped> {
        let template = Template::new(set, generator);
        for parameters in generators.run(generator)? {
            match template.fill(&parameters, renderer) {
                Ok(application) => self.add_application(application, generator),
                Err(skipped) if renderer.budget().is_spent() => return Err(skipped),
                Err(skipped) => self.skip(skipped),
            }
        }
        Ok(())
    }

    fn add_application(&mut self, application: Value, generator: &Generator) {
        let name = application["metadata"]["name"].text();
        if name.is_empty() {
            self.skip(Skipped::new(
                FieldPath::of(&["spec", "template", "metadata", "name"]),
                "its template gives an Application with no name",
                "set `metadata.name` to something that is not empty for any set of parameters",
            ));
        } else if self.names.insert(name.clone()) {
            self.expansion.applications.push(application);
        } else {
            self.skip(Skipped::new(
                generator.path.clone(),
                format!(
                    "it gives more than one Application the name {}, which Argo CD refuses",
                    quote(&name)
                ),
                "put a parameter that tells them apart into the template's `metadata.name`",
            ));
        }
    }

    fn skip(&mut self, skipped: Skipped) {
        if self.reported.insert(skipped.clone()) {
            self.expansion.skipped.push(skipped);
        }
    }
}

impl Skipped {
    fn new(path: FieldPath, reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            path,
            reason: reason.into(),
            remedy: remedy.into(),
        }
    }

    fn wrong_type(path: FieldPath, found: &Value, wanted: &str) -> Self {
        let field = quote(path.last_key());
        let found = if found.exists() {
            found.describe()
        } else {
            "nothing"
        };
        let reason = format!("it has {found} in {field}, where Argo CD takes {wanted}");
        Self::new(path, reason, format!("write {wanted} there"))
    }

    fn too_many(path: &FieldPath) -> Self {
        Self::new(
            path.clone(),
            format!("one of its generators gives more than {MAX_APPLICATIONS} Applications"),
            "make the generator match less, or split it into several",
        )
    }
}

/// The items of an optional list.
fn list_at<'a>(parent: &'a Value, key: &str, path: &FieldPath) -> Result<&'a [Value], Skipped> {
    match &parent[key] {
        list @ (Value::Null | Value::List(_)) => Ok(list.items()),
        other => Err(Skipped::wrong_type(path.clone().key(key), other, "a list")),
    }
}

/// The items of an optional list, each with its own path.
fn items_at<'a>(
    parent: &'a Value,
    key: &str,
    path: &FieldPath,
) -> Result<Vec<(FieldPath, &'a Value)>, Skipped> {
    let paths = (0..).map(|index| path.clone().key(key).index(index));
    Ok(paths.zip(list_at(parent, key, path)?).collect())
}

/// An optional boolean.
fn bool_at(parent: &Value, key: &str, path: &FieldPath) -> Result<bool, Skipped> {
    match &parent[key] {
        flag @ (Value::Null | Value::Bool(_)) => Ok(flag.is_true()),
        other => Err(Skipped::wrong_type(
            path.clone().key(key),
            other,
            "a boolean",
        )),
    }
}

/// An optional string.
fn string_at<'a>(parent: &'a Value, key: &str, path: &FieldPath) -> Result<&'a str, Skipped> {
    match &parent[key] {
        text @ (Value::Null | Value::Str(_)) => Ok(text.str()),
        other => Err(Skipped::wrong_type(
            path.clone().key(key),
            other,
            "a string",
        )),
    }
}

/// The entries of an optional map of strings.
fn strings_at<'a>(
    parent: &'a Value,
    key: &str,
    path: &FieldPath,
) -> Result<Vec<(&'a str, &'a str)>, Skipped> {
    let map = &parent[key];
    let path = path.clone().key(key);
    if map.exists() && !map.is_map() {
        return Err(Skipped::wrong_type(path, map, "a map"));
    }
    let entry = |name: &'a Text| Ok((name.as_str(), string_at(map, name, &path)?));
    map.map().keys().map(entry).collect()
}
