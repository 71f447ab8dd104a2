//! Finds the units that Flux's Kustomizations and HelmReleases deploy.

mod derived_secrets;
mod envsubst;
mod helm_release;
mod instance;
mod kustomization;
mod objects;
mod post_build_step;
mod reconcile;
mod references;
mod source;
mod validation;

use super::declared::{Context, Declared, Destination, Expanded};
use super::placeholder::has_placeholder;
use crate::api::codec::decode_field;
use crate::kube::Manifest;
use objects::KubeConfig;

pub(crate) use derived_secrets::add_derived_secrets;
pub(crate) use helm_release::mark_upgrade;

pub use objects::{HelmRelease, Kustomization};
/// Adds what a Kustomization, a HelmRelease or a FluxInstance deploys. The error says why none of that is known.
pub(super) fn expand(context: &Context, declared: &mut Declared) -> Expanded {
    match context.object.kind_name() {
        "HelmRelease" => helm_release::expand(context, declared),
        "FluxInstance" => instance::expand(context, declared),
        _ => kustomization::expand(context, declared),
    }
}

pub(super) fn destination(object: &Manifest) -> Destination {
    let config = decode_field::<KubeConfig>(&object.body["spec"], "kubeConfig");
    match config.map(|config| config.cluster()) {
        Ok(name) if !name.as_deref().is_some_and(has_placeholder) => Destination::Known(name),
        _ => Destination::Unknown,
    }
}
