//! An Image asks the cluster to keep a container's image at hand.

use super::metadata;
use crate::api::conditions::Status;
use crate::api::names;
use crate::controllers::context::{Context, Outcome};
use crate::kube::{Kind, Object};
use crate::value::object;

/// One that exists is never looked at again. Mirrors `reconcileImageCache` and `MakeImageCache`.
pub(super) fn create_missing(context: &mut Context, revision: &Object, status: &Status) -> Outcome {
    if !context.mends_unwatched() {
        return Ok(());
    }
    for container in status["containerStatuses"]
        .items()
        .iter()
        .chain(status["initContainerStatuses"].items())
    {
        let name = names::image_cache(revision.name(), container["name"].str());
        if context
            .cluster
            .get(&revision.key.sibling(Kind::Image, name.clone()))
            .is_none()
        {
            let spec = object! {
                image: container["imageDigest"].text(),
                imagePullSecrets: &revision.spec()["imagePullSecrets"],
                serviceAccountName: &revision.spec()["serviceAccountName"],
            };
            context.save(revision.child(
                Kind::Image,
                name,
                metadata::labels(revision),
                metadata::annotations(revision),
                spec,
            ))?;
        }
    }
    Ok(())
}
