//! The settings that a plan changes.

use crate::plan::Plan;
use crate::source::Place;
use crate::value::{FieldPath, Text, Value};

/// A key of a `config-*` ConfigMap, or the release.
pub(crate) struct SettingChange {
    pub config_map: Text,
    pub key: Text,
    pub before: Value,
    pub after: Value,
    pub place: Option<Place>,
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
        });
    }
    for (name, key) in before.config_maps.changed_keys(&after.config_maps) {
        let old = before.config_maps.get(name);
        let new = after.config_maps.get(name);
        changes.push(SettingChange {
            config_map: name.into(),
            before: old.map(|map| &map.data[key.as_str()]).into(),
            after: new.map(|map| &map.data[key.as_str()]).into(),
            place: new.map(|map| map.origin.key(&FieldPath::of(&[&key]))),
            key,
        });
    }
    changes
}
