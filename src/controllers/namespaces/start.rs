//! A Deployment asks for pods: when it is new, when its template changes, and again after they were refused.

use super::occupancy::{State, Tenant, usages};
use super::scale::{Scale, deployment_of};
use super::{Effect, Finding, Namespace, Namespaces};
use crate::admission::namespace::{Pod, Shortage, Usage, Violation};
use crate::api::conditions::REPLICA_FAILURE;
use crate::api::keys::{self, routing_state};
use crate::cluster::{Cluster, Index};
use crate::kube::validation::validate_pods;
use crate::kube::{Key, Object};
use crate::settings::Settings;

/// A Deployment does not get all its pods.
pub(in crate::controllers) struct Refusal {
    /// How many it has all the same.
    pub running: i64,
    pub reason: String,
}

/// One Deployment's request.
struct Request<'a> {
    deployment: &'a Object,
    cluster: &'a Cluster,
    pod: Pod,
    scale: Scale,
    /// How many pods it needs beside those that it has.
    more: i64,
    /// Whether a violation that a setting would cure is taken to be cured.
    assumes_cure: bool,
}

impl Namespaces {
    /// For a Deployment that was created or has a new spec. None if the namespace does not hold it back.
    pub(in crate::controllers) fn start(
        &mut self,
        deployment: &Object,
        cluster: &Cluster,
        settings: &Settings,
    ) -> Option<Refusal> {
        let namespace = self.by_name.get_mut(deployment.namespace())?;
        let mut request = namespace.request(deployment, cluster, settings)?;
        let (refusal, findings) = match namespace.occupancy.tenants.get(&deployment.key) {
            None => namespace.start_first(request, self.has_dump),
            Some(tenant) => {
                let is_running = matches!(tenant.state, State::Running | State::Woken);
                // Without the settings, a dump's template only seems to change.
                let is_guess = self.has_dump && request.assumes_cure;
                let is_same = tenant.deployment.spec()["template"] == deployment.spec()["template"];
                if !is_running || is_guess || is_same {
                    return None;
                }
                // A rolling update gets by with one pod to spare.
                request.more = tenant.pods.min(1);
                let running = tenant.pods;
                namespace.restart(request, running)
            }
        };
        self.findings.insert(deployment.key.clone(), findings);
        refusal
    }

    /// The Deployments that lack pods and are still wanted.
    pub(in crate::controllers) fn refused(&self, cluster: &Cluster) -> Vec<Key> {
        let mut keys = Vec::new();
        for namespace in self.by_name.values() {
            for (key, tenant) in &namespace.occupancy.tenants {
                if matches!(tenant.state, State::Refused | State::RefusedForUnknownCause)
                    && cluster.get(key).is_some_and(|it| is_wanted(it, cluster))
                {
                    keys.push(key.clone());
                }
            }
        }
        keys.sort();
        keys
    }

    /// Kubernetes keeps trying, so pods that were refused start once a rule is relaxed or others have made room.
    /// Returns whether they do.
    pub(in crate::controllers) fn retry(
        &mut self,
        deployment: &Object,
        cluster: &Cluster,
        settings: &Settings,
    ) -> bool {
        let Some(namespace) = self.by_name.get_mut(deployment.namespace()) else {
            return false;
        };
        let Some(tenant) = namespace.occupancy.tenants.get(&deployment.key) else {
            return false;
        };
        let running = tenant.pods;
        let is_understood = tenant.state == State::Refused;
        // Unknown settings cannot be taken to cure what the dump shows to fail.
        let dumped =
            (tenant.is_dumped && settings.features.assume_open).then(|| tenant.deployment.clone());
        let judged = dumped.as_ref().unwrap_or(deployment);
        let Some(mut request) = namespace.request(judged, cluster, settings) else {
            return false;
        };
        request.assumes_cure &= dumped.is_none();
        request.more = (request.more - running).max(1);
        let (_, findings) = namespace.judge(&request);
        if reason(&findings).is_some() {
            // What this plan found when the Deployment first asked tells the whole story, with the pods that it got.
            self.findings
                .entry(deployment.key.clone())
                .or_insert(findings);
            return false;
        }
        if !is_understood || validate_pods(deployment).has_errors() {
            return false;
        }
        request.scale.is_reachable = request.scale.is_routed;
        let pods = request.scale.least();
        namespace.house(request, State::Recovered, pods);
        self.findings.insert(deployment.key.clone(), findings);
        true
    }

    pub(in crate::controllers) fn has_recovered(&self, deployment: &Key) -> bool {
        let Some(namespace) = self.by_name.get(&deployment.namespace) else {
            return false;
        };
        let tenant = namespace.occupancy.tenants.get(deployment);
        tenant.is_some_and(|tenant| tenant.state == State::Recovered)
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
            pod: self.rules.pod_of(deployment)?,
            more: scale.first(deployment.spec()["replicas"].int()),
            scale,
            assumes_cure: settings.features.assume_open,
        })
    }

    fn start_first(&mut self, request: Request, has_dump: bool) -> (Option<Refusal>, Vec<Finding>) {
        if let Some((refusal, finding)) = self.refusal_of_replica_set(0) {
            return (Some(refusal), vec![finding]);
        }
        let (admitted, mut findings) = self.judge(&request);
        if let Some(reason) = reason(&findings) {
            self.house(request, State::Refused, admitted);
            let running = admitted;
            return (Some(Refusal { running, reason }), findings);
        }
        // A dump says whether the earlier Revisions have pods.
        if !has_dump && findings.is_empty() {
            findings.extend(self.shortage_if_serving(&request));
        }
        // Any further pods of the initial scale go again soon, and then make room for others.
        let pods = request.scale.least();
        self.house(request, State::Running, pods);
        (None, findings)
    }

    fn restart(&mut self, request: Request, running: i64) -> (Option<Refusal>, Vec<Finding>) {
        if running == 0 && !request.scale.is_reachable {
            return (None, Vec::new());
        }
        if let Some((refusal, finding)) = self.refusal_of_replica_set(running) {
            return (Some(refusal), vec![finding]);
        }
        let (_, findings) = self.judge(&request);
        if let Some(reason) = reason(&findings) {
            return (Some(Refusal { running, reason }), findings);
        }
        self.house(request, State::Running, running);
        (None, findings)
    }

    fn house(&mut self, request: Request, state: State, pods: i64) {
        let caps = &self.rules.caps;
        let tenant = Tenant {
            state,
            scale: request.scale,
            deployment: request.deployment.clone(),
            is_dumped: false,
            pods,
            each: usages(caps, &request.pod),
        };
        self.occupancy.house(caps, &request.deployment.key, tenant);
    }

    /// How many of the pods are let in, and what there is to say.
    fn judge(&self, request: &Request) -> (i64, Vec<Finding>) {
        let mut violations = self.rules.violations(&request.pod);
        let is_cured = |violation: &Violation| request.assumes_cure && violation.setting.is_some();
        let mut admitted = 0;
        if violations.iter().all(is_cured) {
            let used = &self.occupancy.used;
            // What the settings cannot change comes first, since it is a refusal and not a guess.
            let mut shortage = self.shortage(request, used, request.assumes_cure);
            if shortage.is_none() && request.assumes_cure {
                shortage = self.shortage(request, used, false);
            }
            admitted = shortage.as_ref().map_or(request.more, |(room, _)| *room);
            violations.extend(shortage.map(|(_, violation)| violation));
        }

        let mut findings = Vec::new();
        for violation in violations {
            let effect = if is_cured(&violation) {
                Effect::Assumed
            } else if request.more == 0 {
                Effect::Dormant
            } else {
                Effect::Refused
            };
            findings.push(Finding { effect, violation });
        }
        for violation in self.rules.warnings(&request.pod) {
            let effect = Effect::Warned;
            findings.push(Finding { effect, violation });
        }
        (admitted, findings)
    }

    /// The cap that has room for the fewest pods, if that is too few, and how many fit.
    fn shortage(
        &self,
        request: &Request,
        used: &[Usage],
        only_firm: bool,
    ) -> Option<(i64, Violation)> {
        let caps = &self.rules.caps;
        let room = |index: usize| {
            let cap = &caps[index];
            cap.room(used[index], cap.usage_of(&request.pod), only_firm)
        };
        let tightest = (0..caps.len()).min_by_key(|index| room(*index))?;
        let pods = request.more.max(1);
        if room(tightest) >= pods {
            return None;
        }
        let initial = request.deployment.spec()["replicas"].int();
        let mut shortage = Shortage::new(&caps[tightest], used[tightest], pods);
        shortage.scale_field = request.scale.field(initial);
        for (revision, tenant) in self.predecessors(request) {
            if tenant.pods > 0
                && let Some(each) = tenant.each.get(tightest)
            {
                shortage.predecessors.push(revision.name.clone());
                shortage.of_predecessors.add(*each, tenant.pods);
            }
        }
        let mut violation = shortage.violation(&request.pod);
        if only_firm {
            violation.setting = None;
        }
        Some((room(tightest).max(0), violation))
    }

    /// A Revision that may scale to zero still has a pod whenever it has traffic.
    fn shortage_if_serving(&self, request: &Request) -> Option<Finding> {
        let mut idle = self.predecessors(request);
        idle.retain(|(_, tenant)| tenant.pods == 0);
        if idle.is_empty() {
            return None;
        }
        let mut used = self.occupancy.used.clone();
        for (_, tenant) in idle {
            for (used, each) in used.iter_mut().zip(&tenant.each) {
                used.add(*each, 1);
            }
        }
        let (_, violation) = self.shortage(request, &used, request.assumes_cure)?;
        let effect = Effect::RefusedIfServing;
        Some(Finding { effect, violation })
    }

    /// The other Revisions of the same Configuration that have traffic.
    fn predecessors<'a>(&'a self, request: &Request<'a>) -> Vec<(&'a Key, &'a Tenant)> {
        let deployment = request.deployment;
        let configuration = deployment.labels()[keys::CONFIGURATION].text();
        let cluster = request.cluster;
        let mut found = Vec::new();
        for revision in cluster.keys(Index::Configuration, deployment.namespace(), &configuration) {
            let key = deployment_of(revision);
            if key != deployment.key
                && let Some(tenant) = self.occupancy.tenants.get(&key)
                && tenant.scale.is_reachable
            {
                found.push((revision, tenant));
            }
        }
        found
    }

    /// Each template needs a ReplicaSet of its own, and the one before it goes only once that has its pods.
    fn refusal_of_replica_set(&self, running: i64) -> Option<(Refusal, Finding)> {
        let caps = &self.rules.caps;
        let (cap, used) = self.occupancy.full(caps, |cap| cap.counts_replica_sets())?;
        let violation = cap.refusal_of("the ReplicaSet that makes them", used);
        let reason = violation.problem.clone();
        let effect = Effect::Refused;
        Some((Refusal { running, reason }, Finding { effect, violation }))
    }
}

/// The first reason for which pods are refused. None if they are not.
fn reason(findings: &[Finding]) -> Option<String> {
    let refusal = findings.iter().find(|it| it.effect == Effect::Refused)?;
    Some(refusal.violation.problem.clone())
}

pub(super) fn has_refused_pods(deployment: &Object) -> bool {
    let mut conditions = deployment.status()["conditions"].items().iter();
    conditions.any(|it| it["type"].str() == REPLICA_FAILURE && it["status"].str() == "True")
}

/// Whether a Route names the Deployment's Revision, or that is the newest of its Configuration.
fn is_wanted(deployment: &Object, cluster: &Cluster) -> bool {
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
