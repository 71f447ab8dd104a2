//! The Certificates of Routes and DomainMappings, and what an Ingress needs from one.

use super::context::{Context, Outcome};
use super::ingress::inherited_annotations;
use crate::api::conditions::{CERTIFICATE_PROVISIONED, Condition, Status, Truth};
use crate::api::keys::networking::{CERTIFICATE_CLASS, CERTIFICATE_TYPE, DISABLE_TLS};
use crate::kube::{Kind, Object, go};
use crate::settings::Settings;
use crate::value::{Map, Text, Value, object};

pub(super) const EXTERNAL: &str = "external-domain";
pub(super) const CLUSTER_LOCAL: &str = "cluster-local-domain";
pub(super) const TLS_NOT_ENABLED: Condition = Condition {
    truth: Truth::True,
    reason: "TLSNotEnabled",
    message: "",
};
/// While plain HTTP is allowed, a Certificate that is not ready does not hold anything up.
pub(super) const HTTP_DOWNGRADE: Condition = Condition {
    truth: Truth::True,
    reason: "HTTPDowngrade",
    message: "",
};

pub(super) struct Request<'a> {
    pub name: Text,
    /// The label that names the owner.
    pub owner_label: &'a str,
    pub purpose: &'a str,
    pub class: &'a str,
    pub hosts: Vec<Text>,
    pub domain: &'a str,
}

/// Mirrors `MakeCertificate` and `ReconcileCertificate`.
pub(super) fn save(
    context: &mut Context,
    owner: &Object,
    request: Request,
    status: &mut Status,
) -> Outcome<Object> {
    let desired = owner.child(
        Kind::Certificate,
        request.name.clone(),
        Map::new()
            .with(request.owner_label, owner.name())
            .with(CERTIFICATE_TYPE, request.purpose),
        inherited_annotations(
            owner,
            Map::new().with(CERTIFICATE_CLASS.key(), request.class),
        ),
        object! { dnsNames: request.hosts, domain: request.domain, secretName: request.name },
    );
    let existing = context.owned(&desired.key, owner, status, CERTIFICATE_PROVISIONED)?;
    context.save_whole(existing, desired).inspect_err(|_| {
        status.mark(
            CERTIFICATE_PROVISIONED,
            Condition::failed(
                "CertificateProvisionFailed",
                "the cluster refuses the Certificate",
            ),
        );
    })
}

/// For a Certificate that is not ready.
pub(super) fn mark_waiting(certificate: &Object, status: &mut Status) {
    let message = format!("the {} is not ready", certificate.key);
    let waiting = match Condition::ready(certificate).truth {
        Truth::False => Condition::failed("CertificateProvisionFailed", &message),
        _ => Condition::unknown("CertificateNotReady", &message),
    };
    status.mark(CERTIFICATE_PROVISIONED, waiting);
}

pub(super) fn wants_external_tls(owner: &Object, settings: &Settings) -> bool {
    settings.network.external_domain_tls
        && DISABLE_TLS
            .get(owner.annotations())
            .and_then(go::parse_bool)
            != Some(true)
}

/// An entry of an Ingress's `tls`.
pub(super) fn tls_entry(hosts: impl Into<Value>, secret: &Value, namespace: &Text) -> Value {
    object! { hosts: hosts.into(), secretName: crate::value::omit_empty(secret), secretNamespace: namespace }
}

/// The paths on which the issuer is waiting for an ACME challenge, each with its host. Sorted by URL.
pub(super) fn challenge_paths(certificate: &Object) -> Vec<(Text, Value)> {
    let mut challenges: Vec<&Value> = certificate.status()["http01Challenges"]
        .items()
        .iter()
        .collect();
    challenges.sort_by_key(|challenge| challenge["url"].str());
    let path = |challenge: &Value| {
        let address = challenge["url"].str().split_once("://")?.1;
        let (host, path) = address.split_at(address.find('/')?);
        let split = object! { percent: 100, serviceName: &challenge["serviceName"], serviceNamespace: &challenge["serviceNamespace"], servicePort: &challenge["servicePort"] };
        Some((host.into(), object! { path: path, splits: [split] }))
    };
    challenges.into_iter().filter_map(path).collect()
}
