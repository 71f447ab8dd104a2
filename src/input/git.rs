//! Running the user's git on one repository.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::path;

/// The branches that are taken for a remote's default when the clone does not say.
const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

#[derive(Clone)]
pub(crate) struct Git {
    /// The top of the work tree.
    pub(super) top: PathBuf,
    /// The variables that git sets for a hook, and that would mislead it here.
    misleading: &'static [&'static str],
}

impl Git {
    /// The repository around an absolute folder.
    pub(super) fn around(folder: &Path) -> Option<Self> {
        // A hook in a linked worktree gets GIT_DIR alone, and git then takes any working directory for the top.
        if std::env::var_os("GIT_WORK_TREE").is_none()
            && let Some(top) = folder.ancestors().find(|top| top.join(".git").exists())
        {
            return Some(Self {
                top: top.to_owned(),
                misleading: &["GIT_DIR"],
            });
        }
        std::env::var_os("GIT_DIR")?;
        let here = Self {
            top: folder.to_owned(),
            misleading: &[],
        };
        let top = PathBuf::from(here.line(&["rev-parse", "--show-toplevel"])?);
        Some(Self { top, ..here })
    }

    /// None if the submodule is not checked out.
    pub(super) fn submodule(&self, folder: &Path) -> Option<Self> {
        let top = self.top.join(folder);
        top.join(".git").exists().then_some(Self {
            top,
            misleading: &["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"],
        })
    }

    pub(crate) fn commit(&self, revision: &str) -> Option<String> {
        let commit = format!("{revision}^{{commit}}");
        self.line(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &commit,
        ])
    }

    /// The commit at which HEAD left a branch. None if the clone lacks the branch or the history.
    pub(crate) fn fork_point(&self, branch: &str) -> Option<String> {
        self.line(&["merge-base", "--end-of-options", branch, "HEAD"])
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.line(&["rev-parse", "--is-shallow-repository"])
            .is_some_and(|answer| answer == "true")
    }

    /// Whether a commit has changes to YAML or JSON files that HEAD lacks.
    pub(crate) fn is_ahead_of_head(&self, commit: &str) -> bool {
        let range = format!("HEAD...{commit}");
        let mut arguments = vec!["diff", "--name-only", "--no-renames", &range];
        arguments.extend(["--", "*.yaml", "*.yml", "*.json"]);
        self.line(&arguments).is_some_and(|names| !names.is_empty())
    }

    /// The default branch of the remote, as in `origin/main`. Of several remotes, `origin` comes first.
    pub(crate) fn default_branch(&self) -> Option<String> {
        let remotes = self.line(&["remote"])?;
        let mut remotes: Vec<&str> = remotes.lines().filter(|name| *name != "origin").collect();
        remotes.insert(0, "origin");
        for remote in remotes {
            let head = format!("refs/remotes/{remote}/HEAD");
            let mut branches = Vec::from_iter(self.line(&["symbolic-ref", "--short", &head]));
            branches.extend(USUAL_BRANCHES.map(|branch| format!("{remote}/{branch}")));
            for branch in branches {
                if self.commit(&format!("refs/remotes/{branch}")).is_some() {
                    return Some(branch);
                }
            }
        }
        None
    }

    /// The files under a folder that git neither tracks nor ignores.
    pub(crate) fn untracked_under(&self, folder: &str) -> Vec<String> {
        let pattern = format!(":(literal)./{folder}");
        let names = self.output(&[
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--",
            &pattern,
        ]);
        let names = names.unwrap_or_default();
        let names = names
            .split(|byte| *byte == 0)
            .filter(|name| !name.is_empty());
        names.map(path::from_bytes).collect()
    }

    pub(crate) fn remote_urls(&self) -> Vec<String> {
        let settings = self.line(&["config", "--get-regexp", r"^remote\..*\.(push)?url$"]);
        let settings = settings.unwrap_or_default();
        settings
            .lines()
            .filter_map(|setting| Some(setting.split_once(' ')?.1.to_owned()))
            .collect()
    }

    /// Whether a pattern of `.gitignore` or its like matches a path, tracked or not.
    pub(super) fn excludes(&self, path: &str) -> bool {
        let path = format!("./{path}");
        self.line(&["check-ignore", "--quiet", "--no-index", &path])
            .is_some()
    }

    /// The ids that files of the work tree would get in a commit, in their order.
    pub(super) fn hash(&self, files: &[&str], flags: &[&str]) -> Result<Vec<String>, String> {
        // git reads a line in double quotes as a C string, which can hold any name.
        let mut lines = Vec::new();
        for file in files {
            lines.push(b'"');
            for byte in path::to_system(file).as_os_str().as_encoded_bytes() {
                lines.extend(format!("\\{byte:03o}").bytes());
            }
            lines.extend(b"\"\n");
        }
        let mut command = self.command(&[&["hash-object", "--stdin-paths"], flags].concat());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut process = command.spawn().map_err(|error| error.to_string())?;
        let stdin = process.stdin.take();
        let output = std::thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut pipe| pipe.write_all(&lines)));
            process.wait_with_output()
        });
        let output = output.map_err(|error| error.to_string())?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(String::from_utf8_lossy(&output.stdout)
            .lines()
            .map(str::to_owned)
            .collect())
    }

    /// What git printed, or else its complaint.
    pub(super) fn output(&self, arguments: &[&str]) -> Result<Vec<u8>, String> {
        let output = self
            .command(arguments)
            .output()
            .map_err(|error| format!("cannot run git: {error}"))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        Err(complaint.lines().next().unwrap_or_default().into())
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        for variable in self.misleading {
            command.env_remove(variable);
        }
        // A partial clone and Git LFS would otherwise go to the network for what they lack.
        command
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_LFS_SKIP_SMUDGE", "1")
            .current_dir(&self.top)
            .args(arguments)
            .stdin(Stdio::null());
        command
    }

    fn line(&self, arguments: &[&str]) -> Option<String> {
        let printed = self.output(arguments).ok()?;
        Some(String::from_utf8_lossy(&printed).trim_end().to_owned())
    }
}
