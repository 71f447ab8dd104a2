//! Builds a unit with other values or flags than the plan uses, to see whether the change would then affect its Knative
//! objects.

use super::remotes::{self, SkipReason};
use crate::input::is_for_serving;
use crate::kube::Manifest;
use crate::value::Value;
use crate::workspace::build::{Builder, Built};
use crate::workspace::inputs::Files;
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::rendered::Rendered;
use crate::workspace::unit::{Recipe, Unit, Values};

/// What `read` finds in the build of each side. A side with no unit has nothing, and one that does not build is None.
pub(super) fn build(
    builder: &Builder,
    sides: [Option<&Unit>; 2],
    may_fetch: bool,
    read: fn(&Unit, &Built) -> Vec<Value>,
) -> [Option<Vec<Value>>; 2] {
    let jobs = sides.iter().flatten().map(|unit| (*unit, may_fetch));
    builder.prepare(&Vec::from_iter(jobs));
    sides.map(|unit| match unit {
        Some(unit) => Some(read(unit, &*builder.build(unit, may_fetch).ok()?)),
        None => Some(Vec::new()),
    })
}

pub(super) fn objects(_: &Unit, built: &Built) -> Vec<Value> {
    knative_bodies(&built.input.manifests).cloned().collect()
}

/// Like `objects`, plus the inputs of the remote parts that may hold Knative objects.
pub(super) fn objects_and_remotes(unit: &Unit, built: &Built) -> Vec<Value> {
    let mut all = objects(unit, built);
    let left_out = remotes::unplanned_items(unit, Some(built), SkipReason::NotTried);
    let left_out = left_out.iter().filter(|it| it.is_about_knative());
    all.extend(
        left_out
            .filter_map(UnplannedItem::fingerprint)
            .map(Value::from),
    );
    all
}

/// The unit that `recipe` gives on one side, without the values files that this side lacks.
pub(super) fn unit(
    files: &Files,
    recipe: &Recipe,
    path: &str,
    file: &str,
    namespace: &str,
) -> Unit {
    let mut recipe = recipe.clone();
    if let Recipe::Helm(recipe) = &mut recipe {
        let is_absent =
            |it: &Values| matches!(it, Values::File(file) if !files.tree.is_file("", file));
        recipe.values.retain(|it| !is_absent(it));
    }
    Unit::new(files, recipe, path, file, namespace)
}

pub(super) fn differ_in_knative(base: &Rendered, head: &Rendered) -> bool {
    knative_bodies(&base.input.manifests).ne(knative_bodies(&head.input.manifests))
}

fn knative_bodies(manifests: &[Manifest]) -> impl Iterator<Item = &Value> {
    let knative = manifests.iter().filter(|it| is_for_serving(it));
    knative.map(|it| &it.body)
}
