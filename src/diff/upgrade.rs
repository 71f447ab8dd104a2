//! Why a change of release restarts the pods, in words.

use crate::controllers::POD_CHANGES;
use crate::settings::Release;

/// Something that a release changed in every pod.
#[derive(Clone)]
pub(crate) struct Reason {
    pub release: String,
    pub text: &'static str,
    /// Whether this is a downgrade, which undoes the change.
    pub is_undone: bool,
}

/// Oldest first.
pub(super) fn reasons(from: &Release, to: &Release) -> Vec<Reason> {
    let mut reasons = Vec::new();
    for (releases, text) in POD_CHANGES {
        if from.is_in(releases) != to.is_in(releases) {
            reasons.push(Reason {
                release: releases.added_or_removed_in(),
                text,
                is_undone: from.is_newer_than(to),
            });
        }
    }
    reasons
}
