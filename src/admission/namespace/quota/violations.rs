//! The words for what a quota refuses: a container that leaves an amount open, and pods or objects that find it full.

use super::measure::{Measure, is_required};
use super::{Cap, Usage};
use crate::admission::namespace::pod::Pod;
use crate::admission::namespace::quantities::show;
use crate::admission::namespace::size::{Size, noun};
use crate::admission::namespace::violation::Violation;
use crate::api::keys::queue_proxy::List;
use crate::diagnostic::{all_of, quote};
use crate::kube::Kind;
use crate::value::{FieldPath, Text};

/// A cap that has no room for the pods that a Deployment wants.
pub(crate) struct Shortage<'a> {
    pub cap: &'a Cap,
    pub used: Usage,
    pub pods: i64,
    /// The annotation that asks for that many.
    pub scale_field: Option<FieldPath>,
    /// The earlier Revisions of the same Configuration that have pods, and what those take.
    pub predecessors: Vec<Text>,
    pub of_predecessors: Usage,
}

/// Mirrors `podEvaluator.Constraints`. `caps` are those of one quota.
pub(in crate::admission::namespace) fn unspecified(caps: &[Cap], pod: &Pod) -> Vec<Violation> {
    if pod.is_sized_as_a_whole() {
        return Vec::new();
    }
    let mut violations = Vec::new();
    for size in &pod.sizes {
        let mut first_cap = None;
        let mut missing = Vec::new();
        for cap in caps {
            if let Measure::Compute(list, resource) = &cap.measure
                && is_required(resource)
                && size.get(*list, resource).is_none()
                && cap.covers(pod)
                && !missing.contains(&(*list, resource.as_str()))
            {
                first_cap.get_or_insert(cap);
                missing.push((*list, resource.as_str()));
            }
        }
        violations.extend(first_cap.map(|cap| lacks(size, &missing, cap)));
    }
    violations
}

fn lacks(size: &Size, missing: &[(List, &str)], cap: &Cap) -> Violation {
    let mut amounts = Vec::new();
    for &(list, resource) in missing {
        amounts.push(size.describe(list, resource));
    }
    let (list, resource) = missing[0];
    Violation {
        rule: cap.quota.clone(),
        rule_field: cap.field(),
        problem: format!(
            "{} has {}, which the {} requires of every container",
            size.title(),
            all_of(&amounts),
            cap.quota
        ),
        remedy: format!(
            "set {}, or give the namespace a LimitRange with defaults",
            size.knob(missing).unwrap_or_default()
        ),
        path: size.field(list, resource),
        setting: size.setting(list, resource),
        is_shortage: false,
    }
}

impl Cap {
    /// `object` is what is not created, as in "the Deployment `a`".
    pub fn refusal_of(&self, object: &str, used: Usage) -> Violation {
        let advice = match self.measure {
            Measure::Objects(Kind::Service) => {
                "Each Revision keeps two Kubernetes Services for as long as it exists, and a Route one for itself and for each tag"
            }
            Measure::Objects(kind) if kind.is_source() && kind != Kind::Revision => {
                "`kubectl describe quota` shows what it counts"
            }
            _ => "Old Revisions count until they are collected; `config-gc` says when",
        };
        Violation {
            rule: self.quota.clone(),
            rule_field: self.field(),
            problem: format!(
                "the {} has no room for {object}: {}",
                self.quota,
                self.tally(used)
            ),
            remedy: format!(
                "raise {} in the quota, or delete what is no longer needed. {advice}",
                quote(&self.name)
            ),
            path: None,
            setting: None,
            is_shortage: true,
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
    pub fn new(cap: &'a Cap, used: Usage, pods: i64) -> Self {
        Self {
            cap,
            used,
            pods,
            scale_field: None,
            predecessors: Vec::new(),
            of_predecessors: Usage::default(),
        }
    }

    pub fn violation(self, pod: &Pod) -> Violation {
        let cap = self.cap;
        let each = cap.usage_of(pod);
        let mut needed = self.used;
        needed.add(each, self.pods);

        let pods = match self.pods {
            1 => "one more pod".to_owned(),
            count => format!("{count} more pods"),
        };
        let tally = cap.tally(self.used);
        let mut violation = Violation {
            rule: cap.quota.clone(),
            rule_field: cap.field(),
            problem: format!("the {} has no room for {pods}: {tally}", cap.quota),
            remedy: format!(
                "raise {} in the quota to {} or more",
                quote(&cap.name),
                show(needed.all)
            ),
            path: None,
            setting: None,
            is_shortage: true,
        };
        if self.pods > 1 {
            violation.remedy += ", or start with fewer pods";
            violation.path.clone_from(&self.scale_field);
        }
        if let Measure::Compute(list, resource) = &cap.measure {
            let shares = pod.shares(*list, resource, pod.overhead(*list, resource));
            violation.problem += &format!(", and each pod takes {} ({shares})", show(each.all));
            violation.remedy += &format!(", or lower the {resource} {}s", noun(*list));
            violation.remedy += &pod.sidecar_remark(*list, resource);
            if violation.path.is_none() {
                let largest = pod.largest(*list, resource);
                violation.path = largest.and_then(|size| size.field(*list, resource));
            }
            if needed.firm <= cap.hard {
                violation.setting = pod.setting(*list, resource);
            }
        } else if let Some(claim) = cap.claims_of(pod).next() {
            let each = show(each.all);
            violation.problem += &format!(", and the `ephemeral` volumes of each pod take {each}");
            violation.path.get_or_insert_with(|| claim.path.clone());
        }
        violation.remedy += &self.remark_on_predecessors();
        violation
    }

    /// A line to follow the remedy. Empty if they take nothing.
    fn remark_on_predecessors(&self) -> String {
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
