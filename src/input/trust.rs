//! What the files of a checkout may make knplan read and run. `docs/security.md` has the promise.
//!
//! A `Tree` finds nothing at a path that may not be read, and a build asks `runs_programs` before it starts any other
//! program than kustomize and Helm.

use std::path::{Path, PathBuf};

use super::checkout::Checkout;
use super::path;
use super::tree::Tree;

pub(crate) const TRUST_REMEDY: &str =
    "if you trust these files, pass --trust or set KNPLAN_TRUST=1";

#[derive(Clone, PartialEq)]
pub(crate) struct Trust {
    /// Whether the user has said so.
    is_given: bool,
    runs_programs: bool,
    /// The files and folders that may be read. None if anything may.
    readable: Option<Vec<String>>,
}

impl Trust {
    pub(crate) const GIVEN: Self = Self {
        is_given: true,
        runs_programs: true,
        readable: None,
    };

    /// Anybody may have written the files of a git checkout. Those of any other folder are the user's own.
    pub(super) fn by_default(is_in_git: bool) -> Self {
        Self {
            is_given: false,
            runs_programs: !is_in_git,
            readable: is_in_git.then(|| vec![String::new()]),
        }
    }

    /// A path on the command line is the user's own, unless a link that git tracks decides where it leads.
    pub(crate) fn with_typed_paths(checkout: &Checkout, typed: &[&Path]) -> Self {
        let mut trust = checkout.trust.clone();
        if let Some(readable) = &mut trust.readable {
            let anywhere = Tree::new(checkout.with_trust(Self::GIVEN));
            for typed in typed {
                let found = anywhere.resolve("", &checkout.path_of(typed));
                if !checkout.trust.may_read(&found.path)
                    && !found.links.iter().any(|link| checkout.tracks(link))
                {
                    readable.push(found.path);
                }
            }
        }
        trust
    }

    /// What holds for units that are all outside this repository: they are confined to their own, if they are in one.
    pub(super) fn for_paths(&self, tree: &Tree, typed: &[PathBuf]) -> Self {
        let checkout = &tree.checkout;
        let paths = typed
            .iter()
            .map(|it| tree.resolve("", &checkout.path_of(it)).path);
        let paths: Vec<String> = paths.collect();
        let is_the_users =
            |it: &String| self.may_read(it) && (checkout.git().is_none() || path::is_outside(it));
        if self.is_given || paths.is_empty() || !paths.iter().all(is_the_users) {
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

    pub(crate) fn runs_programs(&self) -> bool {
        self.runs_programs
    }

    pub(crate) fn is_confined(&self) -> bool {
        self.readable.is_some()
    }

    /// `path` has no link in it. git's own folder is no part of a branch, and CI keeps its token there.
    pub(crate) fn may_read(&self, path: &str) -> bool {
        let holds_it = |top: &String| {
            let is_barred = |part: &str| part == ".." || part.eq_ignore_ascii_case(".git");
            path::is_within(path, top) && !path[top.len()..].split('/').any(is_barred)
        };
        let readable = self.readable.as_ref();
        readable.is_none_or(|readable| readable.iter().any(holds_it))
    }
}
