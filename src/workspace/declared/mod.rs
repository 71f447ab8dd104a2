//! What Argo CD and Flux have in common as sources of units: an object declares units, perhaps of this repository.

mod origins;
pub(super) mod slips;

use std::collections::BTreeSet;

pub(super) use origins::{Origins, Revision, comparable};

use super::inputs::{Family, Files, has_kustomization_name, is_searched_for};
use super::ledger::Omission;
use super::options::Choices;
use super::unit::Unit;
use crate::diagnostic::quote;
use crate::input::{Signs, is_knative_address, path};
use crate::kube::Manifest;
use crate::value::{FieldPath, Value};

/// A GitOps tool.
pub(super) trait Deployer {
    fn deploys_from(&self, object: &Manifest) -> bool;

    /// For an object that it deploys from.
    fn expand(&self, object: &Manifest, context: &Context) -> Declared;
}

pub(super) struct Context<'a> {
    pub files: &'a Files,
    pub choices: &'a Choices,
    pub origins: &'a Origins,
    /// The objects that are known to be in the tool's own cluster.
    pub cluster: &'a [Manifest],
    /// The GitRepositories that any file defines, for when the cluster's own are not among `cluster`.
    pub git_repositories: &'a [Manifest],
}

/// What one object stands for.
#[derive(Default)]
pub(super) struct Declared {
    /// One whose environment is None is for the tool's own cluster.
    pub units: Vec<Unit>,
    /// The objects that it generates, such as an ApplicationSet's Applications.
    pub objects: Vec<Manifest>,
    pub omissions: Vec<Omission>,
    /// The names of the ConfigMaps and Secrets that it refers to, and that the cluster is not known to have.
    pub wanted: BTreeSet<String>,
    /// Files that it has a use for, and that none of `units` reads from this tree.
    pub reserved: Vec<String>,
    /// Whether it has units that cannot be known, so that one which seems to be gone may not be.
    pub is_incomplete: bool,
    /// The files that the tool read to decide what it deploys.
    pub read: Vec<String>,
    pub destination: Destination,
}

/// The cluster that an object deploys to.
#[derive(Clone, Default)]
pub(super) enum Destination {
    #[default]
    Unknown,
    /// The one that the tool runs in.
    Home,
    Named(String),
}

impl Destination {
    /// With no name, it is the tool's own cluster.
    pub fn of(name: Option<String>) -> Self {
        name.map_or(Self::Home, Self::Named)
    }

    pub fn environment(self, home: &str) -> Option<String> {
        match self {
            Self::Unknown => None,
            Self::Home => Some(home.to_owned()),
            Self::Named(name) => Some(name),
        }
    }
}

impl Declared {
    /// A pinned source does not follow the tree that is planned, and its files there are still nobody else's.
    pub fn reserve_inputs(&mut self, files: &Files, pinned: &Unit) {
        self.reserved.extend(pinned.inputs.files.keys().cloned());
        self.reserve_folder(files, &pinned.path);
    }

    pub fn reserve_folder(&mut self, files: &Files, folder: &str) {
        self.reserved.extend(files_for(files, folder));
    }
}

impl Context<'_> {
    /// The file in which somebody can edit an object.
    pub fn file_of(&self, object: &Manifest) -> String {
        self.files.tree.path_named(object.origin.file())
    }

    pub fn folder_mentions_knative(&self, folder: &str) -> bool {
        let files = files_for(self.files, folder);
        files
            .iter()
            .any(|file| self.files.signs(file).mentions_knative)
    }

    /// For a part of `object` that cannot be had offline. `part` is all that decides what it would yield, along with
    /// the local files `inputs`.
    pub fn omission(
        &self,
        object: &Manifest,
        part: &Value,
        inputs: Vec<String>,
        reason: String,
        remedy: &str,
    ) -> Omission {
        let text = part.to_string();
        let is_about_knative = Signs::of(&text).mentions_knative
            || is_knative_address(&text)
            || inputs
                .iter()
                .any(|file| self.files.signs(file).mentions_knative);
        Omission::new(&self.file_of(object), reason, remedy)
            .about_knative(is_about_knative)
            .going_by(format!("{} {text}", title(object)), inputs)
            .at(object.origin.value(&FieldPath::of(&["metadata", "name"])))
    }
}

/// The YAML under a folder, and what its kustomization includes from elsewhere.
fn files_for(files: &Files, folder: &str) -> Vec<String> {
    let folder = files.tree.resolve("", folder.trim_start_matches('/')).path;
    let own = files
        .tree
        .files_under(&folder)
        .into_iter()
        .map(String::from);
    let mut all: Vec<String> = own.filter(|file| is_searched_for(file)).collect();
    let kustomizations: Vec<String> = all
        .iter()
        .filter(|it| has_kustomization_name(it))
        .cloned()
        .collect();
    for file in kustomizations {
        let family = Family::read(files, path::parent(&file), None, false);
        all.extend(family.inputs.files.into_keys());
    }
    all
}

/// "the Application `shop`".
pub(super) fn title(object: &Manifest) -> String {
    format!("the {} {}", object.body["kind"].str(), quote(object.name()))
}
