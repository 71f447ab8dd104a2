//! Checks that neither Argo CD nor Flux would apply a snapshot, before it is written.
//!
//! The repository is searched as if the files already existed. So the tools' own rules decide, including an
//! ApplicationSet's generators.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::plans::Plans;
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{Checkout, Tree, path};
use crate::workspace::build::Builder;
use crate::workspace::declared::RepoResolver;
use crate::workspace::discovery::discover;
use crate::workspace::inputs::{Files, Tool};
use crate::workspace::options::Environment;
use crate::workspace::unit::{Recipe, Unit};

/// Fails if a tool would apply any of the files of a snapshot, which are given by their paths in `folder`.
pub(crate) fn check_not_synced<'a>(
    plans: &Plans,
    folder: &Path,
    files: impl Iterator<Item = &'a String>,
) -> Result<(), Diagnostic> {
    if plans.has_no_gitops {
        return Ok(());
    }
    let real = Tree::new(Checkout::new(false));
    let checkout = &real.checkout;
    let folder = real.resolve_typed(folder).path;
    let snapshot: BTreeSet<String> = files.map(|file| path::join(&folder, file)).collect();
    let Some(contents) = plans.contents.first() else {
        return Ok(());
    };
    if snapshot.is_empty() || path::is_outside(&folder) {
        return Ok(());
    }

    // Search everything, whichever paths or environments this run is limited to.
    let is_in_subfolder = !checkout.working_folder().is_empty();
    let everything = Environment {
        paths: Vec::from_iter(is_in_subfolder.then(|| PathBuf::from(checkout.relative_path("")))),
        options: contents.options.clone(),
        ..Environment::default()
    };
    let files = Files::new(Tree::new(checkout.with_empty_files(snapshot.clone())));
    let resolver = RepoResolver::new(&files.tree, &everything.options.sources);
    let units = discover(&files, &everything, &Builder::new(|_, _| {}), &resolver).units;
    for unit in &units {
        // The tool never sees a file that git ignores.
        if let Some(declaration) = unit.declaration()
            && let Some(tool) = Tool::of(&declaration.object)
            && let Some(file) = applied_files(unit).iter().find(|it| snapshot.contains(*it))
            && !checkout.is_ignored(file)
        {
            let (tool, exclusions) = match tool {
                Tool::ArgoCd => ("Argo CD", "the source's `directory.exclude`"),
                Tool::Flux => ("Flux", "`.sourceignore`"),
            };
            let message = format!(
                "{tool} would apply the snapshot, which would fight Knative's controllers: {} in {} syncs {}",
                declaration.object.title(),
                checkout.relative_path(&unit.declared_in),
                checkout.relative_path(file),
            );
            let help = format!(
                "list the folder in {exclusions}, or choose one that is not synced with --dir"
            );
            return Err(Diagnostic::error(Code::Unwritable, message).help(help));
        }
    }
    real.failure().cloned().map_or(Ok(()), Err)
}

/// The files that a unit applies as manifests of their own.
fn applied_files(unit: &Unit) -> Vec<String> {
    match &unit.recipe {
        Recipe::FoundFiles(files) => files.clone(),
        Recipe::Kustomize(recipe) => {
            let resources = recipe.edited.iter().flat_map(|it| it["resources"].items());
            Vec::from_iter(resources.map(|it| path::join(&recipe.folder, it.str())))
        }
        _ => Vec::new(),
    }
}
