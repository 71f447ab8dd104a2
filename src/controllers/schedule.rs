//! Which controller runs next.
//!
//! A task runs again when its object changes, or one that it has read. A new spec travels down from a Service to its
//! pods, and a new status travels up. Running the tasks in those two orders lets each see all its changes at once.

use std::collections::{BTreeMap, BTreeSet};

use super::batch::{Batch, CrossReferences};
use super::store::{self, Id, Store};
use crate::kube::Kind;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Controller {
    Service,
    Configuration,
    Labeler,
    Revision,
    Autoscaler,
    ServerlessService,
    Route,
    DomainMapping,
}

impl Controller {
    fn of(kind: Kind) -> &'static [Self] {
        match kind {
            Kind::KnativeService => &[Self::Service],
            Kind::Configuration => &[Self::Configuration],
            Kind::Revision => &[Self::Revision],
            Kind::PodAutoscaler => &[Self::Autoscaler],
            Kind::ServerlessService => &[Self::ServerlessService],
            Kind::Route => &[Self::Labeler, Self::Route],
            Kind::DomainMapping => &[Self::DomainMapping],
            _ => &[],
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Task {
    pub controller: Controller,
    pub object: Id,
}

/// What has changed about an object, the more urgent first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    /// Its metadata or its spec, or that it exists.
    Spec,
    Status,
}

/// The controllers that run before any Route's, in order.
const FIRST_WAVE: [(Controller, Change); 10] = [
    (Controller::Service, Change::Spec),
    (Controller::Configuration, Change::Spec),
    (Controller::Labeler, Change::Spec),
    (Controller::Revision, Change::Spec),
    (Controller::Autoscaler, Change::Spec),
    (Controller::ServerlessService, Change::Spec),
    (Controller::ServerlessService, Change::Status),
    (Controller::Autoscaler, Change::Status),
    (Controller::Revision, Change::Status),
    (Controller::Configuration, Change::Status),
];

/// Routes and DomainMappings may refer to any Service's children, so they wait until the first wave is over for all.
const SECOND_WAVE: [Controller; 4] = [
    Controller::Route,
    Controller::Labeler,
    Controller::Service,
    Controller::DomainMapping,
];

/// The Knative Service that an object belongs to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum RootService {
    Service(Id),
    None,
}

/// A task's position in its batch's queue. Within a wave, the tasks of one Knative Service run together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct QueueEntry {
    is_second_wave: bool,
    root_service: RootService,
    position_in_wave: Option<usize>,
    task: Task,
}

impl QueueEntry {
    fn new(task: Task, change: Change, root_service: RootService) -> Self {
        let in_first = FIRST_WAVE
            .iter()
            .position(|each| *each == (task.controller, change));
        let in_second = || SECOND_WAVE.iter().position(|each| *each == task.controller);
        Self {
            is_second_wave: in_first.is_none(),
            root_service,
            position_in_wave: in_first.or_else(in_second),
            task,
        }
    }
}

/// What the schedule knows of one key.
#[derive(Default)]
struct Watch {
    /// None until it has been looked up.
    root_service: Option<RootService>,
    /// The tasks that have read it since it last changed.
    readers: Vec<Task>,
    /// The change for which its own controller is queued, and the same for a Route's labeler.
    queued: Option<Change>,
    labeler_queued: Option<Change>,
    /// Its last reconcile stopped short, and may have children left to make.
    has_halted: bool,
}

impl Watch {
    fn queued(&mut self, controller: Controller) -> &mut Option<Change> {
        match controller {
            Controller::Labeler => &mut self.labeler_queued,
            _ => &mut self.queued,
        }
    }
}

#[derive(Default)]
pub(super) struct Schedule {
    /// The tasks of the batch that is running.
    queue: BTreeSet<QueueEntry>,
    /// None between batches.
    running: Option<Batch>,
    /// The tasks of other batches.
    parked: BTreeMap<RootService, Vec<QueueEntry>>,
    /// Those of them that have been found to belong to [`Batch::Together`].
    together: Vec<QueueEntry>,
    /// By [`Id`].
    watches: Vec<Watch>,
}

impl Schedule {
    /// Queues the tasks of the next batch. Returns false if none is left.
    pub(crate) fn start_batch(&mut self, store: &mut Store, references: &CrossReferences) -> bool {
        while let Some((root_service, entries)) = self.parked.pop_first() {
            let batch = match root_service {
                RootService::Service(service) => references.batch_of(service, store),
                RootService::None => Batch::Together,
            };
            if batch != Batch::Together {
                self.running = Some(batch);
                self.queue.extend(entries);
                return true;
            }
            self.together.extend(entries);
        }
        if self.together.is_empty() {
            self.running = None;
            return false;
        }
        self.running = Some(Batch::Together);
        self.queue.extend(self.together.drain(..));
        true
    }

    /// None once the running batch has nothing left to do.
    pub(crate) fn next_task(&mut self) -> Option<Task> {
        while let Some(entry) = self.queue.pop_first() {
            let task = entry.task;
            // A task that is no longer marked as queued has run already, from an earlier entry.
            if self
                .watch(task.object)
                .queued(task.controller)
                .take()
                .is_some()
            {
                return Some(task);
            }
        }
        None
    }

    /// Whether all queued tasks can wait until the objects of this kind are ready, and then run only once.
    pub(crate) fn can_wait_for(&self, kind: Kind) -> bool {
        let Some(next) = self.queue.first() else {
            return true;
        };
        let can_wait = match next.position_in_wave {
            Some(at) if !next.is_second_wave => {
                kind == Kind::Deployment && FIRST_WAVE[at].1 == Change::Status
            }
            // A Route has nothing to do until there are pods, but acts on each step of its Ingress and Certificates.
            _ => kind == Kind::Deployment || next.task.controller != Controller::Route,
        };
        can_wait && matches!(self.running, Some(Batch::New(_)))
    }

    /// Remembers what a task has read, and whether it got to its end.
    pub(crate) fn finish(&mut self, task: Task, reads: &[Id], has_halted: bool) {
        self.watch(task.object).has_halted = has_halted;
        for &read in reads {
            let readers = &mut self.watch(read).readers;
            if readers.last() != Some(&task) {
                readers.push(task);
            }
        }
    }

    /// Queues an object's own controllers.
    pub(crate) fn enqueue_controllers(&mut self, store: &mut Store, object: Id) {
        for &controller in Controller::of(store.key(object).kind) {
            self.enqueue(store, Task { controller, object }, Change::Spec);
        }
    }

    /// Queues an object's own controllers and every task that has read it, `except` one that already knows of the
    /// change.
    pub(crate) fn notify(
        &mut self,
        store: &mut Store,
        object: Id,
        change: Change,
        except: Option<Task>,
    ) {
        for &controller in Controller::of(store.key(object).kind) {
            let task = Task { controller, object };
            if Some(task) != except {
                self.enqueue(store, task, change);
            }
        }
        let mut readers = std::mem::take(&mut self.watch(object).readers);
        for &task in &readers {
            if Some(task) != except {
                self.enqueue(store, task, change);
            }
        }
        readers.retain(|task| Some(*task) == except);
        self.watch(object).readers = readers;
    }

    pub(crate) fn readers(&mut self, object: Id) -> &[Task] {
        &self.watch(object).readers
    }

    /// Records that a new object belongs to the same Knative Service as the object whose controller created it.
    pub(crate) fn adopt(&mut self, child: Id, creator: Id) {
        self.watch(child).root_service = self.service_of(creator).map(RootService::Service);
    }

    /// The Knative Service that an object is known to belong to.
    pub(crate) fn service_of(&self, object: Id) -> Option<Id> {
        match self.watches.get(object.0)?.root_service? {
            RootService::Service(service) => Some(service),
            RootService::None => None,
        }
    }

    /// A task that is already queued keeps the earlier of its two positions.
    fn enqueue(&mut self, store: &mut Store, task: Task, change: Change) {
        let root_service = self.root_service(store, task.object);
        let watch = &mut self.watches[task.object.0];
        let change = if watch.has_halted && task.controller == Controller::Service {
            Change::Spec
        } else {
            change
        };
        let queued = watch.queued(task.controller);
        if queued.is_some_and(|earlier| earlier <= change) {
            return;
        }
        *queued = Some(change);
        let entry = QueueEntry::new(task, change, root_service);
        let is_in_running_batch = match self.running {
            Some(Batch::Alone(service) | Batch::New(service)) => {
                root_service == RootService::Service(service)
            }
            Some(Batch::Together) => true,
            None => false,
        };
        if is_in_running_batch {
            self.queue.insert(entry);
        } else {
            self.parked.entry(root_service).or_default().push(entry);
        }
    }

    fn root_service(&mut self, store: &mut Store, object: Id) -> RootService {
        if let Some(root_service) = self.watch(object).root_service {
            return root_service;
        }
        let cluster = store.cluster();
        let root = store
            .stored(object)
            .map(|stored| cluster.root_of(stored).key.clone());
        let root_service = match root {
            Some(root) if root.kind == Kind::KnativeService => {
                RootService::Service(store.id(&root))
            }
            _ => RootService::None,
        };
        self.watch(object).root_service = Some(root_service);
        root_service
    }

    fn watch(&mut self, object: Id) -> &mut Watch {
        store::entry(&mut self.watches, object.0)
    }
}
