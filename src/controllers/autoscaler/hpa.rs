//! The HorizontalPodAutoscaler of a Revision of that class.

use k8s_openapi::api::autoscaling::v2::{
    CrossVersionObjectReference, HPAScalingRules, HorizontalPodAutoscalerBehavior,
    HorizontalPodAutoscalerSpec, MetricIdentifier, MetricSpec, MetricTarget, PodsMetricSource,
    ResourceMetricSource,
};

use crate::api::Metadata;
use crate::api::autoscaling::{PodAutoscaler, UNREACHABLE};
use crate::api::conditions::{ACTIVE, Condition, Conditions};
use crate::api::keys::autoscaling;
use crate::api::kubernetes::{HorizontalPodAutoscaler, quantity};
use crate::controllers::context::{Context, Outcome};
use crate::kube::Kind;
use crate::kube::duration::Duration;
use crate::kube::quantity::{Format, Quantity};
use crate::settings::Autoscaler;

const MEBIBYTE: i64 = 1 << 20;

/// The spec is compared before it has its defaults, and any difference replaces the whole object.
pub(super) fn save(
    context: &mut Context,
    autoscaler: &PodAutoscaler,
    conditions: &mut Conditions,
) -> Outcome {
    let key = autoscaler.metadata.with_kind(Kind::HorizontalPodAutoscaler);
    let exists = context.has_child(&key, conditions, ACTIVE)?;
    let outcome = context.save_if_outdated(&key, (), |context, ()| {
        let desired = hpa(autoscaler, &context.settings.autoscaler).encode();
        match context.cluster().get(&key) {
            Some(existing) if existing.spec() == desired.spec() => Ok(()),
            _ => context.save_whole(desired),
        }
    });
    if outcome.is_err() && !exists {
        let failure = Condition::failed("FailedCreate", "the cluster refuses the HPA");
        conditions.mark(ACTIVE, failure);
    }
    outcome
}

/// Mirrors `MakeHPA`.
fn hpa(autoscaler: &PodAutoscaler, settings: &Autoscaler) -> HorizontalPodAutoscaler {
    let annotations = &autoscaler.metadata.annotations;
    let is_reachable = autoscaler.spec.reachability != UNREACHABLE;
    let (min, max) = settings.bounds(annotations, is_reachable);
    let metric_name = autoscaling::METRIC.get(annotations).unwrap_or_default();
    let target = autoscaling::TARGET.float(annotations);
    let deployment = &autoscaler.spec.scale_target_ref;
    HorizontalPodAutoscaler::new(
        Metadata {
            labels: autoscaler.metadata.labels.clone(),
            annotations: annotations.clone(),
            ..autoscaler.child(autoscaler.name().clone())
        },
        HorizontalPodAutoscalerSpec {
            behavior: autoscaling::WINDOW.duration(annotations).map(behavior),
            max_replicas: if max == 0 { i32::MAX } else { max as i32 },
            metrics: target.map(|target| vec![metric(metric_name, target)]),
            min_replicas: (min > 0).then_some(min as i32),
            scale_target_ref: CrossVersionObjectReference {
                api_version: Some(deployment.api_version.to_string()),
                kind: deployment.kind.to_string(),
                name: deployment.name.to_string(),
            },
        },
    )
}

fn behavior(window: Duration) -> HorizontalPodAutoscalerBehavior {
    let rules = HPAScalingRules {
        stabilization_window_seconds: Some(window.seconds() as i32),
        ..HPAScalingRules::default()
    };
    HorizontalPodAutoscalerBehavior {
        scale_down: Some(rules.clone()),
        scale_up: Some(rules),
    }
}

fn metric(name: &str, target: f64) -> MetricSpec {
    match name {
        "cpu" => resource_metric(name, utilization(target.ceil() as i32)),
        "memory" => {
            let bytes = (target as i64).wrapping_mul(MEBIBYTE);
            resource_metric(name, average(bytes, Format::Binary))
        }
        _ => MetricSpec {
            pods: Some(PodsMetricSource {
                metric: MetricIdentifier {
                    name: name.into(),
                    selector: None,
                },
                target: average(target as i64, Format::Decimal),
            }),
            type_: "Pods".into(),
            ..MetricSpec::default()
        },
    }
}

fn resource_metric(name: &str, target: MetricTarget) -> MetricSpec {
    MetricSpec {
        resource: Some(ResourceMetricSource {
            name: name.into(),
            target,
        }),
        type_: "Resource".into(),
        ..MetricSpec::default()
    }
}

fn utilization(percent: i32) -> MetricTarget {
    MetricTarget {
        average_utilization: Some(percent),
        type_: "Utilization".into(),
        ..MetricTarget::default()
    }
}

fn average(amount: i64, format: Format) -> MetricTarget {
    MetricTarget {
        average_value: Some(quantity(Quantity::new(amount, 0, format))),
        type_: "AverageValue".into(),
        ..MetricTarget::default()
    }
}
