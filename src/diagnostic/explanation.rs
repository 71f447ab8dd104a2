//! What `knplan explain` and `docs/codes.md` say about a code.

/// The texts are Markdown that also reads well in a terminal.
pub struct Explanation {
    /// One line, without a full stop.
    pub summary: &'static str,
    /// What happens in a cluster, and why it matters.
    pub reason: &'static str,
    pub example: Example,
    pub remedy: &'static str,
}

/// A repository and a command that produce the code. A test runs each example.
pub struct Example {
    /// The path and text of each file that is committed first. Empty if the example needs no history.
    pub committed: &'static [(&'static str, &'static str)],
    /// The files that are then written.
    pub files: &'static [(&'static str, &'static str)],
    /// Run by `sh` at the root, as in `knplan check --base HEAD`. Earlier lines may delete a file or make a dump.
    pub command: &'static str,
}

impl Example {
    /// The usual example: these files with no history, and `knplan check`.
    pub(crate) const fn check(files: &'static [(&'static str, &'static str)]) -> Self {
        Self {
            committed: &[],
            files,
            command: "knplan check",
        }
    }
}
