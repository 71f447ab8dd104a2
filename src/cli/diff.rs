//! `knplan diff`.

use std::io;
use std::path::{Path, PathBuf};

use super::output::{Exit, Output};
use super::planning::{BaseArgs, Comparison, DUMP_COMMAND, PlanArgs};
use crate::diagnostic::{Code, Diagnostic};
use crate::diff::{Existing, Ignore, Outcome, Review};
use crate::input::read_reference;
use crate::plan::Live;
use crate::report::{Detail, json, markdown, text, unified};
use crate::run::Plans;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("baseline").args(["live", "base", "against"]), after_help = format!("\
Examples:
  knplan diff --base main                              What this branch changes
  knplan diff --base origin/main -o markdown           The same, for a pull request
  knplan diff apps --live cluster.yaml                 What applying apps/ would do
  knplan diff --base HEAD --base-knative 1.21          What an upgrade would do

{DUMP_COMMAND}"))]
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

    /// How much to show, in text and Markdown
    #[arg(
        long,
        value_name = "LEVEL",
        default_value = "fields",
        help_heading = "Output"
    )]
    detail: Detail,

    /// Hide the changes to a field: [Kind:]spec.some.field, where * stands for any text
    #[arg(long, value_name = "FIELD", help_heading = "Output")]
    ignore: Vec<Ignore>,

    /// The most characters of Markdown
    #[arg(long, value_name = "N", default_value_t = markdown::DEFAULT_MAX_SIZE, help_heading = "Output")]
    max_size: usize,

    /// Exit with 0 even if there are differences
    #[arg(long, help_heading = "Output")]
    exit_zero: bool,

    /// Compare with existing children: an earlier `render`, or a dump of a few kinds
    #[arg(long, value_name = "PATH", help_heading = "Live state")]
    against: Option<PathBuf>,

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

pub(super) fn run(args: &Args, output: &mut Output) -> io::Result<Exit> {
    let as_markdown = |outcome: &Outcome| markdown::document(outcome, args.detail, args.max_size);
    let (plans, reviews) = match review(args) {
        Ok(both) => both,
        Err(errors) => {
            let outcome = Outcome::failed(errors);
            if args.output == Format::Markdown {
                output.print(&as_markdown(&outcome))?;
            }
            return output.cannot_run(&outcome.diagnostics);
        }
    };
    let outcome = Outcome::new(reviews, plans.unplanned(), Vec::new());
    output.complain(&outcome.diagnostics);
    match args.output {
        Format::Text => output.print_lines(&text::lines(&outcome, args.detail))?,
        Format::Markdown => output.print(&as_markdown(&outcome))?,
        Format::Json => json::write(&json::diff(&outcome), output)?,
        Format::Unified => output.print_lines(&unified::lines(&outcome))?,
    }
    let differs = outcome.differs() && !args.exit_zero;
    Ok(match super::verdict(plans) {
        Exit::Fine if differs => Exit::Differences,
        exit => exit,
    })
}

type Reviewed = Result<(Plans, Vec<Review>), Vec<Diagnostic>>;

fn review(args: &Args) -> Reviewed {
    if let Some(path) = &args.against {
        return review_against(args, path);
    }
    let plans = args.plan.plans(
        &args.base,
        Comparison::Needed("--base REF, --live FILE or --against PATH"),
    )?;
    let reviews = plans.reviews(&args.ignore, Review::of);
    Ok((plans, reviews))
}

fn review_against(args: &Args, path: &Path) -> Reviewed {
    let reference = read_reference(path, args.plan.namespace.as_deref().unwrap_or("default"));
    let (manifests, mut faults) = (reference.manifests, reference.diagnostics);
    faults.retain(Diagnostic::is_error);
    let existing = Existing::new(&manifests);
    if faults.is_empty() && existing.is_empty() {
        let message = format!(
            "{} holds nothing that Knative made, so there is nothing to compare with",
            path.display()
        );
        faults.push(
            Diagnostic::error(Code::Unreadable, message)
                .help("--against takes children, such as the output of `knplan render`"),
        );
    }
    if !faults.is_empty() {
        return Err(faults);
    }
    // A dump may have Revisions among the children, and those know their digests.
    let digests = Live::new(&manifests).digests();
    let plans = args
        .plan
        .plans_with(&args.base, Comparison::Children, |options| {
            options.first_generations = existing.generations();
            options.digests = digests
                .clone()
                .into_iter()
                .chain(options.digests.clone())
                .collect();
        })?;
    let reviews = plans.reviews(&args.ignore, |plan, ignores| existing.review(plan, ignores));
    Ok((plans, reviews))
}
