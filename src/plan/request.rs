//! What goes into a plan.

use rustc_hash::FxHashMap;

use crate::controllers::LoadBalancer;
use crate::diagnostic::Diagnostic;
use crate::kube::apply::Method;
use crate::kube::{Key, Manifest};
use crate::lint::OutsidePlan;
use crate::settings::Release;
use crate::value::Text;

#[derive(Clone, Default)]
pub struct Options {
    /// By default the one that the settings name.
    pub release: Option<&'static Release>,
    /// Whether `--base-knative` was given. If the head names no release, the plan then shows an upgrade to the default.
    pub previews_upgrade: bool,
    pub cluster_domain: Option<String>,
    pub apply: Method,
    pub prune: bool,
    /// `--default-settings`. Without it, if no settings are found, a field that needs a feature flag only gets a
    /// warning.
    pub default_settings: bool,
    /// Report the settings that Knative refuses as warnings, and plan under their defaults.
    pub tolerates_invalid_settings: bool,
    pub digests: FxHashMap<Text, Text>,
    pub load_balancer: Option<LoadBalancer>,
    /// Nanoseconds since 1970.
    pub now: Option<i64>,
    /// For each Configuration that is assumed to have older Revisions, the number at which this plan starts counting.
    pub first_generations: FxHashMap<Key, i64>,
}

#[derive(Clone, Default)]
pub struct Request {
    pub manifests: Vec<Manifest>,
    /// Where settings are looked for, after the manifests.
    pub config: Vec<Manifest>,
    /// Objects that knplan assigned to another environment by a guess, and that may be in this cluster too. They are
    /// not planned, and a reference to one of them is not reported as missing.
    pub elsewhere: Vec<Manifest>,
    pub outside_plan: OutsidePlan,
    pub options: Options,
    /// The diagnostics from reading the input.
    pub diagnostics: Vec<Diagnostic>,
}

/// What the manifests are applied onto.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Baseline {
    Nothing,
    /// A dump, which is assumed to be complete.
    Live,
    /// A plan of earlier manifests.
    Predicted,
}
