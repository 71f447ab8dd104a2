//! What becomes of the objects that are no sources, and that the rules about references need.

use std::collections::BTreeSet;

use super::pruning;
use super::request::Baseline;
use crate::kube::Manifest;

/// The neighbours of a dump or of a base that the manifests lack.
#[derive(Default)]
pub(super) struct Absent<'a> {
    pub staying: Vec<&'a Manifest>,
    pub deleted: Vec<&'a Manifest>,
}

pub(super) fn absent<'a>(
    earlier: &'a [Manifest],
    manifests: &[Manifest],
    baseline: Baseline,
) -> Absent<'a> {
    let mut absent = Absent::default();
    if earlier.is_empty() {
        return absent;
    }
    let written: BTreeSet<_> = manifests.iter().map(Manifest::identity).collect();
    for manifest in earlier {
        if written.contains(&manifest.identity()) {
            continue;
        }
        if baseline == Baseline::Live || pruning::is_kept(manifest) {
            absent.staying.push(manifest);
        } else {
            absent.deleted.push(manifest);
        }
    }
    absent
}
