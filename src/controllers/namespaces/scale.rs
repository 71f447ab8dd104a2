//! How many pods a Revision has for certain. All others come and go with the load.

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
    least_if_reachable: i64,
    least_if_unreachable: i64,
    most: i64,
    /// The annotations that set the least and the first number of pods, if there are such.
    min_scale: Option<&'static str>,
    initial_scale: Option<&'static str>,
}

impl Scale {
    /// None unless the Deployment is a Revision's.
    pub fn of(deployment: &Object, cluster: &Cluster, settings: &Settings) -> Option<Self> {
        let owner = deployment.controller_key()?;
        let revision = cluster
            .get(&owner)
            .filter(|_| owner.kind == Kind::Revision)?;
        let autoscaler = cluster.get(&owner.namesake(Kind::PodAutoscaler));
        let annotations = autoscaler.unwrap_or(revision).annotations();

        let (least, most) = settings.autoscaler.bounds(annotations, true);
        let keeps_one = CLASS.get(annotations) == Some(HPA) || !settings.autoscaler.scale_to_zero;
        Some(Self {
            is_reachable: autoscaler.is_none_or(is_reachable),
            is_routed: revision.labels()[ROUTING_STATE].str() != routing_state::RESERVE,
            least_if_reachable: least.max(keeps_one.into()),
            least_if_unreachable: keeps_one.into(),
            most: if most > 0 { most } else { i64::MAX },
            min_scale: MIN_SCALE.find(annotations).map(|(key, _)| key),
            initial_scale: INITIAL_SCALE.find(annotations).map(|(key, _)| key),
        })
    }

    pub fn least(&self) -> i64 {
        if self.is_reachable {
            self.least_if_reachable
        } else {
            self.least_if_unreachable
        }
    }

    /// Mirrors `activeThreshold`: how many pods a Revision needs to become ready.
    pub fn first(&self, initial: i64) -> i64 {
        initial.min(self.most).max(self.least_if_healthy())
    }

    /// The annotation that asks for the first pods.
    pub fn field(&self, initial: i64) -> Option<FieldPath> {
        let key = if initial > self.least_if_healthy() {
            self.initial_scale?
        } else {
            self.min_scale?
        };
        Some(FieldPath::of(&["metadata", "annotations", key]))
    }

    /// The minimum scale does not hold for a Revision that no Route names.
    fn least_if_healthy(&self) -> i64 {
        if self.is_routed {
            self.least_if_reachable
        } else {
            self.least_if_unreachable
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
