//! `knplan snapshot`: a folder of rendered children that is committed, so that a pull request shows them.

mod folder;
mod header;
mod layout;
mod partial;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::output::{Exit, Output, Stop};
use super::planning::PlanArgs;
use crate::diagnostic::{Code, Diagnostic, Severity, split_list};
use crate::diff::{Action, Existing};
use crate::input::{Checkout, path};
use crate::plan::Plan;
use crate::redact::Redacted;
use crate::report::style::{BOLD, Line};
use crate::report::{Detail, count, marked, text};
use crate::workspace::{IncompleteUnit, Plans, check_not_synced};
use folder::{Edit, Folder};
use layout::Files;

const DEFAULT_FOLDER: &str = "snapshots";
/// Further files are only counted. `git status` lists them.
const MAX_FILES_SHOWN: usize = 40;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  knplan snapshot                  Bring snapshots/ up to date; exits with 1 if it had to
  knplan snapshot --check          Show what is out of date, and write nothing
  knplan snapshot --base HEAD      Only what the uncommitted changes affect
  knplan snapshot --env prod       Only snapshots/prod/

A folder that Argo CD or Flux would apply is refused: its objects would conflict with Knative's own.")]
pub(super) struct Args {
    /// The folder of the snapshot [default: snapshots]
    #[arg(long, value_name = "FOLDER", help_heading = "Output")]
    dir: Option<PathBuf>,

    /// Write nothing; show the differences, and exit with 1 if there are any
    #[arg(long, help_heading = "Output")]
    check: bool,

    /// Exit with 0 even if the snapshot was out of date
    #[arg(long, help_heading = "Output")]
    exit_zero: bool,

    #[command(flatten)]
    plan: PlanArgs,

    /// Plan only what has changed since this git revision, at which the snapshot was up to date
    #[arg(
        long,
        value_name = "REF",
        overrides_with = "base",
        help_heading = "Git"
    )]
    base: Option<String>,
}

impl Args {
    fn folder(&self) -> &Path {
        self.dir.as_deref().unwrap_or(Path::new(DEFAULT_FOLDER))
    }
}

pub(super) fn run(args: &Args, output: &mut Output) -> Result<Exit, Stop> {
    // A branch can commit a symlink to anywhere. A folder that the user names with `--dir` is trusted.
    if args.dir.is_none() && args.folder().is_symlink() {
        let message =
            format!("{DEFAULT_FOLDER} is a symlink, and knplan does not write through symlinks");
        let help = "remove the symlink, or name its target with --dir";
        let error = Diagnostic::error(Code::Unwritable, message).help(help);
        return Err(error.into());
    }
    let partial = match &args.base {
        Some(revision) => partial::plan(args, revision)?,
        None => None,
    };
    let (plans, part) = match partial {
        Some((plans, part)) => (plans, Some(part)),
        None => (args.plan.run().plans()?, None),
    };
    let mut diagnostics = plans.diagnostics();
    // The empty output of a failed `kustomize build |` must not be mistaken for a repository with no Services.
    if plans.all.iter().all(|plan| plan.parents.is_empty())
        && let Some(empty) = diagnostics
            .iter_mut()
            .find(|it| it.code == Code::EmptyInput)
    {
        empty.severity = Severity::Error;
        return Err(diagnostics.into());
    }
    output.eprint_diagnostics(&diagnostics);
    if plans.all.iter().any(Plan::has_errors) {
        let summary = "The snapshot is left as it is, since the plan has errors.";
        output.print_lines(&[Line::styled(BOLD, summary)])?;
        return Ok(Exit::Refused);
    }
    let wanted: Files = plans.all.iter().flat_map(layout::files).collect();
    let part = match part {
        Some(part) => part,
        None => Part::of(Folder::read(args.folder())?, args, &plans, &wanted),
    };
    update(args, &plans, &wanted, &part, output)
}

/// The part of the folder that a run is responsible for.
struct Part {
    folder: Folder,
    /// The files that `folder` leaves out, since the change does not affect them.
    unaffected: BTreeSet<String>,
}

impl Part {
    fn of(mut folder: Folder, args: &Args, plans: &Plans, wanted: &Files) -> Self {
        folder.reclaim(wanted);
        if let Some(name) = &args.plan.env {
            folder.keep_only(|path| is_in_scope(path, name, plans));
        }
        let unaffected = BTreeSet::new();
        Self { folder, unaffected }
    }
}

fn update(
    args: &Args,
    plans: &Plans,
    wanted: &Files,
    part: &Part,
    output: &mut Output,
) -> Result<Exit, Stop> {
    let Part { folder, unaffected } = part;
    check_not_synced(plans, args.folder(), wanted.keys().chain(unaffected))?;
    let mut edits = folder.edits(wanted);
    if let Some(error) = unbuilt_unit_error(&edits, &plans.incomplete) {
        return Err(error.into());
    }
    edits.extend(folder.temporary_files.iter().map(|it| Edit::Remove(it)));

    let place = args.folder().display();
    let edited = count(edits.len(), "file");
    let summary = if edits.is_empty() {
        let unstaged = unstaged_files(args, wanted)?;
        if unstaged == 0 {
            output.print_lines(&[Line::of(up_to_date(args, wanted, unaffected))])?;
            return Ok(Exit::Fine);
        }
        let files = count(unstaged, "file");
        format!(
            "The snapshot in {place} has {files} that git does not have. Review and `git add` the folder."
        )
    } else if !args.check {
        folder.apply(&edits)?;
        format!("Updated {edited} in {place}. Review and `git add` the folder.")
    } else if args.folder().exists() {
        output.print_lines(&differences(plans, folder))?;
        format!("The snapshot in {place} is out of date in {edited}. Run `knplan snapshot`.")
    } else {
        format!("There is no snapshot in {place}. Run `knplan snapshot`.")
    };
    output.print_lines(&listing(args, &edits))?;
    output.print_lines(&[Line::styled(BOLD, summary)])?;
    Ok(Exit::Differences.with_exit_zero(args.exit_zero))
}

fn up_to_date(args: &Args, wanted: &Files, unaffected: &BTreeSet<String>) -> String {
    let start = format!("The snapshot in {} is up to date", args.folder().display());
    let all = count(wanted.len() + unaffected.len(), "file");
    match wanted.len() {
        affected if !unaffected.is_empty() => {
            format!("{start} with this change, which affects {affected} of its {all}.")
        }
        0 => "Found no Knative objects to snapshot.".into(),
        _ => format!("{start}: {all}."),
    }
}

/// With `--env`, a run is responsible for that environment's files, and for those of the objects that it plans.
///
/// Snapshots written with the older folder layout have those files under the unit's path, so that path counts too.
fn is_in_scope(path: &str, chosen: &str, plans: &Plans) -> bool {
    let chosen = chosen.trim_start_matches("./").trim_end_matches('/');
    let is_of_a_parent = |plan: &Plan| {
        let mut roots = plan.roots.iter();
        roots.any(|root| path.starts_with(&layout::root_folder(plan.environment.as_deref(), root)))
    };
    let mut units = plans.contents.iter().flat_map(|contents| &contents.units);
    layout::belongs_to(path, Some(chosen))
        || plans.all.iter().any(is_of_a_parent)
        || units.any(|unit| !unit.objects.is_empty() && layout::belongs_to(path, Some(&unit.path)))
}

/// Refuses to remove a file that may belong to a kustomization or chart which could not be built.
fn unbuilt_unit_error(edits: &[Edit], gaps: &[IncompleteUnit]) -> Option<Diagnostic> {
    for edit in edits {
        let Edit::Remove(path) = edit else { continue };
        let may_be_its = |gap: &&IncompleteUnit| {
            let is_in_older_layout = path.starts_with(&layout::prefix(Some(&gap.path)));
            (layout::belongs_to(path, gap.environment.as_deref()) || is_in_older_layout)
                && gap
                    .namespaces
                    .as_ref()
                    .is_none_or(|all| all.contains(layout::namespace_of(path)))
        };
        if let Some(gap) = gaps.iter().find(may_be_its) {
            let message = format!(
                "{} cannot be built in full, so knplan cannot tell whether {path} is still right",
                gap.name
            );
            let help = "fix the build; `knplan list` says what is wrong. If the object is gone, remove its files by hand";
            return Some(Diagnostic::error(Code::BuildFailed, message).help(help));
        }
    }
    None
}

/// After the hook writes new files, it must keep failing until they are staged.
fn unstaged_files(args: &Args, wanted: &Files) -> Result<usize, Diagnostic> {
    if !args.plan.tracked {
        return Ok(0);
    }
    let checkout = Checkout::new(true);
    let folder = checkout.path_of(args.folder());
    let untracked = checkout
        .git()
        .map(|git| git.untracked_under(&folder))
        .unwrap_or_default();
    let is_ours = |file: &&String| wanted.contains_key(&path::relative_from(&folder, file));
    match checkout.failure() {
        Some(failure) => Err(failure.clone()),
        None => Ok(untracked.iter().filter(is_ours).count()),
    }
}

/// Empty if the files differ only in formatting, or if only new kinds of children are added.
fn differences(plans: &Plans, folder: &Folder) -> Vec<Line> {
    let mut reviews = Vec::new();
    for plan in &plans.all {
        let is_its = |path: &str| layout::belongs_to(path, plan.environment.as_deref());
        // What `ignore` hides from a diff is still in the files, and is the reason why they are out of date.
        reviews.push(Existing::new(&folder.children(is_its)).review(plan, &[]));
    }
    // The summary counts Revisions, which a snapshot does not hold.
    let reviews = Redacted::new(reviews);
    text::without_summary(&reviews, Detail::Fields)
}

fn listing(args: &Args, edits: &[Edit]) -> Vec<Line> {
    let (listed, rest) = split_list(edits, MAX_FILES_SHOWN);
    let mut lines = Vec::new();
    for edit in listed {
        let action = match edit {
            Edit::Add(..) => Action::Add,
            Edit::Change(..) => Action::Change,
            Edit::Remove(_) => Action::Delete,
        };
        let file = args.folder().join(edit.path());
        lines.push(marked(action, file.display().to_string()));
    }
    if !rest.is_empty() {
        lines.push(Line::indented(2).plain(format!("and {} more", rest.len())));
    }
    lines
}
