//! Flux as a source of units.

mod decoy;
mod envsubst;
mod finishing;
mod helm_release;
mod instance;
mod kustomization;
mod references;
mod source;

use super::declared::{Context, Declared, Deployer};
use crate::kube::Manifest;

pub(super) use decoy::add_derived_secrets;

pub(super) struct Flux;

impl Deployer for Flux {
    fn deploys_from(&self, object: &Manifest) -> bool {
        let group = object.body["apiVersion"].str().split('/').next();
        matches!(
            (group, object.body["kind"].str()),
            (Some("kustomize.toolkit.fluxcd.io"), "Kustomization")
                | (Some("helm.toolkit.fluxcd.io"), "HelmRelease")
                | (Some("fluxcd.controlplane.io"), "FluxInstance")
        )
    }

    fn expand(&self, object: &Manifest, context: &Context) -> Declared {
        match object.body["kind"].str() {
            "HelmRelease" => helm_release::expand(object, context),
            "FluxInstance" => instance::expand(object, context),
            _ => kustomization::expand(object, context),
        }
    }
}
