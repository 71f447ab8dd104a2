//! The Knative objects that one changed setting affects: their children change, or Knative treats them differently at
//! runtime.

use std::collections::BTreeSet;

use super::section::Section;
use crate::kube::Key;
use crate::plan::Stage;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Impact {
    pub parents: BTreeSet<Key>,
    /// The affected objects whose pods restart.
    pub restarted: BTreeSet<Key>,
    /// The objects that override the setting with an annotation.
    pub overriding: BTreeSet<Key>,
    /// Whether Knative reads the setting at runtime. If so, `parents` also covers objects whose manifests changed.
    /// Otherwise it may omit them, since the effect of the edit cannot always be told from that of the setting.
    pub is_read_at_runtime: bool,
    /// Whether the effective value is unchanged: it is only written differently, or the default is written out.
    pub is_equivalent: bool,
}

impl Impact {
    /// Adds the impact of the same setting in another environment.
    pub(crate) fn add(&mut self, other: &Self) {
        self.parents.extend(other.parents.iter().cloned());
        self.restarted.extend(other.restarted.iter().cloned());
        self.overriding.extend(other.overriding.iter().cloned());
        self.overriding
            .retain(|parent| !self.parents.contains(parent));
    }

    /// Only what differs in the end counts, since a later setting may undo what this one does.
    pub(super) fn of_stage(stage: &Stage, sections: &[Section]) -> Self {
        let mut impact = Self::default();
        for section in sections {
            let is_among =
                |keys: &BTreeSet<Key>| section.changes.iter().any(|it| keys.contains(&it.key));
            if is_among(&stage.changed) {
                impact.parents.insert(section.parent.clone());
            }
            if is_among(&stage.restarted) && !section.restarted.is_empty() {
                impact.restarted.insert(section.parent.clone());
            }
        }
        impact
    }

    pub(super) fn of_unedited(sections: &[Section]) -> Self {
        let mut impact = Self::default();
        for section in sections.iter().filter(|section| !section.is_edited) {
            impact.parents.insert(section.parent.clone());
            if !section.restarted.is_empty() {
                impact.restarted.insert(section.parent.clone());
            }
        }
        impact
    }
}
