//! How the paths that the user types on the command line widen or narrow what may be read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkout::Checkout;
use super::path;
use super::tree::Tree;
use super::trust::Trust;

impl Trust {
    /// Allows reading the paths on the command line, since the user chose them. That does not hold if a symlink that
    /// git tracks decides where one leads.
    pub(crate) fn with_typed_paths(checkout: &Checkout, typed: &[&Path]) -> Self {
        let mut trust = checkout.trust.clone();
        if let Some(readable) = &mut trust.readable {
            let anywhere = Tree::new(checkout.with_trust(Self::GIVEN));
            for typed in typed {
                let found = anywhere.resolve_typed(typed);
                if !checkout.trust.may_read(&found.path)
                    && !found.links.iter().any(|link| checkout.tracks(link))
                {
                    readable.push(found.path);
                }
            }
        }
        trust
    }

    /// The trust for paths that are all outside this repository. If they are in other git repositories, reading is
    /// confined to those.
    fn for_paths(&self, tree: &Tree, typed: &[PathBuf]) -> Self {
        let checkout = &tree.checkout;
        let paths = Vec::from_iter(typed.iter().map(|it| tree.resolve_typed(it).path));
        let is_chosen_by_user =
            |it: &String| self.may_read(it) && (checkout.git().is_none() || path::is_outside(it));
        if self.is_given || paths.is_empty() || !paths.iter().all(is_chosen_by_user) {
            return self.clone();
        }
        let top_of = |path: &String| {
            let location = checkout.location(path).canonicalize().ok()?;
            let top = location.ancestors().find(|it| it.join(".git").exists())?;
            Some(checkout.path_of(top))
        };
        let tops: Vec<String> = paths.iter().filter_map(top_of).collect();
        Self {
            readable: (!tops.is_empty()).then(|| [tops, paths].concat()),
            ..self.clone()
        }
    }
}

impl Tree {
    /// This tree with the trust that these paths need. None if its trust is already right.
    pub(crate) fn for_paths(&self, typed: &[PathBuf]) -> Option<Self> {
        let trust = self.checkout.trust.for_paths(self, typed);
        (trust != self.checkout.trust).then(|| Self {
            checkout: Arc::new(self.checkout.with_trust(trust)),
            revision: self.revision.clone(),
        })
    }
}
