//! How Argo CD applies, prunes and tracks an Application's objects.

use std::fmt;

use super::hook::Hook;
use super::objects::{Application, Automated};
use crate::diagnostic::quote;
use crate::kube::marks::{
    kept_by_argo, kept_by_helm, option_value, own_sync_option, prevents_deletion,
};
use crate::kube::{
    Deployer, DeployerChange, IgnoredDifferences, Kind, Manifest, Object, Strategy, tracking,
};
use crate::value::{FieldPath, Value, object};

const MANAGER: &str = "argocd-controller";
const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";

impl fmt::Display for Application {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Application {}", quote(&self.metadata.name))
    }
}

impl Deployer for Application {
    fn type_name(&self) -> &'static str {
        "application"
    }

    fn strategy(&self, manifest: &Object, live: Option<&Object>) -> Option<Strategy<'static>> {
        let has_own = |name: &str| {
            let mut objects = live.into_iter().chain([manifest]);
            objects.any(|it| own_sync_option(it, name) == Some("true"))
        };
        let replaces = self.is_on("Replace") || has_own("Replace");
        let option = "ServerSideApply";
        match own_sync_option(manifest, option).or(self.sync_option(option)) {
            _ if Hook::of(manifest).is_some_and(|it| it.is_recreated()) => Some(Strategy::Recreate),
            // Argo CD does not read `Force` among the Application's options.
            _ if replaces && has_own("Force") => Some(Strategy::Recreate),
            _ if replaces => Some(Strategy::Replace),
            Some("true") => Some(Strategy::server_side(
                MANAGER,
                &[MANAGER, "kubectl-client-side-apply"],
            )),
            Some("false") => Some(Strategy::ClientSide),
            _ => None,
        }
    }

    fn skip_annotation(&self, manifest: &Object, _: Option<&Object>, _: bool) -> Option<String> {
        let hook = Hook::of(manifest).filter(|it| !it.is_applied())?;
        Some(hook.to_string())
    }

    fn hook_annotation(&self, manifest: &Object) -> Option<String> {
        Hook::of(manifest).map(|hook| hook.to_string())
    }

    fn reason_to_keep(&self, object: &Value, deployer_change: DeployerChange) -> Option<String> {
        if deployer_change == DeployerChange::Stays {
            if let Some(hook) = Hook::of(object) {
                return Some(format!("it is marked {hook}"));
            }
            return self.kept_by_option(object, "Prune").or_else(|| {
                let lacks_prune = !self.automated_sync()?.prune;
                lacks_prune.then(|| format!("the automated sync of the {self} lacks `prune: true`"))
            });
        }
        let kept = self.kept_by_option(object, "Delete");
        kept.or_else(|| kept_by_helm(object)).or_else(|| {
            // An ApplicationSet adds the finalizer to its Applications, unless it has `preserveResourcesOnDeletion`.
            let set = quote(self.metadata.owner("ApplicationSet")?);
            (!self.has_finalizer())
                .then(|| format!("the `syncPolicy` of the ApplicationSet {set} preserves it"))
        })
    }

    fn pending_deletion(
        &self,
        deployer_change: DeployerChange,
        is_emptied: bool,
    ) -> Option<(String, &'static str)> {
        // With several sources, another may still have objects that knplan does not see.
        let sources = self.spec.all_sources();
        let is_emptied =
            is_emptied && sources.iter().filter(|it| !it.1.is_only_a_ref()).count() == 1;
        match deployer_change {
            DeployerChange::Removed if self.has_finalizer() => Some((
                format!(
                    "the {self} is removed, and its finalizer deletes its objects once it is deleted itself"
                ),
                "make sure that whatever applies the Application also prunes it",
            )),
            DeployerChange::Removed => Some((
                format!(
                    "the {self} is removed, and its objects go with it only if it has the finalizer `{FINALIZER}`"
                ),
                "`argocd app delete` adds the finalizer. Without it, the objects keep running",
            )),
            _ if is_emptied && self.automated_sync().is_some_and(|it| !it.allow_empty) => Some((
                format!(
                    "the {self} is left with no objects, and its automated sync lacks `allowEmpty: true`"
                ),
                "set that, or run `argocd app sync --prune` after the merge",
            )),
            _ if self.automated_sync().is_some() => None,
            _ => Some((
                format!(
                    "the {self} has no automated sync, so its deletions wait for a sync with prune"
                ),
                "after the merge, run `argocd app sync --prune`, or tick Prune in the sync dialog",
            )),
        }
    }

    fn tracks(&self, live: &Object) -> bool {
        tracking::argo_instance(live).is_some_and(|instance| self.sets_instance(instance))
    }

    /// The instance name of an Application outside Argo CD's own namespace is `NAMESPACE_NAME`.
    fn sets_instance(&self, instance: &str) -> bool {
        let (namespace, name) = (&self.metadata.namespace, &self.metadata.name);
        instance == name || instance == format!("{namespace}_{name}")
    }

    /// A server-side diff compares the live object with a dry run, which has passed through the webhook too.
    fn compares_as_json(&self, manifest: &Object) -> bool {
        let options = self.metadata.annotations.get(COMPARE_OPTIONS);
        let server_side = options.and_then(|it| option_value(it.split(','), "ServerSideDiff"));
        server_side != Some("true") && Hook::of(manifest).is_none()
    }

    fn ignored_differences(&self) -> &[IgnoredDifferences] {
        &self.spec.ignore_differences
    }

    fn respects_ignored_differences(&self) -> bool {
        self.is_on("RespectIgnoreDifferences")
    }
}

impl Application {
    /// The Namespace that Argo CD creates, if it gets labels. They may set a Pod Security level.
    pub(super) fn managed_namespace(&self, written: &Manifest) -> Option<Manifest> {
        let metadata = &self.spec.sync_policy.managed_namespace_metadata;
        let labels = &metadata.labels.as_ref()?.0;
        let name = self.spec.destination.namespace.as_str();
        if !self.is_on("CreateNamespace") || labels.is_empty() || name.is_empty() {
            return None;
        }
        let body = object! {
            apiVersion: Kind::Namespace.api_version(),
            kind: Kind::Namespace.name(),
            metadata: { labels: labels, name: name },
        };
        let path = FieldPath::of(&["spec", "syncPolicy", "managedNamespaceMetadata"]);
        Some(Manifest::new(body, written.origin.inner(&path), name))
    }

    fn sync_option(&self, name: &str) -> Option<&str> {
        let options = &self.spec.sync_policy.sync_options;
        option_value(options.iter().map(String::as_str), name)
    }

    fn is_on(&self, option: &str) -> bool {
        self.sync_option(option) == Some("true")
    }

    /// An object's own sync option wins over its Application's.
    fn kept_by_option(&self, object: &Value, option: &str) -> Option<String> {
        if own_sync_option(object, option).is_some() {
            return kept_by_argo(object, option);
        }
        let value = self.sync_option(option)?;
        prevents_deletion(value)
            .then(|| format!("the {self} has the sync option `{option}={value}`"))
    }

    /// None if it is synced by hand.
    fn automated_sync(&self) -> Option<&Automated> {
        let automated = self.spec.sync_policy.automated.as_ref();
        automated.filter(|it| it.enabled != Some(false))
    }

    fn has_finalizer(&self) -> bool {
        let finalizers = &self.metadata.finalizers;
        finalizers.iter().any(|it| it.starts_with(FINALIZER))
    }
}
