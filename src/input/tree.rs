//! The files of one side of a comparison: the checkout as it is, or as it was at a revision.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::checkout::{Checkout, Node};
use super::files::{decode, read_source};
use super::git::Git;
use super::listing::Listing;
use super::path;
use super::revision::{Blob, GitRevision};
use super::trust::TRUST_REMEDY;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::Source;

/// Linux gives up after as many.
const MAX_LINKS: usize = 40;

#[derive(Clone)]
pub(crate) struct Tree {
    pub(crate) checkout: Arc<Checkout>,
    pub(super) revision: Option<Arc<GitRevision>>,
}

/// Two trees have the same content at a path if they have the same version of it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Version {
    AsCheckedOut,
    Blob(String),
    Absent,
}

/// Where a path leads.
pub(crate) struct Resolved {
    /// It has no link in it.
    pub path: String,
    /// A file, a folder, or None if nothing is there that may be read.
    pub node: Option<Node>,
    /// The symlinks that were followed.
    pub links: Vec<String>,
}

impl Resolved {
    /// Whether it is a folder of the repository.
    pub(crate) fn is_folder_inside(&self) -> bool {
        self.node == Some(Node::Folder) && !path::is_outside(&self.path)
    }
}

impl Tree {
    pub(crate) fn new(checkout: Checkout) -> Self {
        Self {
            checkout: Arc::new(checkout),
            revision: None,
        }
    }

    /// The same repository at a commit, or before the first one. Messages call it `name`.
    ///
    /// An error is also kept as the `failure`.
    pub(crate) fn at(
        &self,
        git: &Git,
        name: &str,
        commit: Option<&str>,
    ) -> Result<Self, Diagnostic> {
        let revision = GitRevision::new(&self.checkout, git, name, commit)
            .map_err(|error| git.failure.get_or_init(|| error).clone())?;
        Ok(Self {
            checkout: Arc::clone(&self.checkout),
            revision: Some(Arc::new(revision)),
        })
    }

    pub(crate) fn in_checkout(&self) -> Self {
        Self {
            checkout: Arc::clone(&self.checkout),
            revision: None,
        }
    }

    pub(crate) fn is_checkout(&self) -> bool {
        self.revision.is_none()
    }

    /// See `Checkout::failure`, which all the trees of a checkout share.
    pub(crate) fn failure(&self) -> Option<&Diagnostic> {
        self.checkout.failure()
    }

    /// A file's name in messages. If it differs from the checkout, the revision comes first, as in `main:a.yaml`.
    pub(crate) fn name(&self, file: &str) -> String {
        let relative = self.checkout.relative_path(file);
        match &self.revision {
            Some(revision) if self.version(file) != Version::AsCheckedOut => {
                format!("{}:{relative}", revision.name)
            }
            _ => relative,
        }
    }

    /// The inverse of `name`.
    pub(crate) fn path_from_name(&self, name: &str) -> String {
        let revision = self.revision.as_ref();
        let unlabelled = revision.and_then(|it| name.strip_prefix(&it.name)?.strip_prefix(':'));
        self.checkout.path_of(Path::new(unlabelled.unwrap_or(name)))
    }

    pub(crate) fn version(&self, file: &str) -> Version {
        match self.entry(file) {
            Some((revision, Some(blob)))
                if !revision.equals_checkout(&self.checkout, file, blob) =>
            {
                Version::Blob(blob.id.clone())
            }
            Some((_, None)) => Version::Absent,
            _ => Version::AsCheckedOut,
        }
    }

    /// What `git diff --name-only --no-renames` lists, with the untracked files and the changes inside submodules.
    pub(crate) fn changed_paths(&self) -> &BTreeSet<String> {
        static NONE: BTreeSet<String> = BTreeSet::new();
        self.revision.as_ref().map_or(&NONE, |it| &it.changed_paths)
    }

    /// The paths at which this tree may differ from the checkout. `version` tells for sure.
    fn touched_files(&self) -> impl Iterator<Item = &str> {
        let entries = self
            .revision
            .iter()
            .flat_map(|revision| revision.entries.keys());
        entries.map(String::as_str)
    }

    /// Whether a file that git tracks or has staged differs between this tree and the checkout.
    pub(crate) fn differs_in_tracked_files(&self) -> bool {
        let untracked: FxHashSet<&str> = self
            .listing()
            .untracked
            .iter()
            .map(String::as_str)
            .collect();
        self.touched_files()
            .any(|file| !untracked.contains(file) && self.version(file) != Version::AsCheckedOut)
    }

    /// Whether a sparse checkout leaves out this file, or any in this folder.
    pub(crate) fn is_left_out(&self, path: &str) -> bool {
        !path::overlapping(&self.listing().left_out, path).is_empty()
    }

    pub(crate) fn unread_submodules(&self) -> &[String] {
        self.revision
            .as_ref()
            .map_or(&[], |it| &it.unread_submodules)
    }

    /// The changed files that a sparse checkout leaves out, and that `is_wanted` accepts. There is one entry for each
    /// version.
    pub(crate) fn changes_left_out(
        &self,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Vec<(&str, Vec<u8>)> {
        let Some(revision) = &self.revision else {
            return Vec::new();
        };
        let mut changes = Vec::new();
        for (file, blobs) in revision.left_out.iter().filter(|(file, _)| is_wanted(file)) {
            let contents = blobs
                .iter()
                .filter_map(|blob| revision.content_left_out(file, blob));
            changes.extend(contents.map(|content| (file.as_str(), content)));
        }
        changes
    }

    /// What is at a path. A link is not followed.
    ///
    /// A git-ignored file on disk counts as present at every revision: a build may need it, and git has no copy of it.
    pub(crate) fn node(&self, path: &str) -> Option<Node> {
        let Some(revision) = self.revision.as_ref().filter(|it| it.touches(path)) else {
            return self.checkout.node(path);
        };
        let entry = revision.entries.get(path);
        if let Some(Some(blob)) = entry {
            return revision.node(&self.checkout, path, blob);
        }
        let mut added = 0;
        for (_, blob) in revision.under(path) {
            if blob.is_some() {
                return Some(Node::Folder);
            }
            added += 1;
        }
        let is_new_folder = added > 0 && added >= self.listing().under(path).len();
        if entry.is_some() || (is_new_folder && !path.is_empty()) {
            return None;
        }
        self.checkout.node(path)
    }

    /// Resolves a relative path, and follows its symlinks. `folder` must have no symlink in it.
    pub(crate) fn resolve(&self, folder: &str, relative: &str) -> Resolved {
        let mut path = folder.to_owned();
        let mut rest = relative.to_owned();
        if Path::new(relative).has_root() {
            path.clear();
            rest = self.checkout.path_of(Path::new(relative));
        }
        let mut links = Vec::new();
        let mut start = 0;
        loop {
            let end = rest[start..].find('/').map_or(rest.len(), |it| start + it);
            self.checkout.step(&mut path, &rest[start..end]);
            match self.node(&path) {
                Some(Node::Link(_)) if links.len() == MAX_LINKS => {
                    return Resolved {
                        path,
                        node: None,
                        links,
                    };
                }
                Some(Node::Link(target)) => {
                    links.push(std::mem::take(&mut path));
                    rest = format!("{target}{}", &rest[end..]);
                    start = 0;
                }
                node if end == rest.len() => {
                    let node = node.filter(|_| self.checkout.trust.may_read(&path));
                    return Resolved { path, node, links };
                }
                _ => start = end + 1,
            }
        }
    }

    /// Resolves a path as the user typed it, which is absolute or relative to the working directory.
    pub(crate) fn resolve_typed(&self, typed: &Path) -> Resolved {
        self.resolve("", &self.checkout.path_of(typed))
    }

    /// Whether a path resolves to a place that may not be read.
    pub(crate) fn leads_outside(&self, folder: &str, relative: &str) -> bool {
        !self
            .checkout
            .trust
            .may_read(&self.resolve(folder, relative).path)
    }

    pub(crate) fn is_file(&self, folder: &str, relative: &str) -> bool {
        self.resolve(folder, relative).node == Some(Node::File)
    }

    /// Whether git has this file, or any in this folder, in this tree.
    pub(crate) fn is_listed(&self, path: &str) -> bool {
        if let Some((_, blob)) = self.entry(path) {
            return blob.is_some();
        }
        self.listing().has(path) || !self.listed_under(path).is_empty()
    }

    /// The files and links under a folder, sorted. A file that was deleted and is still in the index is among them.
    ///
    /// A folder that git knows nothing about, because it is ignored or in no repository, is searched on disk.
    pub(crate) fn files_under(&self, folder: &str) -> Vec<Cow<'_, str>> {
        self.files_and_links_under(folder).0
    }

    /// `files_under`, and those of them that may be symlinks. Unlike `node`, this needs no system call for each file.
    pub(crate) fn files_and_links_under(
        &self,
        folder: &str,
    ) -> (Vec<Cow<'_, str>>, BTreeSet<String>) {
        let (mut files, links) = self.real_files_and_links_under(folder);
        let count = files.len();
        let empty_files = self.checkout.empty_files.iter();
        files.extend(
            empty_files
                .filter(|file| path::is_within(file, folder))
                .map(Cow::from),
        );
        if files.len() > count {
            files.sort();
            files.dedup();
        }
        (files, links)
    }

    fn real_files_and_links_under(&self, folder: &str) -> (Vec<Cow<'_, str>>, BTreeSet<String>) {
        let listed = self.listed_under(folder);
        let is_known = !listed.is_empty()
            || !self.listing().under(folder).is_empty()
            || self.checkout.hides_untracked_files(folder);
        if !is_known && !self.leads_outside("", folder) {
            let found = Listing::of_folder(&self.checkout.location(folder), folder, |error| {
                self.checkout.fail_unless_absent(folder, error)
            });
            return (
                found.files.into_iter().map(Cow::Owned).collect(),
                found.links,
            );
        }
        (
            listed.into_iter().map(Cow::Borrowed).collect(),
            self.links_under(folder),
        )
    }

    /// The files that git knows under a folder, and that may be links.
    pub(crate) fn links_under(&self, folder: &str) -> BTreeSet<String> {
        let in_checkout = self
            .listing()
            .links
            .iter()
            .filter(|link| path::is_within(link, folder));
        let mut links: BTreeSet<String> = in_checkout.cloned().collect();
        for (file, blob) in self.revision.iter().flat_map(|it| it.under(folder)) {
            if blob.is_some_and(|blob| blob.is_link) {
                links.insert(file.to_owned());
            }
        }
        links
    }

    /// The files directly in a folder that git ignores or does not track.
    pub(crate) fn unlisted_files_in(&self, folder: &str) -> Vec<String> {
        let fail = |error: &io::Error| self.checkout.fail_unless_absent(folder, error);
        let Ok(entries) = self.checkout.location(folder).read_dir().inspect_err(fail) else {
            return Vec::new();
        };
        let mut files: Vec<String> = entries
            .filter_map(|entry| entry.inspect_err(fail).ok())
            .map(|entry| path::join(folder, &path::from_system(Path::new(&entry.file_name()))))
            .filter(|file| !self.listing().has(file) && self.node(file) == Some(Node::File))
            .collect();
        files.sort();
        files
    }

    /// Links are followed here, and never by the system, so that none leads to what may not be read.
    pub(crate) fn bytes(&self, file: &str) -> io::Result<Vec<u8>> {
        let Resolved { path, node, .. } = self.resolve("", file);
        match (node, self.entry(&path)) {
            (Some(_), Some((revision, Some(blob)))) => revision.content(&path, blob),
            (Some(_), None) => self.checkout.read(&path),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    }

    pub(crate) fn source(&self, file: &str) -> Result<Arc<Source>, Diagnostic> {
        let name = self.name(file);
        let bytes = self.bytes(file);
        if bytes.is_err() {
            self.check_inside(file, &name)?;
        }
        decode(&name, bytes)
    }

    /// A file, a pipe or stdin that a flag or `knplan.yaml` names, as it is now.
    pub(crate) fn named_source(&self, typed: &Path) -> Result<Arc<Source>, Diagnostic> {
        let name = typed
            .strip_prefix(".")
            .unwrap_or(typed)
            .display()
            .to_string();
        // Do not use `path_of`: it collapses `link/..` as text, whereas the OS follows the symlink first.
        let here = self.checkout.working_folder();
        let start = match typed.has_root() {
            true => "../".repeat(self.checkout.top_from_root().split('/').count()),
            false => format!("./{here}/"),
        };
        self.check_inside(&(start + &path::from_system(typed)), &name)?;
        read_source(typed, &name)
    }

    fn check_inside(&self, file: &str, name: &str) -> Result<(), Diagnostic> {
        if self.leads_outside("", file) {
            let message = format!("{name} is outside the repository, so it is not read");
            return Err(Diagnostic::error(Code::Unreadable, message).help(TRUST_REMEDY));
        }
        Ok(())
    }

    #[cfg(unix)]
    pub(super) fn is_executable(&self, file: &str) -> bool {
        use std::os::unix::fs::PermissionsExt;

        if let Some((_, Some(blob))) = self.entry(file) {
            return blob.is_executable;
        }
        let metadata = self.checkout.location(file).metadata();
        metadata.is_ok_and(|it| it.permissions().mode() & 0o100 != 0)
    }

    fn listed_under(&self, folder: &str) -> Vec<&str> {
        let now = self.listing().under(folder).iter().map(String::as_str);
        let Some(revision) = self.revision.as_ref().filter(|it| it.touches(folder)) else {
            return now.collect();
        };
        let (present, absent): (Vec<_>, Vec<_>) =
            revision.under(folder).partition(|(_, blob)| blob.is_some());
        let absent: FxHashSet<&str> = absent.into_iter().map(|(file, _)| file).collect();
        let mut files: Vec<&str> = now.filter(|file| !absent.contains(file)).collect();
        let deleted = present
            .into_iter()
            .map(|(file, _)| file)
            .filter(|file| !self.listing().has(file));
        let kept = files.len();
        files.extend(deleted);
        if files.len() > kept {
            files.sort();
        }
        files
    }

    fn entry(&self, file: &str) -> Option<(&GitRevision, Option<&Blob>)> {
        let revision = self.revision.as_deref()?;
        Some((revision, revision.entries.get(file)?.as_ref()))
    }

    fn listing(&self) -> &Listing {
        self.checkout.listing()
    }
}
