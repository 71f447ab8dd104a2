//! The JSON output of `status`. Fields may be added, and are never removed or renamed.

use serde::Serialize;

use super::json::{self, DiagnosticJson, ObjectJson};
use crate::diagnostic::Diagnostic;
use crate::status::{CONFIG_CURRENT, ClusterStatus, Progress, ScaleUp, Traffic, Verdict};
use crate::value::Text;

#[derive(Serialize)]
pub(crate) struct StatusReport<'a> {
    state: &'static str,
    objects: Vec<VerdictJson<'a>>,
    diagnostics: Vec<DiagnosticJson>,
}

pub(crate) fn cluster_status<'a>(
    cluster_status: &'a ClusterStatus,
    diagnostics: &[Diagnostic],
) -> StatusReport<'a> {
    StatusReport {
        state: cluster_status.state().name(),
        objects: cluster_status
            .verdicts
            .values()
            .map(VerdictJson::from)
            .collect(),
        diagnostics: json::diagnostics(diagnostics),
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct VerdictJson<'a> {
    #[serde(flatten)]
    object: ObjectJson,
    state: &'static str,
    counts: bool,
    summary: &'a str,
    conditions: Vec<ConditionJson<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    details: &'a [String],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    traffic: Vec<TrafficJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rollouts: Vec<RolloutJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_version_sum: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scale_up: Option<ScaleUpJson>,
}

impl<'a> From<&'a Verdict> for VerdictJson<'a> {
    fn from(verdict: &'a Verdict) -> Self {
        Self {
            object: verdict.id.subject(verdict.api_version.clone()).into(),
            state: verdict.state.name(),
            counts: verdict.counts,
            summary: &verdict.summary,
            conditions: conditions(verdict),
            details: &verdict.details,
            traffic: verdict.traffic.iter().map(TrafficJson::from).collect(),
            rollouts: verdict.rollouts.iter().map(RolloutJson::from).collect(),
            resource_version_sum: verdict.resource_version_sum,
            scale_up: verdict.scale_up.map(ScaleUpJson::from),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ConditionJson<'a> {
    r#type: &'a str,
    status: &'static str,
    reason: &'a str,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_version_sum: Option<i64>,
}

fn conditions(verdict: &Verdict) -> Vec<ConditionJson<'_>> {
    let mut conditions = Vec::new();
    for (name, condition) in verdict.conditions.iter() {
        conditions.push(ConditionJson {
            r#type: name,
            status: condition.truth.name(),
            reason: condition.reason,
            message: condition.message,
            resource_version_sum: match name {
                CONFIG_CURRENT => verdict.resource_version_sum,
                _ => None,
            },
        });
    }
    conditions
}

#[derive(Serialize)]
struct TrafficJson<'a> {
    percent: i64,
    route: &'a str,
    tags: &'a [Text],
}

impl<'a> From<&'a Traffic> for TrafficJson<'a> {
    fn from(traffic: &'a Traffic) -> Self {
        Self {
            percent: traffic.percent,
            route: &traffic.route,
            tags: &traffic.tags,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RolloutJson<'a> {
    goal_percent: i64,
    percent: i64,
    revision_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds_left: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps_left: Option<usize>,
    tag: &'a str,
}

impl<'a> From<&'a Progress> for RolloutJson<'a> {
    fn from(progress: &'a Progress) -> Self {
        Self {
            goal_percent: progress.goal,
            percent: progress.percent,
            revision_name: &progress.revision,
            seconds_left: progress.left.map(|left| left.seconds),
            steps_left: progress.left.map(|left| left.steps),
            tag: &progress.tag,
        }
    }
}

#[derive(Serialize)]
struct ScaleUpJson {
    from: i64,
    to: i64,
}

impl From<ScaleUp> for ScaleUpJson {
    fn from(ScaleUp { from, to }: ScaleUp) -> Self {
        Self { from, to }
    }
}
