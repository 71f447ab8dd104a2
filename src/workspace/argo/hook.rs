//! An object that Argo CD or Helm has marked as a hook. Argo CD neither compares nor prunes one.

use std::fmt;

use crate::value::Value;

const HOOK: &str = "argocd.argoproj.io/hook";
const HELM_HOOK: &str = "helm.sh/hook";
const DELETE_POLICIES: [&str; 2] = [
    "argocd.argoproj.io/hook-delete-policy",
    "helm.sh/hook-delete-policy",
];
const ARGO_TYPES: [&str; 7] = [
    "PreSync",
    "Sync",
    "PostSync",
    "SyncFail",
    "PreDelete",
    "PostDelete",
    "Skip",
];
/// The hook types that run in a successful sync.
const SYNC_TYPES: [&str; 7] = [
    "PreSync",
    "Sync",
    "PostSync",
    "pre-install",
    "pre-upgrade",
    "post-install",
    "post-upgrade",
];

pub(super) struct Hook<'a> {
    annotations: &'a Value,
    key: &'static str,
}

impl<'a> Hook<'a> {
    pub(crate) fn of(object: &'a Value) -> Option<Self> {
        let annotations = &object["metadata"]["annotations"];
        let is_from_argo_cd = items(&annotations[HOOK]).any(|it| ARGO_TYPES.contains(&it));
        let key = match annotations[HELM_HOOK].as_str() {
            Some(types) if types != "crd-install" && !is_from_argo_cd => HELM_HOOK,
            _ => HOOK,
        };
        Some(Self { annotations, key }).filter(|_| annotations[key].exists())
    }

    pub(crate) fn is_applied(&self) -> bool {
        items(&self.annotations[self.key]).any(|it| SYNC_TYPES.contains(&it))
    }

    /// Whether Argo CD deletes it before or after each run, so that it is never updated.
    pub(crate) fn is_recreated(&self) -> bool {
        let lists = DELETE_POLICIES.map(|key| &self.annotations[key]);
        let mut policies = lists.into_iter().flat_map(items).peekable();
        policies.peek().is_none() || policies.any(|it| !matches!(it, "HookFailed" | "hook-failed"))
    }
}

impl fmt::Display for Hook<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}: {}`", self.key, self.annotations[self.key].str())
    }
}

fn items(list: &Value) -> impl Iterator<Item = &str> {
    let items = list.str().split(',').map(str::trim);
    items.filter(|it| !it.is_empty())
}
