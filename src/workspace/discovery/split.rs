//! Plain files that define the same object cannot be for the same cluster. They go to different environments, by folder
//! where that tells them apart.

use std::collections::{BTreeMap, BTreeSet};

use super::search::Discovery;
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{is_for_serving, path};
use crate::kube::{Key, Manifest};
use crate::value::FieldPath;
use crate::workspace::build::Builder;
use crate::workspace::ledger::some_of;
use crate::workspace::unit::Unit;

/// A clash on either side splits both, so that the guess never shows as a change.
pub(crate) fn split_plain_files<'a>(
    base: Option<&'a mut Discovery>,
    head: &'a mut Discovery,
    builder: &Builder,
) {
    let mut roots = BTreeSet::new();
    let mut remarks = BTreeMap::new();
    let is_changed = |unit: &Unit| {
        let mut earlier = base.iter().flat_map(|side| &side.units);
        !earlier.any(|other| other.id == unit.id && other.inputs == unit.inputs)
    };
    for (key, definitions) in clashes(&head.units, builder) {
        let files: Vec<&str> = definitions
            .iter()
            .map(|(unit, _)| unit.path.as_str())
            .collect();
        roots.extend(roots_that_part(&files));
        if definitions.iter().any(|(unit, _)| is_changed(unit)) {
            // One remark will do for all that the same files have in common.
            remarks
                .entry(files.join("\n"))
                .or_insert_with(|| remark(&key, &definitions));
        }
    }
    for definitions in base
        .iter()
        .flat_map(|side| clashes(&side.units, builder).into_values())
    {
        let files: Vec<&str> = definitions
            .iter()
            .map(|(unit, _)| unit.path.as_str())
            .collect();
        roots.extend(roots_that_part(&files));
    }
    head.notes.extend(remarks.into_values());
    if roots.is_empty() {
        return;
    }
    for side in base.into_iter().chain([head]) {
        for unit in side.units.iter_mut().filter(|unit| is_found_file(unit)) {
            let mut around = [unit.path.as_str()]
                .into_iter()
                .chain(path::ancestors(&unit.path));
            let root = around.find(|root| roots.contains(*root));
            unit.environment = root.map(|root| unit.files.way_to(root));
        }
        hand_down_settings(&mut side.units, &roots);
    }
}

fn is_found_file(unit: &Unit) -> bool {
    unit.is_from_layout() && unit.is_plain()
}

/// The objects that several files define, each with those files.
fn clashes<'a>(units: &'a [Unit], builder: &Builder) -> BTreeMap<Key, Vec<(&'a Unit, Manifest)>> {
    let mut definitions: BTreeMap<Key, Vec<(&Unit, Manifest)>> = BTreeMap::new();
    let candidates: Vec<&Unit> = units
        .iter()
        .filter(|it| is_found_file(it) && it.may_hold_knative())
        .collect();
    if candidates.len() < 2 {
        return definitions;
    }
    for unit in candidates {
        let Ok(built) = builder.build(unit, false) else {
            continue;
        };
        for written in &built.input.manifests {
            let manifest = Manifest::new(
                written.body.clone(),
                written.origin.clone(),
                &unit.namespace,
            );
            if let Some(key) = manifest.key().filter(|_| is_for_serving(&manifest)) {
                let files = definitions.entry(key).or_default();
                if files.last().is_none_or(|(last, _)| last.path != unit.path) {
                    files.push((unit, manifest));
                }
            }
        }
    }
    definitions.retain(|_, files| files.len() > 1);
    definitions
}

fn roots_that_part(clashing: &[&str]) -> Vec<String> {
    clashing
        .iter()
        .filter_map(|file| root_that_parts(file, clashing))
        .collect()
}

/// The outermost folder around `file` that holds none of the others, or the file itself if it has one beside it.
/// None if the others are all deeper down, so that it can stay where it is.
fn root_that_parts(file: &str, clashing: &[&str]) -> Option<String> {
    let others = || clashing.iter().filter(|other| **other != file);
    let own_folders = path::ancestors(file)
        .take_while(|folder| !others().any(|other| path::is_within(other, folder)));
    if let Some(outermost) = own_folders.last() {
        return Some(outermost.to_owned());
    }
    let has_sibling = others().any(|other| path::parent(other) == path::parent(file));
    has_sibling.then(|| file.to_owned())
}

/// Two files of one folder are more likely a slip than two clusters, so that is a warning.
fn remark(key: &Key, definitions: &[(&Unit, Manifest)]) -> Diagnostic {
    for (position, (unit, manifest)) in definitions.iter().enumerate() {
        let is_sibling =
            |(other, _): &&(&Unit, Manifest)| path::parent(&other.path) == path::parent(&unit.path);
        let Some((_, sibling)) = definitions[..position].iter().find(is_sibling) else {
            continue;
        };
        let first = sibling.origin.value(&FieldPath::of(&["metadata", "name"]));
        let message = format!(
            "the {key} is also defined at {}:{}, so each file is planned as an environment of its own",
            first.file(),
            first.line()
        );
        let help = "remove one; if they are for different clusters, list those in knplan.yaml";
        return manifest.locate(Diagnostic::warning(Code::DuplicateObject, message).help(help));
    }
    let names: BTreeSet<&str> = definitions
        .iter()
        .map(|(unit, _)| unit.name.as_str())
        .collect();
    let message = format!(
        "{} each define the {key}, so their folders are planned as different environments",
        some_of(&names)
    );
    let help = "to say what is applied where, list the environments in knplan.yaml";
    Diagnostic::note(Code::SplitEnvironment, message).help(help)
}

/// Settings that stood above or beside the split held for all of it, and still do where a part has none of its own.
fn hand_down_settings(units: &mut Vec<Unit>, roots: &BTreeSet<String>) {
    let has_only_settings = |unit: &&Unit| {
        is_found_file(unit) && unit.may_hold_settings() && !unit.signs.defines_source
    };
    let settings: Vec<Unit> = units.iter().filter(has_only_settings).cloned().collect();
    for root in roots {
        let Some(member) = units
            .iter()
            .find(|unit| is_found_file(unit) && path::is_within(&unit.path, root))
        else {
            continue;
        };
        let files = member.files.clone();
        let mut around: Vec<Option<String>> = vec![Some(files.way_to(root))];
        around.extend(
            path::ancestors(root)
                .filter(|it| roots.contains(*it))
                .map(|it| Some(files.way_to(it))),
        );
        around.push(None);
        let nearest = around
            .iter()
            .find(|name| settings.iter().any(|unit| unit.environment == **name));
        if nearest == around.first() {
            continue;
        }
        for unit in settings
            .iter()
            .filter(|unit| Some(&unit.environment) == nearest)
        {
            units.push(Unit {
                environment: around[0].clone(),
                ..unit.clone()
            });
        }
    }
}
