//! A ServerlessService makes the two Services in front of a Revision's pods, and the Endpoints of the public one.

use k8s_openapi::api::core::v1::{ServicePort, ServiceSpec};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::context::{Context, Halt, Outcome};
use crate::api::codec::Encode;
use crate::api::conditions::{Conditions, READY};
use crate::api::keys::networking::{SERVERLESS_SERVICE, SERVICE_TYPE};
use crate::api::kubernetes::{Endpoints, KubernetesService, Workload, WorkloadSpec};
use crate::api::networking::{H2C_APP_PROTOCOL, ServerlessService, ServerlessServiceStatus};
use crate::api::revision::{Protocol, ports};
use crate::api::{Metadata, Status, names};
use crate::kube::Kind;
use crate::readiness::autoscaler::observe_backends;
use crate::settings::{Release, Releases};
use crate::value::Text;

/// Whether the queue-proxy and the private Service list the port that drains requests. The queue-proxy listens on it in every release.
pub(super) const LISTS_ADMIN_PORT: Releases = Releases::before("1.21");

pub(super) fn reconcile(
    context: &mut Context,
    sks: &ServerlessService,
    status: &mut Status<ServerlessServiceStatus>,
) -> Outcome {
    let target = sks.spec.object_ref.name.clone();
    let deployment_key = sks.metadata.sibling(Kind::Deployment, target);
    let deployment = context.get::<WorkloadSpec>(&deployment_key).ok_or(Halt)?;

    let private_name = names::private_service(sks.name());
    let release = context.settings.release;
    let build = || private_service(sks, &deployment, release);
    save_service(context, sks, &private_name, build, &mut status.conditions)?;
    status.private_service_name = Some(private_name);

    let build = || public_service(sks);
    save_service(context, sks, sks.name(), build, &mut status.conditions)?;
    status.service_name = Some(sks.name().clone());

    let endpoints_key = sks.metadata.with_kind(Kind::Endpoints);
    if !context.has_child(&endpoints_key, &mut status.conditions, READY)? {
        context.save(public_endpoints(sks).encode())?;
    }
    observe_backends(&mut status.conditions, &deployment);
    Ok(())
}

fn save_service(
    context: &mut Context,
    sks: &ServerlessService,
    name: &Text,
    build: impl FnOnce() -> KubernetesService,
    conditions: &mut Conditions,
) -> Outcome {
    let key = sks.metadata.sibling(Kind::Service, name.clone());
    context.has_child(&key, conditions, READY)?;
    context.save_if_outdated(&key, (), |context, ()| {
        let mut desired = build();
        let Some(existing) = context.get_stored(&key) else {
            let last = &context.world.parts.ports[usize::from(name == sks.name())];
            let ports = last.reuse_or(desired.spec.ports.take(), Encode::encode);
            let mut created = desired.encode();
            created.entry("spec").set("ports", ports);
            return context.save(created);
        };
        // The rest of the spec, such as the cluster IP, is not Knative's.
        context.edit_spec(existing, |spec: &mut ServiceSpec| {
            spec.ports = desired.spec.ports;
            spec.selector = desired.spec.selector;
        })
    })
}

/// Mirrors `MakePublicService`.
fn public_service(sks: &ServerlessService) -> KubernetesService {
    let protocol = Protocol::named(&sks.spec.protocol_type);
    KubernetesService::new(
        metadata(sks, sks.name().clone(), "Public"),
        ServiceSpec {
            ports: Some(vec![
                serving_port(protocol, protocol.service_port()),
                https_port(),
            ]),
            ..ServiceSpec::default()
        },
    )
}

/// Mirrors `MakePublicEndpoints`. Its addresses are those of the pods or of the activator, and change with the load.
fn public_endpoints(sks: &ServerlessService) -> Endpoints {
    Endpoints {
        metadata: metadata(sks, sks.name().clone(), "Public"),
        subsets: None,
    }
}

/// Mirrors `MakePrivateService`.
fn private_service(
    sks: &ServerlessService,
    deployment: &Workload,
    release: &Release,
) -> KubernetesService {
    let protocol = Protocol::named(&sks.spec.protocol_type);
    let mut ports = vec![
        serving_port(protocol, 80),
        https_port(),
        named_port(ports::AUTOSCALER_METRICS),
        named_port(ports::USER_METRICS),
    ];
    if release.is_in(LISTS_ADMIN_PORT) {
        let (name, number) = ports::ADMIN;
        ports.push(port(name, number, IntOrString::Int(number)));
    }
    // Istio's sidecar lets a request through to a pod's address only on a port that some Service lists.
    let name = format!("{}-istio", protocol.port_name());
    let number = protocol.queue_port();
    ports.push(port(&name, number, IntOrString::Int(number)));
    KubernetesService::new(
        metadata(sks, names::private_service(sks.name()), "Private"),
        ServiceSpec {
            ports: Some(ports),
            selector: deployment.spec.selector.match_labels.clone(),
            ..ServiceSpec::default()
        },
    )
}

fn metadata(sks: &ServerlessService, name: Text, service_type: &str) -> Metadata {
    Metadata {
        labels: sks.metadata.labels.with_all(&mut [
            (SERVERLESS_SERVICE, sks.name().into()),
            (SERVICE_TYPE, service_type.into()),
        ]),
        annotations: sks.metadata.annotations.clone(),
        ..sks.child(name)
    }
}

fn serving_port(protocol: Protocol, number: i32) -> ServicePort {
    let target = IntOrString::Int(protocol.queue_port());
    ServicePort {
        app_protocol: match protocol {
            Protocol::Http1 => None,
            Protocol::H2c => Some(H2C_APP_PROTOCOL.into()),
        },
        ..port(protocol.port_name(), number, target)
    }
}

fn https_port() -> ServicePort {
    port("https", 443, IntOrString::Int(ports::QUEUE_HTTPS))
}

/// A port of the queue-proxy, under its own name and number.
fn named_port((name, number): (&str, i32)) -> ServicePort {
    port(name, number, IntOrString::String(name.into()))
}

fn port(name: &str, number: i32, target: IntOrString) -> ServicePort {
    ServicePort {
        name: Some(name.into()),
        port: number,
        protocol: Some("TCP".into()),
        target_port: Some(target),
        ..ServicePort::default()
    }
}
