//! Objects of one environment that cannot be in one cluster.

use rustc_hash::{FxHashMap, FxHashSet};

use super::assumption;
use super::pair::Pair;
use crate::diagnostic::Diagnostic;
use crate::input::{Input, is_serving_object, path};
use crate::kube::{Key, Kind, Manifest};

/// Two Applications that deploy the same object would fight over it, and in one plan the second would hide a change to
/// the first. So each conflicting pair is taken out, to be planned on its own. A conflict that only the base has is not
/// reported.
pub(crate) fn take_conflicting<'a>(
    pairs: &mut Vec<&'a Pair>,
) -> Vec<(&'a Pair, Option<Diagnostic>)> {
    let mut owners: FxHashMap<(usize, Key), &Manifest> = FxHashMap::default();
    let mut conflicting = Vec::new();
    pairs.retain(|pair| {
        let (Some(sides), Some(declaration)) = (pair.built(), pair.unit().declaration()) else {
            return true;
        };
        let own = &declaration.object;
        let mut objects = Vec::new();
        for (side, rendered) in sides.iter().enumerate() {
            let services = rendered.objects().filter(|it| is_serving_object(it));
            objects.extend(services.filter_map(|it| Some(((side, it.key()?), it))));
        }
        // Of two sources of one Application the later wins, as in Argo CD.
        let owner_of = |key| owners.get(key).filter(|owner| owner.body != own.body);
        let mut conflicts = objects
            .iter()
            .filter_map(|(key, it)| Some((key.0, *it, owner_of(key)?)));
        let Some((side, object, owner)) = conflicts.next_back() else {
            owners.extend(objects.into_iter().map(|(key, _)| (key, own)));
            return true;
        };
        let note = object.locate(assumption::conflicting_owners(own, owner));
        conflicting.push((*pair, (side == 1).then_some(note)));
        false
    });
    conflicting
}

/// A repository may have an app both as a Knative Service and, in another folder, as a Kubernetes Service of the same
/// name. Unless the user has said that they are applied together, they are assumed to be alternatives.
pub(crate) fn drop_alternatives(input: &mut Input) {
    let is_plain = |it: &Manifest| it.kind() == Some(Kind::Service);
    if !input.manifests.iter().any(is_plain) {
        return;
    }
    let mut routes: FxHashMap<Key, Vec<Manifest>> = FxHashMap::default();
    for manifest in &input.manifests {
        if matches!(manifest.kind(), Some(Kind::KnativeService | Kind::Route)) {
            let key = Key::new(Kind::Service, &manifest.namespace, manifest.name());
            routes.entry(key).or_default().push(manifest.clone());
        }
    }
    let folder = |manifest: &Manifest| {
        let file = manifest.origin.file().rsplit(':').next();
        path::parent(file.unwrap_or_default()).to_owned()
    };
    let mut noted = FxHashSet::default();
    input.manifests.retain(|plain| {
        let Some((key, same_named)) = plain.key().and_then(|key| routes.get_key_value(&key)) else {
            return true;
        };
        let is_beside = same_named.iter().any(|it| folder(it) == folder(plain));
        if !is_beside && noted.insert(key) {
            let note = assumption::alternative(key, plain.origin.file());
            input.diagnostics.push(same_named[0].locate(note));
        }
        is_beside
    });
}
