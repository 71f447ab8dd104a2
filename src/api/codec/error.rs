//! The error for an object that cannot be decoded.

use std::fmt;

use crate::diagnostic::{Code, Diagnostic, Subject, quote};
use crate::value::{FieldPath, Step, Value};

/// A field of the wrong type. Admission rejects such manifests, so this only happens with a dump.
#[derive(Debug, Default)]
pub(crate) struct DecodeError {
    pub path: FieldPath,
}

impl DecodeError {
    /// The same error, with its path starting one level further out.
    #[cold]
    pub(crate) fn within(mut self, step: Step) -> Self {
        self.path.0.insert(0, step);
        self
    }

    #[cold]
    pub(crate) fn under(self, key: &str) -> Self {
        self.within(Step::Key(key.into()))
    }

    /// `object` is the one whose decoding failed.
    pub(crate) fn diagnostic(self, subject: Subject, object: &Value) -> Diagnostic {
        let found = match self.path.follow(object) {
            number @ (Value::Int(_) | Value::Float(_)) => number.to_string(),
            other => other.describe().to_owned(),
        };
        let message = format!(
            "the {} {} in {} is damaged: {} is {found}, which no cluster would store there",
            subject.kind,
            quote(&subject.name),
            quote(&subject.namespace),
            quote(&self.path.to_string()),
        );
        let mut diagnostic = Diagnostic::error(Code::Unreadable, message)
            .on(self.path)
            .help("correct the field, or take the dump again with `kubectl get -o yaml`");
        diagnostic.subject = Some(subject);
        diagnostic
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` has the wrong type", self.path)
    }
}

impl std::error::Error for DecodeError {}

/// serde's wording names Rust's types, so only the path is kept.
impl serde::de::Error for DecodeError {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::default()
    }
}
