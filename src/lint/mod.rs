//! Legal manifests that do not do what was meant. A plain, correct manifest gets no diagnostic.
//!
//! Each rule has a file that is named after its code, with its explanation at the top, and a fixture in `fixtures/lint`.

mod known_keys;
mod written;

pub(crate) mod latest_tag;
pub(crate) mod lone_revision;
pub(crate) mod misplaced_annotation;
pub(crate) mod out_of_sync;
pub(crate) mod suspicious_quantity;
pub(crate) mod unhashed_reference;
pub(crate) mod unknown_annotation;

pub(crate) use unhashed_reference::Neighbours;

use crate::api::keys;
use crate::diagnostic::Diagnostics;
use crate::kube::{Kind, Object};
use crate::settings::Settings;
use written::Written;

/// `source` is a manifest as it was written.
pub(crate) fn lint(
    source: &Object,
    neighbours: &Neighbours,
    settings: &Settings,
    diagnostics: &mut Diagnostics,
) {
    let written = Written::new(source, settings);
    // An exported child has its owner's labels and annotations, which Knative put there.
    let is_child = source
        .controller_key()
        .is_some_and(|owner| owner.kind.is_source());
    if !is_child {
        for entry in known_keys::entries(&written) {
            unknown_annotation::check(&written, &entry, diagnostics);
            misplaced_annotation::check(&written, &entry, diagnostics);
        }
    }
    let Some(template) = written.template() else {
        return;
    };
    suspicious_quantity::check(&template, diagnostics);
    unhashed_reference::check(&template, neighbours, diagnostics);
    // An exported Revision has its digests, and its Configuration.
    if source.key.kind == Kind::Revision && source.labels().contains(keys::CONFIGURATION) {
        return;
    }
    latest_tag::check(&template, diagnostics);
    lone_revision::check(&template, diagnostics);
}
