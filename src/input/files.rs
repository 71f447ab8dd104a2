//! Files and stdin, by the names that the system has for them.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::listing::Listing;
use super::objects::{Input, Strictness};
use super::path;
use super::tree::Tree;
use crate::diagnostic::{Code, Diagnostic};
use crate::source::Source;

/// A dump of 10,000 Services takes about 350 MB.
const LARGEST_FILE: u64 = 1 << 30;

/// Objects that are only compared with: a file, a folder or `-`. Nothing is built, and snapshots are read too.
pub(crate) fn read_reference(tree: &Tree, location: &Path, namespace: &str) -> Input {
    let mut files = vec![location.to_owned()];
    let mut strictness = Strictness::Named;
    let mut input = Input::default();
    if location.is_dir() && !tree.leads_outside("", &tree.checkout.path_of(location)) {
        files = manifests_in(location, &mut input.diagnostics);
        strictness = Strictness::Found;
    }
    if files.is_empty() {
        let message = format!("{} has no YAML or JSON file to read", location.display());
        let help = "name the files .yaml, .yml or .json, or join them into one";
        let error = Diagnostic::error(Code::Unreadable, message).help(help);
        input.diagnostics.push(error);
    }
    for file in files {
        match tree.named_source(&file) {
            Ok(source) => input.add(&source, strictness, namespace),
            Err(error) => input.diagnostics.push(error),
        }
    }
    input
}

fn manifests_in(folder: &Path, errors: &mut Vec<Diagnostic>) -> Vec<PathBuf> {
    let name = folder.display().to_string();
    let listing = Listing::of_folder(folder, "", |error| errors.push(unreadable(&name, error)));
    listing
        .files
        .iter()
        .filter(|file| path::is_manifest(file))
        .map(|file| folder.join(path::to_system(file)))
        .filter(|file| file.is_file())
        .collect()
}

/// For a path that only the user can have given. `-` is stdin.
pub(crate) fn read_source(location: &Path, name: &str) -> Result<Arc<Source>, Diagnostic> {
    if location != Path::new("-") {
        return decode(name, read_bytes(location));
    }
    let mut bytes = Vec::new();
    let read = io::stdin().take(LARGEST_FILE + 1).read_to_end(&mut bytes);
    decode("<stdin>", read.map(|_| bytes))
}

pub(super) fn read_bytes(location: &Path) -> io::Result<Vec<u8>> {
    let file = std::fs::File::open(location)?;
    let size = file.metadata()?.len().min(LARGEST_FILE);
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    let help = match error.kind() {
        io::ErrorKind::NotFound => "check the path",
        _ => "check that it is a file that you may read",
    };
    Diagnostic::error(Code::Unreadable, format!("cannot read {name}: {error}")).help(help)
}

pub(super) fn decode(name: &str, bytes: io::Result<Vec<u8>>) -> Result<Arc<Source>, Diagnostic> {
    let bytes = bytes.map_err(|error| unreadable(name, &error))?;
    if bytes.len() as u64 > LARGEST_FILE {
        let message = format!("{name} is larger than 1 GiB");
        return Err(Diagnostic::error(Code::Limit, message).help("split it by namespace"));
    }
    Source::decode(name, bytes).map_err(|place| {
        Diagnostic::error(Code::Syntax, "this is not UTF-8 text")
            .at(place)
            .help("save the file as UTF-8")
    })
}
