//! The HorizontalPodAutoscaler of a Revision of that class.

use crate::api::conditions::{ACTIVE, Condition, Status};
use crate::api::keys::autoscaling;
use crate::controllers::context::{Context, Outcome};
use crate::kube::duration::Duration;
use crate::kube::go::parse_float;
use crate::kube::quantity::{Format, Quantity};
use crate::kube::{Kind, Object};
use crate::settings::Autoscaler;
use crate::value::{Value, object};

/// The spec is compared before it has its defaults, and any difference replaces the whole object.
pub(super) fn save(context: &mut Context, autoscaler: &Object, status: &mut Status) -> Outcome {
    let desired = hpa(autoscaler, &context.settings.autoscaler);
    match context.owned(&desired.key, autoscaler, status, ACTIVE)? {
        Some(existing) if existing.spec() == desired.spec() => Ok(()),
        Some(existing) => context.save_whole(Some(existing), desired).map(drop),
        None => context.save(desired).map(drop).inspect_err(|_| {
            status.mark(
                ACTIVE,
                Condition::failed("FailedCreate", "the cluster refuses the HPA"),
            )
        }),
    }
}

/// Mirrors `MakeHPA`.
fn hpa(autoscaler: &Object, settings: &Autoscaler) -> Object {
    let annotations = autoscaler.annotations();
    let (least, most) = settings.bounds(
        annotations,
        autoscaler.spec()["reachability"].str() != "Unreachable",
    );
    let target = autoscaling::TARGET.get(annotations).and_then(parse_float);
    let window = autoscaling::WINDOW
        .get(annotations)
        .and_then(Duration::parse)
        .map(|window| object! { stabilizationWindowSeconds: window.seconds() });
    let spec = object! {
        behavior: window.map(|window| object! { scaleDown: &window, scaleUp: window }),
        maxReplicas: if most == 0 { i32::MAX.into() } else { most },
        metrics: target.map(|target| [metric(autoscaling::METRIC.get(annotations).unwrap_or_default(), target)]),
        minReplicas: (least > 0).then_some(least),
        scaleTargetRef: &autoscaler.spec()["scaleTargetRef"],
    };
    autoscaler.child(
        Kind::HorizontalPodAutoscaler,
        autoscaler.name().clone(),
        autoscaler.labels().clone(),
        annotations.clone(),
        spec,
    )
}

fn metric(name: &str, target: f64) -> Value {
    let average = |amount: i64, format| object! { averageValue: Quantity::new(amount, 0, format), type: "AverageValue" };
    match name {
        "cpu" => {
            object! { resource: { name: name, target: { averageUtilization: target.ceil() as i32, type: "Utilization" } }, type: "Resource" }
        }
        // The target is in MiB.
        "memory" => {
            object! { resource: { name: name, target: average((target as i64).wrapping_mul(1 << 20), Format::Binary) }, type: "Resource" }
        }
        _ => {
            object! { pods: { metric: { name: name }, target: average(target as i64, Format::Decimal) }, type: "Pods" }
        }
    }
}
