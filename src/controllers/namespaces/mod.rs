//! Tracks, during a plan, the namespaces that have policies (ResourceQuotas, LimitRanges, Pod Security labels,
//! ServiceAccounts): which pods and objects they admit, and how much quota is left.
//!
//! A namespace without policies is not tracked, and costs nothing.

mod quota_usage;
mod running;
mod scale;
mod start;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::world::World;
use crate::admission::namespace::{HardLimit, Policies, Violation, set_demand};
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;
use crate::value::Text;
use quota_usage::QuotaUsage;
pub(super) use start::Refusal;

/// What a violation means for a Deployment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// It does not get the pods that it wants.
    Refused,
    /// It would be `Refused` under Knative's default settings. The cluster's settings are unknown, and are assumed to
    /// fix that.
    AssumedFixed,
    /// It needs no new pod now, and its next one would be refused.
    NextPodRefused,
    /// It gets its pods only if the Revisions before it have none.
    RefusedIfServing,
    /// Pod Security admits the pod with a warning.
    Warned,
}

pub(crate) struct Finding {
    pub effect: Effect,
    pub violation: Violation,
}

struct Namespace {
    policies: Policies,
    /// The policies before the plan.
    earlier_policies: Policies,
    quota_usage: QuotaUsage,
}

#[derive(Default)]
pub(crate) struct Namespaces {
    by_name: FxHashMap<Text, Namespace>,
    /// Whether the plan starts from a dump, which says how many pods there are.
    has_dump: bool,
    /// For each Deployment that has tried to create pods in this plan.
    findings: BTreeMap<Key, Vec<Finding>>,
    /// Pairs of an owner and the child that a full quota kept its controller from creating.
    waiting: Vec<(Key, Key)>,
}

impl Namespaces {
    /// `after` is `before` with the manifests of other kinds than Knative's applied.
    pub(crate) fn find(before: &Cluster, after: &Cluster, world: &World) -> Self {
        let has_dump = !world.assume_absent_exist;
        let mut earlier = Policies::find(before, before, has_dump);
        let mut later = Policies::find(after, before, has_dump);
        let mut namespaces = Self {
            has_dump,
            ..Self::default()
        };
        // A namespace whose policies were removed may now start the pods that it refused.
        for name in earlier.keys() {
            later.entry(name.clone()).or_default();
        }
        for (name, policies) in later {
            let namespace = Namespace {
                quota_usage: QuotaUsage::new(&policies.hard_limits),
                earlier_policies: earlier.remove(&name).unwrap_or_default(),
                policies,
            };
            namespaces.by_name.insert(name, namespace);
        }
        if !namespaces.by_name.is_empty() {
            namespaces.count(before, after, world.settings);
        }
        namespaces
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub(crate) fn has_quotas(&self) -> bool {
        self.by_name
            .values()
            .any(|it| !it.policies.hard_limits.is_empty())
    }

    /// With room for everything, to measure how much a plan needs.
    pub(crate) fn without_quotas(mut self) -> Self {
        let limits = self
            .by_name
            .values_mut()
            .flat_map(|it| &mut it.policies.hard_limits);
        limits.for_each(HardLimit::make_unlimited);
        self
    }

    /// `unlimited` are the same namespaces, after the same plan [`Self::without_quotas`].
    pub(crate) fn with_demand_of(mut self, unlimited: &Self) -> Self {
        for (name, namespace) in &mut self.by_name {
            if let Some(other) = unlimited.by_name.get(name) {
                set_demand(
                    &mut namespace.policies.hard_limits,
                    &other.quota_usage.demand,
                );
            }
        }
        self
    }

    pub(crate) fn lacks_room_for_pods(&self) -> bool {
        let mut all = self.findings.values().flatten();
        all.any(|it| {
            it.violation.exceeds_quota
                && matches!(it.effect, Effect::Refused | Effect::AssumedFixed)
        })
    }

    /// The violations of each Deployment that has tried to create pods.
    pub(crate) fn findings(&self) -> &BTreeMap<Key, Vec<Finding>> {
        &self.findings
    }

    /// The policy objects that the API server would refuse, each with the reason.
    pub(crate) fn invalid_policies(&self, namespace: &Text) -> &[(Key, Diagnostic)] {
        match self.by_name.get(namespace) {
            Some(namespace) => &namespace.policies.invalid,
            None => &[],
        }
    }

    /// An error if a quota has no room for a new object.
    pub(crate) fn refusal_of(&self, key: &Key) -> Option<Diagnostic> {
        let Namespace {
            policies,
            quota_usage,
            ..
        } = self.by_name.get(&key.namespace)?;
        let (hard_limit, used) = quota_usage.first_full(&policies.hard_limits, |hard_limit| {
            hard_limit.counts(key.kind)
        })?;
        let violation = hard_limit.refusal_of(&format!("the {key}"), used);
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

    /// Call this before `object` is written to `cluster`.
    pub(super) fn note_write(&mut self, object: &Object, cluster: &Cluster) {
        let Some(namespace) = self.by_name.get_mut(object.namespace()) else {
            return;
        };
        if cluster.get(&object.key).is_none() {
            let hard_limits = &namespace.policies.hard_limits;
            let (usage, kind) = (&mut namespace.quota_usage, object.key.kind);
            usage.record_demand_for_one(hard_limits, |limit| limit.counts(kind));
            usage.count_object(hard_limits, kind, 1);
        } else if object.key.kind == Kind::PodAutoscaler {
            namespace.quota_usage.follow_reachability(object);
        }
    }

    pub(super) fn note_deletion(&mut self, key: &Key) {
        let Some(namespace) = self.by_name.get_mut(&key.namespace) else {
            return;
        };
        let hard_limits = &namespace.policies.hard_limits;
        namespace
            .quota_usage
            .count_object(hard_limits, key.kind, -1);
        namespace.quota_usage.release(hard_limits, key);
        self.findings.remove(key);
    }

    /// Works out how much quota is used before any Knative object is applied.
    fn count(&mut self, before: &Cluster, after: &Cluster, settings: &Settings) {
        let mut added = Vec::new();
        for object in after.objects() {
            let Some(namespace) = self.by_name.get_mut(object.namespace()) else {
                continue;
            };
            // A dump seldom includes StatefulSets, so one that seems new may already be counted in the quota's status.
            if self.has_dump && object.key.kind == Kind::StatefulSet {
                continue;
            }
            if before.get(&object.key).is_some() {
                namespace.count_existing(object, after, settings, self.has_dump);
            } else {
                added.push(object);
            }
        }
        for namespace in self.by_name.values_mut() {
            let quota_usage = &mut namespace.quota_usage;
            if self.has_dump {
                // The quota's `status.used` also counts objects that the dump leaves out.
                quota_usage.use_recorded_status(
                    &namespace.policies.hard_limits,
                    &namespace.earlier_policies.hard_limits,
                );
            }
            quota_usage.used_before.clone_from(&quota_usage.used);
        }
        for object in added {
            if let Some(namespace) = self.by_name.get_mut(object.namespace()) {
                namespace.count_existing(object, after, settings, false);
            }
        }
    }
}
