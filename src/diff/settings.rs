//! The settings that a plan changes.

use super::impact::Impact;
use super::runtime_settings::RuntimeSetting;
use super::section::Section;
use super::upgrade::{Reason, reasons};
use crate::plan::{Plan, Stage};
use crate::settings::{Feature, Settings, is_modelled};
use crate::source::Place;
use crate::value::{FieldPath, Text, Value};

/// The value of `SettingChange::config_map` when the Knative version changes, and not a ConfigMap.
const RELEASE: &str = "Knative";

/// A changed key of a `config-*` ConfigMap, another changed field of that ConfigMap or of the KnativeServing, or a
/// change of release.
#[derive(Clone, Default)]
pub(crate) struct SettingChange {
    pub config_map: Text,
    pub key: Text,
    pub before: Value,
    pub after: Value,
    pub place: Option<Place>,
    /// False if knplan does not predict what the setting does.
    pub is_modelled: bool,
    /// For a change of release.
    pub reasons: Vec<Reason>,
    /// None if the setting is not modelled, or if too many settings change to tell their effects apart.
    pub impact: Option<Impact>,
}

impl SettingChange {
    pub(crate) fn is_release(&self) -> bool {
        self.config_map == RELEASE
    }

    /// Whether the setting is known to affect nothing.
    pub(crate) fn has_no_effect(&self) -> bool {
        self.impact.as_ref().is_some_and(|it| it.parents.is_empty())
    }

    /// Whether the effective value is unchanged: it is only written differently, or the default is written out.
    pub(crate) fn is_equivalent(&self) -> bool {
        self.has_no_effect() && self.impact.as_ref().is_some_and(|it| it.is_equivalent)
    }

    fn is_of(&self, stage: &Stage) -> bool {
        let is_it = |(name, key): &(Text, Text)| self.config_map == *name && self.key == *key;
        stage.keys.iter().any(is_it) || (stage.keys.is_empty() && self.is_release())
    }
}

pub(super) fn compare(plan: &Plan, sections: &[Section]) -> Vec<SettingChange> {
    let Some(before) = &plan.settings_before else {
        return Vec::new();
    };
    let mut changes = between(before, &plan.settings);
    add_impacts(&mut changes, plan, sections);
    changes
}

/// The changes, with `impact` not yet set.
pub(super) fn between(before: &Settings, after: &Settings) -> Vec<SettingChange> {
    let mut changes = Vec::from_iter(release(before, after));
    for (name, key) in before.config_maps.changed_keys(&after.config_maps) {
        let [old, new] = [before, after].map(|it| it.config_maps.value(&name, &key));
        let written = after.config_maps.get(&name).filter(|_| new.exists());
        let path = FieldPath::of(&[&key]);
        changes.push(SettingChange {
            place: written.and_then(|map| map.origin_of(&key).changed_key(&path, old.str())),
            before: old,
            after: new,
            is_modelled: is_modelled(&name) && key != Feature::DirectRouteTraffic.key(),
            config_map: name,
            key,
            ..SettingChange::default()
        });
    }
    for (name, path) in before.config_maps.changed_other_fields(&after.config_maps) {
        let new = after.config_maps.other_value(&name, &path);
        let written = after
            .config_maps
            .other_fields(&name)
            .filter(|_| new.exists());
        changes.push(SettingChange {
            before: before.config_maps.other_value(&name, &path),
            after: new,
            place: written.map(|it| it.place_of(&path)).filter(Place::has_line),
            is_modelled: false,
            config_map: name,
            key: path,
            ..SettingChange::default()
        });
    }
    changes
}

fn release(before: &Settings, after: &Settings) -> Option<SettingChange> {
    let (old, new) = (before.release, after.release);
    let version = |settings: &Settings| {
        let found = settings.config_maps.version.as_ref();
        Value::from(found.map(|found| &found.text))
    };
    let mut change = SettingChange {
        config_map: RELEASE.into(),
        key: "version".into(),
        before: old.written.into(),
        after: new.written.into(),
        is_modelled: true,
        reasons: reasons(old, new),
        ..SettingChange::default()
    };
    if old == new {
        // An option has chosen the release for both sides, or only one side names it.
        if !before
            .config_maps
            .has_another_version_than(&after.config_maps)
        {
            return None;
        }
        change.before = version(before);
        change.after = version(after);
        let written = after.config_maps.version.as_ref();
        change.place = written.map(|it| it.place.clone()).filter(Place::has_line);
        change.is_modelled = false;
    } else if !old.is_of_series(new) {
        change.key = "release".into();
        // An unknown release is shown as it was written, and not as the release that it is planned as.
        if old.is_known() && new.is_known() {
            change.before = old.name.into();
            change.after = new.name.into();
        }
    }
    Some(change)
}

/// Sets the impact of each setting, where that can be worked out.
fn add_impacts(settings: &mut [SettingChange], plan: &Plan, sections: &[Section]) {
    let mut modelled = settings.iter().filter(|it| it.is_modelled);
    let is_alone =
        modelled.clone().count() == 1 || modelled.all(|it| it.config_map == "config-domain");
    let is_attributable = is_alone || sections.is_empty();
    let broken = plan.broken_parents();
    for setting in settings.iter_mut().filter(|it| it.is_modelled) {
        let stage = plan.stages.iter().find(|stage| setting.is_of(stage));
        let mut impact = match stage {
            Some(stage) => Some(Impact::of_stage(stage, sections)),
            None => is_attributable.then(|| Impact::of_unedited(sections)),
        };
        // A refused object keeps its children unchanged, so no section shows that it is affected.
        if let Some(impact) = &mut impact {
            match stage {
                Some(stage) => impact.parents.extend(&stage.broken & &broken),
                None if is_alone => impact.parents.extend(&plan.unedited & &broken),
                None => {}
            }
        }
        if let Some(runtime) = RuntimeSetting::of(&setting.config_map, &setting.key) {
            let impact = impact.get_or_insert_default();
            impact.is_read_at_runtime = true;
            impact.is_equivalent = runtime.is_equivalent(&setting.before, &setting.after);
            if !impact.is_equivalent {
                runtime.add_impact(plan, impact);
            }
        }
        setting.impact = impact;
    }
}
