//! Some charts and overlays may also be deployed in ways that are not planned. This builds them, to see whether a
//! changed file alters them.

use std::collections::BTreeSet;

use super::{Scope, variants};
use crate::input::path;
use crate::workspace::build::Builder;
use crate::workspace::discovery::Basis;
use crate::workspace::side::Sides;
use crate::workspace::topology::Pair;
use crate::workspace::unit::Unit;
use crate::workspace::unplanned::{Report, Unplanned};

pub(super) fn unplanned(pairs: &[Pair], sides: &Sides, scope: &Scope) -> Vec<Unplanned> {
    let Some(base) = &sides.base else {
        return Vec::new();
    };
    let mut deployments = Vec::from_iter(&sides.head.discovery.possible);
    // A values file that is deleted has a possible deployment only at the base.
    let earlier = base.discovery.possible.iter();
    deployments.extend(earlier.filter(|it| !sides.head.files.is_file(&it.item.files[0])));
    if let Some(only) = scope.only {
        deployments.retain(|it| it.item.environment.as_ref().is_none_or(|it| it == only));
    }
    if deployments.is_empty() {
        return Vec::new();
    }
    let mut hidden = unreported(pairs, sides);
    let mut unplanned = Vec::new();
    for deployment in deployments {
        let (item, basis) = (&deployment.item, deployment.basis);
        for recipe in &deployment.recipes {
            let units = variants::units(sides, recipe, &deployment.path, &item.files[0], "");
            let mut files = BTreeSet::new();
            for unit in units.iter().flatten().filter(|it| it.shows_knative()) {
                let mut read = unit.inputs.among(&hidden);
                read.retain(|it| basis != Basis::UnknownValues || may_affect_knative(unit, it));
                files.extend(read.into_iter().map(String::from));
            }
            if !files.is_empty() && may_differ(&units, basis, scope.builder) {
                hidden.retain(|file| !files.contains(file));
                let item = item.clone().report(Report::IfChanged);
                unplanned.push(item.with_inputs(Vec::from_iter(files)));
            }
        }
    }
    unplanned
}

/// The changed files that make no difference to any planned Knative object, and that nothing names as not planned.
fn unreported(pairs: &[Pair], sides: &Sides) -> BTreeSet<String> {
    let changed = sides.changed_paths();
    let mut files = changed.clone();
    for pair in pairs.iter().filter(|it| it.changes_knative()) {
        for file in pair.units().flat_map(|it| it.inputs.among(changed)) {
            files.remove(file);
        }
    }
    for item in sides.unplanned().filter(|it| it.is_about_knative) {
        files.retain(|file| !item.has_input(file));
    }
    files
}

/// A template that hard-codes an object of another kind makes no Knative object, whatever the values.
fn may_affect_knative(unit: &Unit, file: &str) -> bool {
    let text = unit.files.text(file);
    let is_a_fixed_kind = |line: &str| line.starts_with("apiVersion:") && !line.contains("{{");
    let is_of_another_kind = text.lines().any(is_a_fixed_kind)
        && !text.contains("define")
        && file.contains("templates/");
    unit.reads(file)
        && path::file_name(file) != "NOTES.txt"
        && (unit.files.hints(file).mentions_knative || !is_of_another_kind)
}

fn may_differ(units: &[Option<Unit>; 2], basis: Basis, builder: &Builder) -> bool {
    basis == Basis::UnknownValues
        || match variants::build(builder, units, false, variants::objects) {
            [Some(before), Some(after)] => before != after,
            _ => basis == Basis::Declared,
        }
}
