//! What the manifests declare, whether or not Knative would accept it.
//!
//! An earlier release, or other settings, may have accepted a manifest that is refused today. So an object of the base
//! is assumed to exist even if it cannot be planned. It is then compared as written, without children.

use std::collections::{BTreeMap, BTreeSet};

use super::live::Live;
use super::parents::serving_key;
use super::request::Request;
use crate::admission::{Operation, set_defaults};
use crate::cluster::Cluster;
use crate::diagnostic::Subject;
use crate::kube::{Key, Manifest, Object};
use crate::settings::{Settings, misspelt_key};

/// The key that a manifest is meant to have, even if its `apiVersion` or `kind` is wrong.
pub(super) fn key_of(manifest: &Manifest) -> Option<Key> {
    let meant = misspelt_key(manifest).or_else(|| serving_key(manifest));
    meant.or_else(|| manifest.key())
}

/// The manifests of Knative objects, and of settings with a wrong `apiVersion` or `kind`. A key that is defined more
/// than once has all its manifests, in order.
pub(super) struct Declared(BTreeMap<Key, Vec<Manifest>>);

impl Declared {
    pub(crate) fn of(request: &Request) -> Self {
        let mut declared: BTreeMap<Key, Vec<Manifest>> = BTreeMap::new();
        let parents = request.manifests.iter().map(|it| (serving_key(it), it));
        let all = request.config.iter().chain(&request.manifests);
        let settings = all.map(|it| (misspelt_key(it), it));
        for (key, manifest) in parents.chain(settings) {
            if let Some(key) = key {
                declared.entry(key).or_default().push(manifest.clone());
            }
        }
        Self(declared)
    }

    fn copies(&self, key: &Key) -> &[Manifest] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    fn has(&self, key: &Key, manifest: &Manifest) -> bool {
        self.copies(key).iter().any(|it| it.body == manifest.body)
    }

    /// Whether both sides have the same manifests for a key, and the same one is applied last.
    fn agrees_on(&self, key: &Key, other: &Self) -> bool {
        self.has_same_last_manifest(key, other)
            && self.copies(key).iter().all(|it| other.has(key, it))
            && other.copies(key).iter().all(|it| self.has(key, it))
    }

    fn has_same_last_manifest(&self, key: &Key, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|side| side.copies(key).last().map(|it| &it.body));
        ours == theirs
    }

    /// The Knative objects whose manifests the change does not edit.
    pub(crate) fn unedited(&self, base: &Self) -> BTreeSet<Key> {
        let parents = self.0.keys().filter(|key| key.kind.is_serving());
        let unedited = parents.filter(|key| self.agrees_on(key, base));
        unedited.cloned().collect()
    }

    /// The objects that the change adds or edits. One with a misspelt `apiVersion` or `kind` is listed both as written
    /// and as corrected, since a diagnostic may name either.
    pub(crate) fn edited(&self, base: &Self) -> BTreeSet<Subject> {
        let mut subjects = BTreeSet::new();
        for (key, copies) in &self.0 {
            if !self.agrees_on(key, base) {
                subjects.insert(key.subject());
                subjects.extend(copies.iter().map(Manifest::subject));
            }
        }
        subjects
    }

    /// Only the last of several manifests for one object is planned. If a change edits only an earlier copy, this moves
    /// that copy to the end, so that the edit shows.
    pub(crate) fn put_edited_copies_last(&self, other: &Self, manifests: &mut Vec<Manifest>) {
        let is_hidden_edit = |manifest: &mut Manifest| {
            serving_key(manifest).is_some_and(|key| {
                !other.has(&key, manifest) && self.has_same_last_manifest(&key, other)
            })
        };
        let hidden: Vec<Manifest> = manifests.extract_if(.., is_hidden_edit).collect();
        manifests.extend(hidden);
    }

    /// The last manifest of each Knative object.
    pub(crate) fn parents(&self) -> BTreeMap<Key, Manifest> {
        let parents = self.0.iter().filter(|(key, _)| key.kind.is_serving());
        let last = parents.filter_map(|(key, copies)| Some((key.clone(), copies.last()?.clone())));
        last.collect()
    }
}

/// The objects in `parents` that could not be planned, and so are missing from `cluster`.
pub(super) fn unplanned(
    parents: &BTreeMap<Key, Manifest>,
    cluster: &Cluster,
    settings: &Settings,
) -> BTreeMap<Key, Object> {
    let absent = parents.iter().filter(|(key, _)| cluster.get(key).is_none());
    let objects = absent.map(|(key, manifest)| (key.clone(), as_written(key, manifest, settings)));
    objects.collect()
}

/// Adds the objects that could not be planned to both clusters, so that they are compared. Call this after the
/// controllers have run.
///
/// `after` gets the `unmodelled` manifests, which the cluster may accept. `before` gets the base's unplanned objects
/// that are in `after` or are pruned.
pub(super) fn add_unplanned(
    live: &Live,
    pruned: &[Key],
    unmodelled: &BTreeMap<Key, Manifest>,
    settings: &Settings,
    [before, after]: [&mut Cluster; 2],
) {
    for (key, manifest) in unmodelled {
        let object = as_written(key, manifest, settings);
        after.put(in_place_of(after.get(key), object));
    }
    for (key, object) in &live.unplanned {
        let later = after.get(key);
        if later.is_some() || pruned.contains(key) {
            let mut object = object.clone();
            object.set_metadata("uid", later.map(Object::uid));
            before.put(object);
        }
    }
}

/// Sets the defaults, so that the result differs from an admitted object only where the manifests differ.
fn as_written(key: &Key, manifest: &Manifest, settings: &Settings) -> Object {
    let mut object = Object::new(key.clone(), manifest.body.clone());
    for field in ["apiVersion", "kind"] {
        object.set(field, &manifest.body[field]);
    }
    object.remove("status");
    object.entry("metadata").remove("uid");
    set_defaults(&mut object, Operation::Create, settings);
    object
}

/// Takes over the UID and status of `existing`, so that the children keep their owner.
fn in_place_of(existing: Option<&Object>, mut object: Object) -> Object {
    if let Some(existing) = existing {
        object.set_metadata("uid", existing.uid());
        object.set("status", existing.status());
    }
    object
}
