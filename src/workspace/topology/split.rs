//! Plain files that define the same object cannot be for the same cluster. They go to different environments, by folder
//! where that tells them apart.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::assumption;
use crate::diagnostic::Diagnostic;
use crate::input::path;
use crate::kube::{Key, Manifest};
use crate::workspace::unit::Unit;

type Definitions<'a> = Vec<(&'a Unit, &'a Manifest)>;

/// `sides` are the base's units and the head's. A split is reported only if the change touches one of its files.
pub(super) fn split_plain_files(sides: &mut [Vec<Unit>; 2]) -> Vec<Diagnostic> {
    let earlier = FxHashMap::from_iter(sides[0].iter().map(|it| (&it.id, it)));
    let is_changed = |unit: &Unit| earlier.get(&unit.id).is_none_or(|it| !it.is_same_as(unit));
    let mut roots = FxHashSet::default();
    let mut assumptions = BTreeMap::new();
    for (side, units) in sides.iter().enumerate() {
        for (key, definitions) in duplicates(units) {
            let files: Vec<&str> = definitions.iter().map(|(it, _)| it.path.as_str()).collect();
            roots.extend(files.iter().filter_map(|it| separating_folder(it, &files)));
            if side == 1 && definitions.iter().any(|(unit, _)| is_changed(unit)) {
                // One diagnostic is enough for all the objects that the same files have in common.
                let entry = assumptions.entry(files.join("\n"));
                entry.or_insert_with(|| diagnostic(&key, &definitions));
            }
        }
    }
    for unit in sides.iter_mut().flatten() {
        let mut around = std::iter::once(&*unit.path).chain(path::ancestors(&unit.path));
        if unit.is_from_layout()
            && unit.is_plain()
            && let Some(root) = around.find(|root| roots.contains(*root))
        {
            unit.environment = Some(unit.files.relative_path(root));
        }
    }
    assumptions.into_values().collect()
}

/// The objects that several files define, each with those files.
fn duplicates(units: &[Unit]) -> BTreeMap<Key, Definitions<'_>> {
    let mut definitions: BTreeMap<Key, Definitions> = BTreeMap::new();
    let candidates: Vec<&Unit> = units.iter().filter(|it| !it.objects.is_empty()).collect();
    if candidates.len() < 2 {
        return definitions;
    }
    for unit in candidates {
        for manifest in unit.objects.iter() {
            let Some(key) = manifest.key() else { continue };
            let files = definitions.entry(key).or_default();
            if files.last().is_none_or(|(last, _)| last.path != unit.path) {
                files.push((unit, manifest));
            }
        }
    }
    definitions.retain(|_, files| files.len() > 1);
    definitions
}

/// The outermost folder around `file` that holds none of the other files, or `file` itself if another is in the same
/// folder. None if the others are all in subfolders, so that it can stay in its environment.
fn separating_folder(file: &str, clashing: &[&str]) -> Option<String> {
    let others = || clashing.iter().filter(|other| **other != file);
    let own_folders = path::ancestors(file)
        .take_while(|folder| !others().any(|other| path::is_within(other, folder)));
    if let Some(outermost) = own_folders.last() {
        return Some(outermost.to_owned());
    }
    let has_sibling = others().any(|other| path::parent(other) == path::parent(file));
    has_sibling.then(|| file.to_owned())
}

fn diagnostic(key: &Key, definitions: &Definitions) -> Diagnostic {
    let mut by_folder = FxHashMap::default();
    for (unit, manifest) in definitions {
        if let Some(first) = by_folder.insert(path::parent(&unit.path), manifest) {
            return assumption::split_files(key, first, manifest);
        }
    }
    assumption::split_folders(key, &definitions.iter().map(|(it, _)| &it.name).collect())
}
