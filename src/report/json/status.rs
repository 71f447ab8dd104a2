//! The JSON output of `status`.

use super::{Fields, diagnostic, each, fields, if_any, if_some, subject};
use crate::diagnostic::Diagnostic;
use crate::status::{CONFIG_CURRENT, ClusterStatus, Progress, Verdict};

pub(crate) fn status(status: &ClusterStatus, diagnostics: &[Diagnostic]) -> Fields {
    fields! {
        state: status.state().name(),
        objects: each(status.verdicts.values(), verdict),
        diagnostics: each(diagnostics, diagnostic),
    }
}

fn verdict(verdict: &Verdict) -> Fields {
    let version_sum = verdict.resource_version_sum;
    fields! {
        ..subject(Some(&verdict.id.subject(verdict.api_version.clone()))),
        state: verdict.state.name(),
        counts: verdict.counts,
        summary: &verdict.summary,
        conditions: each(verdict.conditions.iter(), |(name, condition)| fields! {
            type: name,
            status: condition.truth.name(),
            reason: condition.reason,
            message: condition.message,
            ..if_some("resourceVersionSum", version_sum.filter(|_| name == CONFIG_CURRENT)),
        }),
        ..if_any("details", verdict.details.clone()),
        ..if_any("traffic", each(&verdict.traffic, |traffic| fields! {
            percent: traffic.percent,
            route: &traffic.route,
            tags: &traffic.tags,
        })),
        ..if_any("rollouts", each(&verdict.rollouts, rollout)),
        ..if_some("resourceVersionSum", version_sum),
        ..if_some("scaleUp", verdict.scale_up.map(|it| fields! { from: it.from, to: it.to })),
    }
}

fn rollout(progress: &Progress) -> Fields {
    fields! {
        goalPercent: progress.goal,
        percent: progress.percent,
        revisionName: &progress.revision,
        ..if_some("secondsLeft", progress.left.map(|left| left.seconds)),
        ..if_some("stepsLeft", progress.left.map(|left| left.steps)),
        tag: &progress.tag,
    }
}
