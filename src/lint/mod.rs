//! Warnings about legal manifests that do not do what was meant. A plain, correct manifest gets none.

mod annotations;
mod out_of_sync;
mod quantities;
mod references;

pub(crate) use out_of_sync::out_of_sync;
pub use references::Neighbours;

use crate::api::keys::{self, autoscaling};
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::image::Reference;
use crate::kube::{Kind, Object};
use crate::settings::Settings;
use crate::value::Field;

/// `source` is a manifest as it was written, so any field may have any type.
pub fn lint(
    source: &Object,
    neighbours: &Neighbours,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) {
    let root = Field::root(source);
    let revision = match source.key.kind {
        Kind::Revision => Some(root),
        _ => root.at("spec").get("template"),
    };
    // An exported child has its owner's labels and annotations, which Knative put there.
    if source
        .controller_key()
        .is_none_or(|owner| !owner.kind.is_source())
    {
        annotations::lint(source.key.kind, root, settings, diagnostics);
    }
    let Some(revision) = revision else { return };
    quantities::lint(revision, diagnostics);
    references::lint(
        revision.at("spec"),
        source.namespace(),
        neighbours,
        diagnostics,
    );
    // An exported Revision has its digests, and its Configuration.
    if source.key.kind == Kind::Revision && source.labels().contains(keys::CONFIGURATION) {
        return;
    }
    revision
        .at("spec")
        .at("containers")
        .each()
        .for_each(|container| latest_tag(container.at("image"), diagnostics));
    if source.key.kind == Kind::Revision
        && autoscaling::CLASS
            .get(source.annotations())
            .unwrap_or(&settings.autoscaler.class)
            == autoscaling::KPA
    {
        let message = "Knative's autoscaler gives up on a Revision that has no Configuration: it gets no Metric, and stays unready";
        diagnostics.warning(
            Code::LoneRevision,
            root.at("kind"),
            message,
            "write a Service or a Configuration, with this as its template",
        );
    }
}

fn latest_tag(image: Field, diagnostics: &mut Diagnostics) {
    // ko replaces its own references with digests.
    if let Some(reference) = Reference::parse(image.str())
        .ok()
        .filter(|reference| reference.is_latest() && reference.registry != "ko:")
    {
        let means = if reference.tag.is_some() {
            ""
        } else {
            ", which means `latest`,"
        };
        let message = format!(
            "pushing {}{means} again will not roll it out: only a changed template makes a new Revision",
            quote(image.str())
        );
        diagnostics.warning(
            Code::LatestTag,
            image,
            message,
            "use a tag that changes with each build, or a digest",
        );
    }
}
