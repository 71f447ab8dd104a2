//! A Service makes a Configuration and a Route, and aggregates their status.

use std::rc::Rc;

use super::configuration::existing_revision;
use super::context::{Context, Halt, Outcome};
use crate::api::conditions::{CONFIGURATIONS_READY, Condition, Conditions, ROUTES_READY};
use crate::api::serving::{
    Configuration, ConfigurationSpec, Route, RouteSpec, Service, ServiceStatus,
};
use crate::api::{Metadata, Status, keys};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Kind, LAST_APPLIED};
use crate::readiness::service::{
    OUT_OF_DATE, TRAFFIC_NOT_MIGRATED, has_merged_targets, has_migrated,
};
use crate::value::{FieldPath, Map};

const NOT_SEEN_YET: Condition = Condition::unknown(OUT_OF_DATE, "");

pub(super) fn reconcile(
    context: &mut Context,
    service: &Service,
    status: &mut Status<ServiceStatus>,
) -> Outcome {
    let Ok(configuration) = save_configuration(context, service, &mut status.conditions) else {
        follow_existing_route(context, service, status);
        return Err(Halt);
    };
    if configuration.is_observed() {
        let seen = &configuration.status;
        status.latest_created_revision_name = seen.latest_created_revision_name.clone();
        status.latest_ready_revision_name = seen.latest_ready_revision_name.clone();
        let ready = configuration.ready();
        status.conditions.mark(CONFIGURATIONS_READY, ready);
    } else {
        status.conditions.mark(CONFIGURATIONS_READY, NOT_SEEN_YET);
    }
    await_own_name(context, &configuration, &mut status.conditions)?;

    let route = save_route(context, service, &mut status.conditions)?;
    if !route.is_observed() {
        status.conditions.mark(ROUTES_READY, NOT_SEEN_YET);
        return Ok(());
    }
    copy_addresses(&route, status);
    status.conditions.mark(ROUTES_READY, route.ready());
    if route.ready().is_true() && !has_migrated(&route, &configuration) {
        let message = "traffic has not reached the latest Revision yet";
        let waiting = Condition::unknown(TRAFFIC_NOT_MIGRATED, message);
        status.conditions.mark(ROUTES_READY, waiting);
        if has_merged_targets(&route) {
            context.report(merged_targets());
        }
    }
    Ok(())
}

fn copy_addresses(route: &Route, status: &mut ServiceStatus) {
    status.url = route.status.url.clone();
    status.address = route.status.address.clone();
    status.traffic = route.status.traffic.clone();
}

/// A Service whose Configuration cannot be updated stops reading its Route. But new settings are applied before that
/// edit, so the Service has already seen their effect on the Route's hosts.
fn follow_existing_route(context: &mut Context, service: &Service, status: &mut ServiceStatus) {
    let key = service.metadata.with_kind(Kind::Route);
    if context.is_triggered
        && let Some(route) = context.get::<RouteSpec>(&key)
        && route.is_controlled_by(service)
        && route.is_observed()
    {
        copy_addresses(&route, status);
    }
}

fn save_configuration(
    context: &mut Context,
    service: &Service,
    conditions: &mut Conditions,
) -> Outcome<Rc<Configuration>> {
    let key = service.metadata.with_kind(Kind::Configuration);
    context.has_child(&key, conditions, CONFIGURATIONS_READY)?;
    context.save_if_outdated(&key, (), |context, ()| {
        let existing = context.peek(&key);
        let annotations = existing.map(|existing| existing.annotations().clone());
        let desired = configuration(service, &annotations.unwrap_or_default());
        context.save_with_defaults(desired.encode())
    })?;
    context.get(&key).ok_or(Halt)
}

/// The traffic may name the new Revision, and must not move before that name is known to be free.
fn await_own_name(
    context: &mut Context,
    configuration: &Configuration,
    conditions: &mut Conditions,
) -> Outcome {
    if configuration.spec.template.own_name().is_none() {
        return Ok(());
    }
    if !configuration.is_observed() {
        return Err(Halt);
    }
    if let Err(taken) = existing_revision(context, configuration) {
        let failure = Condition::failed("RevisionNameTaken", &taken.message);
        conditions.mark(ROUTES_READY, failure);
        return Err(Halt);
    }
    Ok(())
}

fn save_route(
    context: &mut Context,
    service: &Service,
    conditions: &mut Conditions,
) -> Outcome<Rc<Route>> {
    let key = service.metadata.with_kind(Kind::Route);
    context.has_child(&key, conditions, ROUTES_READY)?;
    context.save_if_outdated(&key, (), |context, ()| {
        context.save_with_defaults(route(service).encode())
    })?;
    context.get(&key).ok_or(Halt)
}

/// Mirrors `MakeConfigurationFromExisting`.
fn configuration(service: &Service, existing_annotations: &Map) -> Configuration {
    let own = &service.metadata;
    let labels = own.labels.with_all(&mut [
        (keys::SERVICE, own.name.clone().into()),
        (keys::SERVICE_UID, own.uid.clone().into()),
    ]);
    let routes = keys::routes_with(existing_annotations, &own.name);
    let annotations = own
        .annotations
        .without(|key| key == LAST_APPLIED || keys::ROLLOUT_DURATION.0.contains(&key))
        .with(keys::ROUTES, routes);
    Configuration::new(
        Metadata {
            labels,
            annotations,
            ..service.child(own.name.clone())
        },
        ConfigurationSpec {
            template: service.spec.template.clone(),
        },
    )
}

/// Mirrors `MakeRoute`.
fn route(service: &Service) -> Route {
    let own = &service.metadata;
    let mut traffic = service.spec.traffic.clone();
    for target in &mut traffic {
        if target.revision_name.is_empty() {
            target.configuration_name = own.name.clone();
        }
    }
    Route::new(
        Metadata {
            labels: own
                .labels
                .with_all(&mut [(keys::SERVICE, (&own.name).into())]),
            annotations: own.annotations.without(|key| key == LAST_APPLIED),
            ..service.child(own.name.clone())
        },
        RouteSpec { traffic },
    )
}

fn merged_targets() -> Diagnostic {
    let message = "two targets without a tag go to the same Revision; Knative merges them, and the Service then never becomes ready";
    Diagnostic::error(Code::NotReady, message)
        .on(FieldPath::of(&["spec", "traffic"]))
        .help("merge the two yourself, or give one a `tag`")
}
