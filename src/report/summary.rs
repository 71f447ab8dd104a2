//! The summary line of a run. "No changes" and "no problems" each require a `FullCoverage`.

use std::collections::BTreeSet;

use super::diagnostics::tally;
use super::words::{count, totals};
use crate::diagnostic::{
    Diagnostic, DiagnosticGroup, Severity, all_of, escape_invisible, group_by_line, some_of,
};
use crate::diff::{Coverage, FileState, FullCoverage, Outcome, Review, Verdict};
use crate::plan::{Baseline, Plan};

const MAX_NAMES: usize = 3;

/// The last line of `diff`, which counts objects.
pub(super) fn of_diff(outcome: &Outcome) -> String {
    let differences = differences(outcome).map(|it| format!("Plan: {it}."));
    let mut sentences = Vec::from_iter(differences.clone());
    // If something differs, the headline already counts the unplanned files.
    sentences.extend(changed_unplanned(outcome).filter(|_| differences.is_none()));
    let rest = match outcome.verdict() {
        Verdict::Failed => "could not plan.",
        Verdict::Refused { .. } if differences.is_none() => {
            "Nothing differs that the cluster would accept."
        }
        Verdict::Blocked if sentences.is_empty() => "The change is blocked.",
        Verdict::Refused { .. } | Verdict::Blocked | Verdict::Differs => {
            return sentences.join(" ");
        }
        Verdict::Incomplete => "Nothing differs in what was planned.",
        Verdict::NoChanges(_) if outcome.endangers_services() => {
            "No Knative Serving object changes, but a Service is at risk: read the warnings."
        }
        Verdict::NoChanges(_) => "No changes.",
    };
    sentences.push(rest.into());
    sentences.join(" ")
}

/// "1 changed file is not planned."
pub(super) fn changed_unplanned(outcome: &Outcome) -> Option<String> {
    match outcome.coverage.as_ref()?.changed_unplanned() {
        0 => None,
        1 => Some("1 changed file is not planned.".into()),
        number => Some(format!("{number} changed files are not planned.")),
    }
}

/// Lists the changed files that no build used, after "No changes": a script may still deploy them. `show` formats a
/// name.
pub(super) fn unread(outcome: &Outcome, show: fn(&str) -> String) -> Option<String> {
    match outcome.verdict() {
        Verdict::NoChanges(coverage) => unread_files(coverage, show),
        _ => None,
    }
}

/// Names the unplanned files if they are the only finding, since stdout would otherwise not mention them.
pub(super) fn only_unplanned(outcome: &Outcome) -> Option<String> {
    let Verdict::Incomplete = outcome.verdict() else {
        return None;
    };
    let names = Vec::from_iter(outcome.coverage.as_ref()?.with_state(FileState::NotPlanned));
    (!names.is_empty()).then(|| format!("Not planned: {}.", some_of(&names, MAX_NAMES)))
}

fn unread_files(coverage: FullCoverage, show: fn(&str) -> String) -> Option<String> {
    let names: Vec<String> = coverage.unread().into_iter().map(show).collect();
    let listed = some_of(&names, MAX_NAMES);
    (!names.is_empty()).then(|| format!("Changed, and used by no build: {listed}."))
}

/// What to keep in mind when reading the summary of `diff`.
pub(super) fn footnote(outcome: &Outcome) -> Option<String> {
    let mut sentences = Vec::from_iter(left_out(
        outcome.inherited_diagnostics(),
        "see `knplan check`",
    ));
    sentences.extend(outcome.coverage.as_ref().and_then(unchanged_unplanned));
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

/// The line that counts the diagnostics which the base has too. `remedy` says how to see them.
fn left_out<'a>(
    diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
    remedy: &str,
) -> Option<String> {
    let (errors, advice): (Vec<_>, Vec<_>) = group_by_line(diagnostics)
        .into_iter()
        .partition(|group| group.first.is_downgraded);
    let mut numbers = tally(&advice, &[Severity::Warning, Severity::Note]);
    if !errors.is_empty() {
        numbers.insert(0, count(DiagnosticGroup::total(&errors), "error"));
    }
    if numbers.is_empty() {
        return None;
    }
    let numbers = all_of(&numbers);
    Some(format!(
        "Left out: {numbers} that the base has too; {remedy}."
    ))
}

fn unchanged_unplanned(coverage: &Coverage) -> Option<String> {
    let number = coverage.unchanged_unplanned();
    let noun = match coverage.full() {
        Some(_) => "file",
        None => "unchanged file",
    };
    let verb = if number == 1 { "is" } else { "are" };
    let files = count(number, noun);
    (number > 0).then(|| format!("{files} {verb} not planned; `knplan list` says why."))
}

/// None if nothing that is planned differs.
fn differences(outcome: &Outcome) -> Option<String> {
    if !outcome.differs() {
        return None;
    }
    let reviews = &outcome.reviews;
    let changes: Vec<_> = reviews.iter().flat_map(Review::changes).collect();
    if changes.is_empty() {
        if outcome.sections().next().is_some() {
            return Some("no object changes, but the number of pods does".into());
        }
        let all = reviews.iter().flat_map(|review| &review.settings);
        let settings = BTreeSet::from_iter(all.map(|it| (&it.config_map, &it.key))).len();
        return Some(format!(
            "{} to change, and no object",
            count(settings, "setting")
        ));
    }
    let totals = totals(changes);
    // Comparing only children, as `--against` does, cannot tell whether there is a new Revision.
    let knows_revisions = reviews
        .iter()
        .any(|review| review.baseline != Baseline::Nothing);
    let new_revisions = reviews.iter().flat_map(Review::new_revisions);
    Some(match new_revisions.count() {
        0 if knows_revisions => format!("no new revision; {totals}"),
        0 => totals,
        number => format!("{}; {totals}", count(number, "new revision")),
    })
}

/// The summary of `check`, which is empty if the run stopped. `inherited` are the diagnostics that the base has too,
/// and that are only counted.
pub(crate) fn of_check(plans: &[Plan], outcome: &Outcome, inherited: &[Diagnostic]) -> String {
    let Some(coverage) = &outcome.coverage else {
        return String::new();
    };
    // `ignore` can hide every change to a deleted object, but not the risk.
    let changes_something = |review: &Review| review.differs() || !review.risks.is_empty();
    let counted = left_out(inherited, "run it without --base");
    let groups = group_by_line(&outcome.diagnostics);
    let mut problems = tally(&groups, &[Severity::Error, Severity::Warning]);
    problems.extend(not_planned(coverage));
    let mut lines = Vec::new();
    match coverage.full().filter(|_| problems.is_empty()) {
        None => lines.push(checked(plans, &problems.join(", "))),
        Some(_) if plans.iter().any(|plan| !plan.parents.is_empty()) => {
            let new = if counted.is_some() { "new " } else { "" };
            lines.push(checked(plans, &format!("no {new}problems")));
        }
        Some(_) if coverage.files().is_none() => {
            lines.push("Found no Knative objects to check.".into());
        }
        Some(_) if outcome.reviews.iter().any(changes_something) => {
            lines.push(checked(plans, "no problems"));
            lines.push(
                "The change deletes objects or edits settings; `knplan diff` shows which.".into(),
            );
        }
        Some(full) => {
            lines.push("The change touches no Knative Serving object.".into());
            lines.extend(unread_files(full, |name| {
                escape_invisible(name).to_string()
            }));
        }
    }
    lines.extend(counted);
    lines.join("\n") + "\n"
}

fn checked(plans: &[Plan], result: &str) -> String {
    let parents: usize = plans.iter().map(|plan| plan.parents.len()).sum();
    let mut summary = format!("Checked {}", count(parents, "object"));
    if plans.len() > 1 {
        summary += &format!(" in {}", count(plans.len(), "environment"));
    }
    if !plans.is_empty() {
        let settings = || plans.iter().map(|plan| &plan.settings);
        let releases = BTreeSet::from_iter(settings().map(|it| it.release.name));
        let releases = Vec::from_iter(releases).join(" and ");
        summary += &format!(" against Knative {releases}");
        if settings().all(|it| it.config_maps.is_empty()) {
            summary += " with default settings";
        } else if settings().all(|it| it.is_release_assumed) {
            summary += " (assumed)";
        }
    }
    format!("{summary}: {result}.")
}

/// "3 files not planned (1 changed)".
fn not_planned(coverage: &Coverage) -> Option<String> {
    let files = match (coverage.changed_unplanned(), coverage.unchanged_unplanned()) {
        (0, 0) => return None,
        (0, others) => count(others, "file"),
        (changed, 0) => count(changed, "changed file"),
        (changed, others) => {
            let all = count(changed + others, "file");
            return Some(format!("{all} not planned ({changed} changed)"));
        }
    };
    Some(format!("{files} not planned"))
}
