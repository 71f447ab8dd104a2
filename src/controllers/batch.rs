//! Which objects are brought to rest together.
//!
//! A Route or a DomainMapping may name what any source makes, so in general all objects must go through a plan's history
//! side by side. But most Services keep to themselves. Taking those one at a time gives the same result, and does all the
//! work on a Service while its objects are in the processor's cache.

use rustc_hash::FxHashSet;

use super::store::{Id, Store};
use crate::api::serving::{DomainMappingSpec, Service, ServiceSpec};
use crate::kube::{Key, Kind};
use crate::value::Text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Batch {
    /// A Knative Service with all that it owns.
    Alone(Id),
    /// All other objects. They go last.
    Together,
}

/// The Services that something else may be waiting for.
#[derive(Default)]
pub(super) struct Ties {
    /// The namespaces with a Route that is no Service's, and so may follow any Configuration.
    namespaces: FxHashSet<Text>,
    /// The Services with the name that some DomainMapping points to.
    mapped: FxHashSet<Key>,
}

impl Ties {
    pub fn find(store: &mut Store) -> Self {
        let mut ties = Self::default();
        let mut mappings = Vec::new();
        let cluster = store.cluster();
        for object in cluster.objects() {
            match object.key.kind {
                Kind::Route if cluster.root_of(object).key.kind != Kind::KnativeService => {
                    ties.namespaces.insert(object.namespace().clone());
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
                ties.mapped.insert(key.sibling(Kind::KnativeService, name));
            }
        }
        ties
    }

    pub fn batch_of(&self, service: Id, store: &mut Store) -> Batch {
        let key = store.key(service);
        if self.namespaces.contains(&key.namespace) || self.mapped.contains(key) {
            return Batch::Together;
        }
        match store.get::<ServiceSpec>(service) {
            Some(found) if names_only_its_own(&found) => Batch::Alone(service),
            _ => Batch::Together,
        }
    }
}

/// Knative makes a Service's Revisions start with its name.
fn names_only_its_own(service: &Service) -> bool {
    let mut names = service.spec.traffic.iter().map(|it| &it.revision_name);
    names.all(|name| name.is_empty() || name.starts_with(service.name().as_str()))
}
