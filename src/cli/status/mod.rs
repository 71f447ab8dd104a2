//! `knplan status`.

mod objects;
mod schedule;
mod stream;
mod wait;

use std::path::PathBuf;
use std::time::Duration;

use super::output::{Exit, Format, FormatArgs, Output, Stop};
use crate::kube::duration;
use crate::report::{json, status};
use crate::settings::Release;
use crate::status::{ClusterStatus, DEFAULT_CLASS, Dump, State, StatusOptions};

const HELP: &str = "\
Examples:
  knplan status cluster.yaml                      Has it landed, and if not, why?
  knplan status cluster.yaml --wait               Read the file again until it has, or has failed
  knplan status --wait --timeout 5m <(kubectl get deployments --watch -o json)

To make the file:
  kubectl get -n NAMESPACE -o yaml ksvc,configurations,revisions,routes.serving.knative.dev,\\
kingress,podautoscalers,deployments,pods > cluster.yaml
For Gardener, get managedresources,deployments,statefulsets,daemonsets,pods.
For Fission, get functions,deployments,configmaps,secrets.

Exit codes:
  0  all has landed   1  not yet, or the dump cannot tell   2  could not run   3  something failed";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub(super) struct Args {
    /// The output of `kubectl get`, as YAML or JSON; `-` for stdin
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    output: FormatArgs<Format>,

    /// Read files again, and follow pipes, until all has landed or something has failed
    #[arg(long)]
    wait: bool,

    /// How long to wait, as in 90s or 5m [default: the longest that an object asks for, and at least 2m]
    #[arg(long, value_name = "DURATION", requires = "wait", value_parser = timeout)]
    timeout: Option<Duration>,

    /// Exit with 0 even if it has not landed yet
    #[arg(long)]
    exit_zero: bool,

    /// The Knative release, such as 1.22 [default: the one that the dump shows]
    #[arg(long, value_name = "RELEASE", value_parser = Release::find)]
    knative: Option<&'static Release>,

    /// The class of the Gardener ManagedResources to check; `*` for all
    #[arg(long, value_name = "NAME", default_value = DEFAULT_CLASS)]
    class: String,
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    let nanos = duration::Duration::parse(text).and_then(|parsed| u64::try_from(parsed.nanos).ok());
    nanos
        .map(Duration::from_nanos)
        .ok_or("expected a length of time with its unit, such as 90s or 5m")
}

pub(super) fn run(args: &Args, output: &mut Output) -> Result<Exit, Stop> {
    let files = without_repeats(&args.files);
    let options = StatusOptions {
        class: &args.class,
        release: args.knative,
    };
    let (cluster_status, note) = if args.wait {
        wait::until_decided(&files, options, args.timeout)?
    } else {
        let dump = Dump::new(objects::read_files(&files)?)?;
        (ClusterStatus::of(&dump, options), None)
    };
    let mut notes = Vec::from_iter(note);
    notes.extend(cluster_status.missing_kind_warnings());
    output.eprint_diagnostics(&notes);
    match args.output.format {
        Format::Text => output.print_lines(&status::lines(&cluster_status))?,
        Format::Json => json::write(&json::status(&cluster_status, &notes), output)?,
    }
    Ok(match cluster_status.state() {
        State::Failed => Exit::Refused,
        State::Pending if !args.exit_zero => Exit::Differences,
        State::Pending | State::Landed | State::Skipped => Exit::Fine,
    })
}

/// Stdin can be read only once. A repeated file keeps its last position, since later copies of an object override
/// earlier ones.
fn without_repeats(files: &[PathBuf]) -> Vec<PathBuf> {
    let mut unique = Vec::new();
    for (position, file) in files.iter().enumerate() {
        if !files[position + 1..].contains(file) {
            unique.push(file.clone());
        }
    }
    unique
}
