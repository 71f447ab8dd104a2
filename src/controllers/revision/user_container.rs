//! What Knative adds to the containers that the user wrote.

use k8s_openapi::api::core::v1::{
    Container, ContainerPort, EmptyDirVolumeSource, HTTPGetAction, Lifecycle, LifecycleHandler,
    Probe, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::queue_probes::{is_network_probe, probes_sidecars};
use super::variables::{from_pod_field, variable};
use crate::api::keys;
use crate::api::revision::ports;
use crate::api::serving::{Revision, RevisionSpec};
use crate::settings::{Releases, Settings};

/// With `multi-container-probing`, a liveness probe may have a port of its own.
pub(crate) const KEEPS_LIVENESS_PORT: Releases = Releases::since("1.22");

const VAR_LOG_VOLUME: &str = "knative-var-log";

/// Mirrors `makeContainer`. `pinned_image` is empty in a registry whose tags are not resolved.
pub(super) fn complete_container(
    container: &mut Container,
    pinned_image: &str,
    revision: &Revision,
    settings: &Settings,
) {
    if !pinned_image.is_empty() {
        container.image = Some(pinned_image.into());
        // A real cluster would have a digest here, and this is the default pull policy for a digest.
        if !pinned_image.contains('@') && container.image_pull_policy.is_none() {
            container.image_pull_policy = Some("IfNotPresent".into());
        }
    }
    if revision.spec.serves(container) {
        complete_serving_container(container, &revision.spec, settings);
    }
    let own = &revision.metadata;
    container.env.get_or_insert_default().extend([
        variable("K_REVISION", &own.name),
        variable("K_CONFIGURATION", own.label(keys::CONFIGURATION)),
        variable("K_SERVICE", own.label(keys::SERVICE)),
    ]);
    container.lifecycle = Some(wait_for_drain());
    if container.termination_message_policy.is_none() {
        container.termination_message_policy = Some("FallbackToLogsOnError".into());
    }
    // The queue-proxy runs every readiness probe but a command.
    container
        .readiness_probe
        .take_if(|probe| is_network_probe(probe));
    if settings.observability.collect_var_log {
        mount_var_log(container);
    }
}

pub(super) fn var_log_volume() -> Volume {
    Volume {
        name: VAR_LOG_VOLUME.into(),
        empty_dir: Some(EmptyDirVolumeSource::default()),
        ..Volume::default()
    }
}

/// Mirrors `makeServingContainer`.
fn complete_serving_container(container: &mut Container, spec: &RevisionSpec, settings: &Settings) {
    let user_port = spec.user_port();
    container.ports = Some(vec![ContainerPort {
        container_port: user_port,
        name: Some(ports::USER_NAME.into()),
        ..ContainerPort::default()
    }]);
    let env = container.env.get_or_insert_default();
    env.push(variable("PORT", user_port));
    if let Some(probe) = &mut container.liveness_probe {
        let keeps_own_port =
            settings.release.is_in(KEEPS_LIVENESS_PORT) && probes_sidecars(spec, settings);
        aim_at_user_port(probe, user_port, keeps_own_port);
    }
}

/// Mirrors `rewriteUserLivenessProbe`. Even where a probe may keep its own port, only a number counts as one.
fn aim_at_user_port(probe: &mut Probe, user_port: i32, keeps_own_port: bool) {
    let http_port = probe.http_get.as_mut().map(|action| &mut action.port);
    let tcp_port = probe.tcp_socket.as_mut().map(|action| &mut action.port);
    for port in [http_port, tcp_port].into_iter().flatten() {
        let has_own_port = matches!(port, IntOrString::Int(number) if *number != 0);
        if !(keeps_own_port && has_own_port) {
            *port = IntOrString::Int(user_port);
        }
    }
}

/// Holds back SIGTERM until the queue-proxy has no request left.
fn wait_for_drain() -> Lifecycle {
    Lifecycle {
        pre_stop: Some(LifecycleHandler {
            http_get: Some(HTTPGetAction {
                path: Some("/wait-for-drain".into()),
                port: IntOrString::Int(ports::ADMIN.1),
                ..HTTPGetAction::default()
            }),
            ..LifecycleHandler::default()
        }),
        ..Lifecycle::default()
    }
}

fn mount_var_log(container: &mut Container) {
    let folder = format!(
        "$(K_INTERNAL_POD_NAMESPACE)_$(K_INTERNAL_POD_NAME)_{}",
        container.name
    );
    let mounts = container.volume_mounts.get_or_insert_default();
    mounts.push(VolumeMount {
        name: VAR_LOG_VOLUME.into(),
        mount_path: "/var/log".into(),
        sub_path_expr: Some(folder),
        ..VolumeMount::default()
    });
    container.env.get_or_insert_default().extend([
        from_pod_field("K_INTERNAL_POD_NAME", "metadata.name"),
        from_pod_field("K_INTERNAL_POD_NAMESPACE", "metadata.namespace"),
    ]);
}
