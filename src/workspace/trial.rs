//! A deployment that is not planned, though its files are planned as a part of something else.
//!
//! That plan may hide an edit: a chart's defaults may switch off the Service that a release switches on. Nobody knows
//! where the deployment goes, but it can be built, to see whether a change alters it.

use super::not_planned::UnplannedItem;
use super::unit::Recipe;

#[derive(Clone)]
pub(super) struct PossibleDeployment {
    /// What is said if the change may alter it.
    pub unplanned_item: UnplannedItem,
    /// The folder of its chart or kustomization.
    pub path: String,
    /// Each way in which it may be built.
    pub recipes: Vec<Recipe>,
    pub basis: Basis,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    /// Only the layout suggests it, so one that does not build is taken not to exist.
    Guess,
    /// A file declares it.
    Declared,
    /// A file declares it, with values that cannot be read. No build can show that it stays the same.
    UnknownValues,
}
