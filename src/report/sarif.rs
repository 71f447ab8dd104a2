//! SARIF 2.1.0, as GitHub's code scanning takes it.
//!
//! A *result* becomes an alert. A *notification* is about the run: why it stopped, what it assumed, and what it did not
//! plan.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use super::alerts::{Alert, PathInRepository, alerts};
use super::explanation::markdown;
use crate::diagnostic::{Code, Diagnostic, Group, Severity, UnplannedFile, escape_invisible};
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

/// GitHub requires a region, even for a result about a whole file.
const FIRST_LINE: Region = Region {
    start_line: 1,
    start_column: 1,
    end_line: 1,
    end_column: None,
};

#[derive(Serialize)]
pub(crate) struct Log<'a> {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    tool: Tool,
    invocations: [Invocation; 1],
    column_kind: &'static str,
    results: Vec<SarifResult<'a>>,
}

#[derive(Serialize)]
struct Tool {
    driver: Driver,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Driver {
    name: &'static str,
    semantic_version: &'static str,
    rules: Vec<Rule>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    id: &'static str,
    short_description: Message,
    full_description: Message,
    help: Help,
    default_configuration: Configuration,
}

#[derive(Serialize)]
struct Help {
    text: String,
    markdown: String,
}

#[derive(Serialize)]
struct Configuration {
    level: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Invocation {
    execution_successful: bool,
    tool_execution_notifications: Vec<Notification>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Notification {
    associated_rule: RuleReference,
    level: &'static str,
    message: Message,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    locations: Vec<Location>,
}

#[derive(Serialize)]
struct RuleReference {
    id: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifResult<'a> {
    rule_id: &'static str,
    level: &'static str,
    message: Message,
    locations: [Location; 1],
    partial_fingerprints: Fingerprints,
    #[serde(skip_serializing_if = "Properties::is_empty")]
    properties: Properties<'a>,
}

/// GitHub's own key, `primaryLocationLineHash`, is left for its upload step to set, since that step warns about any
/// other value.
#[derive(Serialize)]
struct Fingerprints {
    #[serde(rename = "knplan/v1")]
    own: String,
}

#[derive(Serialize)]
struct Properties<'a> {
    environments: &'a [String],
}

impl Properties<'_> {
    fn is_empty(&self) -> bool {
        self.environments.is_empty()
    }
}

#[derive(Serialize)]
struct Message {
    text: String,
}

impl Message {
    /// SARIF reads `{0}` as a placeholder and `[text](target)` as a link, and a user's text must be neither.
    fn new(text: &str) -> Self {
        let text = text.replace('{', "{{").replace('}', "}}");
        Self {
            text: text.replace("](", "] ("),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: PhysicalLocation,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: ArtifactLocation,
    region: Region,
}

#[derive(Serialize)]
struct ArtifactLocation {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: usize,
    start_column: usize,
    end_line: usize,
    /// Without it, the region runs to the end of the line.
    #[serde(skip_serializing_if = "Option::is_none")]
    end_column: Option<usize>,
}

/// `has_plans` is false for a run that the errors in `all` stopped.
pub(crate) fn log<'a>(
    all: &'a Redacted<Vec<Diagnostic>>,
    unplanned: &[UnplannedFile],
    has_plans: bool,
    path_of: PathInRepository,
) -> Log<'a> {
    let mut codes: BTreeSet<Code> = all.iter().map(|diagnostic| diagnostic.code).collect();
    let mut results = Vec::new();
    let mut notifications = Vec::new();
    for alert in alerts(all, path_of) {
        let diagnostic = alert.diagnostic;
        let is_about_the_run = diagnostic.severity == Severity::Note && diagnostic.place.is_none();
        if is_about_the_run || !has_plans {
            notifications.push(notification(&alert));
        }
        if !is_about_the_run {
            results.push(result(alert));
        }
    }
    for row in unplanned {
        codes.insert(Code::NotPlanned);
        notifications.push(not_planned(row, path_of));
    }
    let run = Run {
        tool: Tool {
            driver: Driver {
                name: "knplan",
                semantic_version: env!("CARGO_PKG_VERSION"),
                rules: codes.into_iter().map(rule).collect(),
            },
        },
        invocations: [Invocation {
            execution_successful: has_plans,
            tool_execution_notifications: notifications,
        }],
        column_kind: "unicodeCodePoints",
        results,
    };
    Log {
        schema: SCHEMA,
        version: "2.1.0",
        runs: [run],
    }
}

fn rule(code: Code) -> Rule {
    let explanation = explanation(code);
    let severity = match code.group() {
        Group::CannotRun | Group::Refused | Group::NeverReady => Severity::Error,
        Group::Suspicious => Severity::Warning,
        Group::Assumed => Severity::Note,
    };
    Rule {
        id: code.name(),
        short_description: Message::new(explanation.summary),
        full_description: Message::new(explanation.reason),
        help: Help {
            text: format!("{}\n\nRemedy: {}", explanation.reason, explanation.remedy),
            markdown: markdown(code, str::to_owned),
        },
        default_configuration: Configuration {
            level: severity.name(),
        },
    }
}

fn result(alert: Alert) -> SarifResult {
    let diagnostic = alert.diagnostic;
    SarifResult {
        rule_id: diagnostic.code.name(),
        level: diagnostic.severity.name(),
        message: Message::new(&alert.description()),
        locations: [location(&alert.path, alert.place)],
        partial_fingerprints: Fingerprints {
            own: alert.fingerprint,
        },
        properties: Properties {
            environments: &diagnostic.environments,
        },
    }
}

fn notification(alert: &Alert) -> Notification {
    let location = alert.place.map(|place| location(&alert.path, Some(place)));
    Notification {
        associated_rule: RuleReference {
            id: alert.diagnostic.code.name(),
        },
        level: alert.diagnostic.severity.name(),
        message: Message::new(&alert.description()),
        locations: Vec::from_iter(location),
    }
}

/// The `not-planned` warning names only a few files, and with a base only changed ones. The notifications name them
/// all.
fn not_planned(row: &UnplannedFile, path_of: PathInRepository) -> Notification {
    let path = path_of(&row.file);
    let name = path.as_ref().unwrap_or(&row.file);
    let text = format!("{name} is not planned: {}", redact::message(&row.reason));
    let severity = if row.is_about_knative {
        Severity::Warning
    } else {
        Severity::Note
    };
    Notification {
        associated_rule: RuleReference {
            id: Code::NotPlanned.name(),
        },
        level: severity.name(),
        message: Message::new(&escape_invisible(&text)),
        locations: Vec::from_iter(path.map(|path| location(&path, None))),
    }
}

fn location(path: &str, place: Option<&Place>) -> Location {
    Location {
        physical_location: PhysicalLocation {
            artifact_location: ArtifactLocation {
                uri: utf8_percent_encode(path, ENCODED).to_string(),
            },
            region: place.map_or(FIRST_LINE, region),
        },
    }
}

fn region(place: &Place) -> Region {
    Region {
        start_line: place.line(),
        start_column: place.column(),
        end_line: place.line(),
        end_column: width(place).map(|width| place.column() + width),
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
