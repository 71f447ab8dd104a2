//! The builds that fail a run. One slip in what many units share is one error, which names their environments.

use std::collections::BTreeSet;

use super::pairing::Pair;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::Place;
use crate::value::FieldPath;
use crate::workspace::build::BuildFailure;
use crate::workspace::unit::Unit;

#[derive(Default)]
pub(super) struct Breakages(Vec<Breakage>);

struct Breakage {
    /// That of the first unit.
    error: Diagnostic,
    complaint: String,
    /// The files that the first unit needs. Another with the same complaint and none of these has a slip of its own.
    files: BTreeSet<String>,
    environments: BTreeSet<String>,
}

impl Breakages {
    pub fn add(&mut self, pair: &Pair, failure: &BuildFailure) {
        let unit = pair.unit();
        let needed = unit.inputs.files.keys().chain(&unit.inputs.missing);
        let files: BTreeSet<String> = needed.cloned().collect();
        let is_the_same = |other: &&mut Breakage| {
            other.complaint == failure.complaint() && !other.files.is_disjoint(&files)
        };
        if let Some(breakage) = self.0.iter_mut().find(is_the_same) {
            breakage.environments.extend(pair.environment.clone());
            return;
        }
        let mut error = Diagnostic::error(Code::BuildFailed, &failure.reason).help(&failure.help);
        error.place = place_of(unit, failure);
        self.0.push(Breakage {
            error,
            complaint: failure.complaint().to_owned(),
            files,
            environments: BTreeSet::from_iter(pair.environment.clone()),
        });
    }

    pub fn into_errors(self) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for mut breakage in self.0 {
            if breakage.environments.len() > 1 {
                breakage.error.environments = Vec::from_iter(breakage.environments);
            }
            errors.push(breakage.error);
        }
        errors
    }
}

/// The line at fault, or else where the unit is declared.
pub(super) fn place_of(unit: &Unit, failure: &BuildFailure) -> Option<Place> {
    if failure.place.is_some() {
        return failure.place.clone();
    }
    let place = match unit.declaration() {
        Some(declaration) => declaration
            .object
            .origin
            .value(&FieldPath::of(&["metadata", "name"])),
        None => unit.files.tree.source(&unit.declared_in).ok()?.place(0),
    };
    Some(place.unquoted())
}
