//! What `kubectl get` printed, indexed for the questions that a verdict asks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rustc_hash::FxHashMap;

use crate::cluster::Cluster;
use crate::diagnostic::quote;
use crate::kube::{Key, Kind, Object};
use crate::value::{Text, Value};

/// The kinds that take part in a plan, and four that only `status` reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    ManagedResource,
    Function,
    Planned(Kind),
    StatefulSet,
    DaemonSet,
}

impl Resource {
    pub const DEPLOYMENT: Self = Self::Planned(Kind::Deployment);

    /// Goes by the group of `api_version`, whatever the version.
    pub fn find(api_version: &str, kind: &str) -> Option<Self> {
        match (
            api_version.split_once('/').map_or("", |(group, _)| group),
            kind,
        ) {
            ("apps", "StatefulSet") => Some(Self::StatefulSet),
            ("apps", "DaemonSet") => Some(Self::DaemonSet),
            ("resources.gardener.cloud", "ManagedResource") => Some(Self::ManagedResource),
            ("fission.io", "Function") => Some(Self::Function),
            _ => Kind::find(api_version, kind).map(Self::Planned),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Planned(kind) => kind.name(),
            Self::StatefulSet => "StatefulSet",
            Self::DaemonSet => "DaemonSet",
            Self::ManagedResource => "ManagedResource",
            Self::Function => "Function",
        }
    }

    pub fn is_workload(self) -> bool {
        matches!(self, Self::DEPLOYMENT | Self::StatefulSet | Self::DaemonSet)
    }

    /// What to ask `kubectl get` for. Where another API has the same name, it is one that only Knative's has.
    pub fn kubectl_name(self) -> String {
        match self {
            Self::Planned(Kind::KnativeService) => "ksvc".into(),
            Self::Planned(Kind::Route) => "routes.serving.knative.dev".into(),
            Self::Planned(Kind::Ingress) => "kingress".into(),
            other => other.name().to_lowercase() + "s",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id {
    pub resource: Resource,
    pub namespace: Text,
    pub name: Text,
}

impl Id {
    /// None for a kind that no verdict reads.
    pub fn of(object: &Value) -> Option<Self> {
        let namespace = object["metadata"]["namespace"].text();
        Some(Self {
            resource: Resource::find(object["apiVersion"].str(), object["kind"].str())?,
            namespace: if namespace.is_empty() {
                "default".into()
            } else {
                namespace
            },
            name: object["metadata"]["name"].text(),
        })
    }

    fn key(&self) -> Option<Key> {
        let Resource::Planned(kind) = self.resource else {
            return None;
        };
        Some(Key::new(kind, &self.namespace, self.name.clone()))
    }
}

impl From<&Key> for Id {
    fn from(key: &Key) -> Self {
        Self {
            resource: Resource::Planned(key.kind),
            namespace: key.namespace.clone(),
            name: key.name.clone(),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} {}",
            self.resource.name(),
            quote(&format!("{}/{}", self.namespace, self.name))
        )
    }
}

#[derive(Default)]
pub struct Dump {
    objects: BTreeMap<Id, Value>,
    /// Those of the objects that take part in a plan.
    pub(super) cluster: Cluster,
    held: BTreeSet<(Resource, Text)>,
    /// By namespace, label and value. Every Pod is also listed under the empty label.
    pods: FxHashMap<(Text, Text, Text), Vec<Value>>,
}

impl Dump {
    pub(super) fn get(&self, id: &Id) -> Option<&Value> {
        self.objects.get(id)
    }

    /// Sorted by namespace and name.
    pub(super) fn all(&self, resource: Resource) -> impl Iterator<Item = (&Id, &Value)> {
        let first = Id {
            resource,
            namespace: Text::default(),
            name: Text::default(),
        };
        self.objects
            .range(first..)
            .take_while(move |(id, _)| id.resource == resource)
    }

    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.all(Resource::Planned(kind))
            .filter_map(|(id, _)| self.cluster.get(&id.key()?))
    }

    /// A dump does not say what was asked for. A kind is taken to be complete in a namespace that has one of it.
    pub(super) fn holds(&self, kind: Kind, namespace: &Text) -> bool {
        self.held
            .contains(&(Resource::Planned(kind), namespace.clone()))
    }

    pub(super) fn holds_pods(&self) -> bool {
        !self.pods.is_empty()
    }

    /// The Pods that have all of a workload's `matchLabels`, by name, which is how the API server lists them.
    pub(super) fn pods_of<'a>(
        &'a self,
        namespace: &Text,
        workload: &'a Value,
    ) -> impl Iterator<Item = &'a Value> + use<'a> {
        let wanted = workload["spec"]["selector"]["matchLabels"].map();
        let labelled = |label: Text, value: Text| {
            self.pods
                .get(&(namespace.clone(), label, value))
                .map_or(&[][..], Vec::as_slice)
        };
        let fewest = wanted
            .iter()
            .map(|(label, value)| labelled(label.clone(), value.text()))
            .min_by_key(|it| it.len());
        let candidates = fewest.unwrap_or_else(|| labelled(Text::default(), Text::default()));
        candidates.iter().filter(|pod| {
            wanted
                .iter()
                .all(|(label, value)| pod["metadata"]["labels"][label.as_str()] == *value)
        })
    }
}

/// Of two objects with one name, the later counts.
impl FromIterator<Value> for Dump {
    fn from_iter<I: IntoIterator<Item = Value>>(objects: I) -> Self {
        let mut dump = Self::default();
        dump.objects.extend(
            objects
                .into_iter()
                .filter_map(|object| Some((Id::of(&object)?, object))),
        );
        for (id, object) in &dump.objects {
            dump.held.insert((id.resource, id.namespace.clone()));
            if id.resource == Resource::Planned(Kind::Pod) {
                let labels = object["metadata"]["labels"]
                    .map()
                    .iter()
                    .map(|(label, value)| (label.clone(), value.text()));
                for (label, value) in labels
                    .filter(|(label, _)| !label.is_empty())
                    .chain([Default::default()])
                {
                    dump.pods
                        .entry((id.namespace.clone(), label, value))
                        .or_default()
                        .push(object.clone());
                }
            } else if let Some(key) = id.key() {
                dump.cluster.put(Object::new(key, object.clone()));
            }
        }
        dump
    }
}
