//! The repository as it was at a git revision, copied to a temporary folder.
//!
//! Only git's object store is read: the checkout and the index are never touched, and no filter or hook runs.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use super::files::{Tree, identity, without_dots};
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
}

struct Blob {
    mode: String,
    id: String,
    path: PathBuf,
}

impl Checkout {
    pub fn new(revision: &str) -> Result<Self, Diagnostic> {
        let places = git(&["rev-parse", "--show-toplevel", "--show-prefix"]).map_err(|said| {
            Diagnostic::error(Code::Unreadable, format!("--base needs a git repository: {said}"))
                .help("run knplan inside one, or compare with --live or --against")
        })?;
        let (top, prefix) = places.split_once('\n').unwrap_or_default();
        let commit =
            git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")]).ok();
        // Before the first commit HEAD names a branch that has no files, and a hook must be able to compare with it.
        if commit.is_none() && revision != "HEAD" {
            return Err(unknown_revision(revision));
        }
        let failed = |why: String| {
            Diagnostic::error(Code::Unreadable, format!("cannot read {} from git: {why}", quote(revision)))
                .help("check the clone with `git fsck`; a partial clone needs its blobs fetched first")
        };
        let list = |commit: String| git(&["ls-tree", "-r", "-z", "--long", "--full-tree", commit.trim()]);
        let listing = commit.map(list).transpose().map_err(failed)?.unwrap_or_default();
        let copy =
            tempfile::Builder::new().prefix("knplan-base-").tempdir().map_err(|error| failed(error.to_string()))?;
        let tree = Tree {
            folder: identity(copy.path()).join(prefix.trim_end_matches('\n')),
            label: Some(format!("{revision}:")),
        };
        extract(&wanted(&listing), copy.path())
            .and_then(|()| std::fs::create_dir_all(&tree.folder))
            .map_err(|error| failed(error.to_string()))?;
        Ok(Self { copy, top: top.into(), tree })
    }

    /// The path at which to find in the copy what `path` names in the checkout. One outside it stays as it is.
    pub fn translate(&self, path: &Path) -> PathBuf {
        let absolute = path
            .canonicalize()
            .or_else(|_| std::path::absolute(path).map(|path| without_dots(&path)))
            .unwrap_or_default();
        absolute.strip_prefix(&self.top).map_or(absolute.clone(), |inside| identity(self.copy.path()).join(inside))
    }
}

/// The files under the working directory's repository that git tracks or has staged, as absolute paths.
pub fn tracked_files() -> Result<BTreeSet<PathBuf>, Diagnostic> {
    let listed = git(&["rev-parse", "--show-toplevel"]).and_then(|top| {
        let top = identity(Path::new(top.trim_end_matches('\n')));
        let names = git(&["ls-files", "-z", "--full-name", "--recurse-submodules", "--", ":/"])?;
        Ok(names.split_terminator('\0').map(|name| top.join(name)).collect())
    });
    listed.map_err(|said| {
        Diagnostic::error(Code::Unreadable, format!("--tracked needs a git repository: {said}"))
            .help("run knplan inside one, or leave the flag out")
    })
}

/// The commit at which HEAD left a branch. None if the clone lacks the branch or the history.
pub fn fork_point(branch: &str) -> Option<String> {
    Some(git(&["merge-base", "--end-of-options", branch, "HEAD"]).ok()?.trim().to_owned())
}

/// The way from the top of the repository to the working directory: empty, or ending in `/`.
pub fn working_prefix() -> String {
    git(&["rev-parse", "--show-prefix"]).unwrap_or_default().trim_end_matches('\n').to_owned()
}

fn unknown_revision(revision: &str) -> Diagnostic {
    let help = if git(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer.trim() == "true") {
        "this is a shallow clone; run `git fetch --unshallow`, or check out with `fetch-depth: 0` on GitHub or `GIT_DEPTH: 0` on GitLab"
    } else {
        "check the name, or run `git fetch`; a branch that is only on the remote is `origin/NAME`"
    };
    Diagnostic::error(Code::Unreadable, format!("git has no revision {}", quote(revision))).help(help)
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    // A partial clone would otherwise go to the network for what it lacks.
    command.args(arguments).env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::null());
    command
}

/// What git printed, or else its complaint.
fn git(arguments: &[&str]) -> Result<String, String> {
    let output = command(arguments).output().map_err(|error| format!("cannot run git: {error}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(text(&output.stderr).lines().next().unwrap_or_default().into())
    }
}

fn wanted(listing: &str) -> Vec<Blob> {
    let blob = |entry: &str| {
        let (details, path) = entry.split_once('\t')?;
        let [mode, "blob", id, size] = details.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let stays_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        (stays_inside && size.parse::<u64>().ok().is_none_or(|size| size <= LARGEST_BLOB)).then(|| Blob {
            mode: mode.into(),
            id: id.into(),
            path: path.into(),
        })
    };
    let mut blobs: Vec<Blob> = listing.split('\0').filter_map(blob).collect();
    let has = |name: &str| blobs.iter().any(|blob| blob.path.ends_with(name));
    let built: BTreeSet<PathBuf> = blobs
        .iter()
        .filter(|blob| has_its_name(&blob.path))
        .filter_map(|blob| Some(blob.path.parent()?.into()))
        .collect();
    // kustomize stays inside a kustomization's folder. Only a knplan.yaml can lift that, or ask for a chart.
    let may_read_any = (has(FILE_NAME) || Path::new(FILE_NAME).exists()) && (has("Chart.yaml") || !built.is_empty());
    if !may_read_any {
        let is_data =
            |path: &Path| path.extension().is_none_or(|it| DATA.iter().any(|known| it.eq_ignore_ascii_case(known)));
        let is_built = |path: &Path| path.ancestors().any(|folder| built.contains(folder));
        blobs.retain(|blob| blob.mode == SYMLINK_MODE || is_data(&blob.path) || is_built(&blob.path));
    }
    // Links come last, so that nothing is written through one.
    blobs.sort_by_key(|blob| blob.mode == SYMLINK_MODE);
    blobs
}

fn extract(blobs: &[Blob], folder: &Path) -> io::Result<()> {
    let mut git =
        command(&["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (Some(mut requests), Some(replies)) = (git.stdin.take(), git.stdout.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let copied = std::thread::scope(|scope| {
        scope.spawn(move || {
            requests.write_all(blobs.iter().map(|blob| format!("{}\n", blob.id)).collect::<String>().as_bytes())
        });
        let mut replies = BufReader::new(replies);
        blobs.iter().try_for_each(|blob| write(blob, &next_content(&mut replies)?, folder))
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
    if path.ancestors().take_while(|ancestor| *ancestor != folder).any(Path::is_symlink) {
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
