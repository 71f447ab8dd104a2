//! A placeholder Service gives a Route, or one of its tags, a name in the cluster's DNS that leads to the ingress.

use super::hosts::Hosts;
use super::traffic::Traffic;
use crate::api::conditions::{INGRESS_READY, Status};
use crate::api::keys::{
    self,
    networking::{CLUSTER_LOCAL, VISIBILITY},
};
use crate::cluster::Index;
use crate::controllers::context::{Context, Halt, Outcome};
use crate::controllers::serverless_service::H2C_APP_PROTOCOL;
use crate::kube::{Kind, Object};
use crate::value::{Text, Value, object};

const HEADLESS: &str = "None";

pub(super) struct Placeholder {
    service: Object,
    endpoints: Option<Object>,
}

/// Takes the names before the Ingress is made, and gives up those of tags that are gone.
/// Mirrors `reconcilePlaceholderServices`.
pub(super) fn create_missing(
    context: &mut Context,
    route: &Object,
    traffic: &Traffic,
    hosts: &Hosts,
    status: &mut Status,
) -> Outcome<Vec<Placeholder>> {
    let mut placeholders = Vec::new();
    for tag in traffic.by_tag.keys() {
        let (name, host) = hosts
            .name(tag)
            .and_then(|name| Ok((name, hosts.by_route_labels(tag)?)))
            .map_err(|finding| context.fail(finding))?;
        let earlier = context.troubles.len();
        let placeholder = take_name(context, route, name, &host, status);
        for trouble in &mut context.troubles[earlier..] {
            (trouble.kind, trouble.finding) =
                (Kind::Route, hosts.about(tag, trouble.finding.clone()));
        }
        placeholders.push(placeholder?);
    }
    let wanted: rustc_hash::FxHashSet<&Text> = placeholders
        .iter()
        .map(|placeholder| placeholder.service.name())
        .collect();
    for orphan in context
        .list(Kind::Service, Index::Route, &route.key)
        .iter()
        .filter(|service| !wanted.contains(service.name()))
    {
        context.delete(&orphan.key);
        context.delete(&orphan.key.namesake(Kind::Endpoints));
    }
    Ok(placeholders)
}

fn take_name(
    context: &mut Context,
    route: &Object,
    name: Text,
    host: &str,
    status: &mut Status,
) -> Result<Placeholder, Halt> {
    let key = route.key.sibling(Kind::Service, name.clone());
    let service = match context.owned(&key, route, status, INGRESS_READY)? {
        Some(existing) => existing,
        None => context.save(child(route, Kind::Service, name, alias(host)))?,
    };
    Ok(Placeholder {
        service,
        endpoints: context.owned(&key.namesake(Kind::Endpoints), route, status, INGRESS_READY)?,
    })
}

/// Points the placeholders at the ingress, once that has an address. Mirrors `updatePlaceholderServices`.
pub(super) fn point_at(
    context: &mut Context,
    route: &Object,
    ingress: &Object,
    placeholders: Vec<Placeholder>,
) -> Outcome {
    for Placeholder {
        mut service,
        endpoints,
    } in placeholders
    {
        let private = &ingress.status()["privateLoadBalancer"]["ingress"];
        let is_private = service.labels()[VISIBILITY].str() == CLUSTER_LOCAL || !private.is_empty();
        let [address] = if is_private {
            private
        } else {
            &ingress.status()["publicLoadBalancer"]["ingress"]
        }
        .items() else {
            continue;
        };
        let Some(spec) = service_spec(address) else {
            continue;
        };
        let desired = child(route, Kind::Service, service.name().clone(), spec);
        if let Some(spec) = in_place(service.spec(), desired.spec()) {
            service.set("spec", spec);
            service.set_labels(service.labels().union(desired.labels()));
            service.set_annotations(service.annotations().union(desired.annotations()));
        } else {
            context.delete(&service.key);
            service = desired;
        }
        let key = context.save(service)?.key;

        if !context.mends_unwatched() {
            continue;
        }
        if address["ip"].is_empty() {
            context.delete(&key.namesake(Kind::Endpoints));
        } else {
            let mut endpoints =
                endpoints.unwrap_or_else(|| child(route, Kind::Endpoints, key.name, Value::Null));
            let port = object! { appProtocol: H2C_APP_PROTOCOL, name: "http2", port: 80 };
            endpoints.set(
                "subsets",
                [object! { addresses: [{ ip: &address["ip"] }], ports: [port] }],
            );
            context.save(endpoints)?;
        }
    }
    Ok(())
}

/// The spec to write, with what Kubernetes allocated. None if Kubernetes cannot make the change in place.
fn in_place(live: &Value, desired: &Value) -> Option<Value> {
    let is_headless = |spec: &Value| spec["clusterIP"].str() == HEADLESS;
    let mut spec = desired.clone();
    if live["type"].str() != "ExternalName" {
        if live["type"] != desired["type"] || is_headless(live) != is_headless(desired) {
            return None;
        }
        ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]
            .into_iter()
            .for_each(|key| spec.set(key, &live[key]));
    }
    Some(spec)
}

/// Mirrors `MakeK8sService`.
fn service_spec(address: &Value) -> Option<Value> {
    let host = [&address["domainInternal"], &address["domain"]]
        .into_iter()
        .find(|host| !host.is_empty());
    match host {
        _ if !address["ip"].is_empty() => {
            Some(object! { clusterIP: HEADLESS, ports: [h2c_port()], type: "ClusterIP" })
        }
        Some(host) => Some(alias(host.str())),
        // The mesh intercepts the request, and needs only a name that resolves.
        None => address["meshOnly"]
            .is_true()
            .then(|| object! { ports: [{ name: "http", port: 80 }], type: "ClusterIP" }),
    }
}

fn alias(host: &str) -> Value {
    object! { externalName: host, ports: [h2c_port()], sessionAffinity: "None", type: "ExternalName" }
}

fn h2c_port() -> Value {
    object! { appProtocol: H2C_APP_PROTOCOL, name: "http2", port: 80, protocol: "TCP", targetPort: 80 }
}

/// The Route's visibility is left out, so that the label on a placeholder can be its user's own.
fn child(route: &Object, kind: Kind, name: Text, spec: Value) -> Object {
    let labels = route
        .labels()
        .without(|key| key == VISIBILITY)
        .with(keys::ROUTE, route.name());
    route.child(kind, name, labels, route.annotations().clone(), spec)
}
