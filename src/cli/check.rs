//! `knplan check`. Its diagnostics are its result, so they go to stdout.

use std::io;

use super::output::{Exit, Output};
use super::planning::{BaseArgs, PlanArgs};
use crate::diagnostic::{Diagnostic, Severity, Unplanned};
use crate::diff::Review;
use crate::plan::Baseline;
use crate::report::{diagnostics, json, summary};
use crate::workspace::Comparison;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan check                               Everything under this folder
  knplan check apps --config settings.yaml   With your cluster's feature flags and limits
  knplan check --base auto                   What this branch touches, with the rules for updates
  knplan check --env prod                    One environment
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
}

pub(super) fn run(args: &Args, output: &mut Output) -> io::Result<Exit> {
    let plans = match args.plan.plans(&args.base, Comparison::Optional) {
        Ok(plans) => plans,
        Err(errors) => {
            print(args, &errors, &[], "", output)?;
            return Ok(Exit::CannotRun);
        }
    };
    let diagnostics = plans.diagnostics_with(|plan| match plan.baseline {
        Baseline::Nothing => Vec::new(),
        // With something to compare with, there are also the warnings that only a change can cause.
        Baseline::Live | Baseline::Predicted => Review::warnings_of(plan),
    });
    let unplanned = plans.unplanned();
    let summary = summary::of_check(
        &plans.all,
        &diagnostics,
        &unplanned,
        args.base.base.is_some(),
    );
    print(args, &diagnostics, &unplanned, &summary, output)?;

    let is_warning = |diagnostic: &Diagnostic| diagnostic.severity == Severity::Warning;
    let exit = super::verdict(plans);
    if args.deny_warnings && diagnostics.iter().any(is_warning) {
        return Ok(Exit::Refused);
    }
    Ok(exit)
}

fn print(
    args: &Args,
    all: &[Diagnostic],
    unplanned: &[Unplanned],
    summary: &str,
    output: &mut Output,
) -> io::Result<()> {
    match args.output {
        Format::Text => output.print(&(diagnostics::text(all, output.colour) + summary)),
        Format::Json => json::write(&json::check(all, unplanned), output),
        Format::Github => output.print(&(diagnostics::github(all) + summary)),
    }
}
