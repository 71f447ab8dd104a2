//! What happens to an object on its way into the cluster: defaults, then validation, by Knative's webhook for its own
//! kinds and by the API server for all. Users' manifests and the controllers' children take the same way in.

mod annotations;
mod autoscaling;
mod container;
mod defaults;
mod field_names;
mod gates;
mod networking;
mod pod;
mod probe;
mod sources;
mod traffic;
mod update;
mod volume;

pub use defaults::{Moment, set_defaults};
pub(crate) use update::records_users;

use crate::api::schema::{shape_of, status_shape_of};
use crate::diagnostic::{Code, Diagnostic, Findings};
use crate::kube::{self, Kind, Object, schema};
use crate::settings::Settings;
use crate::value::{Field, object};

/// Admits a manifest, which may hold anything. The object is refused if there is an error among the findings.
pub fn admit_manifest(object: &mut Object, old: Option<&Object>, settings: &Settings) -> Findings {
    let mut findings = Findings::default();
    object.body = schema::decode(object, shape_of(object.key.kind), &mut findings);
    findings.0.iter_mut().for_each(field_names::of_decoding);
    // A field that could not be decoded was dropped, and to say that it is missing would mislead.
    let is_echo = |later: &Diagnostic| {
        findings.0.iter().any(|first| {
            let paths = first.path.as_ref().zip(later.path.as_ref());
            let inside = paths.is_some_and(|(first, later)| later.0.starts_with(&first.0));
            let emptied = later.code == Code::MissingField
                && paths.is_some_and(|(first, later)| {
                    first
                        .0
                        .split_last()
                        .is_some_and(|(_, parent)| parent == later.0)
                });
            first.is_error() && (inside || emptied || later.code == Code::Immutable)
        })
    };
    let later: Vec<_> = admit(object, old, settings)
        .0
        .into_iter()
        .filter(|later| !is_echo(later))
        .collect();
    findings.0.extend(later);
    findings
}

/// The API server decodes a manifest's `status` before it throws it away.
pub fn decode_status(manifest: &Object, findings: &mut Findings) {
    if manifest.status().exists() {
        let mut written = object! { status: manifest.status() };
        kube::apply::remove_nulls(&mut written);
        schema::decode(&written, status_shape_of(manifest.key.kind), findings);
    }
}

/// Admits an object whose fields have the right types.
pub fn admit(object: &mut Object, old: Option<&Object>, settings: &Settings) -> Findings {
    set_defaults(object, old.map_or(Moment::Create, Moment::Update), settings);
    kube::defaults::apply(object);

    let mut findings = Findings::default();
    let root = Field::root(object);
    kube::validation::validate_metadata(root.at("metadata"), &mut findings);
    match object.key.kind {
        kind if kind.is_source() => {
            sources::validate(kind, root, old.is_some(), settings, &mut findings);
            old.inspect(|old| update::validate(old, object, &mut findings));
        }
        Kind::PodAutoscaler | Kind::Metric => {
            autoscaling::validate(
                root.at("metadata").at("annotations"),
                &settings.autoscaler,
                &mut findings,
            );
            if object.key.kind == Kind::PodAutoscaler {
                pod::concurrency(
                    root.at("spec").at("containerConcurrency"),
                    settings,
                    &mut findings,
                );
            }
        }
        Kind::ServerlessService => {
            annotations::known_networking(root.at("metadata").at("annotations"), &mut findings)
        }
        Kind::Ingress => networking::ingress(root.at("spec"), &mut findings),
        Kind::Certificate => networking::certificate(root.at("spec"), &mut findings),
        _ => kube::validation::validate(object, &mut findings),
    }
    findings
}
