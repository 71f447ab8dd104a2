//! A diagnostic: severity, code, message, location and remedy. Diagnostics are data; `report` prints them.

mod code;
pub(crate) mod example_files;
mod explanation;
mod grouping;
mod inherited;
mod invisible;
mod words;

pub use code::{Code, Group};
pub use explanation::Example;
pub(crate) use explanation::Explanation;
pub(crate) use grouping::{DiagnosticGroup, group_by_line, merge_across_objects};
pub(crate) use inherited::mark_inherited;
pub(crate) use invisible::{escape_invisible, is_invisible};
pub(crate) use words::{
    GENERATED_DIGITS, all_of, nearest, number_to_list, one_of, quote, shortened, some_of,
    split_list, without_names,
};

use crate::source::Place;
use crate::value::{FieldPath, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// The object that a diagnostic is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    pub api_version: Text,
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

/// A file that is not planned, or is planned only in part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UnplannedFile {
    pub file: String,
    pub reason: String,
    /// Whether it differs from the base. False if there is no base.
    pub changed: bool,
    /// Whether the file seems to involve Knative. If not, it causes no warning and does not count as a difference.
    pub is_about_knative: bool,
}

/// What the decoder found out about a field, for code that later adds help to the diagnostic or makes it a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FieldProblem {
    /// A number or a boolean where a string is wanted. The help gets the value as it is written in the file.
    NeedsQuotes,
    /// An unknown field that is neither a typo of a known one nor at the wrong level.
    UnlikeAnyKnown,
}

/// Boxed, so that a `Result` with one stays small.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
pub struct Details {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub help: Option<String>,
    pub subject: Option<Subject>,
    /// The field that this is about. It is later looked up in the manifest to set `place`.
    pub path: Option<FieldPath>,
    /// The path that the cluster reports for that field, if it differs from the real path.
    pub reported_as: Option<FieldPath>,
    pub(crate) field_problem: Option<FieldProblem>,
    /// For `assumed-gate`, the key of the setting that is assumed. A plan warns once for each key.
    pub(crate) assumed_setting: Option<Text>,
    pub place: Option<Place>,
    /// For a diagnostic about whole files and no particular line, the first of the files.
    pub file: Option<String>,
    /// The environments in which this was found, if the run plans several.
    pub environments: Vec<String>,
    /// How many more diagnostics with this code the object has. Those are counted and not stored.
    pub unshown: usize,
    /// Whether the base has this too, so that the change did not cause it.
    pub is_inherited: bool,
    /// Whether this is an error that became a warning because the base has it too.
    pub is_downgraded: bool,
}

impl Diagnostic {
    pub fn new(severity: Severity, code: Code, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details {
            severity,
            code,
            message,
            help: None,
            subject: None,
            path: None,
            reported_as: None,
            field_problem: None,
            assumed_setting: None,
            place: None,
            file: None,
            environments: Vec::new(),
            unshown: 0,
            is_inherited: false,
            is_downgraded: false,
        }))
    }

    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub fn note(code: Code, message: impl Into<String>) -> Self {
        Self::new(Severity::Note, code, message)
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn on(mut self, field: impl Into<FieldPath>) -> Self {
        self.0.path = Some(field.into());
        self
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    pub(crate) fn assuming(mut self, setting: &str) -> Self {
        self.0.assumed_setting = Some(setting.into());
        self
    }

    pub(crate) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The field as the cluster would name it.
    pub fn field(&self) -> Option<String> {
        let path = self.reported_as.as_ref().or(self.path.as_ref())?;
        let field = path.to_string();
        (!field.is_empty()).then_some(field)
    }
}

impl From<Diagnostic> for Vec<Diagnostic> {
    fn from(only: Diagnostic) -> Self {
        vec![only]
    }
}

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Diagnostic {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}

/// An object keeps at most this many diagnostics with the same code. The rest are only counted.
const MAX_PER_OBJECT: usize = 100;

/// What the rules found in one object.
#[derive(Debug, Default)]
pub(crate) struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    fn push(&mut self, diagnostic: Diagnostic) {
        let is_alike = |other: &&mut Diagnostic| {
            other.severity == diagnostic.severity && other.code == diagnostic.code
        };
        match self.0.iter_mut().filter(is_alike).nth(MAX_PER_OBJECT - 1) {
            Some(last) => last.unshown += 1,
            None => self.0.push(diagnostic),
        }
    }

    pub(crate) fn add(
        &mut self,
        severity: Severity,
        code: Code,
        field: impl Into<FieldPath>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        let diagnostic = Diagnostic::new(severity, code, message);
        self.push(diagnostic.on(field).help(help));
    }

    pub(crate) fn error(
        &mut self,
        code: Code,
        field: impl Into<FieldPath>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.add(Severity::Error, code, field, message, help);
    }

    pub(crate) fn warning(
        &mut self,
        code: Code,
        field: impl Into<FieldPath>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.add(Severity::Warning, code, field, message, help);
    }

    /// Like [`Self::error`], with a [`FieldProblem`].
    pub(crate) fn field_error(
        &mut self,
        problem: Option<FieldProblem>,
        code: Code,
        field: impl Into<FieldPath>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        let mut error = Diagnostic::error(code, message).on(field).help(help);
        error.field_problem = problem;
        self.push(error);
    }

    /// Adds an `assumed-gate` warning: `field` needs `setting`, and the cluster is assumed to have it.
    pub(crate) fn assumed_gate(
        &mut self,
        setting: &str,
        field: impl Into<FieldPath>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        let warning = Diagnostic::warning(Code::AssumedGate, message);
        self.push(warning.on(field).help(help).assuming(setting));
    }

    /// Sets `reported_as` on the diagnostic that was added last.
    pub(crate) fn reported_as(&mut self, field: impl Into<FieldPath>) {
        // If `MAX_PER_OBJECT` was exceeded, the last diagnostic may not be the intended one.
        if self.0.iter().all(|diagnostic| diagnostic.unshown == 0)
            && let Some(latest) = self.0.last_mut()
        {
            latest.reported_as = Some(field.into());
        }
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }
}

/// Puts diagnostics in file order, with those that have no place last, and drops repeats.
pub(crate) fn sort(diagnostics: &mut Vec<Diagnostic>) {
    diagnostics.sort_by_cached_key(|diagnostic| {
        let is_last = diagnostic.place.is_none();
        let message = diagnostic.message.clone();
        (is_last, position(diagnostic), diagnostic.severity, message)
    });
    diagnostics.dedup_by(|later, kept| {
        let is_repeat = later.message == kept.message
            && later.subject == kept.subject
            && position(later) == position(kept)
            && marked_text(later) == marked_text(kept);
        if is_repeat {
            kept.unshown = kept.unshown.max(later.unshown);
            kept.is_inherited &= later.is_inherited;
            later
                .environments
                .retain(|name| !kept.environments.contains(name));
            kept.environments.append(&mut later.environments);
        }
        is_repeat
    });
}

fn position(diagnostic: &Diagnostic) -> Option<(String, usize, usize)> {
    let place = diagnostic.place.as_ref()?;
    Some((place.file().to_owned(), place.line(), place.column()))
}

/// One line of a template may produce many lines of output, which only their text tells apart.
fn marked_text(diagnostic: &Diagnostic) -> Option<&str> {
    diagnostic.place.as_ref().map(Place::text)
}
