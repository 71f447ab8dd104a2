//! The state of a search: the files that are still unclaimed, and what has been found so far.

use std::collections::BTreeSet;

use super::found::Discovery;
use crate::input::{Node, TRUST_REMEDY, path};
use crate::parallel;
use crate::workspace::build::Builder;
use crate::workspace::declared::RepoResolver;
use crate::workspace::inputs::{
    Files, has_kustomization_name, is_manifest_or_template, kustomization_in,
};
use crate::workspace::options::{Environment, Excluded};
use crate::workspace::unit::{KustomizeRecipe, Recipe, Unit};
use crate::workspace::unplanned::Unplanned;

pub(super) struct Search<'a> {
    pub(super) files: &'a Files,
    pub(super) environment: &'a Environment,
    pub(super) builder: &'a Builder,
    pub(super) resolver: &'a RepoResolver,
    /// The files that were found, and that are neither an input of a unit nor reported as not planned.
    pub(super) unclaimed: BTreeSet<String>,
    /// The searched folders that have a kustomization, whether or not it is claimed.
    pub(super) kustomization_folders: BTreeSet<String>,
    pub(super) found: Discovery,
    /// What Argo CD or Flux deploys and knplan cannot plan.
    pub(super) of_gitops: Vec<Unplanned>,
    excluded: Excluded,
    /// The symlinks whose targets are in the searched folders too, each with its target.
    pub(super) inner_links: Vec<(String, String)>,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        files: &'a Files,
        environment: &'a Environment,
        builder: &'a Builder,
        resolver: &'a RepoResolver,
    ) -> Self {
        Self {
            files,
            environment,
            builder,
            resolver,
            unclaimed: BTreeSet::new(),
            kustomization_folders: BTreeSet::new(),
            found: Discovery::default(),
            of_gitops: Vec::new(),
            inner_links: Vec::new(),
            excluded: environment.options.excluded(),
        }
    }

    pub(super) fn namespace(&self) -> &'a str {
        self.environment.options.namespace()
    }

    /// Adds the files of a folder to the search. A symlink to another folder is followed, once.
    pub(super) fn enter(&mut self, folder: &str) {
        let mut found = Vec::new();
        let mut pending = vec![folder.to_owned()];
        while let Some(folder) = pending.pop() {
            if !self.found.searches(&folder) {
                found.extend(self.files_in(&folder, &mut pending));
                self.found.folders.push(folder);
            }
        }
        let hints = parallel::map(&found, |file| self.files.hints(file));
        for (file, hints) in found.into_iter().zip(hints) {
            // git's index still lists a file whose deletion is not staged.
            if hints.is_absent || !self.unclaimed.insert(file.clone()) {
                continue;
            }
            let folder = path::parent(&file);
            if has_kustomization_name(&file) && kustomization_in(self.files, folder).is_some() {
                self.kustomization_folders.insert(folder.to_owned());
            }
            self.found.files.insert(file);
        }
    }

    /// The folders that symlinks point to are added to `linked`.
    fn files_in(&mut self, folder: &str, linked: &mut Vec<String>) -> Vec<String> {
        let tree = &self.files.tree;
        let (all, links) = tree.files_and_links_under(folder);
        let mut found = Vec::new();
        for file in all {
            let is_link = links.contains(file.as_ref());
            if !(is_link || is_manifest_or_template(&file)) || self.is_excluded(&file, false) {
                continue;
            }
            if !is_link {
                found.push(file.into_owned());
                continue;
            }
            let target = tree.resolve("", &file);
            let is_above = path::is_within(folder, &target.path) || target.path.ends_with("..");
            // A link to a kustomization or a chart file matters under its own name. A link to a manifest would only
            // read that a second time.
            let is_found_anyway = || {
                path::is_within(&target.path, folder)
                    && is_manifest_or_template(&target.path)
                    && self.files.hints(&target.path).defines_knative()
            };
            if target.node.is_some() && !is_above && path::is_within(&target.path, folder) {
                let link = (file.to_string(), target.path.clone());
                self.inner_links.push(link);
            }
            match target.node {
                Some(Node::Folder) if !is_above => linked.push(target.path),
                Some(Node::File) if is_manifest_or_template(&file) && !is_found_anyway() => {
                    found.push(file.into_owned())
                }
                None if tree.leads_outside("", &file)
                    && (is_manifest_or_template(&file)
                        || tree.node(&target.path) == Some(Node::Folder)) =>
                {
                    let reason = "it links to outside the repository, which needs --trust";
                    let item = Unplanned::new(&file, reason, TRUST_REMEDY);
                    let item = item.about_knative(path::is_manifest(&file));
                    self.found.unplanned.push(item);
                }
                _ => {}
            }
        }
        found
    }

    /// A unit of this tree, in the run's default namespace.
    pub(super) fn unit(&self, recipe: Recipe, path: &str, declared_in: &str) -> Unit {
        Unit::new(self.files, recipe, path, declared_in, self.namespace())
    }

    /// The nearest folder above a file that has a kustomization.
    pub(super) fn kustomization_around<'f>(&self, file: &'f str) -> Option<&'f str> {
        path::ancestors(file).find(|it| self.kustomization_folders.contains(*it))
    }

    pub(super) fn is_excluded(&self, path: &str, is_folder: bool) -> bool {
        self.excluded.has(self.files, path, is_folder)
    }

    /// The recipe for a kustomization, with the flags of `knplan.yaml`.
    pub(super) fn kustomize(&self, folder: &str, guesses_restrictions: bool) -> Recipe {
        Recipe::Kustomize(KustomizeRecipe {
            folder: folder.to_owned(),
            edited: None,
            arguments: self.environment.options.kustomize_args.clone(),
            guesses_restrictions,
        })
    }

    pub(super) fn add(&mut self, mut unit: Unit) {
        for file in unit.inputs.paths() {
            self.unclaimed.remove(file);
            let is_its_own = unit.is_from_layout()
                && (unit.is_plain() || path::parent(file) == unit.path && is_top_file(file));
            if !is_its_own {
                self.found.used.insert(file.to_owned());
            }
        }
        // In an environment of knplan.yaml, all that is found is applied to one cluster.
        if self.environment.name.is_some() {
            unit.environment.clone_from(&self.environment.name);
            unit.has_explicit_cluster = true;
        }
        self.found.units.push(unit);
    }

    /// Claims a file that no unit of this tree reads, and that must not be planned on its own either.
    pub(super) fn claim(&mut self, file: &str) {
        self.unclaimed.remove(file);
        self.found.used.insert(file.to_owned());
        if self.files.hints(file).mentions_knative || is_top_file(file) {
            self.found.excluded_by_tool.insert(file.to_owned());
        }
    }
}

/// Whether a file of this name makes its folder a kustomization or a chart.
fn is_top_file(file: &str) -> bool {
    let name = path::file_name(file);
    name.to_lowercase().starts_with("kustomization")
        || name == "Chart.yaml"
        || name.starts_with("values")
}
