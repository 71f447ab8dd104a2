//! The ledger: all that is not planned, and why.
//!
//! A file can leave the plan only as an `Omission`, which cannot be made without a reason and a remedy. Discovery ends
//! by writing one for each file about Knative that no unit has, so nothing leaves by being overlooked.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Code, Diagnostic, Unplanned};
use crate::input::Tree;
use crate::report::count;
use crate::source::Place;

/// A message names this many files, and counts the rest.
const MOST_NAMES: usize = 5;

#[derive(Clone)]
pub(super) struct Omission {
    /// What is not planned. There is at least one.
    files: Vec<String>,
    /// A whole clause, such as "it is for Cloud Run".
    reason: String,
    remedy: String,
    /// Whether there is a sign of Knative in it. If not, it is named, and makes no warning and no difference.
    is_about_knative: bool,
    /// It has changed if one of these files has.
    inputs: Vec<String>,
    /// It has also changed if the other side has no omission with this text.
    evidence: Option<String>,
    is_known_to_change: bool,
    /// Whether it is worth naming only when it has changed.
    is_quiet: bool,
    /// Whether it only follows from another omission of the same files, if there is one that has changed.
    is_sequel: bool,
    /// Whether the rest of `files` is planned.
    is_part: bool,
    place: Option<Place>,
    /// `--allow` with this code silences it too.
    also_allowed_as: Option<Code>,
    /// The environment that it would have deployed to. None if it may be any.
    #[allow(dead_code)]
    pub environment: Option<String>,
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
            evidence: None,
            is_known_to_change: false,
            is_quiet: false,
            is_sequel: false,
            is_part: false,
            place: None,
            also_allowed_as: None,
            environment: None,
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
            evidence: Some(evidence),
            inputs,
            is_part: true,
            ..self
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

    pub fn only_if_changed(self) -> Self {
        Self {
            is_quiet: true,
            ..self
        }
    }

    pub fn sequel(self) -> Self {
        Self {
            is_sequel: true,
            ..self
        }
    }

    /// For where both sides have been compared already.
    pub fn changed(self, is_changed: bool) -> Self {
        Self {
            is_known_to_change: is_changed,
            inputs: Vec::new(),
            evidence: None,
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

    pub fn also_allowed_as(self, code: Code) -> Self {
        Self {
            also_allowed_as: Some(code),
            ..self
        }
    }
}

/// The omissions of one side.
#[derive(Clone, Default)]
pub(super) struct Ledger {
    omissions: Vec<Omission>,
}

impl Ledger {
    pub fn leave_out(&mut self, omission: Omission) {
        self.omissions.push(omission);
    }

    pub fn leave_all_out(&mut self, omissions: impl IntoIterator<Item = Omission>) {
        self.omissions.extend(omissions);
    }

    /// The files that are left out whole.
    pub fn files(&self) -> BTreeSet<&str> {
        let whole = self
            .omissions
            .iter()
            .filter(|it| !it.is_part && it.is_about_knative && !it.is_quiet);
        whole
            .flat_map(|omission| &omission.files)
            .map(String::as_str)
            .collect()
    }

    /// Whether a change to this file is one to something that is left out.
    pub fn has_input(&self, file: &str) -> bool {
        let mut inputs = self.omissions.iter().flat_map(|it| &it.inputs);
        inputs.any(|input| input == file)
    }

    fn evidence(&self) -> BTreeSet<&str> {
        self.omissions
            .iter()
            .filter_map(|it| it.evidence.as_deref())
            .collect()
    }
}

/// The ledgers of a run, closed: each omission with whether it is a part of the change.
#[derive(Default)]
pub(super) struct Account {
    lines: Vec<Line>,
}

struct Line {
    omission: Omission,
    /// As messages call them.
    names: Vec<String>,
    /// None if there is no base.
    is_changed: Option<bool>,
    /// Whether one of its own files differs, and not only something that it needs.
    is_edited: bool,
    is_silenced: bool,
}

impl Account {
    /// `base` is the other side's ledger and tree, and `planned` are the files that the head plans.
    pub fn add(
        &mut self,
        head: (&Ledger, &Tree),
        base: Option<(&Ledger, &Tree)>,
        planned: &BTreeSet<String>,
        allowed: &[Code],
    ) {
        let (ledger, tree) = head;
        let mut add_line = |omission: &Omission, is_changed: Option<bool>| {
            if omission.is_quiet && is_changed != Some(true) {
                return;
            }
            let differs =
                |file: &String| base.is_some_and(|(_, it)| it.version(file) != tree.version(file));
            let codes = [Some(Code::NotPlanned), omission.also_allowed_as];
            self.lines.push(Line {
                names: omission
                    .files
                    .iter()
                    .map(|file| tree.checkout.way_to(file))
                    .collect(),
                is_silenced: codes.iter().flatten().any(|code| allowed.contains(code)),
                is_edited: is_changed == Some(true) && omission.files.iter().any(differs),
                omission: omission.clone(),
                is_changed,
            });
        };
        let Some((base_ledger, base_tree)) = base else {
            for omission in &ledger.omissions {
                add_line(omission, None);
            }
            return;
        };
        let is_changed = |omission: &Omission, other_side: &BTreeSet<&str>| {
            let differs = |file: &String| base_tree.version(file) != tree.version(file);
            omission.is_known_to_change
                || omission.inputs.iter().any(differs)
                || omission
                    .evidence
                    .as_ref()
                    .is_some_and(|it| !other_side.contains(it.as_str()))
        };
        let base_evidence = base_ledger.evidence();
        let mut told = BTreeSet::new();
        for omission in &ledger.omissions {
            let is_changed = is_changed(omission, &base_evidence);
            if is_changed {
                told.insert((&omission.files, omission.is_about_knative));
            }
            add_line(omission, Some(is_changed));
        }
        // What the change removes was not planned either, so nobody has seen what goes with it.
        let head_evidence = ledger.evidence();
        for omission in &base_ledger.omissions {
            let is_planned_now = omission.evidence.is_none()
                && !omission.is_known_to_change
                && omission
                    .files
                    .iter()
                    .all(|file| planned.contains(file.as_str()));
            let is_told = told.contains(&(&omission.files, omission.is_about_knative));
            if !is_planned_now && !is_told && is_changed(omission, &head_evidence) {
                let removed = Omission {
                    reason: format!("{}, as it was at the base", omission.reason),
                    place: None,
                    ..omission.clone()
                };
                add_line(&removed, Some(true));
            }
        }
    }

    /// A row for each file and reason, sorted.
    pub fn unplanned(&self) -> Vec<Unplanned> {
        let mut rows: BTreeMap<(&str, &str), Unplanned> = BTreeMap::new();
        for line in &self.lines {
            for name in &line.names {
                let reason = &line.omission.reason;
                let row = rows.entry((name, reason)).or_insert_with(|| Unplanned {
                    file: name.clone(),
                    reason: reason.clone(),
                    changed: false,
                    is_about_knative: false,
                });
                row.changed |= line.is_changed == Some(true);
                row.is_about_knative |= line.omission.is_about_knative;
            }
        }
        rows.into_values().collect()
    }

    /// One for each reason. What a change leaves alone is only counted, in the summary.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let mut by_reason: BTreeMap<&str, Vec<&Line>> = BTreeMap::new();
        let mut without_sign = BTreeSet::new();
        let is_warned_of =
            |line: &&Line| line.omission.is_about_knative && line.is_changed == Some(true);
        let warned_of: BTreeSet<_> = self
            .lines
            .iter()
            .filter(is_warned_of)
            .map(|line| &line.names)
            .collect();
        let causes = self.lines.iter().filter(is_warned_of);
        let causes = causes.filter(|line| !line.omission.is_sequel && !line.is_silenced);
        let explained: BTreeSet<_> = causes.map(|line| &line.names).collect();
        for line in self.lines.iter().filter(|line| !line.is_silenced) {
            if line.omission.is_sequel && explained.contains(&line.names) {
                continue;
            }
            if !line.omission.is_about_knative && warned_of.contains(&line.names) {
                continue;
            }
            match (line.omission.is_about_knative, line.is_changed) {
                (true, None) | (_, Some(true)) => by_reason
                    .entry(&line.omission.reason)
                    .or_default()
                    .push(line),
                (false, None) => without_sign.extend(&line.names),
                (_, Some(false)) => {}
            }
        }
        let mut diagnostics: Vec<_> = by_reason
            .values()
            .map(|lines| name_with_reason(lines))
            .collect();
        if !without_sign.is_empty() {
            let files = count(without_sign.len(), "file");
            let message = format!(
                "{files} with no sign of Knative cannot be looked at in full; `knplan list` says why"
            );
            diagnostics.push(Diagnostic::note(Code::NotPlanned, message));
        }
        diagnostics
    }
}

/// `lines` have the same reason.
fn name_with_reason(lines: &[&Line]) -> Diagnostic {
    let names: BTreeSet<&str> = lines
        .iter()
        .flat_map(|line| &line.names)
        .map(String::as_str)
        .collect();
    let omission = &lines[0].omission;
    let mut message = some_of(&names);
    if lines.iter().any(|line| line.is_edited) {
        message.push_str(" changed, and");
    } else if lines[0].is_changed.is_some() {
        message = format!("the change reaches {message}, which");
    }
    let each = if names.len() > 1 {
        ", each for this reason"
    } else {
        ""
    };
    let part = if omission.is_part { " in full" } else { "" };
    message.push_str(&format!(
        " {} not planned{part}{each}: {}",
        is_or_are(names.len()),
        omission.reason
    ));
    let mut diagnostic = if lines.iter().any(|line| line.omission.is_about_knative) {
        Diagnostic::warning(Code::NotPlanned, message)
    } else {
        Diagnostic::note(Code::NotPlanned, message)
    };
    diagnostic.place.clone_from(&omission.place);
    diagnostic.file = names.first().map(ToString::to_string);
    diagnostic.help(&omission.remedy)
}

/// "a, b, c and 4 more".
pub(super) fn some_of(names: &BTreeSet<&str>) -> String {
    let shown: Vec<&str> = names.iter().copied().take(MOST_NAMES).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        others => format!("{} and {others} more", shown.join(", ")),
    }
}

fn is_or_are(number: usize) -> &'static str {
    if number == 1 { "is" } else { "are" }
}
