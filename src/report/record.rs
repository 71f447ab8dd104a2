//! A JSON object that is put together field by field, for `status`.

use std::io::{self, Write};

use serde::Serialize;

use super::json::{self, DiagnosticJson};
use crate::diagnostic::{Diagnostic, Subject};
use crate::value::Value;

/// Its fields keep their order, and are written even if null.
#[derive(Default)]
pub(crate) struct Record(Vec<(&'static str, Item)>);

#[derive(Serialize)]
#[serde(untagged)]
enum Item {
    Value(Value),
    Records(Vec<Record>),
    Diagnostics(Vec<DiagnosticJson>),
}

impl Record {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.0.push((key, Item::Value(value.into())));
        self
    }

    pub fn with_all(mut self, key: &'static str, records: impl IntoIterator<Item = Self>) -> Self {
        self.0
            .push((key, Item::Records(records.into_iter().collect())));
        self
    }

    pub fn with_diagnostics(mut self, diagnostics: &[Diagnostic]) -> Self {
        self.0.push((
            "diagnostics",
            Item::Diagnostics(json::diagnostics(diagnostics)),
        ));
        self
    }

    pub fn about(self, subject: Option<Subject>) -> Self {
        let subject = subject.as_ref();
        self.with("apiVersion", subject.map(|subject| &subject.api_version))
            .with("kind", subject.map(|subject| &subject.kind))
            .with("namespace", subject.map(|subject| &subject.namespace))
            .with("name", subject.map(|subject| &subject.name))
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        json::write(self, out)
    }
}

impl Serialize for Record {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, item)| (key, item)))
    }
}
