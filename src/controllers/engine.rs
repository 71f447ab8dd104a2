//! The work queue: which controller runs next, and what the rest of the cluster does in between.
//!
//! Controllers run until none has anything to do. Then the first class of object that is waiting becomes ready, in the
//! order certificates, pods, ingresses, and they run again. The order matters: a rollout starts only when the new
//! Revision is ready, and gets its pace only when the Ingress is.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::context::{Context, Outcome, Trouble, World, Write, next_generation};
use super::{
    autoscaler, configuration, domain_mapping, environment, labeler, revision, route,
    serverless_service, service,
};
use crate::admission::{Moment, set_defaults};
use crate::api::conditions::Status;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Kind, Object};
use crate::value::Value;

/// A sound history takes under 20 for each Revision that it waits for. Two owners that fight over a child never stop.
const MOST_CHANGES_PER_TASK: u32 = 200;

/// Of those that have work, the first runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Controller {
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

    fn reconcile(self, context: &mut Context, object: &Object, status: &mut Status) -> Outcome {
        match self {
            Self::Service => service::reconcile(context, object, status),
            Self::Configuration => configuration::reconcile(context, object, status),
            Self::Labeler => labeler::reconcile(context, object),
            Self::Revision => revision::reconcile(context, object, status),
            Self::Autoscaler => autoscaler::reconcile(context, object, status),
            Self::ServerlessService => serverless_service::reconcile(context, object, status),
            Self::Route => route::reconcile(context, object, status),
            Self::DomainMapping => domain_mapping::reconcile(context, object, status),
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

/// A controller, and the number of the object that it is to reconcile.
type Task = (Controller, usize);

/// In place of a Knative Service's number, for what belongs to none.
const NO_FAMILY: usize = usize::MAX;

/// What the engine knows of a key, whether or not an object has it.
struct Slot {
    key: Key,
    /// The number of the Knative Service that it belongs to, once that is known.
    family: Option<usize>,
    /// The tasks that have read it since it last changed.
    readers: Vec<Task>,
    /// How many of its reconciles changed something.
    changes: u32,
    is_written: bool,
    /// Whether this plan made it, and so gave it today's defaults.
    is_new: bool,
    /// Whether something has happened that would wake its controllers in a real cluster.
    is_stirred: bool,
}

/// What is left to say once the cluster is quiet.
pub struct Settled {
    /// From the last reconcile of each object.
    pub troubles: Vec<(Key, Trouble)>,
    pub assumptions: Vec<Diagnostic>,
    /// All that a controller created, changed or deleted, or the Knative Service that it belongs to. A new status does not count.
    pub written: Vec<Key>,
}

pub struct Engine<'a> {
    world: &'a World<'a>,
    cluster: &'a mut Cluster,
    numbers: FxHashMap<Key, usize>,
    slots: Vec<Slot>,
    /// See [`Engine::enqueue`].
    queue: BTreeSet<(bool, usize, Task)>,
    /// What has been created or changed and is not ready yet, by class.
    waiting: [Vec<Key>; 3],
    /// From the last run of each task.
    troubles: BTreeMap<Task, Vec<Trouble>>,
    assumptions: Vec<Diagnostic>,
    in_line: FxHashMap<Key, [Value; 3]>,
}

impl<'a> Engine<'a> {
    pub fn new(cluster: &'a mut Cluster, world: &'a World<'a>) -> Self {
        Self {
            world,
            cluster,
            numbers: FxHashMap::default(),
            slots: Vec::new(),
            queue: BTreeSet::new(),
            waiting: Default::default(),
            troubles: BTreeMap::new(),
            assumptions: Vec::new(),
            in_line: FxHashMap::default(),
        }
    }

    pub fn cluster(&self) -> &Cluster {
        self.cluster
    }

    /// Lets what happened since the live state was taken reach these sources, before anything is applied to them.
    pub fn catch_up<'k>(&mut self, sources: impl Iterator<Item = &'k Key>) {
        for source in sources {
            let family = self
                .cluster
                .get(source)
                .map(|source| self.cluster.family(source))
                .unwrap_or_default();
            let leaving = family
                .iter()
                .filter(|member| member.key != *source && is_terminating(member));
            let leaving: Vec<Key> = leaving.map(|member| member.key.clone()).collect();
            let edited = family.iter().filter(|member| has_unseen_edit(member));
            let edited: Vec<Key> = edited.map(|member| member.key.clone()).collect();
            let ingresses = family
                .into_iter()
                .filter(|member| member.key.kind == Kind::Ingress);
            let ingresses: Vec<_> = ingresses
                .filter_map(|ingress| environment::as_of_now(ingress, self.world))
                .collect();
            edited.iter().for_each(|key| self.notify(key, None));
            for ingress in ingresses {
                let owner = self.cluster.put(ingress).controller_key();
                self.publish(
                    owner
                        .map(|owner| (owner, Write::Other))
                        .into_iter()
                        .collect(),
                    None,
                );
            }
            leaving.iter().for_each(|key| self.delete(key));
        }
        self.settle();
    }

    /// Stores a source that has been admitted.
    pub fn store(&mut self, mut source: Object) {
        let old = self.cluster.get(&source.key);
        let write = next_generation(&mut source, old, self.world);
        if old != Some(&source) {
            let stored = self.cluster.put(source);
            self.publish(vec![(stored.key, write)], None);
        }
    }

    /// Deletes a source with all that it owns, and runs the finalizers.
    pub fn delete(&mut self, key: &Key) {
        for gone in self.cluster.delete(key) {
            let mut context = self.context(gone.key.kind);
            match gone.key.kind {
                Kind::Route => drop(labeler::finalize(&mut context, &gone)),
                Kind::DomainMapping => domain_mapping::finalize(&mut context, &gone),
                _ => {}
            }
            let writes = context.writes;
            self.publish(writes, None);
        }
    }

    /// Queues a source and all that it owns, to find what is out of line.
    pub fn inspect(&mut self, key: &Key) {
        let family = self
            .cluster
            .get(key)
            .map(|source| self.cluster.family(source))
            .unwrap_or_default();
        for key in family
            .into_iter()
            .map(|member| member.key.clone())
            .collect::<Vec<_>>()
        {
            let number = self.number(&key);
            Controller::of(key.kind)
                .iter()
                .for_each(|&controller| self.enqueue((controller, number)));
        }
    }

    /// Runs until the cluster is quiet.
    fn settle(&mut self) {
        loop {
            while let Some((.., task)) = self.queue.pop_first() {
                self.run(task);
            }
            let Some(class) = self.waiting.iter_mut().find(|class| !class.is_empty()) else {
                break;
            };
            for key in std::mem::take(class) {
                if let Some(mut object) = self.cluster.get(&key).cloned() {
                    environment::become_ready(&mut object, self.world);
                    self.cluster.put(object);
                    self.notify(&key, None);
                }
            }
        }
    }

    pub fn finish(mut self) -> Settled {
        self.settle();
        let slots = &self.slots;
        let troubles = self
            .troubles
            .into_iter()
            .flat_map(|((_, number), troubles)| {
                troubles
                    .into_iter()
                    .map(move |each| (slots[number].key.clone(), each))
            });
        let written = slots.iter().enumerate().filter(|(_, slot)| slot.is_written);
        let written: BTreeSet<usize> = written
            .map(|(number, slot)| {
                slot.family
                    .filter(|family| *family != NO_FAMILY)
                    .unwrap_or(number)
            })
            .collect();
        let written = written.into_iter().map(|number| slots[number].key.clone());
        Settled {
            troubles: troubles.collect(),
            assumptions: self.assumptions,
            written: written.collect(),
        }
    }

    fn run(&mut self, task: Task) {
        let (controller, number) = task;
        let key = self.slots[number].key.clone();
        self.troubles.remove(&task);
        let Some(mut object) = self.cluster.get(&key).cloned() else {
            return;
        };
        if self.slots[number].changes > MOST_CHANGES_PER_TASK {
            let finding = Diagnostic::error(
                Code::NotReady,
                format!("the controllers never stop changing the children of {key}"),
            );
            self.troubles.insert(
                task,
                vec![Trouble {
                    kind: key.kind,
                    finding: finding.help("check that no two objects claim the same child"),
                }],
            );
            return;
        }
        if !self.slots[number].is_new {
            set_defaults(&mut object, Moment::Reconcile, self.world.settings);
        }
        let mut status = Status::of(&object);
        let is_stirred = self.slots[number].is_stirred;
        let mut context = Context {
            is_stirred,
            ..self.context(key.kind)
        };
        // However far it got, the status that it worked out is kept.
        let _ = controller.reconcile(&mut context, &object, &mut status);
        let Context {
            reads,
            writes,
            troubles,
            ..
        } = context;

        if !troubles.is_empty() {
            self.troubles.insert(task, troubles);
        }
        for read in reads {
            let read = self.number(&read);
            if self.slots[read].readers.last() != Some(&task) {
                self.slots[read].readers.push(task);
            }
        }
        self.slots[number].changes += u32::from(!writes.is_empty());
        self.publish(writes, Some(task));
        let status = status.into_value();
        if controller != Controller::Labeler
            && status != *object.status()
            && let Some(mut stored) = self.cluster.get(&key).cloned()
        {
            stored.set("status", status);
            self.cluster.put(stored);
            self.notify(&key, Some(task));
        }
    }

    fn publish(&mut self, writes: Vec<(Key, Write)>, writer: Option<Task>) {
        for (key, write) in writes {
            // A reconcile goes on with the child that it has just made, and need not see it again.
            let number = self.number(&key);
            if let Some((_, maker)) = writer.filter(|_| write == Write::Created) {
                self.slots[number].family = self.slots[maker]
                    .family
                    .filter(|family| *family != NO_FAMILY);
            }
            let readers: Vec<usize> = self.slots[number]
                .readers
                .iter()
                .map(|&(_, reader)| reader)
                .collect();
            readers
                .into_iter()
                .chain([number])
                .for_each(|stirred| self.slots[stirred].is_stirred = true);
            self.notify(&key, writer.filter(|_| write == Write::Created));
            self.slots[number].is_written = true;
            self.slots[number].is_new |= write == Write::Created;
            if let Some(class) =
                environment::readiness_class(key.kind).filter(|_| write != Write::Other)
            {
                self.waiting[class].push(key);
            }
        }
    }

    /// Queues the object's own controllers and whoever read it, but for `except`.
    fn notify(&mut self, key: &Key, except: Option<Task>) {
        let number = self.number(key);
        let own = Controller::of(key.kind)
            .iter()
            .map(|&controller| (controller, number));
        let mut readers = std::mem::take(&mut self.slots[number].readers);
        own.chain(readers.iter().copied())
            .filter(|task| Some(*task) != except)
            .for_each(|task| self.enqueue(task));
        readers.retain(|task| Some(*task) == except);
        self.slots[number].readers = readers;
    }

    /// Routes and mappings wait for all else, since they may name what any source makes. Within that, one Knative
    /// Service's tasks run together, while its objects are in the processor's cache.
    fn enqueue(&mut self, task @ (controller, number): Task) {
        let family = self.slots[number].family.unwrap_or_else(|| {
            let root = self
                .cluster
                .get(&self.slots[number].key)
                .map(|object| self.cluster.root_of(object).key.clone());
            root.filter(|root| root.kind == Kind::KnativeService)
                .map_or(NO_FAMILY, |root| self.number(&root))
        });
        self.slots[number].family = Some(family);
        self.queue
            .insert((controller >= Controller::Route, family, task));
    }

    fn number(&mut self, key: &Key) -> usize {
        if let Some(&number) = self.numbers.get(key) {
            return number;
        }
        self.numbers.insert(key.clone(), self.slots.len());
        self.slots.push(Slot {
            key: key.clone(),
            family: None,
            readers: Vec::new(),
            changes: 0,
            is_written: false,
            is_new: false,
            is_stirred: false,
        });
        self.slots.len() - 1
    }

    fn context(&mut self, kind: Kind) -> Context<'_> {
        let (world, settings) = (self.world, self.world.settings);
        Context {
            world,
            settings,
            cluster: self.cluster,
            kind,
            is_stirred: true,
            reads: Vec::new(),
            writes: Vec::new(),
            troubles: Vec::new(),
            assumptions: &mut self.assumptions,
            in_line: &mut self.in_line,
        }
    }
}
