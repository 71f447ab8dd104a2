//! How a reconcile writes. The desired fields are merged into the stored object, so that fields which knplan does not
//! know survive, and the result goes through admission.

use super::context::{Context, Halt, Outcome, Write};
use super::world::World;
use crate::admission::{self, Operation, set_defaults};
use crate::api::codec::{Decode, Encode, decode_field, merge_changes};
use crate::api::keys::queue_proxy::{RESOURCE_PERCENTAGE, RESOURCES};
use crate::api::revision::QUEUE_PROXY;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Key, Kind, Object};
use crate::value::FieldPath;

impl Context<'_, '_> {
    /// Creates an object, or replaces the stored one.
    pub(crate) fn save(&mut self, mut object: Object) -> Outcome {
        let id = self.store.id(&object.key);
        let old = self.store.stored(id);
        if old == Some(&object) {
            return Ok(());
        }
        let owner = self.store.if_new(self.owner);
        let diagnostics = admission::admit_child(&mut object, old, owner, self.settings);
        if diagnostics.has_errors() {
            for error in diagnostics.0.into_iter().filter(Diagnostic::is_error) {
                self.report_on(object.key.kind, child_refused(&object, error));
            }
            return Err(Halt);
        }
        if old == Some(&object) {
            return Ok(());
        }
        if old.is_none()
            && let Some(error) = self.store.namespaces.refusal_of(&object.key)
        {
            self.report_on(object.key.kind, error);
            let owner = self.store.key(self.owner).clone();
            self.store.namespaces.wait_for_room(owner, object.key);
            return Err(Halt);
        }
        let write = next_generation(&mut object, old, self.world);
        self.store.put(object);
        self.effects.writes.push((id, write));
        Ok(())
    }

    /// Creates `desired`, or gives the existing object its spec. Other fields are set once and then left alone.
    pub(crate) fn save_spec(&mut self, desired: Object) -> Outcome {
        match self.peek(&desired.key).cloned() {
            Some(existing) => self.save(with_spec(existing, &desired)),
            None => self.save(desired),
        }
    }

    /// Like `save_spec`, and the labels and annotations are replaced too.
    pub(crate) fn save_whole(&mut self, desired: Object) -> Outcome {
        let Some(mut object) = self.peek(&desired.key).cloned() else {
            return self.save(desired);
        };
        object.set_labels(desired.labels().clone());
        object.set_annotations(desired.annotations().clone());
        self.save(with_spec(object, &desired))
    }

    /// Like `save_whole`, for a Configuration or a Route. The stored one is compared with the current defaults filled
    /// in, so a changed default alone creates no new Revision.
    pub(crate) fn save_with_defaults(&mut self, desired: Object) -> Outcome {
        let Some(mut object) = self.peek(&desired.key).cloned() else {
            return self.save(desired);
        };
        let is_desired = |object: &Object| {
            object.labels() == desired.labels()
                && object.annotations() == desired.annotations()
                && semantically_equal(object.spec(), desired.spec())
        };
        if !is_desired(&object) {
            set_defaults(&mut object, Operation::Reconcile, self.settings);
        }
        if is_desired(&object) {
            return Ok(());
        }
        object.set_labels(desired.labels().clone());
        object.set_annotations(desired.annotations().clone());
        object.set("spec", desired.spec());
        self.save(object)
    }

    /// Saves the fields of a stored spec that `edit` changes.
    pub(crate) fn edit_spec<S>(&mut self, mut object: Object, edit: impl FnOnce(&mut S)) -> Outcome
    where
        S: Clone + PartialEq + Decode + Encode,
    {
        let before: S = self.decode_spec(&object)?;
        let mut after = before.clone();
        edit(&mut after);
        if after != before {
            merge_changes(object.entry("spec"), &before, &after);
        }
        self.save(object)
    }

    /// Reads a stored spec for an update, which needs other fields of it than readiness does.
    pub(crate) fn decode_spec<S: Decode>(&mut self, object: &Object) -> Outcome<S> {
        decode_field(object, "spec").map_err(|error| {
            let diagnostic = error.diagnostic(object.key.subject(), object);
            self.store.decode_errors.push(diagnostic);
            Halt
        })
    }

    /// Calls `save`, unless that has been done for this version of the owner and the same other `inputs`, and nothing
    /// has written the child since. Most reconciles are set off by a status, and need not build anything again.
    pub(crate) fn save_if_outdated<I: PartialEq + 'static>(
        &mut self,
        child: &Key,
        inputs: I,
        save: impl FnOnce(&mut Self, &I) -> Outcome,
    ) -> Outcome {
        let child = self.watch(child);
        if !self.store.is_built_from(child, self.owner, &inputs) {
            save(self, &inputs)?;
            self.store.set_built_from(child, self.owner, inputs);
        }
        Ok(())
    }

    /// For a child that another controller takes over, and reports on afresh.
    pub(crate) fn clear_status(&mut self, key: &Key) {
        let id = self.store.id(key);
        self.store.clear_status(id);
        self.effects.writes.push((id, Write::NewSpec));
    }

    pub(crate) fn delete(&mut self, key: &Key) {
        for deleted in self.store.delete(key) {
            let id = self.store.id(&deleted.key);
            self.effects.writes.push((id, Write::Other));
        }
    }
}

/// A spec that only spells its quantities differently is left as it is.
pub(super) fn with_spec(mut object: Object, desired: &Object) -> Object {
    if !semantically_equal(object.spec(), desired.spec()) {
        object.set("spec", desired.spec());
    }
    object
}

/// Counts a change of spec in `metadata.generation`, on the kinds that have one.
pub(super) fn next_generation(object: &mut Object, old: Option<&Object>, world: &World) -> Write {
    let (write, generation) = match old {
        None => {
            let known = world.first_generations.get(&object.key).copied();
            (Write::Created, known.unwrap_or(object.generation()).max(1))
        }
        Some(old) if old.spec() != object.spec() => {
            (Write::NewSpec, old.generation().saturating_add(1))
        }
        Some(_) => return Write::Other,
    };
    let has_no_generation = matches!(
        object.key.kind,
        Kind::Service | Kind::Endpoints | Kind::HorizontalPodAutoscaler
    );
    if !has_no_generation {
        object.set_metadata("generation", generation);
    }
    write
}

/// Rewords admission's error for a user who never wrote the child.
fn child_refused(child: &Object, mut error: Diagnostic) -> Diagnostic {
    let mut place = "";
    if let Some(path) = &error.path
        && is_in_queue_proxy(child, path)
    {
        place = "in the queue-proxy, ";
        if let Some(annotation) = resource_annotation(child, path) {
            error.path = Some(annotation);
        }
    }
    error.message = format!(
        "the cluster would refuse the {}: {place}{}",
        child.key, error.message
    );
    error.code = Code::ChildRefused;
    error.reported_as = None;
    error
}

fn is_in_queue_proxy(deployment: &Object, path: &FieldPath) -> bool {
    // The steps of `spec.template.spec.containers[n]`.
    let Some(steps) = path.0.get(..5) else {
        return false;
    };
    let container = FieldPath(steps.to_vec()).follow(deployment);
    container["name"].str() == QUEUE_PROXY
}

/// The annotation behind the queue-proxy's request or limit at `path`, since the manifest has no such container.
fn resource_annotation(deployment: &Object, path: &FieldPath) -> Option<FieldPath> {
    let mut candidates: Vec<_> = RESOURCES
        .iter()
        .filter(|(_, _, resource)| *resource == path.last_key())
        .map(|(annotation, ..)| *annotation)
        .collect();
    if candidates.is_empty() {
        return None;
    }
    candidates.push(RESOURCE_PERCENTAGE);
    let (key, _) = candidates
        .iter()
        .find_map(|annotation| annotation.find(deployment.annotations()))?;
    Some(FieldPath::of(&["metadata", "annotations", key]))
}
