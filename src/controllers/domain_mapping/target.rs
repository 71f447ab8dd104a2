//! Whether a DomainMapping's target has an address. Mirrors `resolveRef`.

use crate::api::conditions::{Condition, Conditions, REFERENCE_RESOLVED};
use crate::api::serving::{DomainMapping, Reference, RouteSpec, ServiceSpec};
use crate::controllers::context::{Context, Halt, Outcome};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Key, Kind};
use crate::value::FieldPath;

const RESOLVE_FAILED: &str = "ResolveFailed";

enum Target {
    Addressable,
    /// It is absent from the input, or of a kind that knplan does not know.
    Assumed,
    /// The target itself is not ready, and that is reported on the target.
    WithoutAddress,
}

/// Halts unless the target can be reached through the Kubernetes Service of the same name.
pub(super) fn resolve(
    context: &mut Context,
    mapping: &DomainMapping,
    conditions: &mut Conditions,
) -> Outcome {
    let what = title(&mapping.spec.target);
    match find(context, mapping) {
        Ok(Target::Addressable) => {}
        Ok(Target::Assumed) => {
            let message = format!(
                "your manifests do not create the {what}, so the cluster is assumed to have one"
            );
            let note = Diagnostic::note(Code::AssumedReference, message)
                .on(name_field())
                .help("check the name, or pass --live");
            context.report(note);
        }
        Ok(Target::WithoutAddress) => {
            let message = format!("the {what} has no address");
            let failure = Condition::failed(RESOLVE_FAILED, &message);
            conditions.mark(REFERENCE_RESOLVED, failure);
            return Err(Halt);
        }
        Err(error) => {
            let failure = Condition::failed(RESOLVE_FAILED, &error.message);
            conditions.mark(REFERENCE_RESOLVED, failure);
            return Err(context.fail(error));
        }
    }
    conditions.mark(REFERENCE_RESOLVED, Condition::TRUE);
    Ok(())
}

fn find(context: &mut Context, mapping: &DomainMapping) -> Result<Target, Diagnostic> {
    let reference = &mapping.spec.target;
    let Some(kind) = reference.known_kind() else {
        if reference.api_version.starts_with("serving.knative.dev/") {
            let message = format!("Knative Serving has no kind {}", quote(&reference.kind));
            return Err(error(message, "refer to a `Service` or a `Route`"));
        }
        return Ok(Target::Assumed);
    };
    check_addressable(reference, kind)?;

    let key = mapping.metadata.sibling(kind, reference.name.clone());
    match has_address(context, &key) {
        Some(true) => Ok(Target::Addressable),
        Some(false) => Ok(Target::WithoutAddress),
        None if context.is_assumed_to_exist(&key) => Ok(Target::Assumed),
        None => {
            let message = format!("there is no {} in `{}`", title(reference), key.namespace);
            Err(error(message, "add it, or correct the name"))
        }
    }
}

/// What can be told from the reference alone.
fn check_addressable(reference: &Reference, kind: Kind) -> Result<(), Diagnostic> {
    let what = title(reference);
    if kind.api_version() != reference.api_version {
        let message = format!("the cluster has no {what} in that API version");
        return Err(error(message, &format!("use `{}`", kind.api_version())));
    }
    match kind {
        Kind::KnativeService | Kind::Route if !reference.address.is_empty() => {
            let address = quote(&reference.address);
            let message = format!("the {what} has no address named {address}");
            let help = "remove `address`; a Service or a Route has only one";
            Err(error(message, help))
        }
        Kind::KnativeService | Kind::Route | Kind::Service => Ok(()),
        _ => {
            let message = format!("the {what} has no address to map to");
            let help = "refer to a Knative Service, a Route or a Kubernetes Service";
            Err(error(message, help))
        }
    }
}

/// None if there is no such object.
fn has_address(context: &mut Context, key: &Key) -> Option<bool> {
    match key.kind {
        Kind::KnativeService => Some(context.get::<ServiceSpec>(key)?.status.address.is_some()),
        Kind::Route => Some(context.get::<RouteSpec>(key)?.status.address.is_some()),
        // A Kubernetes Service's name is its address.
        _ => context.get_stored(key).map(|_| true),
    }
}

fn title(reference: &Reference) -> String {
    format!("{} {}", reference.kind, quote(&reference.name))
}

fn error(message: String, help: &str) -> Diagnostic {
    Diagnostic::error(Code::MissingReference, message)
        .on(name_field())
        .help(help)
}

fn name_field() -> FieldPath {
    FieldPath::of(&["spec", "ref", "name"])
}
