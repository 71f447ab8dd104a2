//! The sources that one changed setting reaches, by their objects or by what Knative does with them as it runs.

use std::collections::BTreeSet;

use super::section::Section;
use crate::kube::Key;
use crate::plan::Stage;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Impact {
    pub sources: BTreeSet<Key>,
    /// Those of them whose pods it restarts.
    pub restarted: BTreeSet<Key>,
    /// Those that set a value of their own.
    pub overriding: BTreeSet<Key>,
    /// Whether Knative reads the setting as it runs, so that it is known to reach an edited source too.
    pub is_read_at_runtime: bool,
    /// Whether only its spelling changes, or its default is spelt out.
    pub is_equivalent: bool,
}

impl Impact {
    /// Adds what the same setting reaches in another environment.
    pub fn add(&mut self, other: &Self) {
        self.sources.extend(other.sources.iter().cloned());
        self.restarted.extend(other.restarted.iter().cloned());
        self.overriding.extend(other.overriding.iter().cloned());
        self.overriding
            .retain(|source| !self.sources.contains(source));
    }

    /// Only what differs in the end counts, since a later setting may undo what this one does.
    pub(super) fn of_stage(stage: &Stage, sections: &[Section]) -> Self {
        let mut impact = Self::default();
        for section in sections {
            let is_among =
                |keys: &BTreeSet<Key>| section.changes.iter().any(|it| keys.contains(&it.key));
            if is_among(&stage.changed) {
                impact.sources.insert(section.source.clone());
            }
            if is_among(&stage.restarted) && !section.restarted().is_empty() {
                impact.restarted.insert(section.source.clone());
            }
        }
        impact
    }

    pub(super) fn of_unedited(sections: &[Section]) -> Self {
        let mut impact = Self::default();
        for section in sections.iter().filter(|section| !section.is_edited) {
            impact.sources.insert(section.source.clone());
            if !section.restarted().is_empty() {
                impact.restarted.insert(section.source.clone());
            }
        }
        impact
    }
}
