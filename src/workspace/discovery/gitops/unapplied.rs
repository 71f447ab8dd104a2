//! Objects of Argo CD and Flux that nothing is known to apply. They may be switched off, or applied by hand.

use crate::input::path;
use crate::workspace::declared::deploy_knative;
use crate::workspace::discovery::search::Search;
use crate::workspace::not_planned::UnplannedItem;

/// One for each file whose objects would deploy something related to Knative.
pub(super) fn unplanned_items(search: &Search) -> Vec<UnplannedItem> {
    let files = search.files;
    let mut unplanned_items = Vec::new();
    for file in search.found.files.iter().filter(|it| path::is_manifest(it)) {
        let hints = files.hints(file);
        // A file that has Knative objects itself is reported in any case.
        if !hints.has_gitops_objects() || hints.shows_knative() || search.found.used.contains(file)
        {
            continue;
        }
        let reason = match (
            files.manifests(file).is_empty(),
            search.unclaimed.contains(file),
        ) {
            (false, true) => {
                "it deploys Knative objects, and the kustomization above it does not list it"
            }
            (true, _) if files.value(file).is_some() => {
                "it has an object of Argo CD or Flux among its values, which deploys Knative objects"
            }
            _ => continue,
        };
        if deploy_knative(files, vec![file.clone()]) {
            let remedy = "for knplan to plan what it deploys, put the object in a file of its own, and list that file in the kustomization or move it out of the kustomization's folder";
            unplanned_items.push(UnplannedItem::new(file, reason, remedy).only_if_changed());
        }
    }
    unplanned_items
}
