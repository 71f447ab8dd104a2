//! The hard limits of a ResourceQuota, and what a pod counts against each.

mod measure;
mod scope;
mod violations;

pub(super) use violations::unspecified;
pub(crate) use violations::{Shortage, set_demand};

use super::claim::Claim;
use super::pod::Pod;
use super::quantities::{self, Millis, ONE, millis};
use crate::diagnostic::Diagnostics;
use crate::kube::quantity::Quantity;
use crate::kube::validation::rules::spec_of;
use crate::kube::{Key, Kind, Object};
use measure::Measure;
use scope::Scope;

/// One entry of a quota's `hard`.
pub(crate) struct HardLimit {
    pub quota: Key,
    name: String,
    hard: Millis,
    measure: Measure,
    scopes: Vec<Scope>,
    /// Its `status.used`.
    recorded: Option<Millis>,
    /// The most that the plan needs of it. Zero unless a quota has refused something.
    demand: Millis,
    /// The namespace's other hard limits that are too low, each with the amount that it needs.
    others_to_raise: Vec<String>,
}

/// An amount of the resource that a hard limit measures.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    all: Millis,
    /// The part that no setting of Knative's can change.
    certain: Millis,
}

impl Usage {
    pub(crate) const ONE: Self = Self::exactly(ONE);

    const fn exactly(amount: Millis) -> Self {
        Self {
            all: amount,
            certain: amount,
        }
    }

    /// Raises this to `used` plus `count` times `each`, unless that adds nothing to `used`.
    pub(crate) fn raise_to(&mut self, mut used: Self, each: Self, count: i64) {
        if each.all > 0 && count > 0 {
            used.add(each, count);
            self.all = self.all.max(used.all);
        }
    }

    /// `count` may be negative. A dump's `status.used` may be less than what is subtracted, so this stops at zero.
    pub(crate) fn add(&mut self, each: Self, count: i64) {
        let add = |sum: Millis, each: Millis| sum.saturating_add(each.saturating_mul(count.into()));
        self.all = add(self.all, each.all).max(0);
        self.certain = add(self.certain, each.certain).max(0);
    }
}

/// The hard limits that apply to what Knative creates. The API server refuses the object if this adds an error.
pub(super) fn read(object: &Object, diagnostics: &mut Diagnostics) -> Vec<HardLimit> {
    let spec = spec_of(object, &["hard", "scopes", "scopeSelector"], diagnostics);
    let scopes = scope::read(spec, diagnostics);
    let mut hard_limits = Vec::new();
    for (name, hard) in quantities::read(spec.at("hard"), diagnostics) {
        let measure = Measure::named(&name);
        if let Some(field) = spec.at("hard").get(&name) {
            measure::validate(&name, &hard, &scopes, field, diagnostics);
        }
        let Some(measure) = measure else {
            continue;
        };
        let recorded = Quantity::of(&object.status()["used"][name.as_str()]);
        hard_limits.push(HardLimit {
            quota: object.key.clone(),
            name,
            hard: millis(&hard),
            measure,
            scopes: scopes.clone(),
            recorded: recorded.as_ref().map(millis),
            demand: 0,
            others_to_raise: Vec::new(),
        });
    }
    hard_limits
}

impl HardLimit {
    pub(crate) fn make_unlimited(&mut self) {
        self.hard = Millis::MAX;
    }

    /// What one pod takes.
    pub(crate) fn usage_of(&self, pod: &Pod) -> Usage {
        match &self.measure {
            _ if !self.covers(pod) => Usage::default(),
            Measure::Pods => Usage::ONE,
            Measure::Compute(list, resource) => {
                let overhead = pod.overhead(*list, resource);
                Usage {
                    all: pod.total(*list, resource).unwrap_or(0) + overhead,
                    certain: pod.certain_total(*list, resource) + overhead,
                }
            }
            Measure::Claims(_) => Usage::exactly(self.claims_of(pod).map(|_| ONE).sum()),
            Measure::Storage(_) => Usage::exactly(self.claims_of(pod).map(|it| it.storage).sum()),
            Measure::ReplicaSets | Measure::Objects(_) => Usage::default(),
        }
    }

    /// Only pods can be in a scope, so a quota with scopes counts no other objects.
    pub(crate) fn counts(&self, kind: Kind) -> bool {
        self.scopes.is_empty() && self.measure == Measure::Objects(kind)
    }

    pub(crate) fn counts_replica_sets(&self) -> bool {
        self.scopes.is_empty() && self.measure == Measure::ReplicaSets
    }

    /// How many more pods or objects fit, if one takes `each`. With `only_certain`, amounts that a Knative setting
    /// could lower count as zero.
    pub(crate) fn room(&self, used: Usage, each: Usage, only_certain: bool) -> i64 {
        let (used, each) = if only_certain {
            (used.certain, each.certain)
        } else {
            (used.all, each.all)
        };
        if each <= 0 {
            return i64::MAX;
        }
        let room = (self.hard - used).div_euclid(each);
        room.clamp(-1, i64::MAX.into()) as i64
    }

    /// The `status.used` of the matching hard limit in a dump.
    pub(crate) fn recorded_usage(&self, in_dump: &[Self]) -> Option<Usage> {
        let mut alike = in_dump.iter().filter(|other| self.measures_like(other));
        alike.find_map(|other| other.recorded).map(Usage::exactly)
    }

    /// Whether this allows less than the `earlier` hard limits did.
    pub(crate) fn is_tighter_than(&self, earlier: &[Self]) -> bool {
        let mut alike = earlier.iter().filter(|other| self.measures_like(other));
        alike.all(|other| self.hard < other.hard)
    }

    fn claims_of<'a>(&self, pod: &'a Pod) -> impl Iterator<Item = &'a Claim> {
        pod.claims.iter().filter(|claim| match &self.measure {
            Measure::Claims(class) | Measure::Storage(class) => {
                self.scopes.is_empty() && (class.is_none() || *class == claim.storage_class)
            }
            _ => false,
        })
    }

    fn covers(&self, pod: &Pod) -> bool {
        self.scopes.iter().all(|scope| scope.includes(pod))
    }

    fn measures_like(&self, other: &Self) -> bool {
        self.measure == other.measure && self.scopes == other.scopes
    }
}
