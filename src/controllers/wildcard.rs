//! A namespace that `namespace-wildcard-cert-selector` picks gets a Certificate for each wildcard domain, which its
//! Routes then share. Mirrors `reconciler/nscert`.
//!
//! These depend only on the namespace and the settings, so they are ready before any Route looks for them.

use super::certificate::namespace_as_owner;
use super::world::World;
use crate::admission;
use crate::api::codec::Encode;
use crate::api::conditions::{Condition, READY};
use crate::api::keys::networking::{CERTIFICATE_CLASS, WILDCARD_DOMAIN};
use crate::api::networking::{Certificate, CertificateSpec};
use crate::api::{Metadata, Owner};
use crate::cluster::{Cluster, Index};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::label_selector::NAMESPACE_NAME;
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;
use crate::value::{Map, Text};

/// Returns a note if the namespace's labels had to be assumed.
pub(crate) fn reconcile(cluster: &mut Cluster, name: &Text, world: &World) -> Option<Diagnostic> {
    let settings = world.settings;
    let keys = cluster.keys(Index::Wildcard, name, name);
    let existing: Vec<Object> = keys
        .iter()
        .filter_map(|key| cluster.get(key))
        .cloned()
        .collect();
    // If the ConfigMap is not in the input, trust the Certificates in the dump rather than the default settings.
    let is_known = |map| world.assume_absent_exist || settings.config_maps.get(map).is_some();

    let Some(selector) = &settings.network.wildcard_namespaces else {
        if is_known("config-network") {
            delete_all_but(cluster, &existing, &[]);
        }
        return None;
    };
    if selector.why_invalid().is_some() {
        return None;
    }
    let namespace = cluster
        .get(&Key::new(Kind::Namespace, name, name.clone()))
        .cloned();
    let labels = namespace.as_ref().map(|it| it.labels().clone());
    let mut is_selected = selector.matches(&labels.unwrap_or_default().with(NAMESPACE_NAME, name));
    let mut note = None;
    if namespace.is_none() && !selector.looks_only_at(NAMESPACE_NAME) {
        if !world.assume_absent_exist && existing.iter().any(Object::belongs_to_namespace) {
            is_selected = true;
        } else {
            note = Some(assumed_labels());
        }
    }
    if !is_selected {
        delete_all_but(cluster, &existing, &[]);
        return note;
    }

    let annotations = namespace
        .map(|it| it.annotations().clone())
        .unwrap_or_default();
    let class = CERTIFICATE_CLASS.non_empty(&annotations);
    let class = class.unwrap_or(&settings.network.certificate_class);
    for domain in &settings.domains.wildcards {
        let Some(host) = settings.network.wildcard_host(name, domain) else {
            return note;
        };
        let desired = certificate(namespace_as_owner(cluster, name), host, domain, class);
        save(cluster, desired, &existing, settings);
    }
    if is_known("config-domain") {
        delete_all_but(cluster, &existing, &settings.domains.wildcards);
    }
    note
}

/// Mirrors `MakeWildcardCertificate`.
fn certificate(namespace: Owner, host: Text, domain: &Text, class: &str) -> Certificate {
    let name = Text::from(host.trim_start_matches("*."));
    Certificate::new(
        Metadata {
            name: name.clone(),
            namespace: namespace.name.clone(),
            labels: Map::new().with(WILDCARD_DOMAIN, domain),
            annotations: Map::new().with(CERTIFICATE_CLASS.key(), class),
            controller: Some(namespace),
            ..Metadata::default()
        },
        CertificateSpec {
            dns_names: vec![host],
            domain: None,
            secret_name: name,
        },
    )
}

/// Mirrors `reconcileWildcardCert`. Where the cluster refuses the Certificate, each Route gets one of its own.
fn save(cluster: &mut Cluster, mut desired: Certificate, existing: &[Object], settings: &Settings) {
    let mut object = desired.encode();
    let host = &object.spec()["dnsNames"].items()[0];
    if existing
        .iter()
        .any(|it| it.spec()["dnsNames"].items().contains(host))
    {
        return;
    }
    let domain = desired.metadata.label(WILDCARD_DOMAIN);
    let is_for_domain =
        |it: &&Object| it.belongs_to_namespace() && it.labels()[WILDCARD_DOMAIN].str() == domain;
    let old = existing.iter().find(is_for_domain);
    match old {
        // It keeps its name, though that was made from the earlier host.
        Some(old) => {
            let spec = object.spec().clone();
            object = old.clone();
            object.set("spec", spec);
        }
        None if cluster.get(&object.key).is_some() => return,
        None => {}
    }
    if admission::admit_child(&mut object, old, None, settings).has_errors() {
        return;
    }
    let generation = old.map_or(0, Object::generation).saturating_add(1);
    object.set_metadata("generation", generation);
    desired.status.observed_generation = Some(generation);
    desired.status.conditions.set(READY, Condition::TRUE);
    object.set("status", desired.status.encode());
    cluster.put(object);
}

/// Mirrors `deleteNamespaceCerts`.
fn delete_all_but(cluster: &mut Cluster, existing: &[Object], domains: &[Text]) {
    for certificate in existing {
        let domain = certificate.labels()[WILDCARD_DOMAIN].text();
        if certificate.belongs_to_namespace() && !domains.contains(&domain) {
            cluster.delete(&certificate.key);
        }
    }
}

fn assumed_labels() -> Diagnostic {
    let message = "a namespace without a Namespace manifest is assumed to have none of the labels in `namespace-wildcard-cert-selector`";
    Diagnostic::note(Code::AssumedSettings, message)
        .help("add the Namespace to the manifests, or to the dump")
}
