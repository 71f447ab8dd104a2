//! The GitOps object that puts a manifest into the cluster.

use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    ArgoCd,
    FluxKustomization,
    FluxHelmRelease,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub tool: Tool,
    /// The whole Application, Kustomization or HelmRelease, whose options say how it applies and prunes.
    ///
    /// For a manifest of the base, this is the object as the head has it, since that one does the pruning.
    pub owner: Value,
    /// Whether the change removes the owner too. `owner` is then the object as the base has it.
    pub is_owner_removed: bool,
}
