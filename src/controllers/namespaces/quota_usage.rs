//! How much of one namespace's ResourceQuotas is used. It is updated on each write, so that nothing is counted twice.

use std::collections::BTreeMap;

use super::Namespace;
use super::scale::{Scale, deployment_of, is_reachable};
use crate::admission::namespace::{HardLimit, Pod, Usage};
use crate::api::conditions::REPLICA_FAILURE;
use crate::cluster::Cluster;
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// It was unreachable, and this plan sends it traffic again.
    Reactivated,
    /// The namespace refuses some of its pods.
    Refused,
    /// A dump shows that its pods are refused, and none of the dump's policies explains why. So nothing in the plan is
    /// known to fix it.
    RefusedForUnknownCause,
    /// It was refused, and has got its pods in this plan.
    Recovered,
}

/// The Deployment of a Revision, once it has tried to create pods.
pub(super) struct Workload {
    pub state: State,
    pub scale: Scale,
    /// The Deployment as it was when its pods were created.
    pub deployment: Object,
    /// Whether `deployment` comes from a dump, and so reflects the cluster's real settings.
    pub is_dumped: bool,
    pub pods: i64,
    /// What one pod counts against each hard limit.
    pub per_pod: Vec<Usage>,
}

pub(super) struct QuotaUsage {
    /// One entry for each of the namespace's hard limits.
    pub used: Vec<Usage>,
    /// The same, when the plan began.
    pub used_before: Vec<Usage>,
    /// The highest usage that a request for pods or for an object would have led to.
    pub demand: Vec<Usage>,
    pub workloads: BTreeMap<Key, Workload>,
}

impl QuotaUsage {
    pub(crate) fn new(hard_limits: &[HardLimit]) -> Self {
        Self {
            used: vec![Usage::default(); hard_limits.len()],
            used_before: Vec::new(),
            demand: vec![Usage::default(); hard_limits.len()],
            workloads: BTreeMap::new(),
        }
    }

    pub(crate) fn count_object(&mut self, hard_limits: &[HardLimit], kind: Kind, count: i64) {
        self.count(hard_limits, |hard_limit| hard_limit.counts(kind), count);
    }

    /// Records a request for `count` more of something that counts `each` against a hard limit.
    pub(crate) fn record_demand(
        &mut self,
        hard_limits: &[HardLimit],
        each: impl Fn(&HardLimit) -> Usage,
        count: i64,
    ) {
        for ((limit, demand), used) in hard_limits.iter().zip(&mut self.demand).zip(&self.used) {
            demand.raise_to(*used, each(limit), count);
        }
    }

    /// The same for one object, which the chosen hard limits count.
    pub(crate) fn record_demand_for_one(
        &mut self,
        hard_limits: &[HardLimit],
        is_chosen: impl Fn(&HardLimit) -> bool,
    ) {
        let each = |limit: &HardLimit| {
            if is_chosen(limit) {
                Usage::ONE
            } else {
                Usage::default()
            }
        };
        self.record_demand(hard_limits, each, 1);
    }

    /// The first of the chosen hard limits that has no room for one more object.
    pub(crate) fn first_full<'a>(
        &self,
        hard_limits: &'a [HardLimit],
        is_chosen: impl Fn(&HardLimit) -> bool,
    ) -> Option<(&'a HardLimit, Usage)> {
        let mut all = hard_limits.iter().zip(self.used.iter().copied());
        all.find(|(hard_limit, used)| {
            is_chosen(hard_limit) && hard_limit.room(*used, Usage::ONE, false) < 1
        })
    }

    /// Charges a Deployment's ReplicaSet and pods to the quotas, replacing its earlier charge.
    pub(crate) fn charge(&mut self, hard_limits: &[HardLimit], key: &Key, workload: Workload) {
        self.release(hard_limits, key);
        self.count(hard_limits, HardLimit::counts_replica_sets, 1);
        add_pods(&mut self.used, &workload.per_pod, workload.pods);
        self.workloads.insert(key.clone(), workload);
    }

    pub(crate) fn release(&mut self, hard_limits: &[HardLimit], key: &Key) {
        if let Some(workload) = self.workloads.remove(key) {
            self.count(hard_limits, HardLimit::counts_replica_sets, -1);
            add_pods(&mut self.used, &workload.per_pod, -workload.pods);
        }
    }

    /// A Revision that loses its traffic scales down a little later, and Kubernetes then retries the pods that it had
    /// refused.
    pub(crate) fn follow_reachability(&mut self, autoscaler: &Object) {
        let Some(workload) = self.workloads.get_mut(&deployment_of(&autoscaler.key)) else {
            return;
        };
        if workload.scale.is_reachable == is_reachable(autoscaler) {
            return;
        }
        workload.scale.is_reachable = is_reachable(autoscaler);
        let mut pods = workload.pods;
        if !workload.scale.is_reachable {
            pods = pods.min(workload.scale.min_pods());
        } else if workload.state == State::Running {
            pods = pods.max(workload.scale.min_pods());
            workload.state = State::Reactivated;
        }
        add_pods(&mut self.used, &workload.per_pod, pods - workload.pods);
        workload.pods = pods;
    }

    pub(crate) fn use_recorded_status(&mut self, hard_limits: &[HardLimit], in_dump: &[HardLimit]) {
        for (hard_limit, used) in hard_limits.iter().zip(&mut self.used) {
            if let Some(recorded) = hard_limit.recorded_usage(in_dump) {
                *used = recorded;
            }
        }
    }

    fn count(
        &mut self,
        hard_limits: &[HardLimit],
        is_chosen: impl Fn(&HardLimit) -> bool,
        count: i64,
    ) {
        for (hard_limit, used) in hard_limits.iter().zip(&mut self.used) {
            if is_chosen(hard_limit) {
                used.add(Usage::ONE, count);
            }
        }
    }
}

fn add_pods(used: &mut [Usage], each: &[Usage], pods: i64) {
    for (used, each) in used.iter_mut().zip(each) {
        used.add(*each, pods);
    }
}

pub(super) fn usages(hard_limits: &[HardLimit], pod: &Pod) -> Vec<Usage> {
    hard_limits
        .iter()
        .map(|hard_limit| hard_limit.usage_of(pod))
        .collect()
}

impl Namespace {
    /// Counts an object that exists before any Knative object is applied.
    pub(super) fn count_existing(
        &mut self,
        object: &Object,
        cluster: &Cluster,
        settings: &Settings,
        is_dumped: bool,
    ) {
        self.quota_usage
            .count_object(&self.policies.hard_limits, object.key.kind, 1);
        match object.key.kind {
            Kind::Deployment => match Scale::of(object, cluster, settings) {
                Some(scale) => self.count_revision_deployment(object, scale, is_dumped),
                None => {
                    self.quota_usage.count(
                        &self.policies.hard_limits,
                        HardLimit::counts_replica_sets,
                        1,
                    );
                    self.count_other_workload(object, is_dumped);
                }
            },
            Kind::StatefulSet => self.count_other_workload(object, is_dumped),
            Kind::Pod if is_dumped && runs_without_deployment(object) => {
                let each = self.usages_of_running(object);
                add_pods(&mut self.quota_usage.used, &each, 1);
            }
            _ => {}
        }
    }

    fn count_revision_deployment(&mut self, deployment: &Object, scale: Scale, is_dumped: bool) {
        let counted = deployment.status()["replicas"].int();
        let (state, pods) = if has_refused_pods(deployment) {
            (State::Refused, counted)
        } else if is_dumped {
            // The output of `render` can be used as a dump too, and it has only a Deployment's initial replicas.
            (State::Running, counted.max(scale.min_pods()))
        } else {
            (State::Running, scale.min_pods())
        };
        let mut workload = Workload {
            state,
            scale,
            deployment: deployment.clone(),
            is_dumped,
            pods,
            per_pod: self.usages_of_running(deployment),
        };
        if state == State::Refused && is_dumped && !self.explains_refusal(deployment) {
            workload.state = State::RefusedForUnknownCause;
        }
        self.quota_usage
            .charge(&self.policies.hard_limits, &deployment.key, workload);
    }

    fn count_other_workload(&mut self, workload: &Object, is_dumped: bool) {
        let hard_limits = &self.policies.hard_limits;
        if hard_limits.is_empty() {
            return;
        }
        if is_dumped {
            let each = self.usages_of_running(workload);
            let pods = workload.status()["replicas"].int();
            add_pods(&mut self.quota_usage.used, &each, pods);
        } else if let Some(pod) = self.policies.pod_of(workload)
            && self.policies.violations(&pod).is_empty()
        {
            let pods = workload.spec()["replicas"].as_int().unwrap_or(1);
            add_pods(
                &mut self.quota_usage.used,
                &usages(hard_limits, &pod),
                pods.max(0),
            );
        }
    }

    /// A running pod has the LimitRange defaults that applied when it was created.
    fn usages_of_running(&self, owner: &Object) -> Vec<Usage> {
        if self.policies.hard_limits.is_empty() {
            return Vec::new();
        }
        match self.earlier_policies.pod_of(owner) {
            Some(pod) => usages(&self.policies.hard_limits, &pod),
            None => Vec::new(),
        }
    }

    /// For a Deployment with a `ReplicaFailure`: whether the policies in the dump are the reason.
    fn explains_refusal(&self, deployment: &Object) -> bool {
        let policies = &self.earlier_policies;
        let Some(pod) = policies.pod_of(deployment) else {
            return false;
        };
        let is_full = |hard_limit: &HardLimit| {
            let used = hard_limit
                .recorded_usage(&policies.hard_limits)
                .unwrap_or_default();
            hard_limit.room(used, hard_limit.usage_of(&pod), false) < 1
        };
        !policies.violations(&pod).is_empty() || policies.hard_limits.iter().any(is_full)
    }
}

fn has_refused_pods(deployment: &Object) -> bool {
    let mut conditions = deployment.status()["conditions"].items().iter();
    conditions.any(|it| it["type"].str() == REPLICA_FAILURE && it["status"].str() == "True")
}

/// A Deployment's pods are counted with the Deployment, and pods that have finished use no quota.
fn runs_without_deployment(pod: &Object) -> bool {
    let has_replica_set = pod
        .controller()
        .is_some_and(|owner| owner["kind"].str() == "ReplicaSet");
    !has_replica_set && !matches!(pod.status()["phase"].str(), "Succeeded" | "Failed")
}
