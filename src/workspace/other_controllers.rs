//! Objects from which another product's controller creates Knative Services. They are reported as not planned.

use super::declared::hints::{in_spec, in_values};
use super::declared::is_gitops_object;
use super::not_planned::UnplannedItem;
use super::unit::Unit;
use crate::input::{
    ContentHints, is_for_serving, is_knative_address, is_mode_without_knative, path,
    service_creator,
};
use crate::kube::Manifest;
use crate::value::Value;

const REMEDY: &str = "review it by hand, or list the file under `exclude` in knplan.yaml";

/// For a file whose text shows such an object.
pub(super) fn unplanned_file(file: &str, text: &str) -> UnplannedItem {
    let product = match path::file_name(file) {
        "func.yaml" => "`func deploy`",
        _ if text.contains("camel.apache.org/") => "Camel K",
        _ => "KServe",
    };
    let reason = format!("{product} makes a Knative Service of it, which knplan does not model");
    UnplannedItem::new(file, reason, REMEDY)
}

/// For an object that a build gave.
pub(super) fn unplanned_object(unit: &Unit, manifest: &Manifest) -> Option<UnplannedItem> {
    let body = &manifest.body;
    let title = manifest.title();
    let reason = if let Some(product) =
        service_creator(body["apiVersion"].str(), body["kind"].str())
    {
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
    let origin = unit.files.file_of(manifest);
    let has_it = |file: &&str| {
        let text = unit.files.text(file);
        text.contains(body["apiVersion"].str()) && text.contains(body["kind"].str())
    };
    let paths = unit.inputs.paths();
    let file = paths
        .clone()
        .find(|it| *it == origin)
        .or_else(|| paths.clone().find(has_it));
    let unplanned_item = UnplannedItem::new(file.unwrap_or(&unit.declared_in), reason, REMEDY);
    let evidence = format!("{} {body}", manifest.namespace);
    Some(unplanned_item.with_fingerprint(evidence, Vec::new()))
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
    let is_knatives = |inner: &Value| {
        let is_serving = inner["apiVersion"]
            .str()
            .starts_with("serving.knative.dev/");
        (is_serving || inner["kind"].str() == "KnativeServing") && inner["spec"].exists()
            || (inner.str().contains("knative") && ContentHints::of(inner.str()).defines_source)
    };
    value
        .children()
        .any(|it| is_knatives(it) || holds_an_object(it))
}
