//! Checks the Revisions that a plan leaves running. A new policy does not affect existing pods, but it applies to the
//! next one that is created.

use super::quota_usage::{State, Workload};
use super::{Effect, Finding, Namespace, Namespaces};
use crate::admission::namespace::{Pod, Shortage, Violation};
use crate::cluster::Cluster;
use crate::kube::{Key, Object};
use crate::settings::Settings;

impl Namespaces {
    /// The violations of the next pod of each Deployment that has traffic and has no other finding.
    ///
    /// Lists only violations that the plan causes. For the Deployments that are `asked_for`, it also lists those that
    /// already exist in the dump.
    pub(crate) fn next_pods(
        &self,
        cluster: &Cluster,
        settings: &Settings,
        asked_for: impl Fn(&Object) -> bool,
    ) -> Vec<(Key, Finding)> {
        let mut found = Vec::new();
        for namespace in self.by_name.values() {
            for (key, workload) in &namespace.quota_usage.workloads {
                let is_running = matches!(workload.state, State::Running | State::Reactivated);
                if !is_running || !workload.scale.is_reachable {
                    continue;
                }
                let Some(deployment) = cluster.get(key) else {
                    continue;
                };
                let findings_at_start = self.findings.get(key);
                let mut findings = match findings_at_start {
                    Some(findings) if !findings.is_empty() => continue,
                    Some(_) => Vec::new(),
                    None => {
                        let lists_existing = self.has_dump && asked_for(deployment);
                        namespace.next_pod(workload, lists_existing, settings.features.assume_open)
                    }
                };
                if findings
                    .iter()
                    .all(|it| it.effect != Effect::NextPodRefused)
                {
                    findings.extend(
                        namespace.scale_from_zero_shortage(workload, findings_at_start.is_some()),
                    );
                }
                found.extend(findings.into_iter().map(|finding| (key.clone(), finding)));
            }
        }
        found.sort_by(|(a, _), (b, _)| a.cmp(b));
        found
    }
}

impl Namespace {
    fn next_pod(
        &self,
        workload: &Workload,
        lists_existing: bool,
        assumes_settings_fix: bool,
    ) -> Vec<Finding> {
        let deployment = &workload.deployment;
        let Some(pod) = self.policies.pod_of(deployment) else {
            return Vec::new();
        };
        let mut violations = self.policies.violations(&pod);
        let mut warnings = self.policies.warnings(&pod);
        if violations.is_empty() {
            violations.extend(self.new_shortage(&pod, workload));
        }
        if workload.is_dumped {
            // The dumped pod already reflects the cluster's settings, so no unknown setting can fix it.
            for violation in violations.iter_mut().chain(&mut warnings) {
                violation.setting = None;
            }
        }
        if !(violations.is_empty() && warnings.is_empty())
            && let Some(earlier) = self.earlier_policies.pod_of(deployment)
        {
            let earlier_violations = self.earlier_policies.violations(&earlier);
            violations.retain(|violation| {
                let is_certain = !assumes_settings_fix || violation.setting.is_none();
                let matters_now = lists_existing || workload.state == State::Reactivated;
                (is_certain && matters_now) || !is_among(violation, &earlier_violations)
            });
            let earlier_warnings =
                [earlier_violations, self.earlier_policies.warnings(&earlier)].concat();
            warnings.retain(|warning| !is_among(warning, &earlier_warnings));
        }

        let mut findings = Vec::new();
        for (effect, violations) in [
            (Effect::NextPodRefused, violations),
            (Effect::Warned, warnings),
        ] {
            findings.extend(
                violations
                    .into_iter()
                    .map(|violation| Finding { effect, violation }),
            );
        }
        findings
    }

    /// A quota that is already full may be so on purpose. It is reported only if the plan lowers it, or if new
    /// LimitRange defaults make the pod too large for it.
    fn new_shortage(&self, pod: &Pod, workload: &Workload) -> Option<Violation> {
        for (index, hard_limit) in self.policies.hard_limits.iter().enumerate() {
            let mut used = self.quota_usage.used[index];
            let each = hard_limit.usage_of(pod);
            let fitted = workload
                .per_pod
                .get(index)
                .is_some_and(|&earlier| hard_limit.room(used, earlier, false) > 0);
            let mut pods = 1;
            if workload.state == State::Reactivated {
                // Its minimum scale is already counted as used, though those pods have not been admitted yet.
                used.add(each, -workload.pods);
                pods = workload.pods.max(1);
            } else if !fitted && !hard_limit.is_tighter_than(&self.earlier_policies.hard_limits) {
                continue;
            }
            if hard_limit.room(used, each, false) < pods {
                return Some(Shortage::new(hard_limit, used, pods).violation(pod));
            }
        }
        None
    }

    /// A Revision at zero needs room for a pod at its next request, and the plan may have given that room to others.
    fn scale_from_zero_shortage(&self, workload: &Workload, is_new: bool) -> Option<Finding> {
        if workload.pods > 0 {
            return None;
        }
        for (index, &each) in workload.per_pod.iter().enumerate() {
            let hard_limit = &self.policies.hard_limits[index];
            let used = self.quota_usage.used[index];
            let had_room =
                is_new || hard_limit.room(self.quota_usage.used_before[index], each, false) > 0;
            if had_room && hard_limit.room(used, each, false) < 1 {
                let pod = self.policies.pod_of(&workload.deployment)?;
                return Some(Finding {
                    effect: Effect::NextPodRefused,
                    violation: Shortage::new(hard_limit, used, 1).violation(&pod),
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
