//! The last step of a search: reporting the files about Knative that no unit uses.

use std::collections::BTreeSet;

use super::other_tools;
use super::search::{Discovery, Search};
use crate::diagnostic::Code;
use crate::input::path;
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::unit::Unit;
use crate::workspace::unused;

impl Search<'_> {
    /// The environment that builds the kustomization around a file, if there is exactly one.
    fn environment_around(&self, file: &str) -> Option<String> {
        let folder = path::ancestors(file).find(|it| self.kustomization_folders.contains(*it))?;
        let users = self
            .found
            .units
            .iter()
            .filter(|it| it.inputs.kustomization_folders.contains(folder));
        let mut environments = BTreeSet::from_iter(users.map(|it| it.environment.clone()));
        environments
            .pop_first()
            .filter(|_| environments.is_empty() && path::is_manifest(file))?
    }

    /// Reports each file about Knative that is still unclaimed as not planned.
    pub(super) fn finish(mut self) -> Discovery {
        for file in &self.unclaimed {
            if self.files.hints(file).shows_knative() {
                let unplanned_item = unused::unplanned_item(self.files, file)
                    .with_inputs(other_tools::template_inputs(&self, file))
                    .in_environment(self.environment_around(file));
                self.found
                    .not_planned
                    .record(unplanned_item.also_allowed_as(Code::Skipped));
            }
        }
        let inputs: BTreeSet<&str> = self
            .found
            .units
            .iter()
            .flat_map(|unit| unit.inputs.paths())
            .collect();
        for (link, target) in &self.inner_links {
            let is_match =
                |unit: &Unit| path::is_within(&unit.path, target) && unit.shows_knative();
            if !inputs.contains(link.as_str()) && self.found.units.iter().any(is_match) {
                let reason = "it is a symlink, and its target is planned only under its real path";
                let unplanned_item = UnplannedItem::new(
                    link,
                    reason,
                    "to plan it under this path, pass it to knplan as a PATH",
                );
                self.found
                    .not_planned
                    .record(unplanned_item.only_if_changed());
            }
        }
        for file in inputs
            .into_iter()
            .filter(|file| path::is_manifest(file) && !file.contains("templates/"))
        {
            let hints = self.files.hints(file);
            if hints.defines_helm_release && !hints.declares_units {
                let remedy = "to check it, pipe the output of `helm template` to `knplan check -`";
                let unplanned_item =
                    UnplannedItem::new(file, "its HelmRelease deploys a remote chart", remedy)
                        .of_remote(file);
                self.found
                    .not_planned
                    .record(unplanned_item.about_knative(false));
            }
        }
        self.found
    }
}
