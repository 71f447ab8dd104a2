//! What a controller sees of the cluster, and how it writes to it.

use rustc_hash::FxHashMap;

use super::environment::LoadBalancer;
use crate::admission;
use crate::api::conditions::{Condition, NOT_OWNED, Status};
use crate::api::keys::queue_proxy::{RESOURCE_PERCENTAGE, RESOURCES};
use crate::api::rollout::Clock;
use crate::cluster::{Cluster, Index};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;
use crate::value::{Field, FieldPath, Text, Value};

/// All that a plan depends on, besides the objects.
pub struct World<'a> {
    pub settings: &'a Settings,
    pub clock: Clock,
    pub queue_proxy_image: Text,
    /// The digest that each image's tag stands for, where that is known.
    pub digests: FxHashMap<Text, Text>,
    pub load_balancer: Option<LoadBalancer>,
    /// Without live state, something that is referred to and absent is taken to exist.
    pub assume_absent_exist: bool,
    /// For Configurations that are known to have a history: the number of their first Revision in this plan.
    pub first_generations: FxHashMap<Key, i64>,
}

/// Something to tell the user. Its path is within an object of the given kind: the one reconciled, or a child.
pub struct Trouble {
    pub kind: Kind,
    pub finding: Diagnostic,
}

/// The reconcile ends here, and is tried again when something that it read changes.
pub(super) struct Halt;

pub(super) type Outcome<T = ()> = Result<T, Halt>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Write {
    Created,
    NewSpec,
    Other,
}

/// One reconcile of one object.
pub(super) struct Context<'a> {
    pub world: &'a World<'a>,
    pub settings: &'a Settings,
    pub cluster: &'a mut Cluster,
    pub kind: Kind,
    /// False while this is only a look for drift, which nothing in a real cluster would have set off.
    pub is_stirred: bool,
    pub reads: Vec<Key>,
    pub writes: Vec<(Key, Write)>,
    pub troubles: Vec<Trouble>,
    /// Notes on the plan as a whole, which later reconciles do not take back.
    pub assumptions: &'a mut Vec<Diagnostic>,
    /// See [`Context::unless_in_line`].
    pub in_line: &'a mut FxHashMap<Key, [Value; 3]>,
}

impl Context<'_> {
    /// Reads an object, and asks to run again whenever it appears, changes or goes.
    pub fn get(&mut self, key: &Key) -> Option<Object> {
        self.reads.push(key.clone());
        self.cluster.get(key).cloned()
    }

    /// For an object that is absent. What this plan has deleted is known to be gone.
    pub fn is_taken_to_exist(&self, key: &Key) -> bool {
        self.world.assume_absent_exist && !self.cluster.was_deleted(key)
    }

    /// The objects of one kind that an index has under the name of `by`.
    pub fn list(&mut self, kind: Kind, index: Index, by: &Key) -> Vec<Object> {
        let found: Vec<Object> = self
            .cluster
            .list(index, &by.namespace, &by.name)
            .filter(|object| object.key.kind == kind)
            .cloned()
            .collect();
        self.reads
            .extend(found.iter().map(|object| object.key.clone()));
        found
    }

    /// Reads a child that `owner` must control if it exists. If it does not, `condition` turns false.
    pub fn owned(
        &mut self,
        key: &Key,
        owner: &Object,
        status: &mut Status,
        condition: &str,
    ) -> Outcome<Option<Object>> {
        match self.get(key) {
            Some(existing) if !existing.is_controlled_by(owner) => {
                let holder =
                    existing
                        .controller()
                        .map_or("was not made by Knative".into(), |holder| {
                            let name = format!("{} {}", holder["kind"].str(), holder["name"].str());
                            format!("belongs to {}", crate::diagnostic::quote(&name))
                        });
                let message = format!("{} needs the {key}, which exists and {holder}", owner.key);
                status.mark(condition, Condition::failed(NOT_OWNED, &message));
                Err(self.fail(Diagnostic::error(Code::NotOwned, message).help(
                    "Knative never takes over an object; delete that one, or choose another name",
                )))
            }
            existing => Ok(existing),
        }
    }

    /// Creates an object, or replaces the stored one, through admission. Returns what is then stored.
    pub fn save(&mut self, mut object: Object) -> Outcome<Object> {
        let old = self.cluster.get(&object.key).cloned();
        if old.as_ref() == Some(&object) {
            return Ok(object);
        }
        let findings = admission::admit(&mut object, old.as_ref(), self.settings);
        if findings.has_errors() {
            let refusals = findings
                .0
                .into_iter()
                .filter(Diagnostic::is_error)
                .map(|finding| refusal(&object, finding));
            self.troubles.extend(refusals);
            return Err(Halt);
        }
        if old.as_ref() == Some(&object) {
            return Ok(object);
        }
        let write = next_generation(&mut object, old.as_ref(), self.world);
        self.writes.push((object.key.clone(), write));
        Ok(self.cluster.put(object))
    }

    /// Creates `desired`, or gives the existing object its spec. Other fields are set once and then left alone.
    pub fn save_spec(&mut self, existing: Option<Object>, desired: Object) -> Outcome<Object> {
        let Some(mut object) = existing else {
            return self.save(desired);
        };
        if !semantically_equal(object.spec(), desired.spec()) {
            object.set("spec", desired.spec());
        }
        self.save(object)
    }

    /// Like `save_spec`, and the labels and annotations are replaced too.
    pub fn save_whole(&mut self, mut existing: Option<Object>, desired: Object) -> Outcome<Object> {
        if let Some(object) = &mut existing {
            object.set_labels(desired.labels().clone());
            object.set_annotations(desired.annotations().clone());
        }
        self.save_spec(existing, desired)
    }

    /// Calls `save`, unless this plan has done so for the same `inputs` and only the child's status has changed since.
    /// Most reconciles are set off by a status, and to build and admit a child again would be most of their work.
    pub fn unless_in_line(
        &mut self,
        existing: Option<Object>,
        inputs: Value,
        save: impl FnOnce(&mut Self, Option<Object>) -> Outcome<Object>,
    ) -> Outcome<Object> {
        let state = |child: &Object| {
            [
                inputs.clone(),
                child["metadata"].clone(),
                child.spec().clone(),
            ]
        };
        match existing {
            Some(child) if self.in_line.get(&child.key) == Some(&state(&child)) => Ok(child),
            existing => save(self, existing)
                .inspect(|child| drop(self.in_line.insert(child.key.clone(), state(child)))),
        }
    }

    /// Knative does not watch Images or a placeholder's Endpoints, and mends them only when it has other work to do.
    pub fn mends_unwatched(&self) -> bool {
        self.is_stirred || !self.writes.is_empty()
    }

    pub fn delete(&mut self, key: &Key) {
        self.writes.extend(
            self.cluster
                .delete(key)
                .into_iter()
                .map(|object| (object.key, Write::Other)),
        );
    }

    /// Reports something about the object that is being reconciled.
    pub fn report(&mut self, finding: Diagnostic) {
        self.troubles.push(Trouble {
            kind: self.kind,
            finding,
        });
    }

    pub fn fail(&mut self, finding: Diagnostic) -> Halt {
        self.report(finding);
        Halt
    }

    /// The time, as Kubernetes writes it.
    pub fn timestamp(&self) -> Value {
        jiff::Timestamp::from_second(self.world.clock.now / 1_000_000_000)
            .unwrap_or_default()
            .to_string()
            .into()
    }
}

/// Counts a change of spec in `metadata.generation`, on the kinds that have one.
pub(super) fn next_generation(object: &mut Object, old: Option<&Object>, world: &World) -> Write {
    let (write, generation) = match old {
        None => (
            Write::Created,
            world
                .first_generations
                .get(&object.key)
                .copied()
                .unwrap_or(object.generation())
                .max(1),
        ),
        Some(old) if old.spec() != object.spec() => {
            (Write::NewSpec, old.generation().saturating_add(1))
        }
        Some(_) => return Write::Other,
    };
    if !matches!(
        object.key.kind,
        Kind::Service | Kind::Endpoints | Kind::HorizontalPodAutoscaler
    ) {
        object.set_metadata("generation", generation);
    }
    write
}

fn refusal(child: &Object, mut finding: Diagnostic) -> Trouble {
    let container = finding
        .path
        .as_ref()
        .and_then(|path| path.0.get(..5))
        .map(|steps| FieldPath(steps.to_vec()).follow(child));
    let is_in_sidecar = container
        .is_some_and(|container| container["name"].str() == crate::api::revision::QUEUE_PROXY);
    if is_in_sidecar
        && let Some(annotation) = finding
            .path
            .as_ref()
            .and_then(|path| resource_annotation(child, path))
    {
        finding.path = Some(annotation);
    }
    let inside = if is_in_sidecar {
        "in the queue-proxy, "
    } else {
        ""
    };
    finding.message = format!(
        "the cluster would refuse the {}: {inside}{}",
        child.key, finding.message
    );
    finding.code = Code::ChildRefused;
    finding.reported_as = None;
    Trouble {
        kind: child.key.kind,
        finding,
    }
}

/// The annotation behind the queue-proxy's request or limit at `path`, since the manifest has no such container.
fn resource_annotation(deployment: &Object, path: &FieldPath) -> Option<FieldPath> {
    let own = RESOURCES
        .iter()
        .filter(|(.., resource)| *resource == path.last_key())
        .map(|(annotation, ..)| annotation);
    let annotations = Field::root(deployment).at("metadata").at("annotations");
    let shared = own.clone().next().map(|_| &RESOURCE_PERCENTAGE);
    own.chain(shared)
        .find_map(|annotation| annotation.field(annotations))
        .map(FieldPath::from)
}
