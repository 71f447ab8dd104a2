//! What is not planned, and why. An `UnplannedItem` cannot be made without a reason and a remedy.

use std::collections::BTreeSet;

use crate::diagnostic::Code;
use crate::input::path;
use crate::source::Place;

/// A message names this many files, and counts the rest.
const MOST_NAMES: usize = 5;

#[derive(Clone)]
pub(super) struct UnplannedItem {
    /// What is not planned. There is at least one.
    pub files: Vec<String>,
    /// A whole clause, such as "it is for Cloud Run".
    pub reason: String,
    pub remedy: String,
    /// Whether it shows a sign of Knative. If not, it is listed, but causes no warning and does not count as a
    /// difference.
    is_about_knative: bool,
    /// The files and folders that it would have been built from.
    inputs: Vec<String>,
    change: Change,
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
}

/// How to tell whether the change affects an unplanned item. A fingerprint is text that describes the item, such as its
/// manifest, and is compared between the base and the head.
#[derive(Clone, PartialEq)]
enum Change {
    /// One of its inputs has changed.
    Inputs,
    /// One of its inputs has changed, or the other side has no unplanned item with this fingerprint.
    InputsOr(String),
    /// The other side has no unplanned item with this fingerprint. Its inputs also hold unrelated content, so they do not
    /// count.
    Fingerprint(String),
    Known(bool),
}

/// When it gets a diagnostic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Report {
    Always,
    /// Always, and never as a warning.
    AsANote,
    /// It is reported and listed only if the change affects it.
    IfChanged,
    /// Only if no other unplanned item of the same files is reported, since this one follows from the other.
    IfAlone,
    /// An error already reports it.
    Never,
}

impl UnplannedItem {
    /// An unplanned item of a whole file that has a sign of Knative. It counts as changed if the file has changed.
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
        }
    }

    pub(crate) fn about_knative(mut self, is_about_knative: bool) -> Self {
        self.is_about_knative = is_about_knative;
        self
    }

    /// For one object among others in its file. It counts as changed if `fingerprint` or one of `inputs` has changed.
    pub(crate) fn with_fingerprint(self, fingerprint: String, inputs: Vec<String>) -> Self {
        Self {
            change: Change::InputsOr(fingerprint),
            inputs,
            is_part: true,
            ..self
        }
    }

    /// Like `with_fingerprint`, but an edit of `inputs` counts only if it changes `fingerprint`.
    pub(crate) fn with_only_fingerprint(self, fingerprint: String, inputs: Vec<String>) -> Self {
        Self {
            change: Change::Fingerprint(fingerprint),
            ..self.with_fingerprint(String::new(), inputs)
        }
    }

    /// Marks the whole file as not planned, after `with_fingerprint`.
    pub(crate) fn whole(mut self) -> Self {
        self.is_part = false;
        self
    }

    pub(crate) fn remedy(mut self, remedy: &str) -> Self {
        self.remedy = remedy.to_owned();
        self
    }

    pub(crate) fn with_inputs(self, inputs: Vec<String>) -> Self {
        Self { inputs, ..self }
    }

    /// For callers that have already compared the two sides.
    pub(crate) fn changed(mut self, is_changed: bool) -> Self {
        self.change = Change::Known(is_changed);
        self
    }

    pub(crate) fn only_if_changed(mut self) -> Self {
        self.report = Report::IfChanged;
        self
    }

    pub(crate) fn only_if_alone(mut self) -> Self {
        self.report = Report::IfAlone;
        self
    }

    pub(crate) fn never_a_warning(mut self) -> Self {
        self.report = Report::AsANote;
        self
    }

    pub(crate) fn already_reported(mut self) -> Self {
        self.report = Report::Never;
        self
    }

    /// Lists these files instead of the original one, unless `files` is empty.
    pub(crate) fn listed_as(self, files: Vec<String>) -> Self {
        if files.is_empty() {
            self
        } else {
            Self { files, ..self }
        }
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.place = Some(place.unquoted());
        self
    }

    pub(crate) fn in_environment(mut self, environment: Option<String>) -> Self {
        self.environment = environment;
        self
    }

    pub(crate) fn of_remote(mut self, name: &str) -> Self {
        self.remote = Some(name.to_owned());
        self
    }

    pub(crate) fn also_allowed_as(mut self, code: Code) -> Self {
        self.also_allowed_as = Some(code);
        self
    }

    pub(crate) fn is_about_knative(&self) -> bool {
        self.is_about_knative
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

    /// Whether none of `others` describes the same thing.
    pub(crate) fn differs_from_all(&self, others: &[Self]) -> bool {
        others.iter().all(|other| other.change != self.change)
    }

    /// `is_new` says whether the other side lacks its fingerprint.
    pub(crate) fn is_changed(&self, changed: &BTreeSet<String>, is_new: bool) -> bool {
        let has_changed_input = || {
            self.inputs
                .iter()
                .any(|it| !path::overlapping(changed, it).is_empty())
        };
        match &self.change {
            Change::Inputs => has_changed_input(),
            Change::InputsOr(_) => is_new || has_changed_input(),
            Change::Fingerprint(_) => is_new,
            Change::Known(is_changed) => *is_changed,
        }
    }
}

/// The unplanned items of one side.
#[derive(Clone, Default)]
pub(super) struct UnplannedList(Vec<UnplannedItem>);

impl UnplannedList {
    pub(crate) fn record(&mut self, unplanned_item: UnplannedItem) {
        self.0.push(unplanned_item);
    }

    pub(crate) fn record_all(&mut self, unplanned_items: impl IntoIterator<Item = UnplannedItem>) {
        self.0.extend(unplanned_items);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &UnplannedItem> {
        self.0.iter()
    }

    pub(crate) fn take_if(
        &mut self,
        is_taken: impl Fn(&UnplannedItem) -> bool,
    ) -> Vec<UnplannedItem> {
        self.0.extract_if(.., |it| is_taken(it)).collect()
    }

    /// The files of which nothing is planned.
    pub(crate) fn files(&self) -> BTreeSet<&str> {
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
