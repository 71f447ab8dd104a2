//! Diagnostics as GitHub and GitLab store them: each has a path in the repository, and a fingerprint that survives
//! edits.

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::diagnostics::{headline, title};
use crate::diagnostic::{Diagnostic, DiagnosticGroup, escape_invisible, quote};
use crate::hex::hex;
use crate::redact::Redacted;
use crate::source::Place;
use crate::value::Step;

/// Gives a file's path from the root of the repository, or None if the name is not that of a file in it.
pub(crate) type PathInRepository<'a> = &'a dyn Fn(&str) -> Option<String>;

/// GitHub and GitLab refuse an alert without a path, so one that has no file is put at the repository's root.
const ROOT: &str = ".";

pub(super) struct Alert<'a> {
    pub diagnostic: &'a Diagnostic,
    pub path: String,
    /// None if the alert is about the whole file or folder.
    pub place: Option<&'a Place>,
    pub fingerprint: String,
}

pub(super) fn alerts<'a>(
    all: &'a Redacted<Vec<Diagnostic>>,
    path_of: PathInRepository,
) -> Vec<Alert<'a>> {
    let mut occurrences: FxHashMap<Vec<String>, usize> = FxHashMap::default();
    let mut alerts = Vec::new();
    for diagnostic in all.iter() {
        let place = diagnostic.place.as_ref();
        let file = place.map(Place::file).or(diagnostic.file.as_deref());
        let path = file.and_then(path_of);
        let identity = identity(diagnostic, path.as_deref());
        let occurrence = occurrences.entry(identity.clone()).or_default();
        *occurrence += 1;
        alerts.push(Alert {
            diagnostic,
            place: place.filter(|it| path.is_some() && it.has_line()),
            path: path.unwrap_or_else(|| ROOT.into()),
            fingerprint: fingerprint(&identity, *occurrence),
        });
    }
    alerts
}

impl Alert<'_> {
    /// All that the diagnostic says, on one line.
    pub(crate) fn description(&self) -> String {
        let diagnostic = self.diagnostic;
        let mut text = String::new();
        if self.place.is_none()
            && let Some(place) = &diagnostic.place
        {
            text += &format!("{}: ", place.file_and_line());
        }
        if let Some(subject) = &diagnostic.subject {
            text += &format!("{} {}: ", subject.kind, quote(&title(subject)));
        }
        let mut group = DiagnosticGroup::of(diagnostic);
        // The text already starts with the object's name, so that it is visible in a list of alerts.
        group.subjects.clear();
        text += &headline(&group);
        if let Some(help) = &diagnostic.help {
            text += &format!(". Help: {}", help.replace('\n', "; "));
        }
        escape_invisible(&text).into_owned()
    }
}

/// Identifies a problem for as long as it exists. Line numbers and list indexes change with nearby edits, and a message
/// may contain either, so the marked text is used instead of all three.
fn identity(diagnostic: &Diagnostic, path: Option<&str>) -> Vec<String> {
    let mut parts = vec![diagnostic.code.to_string()];
    match &diagnostic.place {
        Some(place) => {
            parts.push(path.unwrap_or(place.file()).into());
            // A line that may contain a credential has no excerpt, so not even its hash is published.
            let marked = place.excerpt().map(|(line, covered)| &line[covered]);
            parts.push(marked.unwrap_or_default().into());
        }
        None => parts.push(diagnostic.message.clone()),
    }
    if let Some(subject) = &diagnostic.subject {
        parts.extend([&subject.kind, &subject.namespace, &subject.name].map(ToString::to_string));
    }
    if let Some(field) = &diagnostic.path {
        parts.extend(field.0.iter().filter_map(Step::as_key).map(String::from));
    }
    parts
}

/// Alerts with the same identity are told apart by their order in the file.
fn fingerprint(identity: &[String], occurrence: usize) -> String {
    let digest = Sha256::digest(format!("{}\0{occurrence}", identity.join("\0")));
    hex(&digest[..16])
}
