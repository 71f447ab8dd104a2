//! The units that Argo CD's and Flux's objects declare, from those that somebody applies by hand to all that follows.

mod homes;
mod roots;
mod unreadable;
mod walk;

use std::collections::BTreeSet;

use super::search::{Finder, Search};
use crate::workspace::unit::UnitSource;

pub(crate) use walk::is_followed;

pub(super) struct GitOps;

impl Finder for GitOps {
    fn find_units(&self, search: &mut Search) {
        let has_objects = search
            .unclaimed
            .iter()
            .any(|file| search.files.signs(file).declares_units);
        // The environments of knplan.yaml say themselves what is applied to them.
        if search.environment.name.is_some() || !has_objects {
            return;
        }
        let unreadable = unreadable::omissions(search);
        search.found.ledger.leave_all_out(unreadable);
        let mut roots = roots::find(search);
        if search.origins.assume_a_fork() {
            roots = roots::find(search);
        }
        let homes = homes::names(search.files, &roots);
        let mut ids = BTreeSet::new();
        for (root, home) in roots.into_iter().zip(homes) {
            let root_files = root.files();
            let walk = root.walk;
            for (destination, mut omission) in walk.omissions {
                omission.environment = destination.environment(&home);
                search.found.ledger.leave_out(omission);
            }
            search.found.read.extend(walk.read);
            search.found.incomplete.extend(walk.incomplete);
            search.found.secrets.extend(&walk.secrets);
            for (_, file) in &walk.reserved {
                search.reserve(file);
            }
            for mut unit in walk.units {
                unit.environment.get_or_insert_with(|| home.clone());
                while !ids.insert((unit.environment.clone(), unit.id.clone())) {
                    unit.id.push_str(" again");
                }
                if let UnitSource::GitOps(declaration) = &mut unit.source {
                    let is_a_start = root_files.contains(&unit.declared_in);
                    declaration.root = root_files
                        .first()
                        .filter(|_| !is_a_start)
                        .unwrap_or(&unit.declared_in)
                        .clone();
                }
                search.add(unit);
            }
        }
    }
}
