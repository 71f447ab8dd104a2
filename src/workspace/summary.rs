//! What is kept of a unit once its objects are planned.

use std::collections::BTreeSet;

use super::unit::Unit;
use crate::input::{is_for_serving, is_serving_object};
use crate::kube::{Key, Manifest};
use crate::settings::is_settings;

/// A unit that has Knative objects or settings.
pub(crate) struct UnitSummary {
    pub name: String,
    pub type_name: &'static str,
    pub path: String,
    pub objects: Vec<Key>,
    pub has_settings: bool,
}

/// A unit whose objects are not all known, because it cannot be built in full.
pub(crate) struct IncompleteUnit {
    pub name: String,
    pub path: String,
    pub environment: Option<String>,
    /// Where its objects may be. None if that is anywhere in its environment.
    pub namespaces: Option<BTreeSet<String>>,
}

impl UnitSummary {
    /// None if it has nothing for Knative Serving.
    pub(super) fn of(unit: &Unit, manifests: &[Manifest]) -> Option<Self> {
        if !manifests.iter().any(is_for_serving) {
            return None;
        }
        let objects = manifests.iter().filter(|it| is_serving_object(it));
        Some(Self {
            name: unit.name.clone(),
            type_name: unit.type_name(),
            path: unit.relative_path(),
            objects: objects.filter_map(Manifest::key).collect(),
            has_settings: manifests.iter().any(is_settings),
        })
    }
}

impl IncompleteUnit {
    pub(super) fn of(unit: &Unit) -> Self {
        let is_confined = unit.is_declared() && !unit.may_hold_knative();
        Self {
            name: unit.name.clone(),
            path: unit.relative_path(),
            environment: unit.environment.clone(),
            namespaces: unit.namespaces().filter(|_| is_confined),
        }
    }
}
