//! The steps that each rollout has ahead of it.

use super::traffic::running_rollouts;
use crate::api::rollout::{Clock, ConfigurationRollout, Share};
use crate::kube::{Key, Kind};
use crate::plan::Plan;
use crate::value::Text;

pub struct Timeline {
    pub environment: Option<String>,
    pub route: Key,
    pub configuration: Text,
    /// Empty for the Route's own host.
    pub tag: Text,
    /// Seconds from now, and the split from then on. The first is the present split.
    pub steps: Vec<(i64, Vec<Share>)>,
}

/// Of the rollouts that the plan starts or finds running.
pub fn timelines(plan: &Plan) -> Vec<Timeline> {
    let ingresses = plan
        .objects()
        .filter(|object| object.key.kind == Kind::Ingress);
    let of_ingress = |ingress: &crate::kube::Object| {
        let route = ingress
            .controller_key()
            .unwrap_or_else(|| ingress.key.namesake(Kind::Route));
        running_rollouts(ingress).into_iter().map(move |rollout| {
            let future = rollout
                .future()
                .map(|(time, step)| (seconds_until(time, &rollout, plan.clock), step.revisions));
            let steps = std::iter::once((0, rollout.revisions.clone()))
                .chain(future)
                .collect();
            Timeline {
                environment: plan.environment.clone(),
                route: route.clone(),
                configuration: rollout.configuration_name,
                tag: rollout.tag,
                steps,
            }
        })
    };
    ingresses.flat_map(of_ingress).collect()
}

pub(super) fn seconds_until(time: i64, rollout: &ConfigurationRollout, clock: Clock) -> i64 {
    // In a plan the Ingress is ready at once. Knative counts a second for that, out of the whole duration.
    let first_step = i64::from(rollout.step_params.start_time == clock.now);
    (time.saturating_sub(clock.now) as f64 / 1e9)
        .round()
        .max(0.0) as i64
        + first_step
}
