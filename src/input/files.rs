//! Files, folders and stdin.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::git::tracked_and_ignored;
use super::objects::{Input, Strictness, is_about_knative};
use crate::diagnostic::{Code, Diagnostic};
use crate::source::Source;

/// A dump of 10,000 Services takes about 350 MB.
const LARGEST_FILE: u64 = 1 << 30;

/// Where paths are looked up: the working directory, or its likeness at a git revision.
#[derive(Clone, Default)]
pub struct Tree {
    /// The folder that stands for the working directory. Empty for the working directory itself.
    pub folder: PathBuf,
    /// Put before every file's name in messages, as in `main:`. In such a tree a missing path is no error.
    pub label: Option<String>,
}

impl Tree {
    /// What messages call a file.
    pub(super) fn name(&self, path: &Path) -> String {
        match &self.label {
            Some(label) => format!("{label}{}", self.relative(path)),
            None => path.strip_prefix(".").unwrap_or(path).display().to_string(),
        }
    }

    /// The way from the working directory to a path, which is the same in every tree and on every machine.
    pub(super) fn relative(&self, path: &Path) -> String {
        let absolute = |path: &Path| {
            without_dots(&std::path::absolute(Path::new(".").join(path)).unwrap_or_default())
        };
        way_between(&absolute(&self.folder), &absolute(path))
    }

    /// Reads a file whose absolute path is known, under the name that the user has for it.
    pub(super) fn read(&self, file: &Path) -> Result<Arc<Source>, Diagnostic> {
        read_source(file, &self.name(&self.folder.join(self.relative(file))))
    }
}

/// Both are absolute. The parts are joined with `/` on every system.
pub(super) fn way_between(from: &Path, to: &Path) -> String {
    let shared = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| "..".into());
    let parts: Vec<_> = up
        .chain(
            to.components()
                .skip(shared)
                .map(|part| part.as_os_str().to_string_lossy()),
        )
        .collect();
    if parts.is_empty() {
        ".".into()
    } else {
        parts.join("/")
    }
}

pub(super) fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut clean, part| {
        if part == Component::ParentDir {
            clean.pop();
        } else {
            clean.push(part);
        }
        clean
    })
}

/// The same for every way to one file.
pub(super) fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Objects that are only compared with: a file, a folder or `-`. Nothing is built, and snapshots are read too.
pub fn read_reference(path: &Path, namespace: &str) -> Input {
    let (tree, mut input, mut seen) = (Tree::default(), Input::default(), BTreeSet::new());
    let (files, strictness) = if path.is_dir() {
        (walk(&tree, path, |_, _| true), Strictness::Found)
    } else {
        (vec![path.to_owned()], Strictness::Named)
    };
    for file in files.iter().filter(|file| seen.insert(identity(file))) {
        if let Some(source) = read_file(&tree, file, strictness, &mut input.diagnostics) {
            input.add(&source, strictness, namespace);
        }
    }
    input
}

/// Reports a failure only if it matters.
pub(super) fn read_file(
    tree: &Tree,
    file: &Path,
    strictness: Strictness,
    faults: &mut Vec<Diagnostic>,
) -> Option<Arc<Source>> {
    match read_source(file, &tree.name(file)) {
        Ok(source) => return Some(source),
        Err(_) if tree.label.is_some() && !file.exists() => {}
        Err(_) if strictness == Strictness::Found && !may_be_about_knative(file) => {}
        Err(fault) => faults.push(fault),
    }
    None
}

/// The YAML and JSON files under a folder that git tracks or does not ignore, sorted. `is_wanted` is asked about
/// each file and folder, and told whether it is a folder.
pub(super) fn walk(
    tree: &Tree,
    folder: &Path,
    is_wanted: impl Fn(&Path, bool) -> bool + Send + Sync + 'static,
) -> Vec<PathBuf> {
    let is_manifest = |path: &Path| {
        let ending = path.extension().unwrap_or_default();
        ["yaml", "yml", "json"]
            .iter()
            .any(|known| ending.eq_ignore_ascii_case(known))
            || path.ends_with("Kustomization")
    };
    let is_wanted = Arc::new(move |path: &Path, is_folder: bool| {
        !path.ends_with(".git") && (is_folder || is_manifest(path)) && is_wanted(path, is_folder)
    });
    // All that a revision has is tracked, and git ignores nothing that it tracks.
    let is_checkout = tree.label.is_none();
    let is_entered = Arc::clone(&is_wanted);
    let walk = ignore::WalkBuilder::new(folder)
        .hidden(false)
        .git_global(false)
        .git_ignore(is_checkout)
        .follow_links(true)
        .filter_entry(move |entry| {
            is_entered(
                entry.path(),
                entry.file_type().is_some_and(|kind| kind.is_dir()),
            )
        })
        .build();
    let walked = walk
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let is_reached = |file: &PathBuf| {
        let mut way = file.ancestors().take_while(|step| *step != folder);
        file.is_file() && way.all(|step| is_wanted(step, step != file))
    };
    let forced = if is_checkout {
        tracked_and_ignored(folder)
    } else {
        Vec::new()
    };
    let files: BTreeSet<_> = walked
        .map(ignore::DirEntry::into_path)
        .chain(forced.into_iter().filter(is_reached))
        .collect();
    files.into_iter().collect()
}

/// Of a file that could not be read as text.
fn may_be_about_knative(file: &Path) -> bool {
    let mut start = Vec::new();
    let read =
        std::fs::File::open(file).and_then(|file| file.take(1 << 20).read_to_end(&mut start));
    start.retain(|&byte| byte != 0);
    read.is_err() || is_about_knative(&String::from_utf8_lossy(&start))
}

/// `-` is stdin.
pub fn read_source(path: &Path, name: &str) -> Result<Arc<Source>, Diagnostic> {
    let name = if path == Path::new("-") {
        "<stdin>"
    } else {
        name
    };
    let bytes = read_bytes(path).map_err(|error| {
        let help = if error.kind() == io::ErrorKind::NotFound {
            "check the path"
        } else {
            "check that it is a file that you may read"
        };
        Diagnostic::error(Code::Unreadable, format!("cannot read {name}: {error}")).help(help)
    })?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(
            Diagnostic::error(Code::Limit, format!("{name} is larger than 1 GiB"))
                .help("split it by namespace"),
        );
    }
    Source::decode(name, bytes).map_err(|place| {
        Diagnostic::error(Code::Syntax, "this is not UTF-8 text")
            .at(place)
            .help("save the file as UTF-8")
    })
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path == Path::new("-") {
        io::stdin().take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    } else {
        let file = std::fs::File::open(path)?;
        bytes.reserve_exact(file.metadata()?.len().min(LARGEST_FILE) as usize + 1);
        file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
