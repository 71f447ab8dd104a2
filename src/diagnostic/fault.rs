//! One fault for each slip. A line that is built into many objects, as a base is for each overlay, gets a diagnostic in
//! each of them, and a reader needs to see it once.

use std::collections::BTreeMap;

use super::{Diagnostic, Subject, marked_text, position, without_names};

/// Diagnostics that say the same of the same line.
pub(crate) struct Fault<'a> {
    /// It speaks for the others.
    pub first: &'a Diagnostic,
    pub subjects: Vec<&'a Subject>,
    pub environments: Vec<&'a str>,
}

impl<'a> Fault<'a> {
    pub fn of(diagnostic: &'a Diagnostic) -> Self {
        let mut fault = Self {
            first: diagnostic,
            subjects: Vec::new(),
            environments: Vec::new(),
        };
        fault.add(diagnostic);
        fault
    }

    /// One, and those that were only counted.
    pub fn number(&self) -> usize {
        1 + self.first.unshown
    }

    fn add(&mut self, diagnostic: &'a Diagnostic) {
        if let Some(subject) = &diagnostic.subject
            && !self.subjects.contains(&subject)
        {
            self.subjects.push(subject);
        }
        for name in &diagnostic.environments {
            if !self.environments.contains(&name.as_str()) {
                self.environments.push(name);
            }
        }
    }
}

/// In the order of their first diagnostics.
pub(crate) fn faults<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> Vec<Fault<'a>> {
    let mut faults: Vec<Fault> = Vec::new();
    let mut indexes = BTreeMap::new();
    for diagnostic in diagnostics {
        let (Some(subject), Some(position)) = (&diagnostic.subject, position(diagnostic)) else {
            faults.push(Fault::of(diagnostic));
            continue;
        };
        let general = |text| without_names(text, &subject.namespace, &subject.name);
        let likeness = (
            position,
            diagnostic.severity,
            diagnostic.code,
            general(&diagnostic.message),
            marked_text(diagnostic).map(general),
        );
        let index = *indexes.entry(likeness).or_insert(faults.len());
        match faults.get_mut(index) {
            Some(fault) => fault.add(diagnostic),
            None => faults.push(Fault::of(diagnostic)),
        }
    }
    faults
}
