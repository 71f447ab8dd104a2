//! `knplan render`.

use super::output::{Exit, FormatArgs, Output, Stop};
use super::planning::PlanArgs;
use crate::diagnostic::escape_invisible;
use crate::plan::Plan;
use crate::report::{json, objects};
use crate::value::Value;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan render service.yaml
  kustomize build overlays/prod | knplan render - --config settings.yaml
  knplan render apps --all > before.yaml      A file to use with --live

The children are a preview. Do not apply them: they would conflict with Knative's own.")]
pub(super) struct Args {
    #[command(flatten)]
    output: FormatArgs<Format>,

    /// Also print the Knative objects themselves, and every UID and status, so that the output is valid as --live
    #[arg(long, help_heading = "Output")]
    all: bool,

    #[command(flatten)]
    plan: PlanArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

pub(super) fn run(args: &Args, output: &mut Output) -> Result<Exit, Stop> {
    let plans = args.plan.run().plans()?;
    output.eprint_diagnostics(&plans.diagnostics());
    match args.output.format {
        Format::Yaml => {
            let filled = plans
                .all
                .iter()
                .filter(|plan| shown(plan, args.all).next().is_some());
            for (position, plan) in filled.enumerate() {
                output.print(if position == 0 { "" } else { "---\n" })?;
                if let Some(name) = plan.environment.as_ref().filter(|_| plans.all.len() > 1) {
                    output.print(&format!("# Environment {}\n", escape_invisible(name)))?;
                }
                objects::write_yaml(shown(plan, args.all), output)?;
            }
        }
        Format::Json => {
            let objects = plans.all.iter().flat_map(|plan| shown(plan, args.all));
            json::write(&json::list(objects), output)?;
        }
    }
    Ok(super::exit_code(plans))
}

fn shown(plan: &Plan, all: bool) -> impl Iterator<Item = Value> {
    let wanted = plan
        .objects()
        .filter(move |object| all || !object.key.kind.is_serving());
    wanted.map(move |object| {
        if all {
            object.body.clone()
        } else {
            objects::manifest(object)
        }
    })
}
