//! The number of pods that a Revision always has. Any further pods depend on the load.

use crate::api::autoscaling::UNREACHABLE;
use crate::api::keys::autoscaling::{CLASS, HPA, INITIAL_SCALE, MIN_SCALE};
use crate::api::keys::{ROUTING_STATE, routing_state};
use crate::api::names;
use crate::cluster::Cluster;
use crate::kube::{Key, Kind, Object};
use crate::settings::Settings;
use crate::value::FieldPath;

#[derive(Clone)]
pub(super) struct Scale {
    pub is_reachable: bool,
    /// Whether it would be reachable if it had pods.
    pub is_routed: bool,
    min_if_reachable: i64,
    min_if_unreachable: i64,
    max: i64,
    /// The keys of the annotations that set the minimum and the initial scale, if present.
    min_scale: Option<&'static str>,
    initial_scale: Option<&'static str>,
}

impl Scale {
    /// None unless the Deployment is a Revision's.
    pub(crate) fn of(deployment: &Object, cluster: &Cluster, settings: &Settings) -> Option<Self> {
        let owner = deployment.controller_key()?;
        let revision = cluster
            .get(&owner)
            .filter(|_| owner.kind == Kind::Revision)?;
        let autoscaler = cluster.get(&owner.with_kind(Kind::PodAutoscaler));
        let annotations = autoscaler.unwrap_or(revision).annotations();

        let (min, max) = settings.autoscaler.bounds(annotations, true);
        let keeps_one = CLASS.get(annotations) == Some(HPA) || !settings.autoscaler.scale_to_zero;
        Some(Self {
            is_reachable: autoscaler.is_none_or(is_reachable),
            is_routed: revision.labels()[ROUTING_STATE].str() != routing_state::RESERVE,
            min_if_reachable: min.max(keeps_one.into()),
            min_if_unreachable: keeps_one.into(),
            max: if max > 0 { max } else { i64::MAX },
            min_scale: MIN_SCALE.find(annotations).map(|(key, _)| key),
            initial_scale: INITIAL_SCALE.find(annotations).map(|(key, _)| key),
        })
    }

    pub(crate) fn min_pods(&self) -> i64 {
        if self.is_reachable {
            self.min_if_reachable
        } else {
            self.min_if_unreachable
        }
    }

    /// Mirrors `activeThreshold`: how many pods a Revision needs to become ready.
    pub(crate) fn pods_to_become_ready(&self, initial: i64) -> i64 {
        initial.min(self.max).max(self.min_if_healthy())
    }

    /// The annotation that decides how many pods the Revision starts with.
    pub(crate) fn field(&self, initial: i64) -> Option<FieldPath> {
        let key = if initial > self.min_if_healthy() {
            self.initial_scale?
        } else {
            self.min_scale?
        };
        Some(FieldPath::of(&["metadata", "annotations", key]))
    }

    /// The minimum scale does not apply to a Revision that no Route refers to.
    fn min_if_healthy(&self) -> i64 {
        if self.is_routed {
            self.min_if_reachable
        } else {
            self.min_if_unreachable
        }
    }
}

pub(super) fn is_reachable(autoscaler: &Object) -> bool {
    autoscaler.spec()["reachability"].str() != UNREACHABLE
}

/// The Deployment of a Revision or of its PodAutoscaler.
pub(super) fn deployment_of(owner: &Key) -> Key {
    owner.sibling(Kind::Deployment, names::deployment(&owner.name))
}
