//! The verdict on a Route. It is done when each target has a ready Revision, and its Ingress sends the traffic there.

use super::common::{
    Verdicts, begin, foreign, generation_not_observed, mark_absent, mark_not_owned, state_of,
    stored_failure,
};
use super::network::{observe_certificates, observe_ingress};
use super::{configuration, traffic};
use crate::api::conditions::{
    ALL_TRAFFIC_ASSIGNED, CERTIFICATE_PROVISIONED, Condition, INGRESS_READY, NOT_OWNED,
    ROLLOUT_IN_PROGRESS,
};
use crate::api::keys;
use crate::api::serving::{Route, TrafficTarget};
use crate::kube::{Key, Kind, Object};
use crate::readiness::network::INGRESS_NOT_CONFIGURED;
use crate::readiness::route::{ERROR_CONFIG, Obstacle, is_foreign};
use crate::settings::Release;
use crate::status::dump::Dump;
use crate::status::verdict::{State, Verdict};

/// No name that Kubernetes accepts for a Revision has more dashes.
const MAX_DASHES: usize = 63;

/// A target that cannot get traffic.
struct Blocked {
    key: Key,
    /// None if the object is not in the dump, and may still be created.
    obstacle: Option<Obstacle>,
    /// The target follows a Configuration, whose next Revision is still starting.
    is_being_replaced: bool,
}

impl Blocked {
    fn new(key: Key, obstacle: Option<Obstacle>) -> Self {
        Self {
            key,
            obstacle,
            is_being_replaced: false,
        }
    }

    /// A target that exists and is not ready. Its own verdict says why.
    fn unready(key: Key, verdicts: &Verdicts) -> Self {
        let has_failed = state_of(verdicts, &key) == Some(State::Failed);
        Self::new(key, Some(Obstacle::of_unready(has_failed)))
    }

    fn replaces_earlier(&self) -> bool {
        self.obstacle.is_some_and(Obstacle::replaces_earlier)
    }
}

pub(super) fn evaluate(
    dump: &Dump,
    route: &Route,
    verdicts: &Verdicts,
    release: &Release,
) -> Verdict {
    let undecided = [ALL_TRAFFIC_ASSIGNED, CERTIFICATE_PROVISIONED];
    let mut verdict = begin(dump, route, &undecided);
    let not_configured = Condition::unknown(INGRESS_NOT_CONFIGURED, "");
    verdict.mark(INGRESS_READY, not_configured);
    if let Some(duration) = keys::ROLLOUT_DURATION.duration(&route.metadata.annotations) {
        verdict.deadline_seconds = duration.seconds();
    }
    // Trust a stored failure to build the host name, since that depends on settings that the dump does not have.
    if let Some(stored) = stored_failure(route, ALL_TRAFFIC_ASSIGNED)
        && stored.reason == ERROR_CONFIG
    {
        verdict.mark(ALL_TRAFFIC_ASSIGNED, stored);
        verdict.conclude_from_ready();
        return verdict;
    }
    match target_revisions(dump, route, verdicts, release) {
        Ok(target_revisions) => {
            verdict.mark(ALL_TRAFFIC_ASSIGNED, Condition::TRUE);
            observe_network(dump, route, &target_revisions, &mut verdict);
            verdict.conclude_from_ready();
        }
        Err(blocked) => {
            mark_blocked(dump, &blocked, &mut verdict);
            verdict.conclude_from_ready();
            if blocked.is_being_replaced {
                verdict.state = State::Pending;
            }
        }
    }
    if verdict.state == State::Landed {
        verdict.summary = route.status.url.as_deref().unwrap_or_default().into();
    }
    verdict
}

/// The Revisions that must be reachable in the end.
fn target_revisions(
    dump: &Dump,
    route: &Route,
    verdicts: &Verdicts,
    release: &Release,
) -> Result<Vec<Key>, Blocked> {
    let mut target_revisions = Vec::new();
    let mut reported: Option<Blocked> = None;
    for target in &route.spec.traffic {
        let found = if target.revision_name.is_empty() {
            latest(dump, route, target, verdicts)
        } else {
            pinned(dump, route, target, verdicts, release)
        };
        let is_reachable = target.percent.unwrap_or(0) > 0 || !target.tag.is_empty();
        match found {
            Ok(revision) if is_reachable => target_revisions.push(revision),
            Err(blocked) if reported.is_none() || blocked.replaces_earlier() => {
                reported = Some(blocked);
            }
            _ => {}
        }
    }
    match reported {
        Some(blocked) => Err(blocked),
        None => Ok(target_revisions),
    }
}

fn pinned(
    dump: &Dump,
    route: &Route,
    target: &TrafficTarget,
    verdicts: &Verdicts,
    release: &Release,
) -> Result<Key, Blocked> {
    let name = target.revision_name.clone();
    let key = route.metadata.sibling(Kind::Revision, name);
    match dump.revisions.get(&key) {
        None => Err(absent(dump, route, key)),
        Some(revision) if is_foreign(revision, route, release) => {
            Err(Blocked::new(key, Some(Obstacle::Foreign)))
        }
        Some(_) if state_of(verdicts, &key) == Some(State::Landed) => Ok(key),
        Some(_) => Err(Blocked::unready(key, verdicts)),
    }
}

fn latest(
    dump: &Dump,
    route: &Route,
    target: &TrafficTarget,
    verdicts: &Verdicts,
) -> Result<Key, Blocked> {
    let name = target.configuration_name.clone();
    let key = route.metadata.sibling(Kind::Configuration, name);
    let Some(followed) = dump.configurations.get(&key) else {
        return Err(absent(dump, route, key));
    };
    let Some(revision) = configuration::latest_ready(dump, followed, verdicts) else {
        return Err(Blocked::unready(key, verdicts));
    };
    match state_of(verdicts, &revision) {
        None => Err(absent(dump, route, revision)),
        Some(State::Landed) => Ok(revision),
        Some(_) => Err(Blocked {
            is_being_replaced: state_of(verdicts, &key) == Some(State::Pending),
            ..Blocked::unready(revision, verdicts)
        }),
    }
}

/// Knative fails a Route whose target is missing even for a moment. knplan reports a failure only if the dump shows
/// that the target will stay missing.
fn absent(dump: &Dump, route: &Route, key: Key) -> Blocked {
    let is_served = route.status.traffic.iter().any(|served| match key.kind {
        Kind::Configuration => served.follows_latest(),
        _ => served.revision_name == key.name,
    });
    let is_evident = route.is_observed() && dump.has_kind(key.kind, &key.namespace) && !is_served;
    // Knative gives a target that has failed the same reason, so only its message tells the two apart.
    let is_confirmed = stored_failure(route, ALL_TRAFFIC_ASSIGNED)
        .is_some_and(|stored| stored.message.contains("not found"));
    let is_missing = (is_evident || is_confirmed) && !is_about_to_be_created(dump, route, &key);
    Blocked::new(key, is_missing.then_some(Obstacle::Missing))
}

fn is_about_to_be_created(dump: &Dump, route: &Route, key: &Key) -> bool {
    if key.kind == Kind::Configuration {
        let service = key.with_kind(Kind::KnativeService);
        return dump.services.get(&service).is_some();
    }
    // Find the Revision's Configuration by trying each prefix of its name that ends before a dash, and the Route's
    // name.
    let dashes = key.name.match_indices('-').take(MAX_DASHES);
    let mut names: Vec<&str> = dashes.map(|(at, _)| &key.name[..at]).collect();
    names.push(route.name());
    names.into_iter().any(|name| {
        let configuration_key = key.sibling(Kind::Configuration, name);
        let owner = dump.configurations.get(&configuration_key);
        owner.is_some_and(|owner| configuration::newest(dump, owner) == *key)
    })
}

fn mark_blocked(dump: &Dump, blocked: &Blocked, verdict: &mut Verdict) {
    let key = &blocked.key;
    let Some(obstacle) = blocked.obstacle else {
        mark_absent(dump, key, ALL_TRAFFIC_ASSIGNED, verdict);
        if !verdict.missing_kinds.is_empty() {
            verdict.note_if_missing(dump, &[Kind::Ingress]);
        }
        return;
    };
    let message = match obstacle {
        Obstacle::Unready => format!("it waits for the {key}"),
        Obstacle::Failed => format!("the {key} has failed"),
        Obstacle::Foreign => format!("the {key} is not one of this Service's"),
        Obstacle::Missing => format!("its traffic names the {key}, which does not exist"),
    };
    verdict.mark(ALL_TRAFFIC_ASSIGNED, obstacle.condition(key, &message));
    verdict.is_root_cause = matches!(obstacle, Obstacle::Foreign | Obstacle::Missing);
    if obstacle == Obstacle::Missing {
        let remedy = "correct the name; even a target with no traffic must exist";
        verdict.details.push(remedy.into());
    }
}

fn observe_network(dump: &Dump, route: &Route, target_revisions: &[Key], verdict: &mut Verdict) {
    if let Some(taken) = foreign_placeholder(dump, route) {
        mark_not_owned(NOT_OWNED, taken, INGRESS_READY, verdict);
        return;
    }
    observe_certificates(dump, route, route.status.url.as_deref(), verdict);
    if !route.is_observed() {
        mark_not_configured(verdict, &generation_not_observed(route));
        return;
    }
    let Some(ingress) = observe_ingress(dump, route, verdict) else {
        return;
    };
    verdict.rollouts = traffic::rollouts(ingress);
    verdict.deadline_seconds = verdict
        .deadline_seconds
        .max(traffic::rollout_seconds(ingress));
    if let Some(first) = verdict.rollouts.first() {
        let message = format!(
            "traffic is moving to `{}`: {}% of {}%",
            first.revision, first.percent, first.goal
        );
        let rolling = Condition::unknown(ROLLOUT_IN_PROGRESS, &message);
        verdict.mark(INGRESS_READY, rolling);
        return;
    }
    let is_unreached = |revision: &&Key| !traffic::reaches(ingress, &revision.name);
    if verdict.conditions.get(INGRESS_READY).is_true()
        && let Some(revision) = target_revisions.iter().find(is_unreached)
    {
        let message = format!("its Ingress does not reach the {revision} yet");
        mark_not_configured(verdict, &message);
    }
}

fn mark_not_configured(verdict: &mut Verdict, message: &str) {
    let waiting = Condition::unknown(INGRESS_NOT_CONFIGURED, message);
    verdict.mark(INGRESS_READY, waiting);
}

/// A Kubernetes Service that has the name of one of the Route's placeholders, and is not the Route's.
fn foreign_placeholder<'a>(dump: &'a Dump, route: &Route) -> Option<&'a Object> {
    let key = route.key();
    let mut names = vec![key.name.to_string()];
    for target in route.spec.traffic.iter().filter(|it| !it.tag.is_empty()) {
        names.push(format!("{}-{}", target.tag, key.name));
    }
    // The names above assume the default `tag-template`. If the Route already owns enough placeholders, the cluster may
    // use another template, so check only the Route's own name.
    if dump.owned_by(&key, Kind::Service).len() >= names.len() {
        names.truncate(1);
    }
    let mut names = names.into_iter();
    names.find_map(|name| foreign(dump, &key, &key.sibling(Kind::Service, name)))
}
