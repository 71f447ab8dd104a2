//! Finds the units of the base or of the head, in three steps. Each step claims the files that its units read, and
//! leaves the other files to the next:
//!
//! 1. `named`: what the command line and `knplan.yaml` name.
//! 2. `gitops`: what Argo CD and Flux deploy.
//! 3. `layout`: the remaining kustomizations, charts and plain files.

mod chart;
mod found;
mod gitops;
mod helmfile;
mod layout;
mod named;
mod other_tools;
mod possible;
mod search;
mod unclaimed;

use super::build::Builder;
use super::declared::RepoResolver;
use super::inputs::Files;
use super::options::Environment;
use search::Search;

pub(crate) use found::{Basis, Discovery};

pub(super) fn discover(
    files: &Files,
    environment: &Environment,
    builder: &Builder,
    resolver: &RepoResolver,
) -> Discovery {
    let elsewhere = files.tree.for_paths(&environment.paths);
    let elsewhere = elsewhere.filter(|_| environment.has_only_paths());
    let files = &elsewhere.map_or_else(|| files.clone(), |tree| files.in_tree(tree));
    let mut search = Search::new(files, environment, builder, resolver);
    named::add_units(&mut search);
    gitops::add_units(&mut search);
    layout::add_units(&mut search);
    gitops::leave_out_unplanned(&mut search);
    for item in other_tools::unplanned(&search) {
        for release in helmfile::releases(files, &item.files[0]) {
            possible::add_release(&mut search, &release, item.clone());
        }
        search.found.unplanned.push(item);
    }
    search.finish()
}
