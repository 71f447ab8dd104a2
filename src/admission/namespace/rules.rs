//! All the rules of a namespace.

use std::collections::BTreeMap;

use super::account::Accounts;
use super::classes::Classes;
use super::limit_range::{self, LimitRange};
use super::pod::Pod;
use super::quota::{self, Cap};
use super::security;
use super::standard::Standards;
use super::violation::Violation;
use crate::cluster::Cluster;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::kube::{Key, Kind, Object};
use crate::value::Text;

/// How many orders of its LimitRanges a pod is tried in.
const MOST_ORDERS: usize = 8;

#[derive(Default)]
pub(crate) struct Rules {
    namespace: Text,
    classes: Classes,
    accounts: Accounts,
    limit_ranges: Vec<LimitRange>,
    standards: Standards,
    /// Quota by quota.
    pub caps: Vec<Cap>,
    /// The objects that the API server would refuse, each with the first reason. An earlier version stays in force.
    pub invalid: Vec<(Key, Diagnostic)>,
}

impl Rules {
    /// By namespace, for those that have any. `before` is the cluster that the manifests were applied to.
    pub fn find(cluster: &Cluster, before: &Cluster, is_dump: bool) -> BTreeMap<Text, Self> {
        let mut objects: Vec<&Object> = cluster
            .objects()
            .filter(|it| it.key.kind.is_rule() || it.key.kind.is_class())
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
            let rules = by_namespace.entry(namespace.clone()).or_default();
            rules.apply(object, before.get(&object.key), is_dump);
        }
        by_namespace.retain(|_, rules| !rules.is_empty());
        for (namespace, rules) in &mut by_namespace {
            rules.namespace = namespace.clone();
            rules.classes = classes.clone();
        }
        by_namespace
    }

    /// The pod of a workload, or a Pod of a dump, with this namespace's defaults. None if the object is damaged.
    ///
    /// The API server meets several LimitRanges in a new order each time, and a ReplicaSet keeps trying. So an order in
    /// which the pod fits them all is the one that counts.
    pub fn pod_of(&self, object: &Object) -> Option<Pod> {
        let mut ranges: Vec<&LimitRange> = self.limit_ranges.iter().collect();
        let first = Pod::of(object, &ranges, &self.classes)?;
        if ranges.len() < 2 || self.size_violations(&first).is_empty() {
            return Some(first);
        }
        for _ in 1..ranges.len().min(MOST_ORDERS) {
            ranges.rotate_left(1);
            let other = Pod::of(object, &ranges, &self.classes)?;
            if self.size_violations(&other).is_empty() {
                return Some(other);
            }
        }
        Some(first)
    }

    /// Why a pod is refused however much room there is. The API server stops at the first, and this finds them all.
    pub fn violations(&self, pod: &Pod) -> Vec<Violation> {
        let mut violations = self.accounts.violations(pod, &self.namespace);
        violations.extend(self.size_violations(pod));
        if let Some(standard) = &self.standards.enforced {
            violations.extend(security::violations(standard, pod));
        }
        for of_one_quota in self.caps.chunk_by(|a, b| a.quota == b.quota) {
            violations.extend(quota::unspecified(of_one_quota, pod));
        }
        violations
    }

    /// What Pod Security only warns of.
    pub fn warnings(&self, pod: &Pod) -> Vec<Violation> {
        let Some(warned) = &self.standards.warned else {
            return Vec::new();
        };
        let mut warnings = security::violations(warned, pod);
        if let Some(enforced) = &self.standards.enforced {
            let refusals = security::violations(enforced, pod);
            warnings.retain(|warning| !refusals.iter().any(|it| has_same_cause(it, warning)));
        }
        warnings
    }

    fn size_violations(&self, pod: &Pod) -> Vec<Violation> {
        let mut violations = Vec::new();
        for range in &self.limit_ranges {
            violations.extend(limit_range::violations(range, pod));
            for size in &pod.sizes {
                let mut unfit = limit_range::unfit_defaults(range, size);
                // A request above the maximum is above the default limit too, which is mostly that maximum.
                unfit.retain(|it| !violations.iter().any(|other| has_same_cause(other, it)));
                violations.extend(unfit);
            }
        }
        violations
    }

    fn apply(&mut self, object: &Object, earlier: Option<&Object>, is_dump: bool) {
        if object.key.kind == Kind::ServiceAccount {
            self.accounts.add(object, is_dump && earlier.is_some());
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

    /// Adds nothing if there is an error. `is_stored` says that a cluster has the object just so.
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
                let caps = quota::read(object, &mut diagnostics);
                if !diagnostics.has_errors() {
                    self.caps.extend(caps);
                }
            }
        }
        diagnostics.0.into_iter().find(Diagnostic::is_error)
    }

    fn is_empty(&self) -> bool {
        !self.accounts.are_binding()
            && self.limit_ranges.is_empty()
            && self.standards.enforced.is_none()
            && self.standards.warned.is_none()
            && self.caps.is_empty()
            && self.invalid.is_empty()
    }
}

fn has_same_cause(a: &Violation, b: &Violation) -> bool {
    a.rule == b.rule && a.path.is_some() && a.path == b.path
}
