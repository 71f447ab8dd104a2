//! What a plan changes: field by field, Revision against predecessor, and what follows for traffic, URLs and pods.

mod against;
mod consequences;
mod fields;
mod ignore;
mod path;
mod pods;
mod successors;
mod timeline;
mod traffic;
mod warnings;

use std::collections::BTreeMap;

pub use against::Existing;
pub use consequences::{Cause, Consequence};
pub use fields::{FieldChange, PatchStep, comparable};
pub use ignore::Ignore;
pub use path::{DiffPath, Segment};
pub use pods::Footprint;
pub use timeline::{Timeline, timelines};

use crate::cluster::Cluster;
use crate::diagnostic::{self, Diagnostic, Severity};
use crate::kube::{Key, LAST_APPLIED, Object};
use crate::plan::{Baseline, Plan};
use crate::source::Place;
use crate::value::{FieldPath, Text, Value};
use successors::Succession;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Add,
    Change,
    /// Deleted and made again.
    Replace,
    Delete,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Change => "change",
            Self::Replace => "replace",
            Self::Delete => "delete",
        }
    }
}

pub struct Change {
    pub action: Action,
    pub key: Key,
    /// What was there; for an added object, its predecessor if it has one.
    pub before: Option<Object>,
    pub after: Option<Object>,
    pub fields: Vec<FieldChange>,
}

impl Change {
    /// None if nothing that is compared differs.
    fn between(before: Option<&Object>, after: Option<&Object>) -> Option<Self> {
        let (action, key, fields) = match (before, after) {
            (None, None) => return None,
            (None, Some(after)) => (Action::Add, &after.key, Vec::new()),
            (Some(before), None) => (Action::Delete, &before.key, Vec::new()),
            (Some(before), Some(after)) => {
                let is_same = before.uid() == after.uid();
                let action = if before.key != after.key {
                    Action::Add
                } else if is_same {
                    Action::Change
                } else {
                    Action::Replace
                };
                (action, &after.key, fields::compare(before, after))
            }
        };
        (action != Action::Change || !fields.is_empty()).then(|| Self {
            action,
            key: key.clone(),
            before: before.cloned(),
            after: after.cloned(),
            fields,
        })
    }

    pub fn predecessor(&self) -> Option<&Key> {
        self.before
            .as_ref()
            .filter(|_| self.action == Action::Add)
            .map(|before| &before.key)
    }
}

/// All that happens under one source.
pub struct Section {
    pub source: Key,
    /// The file of its manifest.
    pub file: Option<String>,
    /// What the manifests do to the source itself. None if only its children change.
    pub action: Option<Action>,
    /// Whether its manifest differs from the one that was last applied.
    pub is_edited: bool,
    pub consequences: Vec<Consequence>,
    pub changes: Vec<Change>,
}

/// A key of a `config-*` ConfigMap, or the release.
pub struct SettingChange {
    pub config_map: &'static str,
    pub key: Text,
    pub before: Value,
    pub after: Value,
    pub place: Option<Place>,
}

pub struct Review {
    pub environment: Option<String>,
    pub sections: Vec<Section>,
    pub settings: Vec<SettingChange>,
    pub diagnostics: Vec<Diagnostic>,
    pub baseline: Baseline,
}

impl Review {
    pub fn of(plan: &Plan, ignores: &[Ignore]) -> Self {
        let sections = plan
            .ordered_roots()
            .into_iter()
            .filter_map(|root| section(plan, root, ignores))
            .collect();
        Self::with_sections(plan, sections, Vec::new())
    }

    fn with_sections(
        plan: &Plan,
        sections: Vec<Section>,
        mut diagnostics: Vec<Diagnostic>,
    ) -> Self {
        diagnostics.extend(
            plan.diagnostics
                .iter()
                .cloned()
                .chain(warnings::warnings(plan, &sections)),
        );
        diagnostic::sort(&mut diagnostics);
        Self {
            environment: plan.environment.clone(),
            sections,
            settings: setting_changes(plan),
            diagnostics,
            baseline: plan.baseline,
        }
    }

    /// The warnings that a diff adds to those of its plan.
    pub fn warnings_of(plan: &Plan) -> Vec<Diagnostic> {
        let mut found = Self::of(plan, &[]).diagnostics;
        found.retain(|each| each.severity == Severity::Warning);
        found
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.sections.iter().flat_map(|section| &section.changes)
    }
}

fn section(plan: &Plan, root: &Key, ignores: &[Ignore]) -> Option<Section> {
    let mut pairs: BTreeMap<&Key, [Option<&Object>; 2]> = BTreeMap::new();
    for (side, cluster) in [&plan.before, &plan.after].into_iter().enumerate() {
        Plan::members(cluster, root)
            .into_iter()
            .for_each(|object| pairs.entry(&object.key).or_default()[side] = Some(object));
    }
    let succession = Succession::find(plan, root);
    let predecessor = |after: Option<&Object>| succession.as_ref()?.predecessor(&after?.key);
    let mut changes: Vec<Change> = pairs
        .into_values()
        .filter_map(|[before, after]| Change::between(before.or_else(|| predecessor(after)), after))
        .collect();
    let file = plan
        .sources
        .get(root)
        .map(|manifest| manifest.origin.file().to_owned());
    if changes.is_empty() {
        // The autoscaler reads its settings as it runs, so they can add pods and change no object.
        if !plan
            .settings_before
            .as_ref()?
            .autoscaler
            .has_another_minimum_than(&plan.settings.autoscaler)
        {
            return None;
        }
        let consequences = vec![pods::minimum(plan, root)?];
        return Some(Section {
            source: root.clone(),
            file,
            action: None,
            is_edited: false,
            consequences,
            changes,
        });
    }
    successors::mark_incidental(&mut changes, succession.as_ref());
    let had_causes = consequences::template_changes(&changes, root)
        .next()
        .is_some();
    ignore::hide(&mut changes, ignores);
    if had_causes
        && consequences::template_changes(&changes, root)
            .next()
            .is_none()
    {
        // Every reason for the new Revision is ignored, and so is what follows from it.
        let edits_traffic = changes
            .iter()
            .flat_map(|change| &change.fields)
            .any(|field| field.path.starts_with(&["spec", "traffic"]));
        let follows = |field: &FieldChange| {
            field.is_incidental || (!edits_traffic && field.path.has_key("splits"))
        };
        changes
            .iter_mut()
            .for_each(|change| change.fields.retain(|field| !follows(field)));
        changes.retain(|change| {
            change.predecessor().is_none()
                && (change.action != Action::Change || !change.fields.is_empty())
        });
    }
    (!changes.is_empty()).then(|| Section {
        source: root.clone(),
        file,
        action: changes
            .iter()
            .find(|change| change.key == *root)
            .map(|change| change.action),
        is_edited: is_edited(plan, root, &changes),
        consequences: consequences::of(plan, root, &changes),
        changes,
    })
}

/// A source may change without its manifest doing so, when an apply picks up a default that has moved.
fn is_edited(plan: &Plan, root: &Key, changes: &[Change]) -> bool {
    let record = |cluster: &Cluster| {
        cluster
            .get(root)
            .map(|source| source.annotations()[LAST_APPLIED].clone())
            .filter(Value::exists)
    };
    root.kind.is_source()
        && changes.iter().any(|change| change.key == *root)
        && (record(&plan.before).is_none() || record(&plan.before) != record(&plan.after))
}

fn setting_changes(plan: &Plan) -> Vec<SettingChange> {
    let Some(earlier) = &plan.settings_before else {
        return Vec::new();
    };
    let (then, now) = (&earlier.config_maps, &plan.settings.config_maps);
    let release = (earlier.release != plan.settings.release).then(|| SettingChange {
        config_map: "Knative",
        key: "release".into(),
        before: earlier.release.name.into(),
        after: plan.settings.release.name.into(),
        place: None,
    });
    let keys = then.changed_keys(now).into_iter().map(|(config_map, key)| {
        let [before, after] = [then, now].map(|maps| {
            maps.get(config_map)
                .map(|map| map.data[key.as_str()].clone())
                .unwrap_or_default()
        });
        SettingChange {
            config_map,
            before,
            after,
            place: now
                .get(config_map)
                .map(|map| map.origin.key(&FieldPath::of(&[&key]))),
            key,
        }
    });
    release.into_iter().chain(keys).collect()
}
