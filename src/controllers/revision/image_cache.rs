//! An Image asks the cluster to cache a container's image.

use super::metadata;
use crate::api::caching::{Image, ImageSpec};
use crate::api::serving::{ContainerStatus, Revision, RevisionStatus};
use crate::api::{Metadata, names};
use crate::controllers::context::{Context, Outcome};
use crate::kube::Kind;
use crate::settings::Release;
use crate::value::Text;

/// Knative never updates an existing Image. Mirrors `reconcileImageCache`.
pub(super) fn create_missing(
    context: &mut Context,
    revision: &Revision,
    digests: &RevisionStatus,
) -> Outcome {
    if !context.repairs_unwatched() {
        return Ok(());
    }
    let containers = digests.container_statuses.iter();
    for container in containers.chain(&digests.init_container_statuses) {
        let name = names::image_cache(revision.name(), &container.name);
        let key = revision.metadata.sibling(Kind::Image, name);
        if context.peek(&key).is_none() {
            let desired = image(revision, key.name, container, context.settings.release);
            context.save(desired.encode())?;
        }
    }
    Ok(())
}

/// Mirrors `MakeImageCache`.
fn image(revision: &Revision, name: Text, container: &ContainerStatus, release: &Release) -> Image {
    Image::new(
        Metadata {
            labels: metadata::labels(revision),
            annotations: metadata::annotations(revision, release),
            ..revision.child(name)
        },
        ImageSpec {
            image: container.image_digest.clone(),
            image_pull_secrets: revision.spec.pod.image_pull_secrets.clone(),
            service_account_name: revision.spec.pod.service_account_name.clone(),
        },
    )
}
