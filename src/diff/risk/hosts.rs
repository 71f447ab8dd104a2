//! The hosts that a change exposes or takes away. They are compared over the whole cluster and without their scheme, so
//! a host that moves to another object, or from http to https, counts as neither exposed nor removed.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::api::keys::networking::{CLUSTER_LOCAL, VISIBILITY};
use crate::cluster::Cluster;
use crate::diff::traffic::full_hosts;
use crate::kube::{Key, Kind, Object};
use crate::plan::Plan;
use crate::value::Text;

/// The hosts that each Service, Route or DomainMapping exposes or loses. A list is empty if the domain is not known.
#[derive(Default)]
pub(super) struct HostChanges<'a> {
    pub exposed: BTreeMap<&'a Key, Vec<Text>>,
    pub lost: BTreeMap<&'a Key, Vec<Text>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Visibility {
    Public,
    /// The cluster-local host of an object without the `cluster-local` label. The object is also public if the cluster
    /// has a domain.
    Unlabelled,
    ClusterLocal,
}

type Hosts<'a> = BTreeMap<(Visibility, Text), &'a Key>;

pub(super) fn changes(plan: &Plan) -> HostChanges<'_> {
    let before = hosts(plan, &plan.before, &plan.after);
    let after = hosts(plan, &plan.after, &plan.before);
    let is_assumed = plan.settings.domains.is_assumed;
    let was_assumed = plan.earlier_settings().domains.is_assumed;

    let mut changes = HostChanges::default();
    for (host, root) in after.iter().filter(|(it, _)| !before.contains_key(it)) {
        match host {
            (Visibility::Public, name) => {
                changes.exposed.entry(root).or_default().push(name.clone())
            }
            (Visibility::Unlabelled, _) if is_assumed => {
                _ = changes.exposed.entry(root).or_default()
            }
            _ => {}
        }
    }
    for (host, root) in before.iter().filter(|(it, _)| !after.contains_key(it)) {
        match host {
            (Visibility::Unlabelled, _) if is_assumed && was_assumed => {
                _ = changes.lost.entry(root).or_default()
            }
            (Visibility::Unlabelled, _) => {}
            (_, name) => changes.lost.entry(root).or_default().push(name.clone()),
        }
    }

    // A Service that today's Knative would refuse has no children in the plan, but an earlier release may have served it.
    for root in &plan.roots {
        if matches!(root.kind, Kind::KnativeService | Kind::Route)
            && plan.after.get(root).is_none()
            && let Some(parent) = plan.before.get(root)
            && plan.before.family(parent).len() == 1
        {
            changes.lost.entry(root).or_default();
        }
    }

    // Pointing an existing DomainMapping at a private target exposes that target, although the host is not new.
    let is_public = |visibility| {
        visibility == Visibility::Public || (was_assumed && visibility == Visibility::Unlabelled)
    };
    let were_public = before.iter().filter(|((it, _), _)| is_public(*it));
    let were_public: FxHashSet<&Key> = were_public.map(|(_, root)| *root).collect();
    for (host, root) in after.iter().filter(|(it, _)| it.0 == Visibility::Public) {
        if let Some(earlier_root) = before.get(host)
            && let Some(target) = target_of(&plan.after, root)
            && target_of(&plan.before, earlier_root).as_ref() != Some(&target)
            && !were_public.contains(&target)
        {
            changes
                .exposed
                .entry(root)
                .or_default()
                .push(host.1.clone());
        }
    }
    changes
}

/// The hosts that answer in `cluster`. `other` is the other side of the plan.
fn hosts<'a>(plan: &'a Plan, cluster: &Cluster, other: &Cluster) -> Hosts<'a> {
    let mut hosts = Hosts::new();
    for root in &plan.roots {
        // A target that is on neither side may still exist in the cluster. A target that is only on the other side does
        // not.
        let lacks_target = target_of(cluster, root)
            .is_some_and(|it| cluster.get(&it).is_none() && other.get(&it).is_some());
        let Some(parent) = cluster.get(root).filter(|_| !lacks_target) else {
            continue;
        };
        let family = cluster.family(parent).into_iter();
        let ingresses = family.filter(|it| it.key.kind == Kind::Ingress);
        for (host, is_public) in ingresses.flat_map(full_hosts) {
            let host = Text::from(host);
            if is_public {
                hosts.insert((Visibility::Public, host), root);
                continue;
            }
            if !is_labelled_private(cluster, parent, &host) {
                hosts.insert((Visibility::Unlabelled, host.clone()), root);
            }
            hosts.insert((Visibility::ClusterLocal, host), root);
        }
    }
    hosts
}

/// The label is on the Service or Route, or on the Kubernetes Service that has the name of a tag's host.
fn is_labelled_private(cluster: &Cluster, parent: &Object, host: &str) -> bool {
    let name = host.split('.').next().unwrap_or_default();
    let placeholder = cluster.get(&parent.key.sibling(Kind::Service, name));
    parent.labels()[VISIBILITY].str() == CLUSTER_LOCAL
        || placeholder.is_some_and(|it| !it.labels()[VISIBILITY].is_empty())
}

/// What a DomainMapping points at. Any kind that knplan does not know is reached through a Kubernetes Service.
fn target_of(cluster: &Cluster, root: &Key) -> Option<Key> {
    let mapping = cluster
        .get(root)
        .filter(|_| root.kind == Kind::DomainMapping)?;
    let reference = &mapping.spec()["ref"];
    let kind = Kind::find(reference["apiVersion"].str(), reference["kind"].str());
    Some(root.sibling(kind.unwrap_or(Kind::Service), reference["name"].text()))
}
