//! The verdict on a Service combines those on its Configuration and its Route.

use super::common::{Verdicts, begin, generation_not_observed, has_child};
use crate::api::conditions::{CONFIGURATIONS_READY, Condition, ROUTES_READY};
use crate::api::serving::Service;
use crate::kube::Kind;
use crate::readiness::service::{OUT_OF_DATE, TRAFFIC_NOT_MIGRATED, has_merged_targets};
use crate::status::dump::Dump;
use crate::status::id::Id;
use crate::status::verdict::{State, Verdict};

/// The kinds below a Configuration and a Route. If the dump has only Services, the warning asks for these too.
const BELOW: [Kind; 5] = [
    Kind::Revision,
    Kind::Deployment,
    Kind::PodAutoscaler,
    Kind::Ingress,
    Kind::Pod,
];

pub(super) fn evaluate(dump: &Dump, service: &Service, verdicts: &Verdicts) -> Verdict {
    let mut verdict = begin(dump, service, &[CONFIGURATIONS_READY, ROUTES_READY]);
    if !service.is_observed() {
        let message = generation_not_observed(service);
        for name in [CONFIGURATIONS_READY, ROUTES_READY] {
            verdict.mark(name, Condition::unknown(OUT_OF_DATE, &message));
        }
        verdict.is_outdated = true;
        verdict.conclude_from_ready();
        return verdict;
    }

    let worst_part = observe_parts(dump, service, verdicts, &mut verdict);
    if !verdict.missing_kinds.is_empty() {
        verdict.note_if_missing(dump, &BELOW);
    }
    let Some(worst_part) = worst_part else {
        verdict.conclude_from_ready();
        return verdict;
    };
    let route = dump.routes.get(&service.metadata.with_kind(Kind::Route));
    if verdict.conditions.get(ROUTES_READY).is_true() && route.is_some_and(has_merged_targets) {
        let message = "two targets without a tag go to the same Revision, so Knative never calls the Service ready";
        let stuck = Condition::unknown(TRAFFIC_NOT_MIGRATED, message);
        verdict.mark(ROUTES_READY, stuck);
        let remedy = "merge the two, or give one a `tag`";
        verdict.details.push(remedy.into());
        verdict.conclude_from_ready();
    } else {
        verdict.conclude_from_ready();
        verdict.state = worst_part;
        verdict.is_root_cause = false;
    }
    verdict
}

/// The worse of the states of the Configuration and the Route, if the Service has both.
fn observe_parts(
    dump: &Dump,
    service: &Service,
    verdicts: &Verdicts,
    verdict: &mut Verdict,
) -> Option<State> {
    let observe = |kind: Kind, condition: &'static str, verdict: &mut Verdict| {
        let key = service.metadata.with_kind(kind);
        if !has_child(dump, &service.key(), &key, condition, verdict) {
            return None;
        }
        let part = verdicts.get(&Id::from(&key))?;
        verdict.mark(condition, part.ready());
        Some(part.state)
    };
    let configuration = observe(Kind::Configuration, CONFIGURATIONS_READY, verdict);
    // Knative creates no Route while the Configuration has another owner.
    if configuration.is_none() && verdict.conditions.get(CONFIGURATIONS_READY).is_false() {
        return None;
    }
    let route = observe(Kind::Route, ROUTES_READY, verdict);
    Some(configuration?.min(route?))
}
