//! The cluster as the controllers see it: typed, and with a number for each key.
//!
//! An object is decoded once for each version of its metadata and spec. Its status changes far more often, so a new one
//! stays in the struct until [`Store::flush`] merges it into the stored object.

use std::any::Any;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::namespaces::Namespaces;
use super::reuse::Last;
use crate::admission::{Operation, set_defaults};
use crate::api::codec::{Decode, Encode, merge_changes};
use crate::api::conditions::Conditions;
use crate::api::{Resource, Spec, Status};
use crate::cluster::Cluster;
use crate::diagnostic::Diagnostic;
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;
use crate::value::Value;

/// Stands for a key, whether or not an object has it. Ids count up from zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Id(pub usize);

/// An entry of a table that grows as needed.
pub(super) fn entry<T: Default>(table: &mut Vec<T>, at: usize) -> &mut T {
    if at >= table.len() {
        table.resize_with(at + 1, T::default);
    }
    &mut table[at]
}

/// A [`Resource`] of any kind.
trait Decoded: Any {
    fn merge_status_into(&self, stored: &mut Value, last: &Last<Conditions>);
}

impl<S: Spec> Decoded for Resource<S> {
    fn merge_status_into(&self, stored: &mut Value, last: &Last<Conditions>) {
        if stored.is_empty() {
            let conditions = last.reuse_or(self.status.conditions.clone(), Encode::encode);
            *stored = self.status.encode_with(conditions);
        } else {
            let before = Status::decode(stored).unwrap_or_default();
            merge_changes(stored, &before, &self.status);
        }
    }
}

/// What a child was last built from.
struct BuiltFrom {
    owner: Id,
    owner_version: u32,
    other_inputs: Box<dyn Any>,
}

#[derive(Default)]
struct Slot {
    /// In the cluster.
    position: usize,
    /// Counts the writes of all but the status.
    version: u32,
    decoded: Option<Rc<dyn Decoded>>,
    /// Whether `decoded` has a status that the cluster lacks.
    has_new_status: bool,
    /// Whether this plan created the object, which then has the current defaults.
    is_new: bool,
    /// Whether this version is known to have all the current defaults.
    has_defaults: bool,
    /// None once anything else has written the object.
    built_from: Option<BuiltFrom>,
}

pub(super) struct Store<'a> {
    cluster: &'a mut Cluster,
    /// By position in the cluster.
    ids: Vec<Option<Id>>,
    /// The last one that was asked for. A reconcile mostly looks for a child, saves it and reads it in a row.
    last_id: Id,
    /// Both by [`Id`].
    keys: Vec<Key>,
    slots: Vec<Slot>,
    /// The slots that have got a `decoded` or a `built_from` since the last flush.
    in_use: Vec<Id>,
    /// The next object of a kind mostly has the same conditions.
    last_conditions: FxHashMap<Kind, Last<Conditions>>,
    /// One error for each object that could not be decoded. Any of them stops the run.
    pub decode_errors: Vec<Diagnostic>,
    /// Sees every write, to track quota usage.
    pub namespaces: Namespaces,
}

impl<'a> Store<'a> {
    pub(crate) fn new(cluster: &'a mut Cluster, namespaces: Namespaces) -> Self {
        Self {
            cluster,
            ids: Vec::new(),
            last_id: Id(0),
            keys: Vec::new(),
            slots: Vec::new(),
            in_use: Vec::new(),
            last_conditions: FxHashMap::default(),
            decode_errors: Vec::new(),
            namespaces,
        }
    }

    /// The statuses in it are as of the last [`Store::flush`].
    pub(crate) fn cluster(&self) -> &Cluster {
        self.cluster
    }

    pub(crate) fn namespaces_and_cluster(&mut self) -> (&mut Namespaces, &Cluster) {
        (&mut self.namespaces, self.cluster)
    }

    pub(crate) fn id(&mut self, key: &Key) -> Id {
        if self.keys.get(self.last_id.0) != Some(key) {
            let position = self.cluster.position(key);
            self.last_id = *entry(&mut self.ids, position).get_or_insert_with(|| {
                self.keys.push(key.clone());
                self.slots.push(Slot {
                    position,
                    ..Slot::default()
                });
                Id(self.slots.len() - 1)
            });
        }
        self.last_id
    }

    /// Its status is as of the last [`Store::flush`].
    pub(crate) fn stored(&self, id: Id) -> Option<&Object> {
        self.cluster.at(self.slots[id.0].position)
    }

    pub(crate) fn key(&self, id: Id) -> &Key {
        &self.keys[id.0]
    }

    /// None if the object is absent or cannot be decoded.
    pub(crate) fn get<S: Spec + Decode>(&mut self, id: Id) -> Option<Rc<Resource<S>>> {
        if let Some(decoded) = self.slots[id.0].decoded.clone() {
            return Some(downcast(decoded));
        }
        let object = self.stored(id)?;
        match Resource::<S>::decode(object) {
            Ok(resource) => {
                let resource = Rc::new(resource);
                self.slots[id.0].decoded = Some(resource.clone());
                self.in_use.push(id);
                Some(resource)
            }
            Err(error) => {
                let diagnostic = error.diagnostic(object.key.subject(), object);
                self.decode_errors.push(diagnostic);
                None
            }
        }
    }

    /// An object as its own controller sees it. The controller fills in the current defaults on a copy, so a changed
    /// default reaches the children.
    pub(crate) fn get_with_defaults<S: Spec + Decode>(
        &mut self,
        id: Id,
        settings: &Settings,
    ) -> Option<Rc<Resource<S>>> {
        let resource = self.get::<S>(id)?;
        let slot = &mut self.slots[id.0];
        if slot.is_new || slot.has_defaults {
            return Some(resource);
        }
        let stored = self.cluster.at(slot.position)?;
        let mut copy = stored.clone();
        set_defaults(&mut copy, Operation::Reconcile, settings);
        if copy == *stored {
            slot.has_defaults = true;
            return Some(resource);
        }
        let Ok(mut with_defaults) = Resource::<S>::decode(&copy) else {
            return Some(resource);
        };
        with_defaults.status = resource.status.clone();
        Some(Rc::new(with_defaults))
    }

    pub(crate) fn set_status<S: Spec + Decode>(&mut self, id: Id, status: Status<S::Status>) {
        let Some(mut resource) = self.get::<S>(id) else {
            return;
        };
        let slot = &mut self.slots[id.0];
        // With the slot's reference gone, `make_mut` has nothing to copy.
        slot.decoded = None;
        Rc::make_mut(&mut resource).status = status;
        slot.decoded = Some(resource);
        slot.has_new_status = true;
    }

    pub(crate) fn clear_status(&mut self, id: Id) {
        let slot = &mut self.slots[id.0];
        slot.decoded = None;
        slot.has_new_status = false;
        if let Some(status) = self.cluster.status_mut(slot.position) {
            *status = Value::EMPTY_MAP;
        }
    }

    /// Stores a new version of an object. As in Kubernetes, that leaves its status as it is.
    pub(crate) fn put(&mut self, object: Object) -> Id {
        let id = self.id(&object.key);
        self.namespaces.note_write(&object, self.cluster);
        let is_new = self
            .cluster
            .put_at(self.slots[id.0].position, object)
            .is_none();
        self.slots[id.0].is_new |= is_new;
        self.flush_one(id);
        self.forget_version(id);
        id
    }

    /// Deletes an object and what it owns, and returns them all.
    pub(crate) fn delete(&mut self, key: &Key) -> Vec<Object> {
        let deleted = self.cluster.delete(key);
        for object in &deleted {
            self.namespaces.note_deletion(&object.key);
            let id = self.id(&object.key);
            self.forget_version(id);
        }
        deleted
    }

    /// Writes every new status to the cluster, and frees the decoded structs, which the next batch does not need.
    pub(crate) fn flush(&mut self) {
        while let Some(id) = self.in_use.pop() {
            self.flush_one(id);
            let slot = &mut self.slots[id.0];
            slot.decoded = None;
            slot.built_from = None;
        }
    }

    /// Reserves memory up front, since a table that grows leaves its old allocation behind.
    pub(crate) fn reserve(&mut self, objects: usize) {
        self.cluster.reserve(objects);
        self.ids.reserve(objects);
        self.keys.reserve(objects);
        self.slots.reserve(objects);
    }

    /// The object, if this plan created it. All of it has then passed admission under the current settings.
    pub(crate) fn if_new(&self, id: Id) -> Option<&Object> {
        self.stored(id).filter(|_| self.slots[id.0].is_new)
    }

    /// Whether `child` is just as it was when it was built from this version of `owner` and the same other inputs.
    pub(crate) fn is_built_from<I: PartialEq + 'static>(
        &self,
        child: Id,
        owner: Id,
        inputs: &I,
    ) -> bool {
        self.slots[child.0]
            .built_from
            .as_ref()
            .is_some_and(|built_from| {
                built_from.owner == owner
                    && built_from.owner_version == self.slots[owner.0].version
                    && built_from.other_inputs.downcast_ref() == Some(inputs)
            })
    }

    pub(crate) fn set_built_from(&mut self, child: Id, owner: Id, inputs: impl Any) {
        self.in_use.push(child);
        self.slots[child.0].built_from = Some(BuiltFrom {
            owner,
            owner_version: self.slots[owner.0].version,
            other_inputs: Box::new(inputs),
        });
    }

    fn flush_one(&mut self, id: Id) {
        let slot = &mut self.slots[id.0];
        if slot.has_new_status
            && let Some(decoded) = &slot.decoded
            && let Some(stored) = self.cluster.status_mut(slot.position)
        {
            let last = self
                .last_conditions
                .entry(self.keys[id.0].kind)
                .or_default();
            decoded.merge_status_into(stored, last);
        }
        slot.has_new_status = false;
    }

    fn forget_version(&mut self, id: Id) {
        let slot = &mut self.slots[id.0];
        slot.version += 1;
        slot.decoded = None;
        slot.has_new_status = false;
        slot.has_defaults = false;
        slot.built_from = None;
    }
}

fn downcast<S: Spec>(decoded: Rc<dyn Decoded>) -> Rc<Resource<S>> {
    let any: Rc<dyn Any> = decoded;
    any.downcast()
        .expect("each kind is decoded as only one type")
}
