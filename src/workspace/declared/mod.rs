//! The code that Argo CD and Flux share: what a GitOps object deploys, and what to report where that cannot be planned.

mod fields;
pub(super) mod hints;
mod inline_values;
mod paths;
mod resolver;
mod tool;
mod unplanned;
pub(super) mod unreadable;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(super) use fields::{Metadata, Scalar};
pub(super) use inline_values::{UNKNOWN, filled_in};
use paths::files_deployed_from;
pub(super) use paths::{
    PathPatterns, deploy_knative, files_matching, fixed_folder, jsonnet_imports,
    mention_or_deploy_knative, to_glob,
};
pub(super) use resolver::{RepoResolver, Revision, normalize_url};
pub(super) use tool::{Tool, has_misspelt_kind, is_gitops_object};
pub(super) use unplanned::{Unplanned, is_read_by};

use super::inputs::Files;
use super::memo::Memo;
use super::options::RunOptions;
use super::unit::Unit;
use crate::diagnostic::quote;
use crate::input::path;
use crate::kube::Manifest;
use crate::parallel;
use crate::value::{FieldPath, Value};
use crate::yaml::Origin;

pub(super) type Expanded<T = ()> = Result<T, Box<Unplanned>>;

pub(super) struct Context<'a> {
    pub files: &'a Files,
    pub run_options: &'a RunOptions,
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
    /// The one that the tool runs in.
    Own,
    Named(String),
}

impl Destination {
    /// With no name, it is the tool's own cluster.
    pub(crate) fn of(name: Option<String>) -> Self {
        name.map_or(Self::Own, Self::Named)
    }

    pub(crate) fn environment(self, own_cluster: &str) -> Option<String> {
        match self {
            Self::Unknown => None,
            Self::Own => Some(own_cluster.to_owned()),
            Self::Named(name) => Some(name),
        }
    }
}

impl Declared {
    /// Records that some of its units are unknown, and why.
    pub(crate) fn add_unknown(&mut self, unplanned: Unplanned) {
        self.unplanned.push(unplanned);
        self.is_incomplete = true;
    }

    /// A source that is pinned to a tag or a commit is not built from this tree. Its files here still belong to it.
    pub(crate) fn claim_inputs(&mut self, files: &Files, pinned: &Unit) {
        self.claimed.extend(pinned.inputs.files.keys().cloned());
        self.claim_folder(files, &pinned.path);
    }

    pub(crate) fn claim_folder(&mut self, files: &Files, folder: &str) {
        self.claimed.extend(files_deployed_from(files, folder));
    }
}

impl Context<'_> {
    /// The object's file, if it holds no other object, so that any edit of the file is an edit of the object.
    pub(crate) fn own_file_of(&self, object: &Manifest) -> Option<String> {
        let file = self.files.file_of(object);
        let is_alone = matches!(&self.files.manifests(&file)[..], [only] if only.body["kind"] == object.body["kind"]);
        is_alone.then_some(file)
    }

    /// The searched files that have this text in them.
    pub(crate) fn files_with(&self, text: &str) -> Arc<Vec<String>> {
        self.by_text.get(text.to_owned(), || {
            let files = self.files;
            let found = parallel::map(&Vec::from_iter(self.searched), |file| {
                files.text(file).contains(text).then(|| (*file).clone())
            });
            Arc::new(found.into_iter().flatten().collect())
        })
    }

    /// The objects of a kind that any searched file defines.
    pub(crate) fn defined(&self, kind: &str) -> Arc<Vec<Manifest>> {
        self.by_kind.get(kind.to_owned(), || {
            let files = self.files;
            let mut paths = self.files_with(kind).to_vec();
            paths.retain(|file| path::is_manifest(file));
            let found = parallel::map(&paths, |file| files.manifests(file));
            let objects = found.iter().flat_map(|objects| objects.iter());
            let of_kind = objects.filter(|object| object.body["kind"].str() == kind);
            Arc::new(of_kind.cloned().collect())
        })
    }

    /// Whether the folder's files mention Knative, or the files that its GitOps objects deploy do.
    pub(crate) fn folder_mentions_knative(&self, folder: &str) -> bool {
        mention_or_deploy_knative(self.files, files_deployed_from(self.files, folder))
    }
}

/// An object's `spec`, with the place where it is written.
pub(super) fn located_spec(object: &Manifest) -> (Value, Origin) {
    (
        object.body["spec"].clone(),
        object.origin.inner(&FieldPath::of(&["spec"])),
    )
}

/// "the Application `shop`".
pub(super) fn title(object: &Manifest) -> String {
    format!("the {} {}", object.body["kind"].str(), quote(object.name()))
}
