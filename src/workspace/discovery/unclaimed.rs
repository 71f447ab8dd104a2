//! The last step of a search: reporting the files about Knative that no unit uses.

use std::collections::BTreeSet;

use super::found::Discovery;
use super::other_tools;
use super::search::Search;
use crate::diagnostic::Code;
use crate::input::path;
use crate::workspace::unit::Unit;
use crate::workspace::unplanned::{Report, Unplanned, unused};

impl Search<'_> {
    /// The environment that builds the kustomization around a file, if there is exactly one.
    fn environment_around(&self, file: &str) -> Option<String> {
        let folder = self.kustomization_around(file)?;
        let builds_it = |unit: &&Unit| unit.inputs.kustomization_folders.contains(folder);
        let users = self.found.units.iter().filter(builds_it);
        let mut environments = BTreeSet::from_iter(users.map(|it| it.environment.clone()));
        let first = environments.pop_first()?;
        first.filter(|_| environments.is_empty() && path::is_manifest(file))
    }

    /// Reports each file about Knative that is still unclaimed as not planned.
    pub(super) fn finish(mut self) -> Discovery {
        let files = self.files;
        for file in self
            .unclaimed
            .iter()
            .filter(|it| files.hints(it).shows_knative())
        {
            let mut item = unused::unplanned_file(files, file);
            item.inputs = other_tools::template_inputs(&self, file);
            item.environment = self.environment_around(file);
            item.also_allowed_as = Some(Code::Skipped);
            self.found.unplanned.push(item);
        }
        let (units, unplanned) = (&self.found.units, &mut self.found.unplanned);
        let inputs = BTreeSet::from_iter(units.iter().flat_map(|unit| unit.inputs.paths()));
        for (link, target) in &self.inner_links {
            let is_match =
                |unit: &Unit| path::is_within(&unit.path, target) && unit.shows_knative();
            if !inputs.contains(link.as_str()) && units.iter().any(is_match) {
                let reason = "it is a symlink, and its target is planned only under its real path";
                let remedy = "to plan it under this path, pass it to knplan as a PATH";
                unplanned.push(Unplanned::new(link, reason, remedy).report(Report::IfChanged));
            }
        }
        for file in inputs.into_iter().filter(|it| path::is_manifest(it)) {
            let hints = files.hints(file);
            if hints.defines_helm_release && !hints.declares_units && !file.contains("templates/") {
                let remedy = "to check it, pipe the output of `helm template` to `knplan check -`";
                let mut item =
                    Unplanned::new(file, "its HelmRelease deploys a remote chart", remedy);
                item.remote = Some(file.to_owned());
                unplanned.push(item.about_knative(false));
            }
        }
        self.found
    }
}
