//! Conditions, and how Knative sums them up in `Ready`.

use crate::kube::{Kind, Object};
use crate::value::{Value, object, omit_empty};

pub const READY: &str = "Ready";
pub const CONFIGURATIONS_READY: &str = "ConfigurationsReady";
pub const ROUTES_READY: &str = "RoutesReady";
pub const RESOURCES_AVAILABLE: &str = "ResourcesAvailable";
pub const CONTAINER_HEALTHY: &str = "ContainerHealthy";
pub const ALL_TRAFFIC_ASSIGNED: &str = "AllTrafficAssigned";
pub const INGRESS_READY: &str = "IngressReady";
pub const CERTIFICATE_PROVISIONED: &str = "CertificateProvisioned";
pub const DOMAIN_CLAIMED: &str = "DomainClaimed";
pub const REFERENCE_RESOLVED: &str = "ReferenceResolved";
pub const ACTIVE: &str = "Active";
pub const SCALE_TARGET_INITIALIZED: &str = "ScaleTargetInitialized";
pub const SKS_READY: &str = "SKSReady";

pub const ROLLOUT_IN_PROGRESS: &str = "RolloutInProgress";
pub const NOT_OWNED: &str = "NotOwned";

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    False,
    #[default]
    Unknown,
    True,
}

impl Truth {
    pub fn name(self) -> &'static str {
        match self {
            Self::False => "False",
            Self::Unknown => "Unknown",
            Self::True => "True",
        }
    }
}

/// One that is absent reads as unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Condition<'a> {
    pub truth: Truth,
    pub reason: &'a str,
    pub message: &'a str,
}

impl<'a> Condition<'a> {
    pub const TRUE: Self = Self { truth: Truth::True, reason: "", message: "" };

    pub fn unknown(reason: &'a str, message: &'a str) -> Self {
        Self { truth: Truth::Unknown, reason, message }
    }

    pub fn failed(reason: &'a str, message: &'a str) -> Self {
        Self { truth: Truth::False, reason, message }
    }

    /// The first condition of this type in a status.
    pub fn find(status: &'a Value, name: &str) -> Option<Self> {
        let found = status["conditions"].items().iter().find(|condition| condition["type"].str() == name)?;
        let truth = match found["status"].str() {
            "True" => Truth::True,
            "False" => Truth::False,
            _ => Truth::Unknown,
        };
        Some(Self { truth, reason: found["reason"].str(), message: found["message"].str() })
    }

    pub fn of(status: &'a Value, name: &str) -> Self {
        Self::find(status, name).unwrap_or_default()
    }

    /// An object's `Ready`. It is unknown while the status describes an older spec.
    pub fn ready(object: &'a Object) -> Self {
        if object.is_observed() { Self::of(object.status(), READY) } else { Self::default() }
    }

    pub fn is_true(self) -> bool {
        self.truth == Truth::True
    }

    pub fn is_false(self) -> bool {
        self.truth == Truth::False
    }

    pub fn to_value(self, name: &str) -> Value {
        object! { message: omit_empty(self.message), reason: omit_empty(self.reason), status: self.truth.name(), type: name }
    }
}

/// The status that a reconcile is working out, starting from the stored one.
pub struct Status {
    fields: Value,
    /// The conditions that `Ready` sums up.
    dependents: &'static [&'static str],
}

impl Status {
    pub fn of(object: &Object) -> Self {
        let dependents: &[&str] = match object.key.kind {
            Kind::KnativeService => &[CONFIGURATIONS_READY, ROUTES_READY],
            Kind::Revision => &[RESOURCES_AVAILABLE, CONTAINER_HEALTHY],
            Kind::Route => &[ALL_TRAFFIC_ASSIGNED, INGRESS_READY, CERTIFICATE_PROVISIONED],
            Kind::DomainMapping => &[DOMAIN_CLAIMED, REFERENCE_RESOLVED, INGRESS_READY, CERTIFICATE_PROVISIONED],
            Kind::PodAutoscaler => &[SKS_READY, SCALE_TARGET_INITIALIZED, ACTIVE],
            _ => &[],
        };
        let mut status = Self { fields: object.status().clone(), dependents };
        if !object.is_observed() {
            // Nothing is known of a new spec until a condition is marked.
            status.put(READY, Condition::unknown("NewObservedGenFailure", ""));
            status.fields.set("observedGeneration", object.generation());
        }
        status
    }

    pub fn condition(&self, name: &str) -> Condition<'_> {
        Condition::of(&self.fields, name)
    }

    /// Sets a condition, and `Ready` to the worst of those that it sums up. Of two as bad, the one just set counts.
    pub fn mark(&mut self, name: &str, condition: Condition) {
        if condition == Condition::TRUE && self.condition(name) == condition && self.condition(READY) == condition {
            return;
        }
        self.put(name, condition);
        if self.dependents.contains(&name) {
            let fields = self.fields.clone();
            let all = std::iter::once(condition).chain(self.dependents.iter().map(|name| Condition::of(&fields, name)));
            let worst = all
                .min_by_key(|condition| (condition.truth, condition.reason.is_empty()))
                .filter(|worst| !worst.is_true());
            self.put(READY, worst.unwrap_or(Condition::TRUE));
        }
    }

    pub fn set(&mut self, field: &str, value: impl Into<Value>) {
        self.fields.set(field, value);
    }

    pub fn into_value(self) -> Value {
        self.fields
    }

    /// A condition that says what it said before is left as it is, with its time.
    fn put(&mut self, name: &str, condition: Condition) {
        if Condition::find(&self.fields, name) == Some(condition) {
            return;
        }
        let stored = self.fields["conditions"].items();
        let before = stored.iter().filter(|other| other["type"].str() < name).cloned();
        let after = stored.iter().filter(|other| other["type"].str() > name).cloned();
        let conditions: Value = before.chain([condition.to_value(name)]).chain(after).collect();
        self.fields.set("conditions", conditions);
    }
}

impl std::ops::Deref for Status {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.fields
    }
}
