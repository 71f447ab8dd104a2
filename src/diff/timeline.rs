//! The steps that each rollout has ahead of it.

use crate::api::keys::networking::ROLLOUT;
use crate::api::rollout::{Clock, ConfigurationRollout, Rollout, Share};
use crate::kube::{Key, Kind, Object};
use crate::plan::Plan;
use crate::value::Text;

const NANOS_PER_SECOND: f64 = 1e9;

pub struct Timeline {
    pub environment: Option<String>,
    pub route: Key,
    pub configuration: Text,
    /// Empty for the Route's own host.
    pub tag: Text,
    /// Seconds from now, and the split from then on. The first is the present split.
    pub steps: Vec<(i64, Vec<Share>)>,
}

/// The timelines of the rollouts that the plan starts or finds running.
pub fn timelines(plan: &Plan) -> Vec<Timeline> {
    let mut timelines = Vec::new();
    for ingress in plan.objects() {
        if ingress.key.kind != Kind::Ingress {
            continue;
        }
        for rollout in running_rollouts(ingress) {
            timelines.push(timeline(plan, ingress, rollout));
        }
    }
    timelines
}

fn timeline(plan: &Plan, ingress: &Object, rollout: ConfigurationRollout) -> Timeline {
    let mut steps = vec![(0, rollout.revisions.clone())];
    for (time, step) in rollout.future() {
        steps.push((seconds_until(time, &rollout, plan.clock), step.revisions));
    }
    let owner = ingress.controller_key();
    Timeline {
        environment: plan.environment.clone(),
        route: owner.unwrap_or_else(|| ingress.key.with_kind(Kind::Route)),
        configuration: rollout.configuration_name,
        tag: rollout.tag,
        steps,
    }
}

pub(super) fn running_rollouts(ingress: &Object) -> Vec<ConfigurationRollout> {
    let rollout = Rollout::parse(ingress.annotations()[ROLLOUT].str()).unwrap_or_default();
    let mut configurations = rollout.configurations;
    configurations.retain(ConfigurationRollout::is_running);
    configurations
}

pub(super) fn seconds_until(time: i64, rollout: &ConfigurationRollout, clock: Clock) -> i64 {
    let seconds = time.saturating_sub(clock.now) as f64 / NANOS_PER_SECOND;
    let seconds = seconds.round().max(0.0) as i64;
    // In a plan the Ingress is ready at once. Knative counts that as one second of the rollout's duration.
    let starts_now = rollout.step_params.start_time == clock.now;
    seconds + i64::from(starts_now)
}
