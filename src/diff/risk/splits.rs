//! Whether a change moves requests between Revisions, beyond what a new Revision does by becoming the latest.

use std::collections::BTreeMap;

use crate::cluster::Cluster;
use crate::kube::{Key, Kind, Object};
use crate::plan::Plan;

/// For each tag, the percent of each Revision. The empty tag stands for the Route's own host.
type Splits<'a> = BTreeMap<&'a str, BTreeMap<&'a str, i64>>;

pub(super) fn moves_traffic(plan: &Plan, root: &Key) -> bool {
    if !matches!(root.kind, Kind::KnativeService | Kind::Route) {
        return false;
    }
    let route = root.with_kind(Kind::Route);
    let (Some(old), Some(new)) = (plan.before.get(&route), plan.after.get(&route)) else {
        return false;
    };
    let before = splits(old, &plan.before);
    let if_left_alone = splits(old, &plan.after);
    // Adding or removing a tag only adds or removes a host, and moves no traffic.
    splits(new, &plan.after).iter().any(|(tag, split)| {
        before.get(tag).is_some_and(|it| it != split) && if_left_alone.get(tag) != Some(split)
    })
}

/// What a Route's spec means in `cluster`, once every rollout has ended.
fn splits<'a>(route: &'a Object, cluster: &'a Cluster) -> Splits<'a> {
    let mut splits = Splits::new();
    for target in route.spec()["traffic"].items() {
        let revision = match target["revisionName"].str() {
            "" => latest(route, target["configurationName"].str(), cluster),
            pinned => pinned,
        };
        let percent = target["percent"].int();
        if percent > 0 {
            let total = splits.entry("").or_default().entry(revision).or_default();
            *total = total.saturating_add(percent);
        }
        if !target["tag"].is_empty() {
            splits.insert(target["tag"].str(), [(revision, 100)].into());
        }
    }
    splits
}

/// If the plan lacks the Configuration, its name is a placeholder for its latest Revision.
fn latest<'a>(route: &Object, configuration: &'a str, cluster: &'a Cluster) -> &'a str {
    let found = cluster.get(&route.key.sibling(Kind::Configuration, configuration));
    let latest = found.and_then(|it| it.status()["latestReadyRevisionName"].as_str());
    latest.unwrap_or(configuration)
}
