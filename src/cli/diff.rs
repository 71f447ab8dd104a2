//! `knplan diff`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::output::{DetailArgs, Exit, FormatArgs, Output, Stop};
use super::planning::{BaseArgs, DUMP_COMMAND, GateArgs, PlanArgs};
use crate::diagnostic::{Code, Diagnostic};
use crate::diff::{Existing, Ignore, Outcome, Review};
use crate::input::read_reference;
use crate::plan::{Live, Options};
use crate::redact::Redacted;
use crate::report::diagnostics::Form;
use crate::report::{Detail, gate, json, markdown, text, unified};
use crate::workspace::{Comparison, Plans};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("baseline").args(["live", "base", "against"]), after_help = format!("\
Examples:
  knplan diff                                          What this branch changes
  knplan diff --base origin/main -o markdown           The same, for a pull request
  knplan diff --fail-on public,delete                  Exit with 4 if it exposes or deletes a Service
  knplan diff apps --live cluster.yaml                 What applying apps/ would do
  knplan diff --base HEAD --base-knative 1.21          What an upgrade would do

{DUMP_COMMAND}"))]
pub(super) struct Args {
    #[command(flatten)]
    output: FormatArgs<Format>,

    #[command(flatten)]
    detail: DetailArgs,

    /// Hide the changes to a field: [Kind:]spec.some.field, where * stands for any text
    #[arg(long, value_name = "FIELD", help_heading = "Output")]
    ignore: Vec<Ignore>,

    /// The maximum size of Markdown output, in characters
    #[arg(long, value_name = "N", default_value_t = markdown::DEFAULT_MAX_SIZE, help_heading = "Output")]
    max_size: usize,

    /// Exit with 0 even if there are differences
    #[arg(long, help_heading = "Output")]
    exit_zero: bool,

    /// Compare with existing children: an earlier `render`, or a dump of a few kinds
    #[arg(
        long,
        value_name = "PATH",
        conflicts_with = "fail_on",
        help_heading = "Live state"
    )]
    against: Option<PathBuf>,

    #[command(flatten)]
    gate: GateArgs,

    #[command(flatten)]
    plan: PlanArgs,

    #[command(flatten)]
    base: BaseArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    /// For a pull request
    Markdown,
    Json,
    /// A line diff of the objects' YAML
    Unified,
}

pub(super) fn run(args: &Args, output: &mut Output) -> Result<Exit, Stop> {
    let (format, detail) = (args.output.format, args.detail.level);
    let as_markdown =
        |outcome: Outcome| markdown::document(&Redacted::new(outcome), detail, args.max_size);
    let (plans, outcome) = match review(args) {
        Ok(both) => both,
        Err(errors) => {
            let outcome = Outcome::failed(errors);
            match format {
                Format::Markdown => output.print(&as_markdown(outcome.clone()))?,
                Format::Json => json::write(&json::diff(&outcome), output)?,
                Format::Text | Format::Unified => {}
            }
            return Err(outcome.diagnostics.into());
        }
    };
    if format != Format::Text {
        output.eprint_diagnostics(&outcome.reported_diagnostics());
        output.eprint(&gate::text(&outcome));
    }
    let exit = Exit::from(outcome.verdict());
    match format {
        Format::Text => print_text(&Redacted::new(outcome), detail, output)?,
        Format::Markdown => output.print(&as_markdown(outcome))?,
        Format::Json => json::write(&json::diff(&outcome), output)?,
        Format::Unified => output.print_lines(&unified::lines(&Redacted::new(outcome)))?,
    }
    super::leak(plans);
    Ok(exit.with_exit_zero(args.exit_zero))
}

/// Prints the headline, the errors and the changes. Warnings come after them, so that they do not bury the changes.
fn print_text(outcome: &Redacted<Outcome>, detail: Detail, output: &mut Output) -> io::Result<()> {
    let touched = outcome.reported_diagnostics();
    let (errors, others): (Vec<_>, Vec<_>) = touched.into_iter().partition(Diagnostic::is_error);
    output.print_lines(&text::opening(outcome))?;
    output.flush()?;
    output.eprint_diagnostics(&errors);
    output.print_lines(&text::changes(outcome, detail))?;
    output.flush()?;
    output.eprint_diagnostics_as(Form::Brief, &others);
    output.print_lines(&text::ending(outcome))
}

type Reviewed = Result<(Plans, Outcome), Vec<Diagnostic>>;

fn review(args: &Args) -> Reviewed {
    if let Some(path) = &args.against {
        return review_against(args, path);
    }
    let comparison = Comparison::LiveOrAuto("--base REF, --live FILE or --against PATH");
    let plans = args.plan.gated_plans(&args.base, &args.gate, comparison)?;
    let outcome = plans.outcome(&args.ignore, &Review::of);
    Ok((plans, outcome))
}

fn review_against(args: &Args, path: &Path) -> Reviewed {
    let mut reference = read_reference(
        &args.plan.tree(Some(path)),
        path,
        &args.plan.namespace_in_project(),
    );
    reference.diagnostics.retain(Diagnostic::is_error);
    if !reference.diagnostics.is_empty() {
        return Err(reference.diagnostics);
    }
    let existing = Existing::new(&reference.manifests);
    if existing.is_empty() {
        let message = format!(
            "{} contains no objects that Knative made, so there is nothing to compare with",
            path.display()
        );
        let help = "--against takes children, such as the output of `knplan render`";
        let error = Diagnostic::error(Code::Unreadable, message).help(help);
        return Err(error.into());
    }
    // A dump may include Revisions, which record the digests of their images.
    let deployed_digests = Live::new(&reference.manifests).digests();
    let adjust = |options: &mut Options| {
        options.first_generations = existing.generations();
        for (image, digest) in &deployed_digests {
            let known = options.digests.entry(image.clone());
            known.or_insert_with(|| digest.clone());
        }
    };
    let mut run = args.plan.run_against(&args.base, Comparison::Children);
    run.adjust = &adjust;
    let plans = run.plans()?;
    let outcome = plans.outcome(&args.ignore, &|plan, ignores| {
        existing.review(plan, ignores)
    });
    Ok((plans, outcome))
}
