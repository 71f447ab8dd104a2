//! The in-memory cluster: objects by key, and the indexes that spare controllers a scan of their namespace.

use rustc_hash::FxHashMap;

use crate::api::keys;
use crate::kube::{Key, Kind, Object};
use crate::value::{Text, Value};

/// Knative's longest chain, from a Service to a Revision's Endpoints, has six links. Damaged input may have a cycle.
const LONGEST_OWNER_CHAIN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    /// By the UID of an owner.
    Owner,
    /// Revisions, by their Configuration label.
    Configuration,
    /// Placeholder Services and Certificates, by their Route label.
    Route,
    /// Revisions and Configurations, by each name in their `routes` annotation.
    RoutedBy,
    /// Wildcard Certificates, by their domain.
    WildcardDomain,
    /// Pods, by the UID of their Revision.
    RevisionUid,
}

#[derive(Clone, Default)]
pub struct Cluster {
    objects: FxHashMap<Key, Object>,
    /// By index, namespace and value. Most lists have one or two keys, and all are sorted.
    indexes: FxHashMap<(Index, Text, Text), Vec<Key>>,
    /// The UID that each deleted object had.
    deleted: FxHashMap<Key, Value>,
}

impl Cluster {
    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.objects.get(key)
    }

    /// In no particular order.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.objects.values()
    }

    /// Sorted by key.
    pub fn list(
        &self,
        index: Index,
        namespace: &Text,
        value: &Text,
    ) -> impl Iterator<Item = &Object> + use<'_> {
        let keys = self.indexes.get(&(index, namespace.clone(), value.clone()));
        keys.into_iter().flatten().filter_map(|key| self.get(key))
    }

    pub fn owned_by<'a>(&'a self, owner: &Object) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.list(Index::Owner, owner.namespace(), &owner.uid().text())
    }

    /// An object and all that it owns, directly or not, owners first.
    pub fn family<'a>(&'a self, root: &'a Object) -> Vec<&'a Object> {
        let mut seen = rustc_hash::FxHashSet::from_iter([&root.key]);
        let (mut family, mut next) = (vec![root], 0);
        while let Some(owner) = family.get(next) {
            family.extend(self.owned_by(owner).filter(|child| seen.insert(&child.key)));
            next += 1;
        }
        family
    }

    /// An object, its controller, and so on up, as far as they are in the cluster. A Knative Service is always the top.
    pub fn lineage<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = &'a Object> {
        let controller = |child: &&Object| {
            let owner = self
                .get(&child.controller_key()?)
                .filter(|owner| child.is_controlled_by(owner));
            owner.filter(|_| child.key.kind != Kind::KnativeService)
        };
        std::iter::successors(Some(object), controller).take(LONGEST_OWNER_CHAIN)
    }

    pub fn root_of<'a>(&'a self, object: &'a Object) -> &'a Object {
        self.lineage(object).last().unwrap_or(object)
    }

    /// Stores an object as it is, but that one without a UID gets one.
    pub fn put(&mut self, mut object: Object) -> Object {
        if object.uid().is_empty() {
            object.set_metadata("uid", self.new_uid(&object.key));
        }
        let old = self.objects.insert(object.key.clone(), object.clone());
        if old
            .as_ref()
            .is_none_or(|old| old["metadata"] != object["metadata"])
        {
            old.inspect(|old| self.unindex(old));
            for entry in index_entries(&object) {
                let keys = self
                    .indexes
                    .entry(entry)
                    .or_insert_with(|| Vec::with_capacity(1));
                if let Err(at) = keys.binary_search(&object.key) {
                    keys.insert(at, object.key.clone());
                }
            }
        }
        object
    }

    /// Deletes an object and, as Kubernetes' garbage collector does, what it owns. Returns all that was deleted.
    pub fn delete(&mut self, key: &Key) -> Vec<Object> {
        let family: Vec<Object> = self
            .get(key)
            .map(|root| self.family(root))
            .unwrap_or_default()
            .into_iter()
            .cloned()
            .collect();
        for object in &family {
            self.objects.remove(&object.key);
            self.unindex(object);
            self.deleted
                .insert(object.key.clone(), object.uid().clone());
        }
        family
    }

    pub fn was_deleted(&self, key: &Key) -> bool {
        self.deleted.contains_key(key)
    }

    /// The same key gives the same UID on every run, and another for an object that is made again.
    pub fn new_uid(&self, key: &Key) -> Text {
        let earlier = self.deleted.get(key).map_or("", Value::str);
        let name = [
            key.kind.group(),
            key.kind.name(),
            &key.namespace,
            &key.name,
            earlier,
        ]
        .join("/");
        let uid = uuid::Uuid::new_v3(&uuid::Uuid::NAMESPACE_URL, name.as_bytes());
        Text::new(
            uid.hyphenated()
                .encode_lower(&mut uuid::Uuid::encode_buffer()),
        )
    }

    fn unindex(&mut self, object: &Object) {
        for entry in index_entries(object) {
            if let Some(keys) = self.indexes.get_mut(&entry)
                && let Ok(at) = keys.binary_search(&object.key)
            {
                keys.remove(at);
            }
        }
    }
}

impl FromIterator<Object> for Cluster {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        let mut cluster = Self::default();
        objects
            .into_iter()
            .for_each(|object| drop(cluster.put(object)));
        cluster
    }
}

fn index_entries(object: &Object) -> impl Iterator<Item = (Index, Text, Text)> {
    let labelled: &[(Index, &str)] = match object.key.kind {
        Kind::Revision => &[(Index::Configuration, keys::CONFIGURATION)],
        Kind::Service => &[(Index::Route, keys::ROUTE)],
        Kind::Certificate => &[
            (Index::Route, keys::ROUTE),
            (Index::WildcardDomain, keys::networking::WILDCARD_DOMAIN),
        ],
        Kind::Pod => &[(Index::RevisionUid, keys::REVISION_UID)],
        _ => &[],
    };
    let is_routed = matches!(object.key.kind, Kind::Revision | Kind::Configuration);
    let routes = is_routed
        .then(|| keys::routes(object.annotations()))
        .into_iter()
        .flatten();
    (object
        .owners()
        .iter()
        .map(|owner| (Index::Owner, owner["uid"].text())))
    .chain(
        labelled
            .iter()
            .map(|(index, label)| (*index, object.labels()[*label].text())),
    )
    .chain(routes.map(|route| (Index::RoutedBy, route.into())))
    .filter(|(_, value)| !value.is_empty())
    .map(|(index, value)| (index, object.namespace().clone(), value))
}
