//! The namespaces that have rules, as a plan goes on: which pods and objects they let in, and what their quotas have left.
//!
//! A namespace without rules is not in here, and costs nothing.

mod occupancy;
mod running;
mod scale;
mod start;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::world::World;
use crate::admission::namespace::{Rules, Violation};
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;
use crate::value::Text;
use occupancy::Occupancy;
pub(super) use start::Refusal;

/// What a violation means for a Deployment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// It does not get the pods that it wants.
    Refused,
    /// As `Refused` on a stock cluster. The settings are unknown, and are taken to cure it.
    Assumed,
    /// It wants no pod now, and would not get one.
    Dormant,
    /// It gets its pods only if the Revisions before it have none.
    RefusedIfServing,
    /// Pod Security lets the pod in, and warns.
    Warned,
}

pub(crate) struct Finding {
    pub effect: Effect,
    pub violation: Violation,
}

struct Namespace {
    rules: Rules,
    /// Those of the cluster that the plan starts from.
    earlier_rules: Rules,
    occupancy: Occupancy,
}

#[derive(Default)]
pub(crate) struct Namespaces {
    by_name: FxHashMap<Text, Namespace>,
    /// Whether the plan starts from a dump, which says how many pods there are.
    has_dump: bool,
    /// For each Deployment that has asked for pods in this plan.
    findings: BTreeMap<Key, Vec<Finding>>,
    /// The objects whose controllers could not create a child, each with that child.
    waiting: Vec<(Key, Key)>,
}

impl Namespaces {
    /// `after` is `before` with the manifests that are not Knative's.
    pub fn find(before: &Cluster, after: &Cluster, world: &World) -> Self {
        let has_dump = !world.assume_absent_exist;
        let mut earlier = Rules::find(before, before, has_dump);
        let mut later = Rules::find(after, before, has_dump);
        let mut namespaces = Self {
            has_dump,
            ..Self::default()
        };
        // A namespace that has lost its rules may now start the pods that it refused.
        for name in earlier.keys() {
            later.entry(name.clone()).or_default();
        }
        for (name, rules) in later {
            let namespace = Namespace {
                occupancy: Occupancy::new(&rules.caps),
                earlier_rules: earlier.remove(&name).unwrap_or_default(),
                rules,
            };
            namespaces.by_name.insert(name, namespace);
        }
        if !namespaces.by_name.is_empty() {
            namespaces.count(before, after, world.settings);
        }
        namespaces
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// What was found of each Deployment that has asked for pods.
    pub fn findings(&self) -> &BTreeMap<Key, Vec<Finding>> {
        &self.findings
    }

    /// The rules that the API server would refuse, each with the reason.
    pub fn invalid_rules(&self, namespace: &Text) -> &[(Key, Diagnostic)] {
        match self.by_name.get(namespace) {
            Some(namespace) => &namespace.rules.invalid,
            None => &[],
        }
    }

    /// An error if a quota has no room for a new object.
    pub fn refusal_of(&self, key: &Key) -> Option<Diagnostic> {
        let Namespace {
            rules, occupancy, ..
        } = self.by_name.get(&key.namespace)?;
        let (cap, used) = occupancy.full(&rules.caps, |cap| cap.counts(key.kind))?;
        let violation = cap.refusal_of(&format!("the {key}"), used);
        Some(Diagnostic::error(Code::OverQuota, violation.problem).help(violation.remedy))
    }

    /// Remembers that `owner` has to try again if there is room for `child` later on.
    pub(super) fn wait_for_room(&mut self, owner: Key, child: Key) {
        self.waiting.push((owner, child));
    }

    /// The owners whose children have room now.
    pub(super) fn take_unblocked(&mut self) -> Vec<Key> {
        let mut unblocked = Vec::new();
        for (owner, child) in std::mem::take(&mut self.waiting) {
            if self.refusal_of(&child).is_none() {
                unblocked.push(owner);
            } else {
                self.waiting.push((owner, child));
            }
        }
        unblocked
    }

    /// `cluster` does not have the write yet.
    pub(super) fn note_write(&mut self, object: &Object, cluster: &Cluster) {
        let Some(namespace) = self.by_name.get_mut(object.namespace()) else {
            return;
        };
        if cluster.get(&object.key).is_none() {
            let caps = &namespace.rules.caps;
            namespace.occupancy.count_object(caps, object.key.kind, 1);
        } else if object.key.kind == Kind::PodAutoscaler {
            namespace.occupancy.follow_reachability(object);
        }
    }

    pub(super) fn note_deletion(&mut self, key: &Key) {
        let Some(namespace) = self.by_name.get_mut(&key.namespace) else {
            return;
        };
        let caps = &namespace.rules.caps;
        namespace.occupancy.count_object(caps, key.kind, -1);
        namespace.occupancy.release(caps, key);
        self.findings.remove(key);
    }

    /// Works out what is in use before any source is applied.
    fn count(&mut self, before: &Cluster, after: &Cluster, settings: &Settings) {
        let mut added = Vec::new();
        for object in after.objects() {
            let Some(namespace) = self.by_name.get_mut(object.namespace()) else {
                continue;
            };
            // A dump seldom lists StatefulSets, so one may only seem to be new.
            if self.has_dump && object.key.kind == Kind::StatefulSet {
                continue;
            }
            if before.get(&object.key).is_some() {
                namespace.take_in(object, after, settings, self.has_dump);
            } else {
                added.push(object);
            }
        }
        for namespace in self.by_name.values_mut() {
            let occupancy = &mut namespace.occupancy;
            if self.has_dump {
                // The quota's own count also has what the dump leaves out.
                occupancy.trust_recorded(&namespace.rules.caps, &namespace.earlier_rules.caps);
            }
            occupancy.used_before.clone_from(&occupancy.used);
        }
        for object in added {
            if let Some(namespace) = self.by_name.get_mut(object.namespace()) {
                namespace.take_in(object, after, settings, false);
            }
        }
    }
}
