//! The labels and annotations by which an object tells Argo CD, Flux or Helm how to treat it.

use std::fmt;

use crate::value::Value;

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const RESOURCE_POLICY: &str = "helm.sh/resource-policy";

/// The value of one of Argo CD's sync options that an object sets for itself.
pub(crate) fn own_sync_option<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    let options = object["metadata"]["annotations"][SYNC_OPTIONS].str();
    option_value(options.split(','), name)
}

/// The value of one of Argo CD's options, which are written as `Prune=false`.
pub(crate) fn option_value<'a>(
    mut options: impl Iterator<Item = &'a str>,
    name: &str,
) -> Option<&'a str> {
    options.find_map(|option| option.trim().strip_prefix(name)?.strip_prefix('='))
}

/// Why an object is not pruned, if its tool is not known. Completes a sentence that ends with "since".
pub(crate) fn kept_by_any_tool(object: &Value) -> Option<String> {
    kept_by_argo(object, "Prune")
        .or_else(|| kept_by_flux(object))
        .or_else(|| kept_by_helm(object))
}

/// With `confirm`, Argo CD waits for somebody to approve the deletion.
pub(crate) fn prevents_deletion(value: &str) -> bool {
    matches!(value, "false" | "confirm")
}

pub(crate) fn kept_by_argo(object: &Value, option: &str) -> Option<String> {
    let value = own_sync_option(object, option)?;
    prevents_deletion(value).then(|| format!("it has the sync option `{option}={value}`"))
}

pub(crate) fn kept_by_flux(object: &Value) -> Option<String> {
    let marks = [FluxMark::NO_PRUNE, FluxMark::NO_RECONCILE, FluxMark::IGNORE];
    let mark = marks.into_iter().find(|mark| mark.is_on(object))?;
    Some(format!("it is marked {mark}"))
}

pub(crate) fn kept_by_helm(object: &Value) -> Option<String> {
    let policy = object["metadata"]["annotations"][RESOURCE_POLICY].str();
    let is_kept = policy.trim().eq_ignore_ascii_case("keep");
    is_kept.then(|| format!("it is marked `{RESOURCE_POLICY}: keep`"))
}

/// A label or annotation that tells Flux's kustomize-controller how to treat an object.
#[derive(Clone, Copy)]
pub(crate) struct FluxMark {
    key: &'static str,
    value: &'static str,
}

impl FluxMark {
    pub(crate) const FORCE: Self = Self::new("kustomize.toolkit.fluxcd.io/force", "enabled");
    pub(crate) const IF_NOT_PRESENT: Self =
        Self::new("kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent");
    pub(crate) const IGNORE: Self = Self::new("kustomize.toolkit.fluxcd.io/ssa", "Ignore");
    pub(crate) const MERGE: Self = Self::new("kustomize.toolkit.fluxcd.io/ssa", "Merge");
    const NO_PRUNE: Self = Self::new("kustomize.toolkit.fluxcd.io/prune", "disabled");
    pub(crate) const NO_RECONCILE: Self =
        Self::new("kustomize.toolkit.fluxcd.io/reconcile", "disabled");

    const fn new(key: &'static str, value: &'static str) -> Self {
        Self { key, value }
    }

    /// Flux accepts it as a label or as an annotation, and ignores the case of its value.
    pub(crate) fn is_on(self, object: &Value) -> bool {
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
