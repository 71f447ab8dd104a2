//! Gradual rollouts: the split that a Route asks for, held back by the one that its Ingress has.

use crate::api::conditions::{Condition, INGRESS_READY, Status};
use crate::api::keys::{self, networking::ROLLOUT};
use crate::api::rollout::{Crash, Rollout};
use crate::controllers::context::{Context, Outcome};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::Object;
use crate::kube::duration::Duration;
use crate::settings::Settings;
use crate::value::FieldPath;

/// How long a Route takes to move to a new Revision. Zero for at once.
pub fn rollout_seconds(route: &Object, settings: &Settings) -> i64 {
    let own = keys::ROLLOUT_DURATION
        .get(route.annotations())
        .and_then(Duration::parse)
        .map(Duration::seconds);
    own.filter(|seconds| *seconds != 0)
        .unwrap_or(settings.network.rollout_seconds)
}

/// Mirrors `reconcileRollout`.
pub(super) fn effective(
    context: &mut Context,
    route: &Object,
    goal: Rollout,
    ingress: Option<&Object>,
    status: &Status,
) -> Outcome<Rollout> {
    let seconds = rollout_seconds(route, context.settings);
    let Some(ingress) = ingress.filter(|_| seconds > 0) else {
        return Ok(goal);
    };
    let mut previous = Rollout::parse(ingress.annotations()[ROLLOUT].str()).unwrap_or_else(|why| {
        let message = format!(
            "Knative ignores the rollout annotation of the {} in `{}`, as {why}",
            ingress.key,
            route.namespace()
        );
        let mut warning = Diagnostic::warning(Code::CorruptRollout, message)
            .help("all traffic moves at once; Knative writes the annotation afresh");
        warning.subject = Some(route.key.subject());
        context.assumptions.push(warning);
        Rollout::default()
    });
    let clock = context.world.clock;
    if Condition::ready(ingress).is_true() && !status.condition(INGRESS_READY).is_true() {
        previous.observe_ready(clock.now, seconds as f64);
    }
    goal.step(&previous, clock).map_err(|Crash { configuration, from, to }| {
        let message = format!(
            "cutting the share of {} from {from}% to {to}% in the middle of its rollout crashes Knative's controller",
            quote(&configuration)
        );
        let finding = Diagnostic::error(Code::RolloutCrash, message).on(FieldPath::of(&["spec", "traffic"]));
        context.fail(finding.help("let the rollout finish first; `knplan rollout` shows how long it has to go"))
    })
}
