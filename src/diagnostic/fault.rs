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
    /// The same fault on lines of other objects. Only `across_objects` fills this.
    pub elsewhere: Vec<Self>,
}

impl<'a> Fault<'a> {
    pub fn of(diagnostic: &'a Diagnostic) -> Self {
        let mut fault = Self {
            first: diagnostic,
            subjects: Vec::new(),
            environments: Vec::new(),
            elsewhere: Vec::new(),
        };
        fault.add(diagnostic);
        fault
    }

    /// One for each line that has it, and those that were only counted.
    pub fn number(&self) -> usize {
        1 + self.first.unshown + self.elsewhere.iter().map(Self::number).sum::<usize>()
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

/// Joins the faults that have the same message and remedy in different objects, for a person to read once.
pub(crate) fn across_objects(faults: Vec<Fault>) -> Vec<Fault> {
    let mut groups: BTreeMap<_, Vec<(usize, Fault)>> = BTreeMap::new();
    for (position, fault) in faults.into_iter().enumerate() {
        let diagnostic = fault.first;
        let subject = diagnostic.subject.as_ref().filter(|_| fault.number() == 1);
        let wording = subject.map(|subject| {
            let general = |text| without_names(text, &subject.namespace, &subject.name);
            let rule = (diagnostic.severity, diagnostic.code, &subject.kind);
            let help = diagnostic.help.as_deref().map(general);
            (rule, general(&diagnostic.message), help)
        });
        let group = groups.entry(wording.ok_or(position)).or_default();
        group.push((position, fault));
    }
    let mut joined = Vec::new();
    for mut group in groups.into_values() {
        // Several lines of one object stay apart.
        let first = group[0].1.first;
        if group
            .iter()
            .any(|(_, it)| it.first.subject != first.subject)
        {
            group[0].1.elsewhere = Vec::from_iter(group.drain(1..).map(|(_, fault)| fault));
        }
        joined.extend(group);
    }
    joined.sort_by_key(|(position, _)| *position);
    joined.into_iter().map(|(_, fault)| fault).collect()
}
