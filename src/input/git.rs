//! Running the user's git, and what it knows of the checkout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::files::{identity, way_between, without_dots};
use crate::diagnostic::{Code, Diagnostic};

/// git sets these for a hook, and they would lead it back out of a submodule.
const HOOK_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"];

/// The files under the working directory's repository that git tracks or has staged, as absolute paths.
pub fn tracked_files() -> Result<BTreeSet<PathBuf>, Diagnostic> {
    let listed = git(&["rev-parse", "--show-toplevel"]).and_then(|top| {
        let top = identity(Path::new(top.trim_end_matches('\n')));
        let names = git(&[
            "ls-files",
            "-z",
            "--full-name",
            "--recurse-submodules",
            "--",
            ":/",
        ])?;
        Ok(names
            .split_terminator('\0')
            .map(|name| top.join(name))
            .collect())
    });
    listed.map_err(|said| {
        Diagnostic::error(
            Code::Unreadable,
            format!("--tracked needs a git repository: {said}"),
        )
        .help("run knplan inside one, or leave the flag out")
    })
}

/// The files under a folder that git tracks although a `.gitignore` names them.
pub(super) fn tracked_and_ignored(folder: &Path) -> Vec<PathBuf> {
    let (here, there) = (identity(Path::new(".")), identity(folder));
    let top = |inside: &Path| {
        inside
            .ancestors()
            .find(|it| it.join(".git").exists())
            .map(Path::to_owned)
    };
    if top(&there).is_none_or(|top_there| Some(top_there) != top(&here)) {
        return Vec::new();
    }
    let way = way_between(&here, &there);
    let literal = format!(":(literal){way}");
    let names = git(&[
        "ls-files",
        "-z",
        "--cached",
        "--ignored",
        "--exclude-standard",
        "--",
        &literal,
    ]);
    let inside =
        |name: &str| Some(folder.join(without_dots(&here.join(name)).strip_prefix(&there).ok()?));
    names
        .unwrap_or_default()
        .split_terminator('\0')
        .filter_map(inside)
        .collect()
}

/// The commit at which HEAD left a branch. None if the clone lacks the branch or the history.
pub fn fork_point(branch: &str) -> Option<String> {
    Some(
        git(&["merge-base", "--end-of-options", branch, "HEAD"])
            .ok()?
            .trim()
            .to_owned(),
    )
}

/// The way from the top of the repository to the working directory: empty, or ending in `/`.
pub fn working_prefix() -> String {
    git(&["rev-parse", "--show-prefix"])
        .unwrap_or_default()
        .trim_end_matches('\n')
        .to_owned()
}

pub(super) fn command(submodule: Option<&Path>, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    if let Some(folder) = submodule {
        HOOK_VARIABLES
            .iter()
            .fold(command.current_dir(folder), |command, name| {
                command.env_remove(name)
            });
    }
    // A partial clone would otherwise go to the network for what it lacks.
    command
        .args(arguments)
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null());
    command
}

/// What git printed, or else its complaint.
pub(super) fn git(arguments: &[&str]) -> Result<String, String> {
    git_in(None, arguments)
}

pub(super) fn git_in(submodule: Option<&Path>, arguments: &[&str]) -> Result<String, String> {
    let output = command(submodule, arguments)
        .output()
        .map_err(|error| format!("cannot run git: {error}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr)
            .lines()
            .next()
            .unwrap_or_default()
            .into())
    }
}
