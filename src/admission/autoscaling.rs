//! The values of the autoscaler's annotations. Mirrors `autoscaling.ValidateAnnotations`.

use super::annotations::{duration, refuse};
use super::gates;
use crate::api::keys::Annotation;
use crate::api::keys::autoscaling::*;
use crate::diagnostic::{Code, Diagnostics};
use crate::go::strconv::parse_float;
use crate::kube::duration::Duration;
use crate::settings::{Autoscaler, Settings};
use crate::value::{Field, Map};

const HOUR: Duration = Duration::from_secs(3600);

/// The annotations that hold a number, each with its least and its greatest value, and those in words.
const NUMBERS: [(Annotation, f64, f64, &str); 5] = [
    (
        PANIC_WINDOW,
        1.0,
        100.0,
        "a number from 1 to 100, without `%`",
    ),
    (
        PANIC_THRESHOLD,
        110.0,
        1000.0,
        "a number from 110 to 1000, without `%`",
    ),
    (
        UTILIZATION,
        1.0,
        100.0,
        "a number from 1 to 100, without `%`",
    ),
    (TARGET, 0.01, f64::INFINITY, "a plain number, 0.01 or more"),
    (
        BURST_CAPACITY,
        0.0,
        f64::INFINITY,
        "a number, 0 or more, or -1 for no limit",
    ),
];

/// The class of a Revision with these annotations. If the cluster's default is unknown, it is assumed to fit the metric.
pub(crate) fn class_of<'a>(annotations: &'a Map, settings: &'a Settings) -> &'a str {
    if let Some(own) = CLASS.get(annotations) {
        return own;
    }
    if settings.features.assume_open && matches!(METRIC.get(annotations), Some("cpu" | "memory")) {
        return HPA;
    }
    &settings.autoscaler.class
}

pub(super) fn validate(annotations: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    if !annotations.map().keys().any(|key| key.starts_with(PREFIX)) {
        return;
    }
    class(annotations, diagnostics);
    metric(annotations, settings, diagnostics);
    algorithm(annotations, diagnostics);
    scale_bounds(annotations, &settings.autoscaler, diagnostics);
    initial_scale(annotations, settings, diagnostics);
    numbers(annotations, diagnostics);
    durations(annotations, diagnostics);
}

fn class(annotations: Field, diagnostics: &mut Diagnostics) {
    // A class under any other domain is somebody's own autoscaler.
    if let Some(class) = CLASS.field(annotations)
        && class.str().ends_with(".knative.dev")
        && !matches!(class.str(), KPA | HPA)
    {
        refuse(class, format!("use `{KPA}` or `{HPA}`"), diagnostics);
    }
}

fn metric(annotations: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    let Some(metric) = METRIC.field(annotations) else {
        return;
    };
    let class = class_of(annotations.map(), settings);
    if CLASS.field(annotations).is_none() && class != settings.autoscaler.class {
        let message = format!(
            "Knative refuses the metric `{}` without `{}: {HPA}`, unless that is the cluster's `pod-autoscaler-class`",
            metric.str(),
            CLASS.key()
        );
        gates::assume_set("pod-autoscaler-class", metric, message, diagnostics);
    }
    let help = match (class, metric.str()) {
        (KPA, "concurrency" | "rps") => return,
        (KPA, _) => format!(
            "use `concurrency` or `rps`; any other metric needs `{}: {HPA}`",
            CLASS.key()
        ),
        (HPA, "") => "use `cpu`, `memory`, or the name of a custom metric".into(),
        _ => return,
    };
    refuse(metric, help, diagnostics);
}

/// Knative checks this only if the class is written out, even where it is the default.
fn algorithm(annotations: Field, diagnostics: &mut Diagnostics) {
    let known = ["", "linear", "weighted-exponential", "weightedExponential"];
    if CLASS.get(annotations.map()) == Some(KPA)
        && let Some(algorithm) = ALGORITHM.field(annotations)
        && !known.contains(&algorithm.str())
    {
        refuse(
            algorithm,
            "use `linear` or `weighted-exponential`",
            diagnostics,
        );
    }
}

fn scale_bounds(annotations: Field, settings: &Autoscaler, diagnostics: &mut Diagnostics) {
    let min = pod_count(MIN_SCALE, 0, annotations, diagnostics).map_or(0, |(_, min)| min);
    let max = pod_count(MAX_SCALE, 0, annotations, diagnostics);
    let activation = pod_count(ACTIVATION_SCALE, 2, annotations, diagnostics);

    // A maximum of zero stands for no limit.
    if let Some((field, max)) = max {
        if max != 0 && max < min {
            let message = format!("the maximum scale, {max}, is below the minimum, {min}");
            let help = "raise `max-scale` or lower `min-scale`";
            diagnostics.error(Code::Conflict, field, message, help);
            diagnostics.reported_as(annotations.path().key(MAX_SCALE.key()));
        }
        let limit = settings.max_scale_limit;
        if limit != 0 && !(1..=limit).contains(&max) {
            let help =
                format!("use 1 to {limit}, which is `max-scale-limit` in `config-autoscaler`");
            refuse(field, help, diagnostics);
        }
    }
    if let Some((field, activation)) = activation {
        let is_above_max = max.is_some_and(|(_, max)| max != 0 && activation > max);
        if activation < min || is_above_max {
            refuse(
                field,
                "use a number from `min-scale` to `max-scale`",
                diagnostics,
            );
        }
    }
}

/// An annotation's field and its number. None if it is absent, or is bad and has been reported.
fn pod_count<'a>(
    annotation: Annotation,
    min: i32,
    annotations: Field<'a>,
    diagnostics: &mut Diagnostics,
) -> Option<(Field<'a>, i64)> {
    let field = annotation.field(annotations)?;
    match field.str().parse::<i32>() {
        Ok(count) if count >= min => Some((field, count.into())),
        _ => {
            refuse(
                field,
                format!("use a whole number, {min} or more"),
                diagnostics,
            );
            None
        }
    }
}

fn initial_scale(annotations: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    let Some(field) = INITIAL_SCALE.field(annotations) else {
        return;
    };
    let help = match field.str().parse::<i64>() {
        Ok(1..) => return,
        Ok(0) if settings.autoscaler.allow_zero_initial_scale => return,
        Ok(0) if settings.features.assume_open => {
            let message =
                "an initial scale of 0 needs `allow-zero-initial-scale`, which is off by default";
            gates::assume_set("allow-zero-initial-scale", field, message, diagnostics);
            return;
        }
        Ok(0) => {
            "use 1 or more, or set `allow-zero-initial-scale: \"true\"` in `config-autoscaler`"
        }
        _ => "use a whole number, 1 or more",
    };
    refuse(field, help, diagnostics);
}

fn numbers(annotations: Field, diagnostics: &mut Diagnostics) {
    for (annotation, min, max, wanted) in NUMBERS {
        let Some(field) = annotation.field(annotations) else {
            continue;
        };
        let fits = |number: f64| {
            let is_unlimited = annotation.key() == BURST_CAPACITY.key() && number == -1.0;
            // Knative only asks whether a number is outside its range, which NaN never is.
            number.is_nan() || (min..=max).contains(&number) || is_unlimited
        };
        if !parse_float(field.str()).is_some_and(fits) {
            refuse(field, format!("use {wanted}"), diagnostics);
        }
    }
}

fn durations(annotations: Field, diagnostics: &mut Diagnostics) {
    let is_retention = |time: Duration| time.nanos >= 0 && time <= HOUR;
    let is_delay = |time: Duration| is_retention(time) && time.is_whole_seconds();
    let is_window = |time: Duration| is_delay(time) && time.seconds() >= 6;

    let window = WINDOW.field(annotations);
    duration(
        window,
        "whole seconds from `6s` to `1h`",
        is_window,
        diagnostics,
    );
    let delay = SCALE_DOWN_DELAY.field(annotations);
    duration(
        delay,
        "whole seconds from `0s` to `1h`",
        is_delay,
        diagnostics,
    );
    let retention = POD_RETENTION.field(annotations);
    duration(
        retention,
        "a duration from `0s` to `1h`",
        is_retention,
        diagnostics,
    );
}
