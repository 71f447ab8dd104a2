//! Whether the Ingress and the Certificates of a Route or a DomainMapping work.

use super::common::{mark_absent, stored_failure};
use crate::api::conditions::{CERTIFICATE_PROVISIONED, Condition, INGRESS_READY, NOT_OWNED};
use crate::api::keys::networking::CERTIFICATE_TYPE;
use crate::api::networking::{Certificate, Ingress, certificate_type};
use crate::api::{Metadata, Planned, Resource, names};
use crate::kube::{Key, Kind};
use crate::readiness::network::{INGRESS_NOT_CONFIGURED, awaiting_certificate, ingress_ready};
use crate::readiness::words::because;
use crate::status::dump::Dump;
use crate::status::verdict::Verdict;

pub(super) fn ingress_key(owner: &Metadata) -> Key {
    owner.sibling(Kind::Ingress, names::child(&owner.name, ""))
}

/// Sets `IngressReady`. Returns the Ingress, unless it is missing or a placeholder Service has another owner.
pub(super) fn observe_ingress<'a, S: Planned>(
    dump: &'a Dump,
    owner: &Resource<S>,
    verdict: &mut Verdict,
) -> Option<&'a Ingress> {
    // If the dump has no Kubernetes Services, only the owner's status shows that a placeholder's name is taken.
    if !dump.has_kind(Kind::Service, &owner.metadata.namespace)
        && let Some(stored) = stored_failure(owner, INGRESS_READY)
        && stored.reason == NOT_OWNED
    {
        verdict.mark(INGRESS_READY, stored);
        return None;
    }
    let key = ingress_key(&owner.metadata);
    let Some(ingress) = dump.ingresses.get(&key) else {
        mark_absent(dump, &key, INGRESS_READY, verdict);
        return None;
    };
    let ready = ingress_ready(ingress).unwrap_or(Condition::UNKNOWN);
    let reason = match ready.reason {
        "" => INGRESS_NOT_CONFIGURED,
        reason => reason,
    };
    if ready.is_true() {
        verdict.mark(INGRESS_READY, Condition::TRUE);
    } else if ready.is_false() {
        let message = because(format!("the {key} has failed"), ready.message);
        verdict.mark(INGRESS_READY, Condition::failed(reason, &message));
    } else {
        let message = because(format!("the {key} is not ready"), ready.message);
        verdict.mark(INGRESS_READY, Condition::unknown(reason, &message));
    }
    Some(ingress)
}

/// Marks `CertificateProvisioned`. `url` is the one in the owner's status.
pub(super) fn observe_certificates<S: Planned>(
    dump: &Dump,
    owner: &Resource<S>,
    url: Option<&str>,
    verdict: &mut Verdict,
) {
    let keys = dump.owned_by(&owner.key(), Kind::Certificate);
    // If the dump has no Certificate of this owner, use the stored condition: the owner may still be waiting for one,
    // such as its namespace's wildcard.
    let stored = owner.status.conditions.get(CERTIFICATE_PROVISIONED);
    if keys.is_empty() && owner.is_observed() && !stored.is_true() && !stored.reason.is_empty() {
        verdict.mark(CERTIFICATE_PROVISIONED, stored);
        return;
    }
    verdict.mark(CERTIFICATE_PROVISIONED, Condition::TRUE);
    let serves_http = url.is_some_and(|url| url.starts_with("http://"));
    for certificate in keys.iter().filter_map(|key| dump.certificates.get(key)) {
        if !certificate.ready().is_true() {
            await_certificate(certificate, serves_http, verdict);
        }
    }
}

fn await_certificate(certificate: &Certificate, serves_http: bool, verdict: &mut Verdict) {
    let what = format!("the {} is not ready", certificate.key());
    let message = because(what, certificate.ready().message);
    let is_external =
        certificate.metadata.label(CERTIFICATE_TYPE) != certificate_type::CLUSTER_LOCAL;
    if is_external && serves_http {
        let detail = format!("it serves plain HTTP, as {message}");
        verdict.details.push(detail);
        return;
    }
    let waiting = awaiting_certificate(certificate, &message);
    let has_failed = verdict.conditions.get(CERTIFICATE_PROVISIONED).is_false();
    if waiting.is_false() || !has_failed {
        verdict.mark(CERTIFICATE_PROVISIONED, waiting);
    }
}
