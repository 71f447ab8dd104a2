//! The units that the user names: PATH arguments, and the `paths`, `helm` and `build` of `knplan.yaml`.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::search::Search;
use crate::input::{Node, path};
use crate::workspace::inputs::{has_kustomization_name, kustomization_in};
use crate::workspace::options::FILE_NAME;
use crate::workspace::unit::{FoundBy, HelmRecipe, Recipe, Unit, Values};

pub(super) fn add_units(search: &mut Search) {
    let environment = search.environment;
    if environment.is_everything() {
        // The working directory is searched even if it has a kustomization. A folder that the user names would be built
        // instead.
        return search.enter(search.files.tree.checkout.working_folder());
    }
    let mut units = Vec::new();
    for typed in &environment.paths {
        units.extend(unit_at(search, typed));
    }
    units.extend(chart_unit(search));
    units.extend(command_unit(search));
    let mut ids = FxHashSet::default();
    for mut unit in units.into_iter().filter(|unit| ids.insert(unit.id.clone())) {
        unit.found_by = FoundBy::User;
        search.add(unit);
    }
}

/// None for a folder that is searched instead, and for a path that the base does not have.
fn unit_at(search: &mut Search, typed: &Path) -> Option<Unit> {
    let files = search.files;
    let resolved = files.tree.resolve_typed(typed);
    let is_stdin = typed == Path::new("-");
    if !is_stdin && !is_in_tree(search, &resolved.path) {
        return None;
    }
    let folder = match resolved.node {
        Some(Node::Folder) if !is_stdin => Some(resolved.path.as_str()),
        Some(Node::File) if has_kustomization_name(&resolved.path) => {
            Some(path::parent(&resolved.path))
        }
        _ => None,
    };
    if let Some(folder) = folder
        && let Some(file) = kustomization_in(files, folder)
    {
        return Some(search.unit(search.kustomize(folder, false), folder, &file));
    }
    if folder == Some(&resolved.path) {
        search.enter(&resolved.path);
        return None;
    }
    let recipe = Recipe::NamedFile(typed.to_owned());
    Some(search.unit(recipe, &resolved.path, &resolved.path))
}

fn chart_unit(search: &Search) -> Option<Unit> {
    let (files, chart) = (search.files, search.environment.helm.as_ref()?);
    let folder = files.tree.resolve_typed(&chart.path).path;
    let mut recipe = HelmRecipe::new(&folder, &chart.release, search.namespace());
    for file in &chart.values {
        recipe.values.push(Values::File(files.path_of(file)));
    }
    let declared_in = path::join(&folder, "Chart.yaml");
    is_in_tree(search, &folder).then(|| search.unit(Recipe::Helm(recipe), &folder, &declared_in))
}

/// None for an earlier revision that has none of its inputs.
fn command_unit(search: &Search) -> Option<Unit> {
    let listed = search.environment.build.as_ref()?;
    let here = search.files.tree.checkout.working_folder();
    let recipe = Recipe::Command(listed.clone());
    let declared_in = path::join(here, FILE_NAME);
    let mut unit = search.unit(recipe, here, &declared_in);
    unit.name = listed.line();
    (search.files.tree.is_checkout() || !unit.inputs.files.is_empty()).then_some(unit)
}

/// Whether a named path gives a unit in this tree. In the checkout it always does, so that a missing path is a build
/// error. The base has no unit for a path that it lacks or that git ignores. A path outside the repository is the same
/// on both sides.
fn is_in_tree(search: &Search, path: &str) -> bool {
    let tree = &search.files.tree;
    tree.is_checkout() || path::is_outside(path) || tree.is_listed(path)
}
