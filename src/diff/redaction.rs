//! Redacts the parts of an outcome that may contain a credential.

use super::change::Change;
use super::comparable::comparable;
use super::environments::EnvironmentDiff;
use super::fields::FieldChange;
use super::outcome::Outcome;
use super::path::Segment;
use super::review::Review;
use super::settings::SettingChange;
use crate::redact::{self, Redact, Slot};
use crate::value::Value;

impl Redact for Outcome {
    fn redact(&mut self) {
        self.reviews.redact();
        self.diagnostics.redact();
    }
}

impl Redact for Vec<Review> {
    fn redact(&mut self) {
        for review in self {
            review.settings.iter_mut().for_each(setting);
            for section in &mut review.sections {
                for revision in &mut section.new_revisions {
                    for cause in &mut revision.causes {
                        field(&mut cause.field);
                    }
                }
                for change in &mut section.changes {
                    change.fields.iter_mut().for_each(field);
                }
            }
        }
    }
}

impl Redact for EnvironmentDiff {
    fn redact(&mut self) {
        for difference in &mut self.different {
            difference.fields.iter_mut().for_each(field);
        }
        self.settings.iter_mut().for_each(setting);
        for row in self.unplanned.iter_mut().flatten() {
            row.reason = redact::message(&row.reason);
        }
    }
}

impl Change {
    /// The whole object before and after, for people. Few formats show it, so it is redacted only on demand.
    pub(crate) fn redacted_objects(&self) -> [Value; 2] {
        let sides = [&self.before, &self.after];
        let [mut before, mut after] =
            sides.map(|it| it.as_ref().map(comparable).unwrap_or_default());
        redact::change(&mut before, &mut after, Slot::default());
        [before, after]
    }
}

fn setting(setting: &mut SettingChange) {
    let slot = Slot::of_setting(&setting.key);
    redact::change(&mut setting.before, &mut setting.after, slot);
}

fn field(field: &mut FieldChange) {
    let mut slot = Slot::default();
    let mut item = String::new();
    for segment in &mut field.path.0 {
        match segment {
            Segment::Key(key) => slot = slot.below(key, &std::mem::take(&mut item)),
            Segment::Item { name: None, .. } => item.clear(),
            Segment::Item {
                name: Some(name), ..
            } => {
                item = name.to_string();
                // A typo such as `name: PASSWORD=…` puts a credential in the name of a list item.
                *name = redact::message(name).into();
            }
        }
    }
    redact::change(&mut field.before, &mut field.after, slot);
}
