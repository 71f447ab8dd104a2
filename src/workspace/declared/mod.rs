//! The code that Argo CD and Flux share: what a GitOps object deploys, and what to report where that cannot be planned.

mod fields;
mod resolver;
mod unplanned;
mod unreadable;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::inputs::{Files, files_deployed_from, mention_or_deploy_knative};
use super::options::RunOptions;
use super::unit::{Declaration, FoundBy, Recipe, Unit};
use super::unplanned::Unplanned;
use crate::input::path;
use crate::kube::Manifest;
use crate::parallel::{self, Memo};

pub(crate) use fields::{Metadata, Scalar};
pub(crate) use resolver::{RepoResolver, Revision, normalize_url};
pub(crate) use unplanned::{FILL_IN_REMEDY, Unavailable};

pub(super) type Expanded<T = ()> = Result<T, Box<Unplanned>>;

/// A GitOps object, and what its tool can see.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub object: &'a Manifest,
    pub files: &'a Files,
    pub options: &'a RunOptions,
    pub resolver: &'a RepoResolver,
    /// The objects that are known to be in the tool's own cluster.
    pub cluster: &'a [Manifest],
    /// All searched files, and caches of what they hold. They are the fallback for an object that `cluster` lacks.
    pub searched: &'a BTreeSet<String>,
    pub by_kind: &'a Memo<String, Arc<Vec<Manifest>>>,
    pub by_text: &'a Memo<String, Arc<Vec<String>>>,
}

/// What one GitOps object deploys.
#[derive(Default)]
pub(super) struct Declared {
    /// A unit whose environment is None goes to the cluster that the tool runs in.
    pub units: Vec<Unit>,
    /// The objects that it generates, such as an ApplicationSet's Applications.
    pub objects: Vec<Manifest>,
    pub unplanned: Vec<Unplanned>,
    /// The names or labels of the ConfigMaps and Secrets that it refers to, and that have not been found in the cluster
    /// yet.
    pub missing_references: BTreeSet<String>,
    /// Files that belong to it although no unit reads them from this tree, such as those that it excludes. They must
    /// not be planned as plain files.
    pub claimed: Vec<String>,
    /// Whether some of its units are unknown. A unit that only the base has may then still exist.
    pub is_incomplete: bool,
    /// The files that the tool read to decide what it deploys.
    pub read: Vec<String>,
}

/// The cluster that an object deploys to.
#[derive(Clone)]
pub(super) enum Destination {
    Unknown,
    /// None for the one that the tool runs in.
    Known(Option<String>),
}

impl Declared {
    /// Records that some of its units are unknown, and why.
    pub(crate) fn add_unknown(&mut self, unplanned: Unplanned) {
        self.unplanned.push(unplanned);
        self.is_incomplete = true;
    }

    /// `cluster` is None for the one that the tool runs in.
    pub(crate) fn add_unit(
        &mut self,
        mut unit: Unit,
        mut declaration: Declaration,
        cluster: Option<String>,
        revision: &Revision,
        context: &Context,
    ) {
        if revision.is_pinned {
            // It is not built from this tree, but its files here still belong to it.
            self.claimed.extend(unit.inputs.files.keys().cloned());
            self.claimed
                .extend(files_deployed_from(context.files, &unit.path));
        }
        declaration
            .other_branches
            .extend(revision.other_branch.clone());
        // An Application has a unit for each of its sources.
        let (object, position) = (context.object, self.units.len());
        unit.name = object.name().to_owned();
        unit.id = format!(
            "{} {}/{} {position}",
            object.kind_name(),
            object.namespace,
            unit.name
        );
        unit.has_explicit_cluster = cluster.is_some();
        unit.environment = cluster;
        unit.found_by = FoundBy::GitOps(Box::new(declaration));
        self.units.push(unit);
    }
}

impl Context<'_> {
    /// The file of the GitOps object.
    pub(crate) fn file(&self) -> String {
        self.files.file_of(self.object)
    }

    /// The unit that the object makes of a folder of `files`, which is given as it is written.
    pub(crate) fn unit(
        &self,
        files: &Files,
        recipe: Recipe,
        folder: &str,
        namespace: Option<&str>,
    ) -> Unit {
        let folder = folder.trim_start_matches('/');
        let (path, file) = (files.real_path(folder), self.file());
        let namespace = namespace.unwrap_or(self.options.namespace());
        let mut unit = Unit::new(files, recipe, &path, &file, namespace);
        unit.inputs.add_folder(files, "", folder);
        unit
    }

    /// Whether a source with this URL and path is this repository.
    pub(crate) fn is_here(&self, url: &str, folder: &str) -> bool {
        self.resolver.is_this_repository(self.files, url, folder)
    }

    /// The object's file, if it holds no other object, so that any edit of the file is an edit of the object.
    pub(crate) fn own_file_of(&self, object: &Manifest) -> Option<String> {
        let file = self.files.file_of(object);
        let all = self.files.manifests(&file);
        matches!(&all[..], [only] if only.kind_name() == object.kind_name()).then_some(file)
    }

    /// The searched files that have this text in them.
    pub(crate) fn files_with(&self, text: &str) -> Arc<Vec<String>> {
        self.by_text.get(text.to_owned(), || {
            let (files, all) = (self.files, Vec::from_iter(self.searched));
            let found = parallel::map(&all, |it| files.text(it).contains(text).then_some(*it));
            Arc::new(found.into_iter().flatten().cloned().collect())
        })
    }

    /// The objects of a kind that any searched file defines.
    pub(crate) fn defined(&self, kind: &str) -> Arc<Vec<Manifest>> {
        self.by_kind.get(kind.to_owned(), || {
            let (files, mut paths) = (self.files, self.files_with(kind).to_vec());
            paths.retain(|file| path::is_manifest(file));
            let found = parallel::map(&paths, |file| files.manifests(file));
            let objects = found.iter().flat_map(|objects| objects.iter());
            let of_kind = objects.filter(|object| object.kind_name() == kind);
            Arc::new(of_kind.cloned().collect())
        })
    }

    /// Whether the folder's files mention Knative, or the files that its GitOps objects deploy do.
    pub(crate) fn folder_mentions_knative(&self, folder: &str) -> bool {
        mention_or_deploy_knative(self.files, files_deployed_from(self.files, folder))
    }
}
