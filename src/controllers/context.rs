//! What one reconcile reads from the cluster, and what it reports. Its writes are in `save`.

use std::rc::Rc;

use super::store::{Id, Store};
use super::world::World;
use crate::api::codec::Decode;
use crate::api::conditions::{Condition, Conditions, NOT_OWNED};
use crate::api::{Planned, Resource};
use crate::cluster::{Cluster, Index};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;
use crate::value::Text;

/// A diagnostic from a reconcile. Its path is within an object of the given kind: the one reconciled, or a child.
pub(crate) struct ReconcileDiagnostic {
    pub kind: Kind,
    pub diagnostic: Diagnostic,
}

/// The reconcile ends here, and is tried again when something that it read changes.
pub(super) struct Halt;

pub(super) type Outcome<T = ()> = Result<T, Halt>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Write {
    Created,
    NewSpec,
    /// New metadata, or a deletion.
    Other,
}

/// What a reconcile leaves for the engine.
#[derive(Default)]
pub(super) struct Effects {
    pub reads: Vec<Id>,
    pub writes: Vec<(Id, Write)>,
    /// These last until the task's next run.
    pub reconcile_diagnostics: Vec<ReconcileDiagnostic>,
    /// Notes on the plan as a whole. These are kept when the task runs again.
    pub assumptions: Vec<Diagnostic>,
}

/// One reconcile of one object.
pub(super) struct Context<'a, 'cluster> {
    pub world: &'a World<'a>,
    pub settings: &'a Settings,
    pub store: &'a mut Store<'cluster>,
    /// The object that is being reconciled, and its UID.
    pub owner: Id,
    pub owner_uid: &'a str,
    /// False if this reconcile only looks for drift, and nothing would have triggered it in a real cluster.
    pub is_triggered: bool,
    pub effects: Effects,
}

impl Context<'_, '_> {
    /// Asks to run again whenever an object appears, changes or goes.
    pub(crate) fn watch(&mut self, key: &Key) -> Id {
        let id = self.store.id(key);
        if self.effects.reads.last() != Some(&id) {
            self.effects.reads.push(id);
        }
        id
    }

    /// Reads and watches an object.
    pub(crate) fn get<S: Planned + Decode>(&mut self, key: &Key) -> Option<Rc<Resource<S>>> {
        let id = self.watch(key);
        self.store.get(id)
    }

    /// Like `get`, for a reconcile that needs only the metadata. The status may be out of date.
    pub(crate) fn get_stored(&mut self, key: &Key) -> Option<Object> {
        let id = self.watch(key);
        self.store.stored(id).cloned()
    }

    /// Reads an object without watching it. The status may be out of date.
    pub(crate) fn peek(&mut self, key: &Key) -> Option<&Object> {
        let id = self.store.id(key);
        self.store.stored(id)
    }

    /// For reading without watching. The statuses may be out of date.
    pub(crate) fn cluster(&self) -> &Cluster {
        self.store.cluster()
    }

    /// Reads and watches the objects of one kind that an index has under `value`, in the owner's namespace.
    pub(crate) fn list<S: Planned + Decode>(
        &mut self,
        index: Index,
        value: &Text,
    ) -> Vec<Rc<Resource<S>>> {
        let keys = self.keys(S::KIND, index, value);
        keys.iter().filter_map(|key| self.get(key)).collect()
    }

    /// Like `list`, for a reconcile that needs only the metadata.
    pub(crate) fn list_stored(&mut self, kind: Kind, index: Index, value: &Text) -> Vec<Object> {
        let keys = self.keys(kind, index, value);
        keys.iter().filter_map(|key| self.get_stored(key)).collect()
    }

    /// Whether an object that is not in the input is assumed to exist. One that this plan has deleted is known to be
    /// gone.
    pub(crate) fn is_assumed_to_exist(&self, key: &Key) -> bool {
        self.world.assume_absent_exist && !self.cluster().was_deleted(key)
    }

    /// Watches a child, and returns whether it exists. If it has another owner, or none, `condition` turns false.
    pub(crate) fn has_child(
        &mut self,
        key: &Key,
        conditions: &mut Conditions,
        condition: &'static str,
    ) -> Outcome<bool> {
        let child = self.watch(key);
        let Some(existing) = self.store.stored(child) else {
            return Ok(false);
        };
        let holder = match existing.controller() {
            Some(holder) if holder["uid"].str() == self.owner_uid => return Ok(true),
            Some(holder) => {
                let name = format!("{} {}", holder["kind"].str(), holder["name"].str());
                format!("belongs to {}", quote(&name))
            }
            None => "was not made by Knative".into(),
        };
        let owner = self.store.key(self.owner);
        let message = format!("{owner} needs the {key}, which exists and {holder}");
        conditions.mark(condition, Condition::failed(NOT_OWNED, &message));
        let help = "Knative never takes over an object; delete that one, or choose another name";
        Err(self.fail(Diagnostic::error(Code::NotOwned, message).help(help)))
    }

    /// Knative does not watch Images or a placeholder's Endpoints, so it repairs them only when something else triggers
    /// a reconcile.
    pub(crate) fn repairs_unwatched(&self) -> bool {
        self.is_triggered || !self.effects.writes.is_empty()
    }

    /// Reports something about the object that is being reconciled.
    pub(crate) fn report(&mut self, diagnostic: Diagnostic) {
        let kind = self.store.key(self.owner).kind;
        self.report_on(kind, diagnostic);
    }

    /// Reports something about a child of this kind.
    pub(crate) fn report_on(&mut self, kind: Kind, diagnostic: Diagnostic) {
        self.effects
            .reconcile_diagnostics
            .push(ReconcileDiagnostic { kind, diagnostic });
    }

    pub(crate) fn fail(&mut self, diagnostic: Diagnostic) -> Halt {
        self.report(diagnostic);
        Halt
    }

    fn keys(&self, kind: Kind, index: Index, value: &Text) -> Vec<Key> {
        let namespace = &self.store.key(self.owner).namespace;
        let keys = self.cluster().keys(index, namespace, value);
        keys.iter()
            .filter(|key| key.kind == kind)
            .cloned()
            .collect()
    }
}
