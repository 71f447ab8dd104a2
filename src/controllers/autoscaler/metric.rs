//! A Metric tells Knative's own autoscaler where to scrape, and over what windows to average.

use crate::api::keys::{Annotation, autoscaling};
use crate::kube::duration::Duration;
use crate::kube::go::parse_float;
use crate::kube::{Kind, Object};
use crate::settings::Autoscaler;
use crate::value::object;

/// Mirrors `MakeMetric` and `resolveScrapeTarget`.
pub(super) fn metric(autoscaler: &Object, private_service: &str, settings: &Autoscaler) -> Object {
    let annotations = autoscaler.annotations();
    let number = |annotation: Annotation| annotation.get(annotations).and_then(parse_float);
    let stable = autoscaling::WINDOW
        .get(annotations)
        .and_then(Duration::parse)
        .unwrap_or(settings.stable_window);
    let panic_nanos = stable.nanos as f64
        * number(autoscaling::PANIC_WINDOW).unwrap_or(settings.panic_window_percentage)
        / 100.0;
    let panic = Duration::from_secs(((panic_nanos.trunc() / 1e9).round() as i64).max(1));
    // With unlimited burst capacity every request passes the activator, which reports the load itself.
    let is_scraped =
        number(autoscaling::BURST_CAPACITY).unwrap_or(settings.target_burst_capacity) != -1.0;
    let spec = object! { panicWindow: panic.nanos, scrapeTarget: if is_scraped { private_service } else { "" }, stableWindow: stable.nanos };
    autoscaler.child(
        Kind::Metric,
        autoscaler.name().clone(),
        autoscaler.labels().clone(),
        annotations.clone(),
        spec,
    )
}
