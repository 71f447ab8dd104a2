//! The output of `kubectl get`, decoded and indexed.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::apps::v1::DeploymentSpec;
use k8s_openapi::api::core::v1::Container;
use rustc_hash::FxHashMap;

use super::fission::{FunctionSpec, labels::FUNCTION_NAME};
use super::gardener::ManagedResourceSpec;
use super::id::{DumpKind, Id};
use crate::api::autoscaling::PodAutoscalerSpec;
use crate::api::codec::{Decode, DecodeError, decode_field};
use crate::api::kubernetes::{Pod, UnreadPodSpec, Workload, WorkloadSpec};
use crate::api::networking::{CertificateSpec, IngressSpec};
use crate::api::serving::{
    ConfigurationSpec, DomainMappingSpec, RevisionSpec, RouteSpec, ServiceSpec,
};
use crate::api::{Metadata, Resource, Spec};
use crate::cluster::Cluster;
use crate::diagnostic::Diagnostic;
use crate::kube::{Key, Kind, Object};
use crate::value::{Text, Value};

/// The objects that decode to one type.
pub(super) struct Table<S: Spec>(BTreeMap<Id, Resource<S>>);

impl<S: Spec> Default for Table<S> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<S: Spec + Decode> Table<S> {
    pub(crate) fn get(&self, key: &Key) -> Option<&Resource<S>> {
        self.by_id(&key.into())
    }

    pub(crate) fn by_id(&self, id: &Id) -> Option<&Resource<S>> {
        self.0.get(id)
    }

    /// Sorted by kind, namespace and name.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Id, &Resource<S>)> {
        self.0.iter()
    }

    fn add(&mut self, id: &Id, object: &Value) -> Result<(), DecodeError> {
        let mut resource = Resource::<S>::decode(object)?;
        resource.metadata.namespace = id.namespace.clone();
        self.0.insert(id.clone(), resource);
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Dump {
    pub(super) services: Table<ServiceSpec>,
    pub(super) configurations: Table<ConfigurationSpec>,
    pub(super) revisions: Table<RevisionSpec>,
    pub(super) routes: Table<RouteSpec>,
    pub(super) mappings: Table<DomainMappingSpec>,
    pub(super) autoscalers: Table<PodAutoscalerSpec>,
    pub(super) ingresses: Table<IngressSpec>,
    pub(super) certificates: Table<CertificateSpec>,
    pub(super) workloads: Table<WorkloadSpec>,
    pub(super) managed_resources: Table<ManagedResourceSpec>,
    pub(super) functions: Table<FunctionSpec>,
    /// The containers of each Deployment that is labelled as a Function's.
    pub(super) function_containers: FxHashMap<Id, Vec<Container>>,
    /// The `resourceVersion` of each Secret and ConfigMap.
    pub(super) data_versions: FxHashMap<Id, Text>,
    /// Untyped copies of the `DumpKind::Planned` objects, except Pods, for following owner references.
    pub(super) cluster: Cluster,
    pods: Table<UnreadPodSpec>,
    /// By namespace, label and value. Every Pod is also listed under the empty label.
    pods_by_label: FxHashMap<(Text, Text, Text), Vec<Id>>,
    api_versions: FxHashMap<Id, Text>,
    /// The pairs of kind and namespace for which the dump has at least one object.
    kinds_present: BTreeSet<(DumpKind, Text)>,
}

impl Dump {
    /// If an object appears twice, the later copy wins. Fails with an error for each object that cannot be decoded.
    pub(crate) fn new(objects: impl IntoIterator<Item = Value>) -> Result<Self, Vec<Diagnostic>> {
        let mut by_id = BTreeMap::new();
        for object in objects {
            if let Some(id) = Id::of(&object) {
                by_id.insert(id, object);
            }
        }
        let mut dump = Self::default();
        let mut errors = Vec::new();
        for (id, object) in by_id {
            let api_version = object["apiVersion"].text();
            if let Err(error) = dump.decode(&id, &object) {
                errors.push(error.diagnostic(id.subject(api_version), &object));
                continue;
            }
            dump.kinds_present.insert((id.kind, id.namespace.clone()));
            match id.key() {
                Some(key) if key.kind == Kind::Pod => dump.index_pod(&id),
                Some(key) => _ = dump.cluster.put(Object::new(key, object)),
                None => {}
            }
            dump.api_versions.insert(id, api_version);
        }
        if errors.is_empty() {
            Ok(dump)
        } else {
            Err(errors)
        }
    }

    pub(super) fn api_version(&self, id: &Id) -> Text {
        self.api_versions.get(id).cloned().unwrap_or_default()
    }

    /// A dump does not say which kinds were requested. If it has one object of a kind in a namespace, it is assumed to
    /// have them all.
    pub(super) fn has_kind(&self, kind: Kind, namespace: &Text) -> bool {
        let entry = (DumpKind::Planned(kind), namespace.clone());
        self.kinds_present.contains(&entry)
    }

    pub(super) fn has_pods(&self) -> bool {
        !self.pods_by_label.is_empty()
    }

    /// The key of an object's controller, if the dump has that too.
    pub(super) fn controller_of(&self, key: &Key) -> Option<&Key> {
        let owner = self.cluster.controller_of(self.cluster.get(key)?)?;
        Some(&owner.key)
    }

    /// The keys of what an object owns, of one kind.
    pub(super) fn owned_by(&self, owner: &Key, kind: Kind) -> Vec<&Key> {
        let Some(owner) = self.cluster.get(owner) else {
            return Vec::new();
        };
        let keys = self.cluster.owned_by(owner).map(|child| &child.key);
        keys.filter(|key| key.kind == kind).collect()
    }

    /// The Pods that have all of a workload's `matchLabels`, sorted by name, as the API server lists them.
    pub(super) fn pods_of(&self, workload: &Workload) -> Vec<&Pod> {
        let namespace = &workload.metadata.namespace;
        let wanted = || workload.spec.selector.match_labels.iter().flatten();
        let candidates = wanted()
            .map(|(label, value)| self.labelled_pods(namespace, label, value))
            .min_by_key(|ids| ids.len())
            .unwrap_or_else(|| self.labelled_pods(namespace, "", ""));
        let has_all = |pod: &&Pod| {
            wanted().all(|(label, value)| pod.metadata.labels[label].as_str() == Some(value))
        };
        let pods = candidates.iter().filter_map(|id| self.pods.by_id(id));
        pods.filter(has_all).collect()
    }

    fn labelled_pods(&self, namespace: &Text, label: &str, value: &str) -> &[Id] {
        let entry = (namespace.clone(), label.into(), value.into());
        self.pods_by_label.get(&entry).map_or(&[], Vec::as_slice)
    }

    fn decode(&mut self, id: &Id, object: &Value) -> Result<(), DecodeError> {
        let kind = match id.kind {
            DumpKind::ManagedResource => return self.managed_resources.add(id, object),
            DumpKind::Function => return self.functions.add(id, object),
            DumpKind::StatefulSet | DumpKind::DaemonSet => return self.workloads.add(id, object),
            DumpKind::Planned(kind) => kind,
        };
        match kind {
            Kind::KnativeService => self.services.add(id, object),
            Kind::Configuration => self.configurations.add(id, object),
            Kind::Revision => self.revisions.add(id, object),
            Kind::Route => self.routes.add(id, object),
            Kind::DomainMapping => self.mappings.add(id, object),
            Kind::PodAutoscaler => self.autoscalers.add(id, object),
            Kind::Ingress => self.ingresses.add(id, object),
            Kind::Certificate => self.certificates.add(id, object),
            Kind::Pod => self.pods.add(id, object),
            Kind::Deployment => self.decode_deployment(id, object),
            Kind::Secret | Kind::ConfigMap => {
                let metadata: Metadata = decode_field(object, "metadata")?;
                let version = metadata.resource_version;
                self.data_versions.insert(id.clone(), version);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn decode_deployment(&mut self, id: &Id, object: &Value) -> Result<(), DecodeError> {
        self.workloads.add(id, object)?;
        let deployment = self.workloads.by_id(id);
        if deployment.is_some_and(|it| it.metadata.labels.contains(FUNCTION_NAME)) {
            let spec: DeploymentSpec = decode_field(object, "spec")?;
            let pod = spec.template.spec.unwrap_or_default();
            self.function_containers.insert(id.clone(), pod.containers);
        }
        Ok(())
    }

    fn index_pod(&mut self, id: &Id) {
        let Some(pod) = self.pods.by_id(id) else {
            return;
        };
        let mut list_under = |label: Text, value: Text| {
            let entry = (id.namespace.clone(), label, value);
            let ids = self.pods_by_label.entry(entry).or_default();
            ids.push(id.clone());
        };
        list_under(Text::default(), Text::default());
        for (label, value) in pod.metadata.labels.iter() {
            if !label.is_empty() {
                list_under(label.clone(), value.text());
            }
        }
    }
}
