//! What a comparison is asked for, and what it gives.

use std::collections::BTreeSet;

use crate::diagnostic::Diagnostic;
use crate::workspace::summary::Gap;

pub(crate) struct Scope<'a> {
    /// The only one of the environments that are found to be planned.
    pub only: Option<&'a str>,
    /// Whether all that is found goes to one cluster, since it is compared with one.
    pub is_one_cluster: bool,
    /// Whether something that is no unit has changed, and may reach every object: the release, or `--config`.
    pub is_all_reached: bool,
    /// Whether settings were given, so that there is no need to guess at any.
    pub has_settings: bool,
    /// Whether there is a dump, whose Services no unit need have.
    pub has_dump: bool,
    pub is_offline: bool,
}

/// What a comparison finds beside its targets.
#[derive(Default)]
pub(crate) struct Compared {
    /// Whether the repository has more environments than one, planned or not.
    pub has_several_environments: bool,
    /// An error among them stops the run.
    pub diagnostics: Vec<Diagnostic>,
    /// The units whose objects are not all known.
    pub gaps: Vec<Gap>,
    /// The files that the head's units have, as far as those could be built.
    pub planned_files: BTreeSet<String>,
}
