//! Gradual rollouts: moves from the split in a Route's Ingress towards the split that the Route asks for.

use super::traffic::Traffic;
use crate::api::conditions::{Conditions, INGRESS_READY};
use crate::api::keys::{self, networking::ROLLOUT};
use crate::api::networking::{Ingress, IngressSpec};
use crate::api::rollout::{Crash, Rollout};
use crate::api::serving::Route;
use crate::controllers::context::{Context, Outcome};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::Key;
use crate::settings::Settings;
use crate::value::FieldPath;

/// Mirrors `reconcileRollout`.
pub(super) fn effective(
    context: &mut Context,
    route: &Route,
    traffic: &Traffic,
    ingress: &Key,
    conditions: &Conditions,
) -> Outcome<Rollout> {
    let goal = traffic.rollout();
    let seconds = duration_seconds(route, context.settings);
    if seconds <= 0 {
        return Ok(goal);
    }
    let Some(ingress) = context.get::<IngressSpec>(ingress) else {
        return Ok(goal);
    };
    let mut previous = stored(context, route, &ingress);
    let clock = context.world.clock;
    let has_just_become_ready =
        ingress.ready().is_true() && !conditions.get(INGRESS_READY).is_true();
    if has_just_become_ready {
        previous.observe_ready(clock.now, seconds as f64);
    }
    goal.step(&previous, clock)
        .map_err(|crash| context.fail(crash_error(&crash)))
}

/// How long a Route takes to move to a new Revision. Zero for at once.
fn duration_seconds(route: &Route, settings: &Settings) -> i64 {
    match keys::ROLLOUT_DURATION.duration(&route.metadata.annotations) {
        Some(own) if own.seconds() != 0 => own.seconds(),
        _ => settings.network.rollout_seconds,
    }
}

/// The rollout in an Ingress's annotation. Knative ignores one that it cannot parse.
fn stored(context: &mut Context, route: &Route, ingress: &Ingress) -> Rollout {
    let why = match Rollout::parse(ingress.metadata.annotation(ROLLOUT)) {
        Ok(rollout) => return rollout,
        Err(why) => why,
    };
    let message = format!(
        "Knative ignores the rollout annotation of the {} in `{}`, as {why}",
        ingress.key(),
        route.metadata.namespace
    );
    let mut warning = Diagnostic::warning(Code::CorruptRollout, message)
        .help("all traffic moves at once; Knative then rewrites the annotation");
    warning.subject = Some(route.key().subject());
    context.effects.assumptions.push(warning);
    Rollout::default()
}

fn crash_error(crash: &Crash) -> Diagnostic {
    let message = format!(
        "cutting the share of {} from {}% to {}% in the middle of its rollout crashes Knative's controller",
        quote(&crash.configuration),
        crash.from,
        crash.to
    );
    Diagnostic::error(Code::RolloutCrash, message)
        .on(FieldPath::of(&["spec", "traffic"]))
        .help("let the rollout finish first; `knplan rollout` shows the time that remains")
}
