//! Finds the units that Argo CD's Applications and ApplicationSets deploy.

mod application;
mod application_set;
mod clusters;
mod directory;
mod helm;
mod hook;
mod kustomize;
mod objects;
mod overrides;
mod set;
mod source;
mod sync;
mod unplanned;
mod validation;

use super::declared::{Context, Declared, Destination, Expanded};
use super::placeholder::has_placeholder;
use crate::api::codec::decode_field;
use crate::kube::Manifest;
use objects::ApplicationDestination;

pub(crate) use objects::IN_CLUSTER;
pub(crate) use source::PIPE_REMEDY;
pub(crate) use validation::check_built;

pub use objects::Application;
fn is_a_set(object: &Manifest) -> bool {
    object.kind_name() == "ApplicationSet"
}

/// Whether Argo CD is assumed to run in a namespace: its name suggests so, or it has an AppProject.
fn is_own_namespace(namespace: &str, context: &Context) -> bool {
    let is_in_it = |project: &Manifest| project.body["metadata"]["namespace"].str() == namespace;
    // The objects of a chart that nothing installs get the run's default namespace.
    ["", context.options.namespace()].contains(&namespace)
        || ["argo", "gitops"].iter().any(|it| namespace.contains(it))
        || context.defined("AppProject").iter().any(is_in_it)
}

/// Adds what an Application or an ApplicationSet deploys. The error says why none of that is known.
pub(super) fn expand(context: &Context, declared: &mut Declared) -> Expanded {
    if !is_a_set(context.object) {
        return application::expand(context, declared);
    }
    set::expand(context, declared);
    Ok(())
}

pub(super) fn destination(object: &Manifest) -> Destination {
    let mut spec = &object.body["spec"];
    if is_a_set(object) {
        if format!("{} {}", spec["generators"], spec["templatePatch"]).contains("destination") {
            return Destination::Unknown;
        }
        spec = &spec["template"]["spec"];
    }
    let written: ApplicationDestination = decode_field(spec, "destination").unwrap_or_default();
    let cluster = format!("{}{}", written.name, written.server);
    if cluster.is_empty() || has_placeholder(&cluster) {
        return Destination::Unknown;
    }
    Destination::Known(written.cluster())
}
