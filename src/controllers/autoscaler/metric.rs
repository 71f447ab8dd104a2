//! A Metric tells Knative's own autoscaler where to scrape, and over what windows to average.

use crate::api::Metadata;
use crate::api::autoscaling::{Metric, MetricSpec, PodAutoscaler};
use crate::api::conditions::{ACTIVE, Conditions};
use crate::api::keys::{self, autoscaling};
use crate::api::networking::ServerlessService;
use crate::controllers::context::{Context, Outcome};
use crate::kube::Kind;
use crate::kube::duration::Duration;
use crate::settings::Autoscaler;
use crate::value::Text;

const UNLIMITED_BURST_CAPACITY: f64 = -1.0;

/// Does nothing until the private Service is there.
pub(super) fn save(
    context: &mut Context,
    autoscaler: &PodAutoscaler,
    sks: &ServerlessService,
    conditions: &mut Conditions,
) -> Outcome {
    let Some(private_service) = sks.status.private_service_name.clone() else {
        return Ok(());
    };
    // The real autoscaler gives up on a Revision without a Configuration. `lint` warns of that.
    if !autoscaler.metadata.labels.contains(keys::CONFIGURATION) {
        return Ok(());
    }
    let key = autoscaler.metadata.with_kind(Kind::Metric);
    context.has_child(&key, conditions, ACTIVE)?;
    context.save_if_outdated(&key, private_service, |context, private_service| {
        let desired = metric(autoscaler, private_service, &context.settings.autoscaler);
        context.save_spec(desired.encode())
    })
}

/// Mirrors `MakeMetric` and `resolveScrapeTarget`.
fn metric(autoscaler: &PodAutoscaler, private_service: &Text, settings: &Autoscaler) -> Metric {
    let annotations = &autoscaler.metadata.annotations;
    let stable_window = autoscaling::WINDOW
        .duration(annotations)
        .unwrap_or(settings.stable_window);
    let panic_percentage = autoscaling::PANIC_WINDOW
        .float(annotations)
        .unwrap_or(settings.panic_window_percentage);
    let burst_capacity = autoscaling::BURST_CAPACITY
        .float(annotations)
        .unwrap_or(settings.target_burst_capacity);
    // With unlimited burst capacity every request passes the activator, which reports the load itself.
    let scrape_target = if burst_capacity == UNLIMITED_BURST_CAPACITY {
        Text::default()
    } else {
        private_service.clone()
    };
    Metric::new(
        Metadata {
            labels: autoscaler.metadata.labels.clone(),
            annotations: annotations.clone(),
            ..autoscaler.child(autoscaler.name().clone())
        },
        MetricSpec {
            panic_window: panic_window(stable_window, panic_percentage).nanos,
            scrape_target,
            stable_window: stable_window.nanos,
        },
    )
}

/// In whole seconds, and at least one.
fn panic_window(stable_window: Duration, percentage: f64) -> Duration {
    let nanos = (stable_window.nanos as f64 * percentage / 100.0).trunc();
    let seconds = (nanos / 1e9).round() as i64;
    Duration::from_secs(seconds.max(1))
}
