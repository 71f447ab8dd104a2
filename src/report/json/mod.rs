//! The JSON output of every command. Fields may be added, and are never removed or renamed.

mod diff;
mod fields;
mod status;

use std::io::{self, Write};

use serde::Serialize;

use crate::diagnostic::{Diagnostic, Subject, UnplannedFile};
use crate::diff::{Coverage, Outcome, Risk, RiskKind};
use crate::kube::Key;
use crate::source::Place;
use crate::value::Value;

pub(crate) use diff::{comparison, diff, rollouts};
pub(crate) use fields::{Fields, each, fields, if_any, if_some};
pub(crate) use status::status;

pub(crate) fn write(report: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, report)?;
    out.write_all(b"\n")
}

/// The output of `render`.
pub(crate) fn list(objects: impl Iterator<Item = Value>) -> Fields {
    fields! { apiVersion: "v1", kind: "List", items: Value::from_iter(objects) }
}

pub(crate) fn check(outcome: &Outcome) -> Fields {
    let risks = outcome.is_comparison().then(|| each(&outcome.risks, risk));
    let coverage = outcome.coverage.as_ref();
    let files = coverage.and_then(Coverage::files).map(|files| {
        each(files, |(file, state)| {
            fields! { file: file, state: state.name() }
        })
    });
    fields! {
        ..if_some("risks", risks),
        diagnostics: each(&outcome.diagnostics, diagnostic),
        unplanned: each(coverage.map(Coverage::unplanned).unwrap_or_default(), unplanned),
        ..if_some("files", files),
    }
}

fn risk(risk: &Risk) -> Fields {
    let (hosts, revisions) = match risk.kind {
        RiskKind::Restart => (Vec::new(), risk.details.clone()),
        _ => (risk.details.clone(), Vec::new()),
    };
    fields! {
        risk: risk.kind.name(),
        environment: &risk.environment,
        ..subject(risk.object.as_ref().map(Key::subject).as_ref()),
        file: &risk.file,
        hosts: hosts,
        revisions: revisions,
        blocks: risk.is_blocking,
    }
}

pub(crate) fn unplanned(row: &UnplannedFile) -> Fields {
    fields! { file: &row.file, reason: &row.reason, changed: row.changed, knative: row.is_about_knative }
}

fn diagnostic(diagnostic: &Diagnostic) -> Fields {
    fields! {
        severity: diagnostic.severity.name(),
        code: diagnostic.code.name(),
        message: &diagnostic.message,
        help: &diagnostic.help,
        ..place(diagnostic.place.as_ref()),
        ..subject(diagnostic.subject.as_ref()),
        field: diagnostic.field(),
        ..if_any("environments", diagnostic.environments.clone()),
        ..if_some("more", Some(diagnostic.unshown).filter(|&number| number > 0)),
        ..if_some("inherited", diagnostic.is_inherited.then_some(true)),
    }
}

pub(crate) fn object(key: &Key) -> Fields {
    subject(Some(&key.subject()))
}

/// The object that an item is about. Every field is null if there is none.
fn subject(subject: Option<&Subject>) -> Fields {
    fields! {
        apiVersion: subject.map(|it| &it.api_version),
        kind: subject.map(|it| &it.kind),
        namespace: subject.map(|it| &it.namespace),
        name: subject.map(|it| &it.name),
    }
}

/// Every field is null if there is no place.
fn place(place: Option<&Place>) -> Fields {
    let with_line = place.filter(|place| place.has_line());
    fields! {
        file: place.map(Place::file),
        line: with_line.map(Place::line),
        column: with_line.map(Place::column),
    }
}
