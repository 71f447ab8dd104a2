//! The pods that keep running even without traffic, and the pods that restart.

use std::collections::BTreeSet;

use super::change::{Action, Change};
use super::consequence::MinPods;
use super::footprint::Footprint;
use super::section::Section;
use super::timeline::running_rollouts;
use super::traffic::final_revisions;
use crate::api::keys::autoscaling;
use crate::api::names;
use crate::cluster::Cluster;
use crate::kube::{Key, Kind, Object};
use crate::plan::Plan;
use crate::settings::Settings;
use crate::value::Text;

pub(super) fn is_reachable(cluster: &Cluster, revision: &Key) -> bool {
    let autoscaler = cluster.get(&revision.with_kind(Kind::PodAutoscaler));
    autoscaler.is_some_and(|autoscaler| autoscaler.spec()["reachability"].str() != "Unreachable")
}

/// The Revisions whose Deployments replace their pods.
pub(super) fn restarted(plan: &Plan, changes: &[Change]) -> Vec<Text> {
    let mut revisions = Vec::new();
    for change in changes {
        let has_new_template = change.key.kind == Kind::Deployment
            && change.action == Action::Change
            && change
                .fields
                .iter()
                .any(|field| field.path.is_in_template());
        if has_new_template
            && let Some(revision) = change.after.as_ref().and_then(Object::controller_key)
            && may_have_pods(plan, &revision)
        {
            revisions.push(revision.name);
        }
    }
    revisions
}

fn may_have_pods(plan: &Plan, revision: &Key) -> bool {
    let autoscaler = plan.after.get(&revision.with_kind(Kind::PodAutoscaler));
    is_reachable(&plan.after, revision)
        || autoscaler.is_some_and(|it| keeps_a_pod(it, &plan.settings))
}

/// Without scale to zero, even an unreachable Revision keeps one pod, until it is garbage-collected.
fn keeps_a_pod(autoscaler: &Object, settings: &Settings) -> bool {
    let is_hpa = autoscaling::CLASS.get(autoscaler.annotations()) == Some(autoscaling::HPA);
    is_hpa || !settings.autoscaler.scale_to_zero
}

/// The minimum pods of everything planned in an environment. With a base, only what the change affects is planned.
#[derive(Clone, PartialEq)]
pub(crate) struct Total {
    /// How many Services and Configurations it covers.
    pub services: usize,
    pub minimum: MinPods,
}

/// None unless some object's minimum changes permanently, and not only during a rollout.
pub(super) fn total(plan: &Plan, sections: &[Section]) -> Option<Total> {
    let mut changed = sections.iter().flat_map(|it| &it.min_pods);
    changed.find(|pods| pods.before != pods.after)?;
    let has_template =
        |root: &&Key| matches!(root.kind, Kind::KnativeService | Kind::Configuration);
    let each = Vec::from_iter(plan.roots.iter().map(|root| measure(plan, root)));
    Some(Total {
        services: plan.roots.iter().filter(has_template).count(),
        minimum: MinPods::sum(&each),
    })
}

/// None if the minimum stays as it is.
pub(super) fn minimum(plan: &Plan, root: &Key) -> Option<MinPods> {
    Some(measure(plan, root)).filter(|it| it.before != it.after || it.during_rollout.is_some())
}

fn measure(plan: &Plan, root: &Key) -> MinPods {
    let none = BTreeSet::new();
    let draining = draining(&plan.after, root);
    let during = footprint(&plan.after, root, &plan.settings, &none);
    let after = footprint(&plan.after, root, &plan.settings, &draining);
    MinPods {
        before: footprint(&plan.before, root, plan.earlier_settings(), &none),
        after,
        during_rollout: (during != after).then_some(during),
        uncounted: unknown_revisions(plan, root),
    }
}

/// The pinned Revisions that are only assumed to exist.
fn unknown_revisions(plan: &Plan, root: &Key) -> Vec<Text> {
    let mut unknown = BTreeSet::new();
    for cluster in [&plan.before, &plan.after] {
        let Some(parent) = cluster.get(root) else {
            continue;
        };
        for target in parent.status()["traffic"].items() {
            let revision = root.sibling(Kind::Revision, target["revisionName"].text());
            if cluster.get(&revision).is_none() {
                unknown.insert(revision.name);
            }
        }
    }
    unknown.into_iter().collect()
}

/// The Revisions that get no more traffic once the running rollouts end.
fn draining(cluster: &Cluster, root: &Key) -> BTreeSet<Text> {
    let mut draining = BTreeSet::new();
    let Some(ingress) = cluster.get(&root.with_kind(Kind::Ingress)) else {
        return draining;
    };
    let staying = final_revisions(ingress);
    for rollout in running_rollouts(ingress) {
        for share in rollout.revisions {
            if !staying.contains(&share.revision_name) {
                draining.insert(share.revision_name);
            }
        }
    }
    draining
}

fn footprint(
    cluster: &Cluster,
    root: &Key,
    settings: &Settings,
    drained: &BTreeSet<Text>,
) -> Footprint {
    let mut total = Footprint::default();
    for member in Plan::members(cluster, root) {
        if member.key.kind != Kind::PodAutoscaler {
            continue;
        }
        let is_in_use = !drained.contains(member.name()) && is_reachable(cluster, &member.key);
        let (least, _) = settings.autoscaler.bounds(member.annotations(), is_in_use);
        let pods = least.max(keeps_a_pod(member, settings).into());
        total += revision_footprint(cluster, member, pods);
    }
    total
}

fn revision_footprint(cluster: &Cluster, autoscaler: &Object, pods: i64) -> Footprint {
    let name = names::deployment(autoscaler.name());
    let containers = match cluster.get(&autoscaler.key.sibling(Kind::Deployment, name)) {
        Some(deployment) => deployment.spec()["template"]["spec"]["containers"].items(),
        None => &[],
    };
    Footprint::of(pods, containers)
}
