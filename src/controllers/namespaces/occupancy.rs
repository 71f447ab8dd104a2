//! What is in use of one namespace's quotas. It is kept up to date with each write, so that nothing is counted twice.

use std::collections::BTreeMap;

use super::scale::{Scale, deployment_of, is_reachable};
use super::{Namespace, start};
use crate::admission::namespace::{Cap, Pod, Usage};
use crate::cluster::Cluster;
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// It was unreachable, and this plan sends it traffic again.
    Woken,
    /// It lacks pods, since the namespace refuses them.
    Refused,
    /// The same, in a dump whose rules do not say why. So nothing in the plan is known to cure it.
    RefusedForUnknownCause,
    /// It was refused, and has got its pods in this plan.
    Recovered,
}

/// The Deployment of a Revision, once it has asked for pods.
pub(super) struct Tenant {
    pub state: State,
    pub scale: Scale,
    /// As it was when its pods were made.
    pub deployment: Object,
    /// Whether that comes from a dump, and so shows what the cluster's settings make of it.
    pub is_dumped: bool,
    pub pods: i64,
    /// What one of them takes of each cap.
    pub each: Vec<Usage>,
}

pub(super) struct Occupancy {
    /// For each of the namespace's caps.
    pub used: Vec<Usage>,
    /// The same, when the plan began.
    pub used_before: Vec<Usage>,
    pub tenants: BTreeMap<Key, Tenant>,
}

impl Occupancy {
    pub fn new(caps: &[Cap]) -> Self {
        Self {
            used: vec![Usage::default(); caps.len()],
            used_before: Vec::new(),
            tenants: BTreeMap::new(),
        }
    }

    pub fn count_object(&mut self, caps: &[Cap], kind: Kind, count: i64) {
        self.count(caps, |cap| cap.counts(kind), count);
    }

    /// The first of the chosen caps that has no room for one more object.
    pub fn full<'a>(
        &self,
        caps: &'a [Cap],
        is_chosen: impl Fn(&Cap) -> bool,
    ) -> Option<(&'a Cap, Usage)> {
        let mut all = caps.iter().zip(self.used.iter().copied());
        all.find(|(cap, used)| is_chosen(cap) && cap.room(*used, Usage::ONE, false) < 1)
    }

    /// Takes in a Deployment with its ReplicaSet and its pods, in place of what it had.
    pub fn house(&mut self, caps: &[Cap], key: &Key, tenant: Tenant) {
        self.release(caps, key);
        self.count(caps, Cap::counts_replica_sets, 1);
        add_pods(&mut self.used, &tenant.each, tenant.pods);
        self.tenants.insert(key.clone(), tenant);
    }

    pub fn release(&mut self, caps: &[Cap], key: &Key) {
        if let Some(tenant) = self.tenants.remove(key) {
            self.count(caps, Cap::counts_replica_sets, -1);
            add_pods(&mut self.used, &tenant.each, -tenant.pods);
        }
    }

    /// A Revision that loses its traffic gives up its pods a little later, and Kubernetes then tries again for others.
    pub fn follow_reachability(&mut self, autoscaler: &Object) {
        let Some(tenant) = self.tenants.get_mut(&deployment_of(&autoscaler.key)) else {
            return;
        };
        if tenant.scale.is_reachable == is_reachable(autoscaler) {
            return;
        }
        tenant.scale.is_reachable = is_reachable(autoscaler);
        let mut pods = tenant.pods;
        if !tenant.scale.is_reachable {
            pods = pods.min(tenant.scale.least());
        } else if tenant.state == State::Running {
            pods = pods.max(tenant.scale.least());
            tenant.state = State::Woken;
        }
        add_pods(&mut self.used, &tenant.each, pods - tenant.pods);
        tenant.pods = pods;
    }

    pub fn trust_recorded(&mut self, caps: &[Cap], in_dump: &[Cap]) {
        for (cap, used) in caps.iter().zip(&mut self.used) {
            if let Some(recorded) = cap.recorded_usage(in_dump) {
                *used = recorded;
            }
        }
    }

    fn count(&mut self, caps: &[Cap], is_chosen: impl Fn(&Cap) -> bool, count: i64) {
        for (cap, used) in caps.iter().zip(&mut self.used) {
            if is_chosen(cap) {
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

pub(super) fn usages(caps: &[Cap], pod: &Pod) -> Vec<Usage> {
    caps.iter().map(|cap| cap.usage_of(pod)).collect()
}

impl Namespace {
    /// Counts an object that is there before any source is applied.
    pub(super) fn take_in(
        &mut self,
        object: &Object,
        cluster: &Cluster,
        settings: &Settings,
        is_dumped: bool,
    ) {
        self.occupancy
            .count_object(&self.rules.caps, object.key.kind, 1);
        match object.key.kind {
            Kind::Deployment => match Scale::of(object, cluster, settings) {
                Some(scale) => self.take_in_tenant(object, scale, is_dumped),
                None => {
                    self.occupancy
                        .count(&self.rules.caps, Cap::counts_replica_sets, 1);
                    self.take_in_other_workload(object, is_dumped);
                }
            },
            Kind::StatefulSet => self.take_in_other_workload(object, is_dumped),
            Kind::Pod if is_dumped && runs_without_deployment(object) => {
                let each = self.usages_of_running(object);
                add_pods(&mut self.occupancy.used, &each, 1);
            }
            _ => {}
        }
    }

    fn take_in_tenant(&mut self, deployment: &Object, scale: Scale, is_dumped: bool) {
        let counted = deployment.status()["replicas"].int();
        let (state, pods) = if start::has_refused_pods(deployment) {
            (State::Refused, counted)
        } else if is_dumped {
            // The output of `render` serves as a dump too, and has only the pods that a Deployment starts with.
            (State::Running, counted.max(scale.least()))
        } else {
            (State::Running, scale.least())
        };
        let mut tenant = Tenant {
            state,
            scale,
            deployment: deployment.clone(),
            is_dumped,
            pods,
            each: self.usages_of_running(deployment),
        };
        if state == State::Refused && is_dumped && !self.explains_refusal(deployment) {
            tenant.state = State::RefusedForUnknownCause;
        }
        self.occupancy
            .house(&self.rules.caps, &deployment.key, tenant);
    }

    fn take_in_other_workload(&mut self, workload: &Object, is_dumped: bool) {
        let caps = &self.rules.caps;
        if caps.is_empty() {
            return;
        }
        if is_dumped {
            let each = self.usages_of_running(workload);
            let pods = workload.status()["replicas"].int();
            add_pods(&mut self.occupancy.used, &each, pods);
        } else if let Some(pod) = self.rules.pod_of(workload)
            && self.rules.violations(&pod).is_empty()
        {
            let pods = workload.spec()["replicas"].as_int().unwrap_or(1);
            add_pods(&mut self.occupancy.used, &usages(caps, &pod), pods.max(0));
        }
    }

    /// A pod that runs has the defaults that held when it was made.
    fn usages_of_running(&self, owner: &Object) -> Vec<Usage> {
        if self.rules.caps.is_empty() {
            return Vec::new();
        }
        match self.earlier_rules.pod_of(owner) {
            Some(pod) => usages(&self.rules.caps, &pod),
            None => Vec::new(),
        }
    }

    /// Whether the rules in a dump refuse a Deployment's next pod, as the Deployment says that something does.
    fn explains_refusal(&self, deployment: &Object) -> bool {
        let rules = &self.earlier_rules;
        let Some(pod) = rules.pod_of(deployment) else {
            return false;
        };
        let is_full = |cap: &Cap| {
            let used = cap.recorded_usage(&rules.caps).unwrap_or_default();
            cap.room(used, cap.usage_of(&pod), false) < 1
        };
        !rules.violations(&pod).is_empty() || rules.caps.iter().any(is_full)
    }
}

/// The pods of a Deployment are counted with it, and those that have ended take no room.
fn runs_without_deployment(pod: &Object) -> bool {
    let has_replica_set = pod
        .controller()
        .is_some_and(|owner| owner["kind"].str() == "ReplicaSet");
    !has_replica_set && !matches!(pod.status()["phase"].str(), "Succeeded" | "Failed")
}
