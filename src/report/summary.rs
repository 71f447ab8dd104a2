//! The one line that sums a run up. It says "No changes" or "no problems" only of the whole of what was asked.

use std::collections::BTreeSet;

use super::diagnostics::{tally, tally_of};
use super::words::{count, totals};
use crate::diagnostic::{
    Code, Diagnostic, Fault, Severity, Unplanned, UnplannedCount, all_of, faults,
};
use crate::diff::{Outcome, Review};
use crate::plan::{Baseline, Plan};

const GUESSED_NUMBERS: &str = "Revision numbers are a guess, since only the cluster knows them.";

/// The summary of `diff`. `label` introduces what would change, if anything would.
pub(super) fn of_diff(outcome: &Outcome, label: &str) -> String {
    let unplanned = changed_unplanned(outcome);
    match (differences(&outcome.reviews), unplanned) {
        (Some(differences), Some(unplanned)) => format!("{label}{differences}. {unplanned}"),
        (Some(differences), None) => format!("{label}{differences}."),
        (None, Some(unplanned)) if outcome.has_errors() => {
            format!("{unplanned} Nothing differs in the rest that the cluster would accept.")
        }
        (None, Some(unplanned)) => format!("{unplanned} Nothing differs in the rest."),
        (None, None) => no_changes(outcome).into(),
    }
}

/// "1 changed file is not planned."
pub(super) fn changed_unplanned(outcome: &Outcome) -> Option<String> {
    match outcome.changed_unplanned() {
        0 => None,
        1 => Some("1 changed file is not planned.".into()),
        number => Some(format!("{number} changed files are not planned.")),
    }
}

/// What to keep in mind when reading the summary of `diff`.
pub(super) fn footnotes(outcome: &Outcome) -> Vec<String> {
    let mut footnotes = Vec::new();
    let rest: Vec<String> = left_out(outcome.untouched_diagnostics(), "see `knplan check`")
        .into_iter()
        .chain(unchanged_unplanned(outcome))
        .collect();
    if !rest.is_empty() {
        footnotes.push(rest.join(" "));
    }
    if outcome.reviews.iter().any(Review::guesses_numbers) {
        footnotes.push(GUESSED_NUMBERS.into());
    }
    footnotes
}

/// The line that counts the diagnostics which the base has too. `remedy` says how to see them.
pub(crate) fn left_out<'a>(
    diagnostics: impl IntoIterator<Item = &'a Diagnostic>,
    remedy: &str,
) -> Option<String> {
    let (errors, advice): (Vec<_>, Vec<_>) = faults(diagnostics)
        .into_iter()
        .partition(|fault| fault.first.is_softened);
    let mut numbers = tally_of(&advice, &[Severity::Warning, Severity::Note]);
    if !errors.is_empty() {
        numbers.insert(0, count(errors.iter().map(Fault::number).sum(), "error"));
    }
    if numbers.is_empty() {
        return None;
    }
    let numbers = all_of(&numbers);
    Some(format!(
        "Left out: {numbers} that the base has too; {remedy}."
    ))
}

fn unchanged_unplanned(outcome: &Outcome) -> Option<String> {
    let changed = outcome.changed_unplanned();
    let others = Unplanned::count(&outcome.unplanned).all - changed;
    if others == 0 {
        return None;
    }
    let files = count(others, if changed > 0 { "more file" } else { "file" });
    let verb = if others == 1 { "is" } else { "are" };
    Some(format!(
        "{files} {verb} not planned; `knplan list` says why."
    ))
}

fn no_changes(outcome: &Outcome) -> &'static str {
    let is_failed_build = |diagnostic: &Diagnostic| diagnostic.code == Code::BuildFailed;
    if outcome.has_errors() {
        "No changes that the cluster would accept."
    } else if outcome.diagnostics.iter().any(is_failed_build) {
        "No changes in what could be built."
    } else if outcome.endangers_services() {
        "No Knative object changes, but a Service is at risk: read the warnings."
    } else {
        "No changes."
    }
}

/// None if nothing that is planned differs.
fn differences(reviews: &[Review]) -> Option<String> {
    if !reviews.iter().any(Review::differs) {
        return None;
    }
    let changes: Vec<_> = reviews.iter().flat_map(Review::changes).collect();
    if changes.is_empty() {
        if reviews.iter().any(|review| !review.sections.is_empty()) {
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
    // A plain comparison of children knows nothing of Revisions.
    let knows_revisions = reviews
        .iter()
        .any(|review| review.baseline != Baseline::Nothing);
    Some(
        match reviews.iter().flat_map(Review::new_revisions).count() {
            0 if knows_revisions => format!("no new revision; {totals}"),
            0 => totals,
            number => format!("{}; {totals}", count(number, "new revision")),
        },
    )
}

/// The summary of `check`.
pub(crate) fn of_check(
    plans: &[Plan],
    diagnostics: &[Diagnostic],
    unplanned: &[Unplanned],
    has_base: bool,
) -> String {
    let mut problems = tally(diagnostics);
    let unplanned = Unplanned::count(unplanned);
    if unplanned.all > 0 {
        problems.push(not_planned(&unplanned));
    }
    let sources: usize = plans.iter().map(|plan| plan.sources.len()).sum();
    if sources == 0 && problems.is_empty() {
        if has_base {
            return "The change touches no Knative object.\n".into();
        }
        return "Found no Knative objects to check.\n".into();
    }
    if problems.is_empty() {
        problems.push("no problems".into());
    }

    let mut summary = format!("Checked {}", count(sources, "object"));
    if plans.len() > 1 {
        summary += &format!(" in {}", count(plans.len(), "environment"));
    }
    if !plans.is_empty() {
        let releases: BTreeSet<&str> = plans
            .iter()
            .map(|plan| plan.settings.release.name)
            .collect();
        summary += &format!(
            " against Knative {}",
            Vec::from_iter(releases).join(" and ")
        );
        if plans
            .iter()
            .all(|plan| plan.settings.config_maps.is_empty())
        {
            summary += " with default settings";
        } else if plans.iter().all(|plan| plan.settings.is_release_assumed) {
            summary += " (assumed)";
        }
    }
    format!("{summary}: {}.\n", problems.join(", "))
}

/// "3 files not planned (1 changed)".
fn not_planned(unplanned: &UnplannedCount) -> String {
    let changed = unplanned.changed;
    let files = count(unplanned.all, "file");
    if changed == 0 {
        format!("{files} not planned")
    } else if changed == unplanned.all {
        format!("{} not planned", count(changed, "changed file"))
    } else {
        format!("{files} not planned ({changed} changed)")
    }
}
