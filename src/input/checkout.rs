//! The files on disk around the working directory: a git work tree, or just a folder.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::files::{read_bytes, unreadable};
use super::git::{FirstFailure, Git, GitError};
use super::listing::Listing;
use super::path;
use super::trust::Trust;
use crate::diagnostic::{Code, Diagnostic};
use crate::parallel::locked;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    File,
    Folder,
    /// A symlink, with its target as a path from the top of the repository.
    Link(String),
}

pub(crate) struct Checkout {
    git: Option<Git>,
    pub(crate) trust: Trust,
    /// The top of the work tree, or else the working directory.
    top: PathBuf,
    /// `top` as a path from the root of the file system.
    top_from_root: String,
    working_folder: String,
    is_tracked_only: bool,
    /// Made at its first use, since a run on named files needs none.
    listing: OnceLock<(Listing, Option<GitError>)>,
    nodes: Mutex<FxHashMap<String, Option<Node>>>,
    ignored: Mutex<FxHashMap<String, bool>>,
    failure: FirstFailure,
    /// Files that are assumed to be there, and empty, whatever the disk has.
    pub(super) empty_files: BTreeSet<String>,
}

impl Checkout {
    /// With `is_tracked_only`, a file that git neither tracks nor has staged is not listed.
    pub(crate) fn new(is_tracked_only: bool) -> Self {
        let here = std::env::current_dir().unwrap_or_else(|_| ".".into());
        Self::around(here, is_tracked_only)
    }

    pub(super) fn around(here: PathBuf, is_tracked_only: bool) -> Self {
        let failure = FirstFailure::default();
        let git = Git::around(&here, &failure);
        let top = git.as_ref().map_or(&here, |git| &git.top).clone();
        let top_from_root = path::from_system(&top);
        let relative_here = path::relative_from(&top_from_root, &path::from_system(&here));
        Self {
            trust: Trust::by_default(git.is_some()),
            git,
            top,
            top_from_root,
            working_folder: path::join("", &relative_here),
            is_tracked_only,
            listing: OnceLock::new(),
            nodes: Mutex::default(),
            ignored: Mutex::default(),
            failure,
            empty_files: BTreeSet::new(),
        }
    }

    /// The same checkout with another `Trust`. The two share their `failure`.
    pub(crate) fn with_trust(&self, trust: Trust) -> Self {
        Self {
            trust,
            git: self.git.clone(),
            top: self.top.clone(),
            top_from_root: self.top_from_root.clone(),
            working_folder: self.working_folder.clone(),
            is_tracked_only: self.is_tracked_only,
            listing: OnceLock::new(),
            nodes: Mutex::default(),
            ignored: Mutex::default(),
            failure: self.failure.clone(),
            empty_files: BTreeSet::new(),
        }
    }

    /// The same with its untracked files listed.
    pub(crate) fn with_untracked(&self) -> Self {
        Self {
            is_tracked_only: false,
            ..self.with_trust(self.trust.clone())
        }
    }

    /// The checkout as if these files existed and were empty, to find out whether a GitOps tool would apply them.
    pub(crate) fn with_empty_files(&self, files: BTreeSet<String>) -> Self {
        let mut nodes = FxHashMap::default();
        for file in &files {
            nodes.extend(path::ancestors(file).map(|it| (it.to_owned(), Some(Node::Folder))));
            nodes.insert(file.clone(), Some(Node::File));
        }
        Self {
            nodes: Mutex::new(nodes),
            empty_files: files,
            ..self.with_untracked()
        }
    }

    /// The first failure of git or of the disk. The caller that hit it was told "no" or "absent", so no result of the
    /// run can be trusted.
    pub(crate) fn failure(&self) -> Option<&Diagnostic> {
        self.failure.get()
    }

    pub(crate) fn git(&self) -> Option<&Git> {
        self.git.as_ref()
    }

    /// The repository, for a flag that makes no sense without one.
    pub(crate) fn git_for(&self, flag: &str, otherwise: &str) -> Result<&Git, Diagnostic> {
        let Some(git) = self.git() else {
            let message = format!("{flag} needs a git repository: this folder is in none");
            let error = Diagnostic::error(Code::Unreadable, message);
            return Err(error.help(format!("run knplan inside one, or {otherwise}")));
        };
        match &self.listing_and_error().1 {
            Some(error) => Err(error.diagnostic()),
            None => Ok(git),
        }
    }

    pub(crate) fn working_folder(&self) -> &str {
        &self.working_folder
    }

    /// A path made relative to the working directory. Messages show this form, and environments are named by it.
    pub(crate) fn relative_path(&self, path: &str) -> String {
        path::readable(&path::relative_from(&self.working_folder, path))
    }

    /// Turns a path that the user typed into one from the top of the repository.
    pub(crate) fn path_of(&self, typed: &Path) -> String {
        self.path_from(&self.working_folder, typed)
    }

    pub(super) fn path_from(&self, folder: &str, relative: &Path) -> String {
        let parts = path::from_system(relative);
        if relative.has_root() {
            return path::join("", &path::relative_from(&self.top_from_root, &parts));
        }
        self.back_inside(path::join(folder, &parts))
    }

    /// Appends one component to a path, and resolves `.` and `..`.
    pub(super) fn step(&self, path: &mut String, part: &str) {
        if matches!(part, "" | "." | "..") || path.is_empty() || path::is_outside(path) {
            *path = self.back_inside(path::join(path, part));
        } else {
            path.push('/');
            path.push_str(part);
        }
    }

    /// A path that leaves the repository may come back into it, as `../repo/a` does.
    fn back_inside(&self, path: String) -> String {
        if !path::is_outside(&path) {
            return path;
        }
        // The root of the file system is its own parent.
        let from_root = path::join(&self.top_from_root, &path) + "/";
        let from_root = from_root.trim_start_matches("../");
        path::join("", &path::relative_from(&self.top_from_root, from_root))
    }

    pub(super) fn top_from_root(&self) -> &str {
        &self.top_from_root
    }

    pub(super) fn location(&self, path: &str) -> PathBuf {
        self.top.join(path::to_system(path))
    }

    pub(crate) fn hides_untracked_files(&self, folder: &str) -> bool {
        self.is_tracked_only && !path::is_outside(folder)
    }

    /// Whether git ignores a path, or would if it were there.
    pub(crate) fn is_ignored(&self, path: &str) -> bool {
        let Some(git) = &self.git else {
            return false;
        };
        let mut known = locked(&self.ignored);
        *known.entry(path.to_owned()).or_insert_with(|| {
            let listing = self.listing();
            // git refuses to answer for a path outside the repository or beyond a link.
            let is_link = |above: &str| matches!(self.node(above), Some(Node::Link(_)));
            if path.is_empty()
                || path::is_outside(path)
                || path::ancestors(path).any(is_link)
                || listing.has(path)
                || listing.left_out.contains(path)
            {
                return false;
            }
            // An inner submodule is listed before the one that holds it.
            let in_submodule = listing.submodules.iter().find_map(|(folder, git)| {
                Some((git, path.strip_prefix(folder.as_str())?.strip_prefix('/')?))
            });
            let (git, own_path) = in_submodule.unwrap_or((git, path));
            git.excludes(own_path)
        })
    }

    pub(super) fn tracks(&self, file: &str) -> bool {
        let listing = self.listing();
        listing.has(file) && !listing.untracked.iter().any(|it| it == file)
    }

    pub(super) fn listing(&self) -> &Listing {
        &self.listing_and_error().0
    }

    /// What is at a path. A link is not followed.
    pub(super) fn node(&self, path: &str) -> Option<Node> {
        let mut nodes = locked(&self.nodes);
        if let Some(known) = nodes.get(path) {
            return known.clone();
        }
        let node = self.look_at(path);
        nodes.insert(path.to_owned(), node.clone());
        node
    }

    pub(super) fn read(&self, file: &str) -> io::Result<Vec<u8>> {
        if self.empty_files.contains(file) {
            return Ok(Vec::new());
        }
        read_bytes(&self.location(file)).inspect_err(|error| {
            // A file that may not be read is reported by whatever needs it.
            if error.kind() != io::ErrorKind::PermissionDenied {
                self.fail_unless_absent(file, error);
            }
        })
    }

    /// Keeps an error as the `failure`, unless it only says that the path leads to no file.
    pub(super) fn fail_unless_absent(&self, path: &str, error: &io::Error) {
        use io::ErrorKind::{InvalidFilename, InvalidInput, IsADirectory, NotADirectory, NotFound};

        #[cfg(unix)]
        if rustix::io::Errno::from_io_error(error) == Some(rustix::io::Errno::LOOP) {
            return;
        }
        let absent = [
            NotFound,
            NotADirectory,
            IsADirectory,
            InvalidFilename,
            InvalidInput,
        ];
        if !absent.contains(&error.kind()) {
            self.failure
                .get_or_init(|| unreadable(&self.relative_path(path), error));
        }
    }

    /// A pipe or a device counts as absent, since reading it might never end.
    fn look_at(&self, path: &str) -> Option<Node> {
        let location = self.location(path);
        let fail = |error: &io::Error| self.fail_unless_absent(path, error);
        let kind = location
            .symlink_metadata()
            .inspect_err(fail)
            .ok()?
            .file_type();
        if kind.is_symlink() {
            let target = location.read_link().inspect_err(fail).ok()?;
            return Some(Node::Link(self.path_from(path::parent(path), &target)));
        }
        if kind.is_dir() {
            return Some(Node::Folder);
        }
        kind.is_file().then_some(Node::File)
    }

    /// Where git is not installed, a plain search still works.
    fn listing_and_error(&self) -> &(Listing, Option<GitError>) {
        self.listing.get_or_init(|| {
            let Some(git) = &self.git else {
                return (Listing::default(), None);
            };
            match Listing::of_repository(git, self.is_tracked_only) {
                Ok(listing) => (listing, None),
                Err(error) => {
                    git.fail(&error);
                    (Listing::default(), Some(error))
                }
            }
        })
    }
}
