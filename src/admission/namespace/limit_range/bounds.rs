//! Checks a pod against the bounds of a LimitRange. Mirrors `PodValidateLimitFunc`.

use rustc_hash::FxHashSet;

use super::{Item, LimitRange};
use crate::admission::namespace::claim::Claim;
use crate::admission::namespace::pod::Pod;
use crate::admission::namespace::quantities::{Millis, ONE, millis, show};
use crate::admission::namespace::resources::{ContainerResources, Origin, noun};
use crate::admission::namespace::violation::Violation;
use crate::api::keys::queue_proxy::List::{self, Limits, Requests};
use crate::diagnostic::quote;
use crate::kube::quantity::Quantity;
use crate::kube::validation::resources::is_exclusive;
use crate::value::FieldPath;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bound {
    Min,
    Max,
    Ratio,
}

/// A bound that is violated.
struct Breach<'a> {
    bound: Bound,
    value: &'a Quantity,
    resource: &'a str,
    /// Whether the request or the limit is out of bounds or missing. None if it is their ratio.
    list: Option<List>,
}

pub(in crate::admission::namespace) fn violations(range: &LimitRange, pod: &Pod) -> Vec<Violation> {
    let mut violations = Vec::new();
    for resources in &pod.container_resources {
        let amount = |list, resource: &str| Some(millis(&resources.get(list, resource)?.quantity));
        for breach in breaches(&range.per_container, amount) {
            violations.push(of_container(range, resources, &breach));
        }
    }
    for breach in breaches(&range.per_pod, |list, resource| pod.total(list, resource)) {
        violations.push(of_pod(range, pod, &breach));
    }
    for claim in &pod.claims {
        // A claim has only a request, which stands in for its limit.
        let amount = |_, resource: &str| (resource == "storage").then_some(claim.storage);
        for breach in breaches(&range.per_claim, amount) {
            if breach.resource == "storage" && breach.bound != Bound::Ratio {
                violations.push(of_claim(range, claim, &breach));
            }
        }
    }
    violations
}

/// The API server validates a pod after the LimitRange's defaults are filled in, and those may conflict with its
/// requests.
pub(in crate::admission::namespace) fn conflicting_defaults(
    range: &LimitRange,
    resources: &ContainerResources,
) -> Vec<Violation> {
    let own_default = Origin::Default(range.key.clone());
    let mut violations = Vec::new();
    for (resource, request) in resources.list(Requests) {
        let limit = resources.get(Limits, resource);
        let has = format!(
            "{} has {}",
            resources.title(),
            resources.describe(Requests, resource)
        );
        if let Some(limit) = limit
            && limit.origin == own_default
            && request.quantity > limit.quantity
        {
            let wanted = format!("to {} or more", request.quantity);
            violations.push(Violation {
                policy: range.key.clone(),
                policy_field: range.per_container.field("default", resource),
                problem: format!(
                    "{has} and no limit, and the {} fills in a lower limit of {}",
                    range.key, limit.quantity
                ),
                remedy: remedy(resources, &[Limits], resource, &wanted),
                path: resources.field(Requests, resource),
                setting: resources.setting(Limits, resource),
                exceeds_quota: false,
            });
        } else if request.origin == own_default
            && is_exclusive(resource)
            && limit.is_none_or(|limit| limit.quantity != request.quantity)
        {
            violations.push(Violation {
                policy: range.key.clone(),
                policy_field: range.per_container.field("defaultRequest", resource),
                problem: format!("{has}, and that resource needs a limit of the same amount"),
                remedy: format!(
                    "set the LimitRange's `default` for {} to that amount",
                    quote(resource)
                ),
                path: None,
                setting: None,
                exceeds_quota: false,
            });
        }
    }
    violations
}

/// At most one for each resource, since the others follow from it.
fn breaches<'a>(item: &'a Item, amount: impl Fn(List, &str) -> Option<Millis>) -> Vec<Breach<'a>> {
    let mut breaches = Vec::new();
    let mut breached = FxHashSet::default();
    for (bound, values) in [
        (Bound::Min, &item.min),
        (Bound::Max, &item.max),
        (Bound::Ratio, &item.max_ratio),
    ] {
        for (resource, value) in values {
            let request = amount(Requests, resource);
            let limit = amount(Limits, resource);
            if let Err(list) = check(bound, millis(value), request, limit)
                && breached.insert(resource)
            {
                breaches.push(Breach {
                    bound,
                    value,
                    resource,
                    list,
                });
            }
        }
    }
    breaches
}

/// Mirrors `minConstraint`, `maxConstraint` and `limitRequestRatioConstraint`. The error is a [`Breach::list`].
fn check(
    bound: Bound,
    value: Millis,
    request: Option<Millis>,
    limit: Option<Millis>,
) -> Result<(), Option<List>> {
    match bound {
        Bound::Min if request.is_none_or(|request| request < value) => Err(Some(Requests)),
        Bound::Min if limit.is_some_and(|limit| limit < value) => Err(Some(Limits)),
        Bound::Max if limit.is_none_or(|limit| limit > value) => Err(Some(Limits)),
        Bound::Max if request.is_some_and(|request| request > value) => Err(Some(Requests)),
        Bound::Min | Bound::Max => Ok(()),
        Bound::Ratio => match (request.unwrap_or(0), limit.unwrap_or(0)) {
            (0, _) => Err(Some(Requests)),
            (_, 0) => Err(Some(Limits)),
            // In floating point, as in Kubernetes, so that a ratio right at the bound gets the same result.
            (request, limit) if limit as f64 / request as f64 * ONE as f64 > value as f64 => {
                Err(None)
            }
            _ => Ok(()),
        },
    }
}

fn of_container(range: &LimitRange, resources: &ContainerResources, breach: &Breach) -> Violation {
    let resource = breach.resource;
    let has = match breach.list {
        Some(list) => resources.describe(list, resource),
        None => format!(
            "{} and {}",
            resources.describe(Requests, resource),
            resources.describe(Limits, resource)
        ),
    };
    // To fix a ratio, suggest changing the limit if the user has not set it, and otherwise the request.
    let is_limit_unset = resources.written_field(Limits, resource).is_none();
    let list = breach
        .list
        .unwrap_or(if is_limit_unset { Limits } else { Requests });
    // A request must not end up above its limit, so both may have to change.
    let [request, limit] = [Requests, Limits].map(|list| resources.get(list, resource));
    let changes_both = match list {
        _ if breach.bound == Bound::Ratio => false,
        Requests => limit.is_some_and(|it| it.quantity < *breach.value),
        Limits => request.is_some_and(|it| !it.follows_limit && it.quantity > *breach.value),
    };
    let lists: &[List] = if changes_both {
        &[Requests, Limits]
    } else {
        &[list]
    };
    Violation {
        policy: range.key.clone(),
        policy_field: breach.field(&range.per_container),
        problem: format!(
            "{} has {has}, and the {} {} for each container",
            resources.title(),
            range.key,
            breach.demand()
        ),
        remedy: remedy(resources, lists, resource, &breach.wanted(list)),
        path: resources.field(list, resource),
        setting: resources.setting(list, resource),
        exceeds_quota: false,
    }
}

fn of_pod(range: &LimitRange, pod: &Pod, breach: &Breach) -> Violation {
    let resource = breach.resource;
    let describe = |list| match pod.total(list, resource) {
        Some(total) => {
            let breakdown = pod.breakdown(list, resource, 0);
            format!(
                "{resource} {}s of {} ({breakdown})",
                noun(list),
                show(total)
            )
        }
        None => format!("no {resource} {}", noun(list)),
    };
    let has = match breach.list {
        Some(list) => describe(list),
        None => format!("{} and {}", describe(Requests), describe(Limits)),
    };
    let list = breach.list.unwrap_or(Limits);
    let certain = pod
        .certain_total(Requests, resource)
        .max(pod.certain_total(Limits, resource));
    let is_beyond_settings = breach.bound == Bound::Max && certain > millis(breach.value);
    let setting = if is_beyond_settings {
        None
    } else {
        pod.setting(list, resource)
    };
    Violation {
        policy: range.key.clone(),
        policy_field: breach.field(&range.per_pod),
        problem: format!(
            "the containers together have {has}, and the {} {} for each pod",
            range.key,
            breach.demand()
        ),
        remedy: format!(
            "bring the sum of their {resource} {}s {}, or change the LimitRange{}",
            noun(list),
            breach.wanted(list),
            pod.queue_proxy_advice(list, resource)
        ),
        path: pod
            .largest(list, resource)
            .and_then(|resources| resources.field(list, resource)),
        setting,
        exceeds_quota: false,
    }
}

fn of_claim(range: &LimitRange, claim: &Claim, breach: &Breach) -> Violation {
    Violation {
        policy: range.key.clone(),
        policy_field: breach.field(&range.per_claim),
        problem: format!(
            "the volume {} claims {}, and the {} {} for each claim",
            quote(&claim.volume),
            show(claim.storage),
            range.key,
            breach.demand()
        ),
        remedy: format!(
            "set its `storage` {}, or change the LimitRange",
            breach.wanted(Requests)
        ),
        path: Some(claim.path.clone()),
        setting: None,
        exceeds_quota: false,
    }
}

fn remedy(resources: &ContainerResources, lists: &[List], resource: &str, wanted: &str) -> String {
    let amounts = Vec::from_iter(lists.iter().map(|list| (*list, resource)));
    match resources.what_to_set(&amounts) {
        Some(what_to_set) => format!("set {what_to_set} {wanted}, or change the LimitRange"),
        None => "change the LimitRange: Knative cannot give its sidecar that resource".into(),
    }
}

impl Item {
    fn field(&self, list: &str, resource: &str) -> FieldPath {
        self.path.clone().key(list).key(resource)
    }
}

impl Breach<'_> {
    fn field(&self, item: &Item) -> FieldPath {
        let list = match self.bound {
            Bound::Min => "min",
            Bound::Max => "max",
            Bound::Ratio => "maxLimitRequestRatio",
        };
        item.field(list, self.resource)
    }

    /// A ratio of 2.5 would print as the quantity `2500m`.
    fn shown_value(&self) -> String {
        match self.bound {
            Bound::Ratio => (millis(self.value) as f64 / ONE as f64).to_string(),
            Bound::Min | Bound::Max => self.value.to_string(),
        }
    }

    /// Completes the sentence "the LimitRange …".
    fn demand(&self) -> String {
        let value = self.shown_value();
        match self.bound {
            Bound::Min => format!("sets a minimum of {value}"),
            Bound::Max => format!("sets a maximum of {value}"),
            Bound::Ratio => format!("requires a limit of at most {value} times the request"),
        }
    }

    /// What the request or the limit has to be set to.
    fn wanted(&self, list: List) -> String {
        let value = self.shown_value();
        match (self.bound, list) {
            (Bound::Min, _) => format!("to {value} or more"),
            (Bound::Max, _) => format!("to {value} or less"),
            (Bound::Ratio, Requests) => format!("to at least the limit divided by {value}"),
            (Bound::Ratio, Limits) => format!("to at most {value} times the request"),
        }
    }
}
