//! Running the user's git on one repository.
//!
//! If git fails, a query returns None or an empty list, as if the answer were no. The failure is recorded, and ends the
//! run: see `Checkout::failure`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, OnceLock};

use super::path;
use crate::diagnostic::{Code, Diagnostic};

/// The first version with `rev-parse --is-shallow-repository`. Everything else that is used here is older.
const OLDEST_GIT: &str = "2.15";
/// What git exits with when it does not know a flag.
const BAD_USAGE: i32 = 129;
/// The branches that are taken for a remote's default when the clone does not say.
pub(crate) const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

/// The first failure of git or of the disk in one checkout.
pub(super) type FirstFailure = Arc<OnceLock<Diagnostic>>;

#[derive(Clone)]
pub(crate) struct Git {
    /// The top of the work tree.
    pub(super) top: PathBuf,
    /// The variables that git sets for a hook, and that would mislead it here.
    unset_variables: &'static [&'static str],
    pub(super) failure: FirstFailure,
}

#[derive(Clone)]
pub(super) struct GitError {
    pub reason: String,
    /// None if git's message suggests no remedy.
    pub remedy: Option<String>,
    pub is_not_installed: bool,
}

impl Git {
    /// The repository around an absolute folder.
    pub(super) fn around(folder: &Path, failure: &FirstFailure) -> Option<Self> {
        let here = Self {
            top: folder.to_owned(),
            unset_variables: &[],
            failure: Arc::clone(failure),
        };
        // A hook in a linked worktree gets GIT_DIR alone, and git then takes any working directory for the top.
        if std::env::var_os("GIT_WORK_TREE").is_none()
            && let Some(top) = folder.ancestors().find(|top| top.join(".git").exists())
        {
            return Some(Self {
                top: top.to_owned(),
                unset_variables: &["GIT_DIR"],
                ..here
            });
        }
        std::env::var_os("GIT_DIR")?;
        let top = PathBuf::from(here.query(&["rev-parse", "--show-toplevel"])?);
        Some(Self { top, ..here })
    }

    /// None if the submodule is not checked out.
    pub(super) fn submodule(&self, folder: &Path) -> Option<Self> {
        let top = self.top.join(folder);
        top.join(".git").exists().then(|| Self {
            top,
            unset_variables: &["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"],
            failure: Arc::clone(&self.failure),
        })
    }

    pub(crate) fn commit(&self, revision: &str) -> Option<String> {
        // git would take it for a flag, and no revision is named so.
        if revision.starts_with('-') {
            return None;
        }
        let commit = format!("{revision}^{{commit}}");
        self.query(&["rev-parse", "--verify", "--quiet", &commit])
    }

    /// Whether HEAD is a branch that has no commit yet, as opposed to one whose commit is lost.
    pub(crate) fn is_before_first_commit(&self) -> bool {
        let id = self.query(&["rev-parse", "--verify", "--quiet", "HEAD"]);
        id.is_none() && self.current_branch().is_some()
    }

    /// As in `refs/heads/main`. None if HEAD is detached.
    pub(crate) fn current_branch(&self) -> Option<String> {
        self.query(&["symbolic-ref", "--quiet", "HEAD"])
    }

    /// The local and the remote branches, by their full names.
    pub(crate) fn branches(&self) -> Vec<String> {
        let format = "--format=%(refname)";
        self.lines(&["for-each-ref", format, "refs/heads", "refs/remotes"])
    }

    /// The merge base of a branch and HEAD. None if the clone lacks the branch or the history.
    pub(crate) fn merge_base(&self, branch: &str) -> Option<String> {
        self.query(&["merge-base", &self.commit(branch)?, &self.commit("HEAD")?])
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.query(&["rev-parse", "--is-shallow-repository"])
            .is_some_and(|query| query == "true")
    }

    /// Whether a commit has changes to YAML or JSON files that HEAD lacks.
    pub(crate) fn is_ahead_of_head(&self, commit: &str) -> bool {
        let Some(fork) = self.merge_base(commit).filter(|fork| fork != commit) else {
            return false;
        };
        let mut arguments = vec!["diff-tree", "-r", "--name-only", &fork, commit];
        arguments.extend(["--", "*.yaml", "*.yml", "*.json"]);
        self.query(&arguments)
            .is_some_and(|names| !names.is_empty())
    }

    /// The default branch of the remote, as in `origin/main`. Of several remotes, `origin` comes first.
    pub(crate) fn default_branch(&self) -> Option<String> {
        let remotes = self.query(&["remote"])?;
        let mut remotes: Vec<&str> = remotes.lines().filter(|name| *name != "origin").collect();
        remotes.insert(0, "origin");
        for remote in remotes {
            let head = format!("refs/remotes/{remote}/HEAD");
            let mut branches = Vec::from_iter(self.query(&["symbolic-ref", "--quiet", &head]));
            branches.extend(USUAL_BRANCHES.map(|branch| format!("refs/remotes/{remote}/{branch}")));
            for branch in branches {
                if let Some(name) = branch.strip_prefix("refs/remotes/")
                    && self.commit(&branch).is_some()
                {
                    return Some(name.to_owned());
                }
            }
        }
        None
    }

    /// The files under a folder that git neither tracks nor ignores.
    pub(crate) fn untracked_under(&self, folder: &str) -> Vec<String> {
        if path::is_outside(folder) {
            return Vec::new();
        }
        let pattern = format!(":(literal)./{folder}");
        let names = self.query(&[
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--",
            &pattern,
        ]);
        let names = names.iter().flat_map(|names| names.split_terminator('\0'));
        names.map(str::to_owned).collect()
    }

    /// The URLs of the remotes, both as they are configured and as `insteadOf` rewrites them.
    pub(crate) fn remote_urls(&self) -> Vec<String> {
        let settings = self.settings(r"^remote\..*\.(push)?url$");
        let mut urls: Vec<String> = settings.into_iter().map(|(_, url)| url).collect();
        let listed = self.query(&["remote", "--verbose"]).unwrap_or_default();
        let rewritten = listed.lines().filter_map(|it| it.split_whitespace().nth(1));
        urls.extend(rewritten.map(str::to_owned));
        urls
    }

    pub(crate) fn tags(&self) -> Vec<String> {
        self.lines(&["for-each-ref", "--format=%(refname:strip=2)", "refs/tags"])
    }

    pub(super) fn is_partial_clone(&self) -> bool {
        let keys = r"^(remote\..*\.promisor|extensions\.partialclone)$";
        !self.settings(keys).is_empty()
    }

    /// The keys of git's configuration that match a regular expression, each with its value.
    pub(super) fn settings(&self, keys: &str) -> Vec<(String, String)> {
        let printed = self.query(&["config", "-z", "--get-regexp", keys]);
        let settings = printed.iter().flat_map(|printed| printed.split('\0'));
        let settings = settings.filter_map(|setting| setting.split_once('\n'));
        settings
            .map(|(key, value)| (key.into(), value.into()))
            .collect()
    }

    /// Whether a pattern of `.gitignore` or its like matches a path, tracked or not.
    pub(super) fn excludes(&self, path: &str) -> bool {
        let path = format!("./{path}");
        !path.contains('\0')
            && self
                .query(&["check-ignore", "--quiet", "--no-index", &path])
                .is_some()
    }

    /// The ids that files of the work tree would get in a commit, in their order.
    pub(super) fn hash(&self, files: &[&str], flags: &[&str]) -> Result<Vec<String>, GitError> {
        // git reads a line in double quotes as a C string, which can hold any name.
        let mut lines = Vec::new();
        for file in files {
            lines.push(b'"');
            for &byte in path::to_system(file).as_os_str().as_encoded_bytes() {
                match byte {
                    b'"' | b'\\' | ..b' ' => lines.extend(format!("\\{byte:03o}").bytes()),
                    _ => lines.push(byte),
                }
            }
            lines.extend(b"\"\n");
        }
        let mut command = self.command(&[&["hash-object", "--stdin-paths"], flags].concat());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut process = command.spawn()?;
        let stdin = process.stdin.take();
        let output = std::thread::scope(|scope| {
            // A write fails only if git has ended, and then its status says why.
            scope.spawn(|| stdin.map(|mut pipe| pipe.write_all(&lines)));
            process.wait_with_output()
        });
        let ids = stdout_of(output?)?;
        Ok(path::from_bytes(&ids).lines().map(str::to_owned).collect())
    }

    /// For a command whose exit code 1 is a failure too. The caller reports a failure.
    pub(super) fn output(&self, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
        stdout_of(self.command(arguments).output()?)
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        for variable in self.unset_variables {
            command.env_remove(variable);
        }
        command
            // A partial clone and Git LFS would otherwise go to the network for what they lack.
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_LFS_SKIP_SMUDGE", "1")
            // This stops a git that does not know GIT_NO_LAZY_FETCH.
            .env("GIT_ALLOW_PROTOCOL", "none")
            // Errors are recognized by `fatal:` and `error:`, so they must be in English.
            .env("LANGUAGE", "en")
            .current_dir(&self.top)
            .args(arguments)
            .stdin(Stdio::null());
        command
    }

    /// Records a failure, unless git is not installed. Folders can be searched without git, and flags that need it
    /// report their own error.
    pub(super) fn fail(&self, error: &GitError) {
        if !error.is_not_installed {
            self.failure.get_or_init(|| error.diagnostic());
        }
    }

    fn lines(&self, arguments: &[&str]) -> Vec<String> {
        let printed = self.query(arguments).unwrap_or_default();
        printed.lines().map(str::to_owned).collect()
    }

    /// What git prints. None if it answers no, which it does with exit code 1 and no error message.
    fn query(&self, arguments: &[&str]) -> Option<String> {
        let printed = match self.command(arguments).output() {
            Ok(output)
                if output.status.code() == Some(1)
                    && !path::from_bytes(&output.stderr).lines().any(is_error) =>
            {
                return None;
            }
            Ok(output) => stdout_of(output),
            Err(error) => Err(error.into()),
        };
        let printed = printed.inspect_err(|error| self.fail(error)).ok()?;
        Some(path::from_bytes(&printed).trim_end().to_owned())
    }
}

impl GitError {
    pub(crate) fn diagnostic(&self) -> Diagnostic {
        let remedy = self.remedy.as_deref();
        Diagnostic::error(Code::Unreadable, format!("git failed: {}", self.reason))
            .help(remedy.unwrap_or("check that `git status` and `git fsck` work here"))
    }
}

impl From<io::Error> for GitError {
    fn from(error: io::Error) -> Self {
        let is_not_installed = error.kind() == io::ErrorKind::NotFound;
        Self {
            reason: format!("it cannot be run: {error}"),
            remedy: is_not_installed
                .then(|| format!("install git {OLDEST_GIT} or later, and put it on PATH")),
            is_not_installed,
        }
    }
}

pub(super) fn stdout_of(output: Output) -> Result<Vec<u8>, GitError> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines = || stderr.lines().map(str::trim);
    let reason = match lines().rfind(|line| is_error(line)).or(lines().next()) {
        Some(line) => line
            .trim_start_matches("fatal: ")
            .trim_start_matches("error: ")
            .to_owned(),
        None => format!("it ended with {}", output.status),
    };
    let remedy = if output.status.code() == Some(BAD_USAGE) {
        Some(format!(
            "knplan needs git {OLDEST_GIT} or later; see `git --version`"
        ))
    } else {
        let command = lines().find(|line| line.starts_with("git config "));
        command.map(|command| format!("git suggests `{command}`"))
    };
    Err(GitError {
        reason,
        remedy,
        is_not_installed: false,
    })
}

fn is_error(line: &str) -> bool {
    line.starts_with("fatal:") || line.starts_with("error:")
}
