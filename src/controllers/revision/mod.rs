//! A Revision makes a Deployment, an Image for each container, and a PodAutoscaler.

mod certificate;
mod deployment;
mod digests;
mod image_cache;
mod metadata;
mod pod_autoscaler;
mod pod_changes;
mod pod_spec;
mod queue_environment;
mod queue_probes;
mod queue_proxy;
mod queue_resources;
mod queue_volumes;
mod user_container;
mod variables;

pub(crate) use deployment::HASHES_DEPLOYMENTS;
pub(crate) use pod_changes::POD_CHANGES;
pub(crate) use user_container::KEEPS_LIVENESS_PORT;

use super::context::{Context, Halt, Outcome};
use crate::api::conditions::{CONTAINER_HEALTHY, Condition, NOT_OWNED, RESOURCES_AVAILABLE};
use crate::api::serving::{Revision, RevisionStatus};
use crate::api::{Status, names};
use crate::kube::Kind;
use crate::readiness::revision::{
    CONTAINER_MISSING, DEPLOYING, observe_autoscaler, observe_deployment,
};

pub(super) fn reconcile(
    context: &mut Context,
    revision: &Revision,
    status: &mut Status<RevisionStatus>,
) -> Outcome {
    resolve_digests(context, revision, status)?;
    if context.settings.network.system_internal_tls {
        certificate::reconcile(context, revision)?;
    }

    let name = names::deployment(revision.name());
    let key = revision.metadata.sibling(Kind::Deployment, name);
    let had_deployment = context.has_child(&key, &mut status.conditions, RESOURCES_AVAILABLE)?;
    if !had_deployment {
        status.conditions.mark(RESOURCES_AVAILABLE, DEPLOYING);
        status.conditions.mark(CONTAINER_HEALTHY, DEPLOYING);
    }
    // A failure in live state comes from real pods, which knplan cannot simulate, so it is kept.
    let stored = revision.ready();
    let stays_failed = had_deployment
        && stored.is_false()
        && stored.reason != NOT_OWNED
        && !context.store.namespaces.has_recovered(&key);

    let release = context.settings.release;
    let deployment = deployment::save(context, &key, revision, status)?;
    if !stays_failed {
        observe_deployment(&mut status.conditions, &deployment, release);
    }
    image_cache::create_missing(context, revision, status)?;
    let autoscaler = pod_autoscaler::save(context, revision, &deployment, &mut status.conditions)?;
    if !stays_failed {
        observe_autoscaler(&mut status.conditions, &autoscaler, release);
    }
    Ok(())
}

fn resolve_digests(
    context: &mut Context,
    revision: &Revision,
    status: &mut Status<RevisionStatus>,
) -> Outcome {
    if status.container_statuses.is_empty()
        && let Err(error) = digests::check(&revision.spec, context.world)
    {
        let missing = Condition::failed(CONTAINER_MISSING, &error.message);
        status.conditions.mark(CONTAINER_HEALTHY, missing);
        return Err(context.fail(error));
    }
    // A tag that the registry did not have is still not there.
    if status.conditions.get(CONTAINER_HEALTHY).reason == CONTAINER_MISSING {
        return Err(Halt);
    }
    digests::resolve(&revision.spec, context.world, status);
    Ok(())
}
