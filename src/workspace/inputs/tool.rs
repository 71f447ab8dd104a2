//! Which objects are Argo CD's or Flux's instructions to deploy something. These are called *GitOps objects*.

use crate::kube::Manifest;
use crate::kube::tracking::{HELM_CONTROLLER, KUSTOMIZATION};

const ARGO_GROUP: &str = "argoproj.io";

/// A cluster that has both is named by the rules of the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tool {
    Flux,
    ArgoCd,
}

impl Tool {
    /// The tool that deploys from an object, if any does.
    pub(crate) fn of(object: &Manifest) -> Option<Self> {
        match (group(object), object.kind_name()) {
            (ARGO_GROUP, "Application" | "ApplicationSet") => Some(Self::ArgoCd),
            (KUSTOMIZATION, "Kustomization")
            | (HELM_CONTROLLER, "HelmRelease")
            | ("fluxcd.controlplane.io", "FluxInstance") => Some(Self::Flux),
            _ => None,
        }
    }
}

pub(crate) fn is_gitops_object(object: &Manifest) -> bool {
    Tool::of(object).is_some()
}

/// Whether an object has the API group and the key field of a GitOps object, but not its kind. No other kind in these
/// groups has that field.
pub(crate) fn has_misspelt_kind(object: &Manifest) -> bool {
    let key_field = match group(object) {
        ARGO_GROUP => "destination",
        KUSTOMIZATION => "sourceRef",
        HELM_CONTROLLER => "chart",
        _ => return false,
    };
    object.body["spec"][key_field].exists() && !is_gitops_object(object)
}

/// Unlike `Manifest::group`, this also takes a group whose version is missing.
fn group(object: &Manifest) -> &str {
    object.api_version().split('/').next().unwrap_or_default()
}
