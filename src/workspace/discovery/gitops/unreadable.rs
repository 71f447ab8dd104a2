//! Files that are meant for Argo CD or Flux, and whose objects cannot be read: they have a typo, or are templates.

use crate::diagnostic::quote;
use crate::input::path;
use crate::value::FieldPath;
use crate::workspace::declared::FILL_IN_REMEDY;
use crate::workspace::discovery::search::Search;
use crate::workspace::inputs::{Files, has_misspelt_kind, is_manifest_or_template};
use crate::workspace::unit::Unit;
use crate::workspace::unplanned::{Unplanned, undeployable};
use crate::yaml;

pub(super) fn find(search: &Search) -> Vec<Unplanned> {
    let files = search.files;
    // Helm fills in a chart's templates.
    let is_meant =
        |it: &&String| files.hints(it).declares_units && files.chart_with_template(it).is_none();
    let all = search.unclaimed.iter().filter(is_meant);
    let found = all.filter_map(|file| unreadable(files, file));
    found.map(|it| it.with_paths_in_its_text(files)).collect()
}

fn unreadable(files: &Files, file: &str) -> Option<Unplanned> {
    let source = files.tree.source(file).ok()?;
    let error = yaml::read(&source).into_iter().find_map(Result::err);
    if !path::is_manifest(file)
        || (error.is_some() && source.text().lines().any(undeployable::is_template_line))
    {
        let reason = "another tool must fill it in before it says what it deploys";
        return Some(Unplanned::new(file, reason, FILL_IN_REMEDY));
    }
    if let Some(error) = error
        && let Some(place) = error.place.clone()
    {
        let reason = format!("what it deploys is not known: {}", error.message);
        let remedy = "fix its YAML; `knplan check FILE` shows the details";
        return Some(Unplanned::new(file, reason, remedy).at(place));
    }
    let objects = files.manifests(file);
    let object = objects.iter().find(|it| has_misspelt_kind(it))?;
    let kind = quote(object.kind_name());
    let reason = format!("what it deploys is not known: Argo CD and Flux have no kind {kind}");
    let remedy = "write `Application`, `Kustomization` or `HelmRelease`";
    let place = object.origin.value(&FieldPath::of(&["kind"]));
    Some(Unplanned::new(file, reason, remedy).at(place))
}

/// For a unit with GitOps objects that cannot be built. The build error itself is reported elsewhere.
pub(super) fn of_failed(unit: &Unit) -> Vec<Unplanned> {
    let name = &unit.name;
    let reason = format!("what it deploys is not known, since {name} cannot be built");
    let remedy = "fix the build error, which `knplan list` shows";
    let mut unplanned = Vec::new();
    for file in unit
        .files_with(|it| it.declares_units)
        .filter(|it| is_manifest_or_template(it))
    {
        let mut item = Unplanned::new(file, &reason, remedy).with_paths_in_its_text(&unit.files);
        // One whose inputs are all the unit's own would only repeat the build error.
        item.inputs.retain(|it| !unit.inputs.has(it));
        unplanned.extend((item.is_about_knative && !item.inputs.is_empty()).then_some(item));
    }
    unplanned
}
