//! Builds what may be deployed but is not planned, to see whether it is affected by changed files that the plan does
//! not account for.

use std::collections::BTreeSet;

use super::Scope;
use super::variants;
use crate::input::path;
use crate::workspace::build::Builder;
use crate::workspace::declared::is_read_by;
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::side::Sides;
use crate::workspace::topology::Pair;
use crate::workspace::trial::{Basis, PossibleDeployment};
use crate::workspace::unit::Unit;

pub(super) fn unplanned_items(
    pairs: &[Pair],
    sides: &Sides,
    scope: &Scope,
    builder: &Builder,
) -> Vec<UnplannedItem> {
    let mut deployments = Vec::from_iter(&sides.head.discovery.possible_deployments);
    let Some(base) = &sides.base else {
        return Vec::new();
    };
    // A values file that is deleted has a possible deployment only at the base.
    let is_deleted = |it: &&PossibleDeployment| {
        !sides
            .head
            .files
            .tree
            .is_file("", &it.unplanned_item.files[0])
    };
    deployments.extend(
        base.discovery
            .possible_deployments
            .iter()
            .filter(is_deleted),
    );
    deployments.retain(|it| {
        scope
            .only
            .zip(it.unplanned_item.environment.as_deref())
            .is_none_or(|(one, other)| one == other)
    });
    if deployments.is_empty() {
        return Vec::new();
    }
    let mut hidden = unreported(pairs, sides);
    let mut unplanned_items = Vec::new();
    for deployment in deployments {
        for recipe in &deployment.recipes {
            let units = [&base.files, &sides.head.files].map(|files| {
                variants::unit(
                    files,
                    recipe,
                    &deployment.path,
                    &deployment.unplanned_item.files[0],
                    "",
                )
            });
            let mut files = BTreeSet::new();
            for unit in units.iter().filter(|it| it.shows_knative()) {
                let read = unit.inputs.among(&hidden).into_iter();
                let may_matter = |file: &&str| {
                    deployment.basis != Basis::UnknownValues || may_affect_knative(unit, file)
                };
                files.extend(read.filter(may_matter).map(String::from));
            }
            if !files.is_empty() && may_differ(&units, deployment.basis, builder) {
                hidden.retain(|file| !files.contains(file));
                let unplanned_item = deployment.unplanned_item.clone().only_if_changed();
                unplanned_items.push(unplanned_item.with_inputs(Vec::from_iter(files)));
            }
        }
    }
    unplanned_items
}

/// The changed files that make no difference to any planned Knative object, and that nothing names as not planned.
fn unreported(pairs: &[Pair], sides: &Sides) -> BTreeSet<String> {
    let changed = sides.changed_paths();
    let mut files = changed.clone();
    for pair in pairs.iter().filter(|it| it.is_changed) {
        if let Some([base, head]) = pair.built()
            && variants::differ_in_knative(base, head)
        {
            for file in pair.units().flat_map(|it| it.inputs.among(changed)) {
                files.remove(file);
            }
        }
    }
    let unplanned_items = sides.all().flat_map(|side| side.unplanned_items());
    for unplanned_item in unplanned_items.filter(|it| it.is_about_knative()) {
        files.retain(|file| !unplanned_item.has_input(file));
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
    is_read_by(unit, file)
        && path::file_name(file) != "NOTES.txt"
        && (unit.files.hints(file).mentions_knative || !is_of_another_kind)
}

fn may_differ(units: &[Unit; 2], basis: Basis, builder: &Builder) -> bool {
    if basis == Basis::UnknownValues {
        return true;
    }
    match variants::build(
        builder,
        units.each_ref().map(Some),
        false,
        variants::objects,
    ) {
        [Some(before), Some(after)] => before != after,
        _ => basis == Basis::Declared,
    }
}
