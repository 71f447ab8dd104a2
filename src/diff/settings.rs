//! The settings that a plan changes.

use crate::plan::Plan;
use crate::settings::is_modelled;
use crate::source::Place;
use crate::value::{FieldPath, Text, Value};

/// A key of a `config-*` ConfigMap, or the release.
pub(crate) struct SettingChange {
    pub config_map: Text,
    pub key: Text,
    pub before: Value,
    pub after: Value,
    pub place: Option<Place>,
    /// False if knplan does not predict what the setting does.
    pub is_modelled: bool,
}

pub(super) fn compare(plan: &Plan) -> Vec<SettingChange> {
    let Some(before) = &plan.settings_before else {
        return Vec::new();
    };
    let after = &plan.settings;
    let mut changes = Vec::new();
    if before.release != after.release {
        changes.push(SettingChange {
            config_map: "Knative".into(),
            key: "release".into(),
            before: before.release.name.into(),
            after: after.release.name.into(),
            place: None,
            is_modelled: true,
        });
    } else if before
        .config_maps
        .has_another_version_than(&after.config_maps)
        && let Some((old, _)) = &before.config_maps.version
        && let Some((new, place)) = &after.config_maps.version
    {
        // Patch releases are planned alike, and so is any version when a flag chooses the release.
        changes.push(SettingChange {
            config_map: "Knative".into(),
            key: "version".into(),
            before: old.into(),
            after: new.into(),
            place: Some(place.clone()),
            is_modelled: false,
        });
    }
    for (name, key) in before.config_maps.changed_keys(&after.config_maps) {
        let written = after.config_maps.get(&name);
        changes.push(SettingChange {
            before: before.config_maps.value(&name, &key),
            after: after.config_maps.value(&name, &key),
            place: written.map(|map| map.origin.key(&FieldPath::of(&[&key]))),
            is_modelled: is_modelled(&name),
            config_map: name,
            key,
        });
    }
    changes
}
