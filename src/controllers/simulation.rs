//! Simulates what a cluster has besides Knative: a certificate issuer, kubelets, an ingress controller and a clock. All
//! but the clock only report status, and only for what the plan creates or changes, so a failure in live state stays.

use super::namespaces::Refusal;
use super::store::{Id, Store};
use super::world::World;
use crate::api::codec::Decode;
use crate::api::conditions::{AVAILABLE, Condition, PROGRESSING, READY, REPLICA_FAILURE};
use crate::api::keys::networking::{INGRESS_CLASS, ROLLOUT};
use crate::api::kubernetes::{WorkloadSpec, WorkloadStatus};
use crate::api::networking::{
    CertificateSpec, IngressSpec, IngressStatus, LoadBalancerAddress, LoadBalancerStatus,
};
use crate::api::rollout::Rollout;
use crate::api::{Resource, Spec, Status};
use crate::kube::validation::validate_pods;
use crate::kube::{Kind, Object};
use crate::readiness::workload::NEW_REPLICA_SET_AVAILABLE;
use crate::settings::Settings;
use crate::value::{Map, Text};

/// The kinds that wait for something outside Knative, in the order in which they become ready.
pub(super) const WAITING_KINDS: [Kind; 3] = [Kind::Certificate, Kind::Deployment, Kind::Ingress];

/// The in-cluster gateway of an Ingress with these annotations, if that of its class is known.
pub(super) fn usual_gateway<'a>(annotations: &Map, settings: &'a Settings) -> Option<&'a Text> {
    settings.gateways.of_class(INGRESS_CLASS.get(annotations)?)
}

/// For an object of one of the [`WAITING_KINDS`]. Returns false if it is gone.
pub(super) fn become_ready(store: &mut Store, id: Id, world: &World) -> bool {
    let Some(stored) = store.stored(id).cloned() else {
        return false;
    };
    match stored.key.kind {
        Kind::Deployment => {
            let (namespaces, cluster) = store.namespaces_and_cluster();
            let refusal = namespaces.start(&stored, cluster, world.settings);
            observe::<WorkloadSpec>(store, id, |deployment, status| {
                if let Some(refusal) = refusal {
                    refuse_pods(&refusal, status);
                    return;
                }
                // New settings do not fix a container that was failing.
                if !stored.status().exists() && *status == Status::default() {
                    start_pods(&stored, &deployment.spec, status);
                }
            });
        }
        Kind::Ingress => observe::<IngressSpec>(store, id, |ingress, status| {
            mark_only(status, &["LoadBalancerReady", "NetworkConfigured", READY]);
            if !status.has_address() {
                set_address(status, address(&ingress.metadata.annotations, world));
            }
        }),
        _ => observe::<CertificateSpec>(store, id, |_, status| mark_only(status, &[READY])),
    }
    true
}

/// For a Deployment whose pods its namespace has refused. Returns whether it gets them now.
pub(super) fn retry_pods(store: &mut Store, id: Id, world: &World) -> bool {
    let Some(stored) = store.stored(id).cloned() else {
        return false;
    };
    let (namespaces, cluster) = store.namespaces_and_cluster();
    if !namespaces.retry(&stored, cluster, world.settings) {
        return false;
    }
    observe::<WorkloadSpec>(store, id, |deployment, status| {
        status.conditions = Default::default();
        start_pods(&stored, &deployment.spec, status);
    });
    true
}

/// Gives a live Ingress the address from `--load-balancer`, and takes the rollout steps that are due. Returns whether
/// that changed it.
pub(super) fn catch_up(store: &mut Store, id: Id, world: &World) -> bool {
    let has_moved = move_address(store, id, world);
    let has_stepped = take_due_steps(store, id, world);
    has_moved || has_stepped
}

fn move_address(store: &mut Store, id: Id, world: &World) -> bool {
    let Some(given) = &world.load_balancer else {
        return false;
    };
    let Some(ingress) = store.get::<IngressSpec>(id) else {
        return false;
    };
    let mut status = ingress.status.clone();
    set_address(&mut status, given.0.clone());
    if status == ingress.status {
        return false;
    }
    store.set_status::<IngressSpec>(id, status);
    true
}

fn take_due_steps(store: &mut Store, id: Id, world: &World) -> bool {
    if !world.clock.runs {
        return false;
    }
    let Some(mut ingress) = store.stored(id).cloned() else {
        return false;
    };
    let Ok(stored) = Rollout::parse(ingress.annotations()[ROLLOUT].str()) else {
        return false;
    };
    let mut rollout = stored.clone();
    rollout.catch_up(world.clock.now);
    if rollout == stored {
        return false;
    }
    ingress.set_annotation(ROLLOUT, rollout.to_annotation());
    store.put(ingress);
    true
}

/// Lets `report` change an object's status, and notes that its current spec has been seen.
fn observe<S: Spec + Decode>(
    store: &mut Store,
    id: Id,
    report: impl FnOnce(&Resource<S>, &mut Status<S::Status>),
) {
    let Some(object) = store.get::<S>(id) else {
        return;
    };
    let mut status = object.status.clone();
    report(&object, &mut status);
    status.observed_generation = Some(object.metadata.generation);
    drop(object);
    store.set_status::<S>(id, status);
}

fn start_pods(deployment: &Object, spec: &WorkloadSpec, status: &mut Status<WorkloadStatus>) {
    if validate_pods(deployment).has_errors() {
        let failure = Condition::met("FailedCreate", "the cluster refuses its pods");
        status.conditions.set(REPLICA_FAILURE, failure);
        return;
    }
    let replicas = spec.replicas.unwrap_or(0).into();
    status.replicas = replicas;
    status.updated_replicas = replicas;
    status.ready_replicas = replicas;
    status.available_replicas = replicas;
    let complete = Condition::met(NEW_REPLICA_SET_AVAILABLE, "");
    status.conditions.set(AVAILABLE, Condition::TRUE);
    status.conditions.set(PROGRESSING, complete);
}

fn refuse_pods(refusal: &Refusal, status: &mut Status<WorkloadStatus>) {
    status.replicas = refusal.running;
    status.ready_replicas = refusal.running;
    status.available_replicas = refusal.running;
    let failure = Condition::met("FailedCreate", &refusal.reason);
    status.conditions.set(REPLICA_FAILURE, failure);
}

/// Replaces all conditions with these, each true.
fn mark_only<Fields>(status: &mut Status<Fields>, names: &[&'static str]) {
    status.conditions = Default::default();
    for name in names {
        status.conditions.set(name, Condition::TRUE);
    }
}

fn address(annotations: &Map, world: &World) -> LoadBalancerAddress {
    if let Some(given) = &world.load_balancer {
        return given.0.clone();
    }
    let gateway = usual_gateway(annotations, world.settings);
    LoadBalancerAddress {
        domain_internal: gateway.unwrap_or(&world.settings.gateways.istio).clone(),
        ..LoadBalancerAddress::default()
    }
}

fn set_address(status: &mut IngressStatus, address: LoadBalancerAddress) {
    let balancer = LoadBalancerStatus {
        ingress: vec![address],
    };
    status.private_load_balancer = Some(balancer.clone());
    status.public_load_balancer = Some(balancer);
}
