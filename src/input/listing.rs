//! The files of a checkout, as git sees them. Only git decides what is ignored.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::git::{Git, GitError};
use super::path;

pub(super) const LINK_MODE: &[u8] = b"120000";
pub(super) const SUBMODULE_MODE: &[u8] = b"160000";

#[derive(Default)]
pub(super) struct Listing {
    /// Files and links, sorted. One that was deleted, and is still in the index, is among them.
    pub files: Vec<String>,
    pub links: BTreeSet<String>,
    /// Those of `files` that git does not track.
    pub untracked: Vec<String>,
    /// What a sparse checkout leaves out. These are not among `files`.
    pub left_out: BTreeSet<String>,
    /// The submodules that are checked out, at any depth, each with its folder.
    pub submodules: Vec<(String, Git)>,
}

impl Listing {
    pub(crate) fn of_repository(git: &Git, is_tracked_only: bool) -> Result<Self, GitError> {
        let mut listing = Self::default();
        listing.add_repository(git, "", is_tracked_only)?;
        listing.files.sort();
        // A file with a merge conflict is in the index up to three times.
        listing.files.dedup();
        Ok(listing)
    }

    /// For a folder that git knows nothing about. `folder` is what it is called in the listing.
    pub(crate) fn of_folder(
        location: &Path,
        folder: &str,
        on_error: impl FnMut(&io::Error),
    ) -> Self {
        let mut walk = ignore::WalkBuilder::new(location);
        walk.hidden(false).ignore(false).parents(false);
        walk.filter_entry(|entry| entry.file_name() != ".git");
        Self::of_walk(walk.build(), location, folder, on_error)
    }

    /// All that a program would find in a folder, whatever git ignores.
    pub(crate) fn of_all_in(location: &Path) -> Self {
        let mut walk = ignore::WalkBuilder::new(location);
        Self::of_walk(walk.standard_filters(false).build(), location, "", |_| {})
    }

    fn of_walk(
        walk: ignore::Walk,
        location: &Path,
        folder: &str,
        mut on_error: impl FnMut(&io::Error),
    ) -> Self {
        let mut listing = Self::default();
        for entry in walk {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    // git also skips a folder that it may not read.
                    let error = error
                        .io_error()
                        .filter(|it| it.kind() != io::ErrorKind::PermissionDenied);
                    error.into_iter().for_each(&mut on_error);
                    continue;
                }
            };
            let inside = entry.path().strip_prefix(location).unwrap_or(entry.path());
            let file = path::join(folder, &path::from_system(inside));
            match entry.file_type() {
                Some(kind) if kind.is_file() => listing.files.push(file),
                Some(kind) if kind.is_symlink() => {
                    listing.links.insert(file.clone());
                    listing.files.push(file);
                }
                _ => {}
            }
        }
        listing.files.sort();
        listing
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.files
            .binary_search_by(|listed| listed.as_str().cmp(file))
            .is_ok()
    }

    pub(crate) fn under(&self, folder: &str) -> &[String] {
        if folder.is_empty() {
            return &self.files;
        }
        let prefix = format!("{folder}/");
        let from_there = &self.files[self.files.partition_point(|file| *file < prefix)..];
        &from_there[..from_there.partition_point(|file| file.starts_with(&prefix))]
    }

    fn add_repository(
        &mut self,
        git: &Git,
        prefix: &str,
        is_tracked_only: bool,
    ) -> Result<(), GitError> {
        let index = git.output(&["ls-files", "-z", "--stage", "-t"])?;
        // An entry is `TAG MODE ID STAGE\tNAME`.
        for entry in index.split(|byte| *byte == 0) {
            let Some(tab) = memchr::memchr(b'\t', entry) else {
                continue;
            };
            let name = path::from_bytes(&entry[tab + 1..]);
            let mode = entry.get(2..8).unwrap_or_default();
            let is_left_out =
                entry[0] == b'S' && git.top.join(path::to_system(&name)).metadata().is_err();
            if is_left_out {
                self.left_out.insert(format!("{prefix}{name}"));
            } else if mode != SUBMODULE_MODE {
                self.add_file(prefix, name, mode == LINK_MODE);
            } else if let Some(submodule) = git.submodule(&path::to_system(&name)) {
                let folder = format!("{prefix}{name}");
                self.add_repository(&submodule, &format!("{folder}/"), is_tracked_only)?;
                self.submodules.push((folder, submodule));
            }
        }
        if is_tracked_only {
            return Ok(());
        }
        let others = git.output(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        for name in others.split(|byte| *byte == 0) {
            // A name that ends in a slash is another repository's work tree.
            if name.is_empty() || name.ends_with(b"/") {
                continue;
            }
            let name = path::from_bytes(name);
            let is_link = git.top.join(path::to_system(&name)).is_symlink();
            self.untracked.push(format!("{prefix}{name}"));
            self.add_file(prefix, name, is_link);
        }
        Ok(())
    }

    fn add_file(&mut self, prefix: &str, mut name: String, is_link: bool) {
        if !prefix.is_empty() {
            name.insert_str(0, prefix);
        }
        if is_link {
            self.links.insert(name.clone());
        }
        self.files.push(name);
    }
}
