//! All the rules of a namespace.

use std::collections::BTreeMap;

use super::account::Accounts;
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

#[derive(Default)]
pub(crate) struct Rules {
    namespace: Text,
    accounts: Accounts,
    limit_ranges: Vec<LimitRange>,
    standards: Standards,
    /// Quota by quota.
    pub caps: Vec<Cap>,
    /// The objects that the API server would refuse, each with the first reason. They have no part in the rules.
    pub invalid: Vec<(Key, Diagnostic)>,
}

impl Rules {
    /// By namespace, for those that have any. `dump` is the live state, if there is one.
    pub fn find(cluster: &Cluster, dump: Option<&Cluster>) -> BTreeMap<Text, Self> {
        let mut objects: Vec<&Object> = cluster
            .objects()
            .filter(|it| it.key.kind.is_rule())
            .collect();
        objects.sort_by_key(|object| &object.key);
        let mut by_namespace: BTreeMap<Text, Self> = BTreeMap::new();
        for object in objects {
            let namespace = object.key.governed_namespace();
            let rules = by_namespace.entry(namespace.clone()).or_default();
            rules.namespace = namespace.clone();
            let is_dumped = dump.is_some_and(|dump| dump.get(&object.key).is_some());
            rules.add(object, is_dumped);
        }
        by_namespace.retain(|_, rules| !rules.is_empty());
        by_namespace
    }

    /// The pod of a Deployment, or a Pod of a dump, with this namespace's defaults. None if the object is damaged.
    pub fn pod_of(&self, object: &Object) -> Option<Pod> {
        Pod::of(object, &self.limit_ranges)
    }

    /// Why a pod is refused however much room there is. The API server stops at the first, and this finds them all.
    pub fn violations(&self, pod: &Pod) -> Vec<Violation> {
        let mut violations = self.accounts.violations(pod, &self.namespace);
        for range in &self.limit_ranges {
            violations.extend(limit_range::violations(range, pod));
        }
        for size in &pod.sizes {
            for violation in limit_range::requests_above_defaults(size) {
                // A request above the maximum is above the default limit too, which is mostly that maximum.
                if !violations
                    .iter()
                    .any(|other| has_same_cause(other, &violation))
                {
                    violations.push(violation);
                }
            }
        }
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

    fn add(&mut self, object: &Object, is_dumped: bool) {
        let mut diagnostics = Diagnostics::default();
        match object.key.kind {
            Kind::Namespace => {
                let standards = Standards::read(object, &mut diagnostics);
                if !diagnostics.has_errors() {
                    self.standards = standards;
                }
            }
            Kind::LimitRange => {
                let range = LimitRange::read(object, &mut diagnostics);
                if !diagnostics.has_errors() {
                    self.limit_ranges.push(range);
                }
            }
            Kind::ResourceQuota => {
                let caps = quota::read(object, &mut diagnostics);
                if !diagnostics.has_errors() {
                    self.caps.extend(caps);
                }
            }
            _ => self.accounts.add(object, is_dumped),
        }
        if let Some(error) = diagnostics.0.into_iter().next() {
            self.invalid.push((object.key.clone(), error));
        }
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
