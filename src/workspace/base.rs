//! From what `--base` says to the tree of that side.

use crate::diagnostic::{Code, Diagnostic, quote};
use crate::input::{Git, Tree};

/// Stands for the commit at which HEAD left the remote's default branch, or else for HEAD.
pub(super) const AUTO: &str = "auto";
const FETCH_HISTORY: &str = "run `git fetch --unshallow`, or check out with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab";

pub(super) struct Base {
    pub tree: Tree,
    /// What may make the comparison mislead.
    pub notes: Vec<Diagnostic>,
    /// Whether this is `auto`, and there are commits between it and HEAD.
    pub is_behind_head: bool,
}

impl Base {
    /// `BRANCH...` and `BRANCH...HEAD` stand for the commit at which HEAD left the branch.
    pub fn find(head: &Tree, revision: &str) -> Result<Self, Diagnostic> {
        let git = head
            .checkout
            .git_for("--base", "compare with --live or --against")?;
        if revision == AUTO {
            return Self::automatic(head, git);
        }
        let branch = revision
            .strip_suffix("...HEAD")
            .or(revision.strip_suffix("..."));
        let commit = match branch {
            Some(branch) => git.fork_point(branch),
            None => git.commit(revision),
        };
        // Before the first commit HEAD names a branch that has no files, and a hook must be able to compare with it.
        if commit.is_none() && revision != "HEAD" {
            return Err(unknown_revision(git, revision));
        }
        let may_be_ahead = branch.is_none() && !revision.starts_with("HEAD");
        let is_ahead = may_be_ahead && commit.as_deref().is_some_and(|it| git.is_ahead_of_head(it));
        Ok(Self {
            tree: head.at(git, revision, commit.as_deref())?,
            notes: Vec::from_iter(is_ahead.then(|| ahead_note(revision))),
            is_behind_head: false,
        })
    }

    fn automatic(head: &Tree, git: &Git) -> Result<Self, Diagnostic> {
        let branch = git.default_branch();
        let fork = branch.as_deref().and_then(|branch| git.fork_point(branch));
        if let (Some(branch), Some(fork)) = (&branch, &fork) {
            return Ok(Self {
                tree: head.at(git, &format!("{branch}..."), Some(fork))?,
                notes: Vec::new(),
                is_behind_head: git.commit("HEAD").as_ref() != Some(fork),
            });
        }
        let mut base = Self::find(head, "HEAD")?;
        if git.is_shallow() {
            let message = "this clone is too shallow to tell where the branch started, so it is compared with HEAD, and its commits are not looked at";
            base.notes
                .push(Diagnostic::warning(Code::Skipped, message).help(FETCH_HISTORY));
        }
        Ok(base)
    }
}

fn unknown_revision(git: &Git, revision: &str) -> Diagnostic {
    let help = if git.is_shallow() {
        format!("this is a shallow clone; {FETCH_HISTORY}")
    } else {
        "check the name, or run `git fetch`; a branch that is only on the remote is `origin/NAME`"
            .into()
    };
    Diagnostic::error(
        Code::Unreadable,
        format!("git has no revision {}", quote(revision)),
    )
    .help(help)
}

/// What others have done on a branch since HEAD left it would seem to be undone.
fn ahead_note(revision: &str) -> Diagnostic {
    let message = format!(
        "{} has changes that HEAD lacks, and they show here as if they were undone",
        quote(revision)
    );
    let help = format!("to see only what this branch does, pass `--base {revision}...`");
    Diagnostic::note(Code::BaseAhead, message).help(help)
}
