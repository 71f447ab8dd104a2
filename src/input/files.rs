//! Files, folders and stdin.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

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
    fn name(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.folder).unwrap_or(path);
        let relative = relative.strip_prefix(".").unwrap_or(relative);
        format!("{}{}", self.label.as_deref().unwrap_or_default(), relative.display())
    }
}

/// Each path is a file, a folder or `-`. A file that is reached twice is read once.
pub fn read_paths(tree: &Tree, paths: &[PathBuf], namespace: &str) -> Input {
    let (mut input, mut seen) = (Input::default(), BTreeSet::new());
    for path in paths {
        let full = if path == Path::new("-") { path.clone() } else { tree.folder.join(path) };
        let files = if full.is_dir() { search(&full) } else { vec![full.clone()] };
        let strictness = if full.is_dir() { Strictness::Found } else { Strictness::Named };
        for file in files.iter().filter(|file| seen.insert(file.canonicalize().unwrap_or_else(|_| file.to_path_buf())))
        {
            match read_source(file, &tree.name(file)) {
                Ok(source) => input.add(&source, strictness, namespace),
                Err(_) if tree.label.is_some() && !file.exists() => {}
                Err(_) if strictness == Strictness::Found && !may_be_about_knative(file) => {}
                Err(fault) => input.diagnostics.push(fault),
            }
        }
    }
    input
}

/// The YAML and JSON files under a folder that git does not ignore, sorted.
fn search(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder)
        .hidden(false)
        .git_global(false)
        .follow_links(true)
        .filter_entry(|entry| entry.file_name() != ".git")
        .sort_by_file_name(Ord::cmp)
        .build();
    let is_manifest = |path: &Path| {
        path.extension()
            .and_then(|ending| ending.to_str())
            .is_some_and(|ending| ["yaml", "yml", "json"].contains(&ending.to_lowercase().as_str()))
    };
    walk.flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()) && is_manifest(entry.path()))
        .map(ignore::DirEntry::into_path)
        .collect()
}

/// Of a file that could not be read as text.
fn may_be_about_knative(file: &Path) -> bool {
    let mut start = Vec::new();
    let read = std::fs::File::open(file).and_then(|file| file.take(1 << 20).read_to_end(&mut start));
    start.retain(|&byte| byte != 0);
    read.is_err() || is_about_knative(&String::from_utf8_lossy(&start))
}

/// `-` is stdin.
pub fn read_source(path: &Path, name: &str) -> Result<Arc<Source>, Diagnostic> {
    let name = if path == Path::new("-") { "<stdin>" } else { name };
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
            Diagnostic::error(Code::Limit, format!("{name} is larger than 1 GiB")).help("split it by namespace")
        );
    }
    Source::decode(name, bytes).map_err(|place| {
        Diagnostic::error(Code::Syntax, "this is not UTF-8 text").at(place).help("save the file as UTF-8")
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
