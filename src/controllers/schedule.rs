//! Which controller runs next.
//!
//! A task runs again when its object changes, or one that it has read. A new spec travels down from a Service to its
//! pods, and a new status travels up. Taking the tasks in those two orders lets each see all its news at once.

use std::collections::{BTreeMap, BTreeSet};

use super::batch::{Batch, Ties};
use super::store::{Id, Store};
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
pub(super) enum News {
    /// Its metadata or its spec, or that it exists.
    Spec,
    Status,
}

/// The controllers that run before any Route's, in order.
const FIRST_WAVE: [(Controller, News); 10] = [
    (Controller::Service, News::Spec),
    (Controller::Configuration, News::Spec),
    (Controller::Labeler, News::Spec),
    (Controller::Revision, News::Spec),
    (Controller::Autoscaler, News::Spec),
    (Controller::ServerlessService, News::Spec),
    (Controller::ServerlessService, News::Status),
    (Controller::Autoscaler, News::Status),
    (Controller::Revision, News::Status),
    (Controller::Configuration, News::Status),
];

/// Routes and DomainMappings may name what any source makes, so they wait until the first wave is over for all.
const SECOND_WAVE: [Controller; 4] = [
    Controller::Route,
    Controller::Labeler,
    Controller::Service,
    Controller::DomainMapping,
];

/// The Knative Service that an object belongs to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Family {
    Service(Id),
    None,
}

/// A task's place in its batch. Within a wave, one family's tasks run together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    is_second_wave: bool,
    family: Family,
    place_in_wave: Option<usize>,
    task: Task,
}

impl Turn {
    fn new(task: Task, news: News, family: Family) -> Self {
        let in_first = FIRST_WAVE
            .iter()
            .position(|each| *each == (task.controller, news));
        let in_second = || SECOND_WAVE.iter().position(|each| *each == task.controller);
        Self {
            is_second_wave: in_first.is_none(),
            family,
            place_in_wave: in_first.or_else(in_second),
            task,
        }
    }
}

/// What the schedule knows of one key.
#[derive(Default)]
struct Watch {
    /// None until it has been looked up.
    family: Option<Family>,
    /// The tasks that have read it since it last changed.
    readers: Vec<Task>,
    /// The news for which its own controller is in the queue, and for a Route the same of its labeler.
    queued: Option<News>,
    labeler_queued: Option<News>,
    /// Its last reconcile stopped short, and may have children left to make.
    has_halted: bool,
}

impl Watch {
    fn queued(&mut self, controller: Controller) -> &mut Option<News> {
        match controller {
            Controller::Labeler => &mut self.labeler_queued,
            _ => &mut self.queued,
        }
    }
}

#[derive(Default)]
pub(super) struct Schedule {
    /// The tasks of the batch that is running.
    queue: BTreeSet<Turn>,
    /// None between batches.
    running: Option<Batch>,
    /// The tasks of other batches.
    parked: BTreeMap<Family, Vec<Turn>>,
    /// Those of them that have been found to belong to [`Batch::Together`].
    together: Vec<Turn>,
    /// By [`Id`].
    watches: Vec<Watch>,
}

impl Schedule {
    /// Queues the tasks of the next batch. Returns false if none is left.
    pub fn start_batch(&mut self, store: &mut Store, ties: &Ties) -> bool {
        while let Some((family, turns)) = self.parked.pop_first() {
            let batch = match family {
                Family::Service(service) => ties.batch_of(service, store),
                Family::None => Batch::Together,
            };
            if batch != Batch::Together {
                self.running = Some(batch);
                self.queue.extend(turns);
                return true;
            }
            self.together.extend(turns);
        }
        if self.together.is_empty() {
            self.running = None;
            return false;
        }
        self.running = Some(Batch::Together);
        self.queue.extend(self.together.drain(..));
        true
    }

    /// None once the running batch is quiet.
    pub fn next_task(&mut self) -> Option<Task> {
        while let Some(turn) = self.queue.pop_first() {
            let task = turn.task;
            // A task that is no longer marked as queued has run already, in an earlier turn.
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

    /// Remembers what a task has read, and whether it got to its end.
    pub fn finish(&mut self, task: Task, reads: &[Id], has_halted: bool) {
        self.watch(task.object).has_halted = has_halted;
        for &read in reads {
            let readers = &mut self.watch(read).readers;
            if readers.last() != Some(&task) {
                readers.push(task);
            }
        }
    }

    /// Queues an object's own controllers.
    pub fn inspect(&mut self, store: &mut Store, object: Id) {
        for &controller in Controller::of(store.key(object).kind) {
            self.enqueue(store, Task { controller, object }, News::Spec);
        }
    }

    /// Queues an object's own controllers and whoever has read it, but for a task that knows the news already.
    pub fn notify(&mut self, store: &mut Store, object: Id, news: News, except: Option<Task>) {
        for &controller in Controller::of(store.key(object).kind) {
            let task = Task { controller, object };
            if Some(task) != except {
                self.enqueue(store, task, news);
            }
        }
        let mut readers = std::mem::take(&mut self.watch(object).readers);
        for &task in &readers {
            if Some(task) != except {
                self.enqueue(store, task, news);
            }
        }
        readers.retain(|task| Some(*task) == except);
        self.watch(object).readers = readers;
    }

    pub fn readers(&mut self, object: Id) -> &[Task] {
        &self.watch(object).readers
    }

    /// Puts a new object in the family of the one whose controller made it.
    pub fn adopt(&mut self, child: Id, maker: Id) {
        self.watch(child).family = self.service_of(maker).map(Family::Service);
    }

    /// The Knative Service that an object is known to belong to.
    pub fn service_of(&self, object: Id) -> Option<Id> {
        match self.watches.get(object.0)?.family? {
            Family::Service(service) => Some(service),
            Family::None => None,
        }
    }

    /// A task that is in the queue already keeps the earlier of its two turns.
    fn enqueue(&mut self, store: &mut Store, task: Task, news: News) {
        let family = self.family(store, task.object);
        let watch = &mut self.watches[task.object.0];
        let news = if watch.has_halted && task.controller == Controller::Service {
            News::Spec
        } else {
            news
        };
        let queued = watch.queued(task.controller);
        if queued.is_some_and(|earlier| earlier <= news) {
            return;
        }
        *queued = Some(news);
        let turn = Turn::new(task, news, family);
        let is_in_running_batch = match self.running {
            Some(Batch::Alone(service)) => family == Family::Service(service),
            Some(Batch::Together) => true,
            None => false,
        };
        if is_in_running_batch {
            self.queue.insert(turn);
        } else {
            self.parked.entry(family).or_default().push(turn);
        }
    }

    fn family(&mut self, store: &mut Store, object: Id) -> Family {
        if let Some(family) = self.watch(object).family {
            return family;
        }
        let cluster = store.cluster();
        let root = cluster
            .get(store.key(object))
            .map(|stored| cluster.root_of(stored).key.clone());
        let family = match root {
            Some(root) if root.kind == Kind::KnativeService => Family::Service(store.id(&root)),
            _ => Family::None,
        };
        self.watch(object).family = Some(family);
        family
    }

    fn watch(&mut self, object: Id) -> &mut Watch {
        if object.0 >= self.watches.len() {
            self.watches.resize_with(object.0 + 1, Watch::default);
        }
        &mut self.watches[object.0]
    }
}
