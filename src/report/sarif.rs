//! SARIF 2.1.0, as GitHub's code scanning takes it.
//!
//! A *result* becomes an alert. A *notification* is about the run: why it stopped, what it assumed, and what it did not
//! plan.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::alerts::{Alert, PathInRepository, alerts};
use super::explanation::markdown;
use super::json::{Fields, each, fields, if_any, if_some};
use crate::diagnostic::{Code, Diagnostic, Group, Severity, UnplannedFile, escape_invisible};
use crate::diff::Coverage;
use crate::explain::explanation;
use crate::redact::{self, Redacted};
use crate::source::Place;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

/// Everything except the path separator and the unreserved characters of RFC 3986.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// `coverage` is None for a run that the errors in `all` stopped.
pub(crate) fn log(
    all: &Redacted<Vec<Diagnostic>>,
    coverage: Option<&Coverage>,
    path_of: PathInRepository,
) -> Fields {
    let mut codes: BTreeSet<Code> = all.iter().map(|diagnostic| diagnostic.code).collect();
    let mut results = Vec::new();
    let mut notifications = Vec::new();
    for alert in alerts(all, path_of) {
        let diagnostic = alert.diagnostic;
        let is_about_the_run = diagnostic.severity == Severity::Note && diagnostic.place.is_none();
        if is_about_the_run || coverage.is_none() {
            let location = alert.place.map(|place| location(&alert.path, Some(place)));
            let (code, severity) = (diagnostic.code, diagnostic.severity);
            notifications.push(notification(code, severity, &alert.description(), location));
        }
        if !is_about_the_run {
            results.push(result(&alert));
        }
    }
    for row in coverage.map(Coverage::unplanned).unwrap_or_default() {
        codes.insert(Code::NotPlanned);
        notifications.push(not_planned(row, path_of));
    }
    let run = fields! {
        tool: fields! {
            driver: fields! { name: "knplan", semanticVersion: env!("CARGO_PKG_VERSION"), rules: each(codes, rule) },
        },
        invocations: vec![fields! {
            executionSuccessful: coverage.is_some(),
            toolExecutionNotifications: notifications,
        }],
        columnKind: "unicodeCodePoints",
        results: results,
    };
    let schema = Fields::default().with("$schema", SCHEMA);
    fields! { ..schema, version: "2.1.0", runs: vec![run] }
}

fn rule(code: Code) -> Fields {
    let explanation = explanation(code);
    let severity = match code.group() {
        Group::CannotRun | Group::Refused | Group::NeverReady => Severity::Error,
        Group::Suspicious => Severity::Warning,
        Group::Assumed => Severity::Note,
    };
    fields! {
        id: code.name(),
        shortDescription: message(explanation.summary),
        fullDescription: message(explanation.reason),
        help: fields! {
            text: format!("{}\n\nRemedy: {}", explanation.reason, explanation.remedy),
            markdown: markdown(code, str::to_owned),
        },
        defaultConfiguration: fields! { level: severity.name() },
    }
}

fn result(alert: &Alert) -> Fields {
    let diagnostic = alert.diagnostic;
    let environments = &diagnostic.environments;
    let properties = (!environments.is_empty()).then(|| fields! { environments: environments });
    fields! {
        ruleId: diagnostic.code.name(),
        level: diagnostic.severity.name(),
        message: message(&alert.description()),
        locations: vec![location(&alert.path, alert.place)],
        // GitHub's own key, `primaryLocationLineHash`, is left for its upload step to set, since that step warns about
        // any other value.
        partialFingerprints: Fields::default().with("knplan/v1", &alert.fingerprint),
        ..if_some("properties", properties),
    }
}

fn notification(code: Code, severity: Severity, text: &str, location: Option<Fields>) -> Fields {
    fields! {
        associatedRule: fields! { id: code.name() },
        level: severity.name(),
        message: message(text),
        ..if_any("locations", Vec::from_iter(location)),
    }
}

/// The `not-planned` warning names only a few files, and with a base only changed ones. The notifications name them
/// all.
fn not_planned(row: &UnplannedFile, path_of: PathInRepository) -> Fields {
    let path = path_of(&row.file);
    let name = path.as_ref().unwrap_or(&row.file);
    let text = format!("{name} is not planned: {}", redact::message(&row.reason));
    let severity = if row.is_about_knative {
        Severity::Warning
    } else {
        Severity::Note
    };
    let location = path.map(|path| location(&path, None));
    notification(
        Code::NotPlanned,
        severity,
        &escape_invisible(&text),
        location,
    )
}

/// SARIF reads `{0}` as a placeholder and `[text](target)` as a link, and a user's text must be neither.
fn message(text: &str) -> Fields {
    fields! { text: text.replace('{', "{{").replace('}', "}}").replace("](", "] (") }
}

fn location(path: &str, place: Option<&Place>) -> Fields {
    // GitHub requires a region, even for a result about a whole file.
    let (line, column) = place.map_or((1, 1), |place| (place.line(), place.column()));
    // Without an end, the region runs to the end of the line.
    let end = place.and_then(width).map(|width| column + width);
    fields! {
        physicalLocation: fields! {
            artifactLocation: fields! { uri: utf8_percent_encode(path, ENCODED).to_string() },
            region: fields! { startLine: line, startColumn: column, endLine: line, ..if_some("endColumn", end) },
        },
    }
}

/// How many characters of its line a place covers. None if that is not known.
fn width(place: &Place) -> Option<usize> {
    // For built output, the excerpt is not the file's own text, so its width may differ.
    if place.build().is_some() {
        return None;
    }
    let (line, covered) = place.excerpt()?;
    let width = line[covered].chars().count();
    (width > 0).then_some(width)
}
