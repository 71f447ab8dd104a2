//! The Certificates of Routes and DomainMappings, and what an Ingress needs from one.

use std::rc::Rc;

use super::context::{Context, Halt, Outcome};
use super::ingress::inherited_annotations;
use crate::api::conditions::{CERTIFICATE_PROVISIONED, Conditions};
use crate::api::keys::networking::{CERTIFICATE_CLASS, CERTIFICATE_TYPE, DISABLE_TLS};
use crate::api::networking::{
    Certificate, CertificateSpec, Http01Challenge, IngressPath, IngressRule, IngressSplit,
};
use crate::api::{Metadata, Owner, Planned, Resource};
use crate::cluster::Cluster;
use crate::go::strconv::parse_bool;
use crate::kube::{Key, Kind};
use crate::readiness::network::{awaiting_certificate, certificate_failed};
use crate::settings::{Releases, Settings};
use crate::value::{Map, Text};

/// In these releases, every public rule of an Ingress serves all its ACME challenges, whatever their hosts.
pub(super) const SHARES_CHALLENGES: Releases = Releases::before("1.21");

pub(super) struct Request<'a> {
    pub name: Text,
    /// The label that names the owner.
    pub owner_label: &'a str,
    pub certificate_type: &'a str,
    pub class: &'a str,
    pub hosts: Vec<Text>,
    pub domain: &'a Text,
}

/// A path on which the issuer is waiting for an ACME challenge.
#[derive(Clone, PartialEq)]
pub(super) struct Challenge {
    pub host: Text,
    pub path: IngressPath,
}

/// Mirrors `MakeCertificate`.
pub(super) fn certificate<S: Planned>(owner: &Resource<S>, request: Request) -> Certificate {
    let class = Map::new().with(CERTIFICATE_CLASS.key(), request.class);
    Certificate::new(
        Metadata {
            labels: Map::new()
                .with(request.owner_label, owner.name())
                .with(CERTIFICATE_TYPE, request.certificate_type),
            annotations: inherited_annotations(&owner.metadata, class),
            ..owner.child(request.name.clone())
        },
        CertificateSpec {
            dns_names: request.hosts,
            domain: Some(request.domain.clone()),
            secret_name: request.name,
        },
    )
}

/// For a Certificate that a whole namespace shares.
pub(super) fn namespace_as_owner(cluster: &Cluster, name: &Text) -> Owner {
    let key = Key::new(Kind::Namespace, name, name.clone());
    let uid = match cluster.get(&key) {
        Some(namespace) => namespace.uid().text(),
        None => cluster.new_uid(&key),
    };
    Owner::new(Kind::Namespace, name.clone(), uid)
}

/// Mirrors `ReconcileCertificate`.
pub(super) fn save(
    context: &mut Context,
    desired: &Certificate,
    conditions: &mut Conditions,
) -> Outcome<Rc<Certificate>> {
    let key = desired.key();
    context.has_child(&key, conditions, CERTIFICATE_PROVISIONED)?;
    if context.save_whole(desired.encode()).is_err() {
        let failure = certificate_failed("the cluster refuses the Certificate");
        conditions.mark(CERTIFICATE_PROVISIONED, failure);
        return Err(Halt);
    }
    context.get(&key).ok_or(Halt)
}

/// For a Certificate that is not ready.
pub(super) fn mark_waiting(certificate: &Certificate, conditions: &mut Conditions) {
    let message = format!("the {} is not ready", certificate.key());
    let waiting = awaiting_certificate(certificate, &message);
    conditions.mark(CERTIFICATE_PROVISIONED, waiting);
}

pub(super) fn wants_external_tls(owner: &Metadata, settings: &Settings) -> bool {
    let opts_out = DISABLE_TLS.get(&owner.annotations).and_then(parse_bool) == Some(true);
    settings.network.external_domain_tls && !opts_out
}

/// Sorted by URL.
pub(super) fn challenges(certificate: &Certificate) -> Vec<Challenge> {
    let mut pending: Vec<&Http01Challenge> = certificate.status.http01_challenges.iter().collect();
    pending.sort_by_key(|each| &each.url);
    pending.into_iter().filter_map(challenge).collect()
}

/// Puts the challenges before a rule's own paths, and the hosts that it lacks before its own. Mirrors
/// `MakeACMEIngressPaths`.
pub(super) fn add_all_challenges(rule: &mut IngressRule, challenges: &[Challenge]) {
    let mut other_hosts: Vec<Text> = challenges.iter().map(|it| it.host.clone()).collect();
    other_hosts.retain(|host| !rule.hosts.contains(host));
    rule.hosts.splice(..0, other_hosts);
    let paths = challenges.iter().map(|challenge| challenge.path.clone());
    rule.http.paths.splice(..0, paths);
}

fn challenge(pending: &Http01Challenge) -> Option<Challenge> {
    let (_, address) = pending.url.split_once("://")?;
    let (host, path) = address.split_at(address.find('/')?);
    Some(Challenge {
        host: host.into(),
        path: IngressPath {
            path: Some(path.into()),
            splits: vec![IngressSplit {
                percent: 100,
                service_name: pending.service_name.clone(),
                service_namespace: pending.service_namespace.clone(),
                service_port: pending.service_port.clone(),
                ..IngressSplit::default()
            }],
            ..IngressPath::default()
        },
    })
}
