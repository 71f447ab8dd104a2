//! A ServerlessService makes the two Services in front of a Revision's pods, and the Endpoints of the public one.

use super::context::{Context, Halt, Outcome};
use crate::api::conditions::{Condition, READY, Status};
use crate::api::keys::networking::{SERVERLESS_SERVICE, SERVICE_TYPE};
use crate::api::names;
use crate::api::revision::{Protocol, ports};
use crate::kube::{Kind, Object};
use crate::value::{Text, Value, object};

pub(super) const H2C_APP_PROTOCOL: &str = "kubernetes.io/h2c";

pub(super) fn reconcile(context: &mut Context, sks: &Object, status: &mut Status) -> Outcome {
    let deployment = context
        .get(
            &sks.key
                .sibling(Kind::Deployment, sks.spec()["objectRef"]["name"].text()),
        )
        .ok_or(Halt)?;
    for (desired, field) in [
        (private_service(sks, &deployment), "privateServiceName"),
        (public_service(sks), "serviceName"),
    ] {
        let mut service = context
            .owned(&desired.key, sks, status, READY)?
            .unwrap_or(desired.clone());
        // The rest of the spec, such as the cluster IP, is not Knative's.
        ["ports", "selector"]
            .into_iter()
            .for_each(|key| service.entry("spec").set(key, &desired.spec()[key]));
        status.set(field, context.save(service)?.name());
    }
    // Its addresses are those of the pods or of the activator, and change with the load.
    let endpoints = child(
        sks,
        Kind::Endpoints,
        sks.name().clone(),
        "Public",
        Value::Null,
    );
    if context.owned(&endpoints.key, sks, status, READY)?.is_none() {
        context.save(endpoints)?;
    }
    let has_pods = deployment.status()["readyReplicas"].int() > 0;
    status.mark(
        READY,
        if has_pods {
            Condition::TRUE
        } else {
            Condition::unknown("NoHealthyBackends", "")
        },
    );
    Ok(())
}

fn child(sks: &Object, kind: Kind, name: Text, service_type: &str, spec: Value) -> Object {
    let labels = sks
        .labels()
        .clone()
        .with(SERVERLESS_SERVICE, sks.name())
        .with(SERVICE_TYPE, service_type);
    sks.child(kind, name, labels, sks.annotations().clone(), spec)
}

/// Mirrors `MakePublicService`.
fn public_service(sks: &Object) -> Object {
    let protocol = Protocol::named(sks.spec()["protocolType"].str());
    child(
        sks,
        Kind::Service,
        sks.name().clone(),
        "Public",
        object! { ports: serving_ports(protocol, protocol.service_port()) },
    )
}

/// Mirrors `MakePrivateService`.
fn private_service(sks: &Object, deployment: &Object) -> Object {
    let protocol = Protocol::named(sks.spec()["protocolType"].str());
    let metrics = [ports::AUTOSCALER_METRICS, ports::USER_METRICS]
        .map(|(name, number)| port(name, number, name));
    // Istio's sidecar lets a request through to a pod's address only on a port that some Service lists.
    let for_istio = port(
        &format!("{}-istio", port_name(protocol)),
        protocol.queue_port(),
        protocol.queue_port(),
    );
    let spec = object! {
        ports: serving_ports(protocol, 80).into_iter().chain(metrics).chain([for_istio]).collect::<Value>(),
        selector: &deployment.spec()["selector"]["matchLabels"],
    };
    child(
        sks,
        Kind::Service,
        names::private_service(sks.name()),
        "Private",
        spec,
    )
}

fn serving_ports(protocol: Protocol, number: i64) -> [Value; 2] {
    let mut plain = port(port_name(protocol), number, protocol.queue_port());
    plain.set(
        "appProtocol",
        (protocol == Protocol::H2c).then_some(H2C_APP_PROTOCOL),
    );
    [plain, port("https", 443, ports::QUEUE_HTTPS)]
}

fn port_name(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Http1 => "http",
        Protocol::H2c => "http2",
    }
}

fn port(name: &str, number: i64, target: impl Into<Value>) -> Value {
    object! { name: name, port: number, protocol: "TCP", targetPort: target.into() }
}
