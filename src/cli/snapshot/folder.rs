//! Reads and updates the snapshot folder, without touching files that knplan did not write.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::header::{FORMAT, read_header};
use super::layout::{DEPTH, Files};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{Input, SNAPSHOT_MARK, Strictness, path, read_source};
use crate::kube::Manifest;
use crate::source::Source;

/// A file is written under this name and some random letters, and then renamed.
const TEMPORARY_PREFIX: &str = ".knplan-";
const TEMPORARY_LETTERS: usize = 6;

#[derive(Default)]
pub(crate) struct Folder {
    path: PathBuf,
    /// The files that knplan wrote, by their path in the folder.
    own: BTreeMap<String, Arc<Source>>,
    /// The other YAML files. Some may be knplan's, with lines inserted above the header.
    others: BTreeMap<String, Arc<Source>>,
    /// The files that an interrupted run had not yet renamed.
    pub temporary_files: Vec<String>,
}

pub(crate) enum Edit<'a> {
    Add(&'a str, &'a str),
    Change(&'a str, &'a str),
    Remove(&'a str),
}

impl Edit<'_> {
    /// In the folder.
    pub(crate) fn path(&self) -> &str {
        let (Self::Add(path, _) | Self::Change(path, _) | Self::Remove(path)) = self;
        path
    }
}

impl Folder {
    /// A missing folder counts as empty. Symlinks are not followed.
    pub(crate) fn read(path: &Path) -> Result<Self, Diagnostic> {
        let mut folder = Self {
            path: path.to_owned(),
            ..Self::default()
        };
        if !path.exists() {
            return Ok(folder);
        }
        if !path.is_dir() {
            let message = format!("{} is not a folder", path.display());
            let error = Diagnostic::error(Code::Unwritable, message);
            return Err(error.help("choose another with --dir"));
        }
        let walk = ignore::WalkBuilder::new(path)
            .standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        for entry in walk {
            let entry = entry.map_err(|error| {
                let message = format!("cannot read the snapshot: {error}");
                Diagnostic::error(Code::Unreadable, message)
                    .help("check that you may read the folder")
            })?;
            let file = entry.path();
            let inside = path::from_system(file.strip_prefix(path).unwrap_or(file));
            let is_temporary = has_temporary_name(&inside);
            let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
            if !is_file || !(is_temporary || inside.ends_with(".yaml")) {
                continue;
            }
            let source = match read_source(file, &file.display().to_string()) {
                Ok(source) => source,
                Err(error) if error.code == Code::Unreadable => return Err(error),
                // knplan writes only text.
                Err(_) => continue,
            };
            if !is_temporary {
                folder.add(inside, source)?;
            } else if source.text().trim().is_empty() || source.text().starts_with(SNAPSHOT_MARK) {
                folder.temporary_files.push(inside);
            }
        }
        Ok(folder)
    }

    fn add(&mut self, path: String, source: Arc<Source>) -> Result<(), Diagnostic> {
        match read_header(source.text()) {
            Some((format, _)) if format > FORMAT => {
                let message = format!(
                    "this snapshot has format {format}, and this knplan knows only up to {FORMAT}"
                );
                let error = Diagnostic::error(Code::Unreadable, message);
                return Err(error.at(source.place(0)).help("upgrade knplan"));
            }
            Some((_, named)) if named == path => self.own.insert(path, source),
            _ => self.others.insert(path, source),
        };
        Ok(())
    }

    /// Counts a wanted file as knplan's again if only a conflict marker or a formatter's `---` is above its header.
    pub(crate) fn reclaim(&mut self, wanted: &Files) {
        let is_added = |line: &str| matches!(line, "" | "---") || line.starts_with("<<<<<<<");
        for (path, source) in std::mem::take(&mut self.others) {
            let first = source.text().lines().find(|line| !is_added(line));
            let header = first.and_then(read_header);
            if wanted.contains_key(&path)
                && header.is_some_and(|(format, named)| format <= FORMAT && named == path)
            {
                self.own.insert(path, source);
            }
        }
    }

    /// Forgets the files that `is_kept` rejects, so that they are neither changed nor removed.
    pub(crate) fn keep_only(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.own.retain(|path, _| is_kept(path));
    }

    /// The path and the text of each of knplan's files.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let own = self.own.iter();
        own.map(|(path, source)| (path.as_str(), source.text()))
    }

    /// The children that were saved at the chosen paths.
    pub(crate) fn children(&self, is_chosen: impl Fn(&str) -> bool) -> Vec<Manifest> {
        let chosen = self.own.iter().filter(|(path, _)| is_chosen(path));
        chosen.flat_map(|(_, source)| manifests(source)).collect()
    }

    /// The edits that turn the folder into `wanted`, sorted by path. Line endings that git converted do not count as a
    /// difference.
    pub(crate) fn edits<'a>(&'a self, wanted: &'a Files) -> Vec<Edit<'a>> {
        let writes = wanted
            .iter()
            .filter_map(|(path, text)| match self.own.get(path) {
                None => Some(Edit::Add(path, text)),
                Some(saved) => (saved.text() != text).then_some(Edit::Change(path, text)),
            });
        let removals = self
            .own
            .keys()
            .filter(|path| !wanted.contains_key(*path))
            .map(|path| Edit::Remove(path));
        let mut edits: Vec<Edit> = writes.chain(removals).collect();
        edits.sort_by(|a, b| a.path().cmp(b.path()));
        edits
    }

    /// Does nothing if anything that is not knplan's is in the way.
    pub(crate) fn apply(&self, edits: &[Edit]) -> Result<(), Vec<Diagnostic>> {
        let obstacles: Vec<_> = edits
            .iter()
            .filter_map(|edit| self.obstacle(edit))
            .collect();
        if !obstacles.is_empty() {
            return Err(obstacles);
        }
        for edit in edits {
            let file = self.path.join(edit.path());
            let done = match edit {
                Edit::Add(_, text) | Edit::Change(_, text) => write_atomically(&file, text),
                Edit::Remove(_) => self.remove(&file),
            };
            done.map_err(|error| {
                let message = format!("cannot write {}: {error}", file.display());
                let help = "check the folder's permissions and the free space, and run it again";
                Diagnostic::error(Code::Unwritable, message).help(help)
            })?;
        }
        Ok(())
    }

    fn obstacle(&self, edit: &Edit) -> Option<Diagnostic> {
        let Edit::Add(path, _) = edit else {
            return None;
        };
        let file = self.path.join(path);
        let is_in_the_way = |place: &&Path| {
            place
                .symlink_metadata()
                .is_ok_and(|it| *place == file || !it.is_dir())
        };
        let place = file
            .ancestors()
            .take(path.split('/').count())
            .find(is_in_the_way)?;
        let message = format!(
            "{} is in the way, and knplan did not write it",
            place.display()
        );
        Some(
            Diagnostic::error(Code::Unwritable, message)
                .help("move it, or choose another folder with --dir"),
        )
    }

    /// Also removes the folders that this leaves empty.
    fn remove(&self, file: &Path) -> io::Result<()> {
        std::fs::remove_file(file)?;
        for folder in file.ancestors().skip(1) {
            if folder == self.path || std::fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }
}

fn has_temporary_name(path: &str) -> bool {
    let letters = path::file_name(path).strip_prefix(TEMPORARY_PREFIX);
    path.split('/').count() >= DEPTH
        && letters.is_some_and(|it| {
            it.len() == TEMPORARY_LETTERS && it.bytes().all(|byte| byte.is_ascii_alphanumeric())
        })
}

fn manifests(source: &Arc<Source>) -> Vec<Manifest> {
    let mut input = Input::default();
    input.add(source, Strictness::Found, "");
    input.manifests
}

fn write_atomically(file: &Path, text: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    // A temporary file is private by default. This leaves it to the umask, as for any other.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder
        .prefix(TEMPORARY_PREFIX)
        .rand_bytes(TEMPORARY_LETTERS);
    let mut temporary = builder.tempfile_in(folder)?;
    temporary.write_all(text.as_bytes())?;
    temporary.persist(file)?;
    Ok(())
}
