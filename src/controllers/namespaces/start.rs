//! Admits the pods of a Deployment: when it is new, when its template changes, and again after they were refused.

use super::quota_usage::{State, Workload, usages};
use super::scale::{Scale, deployment_of};
use super::{Effect, Finding, Namespace, Namespaces};
use crate::admission::namespace::{HardLimit, Pod, Shortage, Usage, Violation};

use crate::api::keys::{self, routing_state};
use crate::cluster::{Cluster, Index};
use crate::kube::validation::validate_pods;
use crate::kube::{Key, Object};
use crate::settings::Settings;

/// A Deployment does not get all its pods.
pub(in crate::controllers) struct Refusal {
    /// How many pods it does have.
    pub running: i64,
    pub reason: String,
}

/// The pods that one Deployment tries to create.
struct Request<'a> {
    deployment: &'a Object,
    cluster: &'a Cluster,
    pod: Pod,
    scale: Scale,
    /// How many pods it needs in addition to those that it has.
    more: i64,
    /// Whether the cluster's Knative settings are unknown. A violation that a setting can fix is then assumed to be
    /// fixed.
    assumes_settings_fix: bool,
}

impl Namespaces {
    /// Admits the pods of a Deployment that was created or has a new spec. None if the namespace allows them all.
    pub(in crate::controllers) fn start(
        &mut self,
        deployment: &Object,
        cluster: &Cluster,
        settings: &Settings,
    ) -> Option<Refusal> {
        let namespace = self.by_name.get_mut(deployment.namespace())?;
        let mut request = namespace.request(deployment, cluster, settings)?;
        let (refusal, findings) = match namespace.quota_usage.workloads.get(&deployment.key) {
            None => namespace.start_first(request, self.has_dump),
            Some(workload) => {
                let is_running = matches!(workload.state, State::Running | State::Reactivated);
                // Without the cluster's settings, the planned template may differ from the dump's only because knplan
                // used the defaults.
                let is_guess = self.has_dump && request.assumes_settings_fix;
                let is_same =
                    workload.deployment.spec()["template"] == deployment.spec()["template"];
                if !is_running || is_guess || is_same {
                    return None;
                }
                // A rolling update needs room for one extra pod.
                request.more = workload.pods.min(1);
                let running = workload.pods;
                namespace.restart(request, running)
            }
        };
        self.findings.insert(deployment.key.clone(), findings);
        refusal
    }

    /// The Deployments whose pods were refused and whose Revision is still in use.
    pub(in crate::controllers) fn refused(&self, cluster: &Cluster) -> Vec<Key> {
        let mut keys = Vec::new();
        for namespace in self.by_name.values() {
            for (key, workload) in &namespace.quota_usage.workloads {
                if matches!(
                    workload.state,
                    State::Refused | State::RefusedForUnknownCause
                ) && cluster.get(key).is_some_and(|it| is_in_use(it, cluster))
                {
                    keys.push(key.clone());
                }
            }
        }
        keys.sort();
        keys
    }

    /// A ReplicaSet keeps retrying, so refused pods start once a policy is relaxed or other pods have freed quota.
    /// Returns whether they start now.
    pub(in crate::controllers) fn retry(
        &mut self,
        deployment: &Object,
        cluster: &Cluster,
        settings: &Settings,
    ) -> bool {
        let Some(namespace) = self.by_name.get_mut(deployment.namespace()) else {
            return false;
        };
        let Some(workload) = namespace.quota_usage.workloads.get(&deployment.key) else {
            return false;
        };
        let running = workload.pods;
        let is_cause_known = workload.state == State::Refused;
        // The dump shows that these pods fail under the cluster's real settings, so do not assume that those fix
        // anything.
        let dumped = (workload.is_dumped && settings.features.assume_open)
            .then(|| workload.deployment.clone());
        let checked = dumped.as_ref().unwrap_or(deployment);
        let Some(mut request) = namespace.request(checked, cluster, settings) else {
            return false;
        };
        request.assumes_settings_fix &= dumped.is_none();
        request.more = (request.more - running).max(1);
        namespace.record_demand_for_pods(&request);
        let (_, findings) = namespace.admit(&request);
        if refusal_reason(&findings).is_some() {
            // Keep the findings of the first attempt, if this plan made one: they also count the pods that did start.
            self.findings
                .entry(deployment.key.clone())
                .or_insert(findings);
            return false;
        }
        if !is_cause_known || validate_pods(deployment).has_errors() {
            return false;
        }
        request.scale.is_reachable = request.scale.is_routed;
        let pods = request.scale.min_pods();
        namespace.charge(request, State::Recovered, pods);
        self.findings.insert(deployment.key.clone(), findings);
        true
    }

    pub(in crate::controllers) fn has_recovered(&self, deployment: &Key) -> bool {
        let Some(namespace) = self.by_name.get(&deployment.namespace) else {
            return false;
        };
        let workload = namespace.quota_usage.workloads.get(deployment);
        workload.is_some_and(|workload| workload.state == State::Recovered)
    }
}

impl Namespace {
    /// For the pods that a Revision needs to become ready.
    fn request<'a>(
        &self,
        deployment: &'a Object,
        cluster: &'a Cluster,
        settings: &Settings,
    ) -> Option<Request<'a>> {
        let scale = Scale::of(deployment, cluster, settings)?;
        Some(Request {
            deployment,
            cluster,
            pod: self.policies.pod_of(deployment)?,
            more: scale.pods_to_become_ready(deployment.spec()["replicas"].int()),
            scale,
            assumes_settings_fix: settings.features.assume_open,
        })
    }

    fn start_first(&mut self, request: Request, has_dump: bool) -> (Option<Refusal>, Vec<Finding>) {
        self.record_demand_for_replica_set(&request);
        if let Some((refusal, finding)) = self.refusal_of_replica_set(0) {
            return (Some(refusal), vec![finding]);
        }
        let (admitted, mut findings) = self.admit(&request);
        if let Some(reason) = refusal_reason(&findings) {
            self.charge(request, State::Refused, admitted);
            let running = admitted;
            return (Some(Refusal { running, reason }), findings);
        }
        // A dump says whether the earlier Revisions have pods.
        if !has_dump && findings.is_empty() {
            findings.extend(self.shortage_if_serving(&request));
        }
        // Pods above the minimum scale are removed soon after the start, which frees their quota for others.
        let pods = request.scale.min_pods();
        self.charge(request, State::Running, pods);
        (None, findings)
    }

    fn restart(&mut self, request: Request, running: i64) -> (Option<Refusal>, Vec<Finding>) {
        if running == 0 && !request.scale.is_reachable {
            return (None, Vec::new());
        }
        self.record_demand_for_replica_set(&request);
        if let Some((refusal, finding)) = self.refusal_of_replica_set(running) {
            return (Some(refusal), vec![finding]);
        }
        let (_, findings) = self.admit(&request);
        if let Some(reason) = refusal_reason(&findings) {
            return (Some(Refusal { running, reason }), findings);
        }
        self.charge(request, State::Running, running);
        (None, findings)
    }

    fn record_demand_for_replica_set(&mut self, request: &Request) {
        self.quota_usage
            .record_demand_for_one(&self.policies.hard_limits, HardLimit::counts_replica_sets);
        self.record_demand_for_pods(request);
    }

    fn record_demand_for_pods(&mut self, request: &Request) {
        let each = |limit: &HardLimit| limit.usage_of(&request.pod);
        self.quota_usage
            .record_demand(&self.policies.hard_limits, each, request.more);
    }

    fn charge(&mut self, request: Request, state: State, pods: i64) {
        let hard_limits = &self.policies.hard_limits;
        let workload = Workload {
            state,
            scale: request.scale,
            deployment: request.deployment.clone(),
            is_dumped: false,
            pods,
            per_pod: usages(hard_limits, &request.pod),
        };
        self.quota_usage
            .charge(hard_limits, &request.deployment.key, workload);
    }

    /// Returns how many of the pods are admitted, and the violations.
    fn admit(&self, request: &Request) -> (i64, Vec<Finding>) {
        let mut violations = self.policies.violations(&request.pod);
        let is_assumed_fixed =
            |violation: &Violation| request.assumes_settings_fix && violation.setting.is_some();
        let mut admitted = 0;
        if violations.iter().all(is_assumed_fixed) {
            let used = &self.quota_usage.used;
            // First count only the amounts that no setting can change: a shortage of those is certain.
            let mut shortage = self.shortage(request, used, request.assumes_settings_fix);
            if shortage.is_none() && request.assumes_settings_fix {
                shortage = self.shortage(request, used, false);
            }
            admitted = shortage.as_ref().map_or(request.more, |(room, _)| *room);
            violations.extend(shortage.map(|(_, violation)| violation));
        }

        let mut findings = Vec::new();
        for violation in violations {
            let effect = if is_assumed_fixed(&violation) {
                Effect::AssumedFixed
            } else if request.more == 0 {
                Effect::NextPodRefused
            } else {
                Effect::Refused
            };
            findings.push(Finding { effect, violation });
        }
        for violation in self.policies.warnings(&request.pod) {
            let effect = Effect::Warned;
            findings.push(Finding { effect, violation });
        }
        (admitted, findings)
    }

    /// If the tightest hard limit has too little room: how many pods do fit, and the violation.
    fn shortage(
        &self,
        request: &Request,
        used: &[Usage],
        only_certain: bool,
    ) -> Option<(i64, Violation)> {
        let hard_limits = &self.policies.hard_limits;
        let room = |index: usize| {
            let hard_limit = &hard_limits[index];
            hard_limit.room(used[index], hard_limit.usage_of(&request.pod), only_certain)
        };
        let tightest = (0..hard_limits.len()).min_by_key(|index| room(*index))?;
        let pods = request.more.max(1);
        if room(tightest) >= pods {
            return None;
        }
        let initial = request.deployment.spec()["replicas"].int();
        let mut shortage = Shortage::new(&hard_limits[tightest], used[tightest], pods);
        shortage.scale_field = request.scale.field(initial);
        for (revision, workload) in self.predecessors(request) {
            if workload.pods > 0
                && let Some(each) = workload.per_pod.get(tightest)
            {
                shortage.predecessors.push(revision.name.clone());
                shortage.of_predecessors.add(*each, workload.pods);
            }
        }
        let mut violation = shortage.violation(&request.pod);
        if only_certain {
            violation.setting = None;
        }
        Some((room(tightest).max(0), violation))
    }

    /// Checks the quota as if each earlier Revision that may be scaled to zero had one pod, as it does while it serves
    /// requests.
    fn shortage_if_serving(&self, request: &Request) -> Option<Finding> {
        let mut idle = self.predecessors(request);
        idle.retain(|(_, workload)| workload.pods == 0);
        if idle.is_empty() {
            return None;
        }
        let mut used = self.quota_usage.used.clone();
        for (_, workload) in idle {
            for (used, each) in used.iter_mut().zip(&workload.per_pod) {
                used.add(*each, 1);
            }
        }
        let (_, violation) = self.shortage(request, &used, request.assumes_settings_fix)?;
        let effect = Effect::RefusedIfServing;
        Some(Finding { effect, violation })
    }

    /// The other Revisions of the same Configuration that have traffic.
    fn predecessors<'a>(&'a self, request: &Request<'a>) -> Vec<(&'a Key, &'a Workload)> {
        let deployment = request.deployment;
        let configuration = deployment.labels()[keys::CONFIGURATION].text();
        let cluster = request.cluster;
        let mut found = Vec::new();
        for revision in cluster.keys(Index::Configuration, deployment.namespace(), &configuration) {
            let key = deployment_of(revision);
            if key != deployment.key
                && let Some(workload) = self.quota_usage.workloads.get(&key)
                && workload.scale.is_reachable
            {
                found.push((revision, workload));
            }
        }
        found
    }

    /// Each template needs a new ReplicaSet, and the old one is removed only after the new one has its pods.
    fn refusal_of_replica_set(&self, running: i64) -> Option<(Refusal, Finding)> {
        let hard_limits = &self.policies.hard_limits;
        let (hard_limit, used) = self
            .quota_usage
            .first_full(hard_limits, |hard_limit| hard_limit.counts_replica_sets())?;
        let violation = hard_limit.refusal_of("the ReplicaSet that makes them", used);
        let reason = violation.problem.clone();
        let effect = Effect::Refused;
        Some((Refusal { running, reason }, Finding { effect, violation }))
    }
}

/// The first reason for which pods are refused. None if they are not.
fn refusal_reason(findings: &[Finding]) -> Option<String> {
    let refusal = findings.iter().find(|it| it.effect == Effect::Refused)?;
    Some(refusal.violation.problem.clone())
}

/// Whether a Route refers to the Deployment's Revision, or that Revision is the newest of its Configuration.
fn is_in_use(deployment: &Object, cluster: &Cluster) -> bool {
    let Some(revision) = cluster.controller_of(deployment) else {
        return false;
    };
    if revision.labels()[keys::ROUTING_STATE].str() == routing_state::ACTIVE {
        return true;
    }
    cluster.controller_of(revision).is_none_or(|configuration| {
        configuration.status()["latestCreatedRevisionName"].str() == revision.name()
    })
}
