//! The GitOps object (an Argo CD Application, or a Flux Kustomization or HelmRelease) that applies a manifest.

use std::fmt;
use std::sync::Arc;

use super::apply::ServerSide;
use super::{IgnoredDifferences, Object};
use crate::value::Value;

#[derive(Clone, Debug)]
pub struct ManagedBy {
    /// For a manifest of the base commit, this is still the head's GitOps object, since that one does the pruning.
    pub deployer: Arc<dyn Deployer>,
    /// If the change removes or redirects the deployer, `deployer` is the object as it is in the base.
    pub deployer_change: DeployerChange,
}

/// What a change does to a GitOps object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeployerChange {
    Stays,
    Removed,
    /// It now deploys to another cluster.
    Redirected,
}

/// An Application, a Flux Kustomization or a HelmRelease: how its controller applies, prunes and tracks objects.
///
/// It is displayed as "Application `till`".
pub trait Deployer: fmt::Debug + fmt::Display + Send + Sync {
    /// As `knplan list` gives it.
    fn type_name(&self) -> &'static str;

    /// None if it applies as kubectl does.
    fn strategy(&self, manifest: &Object, live: Option<&Object>) -> Option<Strategy<'static>>;

    /// Whether it deletes and recreates an object when an update is rejected because of an immutable field.
    fn is_forced(&self, _manifest: &Object, _live: &Object) -> bool {
        false
    }

    /// Whether it is told to neither apply nor delete anything.
    fn is_suspended(&self) -> bool {
        false
    }

    /// The label or annotation that makes it skip a manifest, if any. `is_dump` is false if `live` was predicted.
    fn skip_annotation(
        &self,
        _manifest: &Object,
        _live: Option<&Object>,
        _is_dump: bool,
    ) -> Option<String> {
        None
    }

    /// The annotation, if any, that keeps a change to this manifest from starting a sync.
    fn hook_annotation(&self, _manifest: &Object) -> Option<String> {
        None
    }

    /// Why it does not prune an object that was removed from the manifests. Completes a sentence that ends with
    /// "since".
    fn reason_to_keep(&self, object: &Value, deployer_change: DeployerChange) -> Option<String>;

    /// What else must happen before it deletes anything, and the help. `is_emptied` is true if it has no manifests
    /// left.
    fn pending_deletion(
        &self,
        _deployer_change: DeployerChange,
        _is_emptied: bool,
    ) -> Option<(String, &'static str)> {
        None
    }

    /// Whether a live object's tracking labels or annotations say that this applied it.
    fn tracks(&self, live: &Object) -> bool;

    /// Whether it may have given the label `app.kubernetes.io/instance` this value.
    fn sets_instance(&self, _instance: &str) -> bool {
        false
    }

    /// Whether Helm installs its objects, and so overwrites `app.kubernetes.io/managed-by`.
    fn is_helm_release(&self) -> bool {
        false
    }

    /// Whether it compares a manifest with the live object as plain JSON.
    fn compares_as_json(&self, _manifest: &Object) -> bool {
        false
    }

    /// The fields that it leaves out of its comparison.
    fn ignored_differences(&self) -> &[IgnoredDifferences] {
        &[]
    }

    /// Whether an apply also keeps the live values of those fields, as with Argo CD's `RespectIgnoreDifferences`.
    fn respects_ignored_differences(&self) -> bool {
        false
    }
}

pub enum Strategy<'a> {
    ClientSide,
    ServerSide(ServerSide<'a>),
    /// `kubectl replace`.
    Replace,
    /// `kubectl replace --force`, which deletes the object and creates it again.
    Recreate,
}

impl<'a> Strategy<'a> {
    pub(crate) fn server_side(manager: &'a str, taken_over: &'static [&'static str]) -> Self {
        Self::ServerSide(ServerSide {
            manager,
            taken_over,
            drops_last_applied: false,
        })
    }
}
