//! Conditions, and how Knative sums them up in `Ready`.

use std::ops::Index;

use crate::kube::{Kind, Object};
use crate::value::{Text, Value, object, omit_empty};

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
    fn of(status: &Value) -> Self {
        match status.str() {
            "True" => Self::True,
            "False" => Self::False,
            _ => Self::Unknown,
        }
    }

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
    pub const TRUE: Self = Self {
        truth: Truth::True,
        reason: "",
        message: "",
    };

    pub fn unknown(reason: &'a str, message: &'a str) -> Self {
        Self {
            truth: Truth::Unknown,
            reason,
            message,
        }
    }

    pub fn failed(reason: &'a str, message: &'a str) -> Self {
        Self {
            truth: Truth::False,
            reason,
            message,
        }
    }

    /// The first condition of this type in a status.
    pub fn find(status: &'a Value, name: &str) -> Option<Self> {
        let found = status["conditions"]
            .items()
            .iter()
            .find(|condition| condition["type"].str() == name)?;
        let truth = Truth::of(&found["status"]);
        Some(Self {
            truth,
            reason: found["reason"].str(),
            message: found["message"].str(),
        })
    }

    pub fn of(status: &'a Value, name: &str) -> Self {
        Self::find(status, name).unwrap_or_default()
    }

    /// An object's `Ready`. It is unknown while the status describes an older spec.
    pub fn ready(object: &'a Object) -> Self {
        if object.is_observed() {
            Self::of(object.status(), READY)
        } else {
            Self::default()
        }
    }

    pub fn is_true(self) -> bool {
        self.truth == Truth::True
    }

    pub fn is_false(self) -> bool {
        self.truth == Truth::False
    }

    pub fn to_value(self, name: &str) -> Value {
        object! { message: omit_empty(self.message), reason: omit_empty(self.reason), status: Text::new_static(self.truth.name()), type: name }
    }
}

/// A condition of a [`Status`], taken apart once because a reconcile reads it many times.
#[derive(Clone, Default)]
struct Entry {
    name: Text,
    truth: Truth,
    reason: Text,
    message: Text,
    /// As it is in the object, with its time. Null once it says something else.
    stored: Value,
}

impl Entry {
    fn read(stored: &Value) -> Self {
        let mut entry = Self {
            stored: stored.clone(),
            ..Self::default()
        };
        for (key, value) in stored.map().iter() {
            match key.as_str() {
                "type" => entry.name = value.text(),
                "status" => entry.truth = Truth::of(value),
                "reason" => entry.reason = value.text(),
                "message" => entry.message = value.text(),
                _ => {}
            }
        }
        entry
    }

    fn new(
        name: &str,
        Condition {
            truth,
            reason,
            message,
        }: Condition,
    ) -> Self {
        Self {
            name: name.into(),
            truth,
            reason: reason.into(),
            message: message.into(),
            stored: Value::Null,
        }
    }

    fn condition(&self) -> Condition<'_> {
        Condition {
            truth: self.truth,
            reason: &self.reason,
            message: &self.message,
        }
    }
}

/// The status that a reconcile is working out, starting from the stored one.
#[derive(Clone)]
pub struct Status {
    fields: Value,
    conditions: Vec<Entry>,
    /// The conditions that `Ready` sums up.
    dependents: &'static [&'static str],
}

impl Status {
    pub fn of(object: &Object) -> Self {
        let dependents: &[&str] = match object.key.kind {
            Kind::KnativeService => &[CONFIGURATIONS_READY, ROUTES_READY],
            Kind::Revision => &[RESOURCES_AVAILABLE, CONTAINER_HEALTHY],
            Kind::Route => &[ALL_TRAFFIC_ASSIGNED, INGRESS_READY, CERTIFICATE_PROVISIONED],
            Kind::DomainMapping => &[
                DOMAIN_CLAIMED,
                REFERENCE_RESOLVED,
                INGRESS_READY,
                CERTIFICATE_PROVISIONED,
            ],
            Kind::PodAutoscaler => &[SKS_READY, SCALE_TARGET_INITIALIZED, ACTIVE],
            _ => &[],
        };
        let fields = object.status().clone();
        let conditions = fields["conditions"]
            .items()
            .iter()
            .map(Entry::read)
            .collect();
        let mut status = Self {
            fields,
            conditions,
            dependents,
        };
        if !object.is_observed() {
            // Nothing is known of a new spec until a condition is marked.
            status.put(READY, Condition::unknown("NewObservedGenFailure", ""));
            status.fields.set("observedGeneration", object.generation());
        }
        status
    }

    pub fn condition(&self, name: &str) -> Condition<'_> {
        self.entry(name).map(Entry::condition).unwrap_or_default()
    }

    /// Sets a condition, and `Ready` to the worst of those that it sums up. Of two as bad, the one just set counts.
    pub fn mark(&mut self, name: &str, condition: Condition) {
        if condition == Condition::TRUE
            && self.condition(name) == condition
            && self.condition(READY) == condition
        {
            return;
        }
        self.put(name, condition);
        if self.dependents.contains(&name) {
            let all = std::iter::once(condition)
                .chain(self.dependents.iter().map(|name| self.condition(name)));
            let worst = all.min_by_key(|condition| (condition.truth, condition.reason.is_empty()));
            let ready = Entry::new(
                READY,
                worst
                    .filter(|worst| !worst.is_true())
                    .unwrap_or(Condition::TRUE),
            );
            self.put(READY, ready.condition());
        }
    }

    /// Sets a field other than `conditions`.
    pub fn set(&mut self, field: &str, value: impl Into<Value>) {
        self.fields.set(field, value);
    }

    pub fn into_value(mut self) -> Value {
        if self.conditions.iter().any(|entry| !entry.stored.exists()) {
            let written = |entry: Entry| match entry.stored {
                Value::Null => entry.condition().to_value(&entry.name),
                stored => stored,
            };
            self.fields.set(
                "conditions",
                self.conditions.into_iter().map(written).collect::<Value>(),
            );
        }
        self.fields
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.conditions.iter().find(|entry| entry.name == name)
    }

    fn put(&mut self, name: &str, condition: Condition) {
        if self.entry(name).map(Entry::condition) != Some(condition) {
            self.conditions.retain(|entry| entry.name != name);
            let at = self
                .conditions
                .partition_point(|entry| entry.name.as_str() < name);
            self.conditions.insert(at, Entry::new(name, condition));
        }
    }
}

/// A field other than `conditions`.
impl Index<&str> for Status {
    type Output = Value;

    fn index(&self, field: &str) -> &Value {
        &self.fields[field]
    }
}
