//! Warnings about legal manifests that do not do what was meant. A plain, correct manifest gets none.

mod annotations;
mod out_of_sync;
mod quantities;
mod references;

pub(crate) use out_of_sync::out_of_sync;
pub(crate) use references::Neighbours;

use crate::api::keys::{self, autoscaling};
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::image::Reference;
use crate::kube::{Kind, Object};
use crate::settings::Settings;
use crate::value::Field;

/// `source` is a manifest as it was written, so any field may have any type.
pub(crate) fn lint(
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
    let is_child = source
        .controller_key()
        .is_some_and(|owner| owner.kind.is_source());
    if !is_child {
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
    for image in revision.at("spec").at("containers").at_each("image") {
        latest_tag(image, diagnostics);
    }
    let class = autoscaling::CLASS.get(source.annotations());
    let has_default_autoscaler = class.unwrap_or(&settings.autoscaler.class) == autoscaling::KPA;
    if source.key.kind == Kind::Revision && has_default_autoscaler {
        let message = "Knative's autoscaler gives up on a Revision that has no Configuration: it gets no Metric, and stays unready";
        let help = "write a Service or a Configuration, with this as its template";
        diagnostics.warning(Code::LoneRevision, root.at("kind"), message, help);
    }
}

fn latest_tag(image: Field, diagnostics: &mut Diagnostics) {
    let Ok(reference) = Reference::parse(image.str()) else {
        return;
    };
    // ko replaces its own references with digests.
    if !reference.is_latest() || reference.registry == "ko:" {
        return;
    }
    let mut name = quote(image.str());
    if reference.tag.is_none() {
        name += ", which means `latest`,";
    }
    let message = format!(
        "pushing {name} again will not roll it out: only a changed template makes a new Revision"
    );
    let help = "use a tag that changes with each build, or a digest";
    diagnostics.warning(Code::LatestTag, image, message, help);
}
