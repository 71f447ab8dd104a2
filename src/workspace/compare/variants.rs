//! Builds a unit with other values or flags than the plan uses, to see whether the change would then affect its Knative
//! objects.

use super::remotes::{self, SkipReason};
use crate::value::Value;
use crate::workspace::build::{Builder, Built, bodies};
use crate::workspace::side::Sides;
use crate::workspace::unit::{HelmRecipe, Recipe, Unit};

/// What `read` finds in the build of each side. A side with no unit has nothing, and one that does not build is None.
pub(super) fn build(
    builder: &Builder,
    sides: &[Option<Unit>; 2],
    may_fetch: bool,
    read: fn(&Unit, &Built) -> Vec<Value>,
) -> [Option<Vec<Value>>; 2] {
    let jobs = sides.iter().flatten().map(|unit| (unit, may_fetch));
    builder.prepare(&Vec::from_iter(jobs));
    sides.each_ref().map(|unit| match unit {
        Some(unit) => Some(read(unit, &*builder.build(unit, may_fetch).ok()?)),
        None => Some(Vec::new()),
    })
}

pub(super) fn objects(_: &Unit, built: &Built) -> Vec<Value> {
    bodies(built.knative_objects()).cloned().collect()
}

/// Like `objects`, plus the inputs of the remote parts that may hold Knative objects.
pub(super) fn objects_and_remotes(unit: &Unit, built: &Built) -> Vec<Value> {
    let mut all = objects(unit, built);
    for item in remotes::unplanned(unit, Some(built), SkipReason::NotTried) {
        all.extend(
            item.fingerprint()
                .filter(|_| item.is_about_knative)
                .map(Value::from),
        );
    }
    all
}

/// The unit that `recipe` gives on each side, without the values files that this side lacks.
pub(crate) fn units(
    sides: &Sides,
    recipe: &Recipe,
    path: &str,
    file: &str,
    namespace: &str,
) -> [Option<Unit>; 2] {
    [sides.base.as_ref(), Some(&sides.head)].map(|side| {
        let (files, mut recipe) = (&side?.files, recipe.clone());
        if let Recipe::Helm(HelmRecipe { values, .. }) = &mut recipe {
            values.retain(|it| it.file().is_none_or(|file| files.is_file(file)));
        }
        Some(Unit::new(files, recipe, path, file, namespace))
    })
}
