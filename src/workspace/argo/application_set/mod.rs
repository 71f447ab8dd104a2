//! Generates the Applications of an ApplicationSet.
//!
//! Each generator produces sets of parameters, and the template is rendered once for each set. Argo CD stops at the
//! first error and updates nothing. This records the error, and goes on with the rest.

mod application;
mod clusters;
mod failure;
mod generator;
mod git;
mod node;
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
use node::Node;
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
    names: BTreeSet<Text>,
    /// An error in the template recurs for each set of parameters, and is reported once.
    reported: BTreeSet<Skipped>,
}

/// Mirrors `GenerateApplications`, and the checks of names in `validateGeneratedApplications`.
pub(crate) fn expand(set: &Value, repository: &dyn Repository) -> Expansion {
    let mut expansion = Expansion::default();
    if let Err(skipped) = expansion.add_set(&Node::root(set.clone()), repository) {
        expansion.skip(skipped);
    }
    expansion
}

/// The files, or else the folders, that a pattern of a git generator matches.
pub(crate) fn found_by(pattern: &str, is_for_files: bool, tree: &dyn Repository) -> Vec<String> {
    let (mut found, dialect) = match is_for_files {
        true => (tree.files(), Dialect::Pathspec),
        false => (tree.folders(), Dialect::PathMatch),
    };
    let glob = Glob::new(pattern, dialect);
    found.retain(|path| glob.matches(path));
    found
}

impl Expansion {
    fn add_set(&mut self, set: &Node, repository: &dyn Repository) -> Result<(), Skipped> {
        let spec = set.at("spec");
        let renderer = Renderer::new(&spec)?;
        let mut generators = Generators::new(repository, &renderer);
        if !spec.value["generators"].exists() {
            return Err(spec.at("generators").wrong_type("a list"));
        }
        for entry in spec.items("generators")? {
            renderer.budget.refill();
            let found = Generator::all_in(&entry).map_err(|it| self.skip(it));
            for generator in found.iter().flatten() {
                if let Err(skipped) = self.add_generator(set, generator, &mut generators) {
                    self.skip(skipped);
                }
            }
        }
        Ok(())
    }

    fn add_generator(
        &mut self,
        set: &Node,
        generator: &Generator,
        generators: &mut Generators,
    ) -> Result<(), Skipped> {
        let template = Template::new(set, generator);
        for parameters in generators.run(generator)? {
            match template.fill(&parameters, generators.renderer) {
                Ok(application) => self.add_application(application, set, generator),
                Err(skipped) if generators.renderer.budget.is_spent() => return Err(skipped),
                Err(skipped) => self.skip(skipped),
            }
        }
        Ok(())
    }

    fn add_application(&mut self, application: Value, set: &Node, generator: &Generator) {
        let name = application["metadata"]["name"].text();
        if name.is_empty() {
            let field = set.at("spec").at("template").at("metadata").at("name");
            let remedy =
                "set `metadata.name` to something that is not empty for any set of parameters";
            self.skip(field.error("its template gives an Application with no name", remedy));
        } else if self.names.insert(name.clone()) {
            self.applications.push(application);
        } else {
            let name = quote(&name);
            let reason = format!(
                "it gives more than one Application the name {name}, which Argo CD refuses"
            );
            let remedy =
                "put a parameter that tells them apart into the template's `metadata.name`";
            self.skip(generator.spec.error(reason, remedy));
        }
    }

    fn skip(&mut self, skipped: Skipped) {
        if self.reported.insert(skipped.clone()) {
            self.skipped.push(skipped);
        }
    }
}
