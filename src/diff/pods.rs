//! The pods that a source keeps running even without traffic, and the CPU and memory that they hold.

use std::collections::BTreeSet;

use super::{Consequence, traffic};
use crate::api::keys::autoscaling;
use crate::api::names;
use crate::cluster::Cluster;
use crate::kube::quantity::{Format, Quantity};
use crate::kube::{Key, Kind, Object};
use crate::plan::Plan;
use crate::settings::Settings;
use crate::value::Text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    pub pods: i64,
    cpu_millis: i64,
    memory_bytes: i64,
}

impl Footprint {
    pub fn cpu(&self) -> Quantity {
        Quantity::from_millis(self.cpu_millis, Format::Decimal)
    }

    /// Rounded up to whole MiB.
    pub fn memory(&self) -> Quantity {
        Quantity::new(
            self.memory_bytes.saturating_add((1 << 20) - 1) >> 20 << 20,
            0,
            Format::Binary,
        )
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            pods: self.pods.saturating_add(other.pods),
            cpu_millis: self.cpu_millis.saturating_add(other.cpu_millis),
            memory_bytes: self.memory_bytes.saturating_add(other.memory_bytes),
        }
    }
}

pub(super) fn is_reachable(cluster: &Cluster, revision: &Key) -> bool {
    cluster
        .get(&revision.namesake(Kind::PodAutoscaler))
        .is_some_and(|autoscaler| autoscaler.spec()["reachability"].str() != "Unreachable")
}

/// None if it stays as it is.
pub(super) fn minimum(plan: &Plan, root: &Key) -> Option<Consequence> {
    let before = footprint(
        &plan.before,
        root,
        plan.settings_before.as_ref().unwrap_or(&plan.settings),
        &BTreeSet::new(),
    );
    let during = footprint(&plan.after, root, &plan.settings, &BTreeSet::new());
    let after = footprint(
        &plan.after,
        root,
        &plan.settings,
        &draining(&plan.after, root),
    );
    (before != after || (during != after && during != before)).then(|| Consequence::MinPods {
        before,
        after,
        during_rollout: Some(during).filter(|during| *during != after),
        uncounted: unknown_revisions(plan, root),
    })
}

/// The pinned Revisions that are only taken to exist.
fn unknown_revisions(plan: &Plan, root: &Key) -> Vec<Text> {
    let unknown = [&plan.before, &plan.after].into_iter().flat_map(|cluster| {
        let targets = cluster
            .get(root)
            .map(|source| source.status()["traffic"].items())
            .unwrap_or_default();
        targets
            .iter()
            .map(|target| target["revisionName"].text())
            .filter(|name| {
                cluster
                    .get(&root.sibling(Kind::Revision, name.clone()))
                    .is_none()
            })
    });
    unknown.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The Revisions that lose their last request when the running rollouts end.
fn draining(cluster: &Cluster, root: &Key) -> BTreeSet<Text> {
    let Some(ingress) = cluster.get(&root.namesake(Kind::Ingress)) else {
        return BTreeSet::new();
    };
    let staying: BTreeSet<Text> = traffic::final_splits(ingress)
        .into_values()
        .flat_map(|(shares, _)| shares)
        .map(|share| share.revision_name)
        .collect();
    let rolling = traffic::running_rollouts(ingress)
        .into_iter()
        .flat_map(|rollout| rollout.revisions)
        .map(|share| share.revision_name);
    rolling.filter(|name| !staying.contains(name)).collect()
}

fn footprint(
    cluster: &Cluster,
    root: &Key,
    settings: &Settings,
    left_out: &BTreeSet<Text>,
) -> Footprint {
    let autoscalers = Plan::members(cluster, root).into_iter().filter(|object| {
        object.key.kind == Kind::PodAutoscaler && !left_out.contains(object.name())
    });
    let reachable = autoscalers.filter(|autoscaler| is_reachable(cluster, &autoscaler.key));
    reachable
        .map(|autoscaler| of_revision(cluster, autoscaler, settings))
        .fold(Footprint::default(), Footprint::plus)
}

fn of_revision(cluster: &Cluster, autoscaler: &Object, settings: &Settings) -> Footprint {
    let keeps_one = !settings.autoscaler.scale_to_zero
        || autoscaling::CLASS.get(autoscaler.annotations()) == Some(autoscaling::HPA);
    let pods = settings
        .autoscaler
        .bounds(autoscaler.annotations(), true)
        .0
        .max(keeps_one.into());
    let deployment = cluster.get(
        &autoscaler
            .key
            .sibling(Kind::Deployment, names::deployment(autoscaler.name())),
    );
    let containers = deployment
        .map(|deployment| deployment.spec()["template"]["spec"]["containers"].items())
        .unwrap_or_default();
    let total = |resource: &str, unit: i64| {
        // A limit without a request is the request too.
        let request = |resources: &crate::value::Value| {
            Quantity::of(&resources["requests"][resource])
                .or_else(|| Quantity::of(&resources["limits"][resource]))
        };
        containers
            .iter()
            .filter_map(|container| request(&container["resources"]))
            .fold(0i64, |sum, amount| {
                sum.saturating_add(amount.millis() / unit)
            })
            .saturating_mul(pods)
    };
    Footprint {
        pods,
        cpu_millis: total("cpu", 1),
        memory_bytes: total("memory", 1000),
    }
}
