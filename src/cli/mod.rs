//! The command line: a file for each subcommand, and the only place that prints or exits.

mod check;
mod compare;
mod diff;
mod explain;
mod function;
mod github;
mod list;
mod manual;
mod output;
mod planning;
mod render;
mod rollout;
mod snapshot;
mod status;

use std::process::ExitCode;

use clap::{FromArgMatches, Parser, Subcommand};

use crate::input::helm_guard;
use crate::plan::Plan;
use crate::workspace::Plans;
use output::{Exit, Output};

/// terraform plan for Knative Serving: what the controllers would make of your manifests, worked out offline
#[derive(Parser)]
#[command(name = "knplan", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// When to use colour. NO_COLOR turns `auto` off
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "Output"
    )]
    color: clap::ColorChoice,
}

const EXAMPLES: &str = "\
Examples:
  knplan check                           Would the cluster accept everything in this folder?
  knplan diff                            What does this branch change?
  knplan list                            What is planned here, and what is not?
  knplan diff apps --live cluster.yaml   What would applying this do?
  knplan render service.yaml             Every child object that it makes

Exit codes:
  0  fine, or no difference   1  differences   2  could not run   3  refused, or never ready
  4  the change has a risk that --fail-on names";

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Print every child object that the controllers would make
    Render(render::Args),
    /// Show what applying the manifests would change
    Diff(diff::Args),
    /// Check whether the cluster would accept the manifests, and show where and how to fix them
    Check(check::Args),
    /// List what is planned, environment by environment, and what is not
    List(list::Args),
    /// Show how two environments differ, Service by Service
    Compare(compare::Args),
    /// Show how traffic will move, step by step
    Rollout(rollout::Args),
    /// Tell from a dump of the cluster whether a change has rolled out, and if not, why
    Status(status::Args),
    /// Explain a diagnostic code, with an example and the remedy
    Explain(explain::Args),
    /// Write the child objects to a folder, to commit beside the manifests
    Snapshot(snapshot::Args),
    /// Run as a KRM function, for kustomize
    Fn(function::Args),
    /// Review a pull request from a step of GitHub Actions
    #[command(hide = true)]
    GithubAction,
    /// Print the completions for a shell
    Completions(manual::CompletionArgs),
    /// Print the man page
    Man(manual::ManArgs),
}

pub fn main() -> ExitCode {
    if let Some(helm) = helm_guard::run_if_asked() {
        return helm
            .inspect_err(|reason| eprintln!("{reason}"))
            .unwrap_or(1)
            .into();
    }
    let cli = Cli::from_arg_matches(&manual::command().get_matches())
        .unwrap_or_else(|error| error.exit());
    let mut output = Output::new(cli.color);
    let finished = match cli.command {
        Command::Render(args) => render::run(&args, &mut output),
        Command::Diff(args) => diff::run(&args, &mut output),
        Command::Check(args) => check::run(&args, &mut output),
        Command::List(args) => list::run(&args, &mut output),
        Command::Compare(args) => compare::run(&args, &mut output),
        Command::Rollout(args) => rollout::run(&args, &mut output),
        Command::Status(args) => status::run(&args, &mut output),
        Command::Explain(args) => explain::run(&args, &mut output),
        Command::Snapshot(args) => snapshot::run(&args, &mut output),
        Command::Fn(_) => function::run(&mut output),
        Command::GithubAction => github::run(&mut output),
        Command::Completions(args) => manual::completions(&args, &mut output),
        Command::Man(args) => manual::man(&args, &mut output),
    };
    ExitCode::from(output.finish(finished) as u8)
}

/// The exit code of `render` and `rollout`, which fail only on errors.
fn exit_code(plans: Plans) -> Exit {
    let has_errors = plans.all.iter().any(Plan::has_errors);
    leak(plans);
    if has_errors {
        Exit::Refused
    } else {
        Exit::Fine
    }
}

/// The process is about to exit, and freeing the plans object by object would only delay that.
fn leak(plans: Plans) {
    plans.all.leak();
}
