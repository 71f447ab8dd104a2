//! GitOps objects in the paths that the user has named. Those paths are planned as they are, so what the objects deploy
//! is reported as not planned.

use super::walk::Walker;
use crate::workspace::discovery::search::Search;
use crate::workspace::inputs::is_gitops_object;
use crate::workspace::unit::{Recipe, Unit};
use crate::workspace::unplanned::{Change, Unplanned};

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
            && built.objects().any(is_gitops_object)
        {
            objects.extend(built.objects().map(|it| unit.in_namespace(it)));
        }
    }
    if objects.is_empty() {
        return Vec::new();
    }
    let walker = Walker::new(search);
    let entry_points = objects.iter().filter(|it| is_gitops_object(it));
    let walk = || walker.walk(entry_points.clone().cloned().collect(), objects.clone());
    let mut walked = walk();
    if search.resolver.assume_fork() {
        walked = walk();
    }

    let is_new = |unit: &&Unit| unit.shows_knative() && found.iter().all(|it| it.id != unit.id);
    let units = walked.units.iter().filter(is_new);
    let mut unplanned: Vec<Unplanned> = units.filter_map(|unit| unfollowed(unit, search)).collect();
    unplanned.extend(walked.unplanned.into_iter().map(|(_, it)| it));
    for item in &mut unplanned {
        item.environment.clone_from(&search.environment.name);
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
    let (name, folder) = (object.title(), unit.relative_path());
    let reason = format!("{name} deploys {folder}, and is not followed from {place}");
    let is_planned = |file: &&str| search.found.units.iter().any(|it| it.reads(file));
    let inputs = unit.inputs.paths().filter(|file| !is_planned(file));
    let change = Change::InputsOr(format!("{} {}", unit.id, object.body["spec"]));
    let mut item = Unplanned::new(&unit.declared_in, reason, remedy).part(change);
    item.inputs.extend(inputs.map(String::from));
    Some(item.at(object.name_place()))
}
