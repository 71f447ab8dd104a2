//! Old API versions, which were removed before the oldest release that knplan models.

use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Kind, Manifest};
use crate::settings::{Release, Releases};
use crate::value::FieldPath;

const V1ALPHA1: &str = "serving.knative.dev/v1alpha1";
const V1BETA1: &str = "serving.knative.dev/v1beta1";

/// The fields of v1alpha1 that v1 lacks. Without them, the two are the same.
const DROPPED_FIELDS: [&[&str]; 9] = [
    &["spec", "runLatest"],
    &["spec", "release"],
    &["spec", "pinned"],
    &["spec", "manual"],
    &["spec", "build"],
    &["spec", "generation"],
    &["spec", "revisionTemplate"],
    &["spec", "container"],
    &["spec", "template", "spec", "container"],
];

/// Whether a manifest uses one of these versions, and the user named a release that still serves it.
pub(super) fn is_served(manifest: &Manifest, release: &Release) -> bool {
    let releases = match (manifest.kind(), manifest.body["apiVersion"].str()) {
        (Some(Kind::DomainMapping), V1ALPHA1) => Releases::before("1.12"),
        (None | Some(Kind::DomainMapping), _) => return false,
        (_, V1ALPHA1 | V1BETA1) => Releases::before("0.19"),
        _ => return false,
    };
    release.is_named_in(releases)
}

/// The warning for a manifest that has a field which v1 lacks, and so cannot be planned as v1.
pub(super) fn other_schema(manifest: &Manifest) -> Option<Diagnostic> {
    let traffic = manifest.body["spec"]["traffic"].items().iter().enumerate();
    let tags =
        traffic.map(|(index, _)| FieldPath::of(&["spec", "traffic"]).index(index).key("name"));
    let mut fields = DROPPED_FIELDS.into_iter().map(FieldPath::of).chain(tags);
    let field = fields.find(|field| field.follow(&manifest.body).exists())?;
    let message = format!(
        "knplan does not model `{field}`, so it does not plan the children of {}",
        manifest.title()
    );
    let help = "changes to the manifest still show. To have it planned, write it as `serving.knative.dev/v1`";
    let warning = Diagnostic::warning(Code::UnknownRelease, message);
    Some(warning.on(field).help(help))
}
