//! An index of the objects in the input, for finding a name that is nearly right.

use rustc_hash::FxHashMap;

use super::{is_data, is_typo, producers};
use crate::kube::{Key, Kind, Manifest};
use crate::value::Text;

const HASH_LENGTH: usize = 10;

/// Why an object is assumed to exist.
#[derive(Clone, Copy)]
pub(in crate::lint) enum Presence<'a> {
    Declared(&'a Manifest),
    /// A controller creates it for this manifest.
    CreatedFor(&'a Manifest),
}

#[derive(Default)]
pub(in crate::lint) struct Inventory<'a> {
    by_key: FxHashMap<Key, Vec<Presence<'a>>>,
    /// The names of each kind in each namespace. These lists are in the order of the input.
    names: FxHashMap<(Kind, Text), Vec<Text>>,
    /// The namespaces that have each kind and name.
    namespaces: FxHashMap<(Kind, Text), Vec<Text>>,
    /// The full name of each object that kustomize generated, keyed by the name without the hash.
    hashed: FxHashMap<Key, Text>,
    /// Like `hashed`, for the objects whose manifest has no namespace.
    without_namespace: FxHashMap<(Kind, Text), Text>,
    /// Each resource that creates exactly one object, with that object's name. The key has the created object's kind
    /// and the resource's own name.
    producers: FxHashMap<Key, (&'a Manifest, Text)>,
}

impl<'a> Inventory<'a> {
    pub(crate) fn of_data(manifests: impl Iterator<Item = &'a Manifest>) -> Self {
        let mut inventory = Self::default();
        for manifest in manifests {
            match manifest.kind() {
                Some(kind) if is_data(kind) => {
                    inventory.add(kind, manifest.name(), Presence::Declared(manifest))
                }
                Some(_) => {}
                None => {
                    let products = producers::products(manifest);
                    if let [(kind, name)] = products.as_slice() {
                        let key = Key::new(*kind, &manifest.namespace, manifest.name());
                        inventory.producers.insert(key, (manifest, name.clone()));
                    }
                    for (kind, name) in products {
                        inventory.add(kind, &name, Presence::CreatedFor(manifest));
                    }
                }
            }
        }
        inventory
    }

    /// What a Route, a DomainMapping or an event can be sent to.
    pub(crate) fn of_services(manifests: &'a [Manifest]) -> Self {
        let mut inventory = Self::default();
        for manifest in manifests {
            let Some(kind) = manifest.kind() else {
                continue;
            };
            let children: &[Kind] = match kind {
                Kind::KnativeService => &[Kind::Configuration, Kind::Route, Kind::Service],
                Kind::Route => &[Kind::Service],
                Kind::Configuration | Kind::DomainMapping | Kind::Service => &[],
                _ => continue,
            };
            inventory.add(kind, manifest.name(), Presence::Declared(manifest));
            for &child in children {
                inventory.add(child, manifest.name(), Presence::CreatedFor(manifest));
            }
        }
        inventory
    }

    fn add(&mut self, kind: Kind, name: &str, presence: Presence<'a>) {
        let key = Key::new(kind, &presence.manifest().namespace, name);
        let all = self.by_key.entry(key.clone()).or_default();
        all.push(presence);
        if all.len() > 1 {
            return;
        }
        if let Some((stem, last)) = name.rsplit_once('-')
            && matches!(kind, Kind::ConfigMap | Kind::Secret)
            && looks_like_a_hash(last)
        {
            self.hashed
                .insert(key.sibling(kind, stem), key.name.clone());
            if presence.manifest().body["metadata"]["namespace"].is_empty() {
                self.without_namespace
                    .insert((kind, stem.into()), key.name.clone());
            }
        }
        let names = self.names.entry((kind, key.namespace.clone())).or_default();
        names.push(key.name.clone());
        let namespaces = self.namespaces.entry((kind, key.name)).or_default();
        namespaces.push(key.namespace);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_key.is_empty()
    }

    pub(crate) fn get(&self, key: &Key) -> &[Presence<'a>] {
        self.by_key.get(key).map_or(&[], Vec::as_slice)
    }

    /// The object's own manifest. Of several, the last is the one that is applied.
    pub(crate) fn manifest(&self, key: &Key) -> Option<&'a Manifest> {
        self.get(key)
            .iter()
            .rev()
            .find_map(|presence| match presence {
                Presence::Declared(manifest) => Some(*manifest),
                Presence::CreatedFor(_) => None,
            })
    }

    /// The names of this kind in this namespace.
    pub(crate) fn names_in_namespace_of(&self, key: &Key) -> &[Text] {
        let names = self.names.get(&(key.kind, key.namespace.clone()));
        names.map_or(&[], Vec::as_slice)
    }

    /// A name in the same namespace that is one letter off.
    pub(crate) fn near(&self, key: &Key) -> Option<&Text> {
        let mut names = self.names_in_namespace_of(key).iter();
        names.find(|name| is_typo(&key.name, name))
    }

    /// The objects of this kind and name in any namespace.
    pub(crate) fn in_any_namespace(&self, key: &Key) -> Vec<Presence<'a>> {
        let mut same_name = Vec::new();
        for namespace in self
            .namespaces
            .get(&(key.kind, key.name.clone()))
            .into_iter()
            .flatten()
        {
            same_name.extend(self.get(&Key::new(key.kind, namespace, key.name.clone())));
        }
        same_name
    }

    /// Finds a resource, such as an ExternalSecret, by its own name. Returns it with the name of the object it creates.
    pub(crate) fn producer_named(&self, key: &Key) -> Option<&(&'a Manifest, Text)> {
        self.producers.get(key)
    }

    /// The same name with one of kustomize's hashes.
    pub(crate) fn hashed(&self, key: &Key) -> Option<&Text> {
        self.hashed.get(key)
    }

    pub(crate) fn hashed_without_namespace(&self, key: &Key) -> Option<&Text> {
        self.without_namespace.get(&(key.kind, key.name.clone()))
    }
}

impl<'a> Presence<'a> {
    pub(crate) fn manifest(self) -> &'a Manifest {
        match self {
            Self::Declared(manifest) | Self::CreatedFor(manifest) => manifest,
        }
    }
}

/// kustomize's hashes have no vowels, so that they spell no words.
fn looks_like_a_hash(word: &str) -> bool {
    word.len() == HASH_LENGTH
        && word
            .bytes()
            .all(|b| b.is_ascii_digit() || (b.is_ascii_lowercase() && !b"aeiou".contains(&b)))
}
