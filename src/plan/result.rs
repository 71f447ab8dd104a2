//! What comes out of a plan.

use std::collections::{BTreeMap, BTreeSet};

use super::request::Baseline;
use crate::api::rollout::Clock;
use crate::cluster::Cluster;
use crate::diagnostic::Diagnostic;
use crate::kube::{Key, Kind, Manifest, Object};
use crate::settings::Settings;
use crate::value::Text;

pub struct Plan {
    /// The name under which `knplan.yaml` lists this cluster.
    pub environment: Option<String>,
    pub baseline: Baseline,
    pub before: Cluster,
    pub after: Cluster,
    pub settings: Settings,
    /// None unless the settings or the release change.
    pub settings_before: Option<Settings>,
    /// What each changed setting does, if several change.
    pub stages: Vec<Stage>,
    pub clock: Clock,
    /// The Knative objects in the manifests.
    pub parents: BTreeMap<Key, Manifest>,
    /// The Knative objects whose manifests equal those of the base. Empty without a base.
    pub unedited: BTreeSet<Key>,
    /// The top-level objects to report, each together with its descendants.
    pub roots: BTreeSet<Key>,
    /// The old Revisions that `config-gc` has deleted.
    pub collected: BTreeSet<Key>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Plan {
    /// A root and its descendants in `cluster`, sorted by key.
    pub(crate) fn members<'a>(cluster: &'a Cluster, root: &Key) -> Vec<&'a Object> {
        let Some(root) = cluster.get(root) else {
            return Vec::new();
        };
        let mut family = cluster.family(root);
        family.retain(|member| member.key.kind.is_serving() || member.key.kind.is_child());
        family.sort_by_key(|member| &member.key);
        family
    }

    /// The planned objects, root by root.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        let roots = self.ordered_roots().into_iter();
        roots.flat_map(|root| Self::members(&self.after, root))
    }

    /// By namespace, then name.
    pub(crate) fn ordered_roots(&self) -> Vec<&Key> {
        let mut roots: Vec<&Key> = self.roots.iter().collect();
        roots.sort_by_key(|root| (&root.namespace, &root.name));
        roots
    }

    /// The cluster's settings before the change. Usually they are the same as `settings`.
    pub(crate) fn earlier_settings(&self) -> &Settings {
        self.settings_before.as_ref().unwrap_or(&self.settings)
    }

    /// The Knative objects that have an error.
    pub(crate) fn broken_parents(&self) -> BTreeSet<Key> {
        let errors = self.diagnostics.iter().filter(|it| it.is_error());
        errors.filter_map(subject_key).collect()
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// The effect of one changed setting, on top of the earlier stages.
pub struct Stage {
    /// The settings that this stage changes, as (ConfigMap, key). Empty if the stage is the change of Knative release.
    pub keys: Vec<(Text, Text)>,
    /// The objects that are added, deleted or changed.
    pub changed: BTreeSet<Key>,
    /// The Deployments among them whose pods differ.
    pub restarted: BTreeSet<Key>,
    /// The Knative objects that have an error only with this setting.
    pub broken: BTreeSet<Key>,
}

/// The key of the object that a diagnostic is about.
pub(super) fn subject_key(diagnostic: &Diagnostic) -> Option<Key> {
    let subject = diagnostic.subject.as_ref()?;
    let kind = Kind::find(&subject.api_version, &subject.kind)?;
    Some(Key::new(kind, &subject.namespace, subject.name.clone()))
}
