//! The messages for what a quota refuses: a container without a required request or limit, and pods or objects that
//! exceed it.

use super::measure::{Measure, is_required};
use super::{HardLimit, Usage};
use crate::admission::namespace::pod::Pod;
use crate::admission::namespace::quantities::{Millis, ONE, show};
use crate::admission::namespace::resources::{ContainerResources, noun};
use crate::admission::namespace::violation::Violation;
use crate::api::keys::queue_proxy::List;
use crate::diagnostic::{all_of, quote};
use crate::kube::{Key, Kind};
use crate::value::{FieldPath, Text};

/// A hard limit that has no room for the pods that a Deployment wants.
pub(crate) struct Shortage<'a> {
    pub hard_limit: &'a HardLimit,
    pub used: Usage,
    pub pods: i64,
    /// The annotation that asks for that many.
    pub scale_field: Option<FieldPath>,
    /// The earlier Revisions of the same Configuration that have pods, and what those take.
    pub predecessors: Vec<Text>,
    pub of_predecessors: Usage,
}

/// Mirrors `podEvaluator.Constraints`. `hard_limits` are those of one quota.
pub(in crate::admission::namespace) fn unspecified(
    hard_limits: &[HardLimit],
    pod: &Pod,
) -> Vec<Violation> {
    if pod.has_pod_level_resources() {
        return Vec::new();
    }
    let mut violations = Vec::new();
    for resources in &pod.container_resources {
        let mut first_limit = None;
        let mut missing = Vec::new();
        for hard_limit in hard_limits {
            if let Measure::Compute(list, resource) = &hard_limit.measure
                && is_required(resource)
                && resources.get(*list, resource).is_none()
                && hard_limit.covers(pod)
                && !missing.contains(&(*list, resource.as_str()))
            {
                first_limit.get_or_insert(hard_limit);
                missing.push((*list, resource.as_str()));
            }
        }
        violations.extend(first_limit.map(|hard_limit| lacks(resources, &missing, hard_limit)));
    }
    violations
}

fn lacks(
    resources: &ContainerResources,
    missing: &[(List, &str)],
    hard_limit: &HardLimit,
) -> Violation {
    let mut amounts = Vec::new();
    for &(list, resource) in missing {
        amounts.push(resources.describe(list, resource));
    }
    let (list, resource) = missing[0];
    Violation {
        policy: hard_limit.quota.clone(),
        policy_field: hard_limit.field(),
        problem: format!(
            "{} has {}, which the {} requires of every container",
            resources.title(),
            all_of(&amounts),
            hard_limit.quota
        ),
        remedy: format!(
            "set {}, or give the namespace a LimitRange with defaults",
            resources.what_to_set(missing).unwrap_or_default()
        ),
        path: resources.field(list, resource),
        setting: resources.setting(list, resource),
        exceeds_quota: false,
    }
}

/// Gives each hard limit of a namespace the most that the plan needs of it. A remedy then names all that are too low.
pub(crate) fn set_demand(limits: &mut [HardLimit], demand: &[Usage]) {
    for (limit, demand) in limits.iter_mut().zip(demand) {
        limit.demand = demand.all;
    }
    let too_low = (0..limits.len()).filter(|it| limits[*it].demand > limits[*it].hard);
    let too_low: Vec<usize> = too_low.collect();
    for own in 0..limits.len() {
        let others = too_low.iter().filter(|it| **it != own);
        let advice = others.map(|it| limits[*it].new_amount(0, &limits[own].quota));
        limits[own].others_to_raise = advice.collect();
    }
}

impl HardLimit {
    /// The start of a remedy. `needed` is what the refused request alone would bring the usage to.
    fn raise(&self, needed: Millis) -> String {
        let own = [self.new_amount(needed, &self.quota)];
        format!(
            "raise {}",
            all_of(&[&own, self.others_to_raise.as_slice()].concat())
        )
    }

    /// `subject` is the quota that the message is about.
    fn new_amount(&self, needed: Millis, subject: &Key) -> String {
        let quota = match self.quota == *subject {
            true => "quota".to_owned(),
            false => self.quota.to_string(),
        };
        let amount = show(needed.max(self.demand));
        format!("{} in the {quota} to {amount} or more", quote(&self.name))
    }

    /// `object` is what is not created, as in "the Deployment `a`".
    pub(crate) fn refusal_of(&self, object: &str, used: Usage) -> Violation {
        let advice = match self.measure {
            Measure::Objects(Kind::Service) => {
                "Each Revision keeps two Kubernetes Services for as long as it exists, and a Route one for itself and for each tag"
            }
            Measure::Objects(kind) if kind.is_serving() && kind != Kind::Revision => {
                "`kubectl describe quota` shows what it counts"
            }
            _ => "Old Revisions count until they are garbage-collected; `config-gc` says when",
        };
        Violation {
            policy: self.quota.clone(),
            policy_field: self.field(),
            problem: format!(
                "the {} has no room for {object}: {}",
                self.quota,
                self.tally(used)
            ),
            remedy: format!(
                "{}, or delete what is no longer needed. {advice}",
                self.raise(used.all + ONE)
            ),
            path: None,
            setting: None,
            exceeds_quota: true,
        }
    }

    fn tally(&self, used: Usage) -> String {
        let allowed = format!("{} allows {}", quote(&self.name), show(self.hard));
        match used.all {
            0 => allowed,
            used => format!("{allowed}, with {} in use", show(used)),
        }
    }

    fn field(&self) -> FieldPath {
        FieldPath::of(&["spec", "hard", &self.name])
    }
}

impl<'a> Shortage<'a> {
    pub(crate) fn new(hard_limit: &'a HardLimit, used: Usage, pods: i64) -> Self {
        Self {
            hard_limit,
            used,
            pods,
            scale_field: None,
            predecessors: Vec::new(),
            of_predecessors: Usage::default(),
        }
    }

    pub(crate) fn violation(self, pod: &Pod) -> Violation {
        let hard_limit = self.hard_limit;
        let each = hard_limit.usage_of(pod);
        let mut needed = self.used;
        needed.add(each, self.pods);

        let pods = match self.pods {
            1 => "one more pod".to_owned(),
            count => format!("{count} more pods"),
        };
        let tally = hard_limit.tally(self.used);
        let mut violation = Violation {
            policy: hard_limit.quota.clone(),
            policy_field: hard_limit.field(),
            problem: format!("the {} has no room for {pods}: {tally}", hard_limit.quota),
            remedy: hard_limit.raise(needed.all),
            path: None,
            setting: None,
            exceeds_quota: true,
        };
        if self.pods > 1 {
            violation.remedy += ", or start with fewer pods";
            violation.path.clone_from(&self.scale_field);
        }
        if let Measure::Compute(list, resource) = &hard_limit.measure {
            let breakdown = pod.breakdown(*list, resource, pod.overhead(*list, resource));
            violation.problem += &format!(", and each pod takes {} ({breakdown})", show(each.all));
            violation.remedy += &format!(", or lower the {resource} {}s", noun(*list));
            violation.remedy += &pod.queue_proxy_advice(*list, resource);
            if violation.path.is_none() {
                let largest = pod.largest(*list, resource);
                violation.path = largest.and_then(|resources| resources.field(*list, resource));
            }
            if needed.certain <= hard_limit.hard {
                violation.setting = pod.setting(*list, resource);
            }
        } else if let Some(claim) = hard_limit.claims_of(pod).next() {
            let each = show(each.all);
            violation.problem += &format!(", and the `ephemeral` volumes of each pod take {each}");
            violation.path.get_or_insert_with(|| claim.path.clone());
        }
        violation.remedy += &self.predecessors_note();
        violation
    }

    /// A line to follow the remedy. Empty if they take nothing.
    fn predecessors_note(&self) -> String {
        if self.of_predecessors.all == 0 {
            return String::new();
        }
        let names: Vec<String> = self.predecessors.iter().map(|it| quote(it)).collect();
        format!(
            "\n{} of what is in use is for the pods of {}, which stay until the new Revision is ready",
            show(self.of_predecessors.all),
            all_of(&names)
        )
    }
}
