//! A Service sums up its Configuration and its Route.

use super::{OUT_OF_DATE, Verdicts, begin, child, unseen};
use crate::api::conditions::{CONFIGURATIONS_READY, Condition, ROUTES_READY};
use crate::kube::{Kind, Object};
use crate::status::dump::Dump;
use crate::status::verdict::{State, Verdict};

/// What lies below a Service, for a dump that has nothing but Services.
const BELOW: [Kind; 5] = [
    Kind::Revision,
    Kind::Deployment,
    Kind::PodAutoscaler,
    Kind::Ingress,
    Kind::Pod,
];

pub(super) fn judge(dump: &Dump, service: &Object, verdicts: &Verdicts) -> Verdict {
    let (mut verdict, mut status) = begin(dump, service, &[CONFIGURATIONS_READY, ROUTES_READY]);
    if !service.is_observed() {
        for name in [CONFIGURATIONS_READY, ROUTES_READY] {
            status.mark(name, Condition::unknown(OUT_OF_DATE, &unseen(service)));
        }
        verdict.adopt(status.into_value());
        verdict.is_outdated = true;
        return verdict;
    }

    let mut parts = Vec::new();
    for (kind, name) in [
        (Kind::Configuration, CONFIGURATIONS_READY),
        (Kind::Route, ROUTES_READY),
    ] {
        // Knative makes no Route while the Configuration is somebody else's.
        if parts.is_empty() && status.condition(CONFIGURATIONS_READY).is_false() {
            break;
        }
        let own = child(
            dump,
            service,
            &service.key.namesake(kind),
            name,
            &mut verdict,
            &mut status,
        );
        if let Some(part) = own.and_then(|own| verdicts.get(&(&own.key).into())) {
            status.mark(name, part.ready());
            parts.push(part);
        }
    }
    if !verdict.lacks.is_empty() {
        BELOW
            .into_iter()
            .filter(|kind| !dump.holds(*kind, service.namespace()))
            .for_each(|kind| _ = verdict.lack(kind));
    }
    let is_whole = parts.len() == 2;
    let has_merged_targets =
        is_whole && status.condition(ROUTES_READY).is_true() && has_merged_targets(dump, service);
    if has_merged_targets {
        let message = "two targets without a tag go to the same Revision, so Knative never calls the Service ready";
        status.mark(
            ROUTES_READY,
            Condition::unknown("TrafficNotMigrated", message),
        );
        verdict
            .details
            .push("merge the two, or give one a `tag`".into());
    }
    verdict.adopt(status.into_value());
    if is_whole && !has_merged_targets {
        verdict.is_cause = false;
        verdict.state = parts
            .iter()
            .map(|part| part.state)
            .fold(State::Landed, State::min);
    }
    verdict
}

/// `checkRoutesNotReady` wants the Route's status to list as many targets as its spec, but the Route merges twins.
fn has_merged_targets(dump: &Dump, service: &Object) -> bool {
    dump.cluster
        .get(&service.key.namesake(Kind::Route))
        .is_some_and(|route| {
            (1..route.spec()["traffic"].items().len())
                .contains(&route.status()["traffic"].items().len())
        })
}
