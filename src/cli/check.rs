//! `knplan check`. Its diagnostics are its result, so they go to stdout.

use std::{fs, io};

use super::output::{Exit, Output};
use super::planning::{BaseArgs, PlanArgs};
use crate::diagnostic::{Diagnostic, Group, Severity};
use crate::diff::{Coverage, Review};
use crate::input::{Checkout, path};
use crate::plan::Baseline;
use crate::redact::Redacted;
use crate::report::{diagnostics, gitlab, json, sarif, summary};
use crate::workspace::Comparison;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan check                               Everything under this folder
  knplan check apps --config settings.yaml   With your cluster's feature flags and limits
  knplan check --base auto                   What this branch touches, with the rules for updates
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
    let plans = match args.plan.plans(&args.base, Comparison::Optional) {
        Ok(plans) => plans,
        Err(errors) => {
            print(args, &errors, None, output)?;
            return Ok(Exit::CannotRun);
        }
    };
    let diagnostics = plans.diagnostics_with(|plan| match plan.baseline {
        Baseline::Nothing => Vec::new(),
        // With something to compare with, there are also the warnings that only a change can cause.
        Baseline::Live | Baseline::Predicted => Review::warnings_of(plan),
    });
    let coverage = plans.coverage();
    // With --deny-warnings each of them fails the run, and a program wants them all.
    let is_for_reading = matches!(args.output, Format::Text | Format::Github);
    let (left_out, diagnostics): (Vec<_>, Vec<_>) = diagnostics
        .into_iter()
        .partition(|it| is_for_reading && !args.deny_warnings && is_old_advice(it));
    let summary = summary::of_check(&plans.all, &diagnostics, &left_out, &coverage);
    print(args, &diagnostics, Some((&coverage, &summary)), output)?;

    let is_warning = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Warning;
    let exit = super::verdict(plans);
    if args.deny_warnings && diagnostics.iter().any(is_warning) {
        return Ok(Exit::Refused);
    }
    Ok(exit)
}

/// Whether the base has a diagnostic too, and the cluster would put up with what it is about.
fn is_old_advice(diagnostic: &Diagnostic) -> bool {
    diagnostic.is_inherited && matches!(diagnostic.code.group(), Group::Suspicious | Group::Assumed)
}

/// `result` has the summary. It is None if the run stopped before it had a plan.
fn print(
    args: &Args,
    all: &[Diagnostic],
    result: Option<(&Coverage, &str)>,
    output: &mut Output,
) -> io::Result<()> {
    let (coverage, summary) = result.unzip();
    let last_line = summary.unwrap_or_default();
    let redacted = || Redacted::new(all.to_vec());
    match args.output {
        Format::Text => output.print(&(diagnostics::text(&redacted(), output.colour) + last_line)),
        Format::Json => json::write(&json::check(all, coverage), output),
        Format::Github => {
            let all = redacted().map(|all| named_from_the_root(all));
            output.print(&(diagnostics::github(&all) + last_line))
        }
        Format::Sarif => {
            tell_the_log(all, summary, output);
            let unplanned = coverage.map(Coverage::unplanned).unwrap_or_default();
            let all = redacted();
            let log = sarif::log(&all, unplanned, summary.is_some(), &path_in_repository());
            json::write(&log, output)
        }
        Format::Gitlab => {
            tell_the_log(all, summary, output);
            json::write(&gitlab::report(&redacted(), &path_in_repository()), output)
        }
    }
}

/// A report for a code host goes to a file, and the job's log should still say how the run ended.
fn tell_the_log(all: &[Diagnostic], summary: Option<&str>, output: &Output) {
    match summary {
        Some(summary) => output.remark(summary),
        None => output.complain(all),
    }
}

fn named_from_the_root(all: &[Diagnostic]) -> Vec<Diagnostic> {
    let path_of = path_in_repository();
    let mut renamed = all.to_vec();
    for diagnostic in &mut renamed {
        if let Some(place) = &mut diagnostic.place
            && let Some(path) = path_of(place.file())
        {
            *place = place.in_file(&path);
        }
    }
    renamed
}

/// Diagnostics name a file from the working directory. A code host wants it from the root, and follows no link.
fn path_in_repository() -> impl Fn(&str) -> Option<String> {
    let checkout = Checkout::new(false);
    move |name| {
        let path = checkout.path_of(&fs::canonicalize(name).ok()?);
        (!path.is_empty() && !path::is_outside(&path)).then_some(path)
    }
}
