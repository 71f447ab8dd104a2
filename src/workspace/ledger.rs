//! What is not planned, and why. An `Omission` cannot be made without a reason and a remedy.

use std::collections::BTreeSet;

use crate::diagnostic::Code;
use crate::input::path;
use crate::source::Place;

/// A message names this many files, and counts the rest.
const MOST_NAMES: usize = 5;

#[derive(Clone)]
pub(super) struct Omission {
    /// What is not planned. There is at least one.
    pub files: Vec<String>,
    /// A whole clause, such as "it is for Cloud Run".
    pub reason: String,
    pub remedy: String,
    /// Whether there is a sign of Knative in it. If not, it is named, and makes no warning and no difference.
    is_about_knative: bool,
    /// The files and folders that it would have been built from.
    inputs: Vec<String>,
    change: Change,
    pub report: Report,
    /// Whether the rest of `files` is planned.
    pub is_part: bool,
    pub place: Option<Place>,
    /// `--allow` with this code silences it too.
    pub also_allowed_as: Option<Code>,
    /// The environment that it would have deployed to. None if it may be any.
    pub environment: Option<String>,
    /// What to call it, if it is a chart or a base that is not in the repository.
    pub remote: Option<String>,
}

/// How to tell whether the change reaches it.
#[derive(Clone, PartialEq)]
enum Change {
    /// One of its inputs has changed.
    Inputs,
    /// That, or the other side has no omission with this text.
    InputsOr(String),
    /// Only the latter, since its inputs hold more than bears on it.
    Evidence(String),
    Known(bool),
}

/// When it gets a diagnostic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Report {
    Always,
    /// Always, and never as a warning.
    AsANote,
    /// It is no news while it stays as it is, and is not listed either.
    IfChanged,
    /// Only if no other omission of the same files has one, since it follows from that.
    IfAlone,
    /// An error has told of it.
    Never,
}

impl Omission {
    /// Of a file that is about Knative, and that has changed if the file has.
    pub fn new(file: &str, reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            files: vec![file.to_owned()],
            reason: reason.into(),
            remedy: remedy.into(),
            is_about_knative: true,
            inputs: vec![file.to_owned()],
            change: Change::Inputs,
            report: Report::Always,
            is_part: false,
            place: None,
            also_allowed_as: None,
            environment: None,
            remote: None,
        }
    }

    pub fn about_knative(self, is_about_knative: bool) -> Self {
        Self {
            is_about_knative,
            ..self
        }
    }

    /// For one object among others in its file. It has changed if `evidence` or one of `inputs` has.
    pub fn going_by(self, evidence: String, inputs: Vec<String>) -> Self {
        Self {
            change: Change::InputsOr(evidence),
            inputs,
            is_part: true,
            ..self
        }
    }

    /// The same where an edit of `inputs` counts only if it changes `evidence`.
    pub fn going_only_by(self, evidence: String, inputs: Vec<String>) -> Self {
        Self {
            change: Change::Evidence(evidence),
            ..self.going_by(String::new(), inputs)
        }
    }

    /// Undoes what `going_by` says about the rest of the file.
    pub fn whole(self) -> Self {
        Self {
            is_part: false,
            ..self
        }
    }

    pub fn remedy(self, remedy: &str) -> Self {
        Self {
            remedy: remedy.to_owned(),
            ..self
        }
    }

    pub fn with_inputs(self, inputs: Vec<String>) -> Self {
        Self { inputs, ..self }
    }

    /// For where both sides have been compared already.
    pub fn changed(self, is_changed: bool) -> Self {
        Self {
            change: Change::Known(is_changed),
            ..self
        }
    }

    pub fn only_if_changed(self) -> Self {
        Self {
            report: Report::IfChanged,
            ..self
        }
    }

    pub fn sequel(self) -> Self {
        Self {
            report: Report::IfAlone,
            ..self
        }
    }

    pub fn never_a_warning(self) -> Self {
        Self {
            report: Report::AsANote,
            ..self
        }
    }

    pub fn unsaid(self) -> Self {
        Self {
            report: Report::Never,
            ..self
        }
    }

    /// These files are listed in the place of the one that it was made with, unless there are none.
    pub fn listed_as(self, files: Vec<String>) -> Self {
        if files.is_empty() {
            self
        } else {
            Self { files, ..self }
        }
    }

    pub fn at(self, place: Place) -> Self {
        Self {
            place: Some(place.unquoted()),
            ..self
        }
    }

    pub fn in_environment(self, environment: Option<String>) -> Self {
        Self {
            environment,
            ..self
        }
    }

    pub fn of_remote(self, name: &str) -> Self {
        Self {
            remote: Some(name.to_owned()),
            ..self
        }
    }

    pub fn also_allowed_as(self, code: Code) -> Self {
        Self {
            also_allowed_as: Some(code),
            ..self
        }
    }

    pub fn is_about_knative(&self) -> bool {
        self.is_about_knative
    }

    pub fn has_input(&self, file: &str) -> bool {
        self.inputs.iter().any(|input| path::is_within(file, input))
    }

    /// Those of the `changed` paths that are its own files or its inputs.
    pub fn among<'a>(&self, changed: &'a BTreeSet<String>) -> BTreeSet<&'a str> {
        let all = self.files.iter().chain(&self.inputs);
        all.flat_map(|it| path::overlapping(changed, it)).collect()
    }

    pub fn evidence(&self) -> Option<&str> {
        match &self.change {
            Change::InputsOr(evidence) | Change::Evidence(evidence) => Some(evidence),
            _ => None,
        }
    }

    /// Whether none of `others` stands for the same.
    pub fn differs_from_all(&self, others: &[Self]) -> bool {
        others.iter().all(|other| other.change != self.change)
    }

    /// `is_new` says whether the other side lacks its evidence.
    pub fn is_changed(&self, changed: &BTreeSet<String>, is_new: bool) -> bool {
        let has_changed_input = || {
            self.inputs
                .iter()
                .any(|it| !path::overlapping(changed, it).is_empty())
        };
        match &self.change {
            Change::Inputs => has_changed_input(),
            Change::InputsOr(_) => is_new || has_changed_input(),
            Change::Evidence(_) => is_new,
            Change::Known(is_changed) => *is_changed,
        }
    }
}

/// The omissions of one side.
#[derive(Clone, Default)]
pub(super) struct Ledger(Vec<Omission>);

impl Ledger {
    pub fn leave_out(&mut self, omission: Omission) {
        self.0.push(omission);
    }

    pub fn leave_all_out(&mut self, omissions: impl IntoIterator<Item = Omission>) {
        self.0.extend(omissions);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Omission> {
        self.0.iter()
    }

    pub fn take_if(&mut self, is_taken: impl Fn(&Omission) -> bool) -> Vec<Omission> {
        self.0.extract_if(.., |it| is_taken(it)).collect()
    }

    /// The files that are left out whole.
    pub fn files(&self) -> BTreeSet<&str> {
        let whole = self
            .iter()
            .filter(|it| !it.is_part && it.is_about_knative && it.report != Report::IfChanged);
        whole.flat_map(|it| &it.files).map(String::as_str).collect()
    }
}

/// "a, b, c and 4 more".
pub(super) fn some_of(names: &BTreeSet<impl AsRef<str>>) -> String {
    crate::diagnostic::some_of(&Vec::from_iter(names), MOST_NAMES)
}
