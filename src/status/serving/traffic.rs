//! Where a Route's Ingress sends traffic, and how far its rollouts have got.

use std::collections::BTreeMap;

use super::network::ingress_key;
use crate::api::keys::networking::ROLLOUT;
use crate::api::networking::{Ingress, IngressPath};
use crate::api::rollout::{ConfigurationRollout, Rollout};
use crate::api::serving::Route;
use crate::kube::duration::Duration;
use crate::status::dump::Dump;
use crate::status::verdict::{Progress, RemainingSteps, Traffic};
use crate::value::Text;

pub(super) fn rollouts(ingress: &Ingress) -> Vec<Progress> {
    running(ingress).iter().filter_map(progress).collect()
}

/// The length of the longest running rollout. It is read from the Ingress, since `rollout-duration` may be in settings
/// that the dump lacks.
pub(super) fn rollout_seconds(ingress: &Ingress) -> i64 {
    let longest = running(ingress).iter().filter_map(length).max();
    let nanos = longest.unwrap_or(0);
    Duration { nanos }.seconds()
}

pub(super) fn reaches(ingress: &Ingress, revision: &str) -> bool {
    let rules = ingress.spec.rules.iter();
    rules
        .flat_map(|rule| &rule.http.paths)
        .flat_map(|path| &path.splits)
        .any(|split| split.service_name == revision)
}

/// Each Revision's percentage of the traffic to the Route's main host, and the tags that reach it.
pub(super) fn by_revision(dump: &Dump, route: &Route) -> BTreeMap<Text, Traffic> {
    let mut by_revision = BTreeMap::new();
    let mut add = |revision: &Text, percent: i64, tag: &str| {
        let traffic = by_revision.entry(revision.clone()).or_insert(Traffic {
            route: route.name().clone(),
            percent: 0,
            tags: Vec::new(),
        });
        traffic.percent = traffic.percent.saturating_add(percent);
        if !tag.is_empty() {
            traffic.tags.push(tag.into());
        }
    };
    // Prefer the Ingress: during a rollout, a tagged target's percentages in the Route's status are those of the tag's
    // host, not of the main host.
    if let Some(path) = main_path(dump, route) {
        for split in &path.splits {
            add(&split.service_name, split.percent, "");
        }
        for target in route.status.traffic.iter().filter(|it| !it.tag.is_empty()) {
            add(&target.revision_name, 0, &target.tag);
        }
    } else {
        for target in &route.status.traffic {
            let percent = target.percent.unwrap_or(0);
            add(&target.revision_name, percent, &target.tag);
        }
    }
    by_revision
}

/// The last path of the Route's own host. Those before it are for requests that name a tag in a header.
fn main_path<'a>(dump: &'a Dump, route: &Route) -> Option<&'a IngressPath> {
    let own = &route.metadata;
    let host = Text::from(format!("{}.{}", own.name, own.namespace));
    let ingress = dump.ingresses.get(&ingress_key(own))?;
    let mut rules = ingress.spec.rules.iter();
    let rule = rules.find(|rule| rule.hosts.contains(&host))?;
    rule.http.paths.last()
}

fn running(ingress: &Ingress) -> Vec<ConfigurationRollout> {
    // Knative ignores an annotation that it cannot read.
    let rollout = Rollout::parse(ingress.metadata.annotation(ROLLOUT)).unwrap_or_default();
    let mut running = rollout.configurations;
    running.retain(ConfigurationRollout::is_running);
    running
}

fn progress(rollout: &ConfigurationRollout) -> Option<Progress> {
    let newest = rollout.revisions.last()?;
    let steps = rollout.future().count();
    let step_duration = rollout.step_params.step_duration;
    let nanos = step_duration.saturating_mul(steps as i64);
    let seconds = Duration { nanos }.seconds();
    Some(Progress {
        revision: newest.revision_name.clone(),
        tag: rollout.tag.clone(),
        percent: newest.percent,
        goal: rollout.percent,
        left: (steps > 0).then_some(RemainingSteps { steps, seconds }),
    })
}

/// In nanoseconds. None until the rollout's step times are set.
fn length(rollout: &ConfigurationRollout) -> Option<i64> {
    let start = rollout.step_params.start_time;
    if start <= 0 {
        return None;
    }
    let (end, _) = rollout.future().last()?;
    Some(end.saturating_sub(start))
}
