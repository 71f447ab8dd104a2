//! Conditions, and how Knative aggregates them into `Ready`.

use ecow::EcoVec;
use serde::{Deserialize, Serialize};

use crate::kube::Object;
use crate::value::{Text, is_same};

pub(crate) const READY: &str = "Ready";
pub(crate) const CONFIGURATIONS_READY: &str = "ConfigurationsReady";
pub(crate) const ROUTES_READY: &str = "RoutesReady";
pub(crate) const RESOURCES_AVAILABLE: &str = "ResourcesAvailable";
pub(crate) const CONTAINER_HEALTHY: &str = "ContainerHealthy";
pub(crate) const ALL_TRAFFIC_ASSIGNED: &str = "AllTrafficAssigned";
pub(crate) const INGRESS_READY: &str = "IngressReady";
pub(crate) const CERTIFICATE_PROVISIONED: &str = "CertificateProvisioned";
pub(crate) const DOMAIN_CLAIMED: &str = "DomainClaimed";
pub(crate) const REFERENCE_RESOLVED: &str = "ReferenceResolved";
pub(crate) const ACTIVE: &str = "Active";
pub(crate) const SCALE_TARGET_INITIALIZED: &str = "ScaleTargetInitialized";
pub(crate) const SKS_READY: &str = "SKSReady";
pub(crate) const RENEWING: &str = "Renewing";

// Those of Kubernetes' own kinds.
pub(crate) const AVAILABLE: &str = "Available";
pub(crate) const PROGRESSING: &str = "Progressing";
pub(crate) const REPLICA_FAILURE: &str = "ReplicaFailure";

// Reasons that are read as well as written.
pub(crate) const ROLLOUT_IN_PROGRESS: &str = "RolloutInProgress";
pub(crate) const NOT_OWNED: &str = "NotOwned";

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ConditionStatus {
    False,
    #[default]
    Unknown,
    True,
}

impl ConditionStatus {
    fn named(name: &str) -> Self {
        match name {
            "True" => Self::True,
            "False" => Self::False,
            _ => Self::Unknown,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::False => "False",
            Self::Unknown => "Unknown",
            Self::True => "True",
        }
    }
}

/// What a condition says. One that is absent reads as unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Condition<'a> {
    pub truth: ConditionStatus,
    pub reason: &'a str,
    pub message: &'a str,
}

impl<'a> Condition<'a> {
    pub(crate) const TRUE: Self = Self::met("", "");
    pub(crate) const UNKNOWN: Self = Self::unknown("", "");

    pub(crate) const fn met(reason: &'a str, message: &'a str) -> Self {
        Self {
            truth: ConditionStatus::True,
            reason,
            message,
        }
    }

    pub(crate) const fn unknown(reason: &'a str, message: &'a str) -> Self {
        Self {
            truth: ConditionStatus::Unknown,
            reason,
            message,
        }
    }

    pub(crate) const fn failed(reason: &'a str, message: &'a str) -> Self {
        Self {
            truth: ConditionStatus::False,
            reason,
            message,
        }
    }

    /// The `Ready` of an untyped object. It is unknown while the status describes an older spec.
    pub(crate) fn ready(object: &'a Object) -> Self {
        let stored = object.status()["conditions"].items();
        match stored.iter().find(|each| each["type"].str() == READY) {
            Some(ready) if object.is_observed() => Self {
                truth: ConditionStatus::named(ready["status"].str()),
                reason: ready["reason"].str(),
                message: ready["message"].str(),
            },
            _ => Self::UNKNOWN,
        }
    }

    pub(crate) fn is_true(self) -> bool {
        self.truth == ConditionStatus::True
    }

    pub(crate) fn is_false(self) -> bool {
        self.truth == ConditionStatus::False
    }
}

/// A condition as it is stored. Its time and its severity are dropped when the condition changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    last_transition_time: Option<Text>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    message: Text,
    #[serde(skip_serializing_if = "Text::is_empty")]
    reason: Text,
    severity: Option<Text>,
    status: Text,
    r#type: Text,
}

impl Entry {
    fn new(name: &'static str, condition: Condition) -> Self {
        Self {
            r#type: Text::from_static_str(name),
            status: Text::from_static_str(condition.truth.name()),
            reason: condition.reason.into(),
            message: condition.message.into(),
            last_transition_time: None,
            severity: None,
        }
    }

    fn condition(&self) -> Condition<'_> {
        Condition {
            truth: ConditionStatus::named(&self.status),
            reason: &self.reason,
            message: &self.message,
        }
    }
}

/// The conditions of a status. Mirrors Knative's `ConditionSet`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Conditions {
    entries: EcoVec<Entry>,
    /// The conditions that `Ready` depends on.
    #[serde(skip)]
    dependents: &'static [&'static str],
}

impl Conditions {
    pub(super) fn with_dependents(dependents: &'static [&'static str]) -> Self {
        Self {
            entries: EcoVec::new(),
            dependents,
        }
    }

    pub(super) fn set_dependents(&mut self, dependents: &'static [&'static str]) {
        self.dependents = dependents;
    }

    /// The first condition of this type.
    pub(crate) fn find(&self, name: &str) -> Option<Condition<'_>> {
        self.entry(name).map(Entry::condition)
    }

    /// Like `find`, but one that is absent is unknown.
    pub(crate) fn get(&self, name: &str) -> Condition<'_> {
        self.find(name).unwrap_or_default()
    }

    /// A condition's `status` as it is written, for the kinds that have more values than Kubernetes' three.
    pub(crate) fn written_status(&self, name: &str) -> Option<&str> {
        self.entry(name).map(|entry| entry.status.as_str())
    }

    /// Each with its type.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Condition<'_>)> {
        self.entries
            .iter()
            .map(|entry| (entry.r#type.as_str(), entry.condition()))
    }

    /// Sets a condition, and sets `Ready` to the worst of the conditions that it depends on.
    pub(crate) fn mark(&mut self, name: &'static str, condition: Condition) {
        let is_ready_already = condition == Condition::TRUE
            && self.get(name) == Condition::TRUE
            && self.get(READY) == Condition::TRUE;
        if is_ready_already {
            return;
        }
        self.set(name, condition);
        if !self.dependents.contains(&name) {
            return;
        }
        let ready = self.worst(condition);
        if self.find(READY) != Some(ready) {
            self.insert(Entry::new(READY, ready));
        }
    }

    /// Sets a condition, and leaves `Ready` alone.
    pub(crate) fn set(&mut self, name: &'static str, condition: Condition) {
        if self.find(name) != Some(condition) {
            self.insert(Entry::new(name, condition));
        }
    }

    /// Of two conditions with the same status, prefers one with a reason, and then the one that was just set.
    fn worst<'a>(&'a self, just_set: Condition<'a>) -> Condition<'a> {
        let rank = |condition: Condition| (condition.truth, condition.reason.is_empty());
        let mut worst = just_set;
        for name in self.dependents {
            let dependent = self.get(name);
            if rank(dependent) < rank(worst) {
                worst = dependent;
            }
        }
        if worst.is_true() {
            Condition::TRUE
        } else {
            worst
        }
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries
            .iter()
            .find(|entry| is_same(&entry.r#type, name))
    }

    /// Knative keeps its conditions sorted by type.
    fn insert(&mut self, entry: Entry) {
        let same_type = |other: &Entry| is_same(&other.r#type, &entry.r#type);
        if let Some(at) = self.entries.iter().position(same_type) {
            self.entries.make_mut()[at] = entry;
        } else {
            let at = self
                .entries
                .partition_point(|other| other.r#type < entry.r#type);
            // Most kinds end up with three or four.
            self.entries
                .reserve(if self.entries.is_empty() { 4 } else { 1 });
            self.entries.insert(at, entry);
        }
    }
}

impl PartialEq for Conditions {
    fn eq(&self, other: &Self) -> bool {
        // A reconcile that marks nothing new still shares the stored entries.
        std::ptr::eq(self.entries.as_slice(), other.entries.as_slice())
            || self.entries == other.entries
    }
}
