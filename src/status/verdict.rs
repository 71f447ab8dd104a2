//! What has been worked out about one object.

use super::dump::Dump;
use super::id::{DumpKind, Id};
use crate::api::conditions::{Condition, ConditionStatus, Conditions, READY};
use crate::diagnostic::quote;
use crate::kube::Kind;
use crate::value::Text;

/// The reason of a condition that the dump cannot decide.
pub(super) const NOT_IN_DUMP: &str = "NotInDump";

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    Failed,
    Pending,
    Landed,
    /// Its own controller does not look at it, or it has nothing to roll out.
    Skipped,
}

impl State {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Pending => "pending",
            Self::Landed => "landed",
            Self::Skipped => "skipped",
        }
    }
}

/// How far traffic has moved to a Configuration's newest Revision.
#[derive(Clone, Debug)]
pub(crate) struct Progress {
    pub revision: Text,
    pub tag: Text,
    pub percent: i64,
    pub goal: i64,
    /// None until the Route has set the step times.
    pub left: Option<RemainingSteps>,
}

/// The steps of a rollout that are still to come, and how long they take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RemainingSteps {
    pub steps: usize,
    pub seconds: i64,
}

/// The part of a Route's traffic that one Revision has.
#[derive(Clone, Debug)]
pub(crate) struct Traffic {
    pub route: Text,
    pub percent: i64,
    pub tags: Vec<Text>,
}

/// The replicas that a Function's Deployment has, and those that Fission will ask for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScaleUp {
    pub from: i64,
    pub to: i64,
}

#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub id: Id,
    pub api_version: Text,
    pub state: State,
    /// Whether `state` affects the overall result. False, for example, for a superseded Revision.
    pub counts: bool,
    /// Whether this object is the root cause, and not an object below it.
    pub is_root_cause: bool,
    /// The object that it is shown under.
    pub parent: Option<Id>,
    /// One line on how things stand.
    pub summary: String,
    /// What else helps to understand or fix it.
    pub details: Vec<String>,
    pub traffic: Vec<Traffic>,
    pub rollouts: Vec<Progress>,
    pub resource_version_sum: Option<i64>,
    pub scale_up: Option<ScaleUp>,
    pub conditions: Conditions,
    /// The kinds, each with a namespace, that the dump would need for a full answer.
    pub(super) missing_kinds: Vec<(DumpKind, Text)>,
    /// How long the object may take to become ready, by its own settings.
    pub(super) deadline_seconds: i64,
    /// Its controller has not seen its spec, so its children were made from an earlier one.
    pub(super) is_outdated: bool,
}

impl Verdict {
    pub(super) fn new(dump: &Dump, id: Id) -> Self {
        Self {
            api_version: dump.api_version(&id),
            id,
            state: State::Pending,
            counts: true,
            is_root_cause: true,
            parent: None,
            summary: String::new(),
            details: Vec::new(),
            traffic: Vec::new(),
            rollouts: Vec::new(),
            resource_version_sum: None,
            scale_up: None,
            conditions: Conditions::default(),
            missing_kinds: Vec::new(),
            deadline_seconds: 0,
            is_outdated: false,
        }
    }

    /// Whether it prevents an exit code of 0.
    pub(crate) fn is_blocking(&self) -> bool {
        self.counts && self.state < State::Landed
    }

    pub(super) fn ready(&self) -> Condition<'_> {
        self.conditions.get(READY)
    }

    pub(super) fn mark(&mut self, name: &'static str, condition: Condition) {
        self.conditions.mark(name, condition);
    }

    pub(super) fn conclude(&mut self, state: State, summary: impl Into<String>) {
        self.state = state;
        self.summary = summary.into();
    }

    /// Takes the state and the summary from `Ready`.
    pub(super) fn conclude_from_ready(&mut self) {
        let ready = self.conditions.get(READY);
        self.state = match ready.truth {
            ConditionStatus::False => State::Failed,
            ConditionStatus::Unknown => State::Pending,
            ConditionStatus::True => State::Landed,
        };
        self.summary = match ready.message {
            "" => ready.reason.into(),
            message => message.into(),
        };
    }

    /// Notes that the dump has none of a kind in this object's namespace, and returns that in words.
    pub(super) fn note_missing(&mut self, kind: Kind) -> String {
        let namespace = &self.id.namespace;
        self.missing_kinds
            .push((DumpKind::Planned(kind), namespace.clone()));
        format!("the dump has no {} in {}", kind.title(), quote(namespace))
    }

    /// Notes each of these kinds that the dump lacks, so that one more `kubectl get` is enough.
    pub(super) fn note_if_missing(&mut self, dump: &Dump, kinds: &[Kind]) {
        for &kind in kinds {
            if !dump.has_kind(kind, &self.id.namespace) {
                self.note_missing(kind);
            }
        }
    }
}
