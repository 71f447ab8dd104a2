//! GitOps objects in the paths that the user has named. Those paths are planned as they are, so what the objects deploy
//! is reported as not planned.

use super::walk::{Walk, Walker};
use crate::workspace::declared::{Unplanned, is_gitops_object, is_read_by, title};
use crate::workspace::discovery::search::Search;
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::unit::{Recipe, Unit};

/// One for each unit related to Knative that they would deploy.
pub(super) fn find(search: &mut Search) -> Vec<Unplanned> {
    let found = &search.found.units;
    let is_named = |unit: &&Unit| unit.is_named() || search.environment.name.is_some();
    let mut objects = Vec::new();
    for unit in found.iter().filter(is_named) {
        // A named file is not scanned beforehand, since it may be a pipe. The builder caches what it reads, so it is
        // safe to build here.
        let is_unread = matches!(unit.recipe, Recipe::NamedFile(_));
        if (is_unread || unit.hints.has_gitops_objects())
            && let Ok(built) = search.builder.build(unit, false)
            && built.input.manifests.iter().any(is_gitops_object)
        {
            objects.extend(built.input.manifests.iter().map(|it| unit.in_namespace(it)));
        }
    }
    if objects.is_empty() {
        return Vec::new();
    }
    let walker = Walker::new(search);
    let walk = || -> Walk {
        let entry_points = objects.iter().filter(|it| is_gitops_object(it)).cloned();
        walker.walk(entry_points.collect(), objects.clone())
    };
    let mut walked = walk();
    if search.resolver.assume_fork() {
        walked = walk();
    }

    let is_followed_anyway = |unit: &Unit| found.iter().any(|it| it.id == unit.id);
    let units = walked
        .units
        .iter()
        .filter(|it| it.shows_knative() && !is_followed_anyway(it));
    let mut unplanned: Vec<Unplanned> = units.filter_map(|unit| unfollowed(unit, search)).collect();
    unplanned.extend(walked.unplanned.into_iter().map(|(_, it)| it));
    for each in &mut unplanned {
        each.unplanned_item
            .environment
            .clone_from(&search.environment.name);
    }
    // A name in these reports may contain a variable from a Secret, which has to be redacted.
    search.found.secrets.extend(&walked.secrets);
    unplanned
}

fn unfollowed(unit: &Unit, search: &Search) -> Option<Unplanned> {
    let object = &unit.declaration()?.object;
    let (place, remedy) = match search.environment.name {
        Some(_) => (
            "an environment of knplan.yaml",
            "list what it deploys under `paths` instead, or remove `environments` so that knplan finds that itself",
        ),
        None => (
            "a named file or kustomization",
            "pass a parent folder that has no kustomization, or run knplan with no PATH",
        ),
    };
    let reason = format!(
        "{} deploys {}, and is not followed from {place}",
        title(object),
        unit.files.relative_path(&unit.path)
    );
    let is_planned = |file: &&str| search.found.units.iter().any(|it| is_read_by(it, file));
    let inputs = unit.inputs.paths().filter(|file| !is_planned(file));
    let name = object.name_place();
    let unplanned_item = UnplannedItem::new(&unit.declared_in, reason, remedy).at(name);
    Some(Unplanned {
        evidence: Some(format!("{} {}", unit.id, object.body["spec"])),
        ..Unplanned::new(unplanned_item, inputs.map(str::to_owned).collect(), true)
    })
}
