//! Something that is not planned. It cannot be recorded without a reason and a remedy.

use std::collections::BTreeSet;

use crate::diagnostic::Code;
use crate::input::path;
use crate::source::Place;
use crate::workspace::inputs::PathPatterns;

/// A message names this many files, and counts the rest.
const MAX_NAMES: usize = 5;

#[derive(Clone)]
pub(crate) struct Unplanned {
    /// What is not planned. There is at least one.
    pub files: Vec<String>,
    /// A whole clause, such as "it is for Cloud Run".
    pub reason: String,
    pub remedy: String,
    /// Whether it shows a sign of Knative. If not, it is listed, but causes no warning and does not count as a
    /// difference.
    pub is_about_knative: bool,
    /// The files and folders that it would have been built from.
    pub inputs: Vec<String>,
    pub change: Change,
    pub report: Report,
    /// Whether only a part of the files is not planned, such as one object.
    pub is_part: bool,
    pub place: Option<Place>,
    /// `--allow` with this code silences it too.
    pub also_allowed_as: Option<Code>,
    /// The environment that it would have deployed to. None if it may be any.
    pub environment: Option<String>,
    /// What to call it, if it is a chart or a base that is not in the repository.
    pub remote: Option<String>,
    /// For a GitOps object, what it deploys from this tree and with which values.
    pub paths: PathPatterns,
    /// Whether it is a template of GitOps objects that names no fixed folder. The known Applications may have been
    /// generated from it, so the files that they build count as planned.
    pub is_generic_template: bool,
}

/// How to tell whether the change affects something unplanned. A fingerprint is text that describes it, such as its
/// manifest, and is compared between the base and the head.
#[derive(Clone, PartialEq)]
pub(crate) enum Change {
    /// One of its inputs has changed.
    Inputs,
    /// One of its inputs has changed, or nothing on the other side has this fingerprint.
    InputsOr(String),
    /// Nothing on the other side has this fingerprint. Its inputs also hold unrelated content, so they do not count.
    Fingerprint(String),
    /// The two sides have been compared already.
    Known(bool),
}

/// When it gets a diagnostic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Report {
    Always,
    /// Always, and never as a warning.
    AsANote,
    /// It is reported and listed only if the change affects it.
    IfChanged,
    /// Only if no other item is reported for the same files, since that item would be the cause.
    IfAlone,
    /// An error already reports it.
    Never,
}

impl Unplanned {
    /// A whole file that has a sign of Knative. It counts as changed if the file has changed.
    pub(crate) fn new(file: &str, reason: impl Into<String>, remedy: impl Into<String>) -> Self {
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
            paths: PathPatterns::default(),
            is_generic_template: false,
        }
    }

    pub(crate) fn about_knative(mut self, is_about_knative: bool) -> Self {
        self.is_about_knative = is_about_knative;
        self
    }

    /// Makes it one object among others in its file, so that an edit of the file alone is no change to it.
    pub(crate) fn part(mut self, change: Change) -> Self {
        (self.change, self.is_part) = (change, true);
        self.with_inputs(Vec::new())
    }

    pub(crate) fn with_inputs(self, inputs: Vec<String>) -> Self {
        Self { inputs, ..self }
    }

    pub(crate) fn changed(mut self, is_changed: bool) -> Self {
        self.change = Change::Known(is_changed);
        self
    }

    pub(crate) fn report(self, report: Report) -> Self {
        Self { report, ..self }
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.place = Some(place.unquoted());
        self
    }

    pub(crate) fn has_input(&self, file: &str) -> bool {
        self.inputs.iter().any(|input| path::is_within(file, input))
    }

    /// The `changed` paths that are among its files or inputs.
    pub(crate) fn among<'a>(&self, changed: &'a BTreeSet<String>) -> BTreeSet<&'a str> {
        let all = self.files.iter().chain(&self.inputs);
        all.flat_map(|it| path::overlapping(changed, it)).collect()
    }

    pub(crate) fn fingerprint(&self) -> Option<&str> {
        match &self.change {
            Change::InputsOr(fingerprint) | Change::Fingerprint(fingerprint) => Some(fingerprint),
            _ => None,
        }
    }

    /// `is_new` says whether the other side lacks its fingerprint.
    pub(crate) fn is_changed(&self, changed: &BTreeSet<String>, is_new: bool) -> bool {
        let has_changed = |input: &String| !path::overlapping(changed, input).is_empty();
        match &self.change {
            Change::Inputs => self.inputs.iter().any(has_changed),
            Change::InputsOr(_) => is_new || self.inputs.iter().any(has_changed),
            Change::Fingerprint(_) => is_new,
            Change::Known(is_changed) => *is_changed,
        }
    }
}

/// "a, b, c and 4 more".
pub(crate) fn some_of(names: &BTreeSet<impl AsRef<str>>) -> String {
    crate::diagnostic::some_of(&Vec::from_iter(names), MAX_NAMES)
}
