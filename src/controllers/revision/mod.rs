//! A Revision makes a Deployment, an Image for each container, and a PodAutoscaler.

mod certificate;
mod deployment;
mod digests;
mod image_cache;
mod metadata;
mod pod_autoscaler;
mod pod_spec;
mod queue_probes;
mod queue_proxy;
mod queue_resources;

use super::context::{Context, Halt, Outcome};
use crate::api::conditions::{
    CONTAINER_HEALTHY, Condition, NOT_OWNED, RESOURCES_AVAILABLE, Status,
};
use crate::api::names;
use crate::kube::{Kind, Object};
use crate::status::revision::{DEPLOYING, observe_autoscaler, observe_deployment};

const CONTAINER_MISSING: &str = "ContainerMissing";

pub(super) fn reconcile(context: &mut Context, revision: &Object, status: &mut Status) -> Outcome {
    if !status["containerStatuses"].exists()
        && let Some(obstacle) = digests::obstacle(revision, context.world)
    {
        status.mark(
            CONTAINER_HEALTHY,
            Condition::failed(CONTAINER_MISSING, &obstacle.message),
        );
        return Err(context.fail(obstacle));
    }
    // A tag that the registry did not have is still not there.
    if status.condition(CONTAINER_HEALTHY).reason == CONTAINER_MISSING {
        return Err(Halt);
    }
    digests::resolve(revision, context.world, status);
    if context.settings.network.system_internal_tls {
        certificate::reconcile(context, revision)?;
    }

    let key = revision
        .key
        .sibling(Kind::Deployment, names::deployment(revision.name()));
    let existing = context.owned(&key, revision, status, RESOURCES_AVAILABLE)?;
    // What the pods showed cannot be worked out again without them.
    let stored = Condition::ready(revision);
    let stays_failed = existing.is_some() && stored.is_false() && stored.reason != NOT_OWNED;
    if existing.is_none() {
        status.mark(RESOURCES_AVAILABLE, DEPLOYING);
        status.mark(CONTAINER_HEALTHY, DEPLOYING);
    }
    let deployment = deployment::save(context, revision, status, existing)?;
    if !stays_failed {
        observe_deployment(status, &deployment);
    }

    image_cache::create_missing(context, revision, status)?;

    let existing = context.owned(
        &revision.key.namesake(Kind::PodAutoscaler),
        revision,
        status,
        RESOURCES_AVAILABLE,
    )?;
    let autoscaler = pod_autoscaler::save(context, revision, status, &deployment, existing)?;
    if !stays_failed {
        observe_autoscaler(status, &autoscaler);
    }
    Ok(())
}
