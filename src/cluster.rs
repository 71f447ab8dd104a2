//! The in-memory cluster: objects by key, and the indexes that spare controllers a scan of their namespace.

use md5::{Digest, Md5};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::keys;
use crate::kube::{Key, Kind, Object};
use crate::value::{Text, Value};

/// Knative's longest chain, from a Service to a Revision's Endpoints, has six links. Invalid input may have a cycle.
const LONGEST_OWNER_CHAIN: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Index {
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
    /// Wildcard Certificates, by their namespace.
    Wildcard,
}

/// An index, a namespace, and the value that is looked up there.
type IndexEntry = (Index, Text, Text);

#[derive(Clone, Default)]
pub struct Cluster {
    /// The position of each key in `objects`. A key keeps its position even when it has no object.
    positions: FxHashMap<Key, usize>,
    objects: Vec<Option<Object>>,
    /// Most lists have one or two keys, and all are sorted.
    indexes: FxHashMap<IndexEntry, Vec<Key>>,
    /// The UID that each deleted object had.
    deleted: FxHashMap<Key, Text>,
}

impl Cluster {
    pub fn get(&self, key: &Key) -> Option<&Object> {
        self.at(*self.positions.get(key)?)
    }

    pub(crate) fn at(&self, position: usize) -> Option<&Object> {
        self.objects[position].as_ref()
    }

    pub(crate) fn position(&mut self, key: &Key) -> usize {
        *self.positions.entry(key.clone()).or_insert_with(|| {
            self.objects.push(None);
            self.objects.len() - 1
        })
    }

    /// In no particular order.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.positions
            .values()
            .filter_map(|&position| self.at(position))
    }

    /// In no particular order.
    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.objects().filter(move |it| it.key.kind == kind)
    }

    /// Sorted.
    pub(crate) fn keys(&self, index: Index, namespace: &Text, value: &Text) -> &[Key] {
        let keys = self.indexes.get(&(index, namespace.clone(), value.clone()));
        keys.map_or(&[], Vec::as_slice)
    }

    /// Sorted by key.
    pub(crate) fn owned_by<'a>(
        &'a self,
        owner: &Object,
    ) -> impl Iterator<Item = &'a Object> + use<'a> {
        let keys = self.keys(Index::Owner, owner.namespace(), &owner.uid().text());
        keys.iter().filter_map(|key| self.get(key))
    }

    /// An object and all that it owns, directly or not, owners first.
    pub(crate) fn family<'a>(&'a self, root: &'a Object) -> Vec<&'a Object> {
        let mut seen = FxHashSet::from_iter([&root.key]);
        let mut family = vec![root];
        let mut next = 0;
        while let Some(owner) = family.get(next) {
            for child in self.owned_by(owner) {
                if seen.insert(&child.key) {
                    family.push(child);
                }
            }
            next += 1;
        }
        family
    }

    /// An object, its controller, and so on up, as far as they are in the cluster.
    pub(crate) fn lineage<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = &'a Object> {
        std::iter::successors(Some(object), |child| self.controller_of(child))
            .take(LONGEST_OWNER_CHAIN)
    }

    /// A Knative Service is always the top, whatever owns it.
    pub(crate) fn controller_of(&self, child: &Object) -> Option<&Object> {
        if child.key.kind == Kind::KnativeService {
            return None;
        }
        let owner = self.get(&child.controller_key()?)?;
        child.is_controlled_by(owner).then_some(owner)
    }

    pub(crate) fn root_of<'a>(&'a self, object: &'a Object) -> &'a Object {
        self.lineage(object).last().unwrap_or(object)
    }

    pub(crate) fn reserve(&mut self, objects: usize) {
        self.positions.reserve(objects);
        self.objects.reserve(objects);
        // Children of one owner share an entry.
        self.indexes.reserve(objects * 2 / 3);
    }

    /// Stores an object, giving it a UID if it has none. Returns the object that it replaces.
    pub(crate) fn put(&mut self, object: Object) -> Option<Object> {
        let position = self.position(&object.key);
        self.put_at(position, object)
    }

    /// Like `put`, for a caller that knows the position of the object's key.
    pub(crate) fn put_at(&mut self, position: usize, mut object: Object) -> Option<Object> {
        if object.uid().is_empty() {
            object.set_metadata("uid", self.new_uid(&object.key));
        }
        let old = self.objects[position].take();
        match &old {
            Some(old) if old.metadata() == object.metadata() => {}
            Some(old) => {
                self.unindex(old);
                self.index(&object);
            }
            None => self.index(&object),
        }
        self.objects[position] = Some(object);
        old
    }

    /// An object's status, which starts as an empty map. No index depends on it.
    pub(crate) fn status_mut(&mut self, position: usize) -> Option<&mut Value> {
        Some(self.objects[position].as_mut()?.entry("status"))
    }

    /// Deletes an object and, as Kubernetes' garbage collector does, what it owns. Returns all that was deleted.
    pub(crate) fn delete(&mut self, key: &Key) -> Vec<Object> {
        let Some(root) = self.get(key) else {
            return Vec::new();
        };
        let family: Vec<Object> = self.family(root).into_iter().cloned().collect();
        for object in &family {
            self.objects[self.positions[&object.key]] = None;
            self.unindex(object);
            self.deleted.insert(object.key.clone(), object.uid().text());
        }
        family
    }

    pub(crate) fn was_deleted(&self, key: &Key) -> bool {
        self.deleted.contains_key(key)
    }

    /// The same key gives the same UID on every run, and another for an object that is made again.
    pub(crate) fn new_uid(&self, key: &Key) -> Text {
        let earlier = self.deleted.get(key).map_or("", Text::as_str);
        let mut text = String::with_capacity(128);
        for part in [key.kind.group(), key.kind.name(), &key.namespace, &key.name] {
            text.push_str(part);
            text.push('/');
        }
        let hash = Md5::new_with_prefix(uuid::Uuid::NAMESPACE_URL).chain_update(text + earlier);
        let uid = uuid::Builder::from_md5_bytes(hash.finalize().into()).into_uuid();
        let mut buffer = uuid::Uuid::encode_buffer();
        Text::from(uid.hyphenated().encode_lower(&mut buffer))
    }

    fn index(&mut self, object: &Object) {
        for_each_entry(object, |entry| {
            let with_room_for_one = || Vec::with_capacity(1);
            let keys = self.indexes.entry(entry).or_insert_with(with_room_for_one);
            if let Err(at) = keys.binary_search(&object.key) {
                keys.insert(at, object.key.clone());
            }
        });
    }

    fn unindex(&mut self, object: &Object) {
        for_each_entry(object, |entry| {
            if let Some(keys) = self.indexes.get_mut(&entry)
                && let Ok(at) = keys.binary_search(&object.key)
            {
                keys.remove(at);
            }
        });
    }
}

impl FromIterator<Object> for Cluster {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        let mut cluster = Self::default();
        for object in objects {
            cluster.put(object);
        }
        cluster
    }
}

fn for_each_entry(object: &Object, mut visit: impl FnMut(IndexEntry)) {
    let mut add = |index: Index, value: Text| {
        if !value.is_empty() {
            visit((index, object.namespace().clone(), value));
        }
    };
    let label = |key: &str| object.labels()[key].text();
    for owner in object.owners() {
        add(Index::Owner, owner["uid"].text());
    }
    match object.key.kind {
        Kind::Revision => add(Index::Configuration, label(keys::CONFIGURATION)),
        Kind::Service => add(Index::Route, label(keys::ROUTE)),
        Kind::Certificate => {
            add(Index::Route, label(keys::ROUTE));
            let domain = label(keys::networking::WILDCARD_DOMAIN);
            if !domain.is_empty() {
                add(Index::Wildcard, object.namespace().clone());
            }
            add(Index::WildcardDomain, domain);
        }
        _ => {}
    }
    if matches!(object.key.kind, Kind::Revision | Kind::Configuration) {
        for route in keys::routes(object.annotations()) {
            add(Index::RoutedBy, route.into());
        }
    }
}
