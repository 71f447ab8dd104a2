//! The queue-proxy's requests and limits. Mirrors `createQueueResources`.

use crate::api::keys::queue_proxy::{RESOURCE_PERCENTAGE, RESOURCES};
use crate::api::revision::RevisionSpec;
use crate::kube::Object;
use crate::kube::go::parse_float;
use crate::kube::quantity::{Format, Quantity};
use crate::settings::{Feature, Settings};
use crate::value::Value;

/// The list, the resource, its value under `queueproxy.resource-defaults`, and the bounds of a percentage.
const TABLE: [(&str, &str, &str, [&str; 2]); 4] = [
    ("requests", "cpu", "25m", ["25m", "100m"]),
    ("limits", "cpu", "1", ["40m", "500m"]),
    ("requests", "memory", "400Mi", ["50Mi", "200Mi"]),
    ("limits", "memory", "800Mi", ["200Mi", "500Mi"]),
];

/// Later wins: the built-in defaults, the settings, a share of the user's container, an annotation of its own.
pub(super) fn resources(revision: &Object, settings: &Settings) -> Value {
    let mut resources = settings.deployment.queue_resources.clone();
    let of_user = &RevisionSpec(revision.spec()).serving_container()["resources"];
    let percentage = RESOURCE_PERCENTAGE
        .get(revision.annotations())
        .and_then(parse_float);
    for (list, resource, default, bounds) in TABLE {
        if settings.features.is_enabled(Feature::QueueResourceDefaults) {
            resources.entry(list).set_if_absent(resource, default);
        }
        if let Some(share) =
            percentage.and_then(|percentage| share(&of_user[list][resource], percentage, bounds))
        {
            resources.entry(list).set(resource, share);
        }
    }
    for (annotation, list, resource) in RESOURCES {
        if let Some(amount) = annotation
            .get(revision.annotations())
            .and_then(Quantity::parse)
        {
            resources.entry(list).set(resource, amount);
        }
    }
    resources
}

fn share(whole: &Value, percentage: f64, [least, most]: [&str; 2]) -> Option<Quantity> {
    let millis = Quantity::of(whole)
        .filter(|whole| !whole.is_zero())?
        .millis() as f64
        * (percentage / 100.0);
    let share = Quantity::from_millis(
        if millis.is_nan() {
            i64::MAX
        } else {
            millis as i64
        },
        Format::Binary,
    );
    Some(share.clamp(Quantity::parse(least)?, Quantity::parse(most)?))
}
