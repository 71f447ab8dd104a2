//! What a cluster has besides Knative: an issuer, kubelets, an ingress and a clock. All but the clock only report
//! status, and only for what the plan creates or changes, so a failure in live state stays.

use std::net::IpAddr;
use std::str::FromStr;

use super::context::World;
use crate::api::conditions::{Condition, READY};
use crate::api::keys::networking::{INGRESS_CLASS, ROLLOUT};
use crate::api::rollout::Rollout;
use crate::kube::names::Form;
use crate::kube::validation::validate_pods;
use crate::kube::{Kind, Object};
use crate::value::{Value, object, omit_empty};

/// The address that the ingress reports, as it stands in an Ingress's status.
#[derive(Clone, Debug, PartialEq)]
pub struct LoadBalancer(Value);

impl FromStr for LoadBalancer {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_host = |host: &str| Form::Subdomain.fits(host.strip_suffix('.').unwrap_or(host));
        Ok(Self(match text.split_once('=').unwrap_or((text, "")) {
            ("ip", address) if address.parse::<IpAddr>().is_ok() => object! { ip: address },
            ("domain-internal", host) if is_host(host) => object! { domainInternal: host },
            ("domain", host) if is_host(host) => object! { domain: host },
            ("mesh", "") => object! { meshOnly: true },
            _ => return Err("write ip=ADDRESS, domain-internal=HOST, domain=HOST or mesh"),
        }))
    }
}

/// The in-cluster gateway of the ingresses whose usual one is known.
const GATEWAYS: [(&str, &str); 2] = [
    ("istio", "knative-local-gateway.istio-system"),
    ("kourier", "kourier-internal.kourier-system"),
];

pub(super) fn usual_gateway(ingress: &Object) -> Option<&'static str> {
    let class = INGRESS_CLASS
        .get(ingress.annotations())?
        .split('.')
        .next()?;
    GATEWAYS
        .iter()
        .find(|(name, _)| *name == class)
        .map(|(_, gateway)| *gateway)
}

/// The kinds that wait for something outside Knative, in the order in which they become ready.
pub(super) fn readiness_class(kind: Kind) -> Option<usize> {
    [Kind::Certificate, Kind::Deployment, Kind::Ingress]
        .iter()
        .position(|waiting| *waiting == kind)
}

pub(super) fn become_ready(object: &mut Object, world: &World) {
    let ready = |names: &[&str]| {
        names
            .iter()
            .map(|name| Condition::TRUE.to_value(name))
            .collect::<Value>()
    };
    let mut status = object.status().clone();
    match object.key.kind {
        // New settings do not mend a container that was failing.
        Kind::Deployment if status.exists() => {}
        Kind::Deployment if validate_pods(object).has_errors() => {
            let failure = Condition {
                reason: "FailedCreate",
                message: "the cluster refuses its pods",
                ..Condition::TRUE
            };
            status = object! { conditions: [failure.to_value("ReplicaFailure")] };
        }
        Kind::Deployment => {
            let replicas = omit_empty(&object.spec()["replicas"]);
            let progressing = Condition {
                reason: "NewReplicaSetAvailable",
                ..Condition::TRUE
            };
            status = object! {
                availableReplicas: &replicas,
                conditions: [Condition::TRUE.to_value("Available"), progressing.to_value("Progressing")],
                readyReplicas: &replicas,
                replicas: &replicas,
                updatedReplicas: &replicas,
            };
        }
        Kind::Ingress => {
            status.set(
                "conditions",
                ready(&["LoadBalancerReady", "NetworkConfigured", READY]),
            );
            if !has_address(&status) {
                let gateway = usual_gateway(object).unwrap_or(GATEWAYS[0].1);
                let usual = || object! { domainInternal: format!("{gateway}.{}", world.settings.domains.local) };
                set_address(
                    &mut status,
                    world
                        .load_balancer
                        .clone()
                        .map_or_else(usual, |given| given.0),
                );
            }
        }
        _ => status.set("conditions", ready(&[READY])),
    }
    status.set("observedGeneration", object.generation());
    object.set("status", status);
}

/// A live Ingress with the address that was given and the rollout steps that fell due. None if that is how it is.
pub(super) fn as_of_now(live: &Object, world: &World) -> Option<Object> {
    let mut ingress = live.clone();
    if let Some(given) = &world.load_balancer {
        set_address(ingress.entry("status"), given.0.clone());
    }
    if let Some(stored) = world
        .clock
        .runs
        .then(|| Rollout::parse(live.annotations()[ROLLOUT].str()).ok())
        .flatten()
    {
        let mut rollout = stored.clone();
        rollout.catch_up(world.clock.now);
        if rollout != stored {
            ingress.set_annotation(ROLLOUT, rollout.to_annotation());
        }
    }
    Some(ingress).filter(|ingress| ingress != live)
}

pub(super) fn has_address(status: &Value) -> bool {
    status["privateLoadBalancer"].exists() || status["publicLoadBalancer"].exists()
}

fn set_address(status: &mut Value, address: Value) {
    let balancer = object! { ingress: [address] };
    status.set("privateLoadBalancer", &balancer);
    status.set("publicLoadBalancer", balancer);
}
