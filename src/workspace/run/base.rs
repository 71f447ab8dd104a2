//! Resolves `--base` to a tree.

use crate::diagnostic::{Code, Diagnostic, quote};
use crate::input::{Git, Tree, USUAL_BRANCHES};
use crate::workspace::options::Project;

/// The merge base of HEAD and the remote's default branch, or else HEAD.
pub(super) const AUTO: &str = "auto";
const HEADS: &str = "refs/heads/";
const REMOTES: &str = "refs/remotes/";
const FETCH_HISTORY: &str = "run `git fetch --unshallow`, or check out with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab";

pub(crate) struct Base {
    pub tree: Tree,
    pub(super) project: Project,
    /// Warnings that the comparison may mislead.
    pub notes: Vec<Diagnostic>,
    /// Whether this is `auto`, and there are commits between it and HEAD.
    pub is_behind_head: bool,
}

impl Base {
    /// `BRANCH...` and `BRANCH...HEAD` mean the merge base of the branch and HEAD.
    pub(crate) fn find(head: &Tree, revision: &str) -> Result<Self, Diagnostic> {
        let otherwise = "compare with --live or --against";
        let git = head.checkout.git_for("--base", otherwise)?;
        if revision == AUTO {
            return Self::automatic(head, git);
        }
        let branch = revision
            .strip_suffix("...HEAD")
            .or(revision.strip_suffix("..."));
        let commit = branch.map_or_else(|| git.commit(revision), |it| git.merge_base(it));
        // Before the first commit HEAD names a branch that has no files, and a hook must be able to compare with it.
        if commit.is_none() && !(revision == "HEAD" && git.is_before_first_commit()) {
            return Err(unknown_revision(git, revision));
        }
        let may_be_ahead = branch.is_none() && !revision.starts_with("HEAD");
        let is_ahead = may_be_ahead && commit.as_deref().is_some_and(|it| git.is_ahead_of_head(it));
        let tree = head.at(git, revision, commit.as_deref())?;
        Ok(Self::new(
            tree,
            is_ahead.then(|| ahead_note(revision)),
            false,
        ))
    }

    fn new(tree: Tree, note: Option<Diagnostic>, is_behind_head: bool) -> Self {
        Self {
            project: Project::read(&tree),
            tree,
            notes: Vec::from_iter(note),
            is_behind_head,
        }
    }

    fn automatic(head: &Tree, git: &Git) -> Result<Self, Diagnostic> {
        let default = git.default_branch();
        let branch = default.clone().or_else(|| only_remote_branch(git));
        let fork_of = |branch| git.merge_base(&format!("{REMOTES}{branch}"));
        let (Some(branch), Some(fork)) = (&branch, branch.as_ref().and_then(fork_of)) else {
            let mut base = Self::find(head, "HEAD")?;
            base.notes = Vec::from_iter(why_head_is_a_guess(git, branch.as_deref()));
            return Ok(base);
        };
        let name = format!("{branch}...");
        let is_behind_head = git.commit("HEAD").as_ref() != Some(&fork);
        // A clone of one branch, as CI makes it, has only the branch that is under review.
        let is_guess = default.is_none() && (!is_behind_head || is_checked_out(git, branch));
        let note = is_guess.then(|| unknown_default_branch(git, &name));
        let tree = head.at(git, &name, Some(&fork))?;
        Ok(Self::new(tree, note, is_behind_head))
    }
}

/// The remote branch, such as `origin/develop`, if there is exactly one.
fn only_remote_branch(git: &Git) -> Option<String> {
    let branches = git.branches();
    let mut remote = branches.iter().filter_map(|it| it.strip_prefix(REMOTES));
    let first = remote.next()?;
    remote.next().is_none().then(|| first.to_owned())
}

/// Whether the current branch has the name of a remote one.
fn is_checked_out(git: &Git, remote_branch: &str) -> bool {
    let name = remote_branch.split_once('/').unwrap_or_default().1;
    git.current_branch() == Some(format!("{HEADS}{name}"))
}

/// Warns that the base fell back to HEAD. None if HEAD has no commit, or there is no other branch that it could have
/// started from.
///
/// Each message names the flag, since Markdown shows no help for a warning.
fn why_head_is_a_guess(git: &Git, default_branch: Option<&str>) -> Option<Diagnostic> {
    git.commit("HEAD")?;
    if git.is_shallow() {
        let message = "this clone is too shallow to tell where the branch started, so it is compared with HEAD, and its commits are not looked at; `--base` names another revision";
        return Some(Diagnostic::warning(Code::Skipped, message).help(FETCH_HISTORY));
    }
    if let Some(branch) = default_branch {
        let message = format!(
            "HEAD has no commit in common with {}, so the base is HEAD, and its commits are not looked at; `--base` names another",
            quote(branch)
        );
        let help = "name the revision to compare with, as in `--base origin/BRANCH...`";
        return Some(Diagnostic::warning(Code::Skipped, message).help(help));
    }
    let branches = git.branches();
    let is_on_default_branch = git.current_branch().is_some_and(|current| {
        let is_usual = USUAL_BRANCHES.contains(&current.trim_start_matches(HEADS));
        let is_local = |branch: &String| branch.starts_with(HEADS);
        branches.iter().all(is_local) && (is_usual || branches.len() == 1)
    });
    (!is_on_default_branch).then(|| unknown_default_branch(git, "HEAD"))
}

fn unknown_default_branch(git: &Git, base: &str) -> Diagnostic {
    let message = format!(
        "the default branch is not known, so the base is {}, and the commits up to there are not looked at; `--base` names another",
        quote(base)
    );
    let mut help = String::from("name the branch that the change is for, as in `--base BRANCH...`");
    if git.is_shallow() {
        help += &format!("; to get its history, {FETCH_HISTORY}");
    } else if !git.remote_urls().is_empty() {
        help += "; or fetch it, and run `git remote set-head origin --auto`";
    }
    Diagnostic::warning(Code::Skipped, message).help(help)
}

fn unknown_revision(git: &Git, revision: &str) -> Diagnostic {
    let message = format!("git has no revision {}", quote(revision));
    let error = Diagnostic::error(Code::Unreadable, message);
    if git.is_shallow() {
        return error.help(format!("this is a shallow clone; {FETCH_HISTORY}"));
    }
    error.help(
        "check the name, or run `git fetch`; a branch that is only on the remote is `origin/NAME`",
    )
}

/// Commits that the base has and HEAD lacks would show as if the change reverted them.
fn ahead_note(revision: &str) -> Diagnostic {
    let message = format!(
        "{} has changes that HEAD lacks, and they show here as if they were undone",
        quote(revision)
    );
    let help = format!("to see only what this branch does, pass `--base {revision}...`");
    Diagnostic::note(Code::BaseAhead, message).help(help)
}
