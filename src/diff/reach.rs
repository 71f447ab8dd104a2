//! The sources that one changed setting reaches, by their objects or by what Knative does with them as it runs.

use std::collections::BTreeSet;

use super::behaviour::Behaviour;
use super::section::Section;
use super::settings::SettingChange;
use crate::kube::Key;
use crate::plan::{Plan, Stage};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Reach {
    pub sources: BTreeSet<Key>,
    /// Those of them whose pods it restarts.
    pub restarted: BTreeSet<Key>,
    /// Those that set a value of their own.
    pub exempt: BTreeSet<Key>,
    /// Whether Knative reads the setting as it runs, so that it is known to reach an edited source too.
    pub is_behaviour: bool,
    /// Whether only its spelling changes, or its default is spelt out.
    pub stays: bool,
}

impl Reach {
    /// Adds what the same setting reaches in another environment.
    pub fn add(&mut self, other: &Self) {
        self.sources.extend(other.sources.iter().cloned());
        self.restarted.extend(other.restarted.iter().cloned());
        self.exempt.extend(other.exempt.iter().cloned());
        self.exempt.retain(|source| !self.sources.contains(source));
    }
}

/// Fills in the reach of each setting for which it can be told.
pub(super) fn trace(settings: &mut [SettingChange], plan: &Plan, sections: &[Section]) {
    let mut modelled = settings.iter().filter(|it| it.is_modelled);
    let is_alone =
        modelled.clone().count() == 1 || modelled.all(|it| it.config_map == "config-domain");
    let is_told = is_alone || sections.is_empty();
    let broken = plan.broken_sources();
    for setting in settings.iter_mut().filter(|it| it.is_modelled) {
        let stage = plan.stages.iter().find(|stage| setting.is_of(stage));
        let mut reach = match stage {
            Some(stage) => Some(of_stage(stage, sections)),
            None => is_told.then(|| of_unedited(sections)),
        };
        // A source that is refused keeps its objects as they are.
        if let Some(reach) = &mut reach {
            match stage {
                Some(stage) => reach.sources.extend(&stage.broken & &broken),
                None if is_alone => reach.sources.extend(&plan.unedited & &broken),
                None => {}
            }
        }
        if let Some(behaviour) = Behaviour::of(&setting.config_map, &setting.key) {
            let reach = reach.get_or_insert_default();
            reach.is_behaviour = true;
            reach.stays = behaviour.stays(&setting.before, &setting.after);
            if !reach.stays {
                let mut holders = behaviour.holders(plan);
                reach.sources.append(&mut holders.reached);
                reach.exempt = &holders.exempt - &reach.sources;
            }
        }
        setting.reach = reach;
    }
}

/// Only what differs in the end counts, since a later setting may undo what this one does.
fn of_stage(stage: &Stage, sections: &[Section]) -> Reach {
    let mut reach = Reach::default();
    for section in sections {
        let is_among =
            |keys: &BTreeSet<Key>| section.changes.iter().any(|it| keys.contains(&it.key));
        if is_among(&stage.changed) {
            reach.sources.insert(section.source.clone());
        }
        if is_among(&stage.restarted) && !section.restarted().is_empty() {
            reach.restarted.insert(section.source.clone());
        }
    }
    reach
}

fn of_unedited(sections: &[Section]) -> Reach {
    let mut reach = Reach::default();
    for section in sections.iter().filter(|section| !section.is_edited) {
        reach.sources.insert(section.source.clone());
        if !section.restarted().is_empty() {
            reach.restarted.insert(section.source.clone());
        }
    }
    reach
}
