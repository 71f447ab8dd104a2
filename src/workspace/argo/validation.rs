//! The checks by which Argo CD refuses a source that kubectl would apply. It then syncs nothing of the Application.

use serde_json::Value as Json;

use super::directory::is_skipped;
use super::objects::Application;
use crate::api::codec::Decode;
use crate::diagnostic::nearest;
use crate::input::{Node, path};
use crate::source::Place;
use crate::value::FieldPath;
use crate::workspace::build::{BuildFailure, Built};
use crate::workspace::inputs::{Files, Tool};
use crate::workspace::unit::{Declaration, Recipe, Unit};
use crate::yaml;

/// Fails if the unit belongs to an Application, and Argo CD would not accept its built objects.
pub(crate) fn check_built(unit: &Unit, built: &Built) -> Result<(), BuildFailure> {
    let is_argo_cds = |it: &&Declaration| Tool::of(&it.object) == Some(Tool::ArgoCd);
    let declaration = unit
        .declaration()
        .filter(|it| is_argo_cds(it) && !it.has_plugin);
    // An error in a Knative object's own file is more useful, so that is reported instead.
    let has_errors = built.input.diagnostics.iter().any(|it| it.is_error());
    let Some(object) = declaration.filter(|_| !has_errors).map(|it| &it.object) else {
        return Ok(());
    };
    let what = format!("Argo CD cannot sync {}", object.title());
    if let Recipe::FoundFiles(found) = &unit.recipe {
        for file in found {
            if let Some((problem, place)) = unreadable(&unit.files, file)
                && !is_skipped(&unit.files, file)
            {
                let why = format!("{} {problem}", unit.files.relative_path(file));
                let help =
                    "correct or move the file, or list it in the source's `directory.exclude`";
                // The file may hold a Secret.
                return Err(BuildFailure::of(&what, &why, help).at(place.map(Place::unquoted)));
            }
        }
    }
    let mut knative_objects = built.knative_objects();
    if let Some(manifest) = knative_objects.find(|it| it.body["metadata"]["namespace"].is_empty())
        && Application::decode(&object.body)
            .is_ok_and(|it| it.spec.destination.namespace.is_empty())
    {
        let why = format!("{} has no namespace", manifest.title());
        let help =
            "set the Application's `destination.namespace`, or the object's `metadata.namespace`";
        return Err(BuildFailure::of(&what, &why, help));
    }
    Ok(())
}

/// Why a file makes a directory source fail, and where in the file. Mirrors `getObjsFromYAMLOrJSON`.
fn unreadable(files: &Files, file: &str) -> Option<(&'static str, Option<Place>)> {
    const NO_KIND: &str = "has a document with no `kind`";
    let source = files.tree.source(&files.real_path(file)).ok()?;
    let text = source.text();
    if file.ends_with(".json") {
        return match serde_json::from_str::<Json>(text) {
            Ok(json) if json["kind"].is_string() => None,
            Ok(Json::Object(_)) => Some((NO_KIND, Some(source.place(0)))),
            _ => Some(("is not one JSON object", Some(source.place(0)))),
        };
    }
    // Argo CD skips YAML that neither starts with an object nor looks like one, such as a values file.
    let keys = ["apiVersion:", "kind:", "metadata:"];
    let looks_like_one = keys.iter().all(|it| text.contains(it));
    let mut documents = yaml::read(&source).into_iter().enumerate();
    let (position, problem) = documents.find_map(|(position, document)| {
        let problem = match document {
            Err(error) => ("is not valid YAML", error.place.clone()),
            // A Knative object with no `kind` gets its own error later.
            Ok(it) if it.value["apiVersion"].str().contains("serving.knative.dev") => return None,
            Ok(it) if !it.value.exists() || !it.value["kind"].str().is_empty() => return None,
            Ok(it) => (NO_KIND, Some(it.origin.key(&FieldPath::default()))),
        };
        Some((position, problem))
    })?;
    (position > 0 || looks_like_one).then_some(problem)
}

/// A symlink, anywhere in the repository, that points outside it. Mirrors `CheckOutOfBoundsSymlinks`.
pub(super) fn escaping_link(files: &Files) -> Option<String> {
    let mut links = files.tree.links_under("").into_iter();
    links
        .find(|link| matches!(files.tree.node(link), Some(Node::Link(it)) if path::is_outside(&it)))
}

/// An existing folder whose path is nearly that of a missing one.
pub(super) fn similar_folder(files: &Files, missing: &str) -> Option<String> {
    let is_there = |folder: &&str| files.tree.node(folder) == Some(Node::Folder);
    let above = path::ancestors(missing).find(is_there);
    let under = files.under(above.filter(|it| !path::is_outside(it))?);
    let mut folders: Vec<&str> = under.iter().map(|file| path::parent(file)).collect();
    folders.dedup();
    folders.retain(|it| strsim::osa_distance(it, missing) <= 2 && is_there(it));
    nearest(missing, folders).map(str::to_owned)
}
