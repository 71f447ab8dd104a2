//! Knative pins each image to a digest before it makes anything. Offline, only the digests that were given are known.

use crate::api::conditions::Status;
use crate::controllers::World;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::Object;
use crate::kube::image::Reference;
use crate::value::{Field, Text, Value, object, omit_empty};

/// Why Knative's lookup of the images must fail, whatever the registry holds.
pub(super) fn obstacle(revision: &Object, world: &World) -> Option<Diagnostic> {
    let spec = Field::root(revision).at("spec");
    // The credentials are gathered first, even for an image that needs no lookup.
    let is_unusable =
        |name: &Field| matches!(name.str(), "" | "." | "..") || name.str().contains(['/', '%']);
    if let Some(name) = spec
        .at("imagePullSecrets")
        .each()
        .map(|secret| secret.at("name"))
        .find(is_unusable)
    {
        let message = "Knative resolves no image while a pull secret has no usable name";
        let help = "give the name of a Secret in this namespace, or remove the entry";
        return Some(
            Diagnostic::error(Code::InvalidName, message)
                .on(name)
                .help(help),
        );
    }
    let containers = spec
        .at("containers")
        .each()
        .chain(spec.at("initContainers").each());
    containers
        .map(|container| container.at("image"))
        .find_map(|image| {
            let bare = image
                .str()
                .strip_prefix("https://")
                .or(image.str().strip_prefix("http://"))?;
            let is_looked_up = !bare.contains('@') && !pinned(&image.text(), world).is_empty();
            let message = format!(
                "{} is a URL, and Knative would take its scheme for the registry",
                quote(image.str())
            );
            is_looked_up.then(|| {
                Diagnostic::error(Code::InvalidValue, message)
                    .on(image)
                    .help(format!("write {}", quote(bare)))
            })
        })
}

/// Fills in `containerStatuses`, once. Mirrors `reconcileDigest`.
pub(super) fn resolve(revision: &Object, world: &World, status: &mut Status) {
    for (list, statuses) in [
        ("containers", "containerStatuses"),
        ("initContainers", "initContainerStatuses"),
    ] {
        let containers = revision.spec()[list].items();
        if status[statuses].items().len() != containers.len() {
            let resolved = |container: &Value| object! { imageDigest: omit_empty(pinned(&container["image"].text(), world)), name: &container["name"] };
            status.set(
                statuses,
                omit_empty(containers.iter().map(resolved).collect::<Value>()),
            );
        }
    }
}

/// Empty in a registry whose tags are not resolved. A tag whose digest is not known stands in for it.
fn pinned(image: &Text, world: &World) -> Text {
    match Reference::parse(image) {
        Ok(reference) if reference.digest.is_none() => match world.digests.get(image) {
            _ if world
                .settings
                .deployment
                .unresolved_registries
                .contains(reference.registry) =>
            {
                Text::default()
            }
            Some(digest) => reference.with_digest(digest).into(),
            None => image.clone(),
        },
        _ => image.clone(),
    }
}
