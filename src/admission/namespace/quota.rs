//! The entries of a ResourceQuota: what each measures, what a pod takes of it, and the words for one that is full.

use super::pod::Pod;
use super::quantities::{self, Millis, ONE, millis, show};
use super::scope::{self, Scope};
use super::size::{Size, noun};
use super::violation::Violation;
use crate::api::keys::queue_proxy::List;
use crate::diagnostic::{Code, Diagnostics, all_of, nearest, quote};
use crate::kube::quantity::Quantity;
use crate::kube::validation::rules::known_fields;
use crate::kube::{Key, Kind, Object};
use crate::value::{Field, FieldPath, Text};

/// All that a quota may name without a domain, but for huge pages.
const STANDARD_NAMES: [&str; 19] = [
    "cpu",
    "memory",
    "ephemeral-storage",
    "requests.cpu",
    "requests.memory",
    "requests.storage",
    "requests.ephemeral-storage",
    "limits.cpu",
    "limits.memory",
    "limits.ephemeral-storage",
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "persistentvolumeclaims",
    "configmaps",
    "services.nodeports",
    "services.loadbalancers",
];

#[derive(Clone, PartialEq)]
enum Measure {
    Pods,
    ReplicaSets,
    Objects(Kind),
    Compute(List, String),
}

/// One entry of a quota's `hard`.
pub(crate) struct Cap {
    pub quota: Key,
    name: String,
    hard: Millis,
    measure: Measure,
    scopes: Vec<Scope>,
    /// Its `status.used`.
    recorded: Option<Millis>,
}

/// An amount of what a cap measures.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    all: Millis,
    /// The part that no setting of Knative's can change.
    firm: Millis,
}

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

impl Usage {
    pub const ONE: Self = Self::exactly(ONE);

    const fn exactly(amount: Millis) -> Self {
        Self {
            all: amount,
            firm: amount,
        }
    }

    /// `count` may be negative. What a dump says is used may be less than what is taken away, so this stops at zero.
    pub fn add(&mut self, each: Self, count: i64) {
        let add = |sum: Millis, each: Millis| sum.saturating_add(each.saturating_mul(count.into()));
        self.all = add(self.all, each.all).max(0);
        self.firm = add(self.firm, each.firm).max(0);
    }
}

/// The caps that matter to Knative. The API server refuses the object if this adds an error.
pub(super) fn read(object: &Object, diagnostics: &mut Diagnostics) -> Vec<Cap> {
    let spec = Field::root(object).at("spec");
    known_fields(spec, &["hard", "scopes", "scopeSelector"], diagnostics);
    let scopes = scope::read(spec, diagnostics);
    let mut caps = Vec::new();
    for (name, hard) in quantities::read(spec.at("hard"), diagnostics) {
        let measure = Measure::named(&name);
        if let Some(field) = spec.at("hard").get(&name) {
            check_name(&name, measure.as_ref(), &scopes, field, diagnostics);
        }
        let Some(measure) = measure else {
            continue;
        };
        let recorded = Quantity::of(&object.status()["used"][name.as_str()]);
        caps.push(Cap {
            quota: object.key.clone(),
            name,
            hard: millis(&hard),
            measure,
            scopes: scopes.clone(),
            recorded: recorded.as_ref().map(millis),
        });
    }
    caps
}

/// Mirrors `ValidateResourceQuotaResourceName` and `IsResourceQuotaScopeValidForResource`.
fn check_name(
    name: &str,
    measure: Option<&Measure>,
    scopes: &[Scope],
    field: Field,
    diagnostics: &mut Diagnostics,
) {
    if name.contains('/') || name.contains("hugepages-") {
        return;
    }
    if !STANDARD_NAMES.contains(&name) {
        let help = match nearest(name, STANDARD_NAMES) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "to count objects, write `count/` first, as in `count/deployments.apps`".into(),
        };
        let message = format!("a quota has no resource {}", quote(name));
        diagnostics.error(Code::InvalidName, field, message, help);
        return;
    }
    let fits = |scope: &Scope| match (scope, measure) {
        (Scope::NoPods, _) | (_, Some(Measure::Pods)) => true,
        (Scope::BestEffort(true), _) => false,
        (_, Some(Measure::Compute(_, resource))) => is_required(resource),
        _ => false,
    };
    if !scopes.iter().all(fits) {
        let message = format!("a quota with these scopes cannot limit {}", quote(name));
        let help = "move it to a ResourceQuota without scopes";
        diagnostics.error(Code::Conflict, field, message, help);
    }
}

/// A quota for one of these requires every container to have it.
fn is_required(resource: &str) -> bool {
    matches!(resource, "cpu" | "memory")
}

/// Mirrors `podEvaluator.Constraints`. `caps` are those of one quota.
pub(super) fn unspecified(caps: &[Cap], pod: &Pod) -> Vec<Violation> {
    let mut required = Vec::new();
    for cap in caps {
        if let Measure::Compute(list, resource) = &cap.measure
            && is_required(resource)
            && cap.covers(pod)
            && !required.contains(&(*list, resource.as_str()))
        {
            required.push((*list, resource.as_str()));
        }
    }
    let mut violations = Vec::new();
    for size in &pod.sizes {
        let mut missing = required.clone();
        missing.retain(|(list, resource)| size.get(*list, resource).is_none());
        if !missing.is_empty() {
            violations.push(lacks(size, &missing, &caps[0].quota));
        }
    }
    violations
}

fn lacks(size: &Size, missing: &[(List, &str)], quota: &Key) -> Violation {
    let mut amounts = Vec::new();
    let mut knobs = Vec::new();
    for &(list, resource) in missing {
        amounts.push(size.describe(list, resource));
        knobs.extend(size.knob(list, resource));
    }
    let (list, resource) = missing[0];
    Violation {
        rule: quota.clone(),
        problem: format!(
            "{} has {}, which the {quota} requires of every container",
            size.title(),
            all_of(&amounts)
        ),
        remedy: format!(
            "set {}, or give the namespace a LimitRange with defaults",
            all_of(&knobs)
        ),
        path: size.field(list, resource),
        setting: size.setting(list, resource),
        is_shortage: false,
    }
}

impl Measure {
    /// None if nothing that Knative makes is measured under this name.
    fn named(name: &str) -> Option<Self> {
        match name {
            "pods" | "count/pods" => return Some(Self::Pods),
            "services" => return Some(Self::Objects(Kind::Service)),
            "count/replicasets.apps" => return Some(Self::ReplicaSets),
            _ => {}
        }
        if let Some(counted) = name.strip_prefix("count/") {
            let mut kinds = Kind::ALL.iter().copied();
            let is_made = |kind: Kind| kind.is_source() || kind.is_child();
            let kind = kinds.find(|kind| is_made(*kind) && resource_of(*kind) == counted)?;
            return Some(Self::Objects(kind));
        }
        let is_native = |resource: &str| is_required(resource) || resource == "ephemeral-storage";
        if let Some(resource) = name.strip_prefix("limits.") {
            return is_native(resource).then(|| Self::Compute(List::Limits, resource.into()));
        }
        let requested = name.strip_prefix("requests.");
        let is_extended =
            requested.is_some_and(|it| it.contains('/') && !it.contains("kubernetes.io/"));
        let resource = requested.unwrap_or(name);
        let is_measured = is_native(resource) || is_extended || resource.starts_with("hugepages-");
        is_measured.then(|| Self::Compute(List::Requests, resource.into()))
    }
}

/// The name of a kind's collection, as in `deployments.apps`.
fn resource_of(kind: Kind) -> String {
    let plural = match kind {
        Kind::Endpoints => "endpoints".into(),
        Kind::Ingress => "ingresses".into(),
        _ => kind.name().to_lowercase() + "s",
    };
    match kind.group() {
        "" => plural,
        group => format!("{plural}.{group}"),
    }
}

impl Cap {
    /// What one pod takes.
    pub fn usage_of(&self, pod: &Pod) -> Usage {
        match &self.measure {
            _ if !self.covers(pod) => Usage::default(),
            Measure::Pods => Usage::ONE,
            Measure::Compute(list, resource) => Usage {
                all: pod.total(*list, resource).unwrap_or(0),
                firm: pod.firm_total(*list, resource),
            },
            Measure::ReplicaSets | Measure::Objects(_) => Usage::default(),
        }
    }

    /// Only pods can be in a scope, so a quota with scopes counts no other objects.
    pub fn counts(&self, kind: Kind) -> bool {
        self.scopes.is_empty() && self.measure == Measure::Objects(kind)
    }

    pub fn counts_replica_sets(&self) -> bool {
        self.scopes.is_empty() && self.measure == Measure::ReplicaSets
    }

    /// How many more fit that each take `each`. With `only_firm`, what a setting may shrink is taken to be nothing.
    pub fn room(&self, used: Usage, each: Usage, only_firm: bool) -> i64 {
        let (used, each) = if only_firm {
            (used.firm, each.firm)
        } else {
            (used.all, each.all)
        };
        if each <= 0 {
            return i64::MAX;
        }
        let room = (self.hard - used).div_euclid(each);
        room.clamp(-1, i64::MAX.into()) as i64
    }

    /// What a dump says is used of this, given the caps of that dump.
    pub fn recorded_usage(&self, in_dump: &[Self]) -> Option<Usage> {
        let mut alike = in_dump.iter().filter(|other| self.measures_like(other));
        alike.find_map(|other| other.recorded).map(Usage::exactly)
    }

    /// Whether this allows less than the `earlier` caps did.
    pub fn is_tighter_than(&self, earlier: &[Self]) -> bool {
        let mut alike = earlier.iter().filter(|other| self.measures_like(other));
        alike.all(|other| self.hard < other.hard)
    }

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

    fn covers(&self, pod: &Pod) -> bool {
        self.scopes.iter().all(|scope| scope.includes(pod))
    }

    fn measures_like(&self, other: &Self) -> bool {
        self.measure == other.measure && self.scopes == other.scopes
    }
}

impl Shortage<'_> {
    pub fn violation(self, pod: &Pod) -> Violation {
        let cap = self.cap;
        let each = cap.usage_of(pod);
        let mut needed = self.used;
        needed.add(each, self.pods);

        let mut tally = cap.tally(self.used);
        let pods = match self.pods {
            1 => "one more pod".to_owned(),
            count => format!("{count} more pods"),
        };
        let mut remedy = format!(
            "raise {} in the quota to {} or more",
            quote(&cap.name),
            show(needed.all)
        );
        let mut path = None;
        let mut setting = None;
        if self.pods > 1 {
            remedy += ", or start with fewer pods";
            path = self.scale_field;
        }
        if let Measure::Compute(list, resource) = &cap.measure {
            tally += &format!(", and each pod takes {}", show(each.all));
            remedy += &format!(", or lower the {resource} {}s", noun(*list));
            remedy += &pod.sidecar_remark(*list, resource);
            if path.is_none() {
                let largest = pod.largest(*list, resource);
                path = largest.and_then(|size| size.field(*list, resource));
            }
            if needed.firm <= cap.hard {
                setting = pod.setting(*list, resource);
            }
        }
        if self.of_predecessors.all > 0 {
            let names: Vec<String> = self.predecessors.iter().map(|it| quote(it)).collect();
            remedy += &format!(
                "\n{} of what is in use is for the pods of {}, which stay until the new Revision is ready",
                show(self.of_predecessors.all),
                all_of(&names)
            );
        }
        Violation {
            rule: cap.quota.clone(),
            problem: format!("the {} has no room for {pods}: {tally}", cap.quota),
            remedy,
            path,
            setting,
            is_shortage: true,
        }
    }
}
