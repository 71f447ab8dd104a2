//! GitLab's Code Quality report.

use super::alerts::{PathInRepository, alerts};
use super::json::{Fields, each, fields};
use crate::diagnostic::{Diagnostic, Severity};
use crate::redact::Redacted;
use crate::source::Place;

pub(crate) fn report(all: &Redacted<Vec<Diagnostic>>, path_of: PathInRepository) -> Vec<Fields> {
    each(alerts(all, path_of), |alert| {
        fields! {
            description: alert.description(),
            check_name: alert.diagnostic.code.name(),
            fingerprint: alert.fingerprint,
            severity: severity(alert.diagnostic),
            location: fields! { path: alert.path, lines: fields! { begin: alert.place.map_or(1, Place::line) } },
        }
    })
}

fn severity(diagnostic: &Diagnostic) -> &'static str {
    match diagnostic.severity {
        Severity::Error if diagnostic.code.stops_the_run() => "blocker",
        Severity::Error => "critical",
        Severity::Warning => "minor",
        Severity::Note => "info",
    }
}
