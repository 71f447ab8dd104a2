//! The units that the user names: PATH arguments, and the `paths`, `helm` and `build` of `knplan.yaml`.

use std::path::Path;

use super::search::Search;
use crate::input::{Node, path};
use crate::workspace::inputs::{has_kustomization_name, kustomization_in};
use crate::workspace::options::{FILE_NAME, ListedChart, ListedCommand};
use crate::workspace::unit::{HelmRecipe, KustomizeRecipe, Recipe, Unit, UnitSource, Values};

pub(super) fn add_units(search: &mut Search) {
    let environment = search.environment;
    if environment.is_everything() {
        // The working directory is searched even if it has a kustomization. A folder that the user names would be built
        // instead.
        search.enter(search.files.tree.checkout.working_folder());
        return;
    }
    let mut units = Vec::new();
    for typed in &environment.paths {
        units.extend(unit_at(search, typed));
    }
    units.extend(
        environment
            .helm
            .as_ref()
            .and_then(|chart| chart_unit(search, chart)),
    );
    let command = environment.build.as_ref();
    units.extend(command.and_then(|command| command_unit(search, command)));
    let mut ids = std::collections::BTreeSet::new();
    for mut unit in units.into_iter().filter(|unit| ids.insert(unit.id.clone())) {
        unit.source = UnitSource::User;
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
        let recipe = Recipe::Kustomize(KustomizeRecipe {
            folder: folder.to_owned(),
            arguments: search.environment.run_options.kustomize_args.clone(),
            ..KustomizeRecipe::default()
        });
        return Some(search.unit(recipe, folder, &file));
    }
    if folder == Some(&resolved.path) {
        search.enter(&resolved.path);
        return None;
    }
    let recipe = Recipe::NamedFile(typed.to_owned());
    Some(search.unit(recipe, &resolved.path, &resolved.path))
}

fn chart_unit(search: &Search, chart: &ListedChart) -> Option<Unit> {
    let files = search.files;
    let checkout = &files.tree.checkout;
    let folder = files.tree.resolve_typed(&chart.path).path;
    if !is_in_tree(search, &folder) {
        return None;
    }
    let recipe = Recipe::Helm(HelmRecipe {
        chart: folder.clone(),
        release: chart.release.clone(),
        namespace: search.namespace().to_owned(),
        values: chart
            .values
            .iter()
            .map(|file| Values::File(checkout.path_of(file)))
            .collect(),
        ..HelmRecipe::default()
    });
    let declared_in = path::join(&folder, "Chart.yaml");
    Some(search.unit(recipe, &folder, &declared_in))
}

/// None for an earlier revision that has none of its inputs.
fn command_unit(search: &Search, listed: &ListedCommand) -> Option<Unit> {
    let checkout = &search.files.tree.checkout;
    let here = checkout.working_folder();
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
