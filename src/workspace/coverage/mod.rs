//! The account of every changed file. It starts from git's list, so that nothing passes by being overlooked.

mod messages;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use super::compare::Compared;
use super::ledger::{Omission, Report};
use super::options::Choices;
use super::side::{Side, Sides};
use super::unused;
use crate::diagnostic::{Code, Diagnostic, Unplanned};
use crate::diff::{Coverage, FileUsage};
use messages::Line;
use usage::Usage;

/// Over all the environments of a run. Files have the names that messages give them.
#[derive(Default)]
pub(super) struct Account {
    /// None if there is no base.
    changed: Option<Vec<String>>,
    in_scope: BTreeSet<String>,
    planned: BTreeSet<String>,
    lines: Vec<Line>,
}

impl Account {
    /// Returns notes on what the change does not reach.
    pub fn add(
        &mut self,
        sides: &Sides,
        compared: &Compared,
        choices: &Choices,
    ) -> Vec<Diagnostic> {
        let head = &sides.head;
        let name = |file: &str| head.files.way_to(file);
        let mut add_line = |omission: Omission, changed: Option<BTreeSet<&str>>, has_base: bool| {
            let codes = [Some(Code::NotPlanned), omission.also_allowed_as];
            if changed.is_some() || omission.report != Report::IfChanged {
                self.lines.push(Line {
                    names: omission.files.iter().map(|file| name(file)).collect(),
                    is_changed: has_base.then_some(changed.is_some()),
                    changed_files: changed.into_iter().flatten().map(name).collect(),
                    is_allowed: codes
                        .iter()
                        .flatten()
                        .any(|code| choices.allow.contains(code)),
                    omission,
                });
            }
        };
        let Some(base) = &sides.base else {
            head.discovery
                .ledger
                .iter()
                .for_each(|it| add_line(it.clone(), None, false));
            return Vec::new();
        };
        let usage = Usage::of(base, sides, compared, choices);
        let changed = &usage.in_scope;
        let mut explained = BTreeSet::new();
        for (omission, is_changed) in omissions(base, head, &usage) {
            let files = is_changed.then(|| causes(&omission, compared, changed));
            if omission.is_about_knative() {
                explained.extend(files.iter().flatten().copied());
            }
            add_line(omission, files, true);
        }
        for file in changed
            .iter()
            .filter(|file| !explained.contains(file.as_str()))
        {
            if let Some(omission) = unused_with_a_sign(file, [base, head], &usage) {
                add_line(omission, Some(BTreeSet::from([file.as_str()])), true);
            }
        }
        self.changed = Some(
            sides
                .changed_paths()
                .iter()
                .map(|file| name(file))
                .collect(),
        );
        self.in_scope.extend(changed.iter().map(|file| name(file)));
        self.planned
            .extend(usage.used.iter().flatten().map(|file| name(file)));
        Vec::from_iter(usage.held_back_note(head))
    }

    pub fn coverage(&self) -> Coverage {
        let mut rows: BTreeMap<(&String, &String), Unplanned> = BTreeMap::new();
        for line in &self.lines {
            let (reason, is_about_knative) =
                (&line.omission.reason, line.omission.is_about_knative());
            let inputs = line.changed_files.iter().filter(|_| is_about_knative);
            for file in line.names.iter().chain(inputs) {
                let row = rows.entry((file, reason)).or_insert_with(|| Unplanned {
                    file: file.clone(),
                    reason: reason.clone(),
                    changed: false,
                    is_about_knative: false,
                });
                row.changed |= line.is_changed == Some(true);
                row.is_about_knative |= is_about_knative;
            }
        }
        let usage = FileUsage {
            in_scope: self.in_scope.clone(),
            planned: self.planned.clone(),
            unplanned: rows.into_values().collect(),
        };
        Coverage::of(self.changed.clone(), usage)
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        messages::diagnostics(&self.lines)
    }
}

/// All of the head's, each with whether the change reaches it, and those of the base that the change removes.
fn omissions(base: &Side, head: &Side, usage: &Usage) -> Vec<(Omission, bool)> {
    let [earlier, later] = [base, head].map(|side| &side.discovery.ledger);
    let [base_evidence, head_evidence] =
        [earlier, later].map(|it| BTreeSet::from_iter(it.iter().filter_map(Omission::evidence)));
    let with_change = |it: &Omission| (it.clone(), it.is_changed(&usage.in_scope, &base_evidence));
    let mut all: Vec<(Omission, bool)> = later.iter().map(with_change).collect();
    let changed = all.iter().filter(|(_, is_changed)| *is_changed);
    let told: BTreeSet<_> = changed
        .map(|(it, _)| (it.files.clone(), it.is_about_knative()))
        .collect();
    // What the change removes was not planned either, so nobody has seen what goes with it.
    for omission in earlier
        .iter()
        .filter(|it| it.is_changed(&usage.in_scope, &head_evidence))
    {
        let is_planned_now = omission.evidence().is_none()
            && omission
                .files
                .iter()
                .all(|it| usage.is_planned_now(head, it));
        if !is_planned_now && !told.contains(&(omission.files.clone(), omission.is_about_knative()))
        {
            let mut removed = omission.clone();
            removed.reason.push_str(", as it was at the base");
            removed.place = None;
            all.push((removed, true));
        }
    }
    all
}

/// The changed files through which the change reaches an omission. If it has none itself, as an Application that a
/// chart makes has not, they are those of the unit that made it.
fn causes<'a>(
    omission: &Omission,
    compared: &Compared,
    changed: &'a BTreeSet<String>,
) -> BTreeSet<&'a str> {
    let own = omission.among(changed);
    if !own.is_empty() {
        return own;
    }
    let units = compared
        .pairs
        .iter()
        .filter(|pair| pair.is_changed)
        .flat_map(|pair| pair.units());
    let makers = units.filter(|it| {
        it.declared_in == omission.files[0] || it.inputs.files.contains_key(&omission.files[0])
    });
    let files = makers.flat_map(|unit| unit.inputs.files.keys().chain([&unit.declared_in]));
    files
        .filter_map(|file| changed.get(file))
        .map(String::as_str)
        .collect()
}

/// The last resort: a changed file that has a sign of Knative on a side where no build used it.
fn unused_with_a_sign(file: &str, sides: [&Side; 2], usage: &Usage) -> Option<Omission> {
    let [base, head] = sides;
    if usage.is_planned_now(head, file) {
        return None;
    }
    for (side, used) in [(head, &usage.used[1]), (base, &usage.used[0])] {
        if !used.contains(file) && unused::is_manifest_with_a_sign(&side.files, file) {
            return Some(unused::omission(&side.files, file));
        }
    }
    let is_used = usage.used.iter().any(|used| used.contains(file));
    (!is_used).then(|| unused::embedded_omission([&base.files, &head.files], file))?
}
