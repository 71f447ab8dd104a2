//! The JSON output of `status`. Fields may be added, and are never removed or renamed.

use super::record::Record;
use crate::diagnostic::{Diagnostic, Subject};
use crate::status::{Survey, Verdict};
use crate::value::{Value, object};

pub fn survey(survey: &Survey, diagnostics: &[Diagnostic]) -> Record {
    Record::new()
        .with("state", survey.state().name())
        .with_all("objects", survey.verdicts.values().map(verdict))
        .with_diagnostics(diagnostics)
}

fn verdict(verdict: &Verdict) -> Record {
    let id = verdict.id.clone();
    let subject = Subject {
        api_version: verdict.api_version.clone(),
        kind: id.resource.name().into(),
        namespace: id.namespace,
        name: id.name,
    };
    let conditions = verdict.conditions().map(|(name, condition)| {
        let record = Record::new()
            .with("type", name)
            .with("status", condition.truth.name())
            .with("reason", condition.reason)
            .with("message", condition.message);
        with_any(
            record,
            "resourceVersionSum",
            verdict
                .resource_version_sum
                .filter(|_| name == "ConfigCurrent"),
        )
    });
    let traffic = verdict
        .traffic
        .iter()
        .map(|it| object! { percent: it.percent, route: &it.route, tags: it.tags.clone() });
    let rollouts = verdict.rollouts.iter().map(|it| {
        object! {
            goalPercent: it.goal,
            percent: it.percent,
            revisionName: &it.revision,
            secondsLeft: it.left.map(|(_, seconds)| seconds),
            stepsLeft: it.left.map(|(steps, _)| steps as i64),
            tag: &it.tag,
        }
    });
    let extras = [
        ("details", list(verdict.details.iter().map(Value::from))),
        ("traffic", list(traffic)),
        ("rollouts", list(rollouts)),
        (
            "resourceVersionSum",
            verdict.resource_version_sum.map(Value::from),
        ),
        (
            "scaleUp",
            verdict
                .scale_up
                .map(|(from, to)| object! { from: from, to: to }),
        ),
    ];
    let record = Record::new()
        .about(Some(subject))
        .with("state", verdict.state.name())
        .with("counts", verdict.counts)
        .with("summary", verdict.summary.as_str())
        .with_all("conditions", conditions);
    extras
        .into_iter()
        .fold(record, |record, (key, value)| with_any(record, key, value))
}

fn list(items: impl Iterator<Item = Value>) -> Option<Value> {
    Some(items.collect::<Value>()).filter(|list| !list.is_empty())
}

fn with_any(record: Record, key: &'static str, value: Option<impl Into<Value>>) -> Record {
    match value {
        Some(value) => record.with(key, value),
        None => record,
    }
}
