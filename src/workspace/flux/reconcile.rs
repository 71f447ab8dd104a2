//! How Flux applies, prunes and tracks the objects of a Kustomization and of a HelmRelease.

use std::fmt;

use super::objects::{HelmRelease, Kustomization};
use crate::diagnostic::quote;
use crate::kube::apply::ServerSide;
use crate::kube::marks::{FluxMark, kept_by_flux, kept_by_helm};
use crate::kube::{Deployer, DeployerChange, Object, Strategy, tracking};
use crate::value::Value;
use crate::workspace::declared::Metadata;

const KUSTOMIZE_MANAGER: &str = "kustomize-controller";
const HELM_MANAGER: &str = "helm-controller";

impl fmt::Display for Kustomization {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Kustomization {}", quote(&self.metadata.name))
    }
}

impl Deployer for Kustomization {
    fn type_name(&self) -> &'static str {
        "flux-kustomization"
    }

    /// Flux undoes what kubectl has done to an object, unless the object asks for a merge.
    fn strategy(&self, manifest: &Object, live: Option<&Object>) -> Option<Strategy<'static>> {
        if is_marked(FluxMark::MERGE, manifest, live) {
            return Some(Strategy::server_side(KUSTOMIZE_MANAGER, &[]));
        }
        Some(Strategy::ServerSide(ServerSide {
            manager: KUSTOMIZE_MANAGER,
            taken_over: &[KUSTOMIZE_MANAGER, "kubectl", "before-first-apply"],
            drops_last_applied: true,
        }))
    }

    fn is_forced(&self, manifest: &Object, live: &Object) -> bool {
        self.spec.force || is_marked(FluxMark::FORCE, manifest, Some(live))
    }

    fn is_suspended(&self) -> bool {
        self.spec.suspend
    }

    fn skip_annotation(
        &self,
        manifest: &Object,
        live: Option<&Object>,
        is_dump: bool,
    ) -> Option<String> {
        // Only a real dump can have such an annotation that was set by hand. An object that knplan predicted for the
        // base does not count.
        let is_set = |mark: &FluxMark| is_marked(*mark, manifest, live.filter(|_| is_dump));
        let mark = [FluxMark::IGNORE, FluxMark::NO_RECONCILE]
            .into_iter()
            .find(is_set);
        let once = Some(FluxMark::IF_NOT_PRESENT).filter(|it| live.is_some() && it.is_on(manifest));
        mark.or(once).map(|mark| mark.to_string())
    }

    fn reason_to_keep(&self, object: &Value, deployer_change: DeployerChange) -> Option<String> {
        kept_by_flux(object).or_else(|| match self.spec.deletion_policy.as_str() {
            "Delete" | "WaitForTermination" if deployer_change != DeployerChange::Stays => None,
            "Orphan" if deployer_change != DeployerChange::Stays => {
                Some(format!("the {self} has `deletionPolicy: Orphan`"))
            }
            _ => (!self.spec.prune).then(|| format!("the {self} lacks `prune: true`")),
        })
    }

    fn tracks(&self, live: &Object) -> bool {
        is_labelled(live, tracking::KUSTOMIZATION, &self.metadata)
    }
}

impl fmt::Display for HelmRelease {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "HelmRelease {}", quote(&self.metadata.name))
    }
}

impl Deployer for HelmRelease {
    fn type_name(&self) -> &'static str {
        "helm-release"
    }

    fn strategy(&self, _: &Object, _: Option<&Object>) -> Option<Strategy<'static>> {
        Some(Strategy::server_side(HELM_MANAGER, &[HELM_MANAGER]))
    }

    fn is_suspended(&self) -> bool {
        self.spec.suspend
    }

    fn reason_to_keep(&self, object: &Value, _: DeployerChange) -> Option<String> {
        kept_by_helm(object)
    }

    fn tracks(&self, live: &Object) -> bool {
        is_labelled(live, tracking::HELM_CONTROLLER, &self.metadata)
    }

    fn is_helm_release(&self) -> bool {
        true
    }
}

fn is_marked(mark: FluxMark, manifest: &Object, live: Option<&Object>) -> bool {
    mark.is_on(manifest) || live.is_some_and(|live| mark.is_on(live))
}

fn is_labelled(live: &Object, prefix: &str, owner: &Metadata) -> bool {
    let labels = live.labels();
    labels[&format!("{prefix}/name")].as_str() == Some(&owner.name)
        && labels[&format!("{prefix}/namespace")].str() == owner.namespace
}
