//! Knative pins each image to a digest before it makes anything. Offline, only the digests that were given are known.

use k8s_openapi::api::core::v1::Container;

use crate::api::serving::{ContainerStatus, RevisionSpec, RevisionStatus};
use crate::controllers::world::World;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::image::Reference;
use crate::value::{FieldPath, Text};

/// Fails if Knative's lookup of the images must fail, whatever the registry holds.
pub(super) fn check(spec: &RevisionSpec, world: &World) -> Result<(), Diagnostic> {
    // The credentials are gathered first, even for an image that needs no lookup.
    for (index, secret) in spec.pod.image_pull_secrets.iter().flatten().enumerate() {
        if matches!(secret.name.as_str(), "" | "." | "..") || secret.name.contains(['/', '%']) {
            let message = "an entry of `imagePullSecrets` has no usable name, so Knative cannot resolve any image to a digest";
            return Err(Diagnostic::error(Code::InvalidName, message)
                .on(item_field("imagePullSecrets", index, "name"))
                .help("give the name of a Secret in this namespace, or remove the entry"));
        }
    }
    for (index, container) in spec.pod.containers.iter().enumerate() {
        check_image(container, world)
            .map_err(|error| error.on(item_field("containers", index, "image")))?;
    }
    for (index, container) in spec.init_containers().iter().enumerate() {
        check_image(container, world)
            .map_err(|error| error.on(item_field("initContainers", index, "image")))?;
    }
    Ok(())
}

/// Fills in the status of each container, once. Mirrors `reconcileDigest`.
pub(super) fn resolve(spec: &RevisionSpec, world: &World, status: &mut RevisionStatus) {
    if status.container_statuses.len() != spec.pod.containers.len() {
        status.container_statuses = statuses(&spec.pod.containers, world);
    }
    if status.init_container_statuses.len() != spec.init_containers().len() {
        status.init_container_statuses = statuses(spec.init_containers(), world);
    }
}

fn check_image(container: &Container, world: &World) -> Result<(), Diagnostic> {
    let image = image(container);
    let Some(bare) = image
        .strip_prefix("https://")
        .or(image.strip_prefix("http://"))
    else {
        return Ok(());
    };
    let is_looked_up = !bare.contains('@') && !pinned(image, world).is_empty();
    if !is_looked_up {
        return Ok(());
    }
    let message = format!(
        "{} is a URL, and Knative would take its scheme for the registry",
        quote(image)
    );
    Err(Diagnostic::error(Code::InvalidValue, message).help(format!("write {}", quote(bare))))
}

fn statuses(containers: &[Container], world: &World) -> Vec<ContainerStatus> {
    let status = |container: &Container| ContainerStatus {
        image_digest: pinned(image(container), world),
        name: container.name.as_str().into(),
    };
    containers.iter().map(status).collect()
}

/// Empty for a registry whose tags are not resolved. If a tag's digest is not known, the tag is used in its place.
fn pinned(image: &str, world: &World) -> Text {
    let reference = match Reference::parse(image) {
        Ok(reference) if reference.digest.is_none() => reference,
        _ => return image.into(),
    };
    let unresolved = &world.settings.deployment.unresolved_registries;
    if unresolved.contains(reference.registry) {
        return Text::default();
    }
    match world.digests.get(image) {
        Some(digest) => reference.with_digest(digest).into(),
        None => image.into(),
    }
}

fn image(container: &Container) -> &str {
    container.image.as_deref().unwrap_or_default()
}

fn item_field(list: &str, index: usize, field: &str) -> FieldPath {
    FieldPath::of(&["spec", list]).index(index).key(field)
}
