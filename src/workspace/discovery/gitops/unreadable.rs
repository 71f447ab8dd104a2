//! Files that are meant for Argo CD or Flux, and whose objects cannot be read: they have a typo, or are templates.

use crate::diagnostic::quote;
use crate::input::{has_template_action, path};
use crate::value::FieldPath;
use crate::workspace::declared::{Unplanned, has_misspelt_kind};
use crate::workspace::discovery::search::Search;
use crate::workspace::inputs::{Files, is_manifest_or_template};
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::unit::Unit;
use crate::yaml;

pub(super) fn find(search: &Search) -> Vec<Unplanned> {
    let files = search.files;
    // Helm fills these in.
    let is_of_a_chart = |file: &str| files.chart_with_template(file).is_some();
    let mut found = Vec::new();
    for file in search
        .unclaimed
        .iter()
        .filter(|it| files.hints(it).declares_units)
    {
        let (Ok(source), false) = (files.tree.source(file), is_of_a_chart(file)) else {
            continue;
        };
        let error = yaml::read(&source).into_iter().find_map(Result::err);
        let has_actions = || {
            let mut lines = source.text().lines();
            lines.any(|line| has_template_action(line) || line.trim_start().starts_with("{%"))
        };
        if !path::is_manifest(file) || (error.is_some() && has_actions()) {
            found.push(Unplanned::of_template(files, file));
        } else if let Some((error, place)) =
            error.as_ref().and_then(|it| Some((it, it.place.clone()?)))
        {
            let reason = format!("what it deploys is not known: {}", error.message);
            let remedy = "fix its YAML; `knplan check FILE` shows the details";
            found.push(Unplanned::of_file(
                files,
                file,
                UnplannedItem::new(file, reason, remedy).at(place),
            ));
        } else if let Some(unplanned_item) = unknown_kind(files, file) {
            found.push(Unplanned::of_file(files, file, unplanned_item));
        }
    }
    found
}

fn unknown_kind(files: &Files, file: &str) -> Option<UnplannedItem> {
    let objects = files.manifests(file);
    let object = objects.iter().find(|it| has_misspelt_kind(it))?;
    let kind = quote(object.body["kind"].str());
    let reason = format!("what it deploys is not known: Argo CD and Flux have no kind {kind}");
    let remedy = "write `Application`, `Kustomization` or `HelmRelease`";
    Some(
        UnplannedItem::new(file, reason, remedy).at(object.origin.value(&FieldPath::of(&["kind"]))),
    )
}

/// For a unit with GitOps objects that cannot be built. The build error itself is reported elsewhere.
pub(super) fn of_failed(unit: &Unit) -> Vec<Unplanned> {
    let declaring = unit
        .inputs
        .paths()
        .filter(|it| is_manifest_or_template(it) && unit.files.hints(it).declares_units);
    let unplanned = |file: &str| {
        let reason = format!(
            "what it deploys is not known, since {} cannot be built",
            unit.name
        );
        let unplanned_item = UnplannedItem::new(
            file,
            reason,
            "fix the build error, which `knplan list` shows",
        );
        let mut unplanned = Unplanned::of_file(&unit.files, file, unplanned_item);
        unplanned
            .inputs
            .retain(|it| !unit.inputs.files.contains_key(it));
        unplanned
    };
    // One whose inputs are all the unit's own would only repeat the build error.
    declaring
        .map(unplanned)
        .filter(|it| it.has_knative && !it.inputs.is_empty())
        .collect()
}
