//! GitLab's Code Quality report.

use serde::Serialize;

use super::alerts::{PathInRepository, alerts};
use crate::diagnostic::{Diagnostic, Severity};
use crate::redact::Redacted;
use crate::source::Place;

#[derive(Serialize)]
pub(crate) struct Violation {
    description: String,
    check_name: &'static str,
    fingerprint: String,
    severity: &'static str,
    location: Location,
}

#[derive(Serialize)]
struct Location {
    path: String,
    lines: Lines,
}

#[derive(Serialize)]
struct Lines {
    begin: usize,
}

pub(crate) fn report(all: &Redacted<Vec<Diagnostic>>, path_of: PathInRepository) -> Vec<Violation> {
    let mut violations = Vec::new();
    for alert in alerts(all, path_of) {
        violations.push(Violation {
            description: alert.description(),
            check_name: alert.diagnostic.code.name(),
            fingerprint: alert.fingerprint,
            severity: severity(alert.diagnostic),
            location: Location {
                path: alert.path,
                lines: Lines {
                    begin: alert.place.map_or(1, Place::line),
                },
            },
        });
    }
    violations
}

fn severity(diagnostic: &Diagnostic) -> &'static str {
    match diagnostic.severity {
        Severity::Error if diagnostic.code.stops_the_run() => "blocker",
        Severity::Error => "critical",
        Severity::Warning => "minor",
        Severity::Note => "info",
    }
}
