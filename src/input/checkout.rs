//! The repository as it was at a git revision, copied to a temporary folder.
//!
//! Only git's object store is read: the checkout and the index are never touched, and no filter or hook runs.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::Stdio;

use super::files::{Tree, identity, without_dots};
use super::git::{command, fork_point, git, git_in};
use super::kustomization::has_its_name;
use super::project::FILE_NAME;
use crate::diagnostic::{Code, Diagnostic, quote};

const SYMLINK_MODE: &str = "120000";
#[cfg(unix)]
const EXECUTABLE_MODE: &str = "100755";
/// The endings of manifests, and of a packed chart.
const DATA: [&str; 4] = ["yaml", "yml", "json", "tgz"];
/// No manifest, and no input to a build of one, is larger.
const LARGEST_BLOB: u64 = 64 << 20;

/// The copy goes when this is dropped.
pub struct Checkout {
    copy: tempfile::TempDir,
    /// The top of the real checkout.
    top: PathBuf,
    pub tree: Tree,
    /// What may make the comparison mislead.
    pub notes: Vec<Diagnostic>,
}

struct Blob {
    mode: String,
    id: String,
    /// From the top of the repository.
    path: PathBuf,
    /// The folder of the submodule that has it, if one does.
    submodule: Option<PathBuf>,
}

impl Checkout {
    /// `BRANCH...` and `BRANCH...HEAD` stand for the commit at which HEAD left the branch.
    pub fn new(revision: &str) -> Result<Self, Diagnostic> {
        let places = git(&["rev-parse", "--show-toplevel", "--show-prefix"]).map_err(|said| {
            Diagnostic::error(
                Code::Unreadable,
                format!("--base needs a git repository: {said}"),
            )
            .help("run knplan inside one, or compare with --live or --against")
        })?;
        let (top, prefix) = places.split_once('\n').unwrap_or_default();
        let commit = match revision
            .strip_suffix("...HEAD")
            .or(revision.strip_suffix("..."))
        {
            Some(branch) => fork_point(branch),
            None => git(&[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &format!("{revision}^{{commit}}"),
            ])
            .ok(),
        };
        let commit = commit.as_deref().map(str::trim);
        // Before the first commit HEAD names a branch that has no files, and a hook must be able to compare with it.
        if commit.is_none() && revision != "HEAD" {
            return Err(unknown_revision(revision));
        }
        let failed = |why: String| {
            Diagnostic::error(
                Code::Unreadable,
                format!("cannot read {} from git: {why}", quote(revision)),
            )
            .help("check the clone with `git fsck`; a partial clone needs its blobs fetched first")
        };
        let top = PathBuf::from(top);
        let mut notes = Vec::from_iter(commit.and_then(|commit| is_ahead(revision, commit)));
        let listing = commit.map(|commit| list(&top, None, commit, &mut notes));
        let blobs = wanted(
            listing.transpose().map_err(failed)?.unwrap_or_default(),
            &top,
        );
        let copy = tempfile::Builder::new()
            .prefix("knplan-base-")
            .tempdir()
            .map_err(|error| failed(error.to_string()))?;
        let tree = Tree {
            folder: identity(copy.path()).join(prefix.trim_end_matches('\n')),
            label: Some(format!("{revision}:")),
        };
        blobs
            .chunk_by(|a, b| a.submodule == b.submodule)
            .try_for_each(|blobs| extract(blobs, copy.path()))
            .and_then(|()| std::fs::create_dir_all(&tree.folder))
            .map_err(|error| failed(error.to_string()))?;
        Ok(Self {
            copy,
            top,
            tree,
            notes,
        })
    }

    /// Whether a path of the checkout is one that git could have an earlier version of.
    pub fn holds(&self, path: &Path) -> bool {
        self.translate(path).starts_with(identity(self.copy.path()))
    }

    /// The path at which to find in the copy what `path` names in the checkout. One outside it stays as it is.
    pub fn translate(&self, path: &Path) -> PathBuf {
        let absolute = path
            .canonicalize()
            .or_else(|_| std::path::absolute(path).map(|path| without_dots(&path)))
            .unwrap_or_default();
        absolute
            .strip_prefix(&self.top)
            .map_or(absolute.clone(), |inside| {
                identity(self.copy.path()).join(inside)
            })
    }
}

fn unknown_revision(revision: &str) -> Diagnostic {
    let help = if git(&["rev-parse", "--is-shallow-repository"])
        .is_ok_and(|answer| answer.trim() == "true")
    {
        "this is a shallow clone; run `git fetch --unshallow`, or check out with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab"
    } else {
        "check the name, or run `git fetch`; a branch that is only on the remote is `origin/NAME`"
    };
    Diagnostic::error(
        Code::Unreadable,
        format!("git has no revision {}", quote(revision)),
    )
    .help(help)
}

/// What others have done on a branch since HEAD left it would seem to be undone.
fn is_ahead(revision: &str, commit: &str) -> Option<Diagnostic> {
    if revision.starts_with("HEAD") || revision.contains("...") {
        return None;
    }
    let range = format!("HEAD...{commit}");
    let names = git(&[
        "diff",
        "--name-only",
        "--no-renames",
        &range,
        "--",
        ":/*.yaml",
        ":/*.yml",
        ":/*.json",
    ])
    .ok()?;
    let message = format!(
        "{} has changes that HEAD lacks, and they show here as if they were undone",
        quote(revision)
    );
    let help = format!("to see only what this branch does, pass `--base {revision}...`");
    (!names.is_empty()).then(|| Diagnostic::note(Code::BaseAhead, message).help(help))
}

/// The files of a commit, with those of the submodules that are checked out.
fn list(
    top: &Path,
    submodule: Option<&Path>,
    commit: &str,
    notes: &mut Vec<Diagnostic>,
) -> Result<Vec<Blob>, String> {
    let listing = git_in(
        submodule,
        &["ls-tree", "-r", "-z", "--long", "--full-tree", commit],
    )?;
    let within = submodule
        .and_then(|folder| folder.strip_prefix(top).ok())
        .unwrap_or(Path::new(""));
    let mut blobs = Vec::new();
    for (details, path) in listing
        .split('\0')
        .filter_map(|entry| entry.split_once('\t'))
    {
        if !Path::new(path)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            continue;
        }
        let path = within.join(path);
        match details.split_whitespace().collect::<Vec<_>>()[..] {
            [mode, "blob", id, size]
                if size
                    .parse::<u64>()
                    .ok()
                    .is_none_or(|size| size <= LARGEST_BLOB) =>
            {
                blobs.push(Blob {
                    mode: mode.into(),
                    id: id.into(),
                    path,
                    submodule: submodule.map(Path::to_owned),
                });
            }
            [_, "commit", id, _] if top.join(&path).join(".git").exists() => {
                let inner = list(top, Some(&top.join(&path)), id, notes);
                if inner.is_err() {
                    let name = quote(&path.to_string_lossy());
                    let message = format!(
                        "the submodule {name} lacks the base's commit, so all in it shows as new"
                    );
                    notes.push(
                        Diagnostic::note(Code::Skipped, message).help("run `git fetch` inside it"),
                    );
                }
                blobs.extend(inner.unwrap_or_default());
            }
            _ => {}
        }
    }
    Ok(blobs)
}

fn wanted(mut blobs: Vec<Blob>, top: &Path) -> Vec<Blob> {
    let has = |name: &str| blobs.iter().any(|blob| blob.path.ends_with(name));
    let built: BTreeSet<PathBuf> = blobs
        .iter()
        .filter(|blob| has_its_name(&blob.path))
        .filter_map(|blob| Some(blob.path.parent()?.into()))
        .collect();
    // kustomize stays inside a kustomization's folder. Only a knplan.yaml can lift that, or ask for a chart.
    let may_read_any = (has(FILE_NAME) || Path::new(FILE_NAME).exists())
        && (has("Chart.yaml") || !built.is_empty());
    if !may_read_any {
        let is_data = |path: &Path| {
            path.extension()
                .is_none_or(|it| DATA.iter().any(|known| it.eq_ignore_ascii_case(known)))
        };
        let is_built = |path: &Path| path.ancestors().any(|folder| built.contains(folder));
        blobs.retain(|blob| {
            blob.mode == SYMLINK_MODE || is_data(&blob.path) || is_built(&blob.path)
        });
    }
    // What a sparse checkout leaves out has not been deleted.
    if blobs
        .iter()
        .any(|blob| top.join(&blob.path).symlink_metadata().is_err())
    {
        let entries = git(&["ls-files", "-z", "-t", "--full-name", "--", ":/"]).unwrap_or_default();
        let skipped: BTreeSet<&Path> = entries
            .split('\0')
            .filter_map(|entry| entry.strip_prefix("S "))
            .map(Path::new)
            .collect();
        blobs
            .retain(|blob| !skipped.contains(blob.path.as_path()) || top.join(&blob.path).exists());
    }
    // Links come last, so that nothing is written through one.
    blobs.sort_by_key(|blob| blob.mode == SYMLINK_MODE);
    blobs
}

fn extract(blobs: &[Blob], folder: &Path) -> io::Result<()> {
    let submodule = blobs.first().and_then(|blob| blob.submodule.as_deref());
    let mut git = command(submodule, &["cat-file", "--batch"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let (Some(mut requests), Some(replies)) = (git.stdin.take(), git.stdout.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let copied = std::thread::scope(|scope| {
        scope.spawn(move || {
            requests.write_all(
                blobs
                    .iter()
                    .map(|blob| format!("{}\n", blob.id))
                    .collect::<String>()
                    .as_bytes(),
            )
        });
        let mut replies = BufReader::new(replies);
        blobs
            .iter()
            .try_for_each(|blob| write(blob, &next_content(&mut replies)?, folder))
    });
    git.wait()?;
    copied
}

fn next_content(replies: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut header = String::new();
    replies.read_line(&mut header)?;
    let size: u64 = header
        .split_whitespace()
        .nth(2)
        .and_then(|size| size.parse().ok())
        .ok_or_else(|| io::Error::other("an object is missing"))?;
    let mut content = Vec::new();
    replies.take(size + 1).read_to_end(&mut content)?;
    content.pop();
    Ok(content)
}

fn write(blob: &Blob, content: &[u8], folder: &Path) -> io::Result<()> {
    let path = folder.join(&blob.path);
    if path
        .ancestors()
        .take_while(|ancestor| *ancestor != folder)
        .any(Path::is_symlink)
    {
        return Ok(());
    }
    std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
    #[cfg(unix)]
    if blob.mode == SYMLINK_MODE {
        return std::os::unix::fs::symlink(String::from_utf8_lossy(content).as_ref(), path);
    }
    std::fs::write(&path, content)?;
    // A kustomization may run a script of the repository.
    #[cfg(unix)]
    if blob.mode == EXECUTABLE_MODE {
        std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }
    Ok(())
}
