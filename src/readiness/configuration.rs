//! A Configuration is as ready as the Revision of its current template, and remembers the latest that was ready.

use crate::api::serving::{Configuration, Revision};

pub(crate) const REVISION_FAILED: &str = "RevisionFailed";

/// Whether a Revision was made for the Configuration's current template.
pub(crate) fn is_current(revision: &Revision, configuration: &Configuration) -> bool {
    revision.configuration_generation() == Some(configuration.metadata.generation)
}

/// The newest of a Configuration's Revisions that is ready. It is never older than the one that the status names, even
/// if that has failed since. None means that the status stays as it is.
///
/// Mirrors `findAndSetLatestReadyRevision`.
pub(crate) fn latest_ready<'a>(
    configuration: &Configuration,
    revisions: &[&'a Revision],
    is_ready: impl Fn(&Revision) -> bool,
) -> Option<&'a Revision> {
    let newest = configuration.metadata.generation;
    let last_name = configuration.status.latest_ready_revision_name.as_ref();
    let last = revisions.iter().find(|each| Some(each.name()) == last_name);
    let is_in_range = |revision: &Revision| {
        let Some(last) = last else {
            return true;
        };
        let oldest = last.configuration_generation().unwrap_or(newest);
        let generation = revision.configuration_generation();
        generation.is_some_and(|generation| (oldest..=newest).contains(&generation))
    };
    revisions
        .iter()
        .copied()
        .filter(|revision| is_in_range(revision) && is_ready(revision))
        .max_by_key(|revision| revision.configuration_generation())
}
