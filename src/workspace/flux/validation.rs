//! What Flux refuses, although kustomize or Helm alone would build it.

use super::source::Source;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::input::{is_for_serving, path};
use crate::kube::{Kind, Manifest};
use crate::value::FieldPath;
use crate::workspace::inputs::inflates_charts;
use crate::workspace::rendered::Hint;
use crate::workspace::unit::{PostBuild, Recipe, Unit};

/// A failing recipe, if Flux would refuse the whole Kustomization.
pub(super) fn of_kustomization(
    unit: &Unit,
    source: &Source,
    post_build: &PostBuild,
) -> Option<Recipe> {
    outside_sparse_checkout(unit, source)
        .or_else(|| ignored_input(unit, source))
        .or_else(|| inflated_chart(unit))
        .or_else(|| bad_variable(unit, post_build))
}

fn impossible(unit: &Unit, why: String, help: &str) -> Option<Recipe> {
    let reason = format!("Flux cannot build {}: {why}", unit.relative_path());
    Some(Recipe::impossible_because(reason, why, help))
}

pub(super) fn outside_sparse_checkout(unit: &Unit, source: &Source) -> Option<Recipe> {
    // A sparse checkout has the folder if it has anything inside it.
    let is_inside = |it: &String| path::is_within(it, &unit.path);
    let folder = (!source.sparse_checkout.iter().any(is_inside)).then_some(&*unit.path);
    let mut needed = folder.into_iter().chain(unit.inputs.paths());
    let absent = needed.find(|it| !source.checks_out(it))?;
    let name = unit.files.relative_path(absent);
    let why = format!("it needs {name}, which the source's `sparseCheckout` leaves out");
    let help = "add its folder to `sparseCheckout` in the GitRepository";
    impossible(unit, why, help)
}

/// A kustomization may list a file that Flux has left out of the source.
fn ignored_input(unit: &Unit, source: &Source) -> Option<Recipe> {
    let mut manifests = unit.inputs.paths().filter(|file| path::is_manifest(file));
    let file = manifests.find(|file| source.is_ignored_by_user(file))?;
    let why = format!(
        "it needs {}, which `.sourceignore` or `spec.ignore` leaves out of the source",
        unit.files.relative_path(file)
    );
    let help = "stop ignoring the file, or remove it from the kustomization that lists it";
    impossible(unit, why, help)
}

/// Flux has no `--enable-helm`.
fn inflated_chart(unit: &Unit) -> Option<Recipe> {
    let mut kustomizations = unit.inputs.kustomizations();
    let file = kustomizations.find(|file| inflates_charts(&unit.files.value(file)))?;
    let name = unit.files.relative_path(file);
    let why = format!("{name} has `helmCharts`, and Flux's kustomize does not run Helm");
    impossible(unit, why, "deploy the chart with a HelmRelease")
}

/// Flux validates the name of every variable, even an unused one.
fn bad_variable(unit: &Unit, post_build: &PostBuild) -> Option<Recipe> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || it == '_';
    let is_valid = |name: &str| {
        name.starts_with(|it: char| !it.is_ascii_digit()) && name.chars().all(is_allowed)
    };
    let name = post_build.variables.keys().find(|name| !is_valid(name))?;
    let why = format!("{} cannot be the name of a variable", quote(name));
    let help = "under `substitute`, and in the keys of what `substituteFrom` names, use only letters, digits and `_`, with no digit first";
    impossible(unit, why, help)
}

/// Unlike kubectl, the kustomize-controller has no default namespace.
pub(super) fn lacking_namespace(manifest: &Manifest) -> Option<Diagnostic> {
    let is_namespaced =
        is_for_serving(manifest) && manifest.kind().is_some_and(Kind::is_namespaced);
    if !is_namespaced || !manifest.body["metadata"]["namespace"].is_empty() {
        return None;
    }
    let message = format!(
        "{} has no namespace, so Flux applies nothing of its Kustomization",
        manifest.title()
    );
    let warning = Diagnostic::warning(Code::MissingField, message)
        .on(FieldPath::of(&["metadata"]))
        .help("set `metadata.namespace`, `namespace` in a kustomization, or the Kustomization's `targetNamespace`");
    Some(manifest.locate(warning))
}

/// The examples in Knative's own ConfigMaps have text such as `${REVISION_UID}`, and the webhook refuses a changed one.
pub(super) fn changed_example(built: &Manifest, filled: &Manifest) -> Option<Hint> {
    let field = FieldPath::of(&["data", "_example"]);
    let is_changed = field.follow(&built.body) != field.follow(&filled.body);
    let help = "Flux's substitution is the cause: it takes the `${…}` in the example for a variable. Annotate the ConfigMap with `kustomize.toolkit.fluxcd.io/substitute: disabled`, or remove `_example`";
    is_changed.then(|| Hint::new(filled, field, help.into()))
}
