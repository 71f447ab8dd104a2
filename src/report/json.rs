//! The JSON output of every command. Fields may be added, and are never removed or renamed.

use std::io::{self, Write};

use serde::Serialize;
use serde::ser::SerializeMap;

use super::objects::manifest;
use crate::api::rollout::Share;
use crate::diagnostic::{Diagnostic, Subject};
use crate::diff::{Action, Cause, Change, Consequence, Footprint, Review, Timeline};
use crate::source::Place;
use crate::value::{Text, Value, object};

/// An object whose fields keep their order, and are written even if null.
pub struct Record(pub Vec<(&'static str, Item)>);

#[derive(Serialize)]
#[serde(untagged)]
pub enum Item {
    Value(Value),
    Records(Vec<Record>),
}

impl Record {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.0.push((key, Item::Value(value.into())));
        self
    }

    pub fn with_all(mut self, key: &'static str, records: impl IntoIterator<Item = Self>) -> Self {
        self.0
            .push((key, Item::Records(records.into_iter().collect())));
        self
    }

    pub fn about(self, subject: Option<Subject>) -> Self {
        let [api_version, kind, namespace, name] = subject
            .map(|it| [it.api_version, it.kind, it.namespace, it.name].map(Some))
            .unwrap_or_default();
        self.with("apiVersion", api_version)
            .with("kind", kind)
            .with("namespace", namespace)
            .with("name", name)
    }

    fn at(self, place: Option<&Place>) -> Self {
        self.with("file", place.map(Place::file))
            .with("line", place.map(|at| at.line() as i64))
            .with("column", place.map(|at| at.column() as i64))
    }

    fn within(self, environment: Option<&String>) -> Self {
        if environment.is_some() {
            self.with("environment", environment)
        } else {
            self
        }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        out.write_all(b"\n")
    }
}

impl Default for Record {
    fn default() -> Self {
        Self::new()
    }
}

impl Serialize for Record {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(self.0.len()))?;
        self.0
            .iter()
            .try_for_each(|(key, item)| map.serialize_entry(key, item))?;
        map.end()
    }
}

pub fn list(objects: impl Iterator<Item = Value>) -> Record {
    Record::new()
        .with("apiVersion", "v1")
        .with("kind", "List")
        .with("items", objects.collect::<Value>())
}

pub fn check(diagnostics: &[Diagnostic]) -> Record {
    Record::new().with_all("diagnostics", diagnostics.iter().map(diagnostic))
}

fn diagnostic(found: &Diagnostic) -> Record {
    let what = Record::new()
        .with("severity", found.severity.name())
        .with("code", found.code.name())
        .with("message", &found.message);
    let record = what
        .with("help", found.help.as_deref())
        .at(found.place.as_ref())
        .about(found.subject.clone())
        .with("field", found.field());
    if found.environments.is_empty() {
        record
    } else {
        record.with("environments", &found.environments)
    }
}

pub fn diff(reviews: &[Review], diagnostics: &[Diagnostic]) -> Record {
    let changes = reviews.iter().flat_map(|review| {
        review
            .changes()
            .map(|each| change(each).within(review.environment.as_ref()))
    });
    let consequences = reviews.iter().flat_map(|review| {
        let all = review.sections.iter().flat_map(|section| {
            section
                .consequences
                .iter()
                .map(|each| consequence(each).about(Some(section.source.subject())))
        });
        all.map(|record| record.within(review.environment.as_ref()))
    });
    let settings = reviews.iter().flat_map(|review| {
        review.settings.iter().map(|each| {
            let record = Record::new()
                .with("configMap", each.config_map)
                .with("key", &each.key)
                .with("before", &each.before)
                .with("after", &each.after);
            record
                .at(each.place.as_ref())
                .within(review.environment.as_ref())
        })
    });
    Record::new()
        .with_all("changes", changes)
        .with_all("consequences", consequences)
        .with_all("settings", settings)
        .with_all("diagnostics", diagnostics.iter().map(diagnostic))
}

fn change(change: &Change) -> Record {
    let fields = change.fields.iter().map(|field| {
        Record::new()
            .with("path", field.path.to_string())
            .with("before", &field.before)
            .with("after", &field.after)
    });
    let mut steps: Vec<_> = change.fields.iter().map(|field| &field.patch).collect();
    steps.dedup();
    let mut patch: Vec<Value> = steps
        .into_iter()
        .map(|step| object! { op: step.op, path: &step.pointer, value: &step.value })
        .collect();
    if let Some(added) = change
        .after
        .as_ref()
        .filter(|_| change.action == Action::Add && change.before.is_none())
    {
        patch.push(object! { op: "add", path: "", value: manifest(added) });
    }
    let head = Record::new()
        .with("action", change.action.name())
        .about(Some(change.key.subject()));
    head.with("predecessor", change.predecessor().map(|key| &key.name))
        .with_all("fields", fields)
        .with("patch", patch)
}

fn consequence(consequence: &Consequence) -> Record {
    let of_type = |name: &str| Record::new().with("type", name);
    let footprint =
        |each: &Footprint| object! { cpu: each.cpu(), memory: each.memory(), pods: each.pods };
    match consequence {
        Consequence::NewRevision {
            name,
            predecessor,
            causes,
        } => {
            let cause = |Cause {
                             path,
                             before,
                             after,
                             place,
                         }: &Cause| {
                Record::new()
                    .with("path", path.to_string())
                    .with("before", before)
                    .with("after", after)
                    .at(place.as_ref())
            };
            of_type("newRevision")
                .with("revision", name)
                .with("predecessor", predecessor.as_ref())
                .with_all("causes", causes.iter().map(cause))
        }
        Consequence::NoNewRevision => of_type("noNewRevision"),
        Consequence::Restart { revisions } => of_type("restart").with("revisions", revisions),
        Consequence::Traffic {
            host,
            before,
            after,
            rollout,
            unknown,
        } => of_type("traffic")
            .with("host", Some(host).filter(|host| !host.is_empty()))
            .with("before", shares(before))
            .with("after", shares(after))
            .with("rolloutSeconds", rollout.as_ref().map(|pace| pace.seconds))
            .with(
                "stepPercent",
                rollout.as_ref().map(|pace| pace.step_percent),
            )
            .with("unknownRevisions", unknown),
        Consequence::Url {
            url,
            is_gained,
            is_public,
            was_private,
        } => of_type(if *is_gained { "urlGained" } else { "urlLost" })
            .with("url", url)
            .with("public", is_public)
            .with("becomesPublic", *is_gained && *is_public && *was_private),
        Consequence::Target {
            before,
            after,
            is_private,
        } => of_type("target")
            .with("before", before.as_ref())
            .with("after", after)
            .with("becomesPublic", is_private),
        Consequence::MinPods {
            before,
            after,
            during_rollout,
            uncounted,
        } => of_type("minPods")
            .with("before", footprint(before))
            .with("after", footprint(after))
            .with("duringRollout", during_rollout.as_ref().map(footprint))
            .with("uncountedRevisions", uncounted),
    }
}

fn shares(shares: &[Share]) -> Value {
    shares
        .iter()
        .map(|share| object! { percent: share.percent, revisionName: &share.revision_name })
        .collect()
}

pub fn rollouts(timelines: &[Timeline]) -> Record {
    let rollout = |timeline: &Timeline| {
        let steps = timeline.steps.iter().map(|(seconds, split)| {
            Record::new()
                .with("afterSeconds", seconds)
                .with("revisions", shares(split))
        });
        let names: [(_, &Text); 4] = [
            ("namespace", &timeline.route.namespace),
            ("route", &timeline.route.name),
            ("configuration", &timeline.configuration),
            ("tag", &timeline.tag),
        ];
        names
            .into_iter()
            .fold(Record::new(), |record, (key, name)| record.with(key, name))
            .with_all("steps", steps)
            .within(timeline.environment.as_ref())
    };
    Record::new().with_all("rollouts", timelines.iter().map(rollout))
}
