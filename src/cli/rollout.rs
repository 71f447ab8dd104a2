//! `knplan rollout`.

use super::output::{Exit, Format, FormatArgs, Output, Stop};
use super::planning::{BaseArgs, PlanArgs};
use crate::diff::timelines;
use crate::report::{json, rollout};
use crate::workspace::Comparison;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("baseline").args(["live", "base"]), after_help = "\
Examples:
  knplan rollout --base main                  The rollouts that this branch starts
  knplan rollout apps --live cluster.yaml     Those, and the ones that are running")]
pub(super) struct Args {
    #[command(flatten)]
    output: FormatArgs<Format>,

    #[command(flatten)]
    plan: PlanArgs,

    #[command(flatten)]
    base: BaseArgs,
}

pub(super) fn run(args: &Args, output: &mut Output) -> Result<Exit, Stop> {
    let comparison = Comparison::LiveOrAuto("--base REF or --live FILE");
    let plans = args.plan.run_against(&args.base, comparison).plans()?;
    output.eprint_diagnostics(&plans.diagnostics());
    let timelines: Vec<_> = plans.all.iter().flat_map(timelines).collect();
    match args.output.format {
        Format::Text => output.print_lines(&rollout::lines(&timelines))?,
        Format::Json => json::write(&json::rollouts(&timelines), output)?,
    }
    Ok(super::exit_code(plans))
}
