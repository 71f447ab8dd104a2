//! Files that are meant for Argo CD or Flux, and that have a slip which hides their objects.

use super::walk::is_followed;
use crate::diagnostic::quote;
use crate::input::{has_template_action, path};
use crate::kube::Manifest;
use crate::value::FieldPath;
use crate::workspace::discovery::search::Search;
use crate::workspace::inputs::{Files, is_searched_for};
use crate::workspace::ledger::Omission;
use crate::yaml;

/// The other kinds of Argo CD's group have none of an Application's fields, and Flux's groups have no other kinds.
const MARKS: [(&str, &str); 3] = [
    ("argoproj.io/", "destination"),
    ("kustomize.toolkit.fluxcd.io/", "sourceRef"),
    ("helm.toolkit.fluxcd.io/", "chart"),
];

pub(super) fn omissions(search: &Search) -> Vec<Omission> {
    let files = search.files;
    let mut omissions = Vec::new();
    for file in &search.unclaimed {
        if !path::is_manifest(file) || !files.signs(file).declares_units {
            continue;
        }
        let slip = syntax_slip(files, file).or_else(|| kind_slip(files, file));
        if let Some(omission) = slip {
            omissions.push(omission.about_knative(points_at_knative(files, file)));
        }
    }
    omissions
}

fn syntax_slip(files: &Files, file: &str) -> Option<Omission> {
    let source = files.tree.source(file).ok()?;
    if source.text().lines().any(has_template_action) {
        return None;
    }
    let error = yaml::read(&source).into_iter().find_map(Result::err)?;
    let reason = format!("what it deploys is not known: {}", error.message);
    let remedy = "mend its YAML; name the file to `knplan check` for the details";
    Some(Omission::new(file, reason, remedy).at(error.place.clone()?))
}

fn kind_slip(files: &Files, file: &str) -> Option<Omission> {
    let is_meant_to_deploy = |object: &Manifest| {
        MARKS.iter().any(|(group, field)| {
            object.body["apiVersion"].str().starts_with(group)
                && object.body["spec"][*field].exists()
        })
    };
    let objects = files.manifests(file);
    let object = objects
        .iter()
        .find(|it| is_meant_to_deploy(it) && !is_followed(it))?;
    let kind = quote(object.body["kind"].str());
    let reason = format!("what it deploys is not known: Argo CD and Flux have no kind {kind}");
    let remedy = "write `Application`, `Kustomization` or `HelmRelease`";
    Some(Omission::new(file, reason, remedy).at(object.origin.value(&FieldPath::of(&["kind"]))))
}

/// Goes by the text, since the file cannot be read as an object.
fn points_at_knative(files: &Files, file: &str) -> bool {
    let text = files.text(file);
    for line in text.lines() {
        let Some((_, value)) = line.split_once("path:") else {
            continue;
        };
        let folder = path::join("", value.trim().trim_matches(['"', '\'', '/']));
        let under = files.tree.files_under(&folder);
        if under
            .iter()
            .any(|it| is_searched_for(it) && files.signs(it).mentions_knative)
        {
            return true;
        }
    }
    false
}
