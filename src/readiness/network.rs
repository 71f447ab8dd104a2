//! What the Ingress and the Certificates of a Route or a DomainMapping say about it.

use crate::api::conditions::{Condition, READY};
use crate::api::networking::{Certificate, Ingress};

pub(crate) const INGRESS_NOT_CONFIGURED: &str = "IngressNotConfigured";

pub(crate) const TLS_NOT_ENABLED: Condition = Condition::met("TLSNotEnabled", "");
/// While plain HTTP is allowed, a Certificate that is not ready does not hold anything up.
pub(crate) const HTTP_DOWNGRADE: Condition = Condition::met("HTTPDowngrade", "");

/// The owner's `IngressReady`. None while the Ingress has not reported on its current spec.
///
/// Mirrors `PropagateIngressStatus`.
pub(crate) fn ingress_ready(ingress: &Ingress) -> Option<Condition<'_>> {
    if ingress.is_observed() {
        ingress.status.conditions.find(READY)
    } else {
        None
    }
}

/// The owner's `CertificateProvisioned`, for a Certificate that is not ready.
pub(crate) fn awaiting_certificate<'a>(
    certificate: &Certificate,
    message: &'a str,
) -> Condition<'a> {
    if certificate.ready().is_false() {
        certificate_failed(message)
    } else {
        Condition::unknown("CertificateNotReady", message)
    }
}

pub(crate) fn certificate_failed(message: &str) -> Condition<'_> {
    Condition::failed("CertificateProvisionFailed", message)
}
