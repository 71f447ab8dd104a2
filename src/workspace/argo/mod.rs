//! Argo CD as a source of units.

mod application;
mod application_set;
mod clusters;
mod directory;
mod helm;
mod hook;
mod kustomize;
mod objects;
mod overrides;
mod refusal;
mod set;
mod source;
mod sync;
mod unplanned;

use super::declared::{Context, Declared, Destination, Expanded, Tool};
use super::inputs::variant_name;
use super::placeholder::has_placeholder;
use super::unit::Unit;
use crate::api::codec::decode_field;
use crate::kube::Manifest;
use objects::{ApplicationDestination, IN_CLUSTER};

pub use objects::Application;
pub(super) use refusal::check_built;
pub(super) use source::PIPE_IT;

pub(super) struct ArgoCd;

fn is_of_argo(object: &Manifest) -> bool {
    object.body["apiVersion"].str().starts_with("argoproj.io/")
}

fn is_a_set(object: &Manifest) -> bool {
    object.body["kind"].str() == "ApplicationSet"
}

/// Whether Argo CD is taken to run in a namespace: it is named for that, or has one of Argo CD's projects.
fn is_own_namespace(namespace: &str, context: &Context) -> bool {
    let is_in_it = |project: &Manifest| project.body["metadata"]["namespace"].str() == namespace;
    // A chart that nobody installs gets the run's default.
    ["", context.choices.namespace()].contains(&namespace)
        || ["argo", "gitops"].iter().any(|it| namespace.contains(it))
        || context.defined("AppProject").iter().any(is_in_it)
}

impl Tool for ArgoCd {
    fn name(&self) -> &'static str {
        "Argo CD"
    }

    fn exclusions(&self) -> &'static str {
        "the source's `directory.exclude`"
    }

    fn deploys_from(&self, object: &Manifest) -> bool {
        is_of_argo(object) && (object.body["kind"].str() == "Application" || is_a_set(object))
    }

    /// The other kinds of its group have no `destination`.
    fn resembles(&self, object: &Manifest) -> bool {
        is_of_argo(object) && object.body["spec"]["destination"].exists()
    }

    fn expand(&self, object: &Manifest, context: &Context, declared: &mut Declared) -> Expanded {
        if is_a_set(object) {
            set::expand(object, context, declared);
            return Ok(());
        }
        application::expand(object, context, declared)
    }

    fn destination(&self, object: &Manifest) -> Destination {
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
        Destination::of(written.cluster())
    }

    /// Where several roots define one Application, or a chart makes them for each of its values files, there is an
    /// Argo CD for each.
    fn own_cluster(&self, root: &Unit, _: &[Unit], has_twin: bool) -> String {
        if has_twin || variant_name(&root.declared_in).is_some() {
            return root.name.clone();
        }
        IN_CLUSTER.to_owned()
    }
}
