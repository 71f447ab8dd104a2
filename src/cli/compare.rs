//! `knplan compare`.

use super::output::{DetailArgs, Exit, FormatArgs, Output, Stop};
use super::planning::PlanArgs;
use crate::diagnostic::{self, Code, Diagnostic};
use crate::diff::{Environment, EnvironmentDiff};
use crate::redact::Redacted;
use crate::report::{comparison, json};
use crate::workspace::{Contents, Plans};

/// Shared flags that make no sense here, since they select one cluster or describe its live state.
const UNUSED_FLAGS: [&str; 6] = [
    "env",
    "live",
    "prune",
    "server_side",
    "field_manager",
    "now",
];

#[derive(clap::Args)]
#[command(mut_args = refuse_if_unused, after_help = "\
Examples:
  knplan compare staging prod                What does production lack that staging has?
  knplan compare prod-eu prod-us -o json

Objects are paired by name, and by namespace where the name is not enough. It exits with 1 if the
environments differ, or if a part of either is not planned.")]
pub(super) struct Args {
    /// An environment; `knplan list` has their names
    #[arg(value_name = "A")]
    first: String,

    /// The environment to compare it with
    #[arg(value_name = "B")]
    second: String,

    #[command(flatten)]
    output: FormatArgs<Format>,

    #[command(flatten)]
    detail: DetailArgs,

    /// Exit with 0 even if there are differences
    #[arg(long, help_heading = "Output")]
    exit_zero: bool,

    #[command(flatten)]
    plan: PlanArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

fn refuse_if_unused(flag: clap::Arg) -> clap::Arg {
    if UNUSED_FLAGS.contains(&flag.get_id().as_str()) {
        return flag.hide(true).conflicts_with("first");
    }
    flag
}

pub(super) fn run(args: &Args, output: &mut Output) -> Result<Exit, Stop> {
    let names = [&args.first, &args.second];
    let both = names.map(|name| plans_of(name, &args.plan));
    let both = match both {
        [Ok(first), Ok(second)] => [first, second],
        failed => {
            let mut errors = Vec::from_iter(failed.into_iter().filter_map(Result::err).flatten());
            diagnostic::sort(&mut errors);
            return Err(errors.into());
        }
    };
    output.eprint_diagnostics(&assumptions(&both));
    let diff = EnvironmentDiff::of([0, 1].map(|side| environment(names[side], &both[side])));
    let is_same = !diff.differs() && !diff.is_incomplete();
    let detail = args.detail.level;
    match args.output.format {
        Format::Text => output.print_lines(&comparison::text(&Redacted::new(diff), detail))?,
        Format::Markdown => output.print(&comparison::markdown(&Redacted::new(diff), detail))?,
        Format::Json => json::write(&json::comparison(&diff), output)?,
    }
    both.into_iter().for_each(super::leak);
    Ok(if is_same || args.exit_zero {
        Exit::Fine
    } else {
        Exit::Differences
    })
}

/// `prod` also matches `overlays/prod`, if no other environment's name ends that way.
fn plans_of(name: &str, flags: &PlanArgs) -> Result<Plans, Vec<Diagnostic>> {
    let plans = |environment: Option<&str>| {
        let mut run = flags.run();
        run.environment = environment;
        run.plans()
    };
    plans(Some(name)).or_else(|errors| {
        let is_unknown = errors.iter().all(|it| it.code == Code::InvalidOptions);
        let Some(Ok(all)) = is_unknown.then(|| plans(None)) else {
            return Err(errors);
        };
        let names = all.all.iter().filter_map(|it| it.environment.as_deref());
        match Vec::from_iter(names.filter(|it| it.ends_with(&format!("/{name}"))))[..] {
            [only] => plans(Some(only)),
            _ => Err(errors),
        }
    })
}

fn environment<'a>(name: &'a str, plans: &'a Plans) -> Environment<'a> {
    let mut unplanned = plans.coverage().unplanned().to_vec();
    unplanned.retain(|it| it.is_about_knative);
    Environment {
        name,
        plans: &plans.all,
        unplanned,
        has_secret_values: plans.contents.iter().any(Contents::has_secret_values),
    }
}

/// `check` reports problems in the objects. `compare` shows only the diagnostics that explain how it found the
/// environments.
fn assumptions(both: &[Plans; 2]) -> Vec<Diagnostic> {
    let mut all: Vec<Diagnostic> = both.iter().flat_map(Plans::diagnostics).collect();
    all.retain(|it| {
        matches!(
            it.code,
            Code::AssumedSettings
                | Code::AssumedSource
                | Code::DuplicateObject
                | Code::SplitEnvironment
        )
    });
    diagnostic::sort(&mut all);
    all
}
