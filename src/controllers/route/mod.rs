//! A Route makes an Ingress, a placeholder Service for each tag, and Certificates.

mod hosts;
mod ingress;
mod placeholder;
mod rollout;
mod targets;
mod tls;
mod traffic;

use super::context::{Context, Halt, Outcome};
use super::ingress::{NOT_CONFIGURED, observe};
use crate::api::conditions::{
    ALL_TRAFFIC_ASSIGNED, Condition, Conditions, INGRESS_READY, ROLLOUT_IN_PROGRESS,
};
use crate::api::networking::IngressSpec;
use crate::api::rollout::Rollout;
use crate::api::serving::{Address, Route, RouteStatus};
use crate::api::{Status, names};
use crate::cluster::Index;
use crate::diagnostic::Diagnostic;
use crate::kube::Kind;
use crate::readiness::route::ERROR_CONFIG;
use hosts::Hosts;
use ingress::Routing;
use traffic::Traffic;

/// Mirrors the Route's `ReconcileKind`.
pub(super) fn reconcile(
    context: &mut Context,
    route: &Route,
    status: &mut Status<RouteStatus>,
) -> Outcome {
    let settings = context.settings;
    if !route.is_observed() {
        status.conditions.mark(INGRESS_READY, NOT_CONFIGURED);
    }
    let existing = context.list_stored(Kind::Service, Index::Route, route.name());
    let hosts = Hosts::new(route, &existing, settings);
    let traffic = assign_traffic(context, route, &hosts, status)?;
    let placeholders =
        placeholder::create_missing(context, route, &traffic, &hosts, &mut status.conditions)?;
    placeholder::delete_others(context, &existing, &placeholders);
    let tls = tls::reconcile(context, route, &traffic, &hosts, status)?;

    let name = names::child(route.name(), "");
    let key = route.metadata.sibling(Kind::Ingress, name);
    let rollout = rollout::effective(context, route, &traffic, &key, &status.conditions)?;
    let routing = Routing {
        traffic: traffic.clone(),
        rollout: rollout.clone(),
        tls,
        private_placeholders: hosts.private_placeholders().clone(),
    };
    context.save_if_outdated(&key, routing, |context, routing| {
        let desired = ingress::ingress(route, routing, &hosts, settings);
        let desired = desired.map_err(|error| context.fail(error))?;
        super::ingress::save(context, desired)
    })?;
    let ingress = context.get::<IngressSpec>(&key).ok_or(Halt)?;
    if rollout.is_done() {
        observe(&ingress, &mut status.conditions);
    }
    for placeholder in &placeholders {
        placeholder::point_at(context, route, placeholder, &ingress)?;
    }
    if !rollout.is_done() {
        let message = "traffic is moving to the latest Revision";
        let rolling = Condition::unknown(ROLLOUT_IN_PROGRESS, message);
        status.conditions.mark(INGRESS_READY, rolling);
        let targets = traffic.status(&rollout, &hosts);
        status.traffic = targets.map_err(|error| context.fail(error))?;
    }
    Ok(())
}

/// Halts unless every target has a ready Revision and a host. Mirrors `configureTraffic`.
fn assign_traffic(
    context: &mut Context,
    route: &Route,
    hosts: &Hosts,
    status: &mut Status<RouteStatus>,
) -> Outcome<Traffic> {
    match hosts.url("") {
        Ok(url) => status.url = Some(url),
        Err(error) => return Err(bad_host(context, error, &mut status.conditions)),
    }
    let traffic = targets::resolve(context, route, &mut status.conditions)?;
    match traffic.status(&Rollout::default(), hosts) {
        Ok(targets) => status.traffic = targets,
        Err(error) => {
            status.traffic.clear();
            return Err(bad_host(context, error, &mut status.conditions));
        }
    }
    let conditions = &mut status.conditions;
    conditions.mark(ALL_TRAFFIC_ASSIGNED, Condition::TRUE);

    let own = &route.metadata;
    let local_domain = &context.settings.domains.local;
    let url = ["http://", &own.name, ".", &own.namespace, ".", local_domain].concat();
    status.address = Some(Address { url: url.into() });
    Ok(traffic)
}

fn bad_host(context: &mut Context, error: Diagnostic, conditions: &mut Conditions) -> Halt {
    let failure = Condition::failed(ERROR_CONFIG, &error.message);
    conditions.mark(ALL_TRAFFIC_ASSIGNED, failure);
    context.fail(error)
}
