//! Groups diagnostics, so that one mistake is shown once. A line of a kustomize base, for example, gets a diagnostic in
//! every overlay that includes it.
//!
//! Messages are compared whole, with placeholders for the object's name and namespace. Comparing structured data would
//! mean storing a format string and its arguments for each of several hundred messages.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Code, Diagnostic, Subject, marked_text, position, without_names};

/// Diagnostics with the same message about the same line.
pub(crate) struct DiagnosticGroup<'a> {
    /// The diagnostic that is shown for the whole group.
    pub first: &'a Diagnostic,
    pub subjects: Vec<&'a Subject>,
    pub environments: Vec<&'a str>,
    /// The same problem on lines of other objects. Only `merge_across_objects` fills this.
    pub elsewhere: Vec<Self>,
}

impl<'a> DiagnosticGroup<'a> {
    pub(crate) fn of(diagnostic: &'a Diagnostic) -> Self {
        let mut group = Self {
            first: diagnostic,
            subjects: Vec::new(),
            environments: Vec::new(),
            elsewhere: Vec::new(),
        };
        group.add(diagnostic);
        group
    }

    /// The number of problems: one for each line, plus the diagnostics that were only counted.
    pub(crate) fn number(&self) -> usize {
        1 + self.first.unshown + Self::total(&self.elsewhere)
    }

    /// The number of problems in all of these groups.
    pub(crate) fn total(groups: &[Self]) -> usize {
        groups.iter().map(Self::number).sum()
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
pub(crate) fn group_by_line<'a>(
    diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
) -> Vec<DiagnosticGroup<'a>> {
    let mut groups: Vec<DiagnosticGroup> = Vec::new();
    let mut indexes = FxHashMap::default();
    for diagnostic in diagnostics {
        let (Some(subject), Some(position)) = (&diagnostic.subject, position(diagnostic)) else {
            groups.push(DiagnosticGroup::of(diagnostic));
            continue;
        };
        let general = |text| without_names(text, &subject.namespace, &subject.name);
        let key = (
            position,
            diagnostic.severity,
            diagnostic.code,
            general(&diagnostic.message),
            marked_text(diagnostic).map(general),
        );
        let index = *indexes.entry(key).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.add(diagnostic),
            None => groups.push(DiagnosticGroup::of(diagnostic)),
        }
    }
    groups
}

/// Merges the groups that have the same message and remedy in different objects.
pub(crate) fn merge_across_objects(groups: Vec<DiagnosticGroup>) -> Vec<DiagnosticGroup> {
    let mut buckets: BTreeMap<_, Vec<(usize, DiagnosticGroup)>> = BTreeMap::new();
    for (position, group) in groups.into_iter().enumerate() {
        let diagnostic = group.first;
        let subject = diagnostic.subject.as_ref().filter(|_| group.number() == 1);
        let wording = subject.map(|subject| {
            let general = |text| without_names(text, &subject.namespace, &subject.name);
            let rule = (diagnostic.severity, diagnostic.code, &subject.kind);
            let help = diagnostic.help.as_deref().map(general);
            // Ignore the message of `latest-tag`: it names the image, and the problem is the same for any image.
            let message =
                (diagnostic.code != Code::LatestTag).then(|| general(&diagnostic.message));
            (rule, message, help)
        });
        let bucket = buckets.entry(wording.ok_or(position)).or_default();
        bucket.push((position, group));
    }
    let mut joined = Vec::new();
    for mut bucket in buckets.into_values() {
        // Do not merge groups that are all about the same object.
        let first = bucket[0].1.first;
        if bucket
            .iter()
            .any(|(_, it)| it.first.subject != first.subject)
        {
            bucket[0].1.elsewhere = Vec::from_iter(bucket.drain(1..).map(|(_, group)| group));
        }
        joined.extend(bucket);
    }
    joined.sort_by_key(|(position, _)| *position);
    joined.into_iter().map(|(_, group)| group).collect()
}
