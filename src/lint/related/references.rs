//! The objects that a manifest names.

use super::deliveries::{Destination, destinations};
use super::{RelatedObjects, delivers_events};
use crate::api::revision;
use crate::kube::{Key, Kind, Manifest, Object};
use crate::lint::written::revision_in;
use crate::value::{Field, Text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::lint) enum Purpose {
    /// A pod cannot start without it.
    Pod,
    /// A pod of an older Revision, which `traffic` pins, cannot start without it.
    PinnedPod,
    PullSecret,
    TlsSecret,
    /// A Route or a DomainMapping sends requests to it.
    Requests,
    Events,
    /// It is the `subject` of a SinkBinding.
    Binding,
}

pub(in crate::lint) struct Reference<'a> {
    pub manifest: &'a Manifest,
    pub target: Key,
    /// Where the name is written.
    pub field: Field<'a>,
    pub purpose: Purpose,
    /// The keys of a ConfigMap or a Secret that are read by name.
    pub keys: Vec<Field<'a>>,
    /// The same, for those that a `subPath` mounts as one file.
    pub mounted_keys: Vec<Field<'a>>,
    pub is_optional: bool,
    /// The target may be a host outside the cluster.
    pub may_be_external: bool,
}

pub(in crate::lint) fn references_of<'a>(
    manifest: &'a Manifest,
    related: &RelatedObjects,
) -> Vec<Reference<'a>> {
    let mut found = Found {
        manifest,
        references: Vec::new(),
    };
    let root = Field::root(&manifest.body);
    let spec = root.at("spec");
    match manifest.kind() {
        Some(Kind::DomainMapping) => {
            found.add_object(spec.at("ref"), Purpose::Requests);
            found.add(
                Kind::Secret,
                spec.at("tls").at("secretName"),
                Purpose::TlsSecret,
            );
        }
        Some(Kind::Route) => {
            for name in spec.at("traffic").at_each("configurationName") {
                found.add(Kind::Configuration, name, Purpose::Requests);
            }
        }
        Some(Kind::ServiceAccount) => found.add_pull_secrets(root),
        Some(kind) if kind.is_serving() && related.knows_any_data() => {
            if let Some(revision) = revision_in(kind, root) {
                found.add_of_pod(revision.at("spec"));
            }
        }
        None if delivers_events(manifest) => {
            found.add_destinations(&related.planned.settings.cluster_domain);
        }
        _ => {}
    }
    found.references
}

/// What the pods of an older Revision in `parent`'s traffic need. Empty for the latest Revision, whose template is
/// checked directly.
pub(in crate::lint) fn references_of_pinned<'a>(
    parent: &'a Manifest,
    revision: &'a Object,
    related: &RelatedObjects,
) -> Vec<Reference<'a>> {
    let planned = related.planned;
    let owner = revision.controller_key();
    let is_older = owner
        .and_then(|owner| planned.after.get(&owner))
        .is_some_and(|configuration| {
            configuration.status()["latestCreatedRevisionName"].str() != revision.name()
        });
    if !is_older || !related.knows_any_data() {
        return Vec::new();
    }
    let mut found = Found {
        manifest: parent,
        references: Vec::new(),
    };
    found.add_of_pod(Field::root(revision).at("spec"));
    let mut references = found.references;
    references.retain(|reference| reference.purpose == Purpose::Pod);
    for reference in &mut references {
        reference.purpose = Purpose::PinnedPod;
    }
    references
}

/// The `subPath` of each mount of the ConfigMap or Secret volume `source`. Empty if `items` chooses the file names.
fn sub_paths<'a>(spec: Field<'a>, source: Field<'a>) -> Vec<Field<'a>> {
    let mut paths = Vec::new();
    if source["items"].exists() {
        return paths;
    }
    for volume in spec["volumes"].items() {
        if volume["configMap"] != *source && volume["secret"] != *source {
            continue;
        }
        let running = spec.at("containers").each();
        let containers = running.chain(spec.at("initContainers").each());
        for mount in containers.flat_map(|container| container.at("volumeMounts").each()) {
            if mount["name"] == volume["name"] {
                paths.extend(mount.get("subPath"));
            }
        }
    }
    paths
}

struct Found<'a> {
    manifest: &'a Manifest,
    references: Vec<Reference<'a>>,
}

impl<'a> Found<'a> {
    fn add_of_pod(&mut self, spec: Field<'a>) {
        for used in revision::references(spec) {
            if let Some(reference) = self.add(used.kind, used.name, Purpose::Pod) {
                reference.is_optional = used.is_optional;
                reference.keys.extend(used.source.get("key"));
                reference
                    .keys
                    .extend(used.source.at("items").at_each("key"));
                if !used.is_variable {
                    reference.mounted_keys = sub_paths(spec, used.source);
                }
            }
        }
        self.add(
            Kind::ServiceAccount,
            spec.at("serviceAccountName"),
            Purpose::Pod,
        );
        self.add_pull_secrets(spec);
        for volume in spec.at("volumes").each() {
            let claim = volume.at("persistentVolumeClaim").at("claimName");
            self.add(Kind::PersistentVolumeClaim, claim, Purpose::Pod);
            let secret = volume.at("csi").at("nodePublishSecretRef").at("name");
            self.add(Kind::Secret, secret, Purpose::Pod);
        }
    }

    fn add_pull_secrets(&mut self, holder: Field<'a>) {
        for name in holder.at("imagePullSecrets").at_each("name") {
            self.add(Kind::Secret, name, Purpose::PullSecret);
        }
    }

    fn add_destinations(&mut self, cluster_domain: &str) {
        for destination in destinations(self.manifest, cluster_domain) {
            match destination {
                Destination::Reference(object) => self.add_object(object, Purpose::Events),
                Destination::Subject(object) => self.add_object(object, Purpose::Binding),
                Destination::BareHost(..) => {}
                Destination::Uri(uri) => {
                    if let Some(reference) = self.add(Kind::Service, uri.field, Purpose::Events) {
                        reference.target = Key::new(Kind::Service, &uri.namespace.into(), uri.name);
                        reference.may_be_external = uri.is_short;
                    }
                }
            }
        }
    }

    /// `object` has an `apiVersion`, a `kind`, a `name`, and perhaps a `namespace`.
    fn add_object(&mut self, object: Field<'a>, purpose: Purpose) {
        let Some(kind) = Kind::find(object["apiVersion"].str(), object["kind"].str()) else {
            return;
        };
        let is_addressed = (kind.is_serving() && kind != Kind::Revision) || kind == Kind::Service;
        if is_addressed
            && object["apiVersion"].str() == kind.api_version()
            && let Some(reference) = self.add(kind, object.at("name"), purpose)
            && !object["namespace"].str().is_empty()
        {
            reference.target.namespace = object["namespace"].text();
        }
    }

    /// None if no name is written.
    fn add(&mut self, kind: Kind, name: Field<'a>, purpose: Purpose) -> Option<&mut Reference<'a>> {
        if name.str().is_empty() {
            return None;
        }
        self.references.push(Reference {
            manifest: self.manifest,
            target: Key::new(kind, &self.manifest.namespace, Text::from(name.str())),
            field: name,
            purpose,
            keys: Vec::new(),
            mounted_keys: Vec::new(),
            is_optional: false,
            may_be_external: false,
        });
        self.references.last_mut()
    }
}

impl Reference<'_> {
    /// The consequence if the target is missing. Completes "and …" or "so …".
    pub(crate) fn effect(&self) -> String {
        match self.purpose {
            Purpose::Pod if self.is_optional => "the pods start without it".into(),
            Purpose::Pod => "new pods cannot start without it".into(),
            Purpose::PinnedPod => "this Revision cannot start a pod without it".into(),
            Purpose::PullSecret => "a private image cannot be pulled".into(),
            Purpose::TlsSecret => "the host has no certificate".into(),
            Purpose::Requests => format!("{} does not become ready", self.referrer()),
            Purpose::Events => format!("{} cannot deliver its events", self.referrer()),
            Purpose::Binding => format!("{} injects its sink into no pod", self.referrer()),
        }
    }

    fn referrer(&self) -> String {
        self.manifest.title()
    }
}
