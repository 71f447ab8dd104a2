//! What is kept of a unit once its objects are planned.

use std::collections::BTreeSet;

use super::inputs::has_kustomization_name;
use super::unit::{Recipe, Unit};
use crate::input::{is_for_serving, is_source, path};
use crate::kube::{Key, Manifest};
use crate::settings::is_settings;

/// A unit that has Knative objects or settings.
pub(crate) struct UnitSummary {
    pub name: String,
    pub type_name: &'static str,
    pub path: String,
    pub sources: Vec<Key>,
    pub has_settings: bool,
    /// The environments that the layout alone would put its objects in. A snapshot may still use those names.
    pub layout_names: Vec<Option<String>>,
}

/// A unit whose objects are not all known, because it cannot be built in full.
pub(crate) struct Gap {
    pub name: String,
    /// Its environment, and those of `UnitSummary::layout_names`.
    pub environments: Vec<Option<String>>,
    /// Where its objects may be. None if that is anywhere in those environments.
    pub namespaces: Option<BTreeSet<String>>,
}

impl UnitSummary {
    /// None if it has nothing for Knative Serving.
    pub(super) fn of(unit: &Unit, manifests: &[Manifest]) -> Option<Self> {
        if !manifests.iter().any(is_for_serving) {
            return None;
        }
        let sources = manifests.iter().filter(|it| is_source(it));
        Some(Self {
            name: unit.name.clone(),
            type_name: unit.type_name(),
            path: unit.files.way_to(&unit.path),
            sources: sources.filter_map(Manifest::key).collect(),
            has_settings: manifests.iter().any(is_settings),
            layout_names: layout_names(unit),
        })
    }
}

impl Gap {
    pub(super) fn of(unit: &Unit) -> Self {
        let mut environments = layout_names(unit);
        environments.push(unit.environment.clone());
        let shares_its_environment = unit.declaration().is_some() || unit.names_its_cluster;
        Self {
            name: unit.name.clone(),
            environments,
            namespaces: unit.namespaces().filter(|_| {
                shares_its_environment && !unit.may_hold_knative() && unit.declaration().is_some()
            }),
        }
    }
}

fn layout_names(unit: &Unit) -> Vec<Option<String>> {
    if unit.declaration().is_none() {
        // Plain files were all in one environment before any were split.
        return Vec::from_iter((unit.is_plain() && !unit.names_its_cluster).then_some(None));
    }
    let mut folders: Vec<&str> = unit
        .inputs
        .paths()
        .filter(|it| has_kustomization_name(it))
        .map(path::parent)
        .collect();
    folders.retain(|folder| path::is_within(folder, &unit.path));
    folders.sort_by_key(|folder| folder.len());
    let has_own_kustomization = folders.first() == Some(&unit.path.as_str());
    if has_own_kustomization || matches!(unit.recipe, Recipe::Helm(_)) {
        return vec![Some(unit.files.way_to(&unit.path))];
    }
    let mut names: Vec<_> = folders
        .into_iter()
        .map(|folder| Some(unit.files.way_to(folder)))
        .collect();
    names.push(None);
    names
}
