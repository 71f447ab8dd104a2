//! Flux as a source of units.

mod canary;
mod envsubst;
mod finishing;
mod helm_release;
mod instance;
mod kustomization;
mod objects;
mod reconcile;
mod references;
mod refusals;
mod source;

use super::declared::{Context, Declared, Destination, Expanded, Tool};
use super::placeholder::has_placeholder;
use super::unit::Unit;
use crate::api::codec::decode_field;
use crate::input::path;
use crate::kube::Manifest;
use crate::kube::tracking::{HELM_CONTROLLER, KUSTOMIZATION};
use objects::KubeConfig;

pub(super) use canary::add_derived_secrets;
pub(super) use helm_release::mark_upgrade;
pub use objects::{HelmRelease, Kustomization};

pub(super) struct Flux;

fn group_and_kind(object: &Manifest) -> (&str, &str) {
    let group = object.body["apiVersion"].str().split('/').next();
    (group.unwrap_or_default(), object.body["kind"].str())
}

impl Tool for Flux {
    fn name(&self) -> &'static str {
        "Flux"
    }

    fn exclusions(&self) -> &'static str {
        "`.sourceignore`"
    }

    fn deploys_from(&self, object: &Manifest) -> bool {
        matches!(
            group_and_kind(object),
            (KUSTOMIZATION, "Kustomization")
                | (HELM_CONTROLLER, "HelmRelease")
                | ("fluxcd.controlplane.io", "FluxInstance")
        )
    }

    /// These groups have no other kinds.
    fn resembles(&self, object: &Manifest) -> bool {
        match group_and_kind(object).0 {
            KUSTOMIZATION => object.body["spec"]["sourceRef"].exists(),
            HELM_CONTROLLER => object.body["spec"]["chart"].exists(),
            _ => false,
        }
    }

    fn expand(&self, object: &Manifest, context: &Context, declared: &mut Declared) -> Expanded {
        match group_and_kind(object).1 {
            "HelmRelease" => helm_release::expand(object, context, declared),
            "FluxInstance" => instance::expand(object, context, declared),
            _ => kustomization::expand(object, context, declared),
        }
    }

    fn destination(&self, object: &Manifest) -> Destination {
        let config = decode_field::<KubeConfig>(&object.body["spec"], "kubeConfig");
        match config.map(|config| config.cluster()) {
            Ok(name) if !name.as_deref().is_some_and(has_placeholder) => Destination::of(name),
            _ => Destination::Unknown,
        }
    }

    /// The root's folder. `flux bootstrap` keeps its own files in a subfolder of the cluster's.
    fn own_cluster(&self, root: &Unit, units: &[Unit], _: bool) -> String {
        let deploys_the_root = |unit: &&Unit| {
            let declaration = unit.declaration();
            declaration.is_some_and(|it| group_and_kind(&it.object).0 == KUSTOMIZATION)
                && unit.inputs.files.contains_key(&unit.declared_in)
                && path::is_within(&root.path, &unit.path)
        };
        let bootstrap = units.iter().find(deploys_the_root).unwrap_or(root);
        root.files.way_to(&bootstrap.path)
    }
}
