//! The non-Knative manifests that affect a plan: ConfigMaps and Secrets, Kubernetes Services that take up a name,
//! PersistentVolumeClaims, ClusterDomainClaims, and namespace policies.

use super::live::stored;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Kind, Manifest, apply};

/// Deletes the non-Knative objects that the base's manifests put into a predicted cluster.
pub(super) fn clear(cluster: &mut Cluster) {
    let mut keys = Vec::new();
    for object in cluster.objects() {
        if !object.key.kind.is_serving() && object.owners().is_empty() {
            keys.push(object.key.clone());
        }
    }
    for key in &keys {
        cluster.delete(key);
    }
}

pub(super) fn add(
    cluster: &mut Cluster,
    manifests: &[Manifest],
    diagnostics: &mut Vec<Diagnostic>,
) {
    for manifest in manifests {
        if manifest.kind().is_none_or(Kind::is_serving) {
            continue;
        }
        let Some(object) = stored(manifest) else {
            continue;
        };
        // A manifest with an owner comes from a dump or an earlier render, and nobody applies it.
        if !object.owners().is_empty() {
            continue;
        }
        let replaces_live_object = matches!(
            object.key.kind,
            Kind::ConfigMap
                | Kind::Secret
                | Kind::PersistentVolumeClaim
                | Kind::ClusterDomainClaim
                | Kind::LimitRange
                | Kind::ResourceQuota
                | Kind::PriorityClass
                | Kind::RuntimeClass
        );
        match cluster.get(&object.key) {
            // Keep the fields that others have set in the cluster, such as a Namespace's Pod Security level.
            Some(existing) if !replaces_live_object && object.key.kind.is_policy() => {
                cluster.put(apply::client_side(&object, Some(existing)).object);
            }
            Some(existing) if !replaces_live_object => {
                let owner = &cluster.root_of(existing).key;
                if owner.kind.is_serving() {
                    diagnostics.push(manifest.locate(name_is_taken(&object.key, owner)));
                }
            }
            _ => {
                cluster.put(object);
            }
        }
    }
}

fn name_is_taken(child: &Key, parent: &Key) -> Diagnostic {
    let message = format!(
        "Knative has made the {child} for the {parent}, and will keep overwriting what this manifest sets"
    );
    Diagnostic::warning(Code::NotOwned, message).help("choose another name")
}
