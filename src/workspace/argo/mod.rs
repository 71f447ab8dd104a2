//! Argo CD as a source of units.

mod application;
mod application_set;
mod directory;
mod helm;
mod kustomize;
mod managed_namespace;
mod set;
mod source;

use super::declared::{Context, Declared, Deployer};
use crate::kube::Manifest;

pub(super) use application::IN_CLUSTER;
pub(super) use managed_namespace::managed_namespace;
pub(super) use source::PIPE_IT;

pub(super) struct ArgoCd;

impl Deployer for ArgoCd {
    fn deploys_from(&self, object: &Manifest) -> bool {
        object.body["apiVersion"].str().starts_with("argoproj.io/")
            && matches!(object.body["kind"].str(), "Application" | "ApplicationSet")
    }

    fn expand(&self, object: &Manifest, context: &Context) -> Declared {
        match object.body["kind"].str() {
            "ApplicationSet" => set::expand(object, context),
            _ => application::expand(object, context),
        }
    }
}
