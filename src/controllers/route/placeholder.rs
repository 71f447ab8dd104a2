//! A placeholder Service gives a Route, or one of its tags, a name in the cluster's DNS that leads to the ingress.

use k8s_openapi::api::core::v1::{
    EndpointAddress, EndpointPort, EndpointSubset, ServicePort, ServiceSpec,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::hosts::Hosts;
use super::traffic::Traffic;
use crate::api::Metadata;
use crate::api::codec::Encode;
use crate::api::conditions::{Conditions, INGRESS_READY};
use crate::api::keys;
use crate::api::keys::networking::{CLUSTER_LOCAL, VISIBILITY};
use crate::api::kubernetes::{Endpoints, KubernetesService};
use crate::api::networking::{H2C_APP_PROTOCOL, Ingress, LoadBalancerAddress};
use crate::api::serving::Route;
use crate::controllers::context::{Context, Halt, Outcome};
use crate::kube::{Key, Kind, Object};
use crate::settings::Releases;
use crate::value::Text;

/// Before, a placeholder's labels and annotations were set once.
const UPDATES_METADATA: Releases = Releases::since("1.18.1").with_backports(&["1.17.2"]);

/// The `clusterIP` of a Service that has none.
const HEADLESS: &str = "None";
const CLUSTER_IP: &str = "ClusterIP";
const EXTERNAL_NAME: &str = "ExternalName";

/// Reserves a Service name for each tag before the Ingress is created, and returns their keys. Mirrors
/// `reconcilePlaceholderServices`.
pub(super) fn create_missing(
    context: &mut Context,
    route: &Route,
    traffic: &Traffic,
    hosts: &Hosts,
    conditions: &mut Conditions,
) -> Outcome<Vec<Key>> {
    let mut placeholders = Vec::new();
    for tag in traffic.tags() {
        let name = hosts.name(tag).map_err(|error| context.fail(error))?;
        let host = hosts.by_route_labels(tag);
        let host = host.map_err(|error| context.fail(error))?;
        let key = route.metadata.sibling(Kind::Service, name);
        let earlier = context.effects.reconcile_diagnostics.len();
        if reserve_name(context, route, &key, &host, conditions).is_err() {
            // The user never wrote the placeholder, but did write the tag that it is named after.
            for reported in context.effects.reconcile_diagnostics.split_off(earlier) {
                context.report(hosts.about(tag, reported.diagnostic));
            }
            return Err(Halt);
        }
        placeholders.push(key);
    }
    Ok(placeholders)
}

/// Deletes the placeholders of tags that were removed.
pub(super) fn delete_others(context: &mut Context, existing: &[Object], wanted: &[Key]) {
    let wanted: rustc_hash::FxHashSet<&Key> = wanted.iter().collect();
    for service in existing {
        if !wanted.contains(&service.key) {
            context.delete(&service.key);
            context.delete(&service.key.with_kind(Kind::Endpoints));
        }
    }
}

/// Points a placeholder at the ingress, once that has an address. Mirrors `updatePlaceholderServices`.
pub(super) fn point_at(
    context: &mut Context,
    route: &Route,
    key: &Key,
    ingress: &Ingress,
) -> Outcome {
    let Some(existing) = context.get_stored(key) else {
        return Ok(());
    };
    let Some(address) = address(ingress, &existing) else {
        return Ok(());
    };
    let Some(spec) = service_spec(address) else {
        return Ok(());
    };
    context.save_if_outdated(key, address.clone(), |context, _| {
        let desired = KubernetesService::new(metadata(route, &key.name), spec);
        update(context, existing, desired)
    })?;
    if context.repairs_unwatched() {
        save_endpoints(context, route, key, address)?;
    }
    Ok(())
}

fn reserve_name(
    context: &mut Context,
    route: &Route,
    key: &Key,
    host: &str,
    conditions: &mut Conditions,
) -> Outcome {
    if !context.has_child(key, conditions, INGRESS_READY)? {
        let desired = KubernetesService::new(metadata(route, &key.name), alias(host));
        context.save(desired.encode())?;
    }
    context.has_child(&key.with_kind(Kind::Endpoints), conditions, INGRESS_READY)?;
    Ok(())
}

/// The private load balancer is preferred. Knative uses none that has several addresses.
fn address<'a>(ingress: &'a Ingress, placeholder: &Object) -> Option<&'a LoadBalancerAddress> {
    let private = ingress.status.private_load_balancer.as_ref();
    let is_private = placeholder.labels()[VISIBILITY].str() == CLUSTER_LOCAL
        || private.is_some_and(|private| !private.ingress.is_empty());
    let balancer = if is_private {
        private?
    } else {
        ingress.status.public_load_balancer.as_ref()?
    };
    match balancer.ingress.as_slice() {
        [only] => Some(only),
        _ => None,
    }
}

fn update(context: &mut Context, mut existing: Object, mut desired: KubernetesService) -> Outcome {
    let live: ServiceSpec = context.decode_spec(&existing)?;
    if live.type_.as_deref() != Some(EXTERNAL_NAME) {
        // Kubernetes cannot change in place whether a Service has a cluster IP.
        if live.type_ != desired.spec.type_ || is_headless(&live) != is_headless(&desired.spec) {
            context.delete(&existing.key);
            return context.save(desired.encode());
        }
        desired.spec.cluster_ip = live.cluster_ip;
        desired.spec.cluster_ips = live.cluster_ips;
        desired.spec.ip_families = live.ip_families;
        desired.spec.ip_family_policy = live.ip_family_policy;
    }
    existing.set("spec", desired.spec.encode());
    if context.settings.release.is_in(UPDATES_METADATA) {
        existing.set_labels(existing.labels().union(&desired.metadata.labels));
        existing.set_annotations(existing.annotations().union(&desired.metadata.annotations));
    }
    context.save(existing)
}

/// Only a placeholder for an IP address has Endpoints.
fn save_endpoints(
    context: &mut Context,
    route: &Route,
    placeholder: &Key,
    address: &LoadBalancerAddress,
) -> Outcome {
    let key = placeholder.with_kind(Kind::Endpoints);
    if address.ip.is_empty() {
        context.delete(&key);
        return Ok(());
    }
    let desired = endpoints(route, &key.name, &address.ip);
    let Some(mut existing) = context.get_stored(&key) else {
        return context.save(desired.encode());
    };
    desired.copy_addresses_to(&mut existing);
    context.save(existing)
}

/// Mirrors `MakeK8sService`.
fn service_spec(address: &LoadBalancerAddress) -> Option<ServiceSpec> {
    if !address.ip.is_empty() {
        Some(ServiceSpec {
            cluster_ip: Some(HEADLESS.into()),
            ports: Some(vec![h2c_port()]),
            type_: Some(CLUSTER_IP.into()),
            ..ServiceSpec::default()
        })
    } else if !address.domain_internal.is_empty() {
        Some(alias(&address.domain_internal))
    } else if !address.domain.is_empty() {
        Some(alias(&address.domain))
    } else if address.mesh_only {
        // The mesh intercepts the request, and needs only a name that resolves.
        Some(ServiceSpec {
            ports: Some(vec![ServicePort {
                name: Some("http".into()),
                port: 80,
                ..ServicePort::default()
            }]),
            type_: Some(CLUSTER_IP.into()),
            ..ServiceSpec::default()
        })
    } else {
        None
    }
}

fn alias(host: &str) -> ServiceSpec {
    ServiceSpec {
        external_name: Some(host.into()),
        ports: Some(vec![h2c_port()]),
        session_affinity: Some("None".into()),
        type_: Some(EXTERNAL_NAME.into()),
        ..ServiceSpec::default()
    }
}

fn h2c_port() -> ServicePort {
    ServicePort {
        app_protocol: Some(H2C_APP_PROTOCOL.into()),
        name: Some("http2".into()),
        node_port: None,
        port: 80,
        protocol: Some("TCP".into()),
        target_port: Some(IntOrString::Int(80)),
    }
}

fn endpoints(route: &Route, name: &Text, ip: &str) -> Endpoints {
    Endpoints {
        metadata: metadata(route, name),
        subsets: Some(vec![EndpointSubset {
            addresses: Some(vec![EndpointAddress {
                ip: ip.into(),
                ..EndpointAddress::default()
            }]),
            not_ready_addresses: None,
            ports: Some(vec![EndpointPort {
                app_protocol: Some(H2C_APP_PROTOCOL.into()),
                name: Some("http2".into()),
                port: 80,
                protocol: None,
            }]),
        }]),
    }
}

/// The Route's visibility label is not copied, so that users can set that label on a placeholder themselves.
fn metadata(route: &Route, name: &Text) -> Metadata {
    let labels = route.metadata.labels.without(|key| key == VISIBILITY);
    Metadata {
        labels: labels.with_all(&mut [(keys::ROUTE, route.name().into())]),
        annotations: route.metadata.annotations.clone(),
        ..route.child(name.clone())
    }
}

fn is_headless(spec: &ServiceSpec) -> bool {
    spec.cluster_ip.as_deref() == Some(HEADLESS)
}
