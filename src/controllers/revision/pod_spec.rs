//! The pod of a Revision.

use k8s_openapi::api::core::v1::{
    Affinity, PodAffinityTerm, PodAntiAffinity, PodSpec, WeightedPodAffinityTerm,
};

use super::queue_proxy::queue_proxy;
use super::queue_volumes::queue_volumes;
use super::user_container::{complete_container, var_log_volume};
use crate::api::codec::Encode;
use crate::api::keys;
use crate::api::kubernetes::label_selector;
use crate::api::serving::{Revision, RevisionStatus};
use crate::controllers::world::World;
use crate::diagnostic::Diagnostic;
use crate::value::Value;

/// The user's pod, with the queue-proxy added and the cluster's defaults filled in. Mirrors `makePodSpec`.
pub(super) fn pod_spec(
    revision: &Revision,
    digests: &RevisionStatus,
    world: &World,
) -> Result<Value, Diagnostic> {
    let settings = world.settings;
    let mut pod = PodSpec {
        termination_grace_period_seconds: revision.spec.timeout_seconds,
        ..revision.spec.pod.clone()
    };
    for (container, status) in pod.containers.iter_mut().zip(&digests.container_statuses) {
        complete_container(container, &status.image_digest, revision, settings);
    }

    let mut mounts = Vec::new();
    for (volume, mount) in queue_volumes(revision, settings) {
        pod.volumes.get_or_insert_default().push(volume);
        mounts.push(mount);
    }
    if settings.observability.collect_var_log {
        pod.volumes.get_or_insert_default().push(var_log_volume());
    }

    if pod.enable_service_links.is_none() {
        pod.enable_service_links = settings.defaults.enable_service_links;
    }
    if pod.runtime_class_name.is_none() {
        let classes = &settings.deployment.runtime_classes;
        let class = classes.best(&revision.metadata.labels);
        pod.runtime_class_name = class.map(|class| class.to_string());
    }
    if pod.affinity.is_none() && settings.deployment.spread_over_nodes {
        pod.affinity = Some(spread_over_nodes(revision));
    }
    let mut pod = pod.encode();
    pod.append("containers", [queue_proxy(revision, &mounts, world)?]);
    Ok(pod)
}

fn spread_over_nodes(revision: &Revision) -> Affinity {
    let term = WeightedPodAffinityTerm {
        pod_affinity_term: PodAffinityTerm {
            label_selector: Some(label_selector(keys::REVISION, revision.name())),
            topology_key: keys::HOSTNAME.into(),
            ..PodAffinityTerm::default()
        },
        weight: 100,
    };
    Affinity {
        pod_anti_affinity: Some(PodAntiAffinity {
            preferred_during_scheduling_ignored_during_execution: Some(vec![term]),
            required_during_scheduling_ignored_during_execution: None,
        }),
        ..Affinity::default()
    }
}
