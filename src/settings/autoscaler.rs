//! `config-autoscaler`.

use super::reader::Reader;
use crate::api::keys::autoscaling;
use crate::kube::duration::Duration;
use crate::value::{Map, Text};

pub struct Autoscaler {
    pub class: Text,
    pub scale_to_zero: bool,
    pub allow_zero_initial_scale: bool,
    pub initial_scale: i64,
    pub min_scale: i64,
    /// Zero for no limit, as in `max_scale_limit`.
    pub max_scale: i64,
    pub max_scale_limit: i64,
    pub target_burst_capacity: f64,
    pub stable_window: Duration,
    pub panic_window_percentage: f64,
}

impl Autoscaler {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let mut scale = |key: &'static str, default: i64| {
            let count = reader.parsed(&[key], "a whole number, 0 or more", |text| {
                text.parse::<i32>().ok().filter(|count| *count >= 0)
            });
            (key, count.map_or(default, i64::from))
        };
        let (initial, min, max, limit) = (
            scale("initial-scale", 1),
            scale("min-scale", 0),
            scale("max-scale", 0),
            scale("max-scale-limit", 0),
        );
        let allow_zero_initial_scale = reader.flag(&["allow-zero-initial-scale"]).unwrap_or(false);
        if initial.1 == 0 && !allow_zero_initial_scale {
            reader.invalid(
                initial.0,
                "cannot be 0",
                "also set `allow-zero-initial-scale: \"true\"`",
            );
        }
        if max.1 > 0 {
            reader.require_order(min, max);
        }
        if limit.1 > 0 {
            reader.require_order(max, limit);
            if max.1 == 0 {
                reader.invalid(
                    limit.0,
                    "needs a `max-scale` beside it",
                    "set `max-scale`, which is otherwise unlimited",
                );
            }
        }
        check_unused_keys(reader);

        let is_window =
            |window: Duration| window.is_whole_seconds() && (6..=3600).contains(&window.seconds());
        let is_capacity = |capacity: f64| capacity >= 0.0 || capacity == -1.0;
        let is_percentage = |percent: f64| (1.0..=100.0).contains(&percent);
        Self {
            class: reader
                .text(&["pod-autoscaler-class"])
                .unwrap_or(autoscaling::KPA.into()),
            scale_to_zero: reader.flag(&["enable-scale-to-zero"]).unwrap_or(true),
            allow_zero_initial_scale,
            initial_scale: initial.1,
            min_scale: min.1,
            max_scale: max.1,
            max_scale_limit: limit.1,
            target_burst_capacity: reader
                .float(
                    "target-burst-capacity",
                    "0 or more, or -1 for no limit",
                    is_capacity,
                )
                .unwrap_or(211.0),
            stable_window: reader
                .duration(
                    &["stable-window"],
                    "whole seconds from `6s` to `1h`",
                    is_window,
                )
                .unwrap_or(Duration::from_secs(60)),
            panic_window_percentage: reader
                .float(
                    "panic-window-percentage",
                    "a number from 1 to 100",
                    is_percentage,
                )
                .unwrap_or(10.0),
        }
    }

    pub fn has_another_minimum_than(&self, other: &Self) -> bool {
        (self.min_scale, self.scale_to_zero) != (other.min_scale, other.scale_to_zero)
    }

    /// Mirrors `ScaleBounds`: the least and the most pods of a Revision. One that no Route reaches has no minimum.
    pub fn bounds(&self, annotations: &Map, reachable: bool) -> (i64, i64) {
        let annotated = |annotation: crate::api::keys::Annotation| {
            annotation
                .get(annotations)?
                .parse::<i32>()
                .ok()
                .map(i64::from)
        };
        let least = if reachable {
            annotated(autoscaling::MIN_SCALE).unwrap_or(self.min_scale)
        } else {
            0
        };
        (
            least,
            annotated(autoscaling::MAX_SCALE).unwrap_or(self.max_scale),
        )
    }
}

/// These reach no object, but a bad value makes Knative refuse the whole ConfigMap.
fn check_unused_keys(reader: &mut Reader) {
    reader.float("max-scale-up-rate", "a number above 1", |rate| rate > 1.0);
    reader.float("max-scale-down-rate", "a number above 1", |rate| rate > 1.0);
    reader.float("activator-capacity", "1 or more", |capacity| {
        capacity >= 1.0
    });
    reader.float("panic-threshold-percentage", "a number", |_| true);
    reader.float(
        "requests-per-second-target-default",
        "0.01 or more",
        |target| target >= 0.01,
    );
    let percent = reader.float(
        "container-concurrency-target-percentage",
        "a number above 0, up to 100",
        |percent| percent > 0.0 && percent <= 100.0,
    );
    let fraction = percent.map_or(0.7, |percent| {
        if percent > 1.0 {
            percent / 100.0
        } else {
            percent
        }
    });
    reader.float(
        "container-concurrency-target-default",
        "a number whose target percentage is 0.01 or more",
        |target| target * fraction >= 0.01,
    );
    reader.duration(
        &["scale-down-delay"],
        "whole seconds, such as `30s`",
        |delay| delay.nanos >= 0 && delay.is_whole_seconds(),
    );
    reader.duration(
        &["scale-to-zero-grace-period"],
        "a duration above zero, such as `30s`",
        |period| period.nanos > 0,
    );
    reader.duration(
        &["scale-to-zero-pod-retention-period"],
        "a duration, such as `30s`",
        |period| period.nanos >= 0,
    );
}
