//! `knplan github-action`: the step of `action.yml` that reviews.

mod comment;
mod event;
mod gh;
mod inputs;
mod runner;

use std::io;
use std::path::Path;

use super::output::{Exit, Output};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::diff::{Outcome, Review};
use crate::input::{Checkout, program};
use crate::report::{Detail, diagnostics, markdown, style, text};
use crate::workspace::Comparison;
use comment::Comment;
use event::Event;
use runner::variable;

/// GitHub allows a step's summary 1 MiB, and a character takes up to four bytes.
const LARGEST_SUMMARY: usize = 250_000;

struct Verdict {
    outcome: Outcome,
    detail: Detail,
    /// Also true where anything may have changed.
    has_changes: bool,
    exit: Exit,
}

pub(super) fn run(output: &mut Output) -> io::Result<Exit> {
    // kustomize, Helm and what they start talk to whichever hosts the manifests name.
    program::withhold(gh::TOKEN);
    let event = match variable("GITHUB_EVENT_PATH") {
        Some(file) => Event::read(Path::new(&file)),
        None => Event::default(),
    };
    let checkout = Checkout::new(false);
    let verdict = review(&event, &checkout).unwrap_or_else(Verdict::failed);

    output.print(&annotations(&verdict.outcome.diagnostics, &checkout))?;
    output.print(&runner::verbatim(&verdict.log(output.colour)))?;
    runner::append("GITHUB_STEP_SUMMARY", &verdict.markdown(LARGEST_SUMMARY))?;
    // A pull request from a fork has a token that cannot write, and that is no fault of the change.
    if let Err(why) = comment(&event, &verdict) {
        let message = format!("cannot comment on the pull request: {why}");
        let warning = Diagnostic::warning(Code::Unwritable, message)
            .help("give the job `pull-requests: write`. The review is in the job's summary");
        output.print(&diagnostics::github(&[warning]))?;
    }
    // Later steps skip their work on `false`, which a run that has failed cannot vouch for.
    if verdict.has_changes || verdict.exit == Exit::Fine {
        let line = format!("changed={}\n", verdict.has_changes);
        runner::append("GITHUB_OUTPUT", &line)?;
    }
    Ok(verdict.exit)
}

impl Verdict {
    fn failed(errors: Vec<Diagnostic>) -> Self {
        Self {
            outcome: Outcome::failed(errors),
            detail: Detail::default(),
            has_changes: false,
            exit: Exit::CannotRun,
        }
    }

    /// Every diagnostic with its place, since GitHub keeps few annotations and a comment has a limit.
    fn log(&self, colour: bool) -> String {
        let mut log = diagnostics::text(&self.outcome.diagnostics, colour);
        if !self.outcome.has_failed() {
            log += &style::render(&text::lines(&self.outcome, self.detail), colour);
        }
        log
    }

    fn markdown(&self, max_size: usize) -> String {
        markdown::document(&self.outcome, self.detail, max_size)
    }
}

fn review(event: &Event, checkout: &Checkout) -> Result<Verdict, Vec<Diagnostic>> {
    inputs::wants_comment().map_err(|error| vec![error])?;
    let mut flags = inputs::flags().map_err(|error| vec![error])?;
    let mut has_lost_base = false;
    if flags.plan.live.is_none() && flags.base.base.is_none() {
        flags.base.base = event.base(checkout);
        has_lost_base = event.has_lost_its_base(checkout);
        if let Some(failure) = checkout.failure() {
            return Err(vec![failure.clone()]);
        }
    }
    let comparison = Comparison::Needed("the input `base`, since this event has none");
    let plans = flags.plan.plans(&flags.base, comparison)?;
    let mut outcome = plans.outcome(&flags.ignore, Review::of);
    if has_lost_base {
        outcome.diagnostics.push(lost_base_warning());
    }
    let is_warning = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Warning;
    let exit = if flags.deny_warnings && outcome.diagnostics.iter().any(is_warning) {
        Exit::Refused
    } else {
        super::verdict(plans)
    };
    Ok(Verdict {
        has_changes: has_lost_base || outcome.differs(),
        outcome,
        detail: flags.detail,
        exit,
    })
}

fn lost_base_warning() -> Diagnostic {
    let message = "this push made or rewrote the default branch, so there is no earlier commit to compare with, and anything may have changed";
    Diagnostic::warning(Code::Skipped, message).help("run `knplan check`, or pass the input `base`")
}

fn comment(event: &Event, verdict: &Verdict) -> Result<(), String> {
    if !inputs::wants_comment().unwrap_or(false) {
        return Ok(());
    }
    let (Some(repository), Some(number)) = (variable("GITHUB_REPOSITORY"), event.pull_request())
    else {
        return Ok(());
    };
    let key = variable("KNPLAN_COMMENT_KEY").unwrap_or_default();
    let comment = Comment::new(&repository, number, &key);
    let text = verdict.markdown(markdown::DEFAULT_MAX_SIZE.saturating_sub(comment.overhead()));
    comment.publish(&text, verdict.has_changes || verdict.exit != Exit::Fine)
}

/// GitHub counts a file's path from the top of the repository, wherever the step runs.
fn annotations(found: &[Diagnostic], checkout: &Checkout) -> String {
    let mut moved = found.to_vec();
    if !checkout.working_folder().is_empty() {
        for diagnostic in &mut moved {
            if let Some(place) = &mut diagnostic.place {
                *place = place.in_file(&checkout.path_of(Path::new(place.file())));
            }
        }
    }
    diagnostics::github(&moved)
}
