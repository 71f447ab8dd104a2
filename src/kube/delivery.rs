//! The GitOps object that puts a manifest into the cluster.

use std::fmt;

use crate::diagnostic::quote;
use crate::value::Value;

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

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
    /// Unless it stays, `owner` is the object as the base has it.
    pub owner_fate: Fate,
}

/// What a change does to a GitOps object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Stays,
    Removed,
    /// It now deploys to another cluster.
    Redirected,
}

impl Delivery {
    pub fn owner_name(&self) -> &str {
        self.owner["metadata"]["name"].str()
    }

    pub fn owner_namespace(&self) -> &str {
        self.owner["metadata"]["namespace"].str()
    }

    /// Whether Flux is told to neither apply nor delete anything.
    pub fn is_suspended(&self) -> bool {
        self.tool != Tool::ArgoCd && self.owner["spec"]["suspend"].is_true()
    }

    /// The value of one of the Application's sync options, such as `true` for `ServerSideApply`.
    pub fn sync_option(&self, name: &str) -> Option<&str> {
        let options = self.owner["spec"]["syncPolicy"]["syncOptions"].items();
        options
            .iter()
            .find_map(|option| option_value(option.str(), name))
    }
}

/// "Application `till`".
impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.tool {
            Tool::ArgoCd => "Application",
            Tool::FluxKustomization => "Kustomization",
            Tool::FluxHelmRelease => "HelmRelease",
        };
        write!(f, "{kind} {}", quote(self.owner_name()))
    }
}

/// The value of one of Argo CD's sync options that an object sets for itself.
pub(crate) fn own_sync_option<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    annotated_option(object, SYNC_OPTIONS, name)
}

/// The value of an option in one of Argo CD's annotations, which hold lists such as `Prune=false,Replace=true`.
pub(crate) fn annotated_option<'a>(
    object: &'a Value,
    annotation: &str,
    name: &str,
) -> Option<&'a str> {
    let mut options = object["metadata"]["annotations"][annotation]
        .str()
        .split(',');
    options.find_map(|option| option_value(option, name))
}

fn option_value<'a>(option: &'a str, name: &str) -> Option<&'a str> {
    option.trim().strip_prefix(name)?.strip_prefix('=')
}

/// One of the marks by which an object tells Flux's kustomize-controller how to treat it.
#[derive(Clone, Copy)]
pub(crate) struct FluxMark {
    key: &'static str,
    value: &'static str,
}

impl FluxMark {
    pub const FORCE: Self = Self::new("kustomize.toolkit.fluxcd.io/force", "enabled");
    pub const IF_NOT_PRESENT: Self = Self::new("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent");
    pub const IGNORE: Self = Self::new("kustomize.toolkit.fluxcd.io/ssa", "Ignore");
    pub const MERGE: Self = Self::new("kustomize.toolkit.fluxcd.io/ssa", "Merge");
    pub const NO_PRUNE: Self = Self::new("kustomize.toolkit.fluxcd.io/prune", "disabled");
    pub const NO_RECONCILE: Self = Self::new("kustomize.toolkit.fluxcd.io/reconcile", "disabled");

    const fn new(key: &'static str, value: &'static str) -> Self {
        Self { key, value }
    }

    /// Flux takes a mark as a label or as an annotation, and its value in any case.
    pub fn is_on(self, object: &Value) -> bool {
        let is_in = |field: &str| {
            object["metadata"][field][self.key]
                .str()
                .eq_ignore_ascii_case(self.value)
        };
        is_in("labels") || is_in("annotations")
    }
}

impl fmt::Display for FluxMark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}: {}`", self.key, self.value)
    }
}
