//! A temporary copy of some of a tree's files, in which a build may edit and write as it likes.

use std::io;
use std::path::{Path, PathBuf};

use super::checkout::Node;
use super::path;
use super::scratch::{self, unless_interrupted};
use super::tree::Tree;
use super::trust::Trust;

pub(crate) struct TempCopy<'a> {
    tree: &'a Tree,
    folder: scratch::Folder,
    /// The repository's root, relative to `folder`. It is nested deep enough that `../` paths stay inside `folder`.
    top: String,
}

impl<'a> TempCopy<'a> {
    /// None of `paths` may lead through a link. A link among them is copied as a link, and a folder without its files.
    pub(crate) fn new<'p>(
        tree: &'a Tree,
        paths: impl Iterator<Item = &'p str> + Clone,
    ) -> io::Result<Self> {
        let mut top = String::from("repository");
        let leads_outside = |path: &str| match tree.node(path) {
            Some(Node::Link(target)) => path::is_outside(&target) || path::is_outside(path),
            _ => path::is_outside(path),
        };
        if paths.clone().any(leads_outside) {
            top = path::join(&top, tree.checkout.top_from_root());
        }
        let copy = Self {
            tree,
            folder: scratch::Folder::new()?,
            top,
        };
        for path in paths {
            copy.add(path, path)?;
        }
        Ok(copy)
    }

    pub(crate) fn location(&self, path: &str) -> PathBuf {
        let inside = path::join(&self.top, path);
        self.folder.location().join(path::to_system(&inside))
    }

    /// For the temporary files of a program, and for other files that are not the repository's.
    pub(crate) fn temp_folder(&self) -> &Path {
        self.folder.location()
    }

    pub(crate) fn trust(&self) -> &Trust {
        &self.tree.checkout.trust
    }

    /// Copies what the tree has at `from`.
    pub(crate) fn add(&self, from: &str, to: &str) -> io::Result<()> {
        match self.tree.node(from) {
            Some(Node::File) => {
                self.write(to, &self.tree.bytes(from)?)?;
                self.keep_mode(from, to)
            }
            Some(Node::Folder) => unless_interrupted(|| std::fs::create_dir_all(self.location(to))),
            Some(Node::Link(target)) => self.link(to, &target),
            None => Ok(()),
        }
    }

    pub(crate) fn write(&self, file: &str, content: &[u8]) -> io::Result<()> {
        write(&self.location(file), content)
    }

    /// Writes a file that is not the repository's, and returns where it is.
    pub(crate) fn write_temp(&self, name: &str, content: &[u8]) -> io::Result<PathBuf> {
        let location = self.temp_folder().join(name);
        write(&location, content)?;
        Ok(location)
    }

    /// A program's error output, with the paths of the copy replaced by those that the user knows.
    pub(crate) fn with_real_paths(&self, stderr: &str) -> String {
        let here = self.location(self.tree.checkout.working_folder());
        let top = self.tree.checkout.relative_path("");
        stderr
            .replace(&format!("{}/", here.display()), "")
            .replace(&here.display().to_string(), ".")
            .replace(&self.location("").display().to_string(), &top)
            .replace(&format!("{}/", self.temp_folder().display()), "")
    }

    /// A kustomization may run a script of the repository.
    #[cfg(unix)]
    fn keep_mode(&self, from: &str, to: &str) -> io::Result<()> {
        use std::os::unix::fs::PermissionsExt;

        if path::is_manifest(from) || !self.tree.is_executable(from) {
            return Ok(());
        }
        std::fs::set_permissions(self.location(to), PermissionsExt::from_mode(0o755))
    }

    #[cfg(not(unix))]
    fn keep_mode(&self, _from: &str, _to: &str) -> io::Result<()> {
        Ok(())
    }

    /// The link leads to the copy of its target, so nothing that is written through it can reach the checkout.
    fn link(&self, link: &str, target: &str) -> io::Result<()> {
        let location = self.location(link);
        let target_location = self.location(target);
        unless_interrupted(|| {
            std::fs::create_dir_all(self.location(path::parent(link)))?;
            #[cfg(unix)]
            return std::os::unix::fs::symlink(target_location, location);
            #[cfg(windows)]
            return match self.tree.resolve("", target).node {
                Some(Node::Folder) => std::os::windows::fs::symlink_dir(target_location, location),
                _ => std::os::windows::fs::symlink_file(target_location, location),
            };
        })
    }
}

fn write(location: &Path, content: &[u8]) -> io::Result<()> {
    unless_interrupted(|| {
        if let Some(folder) = location.parent() {
            std::fs::create_dir_all(folder)?;
        }
        std::fs::write(location, content)
    })
}
