//! What has been worked out about one object.

use super::dump::{Id, Resource};
use crate::api::conditions::{Condition, READY, Truth};
use crate::diagnostic::quote;
use crate::kube::Kind;
use crate::value::{Text, Value};

/// The reason of a condition that the dump cannot decide.
pub(super) const NOT_IN_DUMP: &str = "NotInDump";

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Failed,
    Pending,
    Landed,
    /// Its own controller does not look at it, or it has nothing to roll out.
    Skipped,
}

impl State {
    pub fn name(self) -> &'static str {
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
pub struct Progress {
    pub revision: Text,
    pub tag: Text,
    pub percent: i64,
    pub goal: i64,
    /// The steps still to come, and the seconds that they take. None until the Route has set the pace.
    pub left: Option<(usize, i64)>,
}

/// The part of a Route's traffic that one Revision has.
#[derive(Clone, Debug)]
pub struct Traffic {
    pub route: Text,
    pub percent: i64,
    pub tags: Vec<Text>,
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub id: Id,
    pub api_version: Text,
    pub state: State,
    /// False where the state has no bearing on the answer, as for a Revision that has been replaced.
    pub counts: bool,
    /// Whether the trouble starts here, and not in an object below.
    pub is_cause: bool,
    /// The object that it is shown under.
    pub parent: Option<Id>,
    /// One line on how things stand.
    pub summary: String,
    /// What else helps to understand or mend it.
    pub details: Vec<String>,
    pub traffic: Vec<Traffic>,
    pub rollouts: Vec<Progress>,
    pub resource_version_sum: Option<i64>,
    /// The replicas that a Function's Deployment has, and those that Fission will ask for.
    pub scale_up: Option<(i64, i64)>,
    /// The kinds, each with a namespace, that the dump would need for a full answer.
    pub(super) lacks: Vec<(Resource, Text)>,
    /// How many seconds the object allows itself.
    pub(super) patience: i64,
    /// Its controller has not seen its spec, so all below it describes an earlier one.
    pub(super) is_outdated: bool,
    /// Shaped like a status, with only `conditions`.
    status: Value,
}

impl Verdict {
    pub(super) fn new(id: Id, object: &Value) -> Self {
        Self {
            id,
            api_version: object["apiVersion"].text(),
            state: State::Pending,
            counts: true,
            is_cause: true,
            parent: None,
            summary: String::new(),
            details: Vec::new(),
            traffic: Vec::new(),
            rollouts: Vec::new(),
            resource_version_sum: None,
            scale_up: None,
            lacks: Vec::new(),
            patience: 0,
            is_outdated: false,
            status: Value::Null,
        }
    }

    pub fn conditions(&self) -> impl Iterator<Item = (&str, Condition<'_>)> {
        let names = self.status["conditions"]
            .items()
            .iter()
            .map(|condition| condition["type"].str());
        names.map(|name| (name, Condition::of(&self.status, name)))
    }

    /// Whether it stands between the user and an exit code of 0.
    pub fn is_open(&self) -> bool {
        self.counts && self.state < State::Landed
    }

    pub(super) fn ready(&self) -> Condition<'_> {
        Condition::of(&self.status, READY)
    }

    pub(super) fn add(&mut self, name: &str, truth: Truth, reason: &str, message: &str) {
        self.status.append(
            "conditions",
            [Condition {
                truth,
                reason,
                message,
            }
            .to_value(name)],
        );
    }

    pub(super) fn conclude(&mut self, state: State, summary: impl Into<String>) {
        (self.state, self.summary) = (state, summary.into());
    }

    /// Takes the conditions of a Knative status, and the state that its `Ready` stands for.
    pub(super) fn adopt(&mut self, status: Value) {
        let ready = Condition::of(&status, READY);
        let state = match ready.truth {
            Truth::False => State::Failed,
            Truth::Unknown => State::Pending,
            Truth::True => State::Landed,
        };
        self.conclude(
            state,
            if ready.message.is_empty() {
                ready.reason
            } else {
                ready.message
            },
        );
        self.status = status;
    }

    /// Notes that the dump has none of a kind in this object's namespace, and returns that in words.
    pub(super) fn lack(&mut self, kind: Kind) -> String {
        self.lacks
            .push((Resource::Planned(kind), self.id.namespace.clone()));
        format!(
            "the dump has no {} in {}",
            kind.title(),
            quote(&self.id.namespace)
        )
    }
}

/// `what: why`, or only `what` if no reason is known.
pub(super) fn because(what: impl Into<String>, why: &str) -> String {
    let (what, why) = (what.into(), why.trim());
    if why.is_empty() {
        what
    } else {
        format!("{what}: {why}")
    }
}

/// "1 pod", "2 pods".
pub(super) fn pods(number: i64) -> String {
    format!("{number} pod{}", if number == 1 { "" } else { "s" })
}
