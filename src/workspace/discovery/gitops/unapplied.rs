//! Objects of Argo CD and Flux that nothing is known to apply. They may be switched off, or applied by hand.

use crate::input::path;
use crate::workspace::discovery::search::Search;
use crate::workspace::inputs::deploy_knative;
use crate::workspace::unplanned::{Report, Unplanned};

/// One for each file whose objects would deploy something related to Knative.
pub(super) fn unplanned(search: &Search) -> Vec<Unplanned> {
    let files = search.files;
    let mut unplanned = Vec::new();
    for file in search.found.files.iter().filter(|it| path::is_manifest(it)) {
        let hints = files.hints(file);
        // A file that has Knative objects itself is reported in any case.
        if !hints.has_gitops_objects() || hints.shows_knative() || search.found.used.contains(file)
        {
            continue;
        }
        let has_objects = !files.manifests(file).is_empty();
        let reason = match (has_objects, search.unclaimed.contains(file)) {
            (true, true) => {
                "it deploys Knative objects, and the kustomization above it does not list it"
            }
            (false, _) if files.value(file).exists() => {
                "it has an object of Argo CD or Flux among its values, which deploys Knative objects"
            }
            _ => continue,
        };
        if deploy_knative(files, vec![file.clone()]) {
            let remedy = "for knplan to plan what it deploys, put the object in a file of its own, and list that file in the kustomization or move it out of the kustomization's folder";
            unplanned.push(Unplanned::new(file, reason, remedy).report(Report::IfChanged));
        }
    }
    unplanned
}
