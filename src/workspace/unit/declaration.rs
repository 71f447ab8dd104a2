//! The Application, Flux Kustomization or HelmRelease that deploys a unit.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::post_build::PostBuild;
use super::recipe::HelmRecipe;
use crate::kube::{Deployer, Manifest};
use crate::value::{FieldPath, Value};
use crate::yaml::Origin;

#[derive(Clone)]
pub(crate) struct Declaration {
    /// The GitOps object, decoded.
    pub deployer: Arc<dyn Deployer>,
    /// Its manifest.
    pub object: Manifest,
    /// The Namespace that the tool makes for it, if that has labels.
    pub namespace: Option<Manifest>,
    /// The values that override the build from outside, highest precedence first. They are searched for the line that
    /// sets a field.
    pub overrides: Vec<(Value, Origin)>,
    pub post_build: PostBuild,
    /// The file that is applied by hand, and that deploys this object directly or through others.
    pub root: String,
    /// The kind and name of the object that deploys this one, of the one that deploys that, and so on.
    pub ancestors: Vec<String>,
    /// Whether it deploys GitOps objects that in turn deploy something related to Knative.
    pub has_knative_descendants: bool,
    /// The branches that its files come from, other than the usual default ones.
    pub other_branches: BTreeSet<String>,
    /// Whether the real output comes from a plugin, which knplan does not run.
    pub has_plugin: bool,
    /// Set if `reconcileStrategy` is `ChartVersion`, so that Flux upgrades the release only when this changes.
    pub chart_version: Option<Value>,
    /// The release with the values from Secrets scrambled. It is built to find the fields that derive from them.
    pub scrambled: Option<HelmRecipe>,
}

impl Declaration {
    pub(crate) fn new(deployer: Arc<dyn Deployer>, object: &Manifest) -> Self {
        Self {
            deployer,
            namespace: None,
            object: object.clone(),
            overrides: vec![located_spec(object)],
            post_build: PostBuild::default(),
            root: String::new(),
            ancestors: Vec::new(),
            has_knative_descendants: false,
            other_branches: BTreeSet::new(),
            has_plugin: false,
            chart_version: None,
            scrambled: None,
        }
    }

    /// The kind and name of the object, and of the ApplicationSet that made it if one did.
    pub(crate) fn lineage(&self) -> Vec<String> {
        let mut names = vec![kind_and_name(&self.object)];
        for owner in self.object.body["metadata"]["ownerReferences"].items() {
            names.push(format!("{} {}", owner["kind"].str(), owner["name"].str()));
        }
        names
    }
}

/// Two are equal if they say the same about what is deployed, and how.
impl PartialEq for Declaration {
    fn eq(&self, other: &Self) -> bool {
        self.object.body["spec"] == other.object.body["spec"]
            && self.post_build == other.post_build
            && self.other_branches == other.other_branches
    }
}

pub(crate) fn kind_and_name(object: &Manifest) -> String {
    format!("{} {}", object.kind_name(), object.name())
}

/// An object's `spec`, with the place where it is written.
pub(crate) fn located_spec(object: &Manifest) -> (Value, Origin) {
    let origin = object.origin.inner(&FieldPath::of(&["spec"]));
    (object.body["spec"].clone(), origin)
}
