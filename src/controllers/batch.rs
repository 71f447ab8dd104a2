//! Which objects are reconciled together.
//!
//! A Route or a DomainMapping may refer to any Service's children, so in general all objects must be reconciled step by
//! step together. But most Services neither refer to another nor are referred to. Reconciling those one at a time gives
//! the same result, and does all the work on a Service while its objects are in the processor's cache.

use rustc_hash::FxHashSet;

use super::store::{Id, Store};
use crate::api::serving::{DomainMappingSpec, ServiceSpec};
use crate::kube::{Key, Kind};
use crate::value::Text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Batch {
    /// A Knative Service with all that it owns.
    Alone(Id),
    /// The same, if it has no children yet and all its traffic follows the one Revision that it will get. Nothing then
    /// depends on the statuses that it has on the way to being ready.
    New(Id),
    /// All other objects. They go last.
    Together,
}

/// The Services that something else may be waiting for.
#[derive(Default)]
pub(super) struct CrossReferences {
    /// The namespaces with a standalone Route, which may refer to any Configuration.
    namespaces: FxHashSet<Text>,
    /// The Services with the name that some DomainMapping points to.
    mapped: FxHashSet<Key>,
    /// Whether the cluster has any object that a Service could take for its child.
    has_children: bool,
}

impl CrossReferences {
    pub(crate) fn find(store: &mut Store) -> Self {
        let mut references = Self::default();
        let mut mappings = Vec::new();
        let cluster = store.cluster();
        for object in cluster.objects() {
            let kind = object.key.kind;
            references.has_children |= kind <= Kind::Ingress
                && !matches!(kind, Kind::KnativeService | Kind::DomainMapping);
            match kind {
                Kind::Route if cluster.root_of(object).key.kind != Kind::KnativeService => {
                    references.namespaces.insert(object.namespace().clone());
                }
                Kind::DomainMapping => mappings.push(object.key.clone()),
                _ => {}
            }
        }
        mappings.sort();
        for key in mappings {
            let id = store.id(&key);
            if let Some(mapping) = store.get::<DomainMappingSpec>(id) {
                let name = mapping.spec.target.name.clone();
                references
                    .mapped
                    .insert(key.sibling(Kind::KnativeService, name));
            }
        }
        references
    }

    pub(crate) fn batch_of(&self, service: Id, store: &mut Store) -> Batch {
        let key = store.key(service);
        if self.namespaces.contains(&key.namespace) || self.mapped.contains(key) {
            return Batch::Together;
        }
        let Some(found) = store.get::<ServiceSpec>(service) else {
            return Batch::Together;
        };
        let names = found.spec.traffic.iter().map(|it| &it.revision_name);
        let mut pins = names.filter(|name| !name.is_empty()).peekable();
        if pins.peek().is_none() && !self.has_children {
            Batch::New(service)
        } else if pins.all(|name| name.starts_with(found.name().as_str())) {
            // Knative requires the names of a Service's Revisions to start with the Service's name.
            Batch::Alone(service)
        } else {
            Batch::Together
        }
    }
}
