//! A new Revision and its children, paired with those of the Revision before it.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::fields::FieldChange;
use crate::api::keys::{self, networking::SERVICE_TYPE};
use crate::api::names;
use crate::cluster::Cluster;
use crate::kube::{Key, Kind, Object};
use crate::plan::Plan;
use crate::value::Text;

pub(super) struct Succession<'a> {
    predecessors: FxHashMap<Key, &'a Object>,
    /// Each old name and UID with its new one. The longest come first, since one name may contain another.
    renames: Vec<(Text, Text)>,
}

impl<'a> Succession<'a> {
    /// None unless a Configuration that had a Revision gets a new one.
    pub(crate) fn find(plan: &'a Plan, root: &Key) -> Option<Self> {
        if !matches!(root.kind, Kind::KnativeService | Kind::Configuration) {
            return None;
        }
        let old = newest_revision(&plan.before, root)?;
        let new = newest_revision(&plan.after, root)?;
        if plan.before.get(&new.key).is_some() {
            return None;
        }

        let mut by_role = FxHashMap::default();
        for member in Plan::members(&plan.before, &old.key) {
            by_role.insert(role(member, old), member);
        }
        let mut predecessors = FxHashMap::default();
        let mut renames = Vec::new();
        for successor in Plan::members(&plan.after, &new.key) {
            if let Some(&predecessor) = by_role.get(&role(successor, new)) {
                predecessors.insert(successor.key.clone(), predecessor);
                renames.push((predecessor.name().clone(), successor.name().clone()));
                renames.push((predecessor.uid().text(), successor.uid().text()));
            }
        }
        renames.sort();
        renames.dedup();
        renames.sort_by_key(|(old, _)| Reverse(old.len()));
        Some(Self {
            predecessors,
            renames,
        })
    }

    pub(crate) fn predecessor(&self, successor: &Key) -> Option<&'a Object> {
        self.predecessors.get(successor).copied()
    }

    /// Whether a field differs only in the Revision that it names.
    pub(crate) fn is_a_rename(&self, field: &FieldChange) -> bool {
        field.path.has_key(keys::CONFIGURATION_GENERATION)
            || field.before.replace_strings(&|text| self.rename(text)) == field.after
    }

    fn rename(&self, text: &str) -> Option<Text> {
        let mut renames = self.renames.iter();
        let (old, new) = renames.find(|(old, _)| text.contains(old.as_str()))?;
        Some(text.replace(old.as_str(), new).into())
    }
}

fn newest_revision<'a>(cluster: &'a Cluster, root: &Key) -> Option<&'a Object> {
    let configuration = cluster.get(&root.with_kind(Kind::Configuration))?;
    let name = configuration.status()["latestCreatedRevisionName"].text();
    cluster.get(&root.sibling(Kind::Revision, name))
}

/// A child's role in its Revision: its kind, and what distinguishes it from other children of that kind.
fn role(child: &Object, revision: &Object) -> (Kind, Text) {
    let detail = match child.key.kind {
        Kind::Image => cached_container(child, revision).unwrap_or_default(),
        _ => child.labels()[SERVICE_TYPE].text(),
    };
    (child.key.kind, detail)
}

/// The name of the container whose image an Image caches.
pub(crate) fn cached_container(image: &Object, revision: &Object) -> Option<Text> {
    for list in ["containers", "initContainers"] {
        for container in revision.spec()[list].items() {
            let name = container["name"].text();
            if names::image_cache(revision.name(), &name) == *image.name() {
                return Some(name);
            }
        }
    }
    None
}
