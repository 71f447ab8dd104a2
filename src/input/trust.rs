//! What the files of a checkout may make knplan read and run. `docs/security.md` has the promise.
//!
//! A `Tree` finds nothing at a path that may not be read, and a build asks `runs_programs` before it starts any other
//! program than kustomize and Helm.

use super::path;

pub(crate) const TRUST_REMEDY: &str =
    "if you trust these files, pass --trust or set KNPLAN_TRUST=1";

#[derive(Clone, PartialEq)]
pub(crate) struct Trust {
    /// Whether the user has passed `--trust`.
    pub(super) is_given: bool,
    pub(super) runs_programs: bool,
    /// The files and folders that may be read. None if anything may.
    pub(super) readable: Option<Vec<String>>,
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

    pub(crate) fn runs_programs(&self) -> bool {
        self.runs_programs
    }

    pub(crate) fn is_confined(&self) -> bool {
        self.readable.is_some()
    }

    /// `path` must have no symlink in it. `.git` is never readable: it is not part of a branch, and CI keeps its token
    /// there.
    pub(crate) fn may_read(&self, path: &str) -> bool {
        let holds_it = |top: &String| {
            let is_barred = |part: &str| part == ".." || part.eq_ignore_ascii_case(".git");
            path::is_within(path, top) && !path[top.len()..].split('/').any(is_barred)
        };
        let readable = self.readable.as_ref();
        readable.is_none_or(|readable| readable.iter().any(holds_it))
    }
}
