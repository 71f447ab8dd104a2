//! Objects from which another product's controller creates Knative Services. They are reported as not planned.

use super::item::{Change, Unplanned};
use crate::input::{
    ContentHints, is_for_serving, is_knative_address, is_mode_without_knative, path,
    service_creator,
};
use crate::kube::Manifest;
use crate::value::Value;
use crate::workspace::inputs::{in_spec, in_values, is_gitops_object};
use crate::workspace::unit::Unit;

const REMEDY: &str = "review it by hand, or list the file under `exclude` in knplan.yaml";

/// For a file whose text shows such an object.
pub(crate) fn unplanned_file(file: &str, text: &str) -> Unplanned {
    let product = match path::file_name(file) {
        "func.yaml" => "`func deploy`",
        _ if text.contains("camel.apache.org/") => "Camel K",
        _ => "KServe",
    };
    let reason = format!("{product} makes a Knative Service of it, which knplan does not model");
    Unplanned::new(file, reason, REMEDY)
}

/// For an object that a build gave.
pub(crate) fn unplanned_object(unit: &Unit, manifest: &Manifest) -> Option<Unplanned> {
    let (body, title) = (&manifest.body, manifest.title());
    let (api_version, kind) = (manifest.api_version(), manifest.kind_name());
    let reason = if let Some(product) = service_creator(api_version, kind) {
        let mode = body["metadata"]["annotations"]["serving.kserve.io/deploymentMode"].str();
        if is_mode_without_knative(mode) {
            return None;
        }
        format!("{product} makes a Knative Service of {title}, which knplan does not model")
    } else if !is_for_serving(manifest) && !is_gitops_object(manifest) && holds_an_object(body) {
        format!("{title} has a Knative object inside it, which another controller would apply")
    } else if installs_a_knative_chart(body) {
        format!("another controller installs a chart for {title}, which knplan does not fetch")
    } else {
        return None;
    };
    // A built object is traced back to its file only if it is planned, so this one's file may have to be searched for.
    let has_it = |file: &&str| {
        let text = unit.files.text(file);
        text.contains(api_version) && text.contains(kind)
    };
    let origin = unit.files.file_of(manifest);
    let traced = unit.inputs.paths().find(|it| *it == origin);
    let file = traced.or_else(|| unit.inputs.paths().find(has_it));
    let change = Change::InputsOr(format!("{} {body}", manifest.namespace));
    Some(Unplanned::new(file.unwrap_or(&unit.declared_in), reason, REMEDY).part(change))
}

/// Whether an object installs a Knative chart, as k3s's HelmChart may, or a ResourceSet through its HelmReleases.
/// Flux's own objects are handled elsewhere.
fn installs_a_knative_chart(body: &Value) -> bool {
    let spec = &body["spec"];
    !body["apiVersion"].str().contains("fluxcd.io")
        && (is_knative_address(spec["chart"].str())
            || in_values(&spec["valuesContent"])
            || (body["kind"].str() == "ResourceSet" && in_spec(&spec["resources"])))
}

/// Whether a Knative object is nested in a value, as it may be in a Crossplane Object, a Tekton TriggerTemplate or an
/// OpenShift Template. It may be YAML in a string. A mere reference has no `spec`, and does not count.
fn holds_an_object(value: &Value) -> bool {
    value.children().any(|inner| {
        let (api_version, text) = (inner["apiVersion"].str(), inner.str());
        let is_knative = api_version.starts_with("serving.knative.dev/")
            || inner["kind"].str() == "KnativeServing";
        (is_knative && inner["spec"].exists())
            || (text.contains("knative") && ContentHints::of(text).defines_serving_object)
            || holds_an_object(inner)
    })
}
