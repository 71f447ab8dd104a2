//! The queue-proxy's requests and limits. Mirrors `createQueueResources`.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity as Amount;

use crate::api::codec::Decode;
use crate::api::keys::queue_proxy::{List, RESOURCE_PERCENTAGE, RESOURCES};
use crate::api::kubernetes::quantity;
use crate::api::serving::Revision;
use crate::kube::quantity::{Format, Quantity};
use crate::settings::{Feature, Settings};

/// Knative's built-in values for one request or limit of the queue-proxy.
struct BuiltIn {
    list: List,
    resource: &'static str,
    /// Under `queueproxy.resource-defaults`.
    default: &'static str,
    /// The bounds on an amount that is computed as a percentage of the user's container.
    min: &'static str,
    max: &'static str,
}

#[rustfmt::skip]
const BUILT_INS: [BuiltIn; 4] = [
    BuiltIn { list: List::Requests, resource: "cpu",    default: "25m",   min: "25m",   max: "100m" },
    BuiltIn { list: List::Limits,   resource: "cpu",    default: "1",     min: "40m",   max: "500m" },
    BuiltIn { list: List::Requests, resource: "memory", default: "400Mi", min: "50Mi",  max: "200Mi" },
    BuiltIn { list: List::Limits,   resource: "memory", default: "800Mi", min: "200Mi", max: "500Mi" },
];

/// Later wins: the built-in defaults, the settings, a share of the user's container, an annotation of its own.
pub(super) fn resources(revision: &Revision, settings: &Settings) -> ResourceRequirements {
    let annotations = &revision.metadata.annotations;
    let configured = ResourceRequirements::decode(&settings.deployment.queue_resources);
    let mut resources = configured.unwrap_or_default();
    if settings.features.is_enabled(Feature::QueueResourceDefaults) {
        for built_in in &BUILT_INS {
            let entry = amounts(&mut resources, built_in.list).entry(built_in.resource.into());
            entry.or_insert(Amount(built_in.default.into()));
        }
    }
    if let Some(percentage) = RESOURCE_PERCENTAGE.float(annotations) {
        for built_in in &BUILT_INS {
            if let Some(share) = share(revision, built_in, percentage) {
                amounts(&mut resources, built_in.list)
                    .insert(built_in.resource.into(), quantity(share));
            }
        }
    }
    for (annotation, list, resource) in RESOURCES {
        if let Some(own) = annotation.get(annotations).and_then(Quantity::parse) {
            amounts(&mut resources, list).insert(resource.into(), quantity(own));
        }
    }
    resources
}

fn amounts(resources: &mut ResourceRequirements, list: List) -> &mut BTreeMap<String, Amount> {
    match list {
        List::Requests => resources.requests.get_or_insert_default(),
        List::Limits => resources.limits.get_or_insert_default(),
    }
}

/// None if the user's container has nothing to take a share of.
fn share(revision: &Revision, built_in: &BuiltIn, percentage: f64) -> Option<Quantity> {
    let of_user = revision.spec.serving_container()?.resources.as_ref()?;
    let amounts = match built_in.list {
        List::Requests => of_user.requests.as_ref()?,
        List::Limits => of_user.limits.as_ref()?,
    };
    let whole = Quantity::parse(&amounts.get(built_in.resource)?.0)?;
    if whole.is_zero() {
        return None;
    }
    let millis = whole.millis() as f64 * (percentage / 100.0);
    let millis = if millis.is_nan() {
        i64::MAX
    } else {
        millis as i64
    };
    let share = Quantity::from_millis(millis, Format::Binary);
    Some(share.clamp(
        Quantity::parse(built_in.min)?,
        Quantity::parse(built_in.max)?,
    ))
}
