//! What a search finds on one side.

use std::collections::BTreeSet;

use crate::input::path;
use crate::redact::Secrets;
use crate::workspace::unit::{Recipe, Unit};
use crate::workspace::unplanned::Unplanned;

#[derive(Clone, Default)]
pub(crate) struct Discovery {
    pub units: Vec<Unit>,
    pub unplanned: Vec<Unplanned>,
    pub possible: Vec<PossibleDeployment>,
    /// The YAML, JSON and template files in the folders that are searched.
    pub files: BTreeSet<String>,
    /// The files that belong to another unit, and so are not planned on their own.
    pub used: BTreeSet<String>,
    /// The kind and name of each GitOps object whose units are not all known.
    pub incomplete: BTreeSet<String>,
    /// The files about Knative that Argo CD or Flux is told not to deploy from this tree.
    pub excluded_by_tool: BTreeSet<String>,
    /// The files that a tool read to decide what it deploys, such as those of an ApplicationSet's git generator.
    pub read: BTreeSet<String>,
    pub secrets: Secrets,
    /// The folders that are searched.
    pub(super) folders: Vec<String>,
}

impl Discovery {
    pub(crate) fn searches(&self, path: &str) -> bool {
        self.folders.iter().any(|it| path::is_within(path, it))
    }
}

/// A deployment that is not planned, though its files are planned as a part of something else. That plan may hide an
/// edit: a chart's defaults may switch off the Service that a release switches on.
#[derive(Clone)]
pub(crate) struct PossibleDeployment {
    /// What is said if the change may alter it.
    pub item: Unplanned,
    /// The folder of its chart or kustomization.
    pub path: String,
    /// Each way in which it may be built.
    pub recipes: Vec<Recipe>,
    pub basis: Basis,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Basis {
    /// Only the layout suggests it, so one that does not build is taken not to exist.
    Guess,
    /// A file declares it.
    Declared,
    /// A file declares it, with values that cannot be read. No build can show that it stays the same.
    UnknownValues,
}
