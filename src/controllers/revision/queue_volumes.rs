//! The volumes that only the queue-proxy mounts.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{
    DownwardAPIVolumeFile, DownwardAPIVolumeSource, ObjectFieldSelector, ProjectedVolumeSource,
    SecretVolumeSource, ServiceAccountTokenProjection, Volume, VolumeMount, VolumeProjection,
};

use crate::api::serving::Revision;
use crate::api::{keys, names};
use crate::settings::{Feature, Flag, Settings};
use crate::value::Text;

const TOKEN_LIFE_SECONDS: i64 = 3600;

/// Each volume with its mount.
pub(super) fn queue_volumes(
    revision: &Revision,
    settings: &Settings,
) -> Vec<(Volume, VolumeMount)> {
    let wants_pod_info = match settings.features.flag(Feature::MountPodInfo) {
        Flag::Enabled => true,
        Flag::Allowed => keys::POD_INFO.is_enabled(&revision.metadata.annotations),
        Flag::Disabled => false,
    };
    let audiences = &settings.deployment.token_audiences;

    let mut volumes = Vec::new();
    if wants_pod_info {
        volumes.push(mounted(pod_info(), "/etc/podinfo", Some(true)));
    }
    if !audiences.is_empty() {
        volumes.push(mounted(tokens(audiences), "/var/run/secrets/tokens", None));
    }
    if settings.network.system_internal_tls {
        volumes.push(mounted(certificate(), "/var/lib/knative/certs", Some(true)));
    }
    volumes
}

fn mounted(volume: Volume, path: &str, read_only: Option<bool>) -> (Volume, VolumeMount) {
    let mount = VolumeMount {
        name: volume.name.clone(),
        mount_path: path.into(),
        read_only,
        ..VolumeMount::default()
    };
    (volume, mount)
}

fn pod_info() -> Volume {
    let annotations = DownwardAPIVolumeFile {
        field_ref: Some(ObjectFieldSelector {
            api_version: None,
            field_path: "metadata.annotations".into(),
        }),
        path: "annotations".into(),
        ..DownwardAPIVolumeFile::default()
    };
    Volume {
        name: "pod-info".into(),
        downward_api: Some(DownwardAPIVolumeSource {
            default_mode: None,
            items: Some(vec![annotations]),
        }),
        ..Volume::default()
    }
}

fn tokens(audiences: &BTreeSet<Text>) -> Volume {
    let token = |audience: &Text| VolumeProjection {
        service_account_token: Some(ServiceAccountTokenProjection {
            audience: Some(audience.to_string()),
            expiration_seconds: Some(TOKEN_LIFE_SECONDS),
            path: audience.to_string(),
        }),
        ..VolumeProjection::default()
    };
    Volume {
        name: "knative-token-volume".into(),
        projected: Some(ProjectedVolumeSource {
            default_mode: None,
            sources: Some(audiences.iter().map(token).collect()),
        }),
        ..Volume::default()
    }
}

fn certificate() -> Volume {
    Volume {
        name: "server-certs".into(),
        secret: Some(SecretVolumeSource {
            secret_name: Some(names::SERVING_CERTS.into()),
            ..SecretVolumeSource::default()
        }),
        ..Volume::default()
    }
}
