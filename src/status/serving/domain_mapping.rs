//! The verdict on a DomainMapping.

use super::common::{begin, generation_not_observed, stored_failure};
use super::network::{observe_certificates, observe_ingress};
use crate::api::conditions::{
    CERTIFICATE_PROVISIONED, Condition, DOMAIN_CLAIMED, INGRESS_READY, REFERENCE_RESOLVED,
};
use crate::api::serving::DomainMapping;
use crate::readiness::service::OUT_OF_DATE;
use crate::status::dump::Dump;
use crate::status::verdict::{State, Verdict};

pub(super) fn evaluate(dump: &Dump, mapping: &DomainMapping) -> Verdict {
    let mut verdict = begin(dump, mapping, &[INGRESS_READY, CERTIFICATE_PROVISIONED]);
    // A ClusterDomainClaim is cluster-scoped and a target may be of any kind, so the dump may lack both. Trust the
    // stored conditions for them.
    for name in [DOMAIN_CLAIMED, REFERENCE_RESOLVED] {
        let condition = stored_failure(mapping, name).unwrap_or(Condition::TRUE);
        verdict.mark(name, condition);
    }
    let url = mapping.status.url.as_deref();
    if !mapping.is_observed() {
        let message = generation_not_observed(mapping);
        verdict.mark(INGRESS_READY, Condition::unknown(OUT_OF_DATE, &message));
    } else if !verdict.ready().is_false() {
        observe_certificates(dump, mapping, url, &mut verdict);
        observe_ingress(dump, mapping, &mut verdict);
    }
    verdict.conclude_from_ready();

    // A Service has no address until its first Revision is ready, so keep waiting. If it fails, its own verdict says
    // so.
    let awaits_target = has_knative_target(dump, mapping)
        && verdict.conditions.get(REFERENCE_RESOLVED).is_false()
        && !verdict.conditions.get(DOMAIN_CLAIMED).is_false();
    if awaits_target {
        verdict.state = State::Pending;
    } else if verdict.state == State::Landed {
        verdict.summary = url.unwrap_or_default().into();
    }
    verdict
}

fn has_knative_target(dump: &Dump, mapping: &DomainMapping) -> bool {
    let target = &mapping.spec.target;
    let Some(kind) = target.known_kind() else {
        return false;
    };
    let key = mapping.metadata.sibling(kind, target.name.clone());
    kind.is_serving() && dump.cluster.get(&key).is_some()
}
