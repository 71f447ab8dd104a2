//! The rollout annotation of an Ingress: how each Configuration's share is split between its Revisions, and when that
//! next changes. Mirrors Knative's `route/traffic/rollout.go`, quirks included, since they move real traffic.

use serde::{Deserialize, Serialize};

use super::codec::is_zero;
use crate::value::{Text, go_json};

const NANOS_PER_SECOND: f64 = 1e9;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rollout {
    /// Sorted by tag, then by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub configurations: Vec<ConfigurationRollout>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigurationRollout {
    pub configuration_name: Text,
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub tag: Text,
    pub percent: i64,
    /// Oldest first. The last is the one being rolled out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<Share>,
    pub step_params: StepParams,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Share {
    pub revision_name: Text,
    pub percent: i64,
}

/// Times and durations are in nanoseconds. Zero stands for not set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StepParams {
    #[serde(rename = "starttime", skip_serializing_if = "is_zero")]
    pub start_time: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub next_step_time: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub step_duration: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub step_size: i64,
}

/// The current time, and whether rollout steps that are due should be taken.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// Nanoseconds since 1970.
    pub now: i64,
    /// False if the user did not give a time with `--now`.
    pub runs: bool,
}

/// A change on which Knative's controller panics: a share shrinks by all that its oldest Revision holds.
#[derive(Debug, PartialEq)]
pub struct Crash {
    pub configuration: Text,
    pub from: i64,
    pub to: i64,
}

impl Rollout {
    /// Mirrors `deserializeRollout`. The error says why the controller ignores the annotation.
    pub fn parse(annotation: &str) -> Result<Self, &'static str> {
        if annotation.is_empty() {
            return Ok(Self::default());
        }
        let rollout: Self =
            serde_json::from_str(annotation).map_err(|_| "it is not the JSON of a rollout")?;
        if rollout.is_valid() {
            Ok(rollout)
        } else {
            Err("its percentages do not add up")
        }
    }

    pub fn to_annotation(&self) -> String {
        go_json(self)
    }

    pub fn is_valid(&self) -> bool {
        self.configurations.iter().all(|each| {
            each.percent <= 100
                && (0..=each.percent).contains(&each.step_params.step_size)
                && each
                    .revisions
                    .iter()
                    .fold(0i64, |sum, share| sum.wrapping_add(share.percent))
                    == each.percent
        })
    }

    pub(crate) fn is_done(&self) -> bool {
        !self
            .configurations
            .iter()
            .any(ConfigurationRollout::is_running)
    }

    pub(crate) fn for_tag<'a>(
        &'a self,
        tag: &'a str,
    ) -> impl Iterator<Item = &'a ConfigurationRollout> {
        let first = self
            .configurations
            .partition_point(|each| each.tag.as_str() < tag);
        self.configurations[first..]
            .iter()
            .take_while(move |each| each.tag == tag)
    }

    pub(crate) fn sort(&mut self) {
        self.configurations
            .sort_by(|a, b| (&a.tag, &a.configuration_name).cmp(&(&b.tag, &b.configuration_name)));
    }

    /// Sets the step size and step duration of the rollouts that have none yet, from how long the Ingress took to
    /// become ready after their first step.
    pub fn observe_ready(&mut self, now: i64, duration_seconds: f64) {
        for each in &mut self.configurations {
            let params = &mut each.step_params;
            if params.step_duration != 0 || params.start_time <= 0 {
                continue;
            }
            let first_step = (now.wrapping_sub(params.start_time) as f64 / NANOS_PER_SECOND)
                .ceil()
                .max(1.0);
            let seconds_left = (duration_seconds - first_step).max(1.0);
            let percent_left = each.percent.wrapping_sub(1) as f64;
            let steps = (seconds_left / first_step).max(1.0).min(percent_left);
            let step_duration = seconds_left / steps * NANOS_PER_SECOND;
            params.step_size = go_int((percent_left / steps).round());
            params.step_duration = go_int(step_duration);
            params.next_step_time = go_int(now as f64 + step_duration);
        }
    }

    /// Combines the traffic that a Route now asks for, which is `self`, with the rollout that was under way.
    pub fn step(mut self, previous: &Self, clock: Clock) -> Result<Self, Crash> {
        if previous.configurations.is_empty() {
            return Ok(self);
        }
        let mut previous = previous.clone();
        // Stable, and by tag alone: within a tag the controller takes the names to be sorted.
        previous.configurations.sort_by(|a, b| a.tag.cmp(&b.tag));
        let mut stepped = Vec::new();
        for goals in self.configurations.chunk_by(|a, b| a.tag == b.tag) {
            let mut earlier = previous.for_tag(&goals[0].tag).peekable();
            if earlier.peek().is_none() {
                stepped.push(goals[0].clone());
                continue;
            }
            for goal in goals {
                while earlier
                    .next_if(|old| old.configuration_name < goal.configuration_name)
                    .is_some()
                {}
                let is_past_the_end = earlier.peek().is_none();
                match earlier.next_if(|old| old.configuration_name == goal.configuration_name) {
                    Some(old) if goal.percent > 1 => {
                        stepped.push(goal.clone().continue_from(old.clone(), clock)?)
                    }
                    None if is_past_the_end => stepped.push(goal.clone()),
                    _ => stepped.extend((goal.percent != 0).then(|| goal.clone())),
                }
            }
        }
        self.configurations = stepped;
        self.sort();
        Ok(self)
    }

    /// Takes every step that fell due before `now`, each at its own time, as a running controller would have.
    pub fn catch_up(&mut self, now: i64) {
        for each in &mut self.configurations {
            if let Some((_, last)) = each.future().take_while(|(time, _)| *time < now).last() {
                *each = last;
            }
        }
    }
}

impl ConfigurationRollout {
    pub(crate) fn is_running(&self) -> bool {
        self.revisions.len() > 1
    }

    /// The remaining steps, each with its time. Empty until the step size is set.
    pub fn future(&self) -> impl Iterator<Item = (i64, Self)> + use<> {
        let next = |(_, now): &(i64, Self)| {
            let (mut next, time) = (now.clone(), now.step_params.next_step_time);
            (now.is_running() && now.step_params.step_size > 0).then(|| {
                next.advance(time);
                (time, next)
            })
        };
        // Each step moves at least one percent. The limit is for an annotation with negative shares.
        std::iter::successors(Some((0, self.clone())), next)
            .skip(1)
            .take(100)
    }

    /// Mirrors `stepConfig`.
    fn continue_from(mut self, mut old: Self, clock: Clock) -> Result<Self, Crash> {
        let count = old.revisions.len();
        old.resize(self.percent);
        let (Some(goal), Some(_)) = (self.revisions.first().cloned(), old.revisions.first()) else {
            return Ok(self);
        };
        // Upstream looks at the last of as many Revisions as there were before the resize.
        let Some(newest) = old.revisions.get(count - 1) else {
            return Err(Crash {
                configuration: self.configuration_name,
                from: old.percent,
                to: self.percent,
            });
        };
        if newest.revision_name != goal.revision_name {
            if let Some(donor) = old.revisions.iter_mut().rfind(|share| share.percent > 0) {
                donor.percent -= 1;
            }
            self.revisions = old
                .revisions
                .into_iter()
                .filter(|share| share.percent != 0)
                .chain([Share { percent: 1, ..goal }])
                .collect();
            self.step_params.start_time = clock.now;
        } else if old.is_running() {
            (self.revisions, self.step_params) = (old.revisions, old.step_params);
            if clock.runs
                && self.step_params.step_size > 0
                && clock.now >= self.step_params.next_step_time
            {
                self.advance(clock.now);
            }
        }
        Ok(self)
    }

    /// Mirrors `adjustPercentage`: an increase goes to the newest Revision, and a decrease is taken from the oldest
    /// ones.
    fn resize(&mut self, percent: i64) {
        let mut loss = self.percent.saturating_sub(percent);
        if let Some(newest) = self.revisions.last_mut().filter(|_| loss < 0) {
            newest.percent = newest.percent.saturating_sub(loss);
        }
        self.revisions.retain_mut(|share| {
            let is_used_up = loss > 0 && share.percent <= loss;
            let taken = if is_used_up {
                share.percent
            } else {
                loss.max(0)
            };
            (share.percent, loss) = (
                share.percent.saturating_sub(taken),
                loss.saturating_sub(taken),
            );
            !is_used_up
        });
    }

    /// Mirrors `stepRevisions`: one step's worth moves to the newest Revision, from those just before it.
    fn advance(&mut self, now: i64) {
        let Some(mut newest) = self.revisions.pop() else {
            return;
        };
        let mut wanted = self.step_params.step_size;
        while let Some(donor) = self.revisions.last_mut().filter(|_| wanted > 0) {
            if donor.percent > wanted {
                donor.percent -= wanted;
                break;
            }
            wanted = wanted.saturating_sub(donor.percent);
            self.revisions.pop();
        }
        newest.percent = newest
            .percent
            .saturating_add(self.step_params.step_size)
            .min(self.percent);
        self.revisions.push(newest);
        self.step_params.next_step_time = now.wrapping_add(self.step_params.step_duration);
        if !self.is_running() {
            self.step_params = StepParams::default();
        }
    }
}

/// A float as Go on amd64 converts it: what does not fit becomes the least integer.
fn go_int(float: f64) -> i64 {
    if float.abs() < i64::MAX as f64 {
        float as i64
    } else {
        i64::MIN
    }
}
