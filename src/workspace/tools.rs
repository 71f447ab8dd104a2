//! The GitOps tools that knplan follows.

use super::argo::ArgoCd;
use super::declared::Tool;
use super::flux::Flux;
use crate::kube::Manifest;

/// A cluster that has both is named by the first.
pub(super) const TOOLS: [&dyn Tool; 2] = [&Flux, &ArgoCd];

/// The tool that deploys from an object.
pub(super) fn tool_of(object: &Manifest) -> Option<&'static dyn Tool> {
    TOOLS.into_iter().find(|tool| tool.deploys_from(object))
}

pub(super) fn is_followed(object: &Manifest) -> bool {
    tool_of(object).is_some()
}
