//! Files that are meant for Argo CD or Flux, and whose objects cannot be read: they have a typo, or are templates.

use crate::diagnostic::quote;
use crate::input::{has_template_action, path};
use crate::kube::Manifest;
use crate::value::FieldPath;
use crate::workspace::declared::Unplanned;
use crate::workspace::discovery::search::Search;
use crate::workspace::inputs::Files;
use crate::workspace::ledger::Omission;
use crate::workspace::tools::{TOOLS, is_followed};
use crate::yaml;

pub(super) fn find(search: &Search) -> Vec<Unplanned> {
    let files = search.files;
    // Helm fills in a chart's files, and its values may hold Applications too.
    let is_of_a_chart =
        |file: &str| path::ancestors(file).any(|folder| files.tree.is_file(folder, "Chart.yaml"));
    let mut found = Vec::new();
    for file in search
        .unclaimed
        .iter()
        .filter(|it| files.signs(it).declares_units)
    {
        let Ok(source) = files.tree.source(file) else {
            continue;
        };
        let error = yaml::read(&source).into_iter().find_map(Result::err);
        let has_actions = || {
            let mut lines = source.text().lines();
            lines.any(|line| has_template_action(line) || line.trim_start().starts_with("{%"))
        };
        if !path::is_manifest(file) || (error.is_some() && has_actions()) {
            found.extend((!is_of_a_chart(file)).then(|| Unplanned::of_template(files, file)));
        } else if let Some((error, place)) =
            error.as_ref().and_then(|it| Some((it, it.place.clone()?)))
        {
            let reason = format!("what it deploys is not known: {}", error.message);
            let remedy = "mend its YAML; name the file to `knplan check` for the details";
            found.push(Unplanned::of_file(
                files,
                file,
                Omission::new(file, reason, remedy).at(place),
            ));
        } else if let Some(omission) = unknown_kind(files, file) {
            found.push(Unplanned::of_file(files, file, omission));
        }
    }
    found
}

fn unknown_kind(files: &Files, file: &str) -> Option<Omission> {
    let is_misspelt =
        |it: &&Manifest| !is_followed(it) && TOOLS.iter().any(|tool| tool.resembles(it));
    let objects = files.manifests(file);
    let object = objects.iter().find(is_misspelt)?;
    let kind = quote(object.body["kind"].str());
    let reason = format!("what it deploys is not known: Argo CD and Flux have no kind {kind}");
    let remedy = "write `Application`, `Kustomization` or `HelmRelease`";
    Some(Omission::new(file, reason, remedy).at(object.origin.value(&FieldPath::of(&["kind"]))))
}
