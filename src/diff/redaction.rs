//! Redacts the parts of an outcome that may contain a credential.

use super::change::Change;
use super::comparable::comparable;
use super::consequence::Consequence;
use super::outcome::Outcome;
use super::path::{DiffPath, Segment};
use super::review::Review;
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
            for setting in &mut review.settings {
                let slot = Slot::of_setting(&setting.key);
                redact::change(&mut setting.before, &mut setting.after, slot);
            }
            for section in &mut review.sections {
                for consequence in &mut section.consequences {
                    if let Consequence::NewRevision(revision) = consequence {
                        for cause in &mut revision.causes {
                            field(&mut cause.path, &mut cause.before, &mut cause.after);
                        }
                    }
                }
                for it in section.changes.iter_mut().flat_map(|it| &mut it.fields) {
                    field(&mut it.path, &mut it.before, &mut it.after);
                }
            }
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

pub(super) fn field(path: &mut DiffPath, before: &mut Value, after: &mut Value) {
    let mut slot = Slot::default();
    let mut item = String::new();
    for segment in &mut path.0 {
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
    redact::change(before, after, slot);
}
