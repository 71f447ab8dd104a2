//! `knplan github-action`: the step of `action.yml` that reviews.

mod comment;
mod event;
mod gh;
mod inputs;
mod runner;

use std::path::Path;

use super::output::{Exit, Output, Stop};
use crate::diagnostic::{Code, Diagnostic};
use crate::diff::{Outcome, Review, Verdict};
use crate::input::{Checkout, program};
use crate::redact::Redacted;
use crate::report::{Detail, diagnostics, markdown, style, text};
use crate::workspace::Comparison;
use comment::Comment;
use event::Event;
use runner::variable;

/// GitHub allows a step's summary 1 MiB, and a character takes up to four bytes.
const LARGEST_SUMMARY: usize = 250_000;

/// What the step has to report.
struct Step {
    outcome: Redacted<Outcome>,
    detail: Detail,
    /// True if something has changed or may have. None if an error makes it unknown.
    has_changes: Option<bool>,
    exit: Exit,
}

pub(super) fn run(output: &mut Output) -> Result<Exit, Stop> {
    // Hide the token from kustomize, Helm and their subprocesses, which connect to any host that the manifests name.
    program::withhold(gh::TOKEN);
    let event = match variable("GITHUB_EVENT_PATH") {
        Some(file) => Event::read(Path::new(&file)),
        None => Event::default(),
    };
    if variable("GITHUB_EVENT_NAME").as_deref() == Some("pull_request_target")
        && inputs::flags().is_ok_and(|it| it.plan.is_trusted())
    {
        let message = "with `trust` under `pull_request_target`, a fork's files can run programs with this job's secrets";
        let help = "leave `trust` out, or run on `pull_request`";
        output.print(&warning(Code::InvalidOptions, message, help))?;
    }
    let checkout = Checkout::new(false);
    let step = review(&event, &checkout).unwrap_or_else(Step::failed);

    // GitHub expects paths relative to the repository root, wherever the step runs.
    let is_in_subfolder = !checkout.working_folder().is_empty();
    let path_of = |file: &str| is_in_subfolder.then(|| checkout.path_of(Path::new(file)));
    let found = step
        .outcome
        .map(|it| diagnostics::with_paths(&it.diagnostics, path_of));
    output.print(&diagnostics::github(&found))?;
    output.print(&diagnostics::github_gate(&step.outcome))?;
    output.print(&runner::verbatim(&step.log(output.colour)))?;
    runner::append("GITHUB_STEP_SUMMARY", &step.markdown(LARGEST_SUMMARY))?;
    // A pull request from a fork has a read-only token, which must not fail the step.
    if let Err(why) = comment(&event, &step) {
        let message = format!("cannot comment on the pull request: {why}");
        let help = "give the job `pull-requests: write`. The review is in the job's summary";
        output.print(&warning(Code::Unwritable, &message, help))?;
    }
    // Later steps skip their work on `false`, so a failed run must not write it.
    if let Some(has_changes) = step.has_changes {
        runner::append("GITHUB_OUTPUT", &format!("changed={has_changes}\n"))?;
    }
    let mut risks = Vec::from_iter(step.outcome.risks.iter().map(|risk| risk.kind.name()));
    risks.dedup();
    if step.exit != Exit::CannotRun {
        runner::append("GITHUB_OUTPUT", &format!("risks={}\n", risks.join(",")))?;
    }
    Ok(step.exit)
}

/// A warning about the step itself, as an annotation.
fn warning(code: Code, message: &str, help: &str) -> String {
    let warning = Diagnostic::warning(code, message).help(help);
    diagnostics::github(&Redacted::new(vec![warning]))
}

impl Step {
    fn failed(errors: Vec<Diagnostic>) -> Self {
        Self {
            outcome: Redacted::new(Outcome::failed(errors)),
            detail: Detail::default(),
            has_changes: None,
            exit: Exit::CannotRun,
        }
    }

    /// The log has every diagnostic with its location, since GitHub limits the number of annotations and the size of a
    /// comment.
    fn log(&self, colour: bool) -> String {
        let found = self.outcome.map(|it| it.diagnostics.clone());
        let mut log = diagnostics::text(&found, diagnostics::Form::Log, colour);
        if !matches!(self.outcome.verdict(), Verdict::Failed) {
            log += &style::render(&text::lines(&self.outcome, self.detail), colour);
        }
        log
    }

    fn markdown(&self, max_size: usize) -> String {
        markdown::document(&self.outcome, self.detail, max_size)
    }
}

fn review(event: &Event, checkout: &Checkout) -> Result<Step, Vec<Diagnostic>> {
    inputs::wants_comment()?;
    let mut flags = inputs::flags()?;
    let mut has_lost_base = false;
    if flags.plan.live.is_none() && flags.base.base.is_none() {
        flags.base.base = event.base(checkout);
        has_lost_base = event.has_lost_its_base(checkout);
        if let Some(failure) = checkout.failure() {
            return Err(vec![failure.clone()]);
        }
    }
    let comparison = Comparison::Needed("the input `base`, since this event has none");
    let plans = flags
        .plan
        .gated_plans(&flags.base, &flags.gate, comparison)?;
    let mut outcome = plans.outcome(&flags.ignore, &Review::of);
    if has_lost_base {
        outcome.diagnostics.push(lost_base_warning());
    }

    let exit = Exit::of_gate(&outcome, flags.deny_warnings);
    let has_changes = match outcome.verdict().has_changes() {
        _ if has_lost_base => Some(true),
        Some(false) if exit == Exit::Refused => None,
        known => known,
    };
    super::leak(plans);
    Ok(Step {
        has_changes,
        outcome: Redacted::new(outcome),
        detail: flags.detail,
        exit,
    })
}

fn lost_base_warning() -> Diagnostic {
    let message = "this push made or rewrote the default branch, so there is no earlier commit to compare with, and anything may have changed";
    Diagnostic::warning(Code::Skipped, message).help("run `knplan check`, or pass the input `base`")
}

fn comment(event: &Event, step: &Step) -> Result<(), String> {
    if !inputs::wants_comment().unwrap_or(false) {
        return Ok(());
    }
    let (Some(repository), Some(number)) = (variable("GITHUB_REPOSITORY"), event.pull_request())
    else {
        return Ok(());
    };
    let key = variable("KNPLAN_COMMENT_KEY").unwrap_or_default();
    let comment = Comment::new(&repository, number, &key);
    let text = step.markdown(markdown::DEFAULT_MAX_SIZE.saturating_sub(comment.overhead()));
    comment.publish(&text, step.has_changes != Some(false))
}
