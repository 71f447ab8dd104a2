//! The values of the autoscaler's annotations. Mirrors `autoscaling.ValidateAnnotations`.

use super::annotations::{duration, refuse};
use crate::api::keys::autoscaling::*;
use crate::diagnostic::{Code, Findings};
use crate::kube::duration::Duration;
use crate::kube::go::parse_float;
use crate::settings::Autoscaler;
use crate::value::{Field, FieldPath};

const HOUR: Duration = Duration::from_secs(3600);

pub(super) fn validate(annotations: Field, settings: &Autoscaler, findings: &mut Findings) {
    if !annotations.map().keys().any(|key| key.starts_with(PREFIX)) {
        return;
    }
    class_and_metric(annotations, settings, findings);
    scale_bounds(annotations, settings, findings);
    for (annotation, least, most, wanted) in [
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
    ] {
        let is_unlimited = |number: f64| annotation.key() == BURST_CAPACITY.key() && number == -1.0;
        // Knative only asks whether a number is outside its range, which NaN never is.
        let fits = |number: f64| {
            number.is_nan() || (least..=most).contains(&number) || is_unlimited(number)
        };
        if let Some(field) = annotation
            .field(annotations)
            .filter(|field| !parse_float(field.str()).is_some_and(fits))
        {
            refuse(field, format!("use {wanted}"), findings);
        }
    }
    let up_to_an_hour = |time: Duration| time.nanos >= 0 && time <= HOUR;
    let seconds_from = |least: i64| {
        move |time: Duration| {
            up_to_an_hour(time) && time.is_whole_seconds() && time.seconds() >= least
        }
    };
    duration(
        WINDOW.field(annotations),
        "whole seconds from `6s` to `1h`",
        seconds_from(6),
        findings,
    );
    duration(
        SCALE_DOWN_DELAY.field(annotations),
        "whole seconds from `0s` to `1h`",
        seconds_from(0),
        findings,
    );
    duration(
        POD_RETENTION.field(annotations),
        "a duration from `0s` to `1h`",
        up_to_an_hour,
        findings,
    );
}

fn class_and_metric(annotations: Field, settings: &Autoscaler, findings: &mut Findings) {
    let class = CLASS.field(annotations);
    if let Some(class) = class
        .filter(|class| class.str().ends_with(".knative.dev") && !matches!(class.str(), KPA | HPA))
    {
        refuse(class, format!("use `{KPA}` or `{HPA}`"), findings);
    }
    if let Some(metric) = METRIC.field(annotations) {
        match (
            class.map_or(settings.class.as_str(), |class| class.str()),
            metric.str(),
        ) {
            (KPA, "concurrency" | "rps") => {}
            (KPA, _) => refuse(
                metric,
                format!(
                    "use `concurrency` or `rps`; any other metric needs `{}: {HPA}`",
                    CLASS.key()
                ),
                findings,
            ),
            (HPA, "") => refuse(
                metric,
                "use `cpu`, `memory`, or the name of a custom metric",
                findings,
            ),
            _ => {}
        }
    }
    if let Some(algorithm) = ALGORITHM
        .field(annotations)
        .filter(|_| class.is_some_and(|class| class.str() == KPA))
        && !matches!(
            algorithm.str(),
            "" | "linear" | "weighted-exponential" | "weightedExponential"
        )
    {
        refuse(
            algorithm,
            "use `linear` or `weighted-exponential`",
            findings,
        );
    }
}

fn scale_bounds(annotations: Field, settings: &Autoscaler, findings: &mut Findings) {
    let mut count = |field: Option<Field>, least: i32| {
        let number = field?
            .str()
            .parse::<i32>()
            .ok()
            .filter(|number| *number >= least);
        if number.is_none() {
            refuse(
                field?,
                format!("use a whole number, {least} or more"),
                findings,
            );
        }
        number.map(i64::from)
    };
    let (max_field, activation_field) = (
        MAX_SCALE.field(annotations),
        ACTIVATION_SCALE.field(annotations),
    );
    let (min, max, activation) = (
        count(MIN_SCALE.field(annotations), 0).unwrap_or(0),
        count(max_field, 0),
        count(activation_field, 2),
    );

    if let Some((field, max)) = max_field.zip(max) {
        let limit = settings.max_scale_limit;
        if max != 0 && max < min {
            findings.error(
                Code::Conflict,
                field,
                format!("the maximum scale, {max}, is below the minimum, {min}"),
                "raise `max-scale` or lower `min-scale`",
            );
            findings.reported_as(FieldPath::from(annotations).key(MAX_SCALE.key()));
        }
        if limit != 0 && !(1..=limit).contains(&max) {
            refuse(
                field,
                format!("use 1 to {limit}, which is `max-scale-limit` in `config-autoscaler`"),
                findings,
            );
        }
    }
    if let Some((field, activation)) = activation_field.zip(activation)
        && (activation < min || max.is_some_and(|max| max != 0 && activation > max))
    {
        refuse(
            field,
            "use a number from `min-scale` to `max-scale`",
            findings,
        );
    }
    if let Some(field) = INITIAL_SCALE.field(annotations) {
        match field.str().parse::<i64>() {
            Ok(1..) => {}
            Ok(0) if settings.allow_zero_initial_scale => {}
            Ok(0) => refuse(
                field,
                "use 1 or more, or set `allow-zero-initial-scale: \"true\"` in `config-autoscaler`",
                findings,
            ),
            _ => refuse(field, "use a whole number, 1 or more", findings),
        }
    }
}
