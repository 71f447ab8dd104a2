//! `knplan snapshot`: a folder of rendered children that is committed, so that a pull request shows them.

mod folder;
mod header;
mod layout;

use std::io;
use std::path::PathBuf;

use super::output::{Exit, Output};
use super::planning::{BaseArgs, Comparison, PlanArgs};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::diff::{Existing, Review};
use crate::plan::Plan;
use crate::report::style::{ADDED, BOLD, CHANGED, Line, REMOVED};
use crate::report::{Detail, count, text};
use crate::run::Plans;
use folder::{Edit, Folder};
use layout::Files;

/// More than this many are for `git status` to list.
const MOST_FILES_SHOWN: usize = 40;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan snapshot                  Bring snapshots/ up to date; exits with 1 if it had to
  knplan snapshot --check          Show what is out of date, and write nothing
  knplan snapshot --env prod       Only snapshots/prod/

Keep the folder out of what Argo CD or Flux syncs: applied, it would fight Knative's controllers.")]
pub(super) struct Args {
    /// The folder of the snapshot
    #[arg(
        long,
        value_name = "FOLDER",
        default_value = "snapshots",
        help_heading = "Output"
    )]
    dir: PathBuf,

    /// Write nothing; show the differences, and exit with 1 if there are any
    #[arg(long, help_heading = "Output")]
    check: bool,

    /// Exit with 0 even if the snapshot was out of date
    #[arg(long, help_heading = "Output")]
    exit_zero: bool,

    #[command(flatten)]
    plan: PlanArgs,
}

pub(super) fn run(args: &Args, output: &mut Output) -> io::Result<Exit> {
    let plans = match args.plan.plans(&BaseArgs::default(), Comparison::Optional) {
        Ok(plans) => plans,
        Err(faults) => return output.cannot_run(&faults),
    };
    let mut found = plans.diagnostics();
    // What a failed `kustomize build |` leaves must not pass for a repository with no Services.
    if plans.all.iter().all(|plan| plan.sources.is_empty())
        && let Some(empty) = found.iter_mut().find(|it| it.code == Code::EmptyInput)
    {
        empty.severity = Severity::Error;
        return output.cannot_run(&found);
    }
    output.complain(&found);
    if plans.all.iter().any(Plan::has_errors) {
        output.print_lines(&[Line::default().add(
            BOLD,
            "The snapshot is left as it is, since the plan has errors.",
        )])?;
        return Ok(Exit::Refused);
    }
    let wanted = layout::files(&plans.all);
    let folder = match open(args, &plans, &wanted) {
        Ok(folder) => folder,
        Err(fault) => return output.cannot_run(&[fault]),
    };
    let (edits, place) = (folder.edits(&wanted), args.dir.display());
    if edits.is_empty() {
        let summary = match wanted.len() {
            0 => "Found no Knative objects to snapshot.".into(),
            files => format!(
                "The snapshot in {place} is up to date: {}.",
                count(files, "file")
            ),
        };
        return output
            .print_lines(&[Line::default().plain(summary)])
            .map(|()| Exit::Fine);
    }
    let summary = if !args.check {
        if let Err(faults) = folder.apply(&edits) {
            return output.cannot_run(&faults);
        }
        format!(
            "Updated {} in {place}. Review and `git add` the folder.",
            count(edits.len(), "file")
        )
    } else if args.dir.exists() {
        output.print_lines(&differences(&plans, &folder))?;
        format!(
            "The snapshot in {place} is out of date in {}. Run `knplan snapshot`.",
            count(edits.len(), "file")
        )
    } else {
        format!("There is no snapshot in {place}. Run `knplan snapshot`.")
    };
    output.print_lines(&listing(args, &edits))?;
    output.print_lines(&[Line::default().add(BOLD, summary)])?;
    Ok(if args.exit_zero {
        Exit::Fine
    } else {
        Exit::Differences
    })
}

/// The saved files that this run answers for.
fn open(args: &Args, plans: &Plans, wanted: &Files) -> Result<Folder, Diagnostic> {
    let mut folder = Folder::read(&args.dir, wanted)?;
    if args.plan.env.is_some() {
        let planned = plans.all.iter().map(|plan| plan.environment.as_deref());
        folder.restrict(&planned.filter(Option::is_some).collect::<Vec<_>>());
    }
    plans
        .incomplete
        .iter()
        .for_each(|environment| folder.forget(environment.as_deref(), wanted));
    Ok(folder)
}

/// Nothing if the files differ only in form, or only whole kinds are added.
fn differences(plans: &Plans, folder: &Folder) -> Vec<Line> {
    // What `ignore` hides from a diff is still in the files, and is the reason why they are out of date.
    let review = |plan: &Plan| {
        Existing::new(&folder.children(plan.environment.as_deref())).review(plan, &[])
    };
    let reviews: Vec<Review> = plans.all.iter().map(review).collect();
    // The summary counts Revisions, which a snapshot does not hold.
    text::without_summary(&reviews, Detail::Fields)
}

fn listing(args: &Args, edits: &[Edit]) -> Vec<Line> {
    let line = |edit: &Edit| {
        let (style, mark) = match edit {
            Edit::Add(..) => (ADDED, "+ "),
            Edit::Change(..) => (CHANGED, "~ "),
            Edit::Remove(_) => (REMOVED, "- "),
        };
        Line::default()
            .add(style, mark)
            .plain(args.dir.join(edit.path()).display().to_string())
    };
    let others = edits
        .len()
        .checked_sub(MOST_FILES_SHOWN)
        .filter(|others| *others > 0);
    let others = others.map(|others| Line::indented(2).plain(format!("and {others} more")));
    edits
        .iter()
        .take(MOST_FILES_SHOWN)
        .map(line)
        .chain(others)
        .collect()
}
