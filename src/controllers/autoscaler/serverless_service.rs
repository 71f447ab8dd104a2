//! A PodAutoscaler's ServerlessService.

use std::rc::Rc;

use crate::api::Metadata;
use crate::api::autoscaling::PodAutoscaler;
use crate::api::conditions::{ACTIVE, Conditions};
use crate::api::keys::autoscaling::{CLASS, HPA, METRIC};
use crate::api::networking::{ServerlessService, ServerlessServiceSpec};
use crate::controllers::context::{Context, Halt, Outcome};
use crate::kube::Kind;

/// The minimum number of activators that Knative's own autoscaler puts in a Revision's request path.
const MIN_ACTIVATORS: i64 = 2;

/// Mirrors `ReconcileSKS`.
pub(super) fn save(
    context: &mut Context,
    autoscaler: &PodAutoscaler,
    conditions: &mut Conditions,
) -> Outcome<Rc<ServerlessService>> {
    let key = autoscaler.metadata.with_kind(Kind::ServerlessService);
    context.has_child(&key, conditions, ACTIVE)?;
    context.save_if_outdated(&key, (), |context, ()| {
        let mut desired = serverless_service(autoscaler);
        // These two fields depend on the load.
        if let Some(existing) = context.get::<ServerlessServiceSpec>(&key) {
            desired.spec.mode = existing.spec.mode.clone();
            desired.spec.num_activators = existing.spec.num_activators;
        }
        context.save_spec(desired.encode())
    })?;
    context.get(&key).ok_or(Halt)
}

/// Mirrors `MakeSKS`, for a Revision that has no pod yet.
fn serverless_service(autoscaler: &PodAutoscaler) -> ServerlessService {
    let own = &autoscaler.metadata;
    let (mode, num_activators) = match CLASS.get(&own.annotations) {
        Some(HPA) => ("Serve", None),
        _ => ("Proxy", Some(MIN_ACTIVATORS)),
    };
    ServerlessService::new(
        Metadata {
            labels: own.labels.clone(),
            annotations: own.annotations.without(|key| key == METRIC.key()),
            ..autoscaler.child(own.name.clone())
        },
        ServerlessServiceSpec {
            mode: Some(mode.into()),
            num_activators,
            object_ref: autoscaler.spec.scale_target_ref.clone(),
            protocol_type: autoscaler.spec.protocol_type.clone(),
        },
    )
}
