//! `knplan check`. Its diagnostics are its result, so they go to stdout.

use std::{fs, io};

use super::output::{Exit, FormatArgs, Output, Stop};
use super::planning::{BaseArgs, GateArgs, PlanArgs};
use crate::diff::{Outcome, Review, Verdict};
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
    #[command(flatten)]
    output: FormatArgs<Format>,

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

pub(super) fn run(args: &Args, output: &mut Output) -> Result<Exit, Stop> {
    let plans = match args
        .plan
        .gated_plans(&args.base, &args.gate, Comparison::Optional)
    {
        Ok(plans) => plans,
        Err(errors) => {
            print(args.output.format, &Outcome::failed(errors), "", output)?;
            return Ok(Exit::CannotRun);
        }
    };
    let mut outcome = plans.outcome(&[], &Review::for_check);
    outcome.diagnostics.extend(plans.unused_allow_notes());
    // Diagnostics that the base has too are only counted, except in machine-readable formats and with --deny-warnings.
    let mut inherited = Vec::new();
    if matches!(args.output.format, Format::Text | Format::Github) && !args.deny_warnings {
        inherited.extend(outcome.inherited_diagnostics().cloned());
        outcome.diagnostics = outcome.reported_diagnostics();
    }
    let summary = summary::of_check(&plans.all, &outcome, &inherited) + &gate::text(&outcome);
    print(args.output.format, &outcome, &summary, output)?;
    super::leak(plans);
    Ok(Exit::of_gate(&outcome, args.deny_warnings))
}

fn print(format: Format, outcome: &Outcome, summary: &str, output: &mut Output) -> io::Result<()> {
    let redacted = || Redacted::new(outcome.diagnostics.clone());
    match format {
        Format::Text => {
            let text = diagnostics::text(&redacted(), diagnostics::Form::Usual, output.colour);
            output.print(&(text + summary))
        }
        Format::Json => {
            output.eprint(&gate::text(outcome));
            json::write(&json::check(outcome), output)
        }
        Format::Github => {
            let all = redacted().map(|all| diagnostics::with_paths(all, path_in_repository()));
            let annotations = diagnostics::github(&all) + &diagnostics::github_gate(outcome);
            output.print(&(annotations + &diagnostics::without_log_markers(summary)))
        }
        Format::Sarif => {
            log_result(outcome, summary, output);
            let log = sarif::log(
                &redacted(),
                outcome.coverage.as_ref(),
                &path_in_repository(),
            );
            json::write(&log, output)
        }
        Format::Gitlab => {
            log_result(outcome, summary, output);
            json::write(&gitlab::report(&redacted(), &path_in_repository()), output)
        }
    }
}

/// A SARIF or GitLab report goes to a file, and the job's log should still show the result.
fn log_result(outcome: &Outcome, summary: &str, output: &Output) {
    match outcome.verdict() {
        Verdict::Failed => output.eprint_diagnostics(&outcome.diagnostics),
        _ => output.eprint(summary),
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
