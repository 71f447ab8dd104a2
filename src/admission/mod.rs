//! Admission: defaulting and then validation, by Knative's webhook for its own kinds and by the API server for all.
//! Users' manifests and the controllers' children go through the same steps.

mod annotations;
mod autoscaling;
mod container;
mod defaults;
mod dry_run;
mod extra_dash;
mod field_names;
mod gates;
mod inherited;
pub(crate) mod namespace;
mod networking;
mod pod;
mod probe;
mod role;
mod security;
mod serving;
mod traffic;
mod update;
mod volume;

pub(crate) use autoscaling::class_of as autoscaler_class;
pub(crate) use defaults::{Operation, set_defaults};
pub(crate) use update::records_users;

use self::inherited::Inherited;
use crate::api::schema::{shape_of, status_shape_of};
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::kube::recovery::corrected;
use crate::kube::validation::{validate_child_metadata, validate_metadata};
use crate::kube::{self, Key, Kind, Object, decoder};
use crate::settings::Settings;
use crate::value::{Field, Value, object};

/// Admits a manifest, which may hold anything. The object is refused if there is an error among the diagnostics.
pub(crate) fn admit_manifest(
    object: &mut Object,
    old: Option<&Object>,
    settings: &Settings,
) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    let decoded = decoder::decode(object, shape_of(object.key.kind), &mut diagnostics);
    let written = std::mem::replace(&mut object.body, decoded);
    for diagnostic in &mut diagnostics.0 {
        field_names::rename_as_decoder(diagnostic);
    }
    let mut validation_errors = admit(object, old, &Inherited::default(), settings).0;
    validation_errors.retain(|later| !diagnostics.0.iter().any(|first| follows_from(later, first)));
    if diagnostics.has_errors() && validation_errors.iter().any(Diagnostic::is_error) {
        let remaining = admit_corrected(&object.key, &written, old, settings).0;
        let remains = |error: &Diagnostic| {
            let mut remaining = remaining.iter();
            remaining.any(|other| other.path == error.path && other.message == error.message)
        };
        validation_errors.retain(|later| !later.is_error() || remains(later));
    } else if !diagnostics.has_errors() {
        let is_accepted =
            |guess: &Value| !admit_corrected(&object.key, guess, old, settings).has_errors();
        extra_dash::diagnose(&written, &mut validation_errors, is_accepted);
    }
    diagnostics.0.extend(validation_errors);
    diagnostics
}

/// The validation errors that remain once the typos that the decoder reported are corrected. All other errors are
/// consequences of those typos.
fn admit_corrected(
    key: &Key,
    written: &Value,
    old: Option<&Object>,
    settings: &Settings,
) -> Diagnostics {
    let shape = shape_of(key.kind);
    let mut corrected = Object {
        key: key.clone(),
        body: decoder::decode(
            &corrected(written, shape),
            shape,
            &mut Diagnostics::default(),
        ),
    };
    admit(&mut corrected, old, &Inherited::default(), settings)
}

/// A field that could not be decoded was dropped. To say that it is missing, or has changed, would mislead.
fn follows_from(later: &Diagnostic, decode_error: &Diagnostic) -> bool {
    if !decode_error.is_error() {
        return false;
    }
    if later.code == Code::Immutable {
        return true;
    }
    let (Some(dropped), Some(path)) = (&decode_error.path, &later.path) else {
        return false;
    };
    let is_parent = dropped
        .0
        .split_last()
        .is_some_and(|(_, parent)| parent == path.0);
    let is_sum = path.last_key() == "traffic"
        && dropped.last_key() == "percent"
        && decode_error.code == Code::WrongType
        && dropped.0.len() == path.0.len() + 2;
    path.0.starts_with(&dropped.0) || (is_parent && later.code == Code::MissingField) || is_sum
}

/// The API server decodes a manifest's `status` before it throws it away.
pub(crate) fn decode_status(manifest: &Object, diagnostics: &mut Diagnostics) {
    if manifest.status().exists() {
        let mut written = object! { status: manifest.status() };
        kube::apply::remove_nulls(&mut written);
        decoder::decode(&written, status_shape_of(manifest.key.kind), diagnostics);
    }
}

/// Admits what a controller writes. `owner` is the object being reconciled, if that was admitted under these settings.
pub(crate) fn admit_child(
    object: &mut Object,
    old: Option<&Object>,
    owner: Option<&Object>,
    settings: &Settings,
) -> Diagnostics {
    let inherited = match (old, owner) {
        (None, Some(owner)) => Inherited::between(owner, object),
        _ => Inherited::default(),
    };
    admit(object, old, &inherited, settings)
}

/// Admits an object whose fields have the right types.
fn admit(
    object: &mut Object,
    old: Option<&Object>,
    inherited: &Inherited,
    settings: &Settings,
) -> Diagnostics {
    if !inherited.has_pod_spec {
        set_defaults(
            object,
            old.map_or(Operation::Create, Operation::Update),
            settings,
        );
    }
    kube::defaults::apply(object);

    let mut diagnostics = Diagnostics::default();
    let root = Field::root(object);
    let spec = root.at("spec");
    let metadata = root.at("metadata");
    let own_annotations = metadata.at("annotations");
    match &inherited.metadata {
        Some(of_owner) => validate_child_metadata(metadata, of_owner, &mut diagnostics),
        None => validate_metadata(metadata, &mut diagnostics),
    }
    match object.key.kind {
        kind if kind.is_serving() => {
            serving::validate(kind, root, settings, &mut diagnostics);
            // A Revision's spec cannot change, and an update that leaves it alone is not asked about it.
            let is_frozen = kind == Kind::Revision && old.is_some();
            if let Some(pod_spec) = serving::pod_spec(kind, root)
                && !is_frozen
                && !inherited.has_pod_spec
            {
                pod::validate(pod_spec, settings, &mut diagnostics);
            }
            if let Some(old) = old {
                update::validate(old, object, &mut diagnostics);
            }
            if !diagnostics.has_errors() {
                dry_run::validate(object, old, settings, &mut diagnostics);
            }
        }
        Kind::PodAutoscaler => {
            autoscaling::validate(own_annotations, settings, &mut diagnostics);
            pod::concurrency(spec.at("containerConcurrency"), settings, &mut diagnostics);
        }
        // Its PodAutoscaler has passed the same check.
        Kind::Metric
            if inherited
                .metadata
                .as_ref()
                .is_some_and(|it| it["annotations"] == *own_annotations) => {}
        Kind::Metric => autoscaling::validate(own_annotations, settings, &mut diagnostics),
        Kind::ServerlessService => annotations::known_networking(own_annotations, &mut diagnostics),
        Kind::Ingress => networking::ingress(spec, &mut diagnostics),
        Kind::Certificate => networking::certificate(spec, &mut diagnostics),
        _ => kube::validation::validate(object, &mut diagnostics),
    }
    diagnostics
}
