//! The Revisions that a plan leaves running. A rule does not touch the pods that exist, but it meets their next one.

use super::occupancy::{State, Tenant};
use super::{Effect, Finding, Namespace, Namespaces};
use crate::admission::namespace::{Pod, Shortage, Violation};
use crate::cluster::Cluster;
use crate::kube::{Key, Object};
use crate::settings::Settings;

impl Namespaces {
    /// What would meet the next pod of each Deployment that has traffic, and of which nothing else is said.
    ///
    /// Only what the plan brings about is listed, but for a dump's standing violations of the Deployments that are `asked_for`.
    pub fn next_pods(
        &self,
        cluster: &Cluster,
        settings: &Settings,
        asked_for: impl Fn(&Object) -> bool,
    ) -> Vec<(Key, Finding)> {
        let mut found = Vec::new();
        for namespace in self.by_name.values() {
            for (key, tenant) in &namespace.occupancy.tenants {
                let is_running = matches!(tenant.state, State::Running | State::Woken);
                if !is_running || !tenant.scale.is_reachable {
                    continue;
                }
                let Some(deployment) = cluster.get(key) else {
                    continue;
                };
                let of_request = self.findings.get(key);
                let mut findings = match of_request {
                    Some(findings) if !findings.is_empty() => continue,
                    Some(_) => Vec::new(),
                    None => {
                        let lists_standing = self.has_dump && asked_for(deployment);
                        namespace.next_pod(tenant, lists_standing, settings.features.assume_open)
                    }
                };
                if findings.iter().all(|it| it.effect != Effect::Dormant) {
                    findings.extend(namespace.crowded_out(tenant, of_request.is_some()));
                }
                found.extend(findings.into_iter().map(|finding| (key.clone(), finding)));
            }
        }
        found.sort_by(|(a, _), (b, _)| a.cmp(b));
        found
    }
}

impl Namespace {
    fn next_pod(&self, tenant: &Tenant, lists_standing: bool, assumes_cure: bool) -> Vec<Finding> {
        let deployment = &tenant.deployment;
        let Some(pod) = self.rules.pod_of(deployment) else {
            return Vec::new();
        };
        let mut violations = self.rules.violations(&pod);
        let mut warnings = self.rules.warnings(&pod);
        if violations.is_empty() {
            violations.extend(self.new_shortage(&pod, tenant));
        }
        if tenant.is_dumped {
            // The dump shows what the settings have made of this pod, so none is left to guess at.
            for violation in violations.iter_mut().chain(&mut warnings) {
                violation.setting = None;
            }
        }
        if !(violations.is_empty() && warnings.is_empty())
            && let Some(earlier) = self.earlier_rules.pod_of(deployment)
        {
            let earlier_violations = self.earlier_rules.violations(&earlier);
            violations.retain(|violation| {
                let is_certain = !assumes_cure || violation.setting.is_none();
                let matters_now = lists_standing || tenant.state == State::Woken;
                (is_certain && matters_now) || !is_among(violation, &earlier_violations)
            });
            let earlier_warnings =
                [earlier_violations, self.earlier_rules.warnings(&earlier)].concat();
            warnings.retain(|warning| !is_among(warning, &earlier_warnings));
        }

        let mut findings = Vec::new();
        for (effect, violations) in [(Effect::Dormant, violations), (Effect::Warned, warnings)] {
            findings.extend(
                violations
                    .into_iter()
                    .map(|violation| Finding { effect, violation }),
            );
        }
        findings
    }

    /// A quota that is full and stays as it is may be meant to be, so only one that the plan tightens counts, or one
    /// that new defaults make the pod too large for.
    fn new_shortage(&self, pod: &Pod, tenant: &Tenant) -> Option<Violation> {
        for (index, cap) in self.rules.caps.iter().enumerate() {
            let mut used = self.occupancy.used[index];
            let each = cap.usage_of(pod);
            let fitted = tenant
                .each
                .get(index)
                .is_some_and(|&earlier| cap.room(used, earlier, false) > 0);
            let mut pods = 1;
            if tenant.state == State::Woken {
                // Its least number of pods is counted already, though they have yet to be let in.
                used.add(each, -tenant.pods);
                pods = tenant.pods.max(1);
            } else if !fitted && !cap.is_tighter_than(&self.earlier_rules.caps) {
                continue;
            }
            if cap.room(used, each, false) < pods {
                return Some(Shortage::new(cap, used, pods).violation(pod));
            }
        }
        None
    }

    /// A Revision at zero needs room for a pod at its next request, and the plan may have given that room to others.
    fn crowded_out(&self, tenant: &Tenant, is_new: bool) -> Option<Finding> {
        if tenant.pods > 0 {
            return None;
        }
        for (index, &each) in tenant.each.iter().enumerate() {
            let cap = &self.rules.caps[index];
            let used = self.occupancy.used[index];
            let had_room = is_new || cap.room(self.occupancy.used_before[index], each, false) > 0;
            if had_room && cap.room(used, each, false) < 1 {
                let pod = self.rules.pod_of(&tenant.deployment)?;
                return Some(Finding {
                    effect: Effect::Dormant,
                    violation: Shortage::new(cap, used, 1).violation(&pod),
                });
            }
        }
        None
    }
}

fn is_among(violation: &Violation, others: &[Violation]) -> bool {
    others
        .iter()
        .any(|other| other.problem == violation.problem)
}
