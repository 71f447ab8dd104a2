//! All the policies of a namespace: its ServiceAccounts, LimitRanges, Pod Security labels and ResourceQuotas.

use std::collections::BTreeMap;

use super::classes::Classes;
use super::limit_range::{self, LimitRange};
use super::pod::Pod;
use super::pod_security;
use super::quota::{self, HardLimit};
use super::service_account::ServiceAccounts;
use super::standard::Standards;
use super::violation::Violation;
use crate::cluster::Cluster;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::kube::{Key, Kind, Object};
use crate::value::Text;

/// The most orderings of a namespace's LimitRanges that a pod is checked with.
const MAX_ORDERINGS: usize = 8;

#[derive(Default)]
pub(crate) struct Policies {
    namespace: Text,
    classes: Classes,
    service_accounts: ServiceAccounts,
    limit_ranges: Vec<LimitRange>,
    standards: Standards,
    /// Those of one ResourceQuota are adjacent.
    pub hard_limits: Vec<HardLimit>,
    /// The objects that the API server would refuse, each with the first reason. An earlier version stays in force.
    pub invalid: Vec<(Key, Diagnostic)>,
}

impl Policies {
    /// By namespace, for those that have any. `before` is the cluster that the manifests were applied to.
    pub(crate) fn find(cluster: &Cluster, before: &Cluster, is_dump: bool) -> BTreeMap<Text, Self> {
        let mut objects: Vec<&Object> = cluster
            .objects()
            .filter(|it| it.key.kind.is_policy() || it.key.kind.is_class())
            .collect();
        objects.sort_by_key(|object| &object.key);
        let mut classes = Classes::default();
        let mut by_namespace: BTreeMap<Text, Self> = BTreeMap::new();
        for object in objects {
            if object.key.kind.is_class() {
                classes.add(object);
                continue;
            }
            let namespace = object.key.governed_namespace();
            let policies = by_namespace.entry(namespace.clone()).or_default();
            policies.apply(object, before.get(&object.key), is_dump);
        }
        by_namespace.retain(|_, policies| !policies.is_empty());
        for (namespace, policies) in &mut by_namespace {
            policies.namespace = namespace.clone();
            policies.classes = classes.clone();
        }
        by_namespace
    }

    /// The pod of a workload, or a Pod from a dump, with this namespace's defaults. None if it cannot be decoded.
    ///
    /// The API server applies several LimitRanges in a different order each time, and a ReplicaSet keeps retrying. So
    /// the pod starts if there is any order in which it satisfies them all.
    pub(crate) fn pod_of(&self, object: &Object) -> Option<Pod> {
        let mut ranges: Vec<&LimitRange> = self.limit_ranges.iter().collect();
        let first = self.pod_with_defaults(object, &ranges)?;
        if ranges.len() < 2 || self.limit_range_violations(&first).is_empty() {
            return Some(first);
        }
        for _ in 1..ranges.len().min(MAX_ORDERINGS) {
            ranges.rotate_left(1);
            let other = self.pod_with_defaults(object, &ranges)?;
            if self.limit_range_violations(&other).is_empty() {
                return Some(other);
            }
        }
        Some(first)
    }

    /// Why a pod is refused even if the quotas have room. The API server stops at the first violation, and this finds
    /// them all.
    pub(crate) fn violations(&self, pod: &Pod) -> Vec<Violation> {
        let mut violations = self.service_accounts.violations(pod, &self.namespace);
        violations.extend(self.limit_range_violations(pod));
        if let Some(standard) = &self.standards.enforced {
            violations.extend(pod_security::violations(standard, pod));
        }
        for of_one_quota in self.hard_limits.chunk_by(|a, b| a.quota == b.quota) {
            violations.extend(quota::unspecified(of_one_quota, pod));
        }
        violations
    }

    /// What Pod Security only warns of.
    pub(crate) fn warnings(&self, pod: &Pod) -> Vec<Violation> {
        let Some(warned) = &self.standards.warned else {
            return Vec::new();
        };
        let mut warnings = pod_security::violations(warned, pod);
        if let Some(enforced) = &self.standards.enforced {
            let refusals = pod_security::violations(enforced, pod);
            warnings.retain(|warning| !refusals.iter().any(|it| has_same_cause(it, warning)));
        }
        warnings
    }

    /// If several LimitRanges have a default for the same resource, the first wins.
    fn pod_with_defaults(&self, object: &Object, ranges: &[&LimitRange]) -> Option<Pod> {
        Pod::of(object, &self.classes, |resources| {
            for range in ranges {
                range.fill_in(resources);
            }
        })
    }

    fn limit_range_violations(&self, pod: &Pod) -> Vec<Violation> {
        let mut violations = Vec::new();
        for range in &self.limit_ranges {
            violations.extend(limit_range::violations(range, pod));
            for resources in &pod.container_resources {
                let mut conflicts = limit_range::conflicting_defaults(range, resources);
                // The default limit is usually the maximum, so a request above both is reported only once.
                conflicts.retain(|it| !violations.iter().any(|other| has_same_cause(other, it)));
                violations.extend(conflicts);
            }
        }
        violations
    }

    fn apply(&mut self, object: &Object, earlier: Option<&Object>, is_dump: bool) {
        if object.key.kind == Kind::ServiceAccount {
            self.service_accounts
                .add(object, is_dump && earlier.is_some());
            return;
        }
        let Some(error) = self.add(object, is_dump && earlier == Some(object)) else {
            return;
        };
        self.invalid.push((object.key.clone(), error));
        if let Some(earlier) = earlier {
            self.add(earlier, is_dump);
        }
    }

    /// Adds nothing if there is an error. `is_stored` says that a real cluster has accepted exactly this object.
    fn add(&mut self, object: &Object, is_stored: bool) -> Option<Diagnostic> {
        let mut diagnostics = Diagnostics::default();
        match object.key.kind {
            Kind::Namespace => {
                let standards = Standards::read(object, &mut diagnostics);
                if is_stored || !diagnostics.has_errors() {
                    self.standards = standards;
                    return None;
                }
            }
            Kind::LimitRange => {
                let range = LimitRange::read(object, &mut diagnostics);
                if !diagnostics.has_errors() {
                    self.limit_ranges.push(range);
                }
            }
            _ => {
                let hard_limits = quota::read(object, &mut diagnostics);
                if !diagnostics.has_errors() {
                    self.hard_limits.extend(hard_limits);
                }
            }
        }
        diagnostics.0.into_iter().find(Diagnostic::is_error)
    }

    fn is_empty(&self) -> bool {
        !self.service_accounts.can_refuse_pods()
            && self.limit_ranges.is_empty()
            && self.standards.enforced.is_none()
            && self.standards.warned.is_none()
            && self.hard_limits.is_empty()
            && self.invalid.is_empty()
    }
}

fn has_same_cause(a: &Violation, b: &Violation) -> bool {
    a.policy == b.policy && a.path.is_some() && a.path == b.path
}
