//! The sidecar that every request passes through.

use k8s_openapi::api::core::v1::{
    Capabilities, Container, ContainerPort, SeccompProfile, SecurityContext, VolumeMount,
};

use super::queue_environment::environment;
use super::queue_probes::own_probe;
use super::queue_resources::resources;
use crate::api::codec::Encode;
use crate::api::revision::{Protocol, QUEUE_PROXY, ports};
use crate::api::serving::Revision;
use crate::controllers::serverless_service::LISTS_ADMIN_PORT;
use crate::controllers::world::World;
use crate::diagnostic::Diagnostic;
use crate::settings::Settings;
use crate::value::{Value, omit_empty};

/// Mirrors `makeQueueContainer`.
pub(super) fn queue_proxy(
    revision: &Revision,
    mounts: &[VolumeMount],
    world: &World,
) -> Result<Value, Diagnostic> {
    let encode = |protocol: &Protocol| common_fields(*protocol, world).encode();
    let common = world
        .parts
        .queue_proxy
        .reuse_or(revision.spec.protocol(), encode);
    let container = common.map().with_all(&mut [
        ("env", environment(revision, world)?),
        ("readinessProbe", own_probe(&revision.spec).encode()),
        ("resources", resources(revision, world.settings).encode()),
        ("volumeMounts", omit_empty(mounts.encode())),
    ]);
    Ok(container.into())
}

fn common_fields(protocol: Protocol, world: &World) -> Container {
    Container {
        name: QUEUE_PROXY.into(),
        image: Some(world.queue_proxy_image.to_string()),
        ports: Some(container_ports(protocol, world.settings)),
        security_context: Some(SecurityContext {
            allow_privilege_escalation: Some(false),
            capabilities: Some(Capabilities {
                add: None,
                drop: Some(vec!["ALL".into()]),
            }),
            read_only_root_filesystem: Some(true),
            run_as_non_root: Some(true),
            seccomp_profile: Some(SeccompProfile {
                localhost_profile: None,
                type_: "RuntimeDefault".into(),
            }),
            ..SecurityContext::default()
        }),
        ..Container::default()
    }
}

fn container_ports(protocol: Protocol, settings: &Settings) -> Vec<ContainerPort> {
    let mut all = Vec::new();
    if settings.release.is_in(LISTS_ADMIN_PORT) {
        all.push(port(ports::ADMIN));
    }
    all.push(port(ports::AUTOSCALER_METRICS));
    all.push(port(ports::USER_METRICS));
    if settings.observability.profiling {
        all.push(port(("profiling-port", ports::PROFILING)));
    }
    all.push(port(("queue-port", protocol.queue_port())));
    all.push(port(("https-port", ports::QUEUE_HTTPS)));
    all
}

fn port((name, number): (&str, i32)) -> ContainerPort {
    ContainerPort {
        container_port: number,
        name: Some(name.into()),
        protocol: Some("TCP".into()),
        ..ContainerPort::default()
    }
}
