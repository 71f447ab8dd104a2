//! Reading the objects that a plan is compared with, such as a dump of the cluster.

use std::path::{Path, PathBuf};

use super::files::unreadable;
use super::listing::Listing;
use super::objects::{Input, Strictness};
use super::path;
use super::tree::Tree;
use crate::diagnostic::{Code, Diagnostic};

/// `location` is a file, a folder or `-`. Nothing is built, and snapshot files are read too.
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
