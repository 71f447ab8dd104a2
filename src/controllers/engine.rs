//! Runs Knative's controllers, and simulates the rest of the cluster in between.
//!
//! Controllers run until none has anything to do. Then the waiting certificates, or else pods, or else ingresses,
//! become ready, and the controllers run again. The order matters: a rollout starts only when the new Revision is
//! ready, and its steps are timed only when the Ingress is. A new Service has no rollout, so its objects may become
//! ready sooner. That skips the reconciles that would only report "not ready".

use std::collections::{BTreeMap, BTreeSet};

use super::batch::CrossReferences;
use super::context::{Context, Effects, Outcome, ReconcileDiagnostic, Write};
use super::namespaces::Namespaces;
use super::save::next_generation;
use super::schedule::{Change, Controller, Schedule, Task};
use super::store::{Id, Store, entry};
use super::world::World;
use super::{
    autoscaler, configuration, domain_mapping, labeler, revision, route, serverless_service,
    service, simulation,
};
use crate::api::codec::Decode;
use crate::api::conditions::{Condition, READY};
use crate::api::serving::RouteSpec;
use crate::api::{Resource, Spec, Status};
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Kind, Object};

/// A healthy object is changed fewer than 20 times for each Revision that it waits for. Two owners that fight over a
/// child never stop.
const MAX_CHANGES_PER_OBJECT: u32 = 200;

/// A plain Knative Service has 14 objects, itself included. A few have tags, which add more.
const OBJECTS_PER_SERVICE: usize = 16;

/// A controller's reconcile function. Its changes to the status are kept even if it stops early.
type Reconcile<S> = fn(&mut Context, &Resource<S>, &mut Status<<S as Spec>::Status>) -> Outcome;

/// What has happened to an object in this plan.
#[derive(Default)]
struct History {
    /// How many of its reconciles wrote something.
    changes: u32,
    is_written: bool,
    /// Whether something has happened that would wake its controllers in a real cluster.
    is_triggered: bool,
}

/// The result, once no controller has anything left to do.
pub(crate) struct Settled {
    /// From the last reconcile of each object.
    pub reconcile_diagnostics: Vec<(Key, ReconcileDiagnostic)>,
    /// Notes on what was assumed, and errors for live objects that could not be decoded.
    pub assumptions: Vec<Diagnostic>,
    /// All that was created, changed or deleted, or the Knative Service that it belongs to. A new status does not count.
    pub written: Vec<Key>,
    pub namespaces: Namespaces,
}

pub(crate) struct Engine<'a> {
    world: &'a World<'a>,
    store: Store<'a>,
    schedule: Schedule,
    /// By [`Id`].
    histories: Vec<History>,
    /// What has been created or changed and is not ready yet, by its position in [`simulation::WAITING_KINDS`].
    waiting: [Vec<Id>; 3],
    /// From the last run of each task.
    reconcile_diagnostics: BTreeMap<Task, Vec<ReconcileDiagnostic>>,
    assumptions: Vec<Diagnostic>,
}

impl<'a> Engine<'a> {
    pub(crate) fn new(
        cluster: &'a mut Cluster,
        world: &'a World<'a>,
        namespaces: Namespaces,
    ) -> Self {
        Self {
            world,
            store: Store::new(cluster, namespaces),
            schedule: Schedule::default(),
            histories: Vec::new(),
            waiting: Default::default(),
            reconcile_diagnostics: BTreeMap::new(),
            assumptions: Vec::new(),
        }
    }

    pub(crate) fn cluster(&self) -> &Cluster {
        self.store.cluster()
    }

    pub(crate) fn namespaces(&self) -> &Namespaces {
        &self.store.namespaces
    }

    /// Brings these Knative objects up to date before anything is applied to them: reconciles edits that their
    /// controllers had not seen yet, takes the rollout steps that are due, and finishes pending deletions.
    pub(crate) fn catch_up<'k>(&mut self, roots: impl Iterator<Item = &'k Key>) {
        for root in roots {
            let members = self.with_descendants(root);
            for member in &members {
                let id = self.store.id(&member.key);
                if has_unseen_edit(member) {
                    self.schedule
                        .notify(&mut self.store, id, Change::Spec, None);
                }
                if member.key.kind == Kind::Ingress
                    && simulation::catch_up(&mut self.store, id, self.world)
                    && let Some(owner) = member.controller_key()
                {
                    let owner = self.store.id(&owner);
                    self.publish(owner, Write::Other, None);
                }
            }
            for member in &members {
                if member.key != *root && is_terminating(member) {
                    self.delete(&member.key);
                }
            }
        }
        self.settle();
    }

    /// Reserves memory for this many new Knative objects and their children.
    pub(crate) fn reserve(&mut self, new_roots: usize) {
        self.store.reserve(new_roots * OBJECTS_PER_SERVICE);
    }

    /// Stores a Knative object that has passed admission.
    pub(crate) fn store(&mut self, mut root: Object) {
        let old = self.store.cluster().get(&root.key);
        let write = next_generation(&mut root, old, self.world);
        if old != Some(&root) {
            let id = self.store.put(root);
            self.publish(id, write, None);
        }
    }

    /// Deletes a Knative object with all that it owns, and runs the finalizers.
    pub(crate) fn delete(&mut self, key: &Key) {
        for gone in self.store.delete(key) {
            let id = self.store.id(&gone.key);
            let mut context = self.context(id, gone.uid().str(), true);
            match gone.key.kind {
                // If the finalizer's write is refused, there is no object left to report it on.
                Kind::Route => _ = labeler::finalize(&mut context, &gone.key),
                Kind::DomainMapping => domain_mapping::finalize(&mut context, &gone.key),
                _ => {}
            }
            for (written, write) in context.effects.writes {
                self.publish(written, write, None);
            }
        }
    }

    /// Queues a Knative object and all that it owns, to find drift.
    pub(crate) fn enqueue_with_descendants(&mut self, root: &Key) {
        for member in self.with_descendants(root) {
            let id = self.store.id(&member.key);
            self.schedule.enqueue_controllers(&mut self.store, id);
        }
    }

    pub(crate) fn finish(mut self) -> Settled {
        self.settle();
        while self.retry_refused() {
            self.settle();
        }
        let mut reconcile_diagnostics = Vec::new();
        for (task, of_task) in self.reconcile_diagnostics {
            let key = self.store.key(task.object);
            reconcile_diagnostics
                .extend(of_task.into_iter().map(|reported| (key.clone(), reported)));
        }
        let mut written = BTreeSet::new();
        for (id, history) in (0..).map(Id).zip(&self.histories) {
            if history.is_written {
                written.insert(self.schedule.service_of(id).unwrap_or(id));
            }
        }
        let written = written.into_iter().map(|id| self.store.key(id).clone());
        let written = written.collect();
        self.assumptions.append(&mut self.store.decode_errors);
        Settled {
            reconcile_diagnostics,
            assumptions: self.assumptions,
            written,
            namespaces: self.store.namespaces,
        }
    }

    /// Retries the pods and objects that namespaces refused, since quota may have been freed. Returns whether any was
    /// admitted.
    fn retry_refused(&mut self) -> bool {
        let mut has_changed = false;
        for key in self.store.namespaces.refused(self.store.cluster()) {
            let id = self.store.id(&key);
            if simulation::retry_pods(&mut self.store, id, self.world) {
                self.schedule
                    .notify(&mut self.store, id, Change::Status, None);
                has_changed = true;
            }
        }
        for key in self.store.namespaces.take_unblocked() {
            let id = self.store.id(&key);
            self.schedule.enqueue_controllers(&mut self.store, id);
            has_changed = true;
        }
        has_changed
    }

    /// Runs until no controller has anything to do.
    fn settle(&mut self) {
        let references = CrossReferences::find(&mut self.store);
        while self.schedule.start_batch(&mut self.store, &references) {
            self.settle_batch();
            self.store.flush();
        }
        // Write out the statuses that changed without queueing any controller.
        self.store.flush();
    }

    fn settle_batch(&mut self) {
        loop {
            let class = self.waiting.iter().position(|class| !class.is_empty());
            if let Some(class) = class
                && self.schedule.can_wait_for(simulation::WAITING_KINDS[class])
            {
                for id in std::mem::take(&mut self.waiting[class]) {
                    if simulation::become_ready(&mut self.store, id, self.world) {
                        self.schedule
                            .notify(&mut self.store, id, Change::Status, None);
                    }
                }
            } else if let Some(task) = self.schedule.next_task() {
                self.run(task);
            } else if class.is_none() {
                break;
            }
        }
    }

    fn run(&mut self, task: Task) {
        self.reconcile_diagnostics.remove(&task);
        if self.history(task.object).changes > MAX_CHANGES_PER_OBJECT {
            self.give_up(task);
            return;
        }
        match task.controller {
            Controller::Service => self.reconcile(task, service::reconcile),
            Controller::Configuration => self.reconcile(task, configuration::reconcile),
            Controller::Labeler => self.label(task),
            Controller::Revision => self.reconcile(task, revision::reconcile),
            Controller::Autoscaler => self.reconcile(task, autoscaler::reconcile),
            Controller::ServerlessService => self.reconcile(task, serverless_service::reconcile),
            Controller::Route => self.reconcile(task, route::reconcile),
            Controller::DomainMapping => self.reconcile(task, domain_mapping::reconcile),
        }
    }

    fn reconcile<S: Spec + Decode>(&mut self, task: Task, reconcile: Reconcile<S>) {
        let id = task.object;
        let Some(object) = self.store.get_with_defaults::<S>(id, self.world.settings) else {
            return;
        };
        let mut status = object.status.clone();
        if !object.is_observed() {
            // Nothing is known of a new spec until a condition is marked.
            let undecided = Condition::unknown("NewObservedGenFailure", "");
            status.conditions.set(READY, undecided);
            status.observed_generation = Some(object.metadata.generation);
        }
        self.in_context(task, &object.metadata.uid, |context| {
            reconcile(context, &object, &mut status)
        });
        if status != object.status {
            drop(object);
            self.store.set_status::<S>(id, status);
            self.schedule
                .notify(&mut self.store, id, Change::Status, Some(task));
        }
    }

    /// The labeler is the one controller that has no status of its own.
    fn label(&mut self, task: Task) {
        let settings = self.world.settings;
        if let Some(route) = self
            .store
            .get_with_defaults::<RouteSpec>(task.object, settings)
        {
            self.in_context(task, &route.metadata.uid, |context| {
                labeler::reconcile(context, &route)
            });
        }
    }

    fn in_context(&mut self, task: Task, uid: &str, body: impl FnOnce(&mut Context) -> Outcome) {
        let is_triggered = self.history(task.object).is_triggered;
        let mut context = self.context(task.object, uid, is_triggered);
        let has_halted = body(&mut context).is_err();
        let effects = context.effects;

        self.schedule.finish(task, &effects.reads, has_halted);
        self.assumptions.extend(effects.assumptions);
        if !effects.reconcile_diagnostics.is_empty() {
            self.reconcile_diagnostics
                .insert(task, effects.reconcile_diagnostics);
        }
        if !effects.writes.is_empty() {
            self.history(task.object).changes += 1;
        }
        for (written, write) in effects.writes {
            if write == Write::Created {
                self.schedule.adopt(written, task.object);
            }
            // A reconcile need not run again for its own writes, with two exceptions. One that only looked for drift
            // has skipped the children that Knative does not watch. And a Route reads a rollout's step times back from
            // its Ingress.
            let must_see_it = write != Write::Created
                && (!is_triggered || self.store.key(written).kind == Kind::Ingress);
            let except = if must_see_it { None } else { Some(task) };
            self.publish(written, write, except);
        }
    }

    /// Tells whoever watches an object that it has been written.
    fn publish(&mut self, written: Id, write: Write, except: Option<Task>) {
        for reader in self.schedule.readers(written) {
            entry(&mut self.histories, reader.object.0).is_triggered = true;
        }
        let history = self.history(written);
        history.is_triggered = true;
        history.is_written = true;
        self.schedule
            .notify(&mut self.store, written, Change::Spec, except);

        let kind = self.store.key(written).kind;
        let class = simulation::WAITING_KINDS
            .iter()
            .position(|waiting| *waiting == kind);
        if write != Write::Other
            && let Some(class) = class
        {
            self.waiting[class].push(written);
        }
    }

    fn give_up(&mut self, task: Task) {
        let key = self.store.key(task.object);
        let message = format!("the controllers never stop changing the children of {key}");
        let reported = ReconcileDiagnostic {
            kind: key.kind,
            diagnostic: Diagnostic::error(Code::NotReady, message)
                .help("check that no two objects claim the same child"),
        };
        self.reconcile_diagnostics.insert(task, vec![reported]);
    }

    fn context<'c>(&'c mut self, owner: Id, uid: &'c str, is_triggered: bool) -> Context<'c, 'a> {
        Context {
            world: self.world,
            settings: self.world.settings,
            store: &mut self.store,
            owner,
            owner_uid: uid,
            is_triggered,
            effects: Effects::default(),
        }
    }

    fn history(&mut self, id: Id) -> &mut History {
        entry(&mut self.histories, id.0)
    }

    /// A Knative object and all that it owns.
    fn with_descendants(&self, root: &Key) -> Vec<Object> {
        let cluster = self.store.cluster();
        match cluster.get(root) {
            Some(root) => cluster.family(root).into_iter().cloned().collect(),
            None => Vec::new(),
        }
    }
}

/// It was deleted, and is only waiting for its finalizers.
fn is_terminating(live: &Object) -> bool {
    live["metadata"]["deletionTimestamp"].exists()
}

/// A template that was edited by hand gets its Revision, even if the edit is about to be undone.
fn has_unseen_edit(live: &Object) -> bool {
    matches!(live.key.kind, Kind::KnativeService | Kind::Configuration)
        && live.status()["observedGeneration"].exists()
        && !live.is_observed()
}
