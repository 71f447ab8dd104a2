//! Units that build, and that still say less than their cluster gets.

use crate::diagnostic::{Code, Diagnostic};
use crate::input::{Input, is_source};
use crate::kube::Manifest;
use crate::workspace::foreign;
use crate::workspace::inputs::variant_name;
use crate::workspace::ledger::Omission;
use crate::workspace::rendered::Rendered;
use crate::workspace::unit::{Recipe, Unit, Values};

/// A `values-NAME.yaml` with one of these names is not meant to be enough for an installation.
const LAYERS: [&str; 9] = [
    "base", "common", "defaults", "example", "global", "sample", "secret", "secrets", "shared",
];

/// Takes what is not planned out of both sides.
pub(super) fn omissions(
    unit: &Unit,
    base: &mut Rendered,
    head: &mut Rendered,
    is_changed: bool,
) -> Vec<Omission> {
    let mut omissions = Vec::new();
    omissions.extend(lacking_values(unit, base, head));
    omissions
        .into_iter()
        .map(|omission| omission.changed(is_changed))
        .collect()
}

/// A chart's defaults may leave the image or the name to whoever installs it. If the base had them, the change has
/// broken it, and the cluster's verdict stands.
fn lacking_values(unit: &Unit, base: &mut Rendered, head: &mut Rendered) -> Option<Omission> {
    let has_only_defaults =
        matches!(&unit.recipe, Recipe::Helm(recipe) if recipe.values.iter().all(is_a_layer));
    if !has_only_defaults || !unit.is_from_layout() {
        return None;
    }
    let unfilled = head.input.manifests.iter().find(|it| is_unfilled(it))?;
    let file = unit.files.tree.path_named(unfilled.origin.file());
    let earlier = base.input.manifests.iter().filter(|it| is_source(it));
    if earlier.clone().next().is_some() && !earlier.into_iter().any(is_unfilled) {
        return None;
    }
    base.input = Input::default();
    head.left_out = std::mem::take(&mut head.input).manifests;
    let reason = format!(
        "the defaults of the chart {} leave an image or a name empty",
        unit.name
    );
    let remedy =
        "put a `values-NAME.yaml` beside `Chart.yaml`, or give values under `helm` in knplan.yaml";
    Some(Omission::new(&file, reason, remedy))
}

fn is_a_layer(values: &Values) -> bool {
    let Values::File(file) = values else {
        return false;
    };
    variant_name(file).is_some_and(|name| LAYERS.contains(&name))
}

fn is_unfilled(manifest: &Manifest) -> bool {
    let is_about_a_gap = |error: &Diagnostic| {
        let Some(path) = &error.path else {
            return false;
        };
        let text = path.follow(&manifest.body).str();
        let is_incomplete = text.is_empty() || text.starts_with([':', '/']) || text.ends_with(':');
        is_incomplete
            && error.code != Code::WrongType
            && matches!(path.last_key(), "image" | "name")
    };
    is_source(manifest) && foreign::errors_of(manifest).iter().any(is_about_a_gap)
}
