//! `knplan check`. Its diagnostics are its result, so they go to stdout.

use std::io;

use super::output::{Exit, Output};
use super::planning::{BaseArgs, Comparison, PlanArgs};
use crate::diagnostic::{Diagnostic, Severity};
use crate::diff::Review;
use crate::plan::{Baseline, Plan};
use crate::report::{count, diagnostics, json};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan check                               Everything under this folder
  knplan check apps --config settings.yaml   With your cluster's feature flags and limits
  knplan check --base HEAD                   Also the rules for updates
  knplan check --env prod                    One environment of knplan.yaml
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
    let (found, summary, exit) = match args.plan.plans(&args.base, Comparison::Optional) {
        Ok(plans) => {
            let found = plans.findings(|plan| {
                // With something to compare with, there are also the warnings that only a change can cause.
                if plan.baseline == Baseline::Nothing {
                    Vec::new()
                } else {
                    Review::warnings_of(plan)
                }
            });
            let summary = summary(&plans.all, &found);
            let is_denied =
                args.deny_warnings && found.iter().any(|each| each.severity == Severity::Warning);
            let exit = super::verdict(plans);
            (found, summary, if is_denied { Exit::Refused } else { exit })
        }
        Err(faults) => (faults, String::new(), Exit::CannotRun),
    };
    match args.output {
        Format::Text => output.print(&(diagnostics::text(&found, output.colour) + &summary))?,
        Format::Json => json::check(&found).write(output)?,
        Format::Github => output.print(&(diagnostics::github(&found) + &summary))?,
    }
    Ok(exit)
}

fn summary(plans: &[Plan], found: &[Diagnostic]) -> String {
    let sources: usize = plans.iter().map(|plan| plan.sources.len()).sum();
    let tally = Some(diagnostics::tally(found)).filter(|tally| !tally.is_empty());
    if sources == 0 && tally.is_none() {
        return "Found no Knative objects to check.\n".into();
    }
    let mut releases: Vec<&str> = plans
        .iter()
        .map(|plan| plan.settings.release.name)
        .collect();
    releases.sort_unstable();
    releases.dedup();
    let defaults = if plans
        .iter()
        .all(|plan| plan.settings.config_maps.is_empty())
    {
        " with default settings"
    } else {
        ""
    };
    let within = if plans.len() > 1 {
        format!(" in {}", count(plans.len(), "environment"))
    } else {
        String::new()
    };
    format!(
        "Checked {}{within} against Knative {}{defaults}: {}.\n",
        count(sources, "object"),
        releases.join(" and "),
        tally.as_deref().unwrap_or("no problems")
    )
}
