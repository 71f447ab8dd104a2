//! A Route has landed when each target has a ready Revision, and its Ingress sends the traffic there.

use super::ingress::{self, NOT_CONFIGURED};
use super::{Verdicts, begin, configuration, mark_absent, mark_not_owned, stored_failure, unseen};
use crate::api::conditions::{
    ALL_TRAFFIC_ASSIGNED, CERTIFICATE_PROVISIONED, Condition, INGRESS_READY, ROLLOUT_IN_PROGRESS,
    Status,
};
use crate::api::keys;
use crate::kube::duration::Duration;
use crate::kube::{Key, Kind, Object};
use crate::status::dump::Dump;
use crate::status::verdict::{State, Verdict};
use crate::value::Value;

const REVISION_MISSING: &str = "RevisionMissing";

/// Why a target cannot get traffic.
enum Obstacle {
    /// It has a verdict of its own, which says why.
    Unready {
        key: Key,
        has_failed: bool,
        is_being_replaced: bool,
    },
    Foreign(Key),
    /// The cluster does not have it, and is not about to make it.
    Missing(Key),
    Unseen(Key),
}

impl Obstacle {
    fn has_failed(&self) -> bool {
        matches!(
            self,
            Self::Unready {
                has_failed: true,
                ..
            } | Self::Foreign(_)
                | Self::Missing(_)
        )
    }
}

pub(super) fn judge(dump: &Dump, route: &Object, verdicts: &Verdicts) -> Verdict {
    let (mut verdict, mut status) = begin(
        dump,
        route,
        &[ALL_TRAFFIC_ASSIGNED, CERTIFICATE_PROVISIONED],
    );
    status.mark(INGRESS_READY, Condition::unknown(NOT_CONFIGURED, ""));
    verdict.patience = keys::ROLLOUT_DURATION
        .get(route.annotations())
        .and_then(Duration::parse)
        .map_or(0, Duration::seconds);

    let (mut receivers, mut obstacle) = (Vec::new(), None::<Obstacle>);
    for target in route.spec()["traffic"].items() {
        match resolve(dump, route, target, verdicts) {
            Ok(revision) if target["percent"].int() > 0 || !target["tag"].is_empty() => {
                receivers.push(revision)
            }
            Ok(_) => {}
            // As upstream: the last failure, or else the first that is not ready.
            Err(next) if obstacle.is_none() || next.has_failed() => obstacle = Some(next),
            Err(_) => {}
        }
    }
    // A host name that cannot be made depends on settings that the dump does not have.
    let bad_host =
        stored_failure(route, ALL_TRAFFIC_ASSIGNED).filter(|stored| stored.reason == "ErrorConfig");
    match (&obstacle, bad_host) {
        (_, Some(bad_host)) => status.mark(ALL_TRAFFIC_ASSIGNED, bad_host),
        (Some(obstacle), None) => mark_obstacle(dump, obstacle, &mut verdict, &mut status),
        (None, None) => {
            status.mark(ALL_TRAFFIC_ASSIGNED, Condition::TRUE);
            observe_network(dump, route, &receivers, &mut verdict, &mut status);
        }
    }
    verdict.adopt(status.into_value());
    if matches!(
        obstacle,
        Some(Obstacle::Unready {
            is_being_replaced: true,
            ..
        })
    ) && bad_host.is_none()
    {
        verdict.state = State::Pending;
    }
    if verdict.state == State::Landed {
        verdict.summary = route.status()["url"].str().into();
    }
    verdict
}

/// The ready Revision that a target stands for. Mirrors `addTrafficTarget`.
fn resolve(
    dump: &Dump,
    route: &Object,
    target: &Value,
    verdicts: &Verdicts,
) -> Result<Key, Obstacle> {
    let state = |key: &Key| verdicts.get(&key.into()).map(|verdict| verdict.state);
    let (key, is_being_replaced) = if target["revisionName"].is_empty() {
        let key = route
            .key
            .sibling(Kind::Configuration, target["configurationName"].text());
        let followed = dump
            .cluster
            .get(&key)
            .ok_or_else(|| absent(dump, route, key.clone()))?;
        let (has_failed, is_pending) = (
            state(&key) == Some(State::Failed),
            state(&key) == Some(State::Pending),
        );
        let unready = Obstacle::Unready {
            key,
            has_failed,
            is_being_replaced: false,
        };
        (
            configuration::latest_ready(dump, followed, verdicts).ok_or(unready)?,
            is_pending,
        )
    } else {
        (
            route
                .key
                .sibling(Kind::Revision, target["revisionName"].text()),
            false,
        )
    };
    let revision = dump
        .cluster
        .get(&key)
        .ok_or_else(|| absent(dump, route, key.clone()))?;
    let service = &route.labels()[keys::SERVICE];
    if !target["revisionName"].is_empty()
        && !service.is_empty()
        && revision.labels()[keys::SERVICE] != *service
    {
        return Err(Obstacle::Foreign(key));
    }
    match state(&key) {
        Some(State::Landed) => Ok(key),
        other => Err(Obstacle::Unready {
            key,
            has_failed: other == Some(State::Failed),
            is_being_replaced,
        }),
    }
}

/// Knative fails a Route for a target that is absent even for a moment. Here that takes some sign that it will last.
fn absent(dump: &Dump, route: &Object, key: Key) -> Obstacle {
    let is_about_to_be_made = match key.kind {
        Kind::Configuration => dump
            .cluster
            .get(&key.namesake(Kind::KnativeService))
            .is_some(),
        _ => {
            // A Revision's name starts with that of its Configuration, unless the Configuration is the Route's namesake.
            let prefixes = key
                .name
                .match_indices('-')
                .map(|(at, _)| &key.name[..at])
                .take(63)
                .chain([route.name().as_str()]);
            let mut makers = prefixes
                .filter_map(|name| dump.cluster.get(&key.sibling(Kind::Configuration, name)));
            makers.any(|maker| configuration::newest(dump, maker) == key)
        }
    };
    let is_served = route.status()["traffic"]
        .items()
        .iter()
        .any(|served| match key.kind {
            Kind::Configuration => served["latestRevision"].is_true(),
            _ => served["revisionName"].str() == key.name,
        });
    let is_confirmed = stored_failure(route, ALL_TRAFFIC_ASSIGNED)
        .is_some_and(|it| it.message.contains("not found"));
    let is_evident = route.is_observed() && dump.holds(key.kind, &key.namespace) && !is_served;
    if !is_about_to_be_made && (is_confirmed || is_evident) {
        Obstacle::Missing(key)
    } else {
        Obstacle::Unseen(key)
    }
}

fn mark_obstacle(dump: &Dump, obstacle: &Obstacle, verdict: &mut Verdict, status: &mut Status) {
    let mut fail = |reason: &str, message: String| {
        status.mark(ALL_TRAFFIC_ASSIGNED, Condition::failed(reason, &message))
    };
    match obstacle {
        Obstacle::Unready {
            key,
            has_failed: true,
            ..
        } => fail(REVISION_MISSING, format!("the {key} has failed")),
        Obstacle::Unready { key, .. } => {
            let message = format!("it waits for the {key}");
            status.mark(
                ALL_TRAFFIC_ASSIGNED,
                Condition::unknown(REVISION_MISSING, &message),
            );
        }
        Obstacle::Foreign(key) => fail(
            "RevisionNotOwned",
            format!("the {key} is not one of this Service's"),
        ),
        Obstacle::Missing(key) => {
            fail(
                &format!("{}Missing", key.kind.name()),
                format!("its traffic names the {key}, which does not exist"),
            );
            verdict
                .details
                .push("correct the name; even a target with no traffic must exist".into());
        }
        Obstacle::Unseen(key) => mark_absent(dump, key, ALL_TRAFFIC_ASSIGNED, verdict, status),
    }
    verdict.is_cause = !matches!(obstacle, Obstacle::Unready { .. });
    if !verdict.lacks.is_empty() && !dump.holds(Kind::Ingress, &verdict.id.namespace) {
        verdict.lack(Kind::Ingress);
    }
}

/// `receivers` are the Revisions that must be reachable in the end.
fn observe_network(
    dump: &Dump,
    route: &Object,
    receivers: &[Key],
    verdict: &mut Verdict,
    status: &mut Status,
) {
    if let Some(taken) = foreign_placeholder(dump, route) {
        return mark_not_owned(taken, INGRESS_READY, verdict, status);
    }
    ingress::observe_certificates(dump, route, verdict, status);
    if !route.is_observed() {
        return status.mark(
            INGRESS_READY,
            Condition::unknown(NOT_CONFIGURED, &unseen(route)),
        );
    }
    let Some(ingress) = ingress::observe(dump, route, verdict, status) else {
        return;
    };
    verdict.rollouts = ingress::rollouts(ingress);
    verdict.patience = verdict.patience.max(ingress::rollout_seconds(ingress));
    if let Some(first) = verdict.rollouts.first() {
        let message = format!(
            "traffic is moving to `{}`: {}% of {}%",
            first.revision, first.percent, first.goal
        );
        status.mark(
            INGRESS_READY,
            Condition::unknown(ROLLOUT_IN_PROGRESS, &message),
        );
    } else if let Some(unreached) = receivers
        .iter()
        .find(|revision| !ingress::reaches(ingress, &revision.name))
        && status.condition(INGRESS_READY).is_true()
    {
        let message = format!("its Ingress does not reach the {unreached} yet");
        status.mark(INGRESS_READY, Condition::unknown(NOT_CONFIGURED, &message));
    }
}

/// A Kubernetes Service that has the name of one of the Route's placeholders, and is not the Route's.
fn foreign_placeholder<'a>(dump: &'a Dump, route: &Object) -> Option<&'a Object> {
    let tags: Vec<&str> = route.spec()["traffic"]
        .items()
        .iter()
        .map(|it| it["tag"].str())
        .filter(|it| !it.is_empty())
        .collect();
    // The names of tags follow a template in the settings. With a placeholder for each, that is not the default one.
    let owned = dump
        .cluster
        .owned_by(route)
        .filter(|child| child.key.kind == Kind::Service)
        .count();
    let tagged = tags
        .iter()
        .filter(|_| owned <= tags.len())
        .map(|tag| format!("{tag}-{}", route.name()));
    let mut keys = std::iter::once(route.name().to_string())
        .chain(tagged)
        .map(|name| route.key.sibling(Kind::Service, name));
    keys.find_map(|key| {
        dump.cluster
            .get(&key)
            .filter(|service| !service.is_controlled_by(route))
    })
}
