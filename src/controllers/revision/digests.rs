//! Knative pins each image to a digest before it makes anything. Offline, only the digests that were given are known.

use crate::api::conditions::Status;
use crate::controllers::World;
use crate::kube::Object;
use crate::kube::image::Reference;
use crate::value::{Text, Value, object, omit_empty};

/// Fills in `containerStatuses`, once. Mirrors `reconcileDigest`.
pub(super) fn resolve(revision: &Object, world: &World, status: &mut Status) {
    for (list, statuses) in [("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")] {
        let containers = revision.spec()[list].items();
        if status[statuses].items().len() != containers.len() {
            let resolved = |container: &Value| object! { imageDigest: omit_empty(pinned(&container["image"].text(), world)), name: &container["name"] };
            status.set(statuses, omit_empty(containers.iter().map(resolved).collect::<Value>()));
        }
    }
}

/// Empty in a registry whose tags are not resolved. A tag whose digest is not known stands in for it.
fn pinned(image: &Text, world: &World) -> Text {
    match Reference::parse(image) {
        Ok(reference) if reference.digest.is_none() => match world.digests.get(image) {
            _ if world.settings.deployment.unresolved_registries.contains(reference.registry) => Text::default(),
            Some(digest) => reference.with_digest(digest).into(),
            None => image.clone(),
        },
        _ => image.clone(),
    }
}
