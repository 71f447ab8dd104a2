//! `knplan check`. Its diagnostics are its result, so they go to stdout.

use std::{fs, io};

use super::output::{Exit, Output};
use super::planning::{BaseArgs, GateArgs, PlanArgs};
use crate::diagnostic::Diagnostic;
use crate::diff::{Coverage, Outcome, Review};
use crate::input::{Checkout, path};
use crate::redact::Redacted;
use crate::report::{diagnostics, gate, gitlab, json, sarif, summary};
use crate::workspace::Comparison;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan check                               Everything under this folder
  knplan check apps --config settings.yaml   With your cluster's feature flags and limits
  knplan check --base auto                   What this branch touches, checked as an update
  knplan check --env prod                    One environment
  knplan check -o sarif > knplan.sarif       For GitHub's code scanning
  helm template . | knplan check -")]
pub(super) struct Args {
    /// The output format
    #[arg(
        short,
        long,
        value_name = "FORMAT",
        default_value = "text",
        help_heading = "Output"
    )]
    output: Format,

    /// Exit with 3 if there are warnings
    #[arg(long, help_heading = "Output")]
    deny_warnings: bool,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    plan: PlanArgs,

    #[command(flatten)]
    base: BaseArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for GitHub's code scanning
    Sarif,
    /// A Code Quality report, for GitLab
    Gitlab,
}

pub(super) fn run(args: &Args, output: &mut Output) -> io::Result<Exit> {
    let plans = match args
        .plan
        .gated_plans(&args.base, &args.gate, Comparison::Optional)
    {
        Ok(plans) => plans,
        Err(errors) => {
            print(args, &Outcome::failed(errors), None, output)?;
            return Ok(Exit::CannotRun);
        }
    };
    let mut outcome = plans.outcome(&[], &Review::for_check);
    outcome.diagnostics.extend(plans.unused_allow_notes());
    // Diagnostics that the base has too are only counted, except in machine-readable formats and with --deny-warnings.
    let mut left_out = Vec::new();
    if matches!(args.output, Format::Text | Format::Github) && !args.deny_warnings {
        left_out.extend(outcome.untouched_diagnostics().cloned());
        outcome.diagnostics = outcome.touched_diagnostics();
    }
    let summary = outcome.coverage.as_ref().map(|coverage| {
        summary::of_check(&plans.all, &outcome.diagnostics, &left_out, coverage)
            + &gate::text(&outcome)
    });
    print(args, &outcome, summary.as_deref(), output)?;

    let is_denied = args.deny_warnings && outcome.has_warnings();
    Ok(match super::verdict(plans) {
        _ if is_denied => Exit::Refused,
        Exit::Fine if outcome.blocking_risks().next().is_some() => Exit::Blocked,
        exit => exit,
    })
}

/// `summary` is None if the run stopped before it had a plan.
fn print(
    args: &Args,
    outcome: &Outcome,
    summary: Option<&str>,
    output: &mut Output,
) -> io::Result<()> {
    let (all, coverage) = (&outcome.diagnostics, outcome.coverage.as_ref());
    let last_line = summary.unwrap_or_default();
    let redacted = || Redacted::new(all.clone());
    match args.output {
        Format::Text => output.print(
            &(diagnostics::text(&redacted(), diagnostics::Form::Usual, output.colour) + last_line),
        ),
        Format::Json => {
            output.eprint(&gate::text(outcome));
            json::write(&json::check(outcome), output)
        }
        Format::Github => {
            let all = redacted().map(|all| diagnostics::with_paths(all, path_in_repository()));
            let annotations = diagnostics::github(&all) + &diagnostics::github_gate(outcome);
            output.print(&(annotations + &diagnostics::without_log_markers(last_line)))
        }
        Format::Sarif => {
            log_summary(all, summary, output);
            let unplanned = coverage.map(Coverage::unplanned).unwrap_or_default();
            let all = redacted();
            let log = sarif::log(&all, unplanned, summary.is_some(), &path_in_repository());
            json::write(&log, output)
        }
        Format::Gitlab => {
            log_summary(all, summary, output);
            json::write(&gitlab::report(&redacted(), &path_in_repository()), output)
        }
    }
}

/// A SARIF or GitLab report goes to a file, and the job's log should still show the result.
fn log_summary(all: &[Diagnostic], summary: Option<&str>, output: &Output) {
    match summary {
        Some(summary) => output.eprint(summary),
        None => output.eprint_diagnostics(all),
    }
}

/// Diagnostics have paths relative to the working directory. GitHub and GitLab need them relative to the repository
/// root, with symlinks resolved.
fn path_in_repository() -> impl Fn(&str) -> Option<String> {
    let checkout = Checkout::new(false);
    move |name| {
        let path = checkout.path_of(&fs::canonicalize(name).ok()?);
        (!path.is_empty() && !path::is_outside(&path)).then_some(path)
    }
}
