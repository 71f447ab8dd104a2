//! `knplan render`.

use std::io;

use super::output::{Exit, Output};
use super::planning::{BaseArgs, Comparison, PlanArgs};
use crate::plan::Plan;
use crate::report::{json, objects};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan render service.yaml
  kustomize build overlays/prod | knplan render - --config settings.yaml
  knplan render apps --all > before.yaml      A stand-in for --live

The children are a preview. Do not apply them: they would fight Knative's controllers.")]
pub(super) struct Args {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml", help_heading = "Output")]
    output: Format,

    /// Also print the Knative sources, and every UID and status, so that the output is valid as --live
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

pub(super) fn run(args: &Args, output: &mut Output) -> io::Result<Exit> {
    let plans = match args.plan.plans(&BaseArgs::default(), Comparison::Optional) {
        Ok(plans) => plans,
        Err(faults) => return output.cannot_run(&faults),
    };
    output.complain(&plans.diagnostics());
    let shown = plans.all.iter().flat_map(Plan::objects).filter(|object| args.all || !object.key.kind.is_source());
    let shown = shown.map(|object| if args.all { object.body.clone() } else { objects::manifest(object) });
    match args.output {
        Format::Yaml => objects::write_yaml(shown, output)?,
        Format::Json => json::list(shown).write(output)?,
    }
    Ok(super::verdict(plans))
}
