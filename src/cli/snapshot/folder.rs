//! The snapshot as it is on disk, and bringing it up to date without touching anybody else's files.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::header::{FORMAT, read_header};
use super::layout::{Files, belongs_to, prefix, root_folder};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{Input, Strictness, path, read_source};
use crate::kube::{Key, Manifest};
use crate::source::Source;

pub struct Folder {
    path: PathBuf,
    /// The files that knplan wrote, by their path in the folder.
    own: BTreeMap<String, Arc<Source>>,
    /// The other YAML files, some of which may be knplan's with a damaged first line.
    others: BTreeMap<String, Arc<Source>>,
}

pub enum Edit<'a> {
    Add(&'a str, &'a str),
    Change(&'a str, &'a str),
    Remove(&'a str),
}

impl Edit<'_> {
    /// In the folder.
    pub fn path(&self) -> &str {
        let (Self::Add(path, _) | Self::Change(path, _) | Self::Remove(path)) = self;
        path
    }
}

impl Folder {
    /// A folder that is missing is empty. Links are not followed.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let mut folder = Self {
            path: path.to_owned(),
            own: BTreeMap::new(),
            others: BTreeMap::new(),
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
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        for entry in walk {
            let entry = entry.map_err(|error| {
                let message = format!("cannot read the snapshot: {error}");
                Diagnostic::error(Code::Unreadable, message)
                    .help("check that you may read the folder")
            })?;
            let file = entry.path();
            if entry.file_type().is_some_and(|kind| kind.is_file())
                && file.extension().is_some_and(|ending| ending == "yaml")
                && let Ok(source) = read_source(file, &file.display().to_string())
            {
                let inside = file.strip_prefix(path).unwrap_or(file);
                folder.add(path::from_system(inside), source)?;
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

    /// Takes back the wanted files whose first line a formatter has dropped, or a merge has pushed down.
    pub fn reclaim(&mut self, wanted: &Files) {
        let keys =
            |source: &Arc<Source>| Vec::from_iter(manifests(source).iter().map(Manifest::key));
        for (path, source) in std::mem::take(&mut self.others) {
            let Some(text) = wanted.get(&path) else {
                continue;
            };
            let is_its_header =
                |line: &str| read_header(line).is_some_and(|(_, named)| named == path);
            if source.text().lines().any(is_its_header)
                || keys(&source) == keys(&Source::new("", text.clone()))
            {
                self.own.insert(path, source);
            }
        }
    }

    pub fn has_environment(&self, environment: Option<&str>) -> bool {
        self.starting_with(&prefix(environment))
            .any(|path| belongs_to(path, environment))
    }

    pub fn has_root(&self, environment: Option<&str>, root: &Key) -> bool {
        let folder = root_folder(environment, root);
        self.starting_with(&folder)
            .any(|path| belongs_to(path, environment))
    }

    fn starting_with<'a>(&'a self, start: &'a str) -> impl Iterator<Item = &'a str> {
        let from_there = self
            .own
            .range(start.to_owned()..)
            .map(|(path, _)| path.as_str());
        from_there.take_while(move |path| path.starts_with(start))
    }

    /// Leaves out the other files, so that they stay as they are.
    pub fn keep_only(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.own.retain(|path, _| is_kept(path));
    }

    /// The children that were saved at the chosen paths.
    pub fn children(&self, is_chosen: impl Fn(&str) -> bool) -> Vec<Manifest> {
        let chosen = self.own.iter().filter(|(path, _)| is_chosen(path));
        chosen.flat_map(|(_, source)| manifests(source)).collect()
    }

    /// What would make the folder hold `wanted`, by path. The line endings that git gave a file are no difference.
    pub fn edits<'a>(&'a self, wanted: &'a Files) -> Vec<Edit<'a>> {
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
    pub fn apply(&self, edits: &[Edit]) -> Result<(), Vec<Diagnostic>> {
        let obstacles: Vec<_> = edits
            .iter()
            .filter_map(|edit| self.obstacle(edit))
            .collect();
        if !obstacles.is_empty() {
            return Err(obstacles);
        }
        edits.iter().try_for_each(|edit| {
            let file = self.path.join(edit.path());
            let done = match edit {
                Edit::Add(_, text) | Edit::Change(_, text) => write_atomically(&file, text),
                Edit::Remove(_) => self.remove(&file),
            };
            done.map_err(|error| {
                let fault = Diagnostic::error(
                    Code::Unwritable,
                    format!("cannot write {}: {error}", file.display()),
                );
                vec![
                    fault.help(
                        "check the folder's permissions and the free space, and run it again",
                    ),
                ]
            })
        })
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
        let folders = file
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.path);
        folders
            .map_while(|folder| std::fs::remove_dir(folder).ok())
            .for_each(drop);
        Ok(())
    }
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
    let mut draft = builder.prefix(".knplan-").tempfile_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft
        .persist(file)
        .map(drop)
        .map_err(|failure| failure.error)
}
