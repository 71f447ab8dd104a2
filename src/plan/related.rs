//! Related objects: those that Knative objects refer to, or that refer to them. The lint rules need to know which stay
//! in the cluster.

use rustc_hash::FxHashSet;

use super::pruning;
use super::request::Baseline;
use crate::kube::Manifest;

/// The related objects that are in the dump or the base, and not in the manifests.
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
    let written: FxHashSet<_> = manifests.iter().map(Manifest::identity).collect();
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
