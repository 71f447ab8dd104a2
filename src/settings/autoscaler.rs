//! `config-autoscaler`.

use super::reader::{Number, Reader};
use crate::api::keys::{Annotation, autoscaling};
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
        let initial = pod_count(reader, "initial-scale", 1);
        let min = pod_count(reader, "min-scale", 0);
        let max = pod_count(reader, "max-scale", 0);
        let limit = pod_count(reader, "max-scale-limit", 0);
        let allow_zero_initial_scale = reader.flag(&["allow-zero-initial-scale"]).unwrap_or(false);
        if initial.value == 0 && !allow_zero_initial_scale {
            let help = "also set `allow-zero-initial-scale: \"true\"`";
            reader.conflict(initial.key, "allow-zero-initial-scale", "cannot be 0", help);
        }
        if max.value > 0 {
            reader.require_order(min, max);
        }
        if limit.value > 0 {
            reader.require_order(max, limit);
            if max.value == 0 {
                let help = "set `max-scale`, which is otherwise unlimited";
                reader.conflict(
                    limit.key,
                    max.key,
                    "requires `max-scale` to be set too",
                    help,
                );
            }
        }
        check_unused_keys(reader);

        let class = reader.text(&["pod-autoscaler-class"]);
        let scale_to_zero = reader.flag(&["enable-scale-to-zero"]).unwrap_or(true);
        check_scale_to_zero_periods(reader, scale_to_zero);
        let burst_capacity = reader.float(
            "target-burst-capacity",
            "0 or more, or -1 for no limit",
            |capacity| capacity >= 0.0 || capacity == -1.0,
        );
        let stable_window = reader.duration(
            &["stable-window"],
            "whole seconds from `6s` to `1h`",
            |window| window.is_whole_seconds() && (6..=3600).contains(&window.seconds()),
        );
        let panic_window = reader.float(
            "panic-window-percentage",
            "a number from 1 to 100",
            |percent| (1.0..=100.0).contains(&percent),
        );
        Self {
            class: class.unwrap_or(autoscaling::KPA.into()),
            scale_to_zero,
            allow_zero_initial_scale,
            initial_scale: initial.value,
            min_scale: min.value,
            max_scale: max.value,
            max_scale_limit: limit.value,
            target_burst_capacity: burst_capacity.unwrap_or(211.0),
            stable_window: stable_window.unwrap_or(Duration::from_secs(60)),
            panic_window_percentage: panic_window.unwrap_or(10.0),
        }
    }

    pub(crate) fn has_another_minimum_than(&self, other: &Self) -> bool {
        self.min_scale != other.min_scale || self.scale_to_zero != other.scale_to_zero
    }

    /// Mirrors `ScaleBounds`: the minimum and maximum scale of a Revision. An unreachable one has no minimum.
    pub(crate) fn bounds(&self, annotations: &Map, reachable: bool) -> (i64, i64) {
        let annotated = |annotation: Annotation| {
            let count: i32 = annotation.get(annotations)?.parse().ok()?;
            Some(i64::from(count))
        };
        let max = annotated(autoscaling::MAX_SCALE).unwrap_or(self.max_scale);
        if !reachable {
            return (0, max);
        }
        let min = annotated(autoscaling::MIN_SCALE).unwrap_or(self.min_scale);
        (min, max)
    }
}

fn pod_count(reader: &mut Reader, key: &'static str, default: i64) -> Number {
    let parse = |text: &str| text.parse::<i32>().ok().filter(|count| *count >= 0);
    let count = reader.parsed(&[key], "a whole number, 0 or more", parse);
    let value = count.map_or(default, i64::from);
    Number { key, value }
}

/// These keys affect no object, but a bad value makes Knative refuse the whole ConfigMap.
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
    // Knative takes a percentage of 1 or less to be a fraction already.
    let fraction = match percent {
        Some(percent) if percent > 1.0 => percent / 100.0,
        Some(fraction) => fraction,
        None => 0.7,
    };
    reader.float(
        "container-concurrency-target-default",
        "a number that is still 0.01 or more after `container-concurrency-target-percentage` is applied",
        |target| target * fraction >= 0.01,
    );
    reader.duration(
        &["scale-down-delay"],
        "whole seconds, such as `30s`",
        |delay| delay.nanos >= 0 && delay.is_whole_seconds(),
    );
}

/// The two periods for which the last pod is kept before scaling to zero. They affect no object either.
fn check_scale_to_zero_periods(reader: &mut Reader, scale_to_zero: bool) {
    // The key, a good value, the least in nanoseconds, and the default in seconds.
    for (key, wanted, min, default) in [
        (
            "scale-to-zero-grace-period",
            "a duration above zero, such as `30s`",
            1,
            30,
        ),
        (
            "scale-to-zero-pod-retention-period",
            "a duration, such as `30s`",
            0,
            0,
        ),
    ] {
        let period = reader.duration(&[key], wanted, |period| period.nanos >= min);
        if !scale_to_zero && period.is_some_and(|period| period.seconds() != default) {
            let help = "remove it, or turn scale to zero on";
            reader.ignored(key, "is overruled by `enable-scale-to-zero`", help);
        }
    }
}
