//! A Service makes a Configuration and a Route, and sums up their status.

use super::configuration::existing_revision;
use super::context::{Context, Outcome};
use crate::admission::{Moment, set_defaults};
use crate::api::conditions::{CONFIGURATIONS_READY, Condition, ROUTES_READY, Status};
use crate::api::keys;
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Kind, LAST_APPLIED, Object};
use crate::value::{FieldPath, Map, Value, object};

const OUT_OF_DATE: &str = "OutOfDate";

pub(super) fn reconcile(context: &mut Context, service: &Object, status: &mut Status) -> Outcome {
    let existing = context.owned(
        &service.key.namesake(Kind::Configuration),
        service,
        status,
        CONFIGURATIONS_READY,
    )?;
    let inputs = object! { metadata: &service["metadata"], spec: service.spec() };
    let configuration = context.unless_in_line(existing, inputs.clone(), |context, existing| {
        let desired = configuration(service, existing.as_ref().map(Object::annotations));
        save(context, existing, desired)
    })?;
    let has_own_name = !configuration.spec()["template"]["metadata"]["name"].is_empty();
    if configuration.is_observed() {
        copy_status(
            &configuration,
            &["latestCreatedRevisionName", "latestReadyRevisionName"],
            CONFIGURATIONS_READY,
            status,
        );
    } else {
        status.mark(CONFIGURATIONS_READY, Condition::unknown(OUT_OF_DATE, ""));
        // The traffic may name the new Revision, and must not move before that name is known to be free.
        if has_own_name {
            return Ok(());
        }
    }
    if has_own_name && let Err(taken) = existing_revision(context, &configuration) {
        status.mark(
            ROUTES_READY,
            Condition::failed("RevisionNameTaken", &taken.message),
        );
        return Ok(());
    }

    let existing = context.owned(
        &service.key.namesake(Kind::Route),
        service,
        status,
        ROUTES_READY,
    )?;
    let route = context.unless_in_line(existing, inputs, |context, existing| {
        save(context, existing, route(service))
    })?;
    if !route.is_observed() {
        status.mark(ROUTES_READY, Condition::unknown(OUT_OF_DATE, ""));
        return Ok(());
    }
    copy_status(&route, &["url", "address", "traffic"], ROUTES_READY, status);
    if status.condition(ROUTES_READY).is_true() {
        await_traffic(context, &route, &configuration, status);
    }
    Ok(())
}

/// Mirrors `MakeConfigurationFromExisting`.
fn configuration(service: &Object, existing_annotations: Option<&Map>) -> Object {
    let routes = keys::routes_with(
        existing_annotations.unwrap_or(&Map::new()),
        service.name(),
        true,
    );
    let annotations = service
        .annotations()
        .without(|key| key == LAST_APPLIED || keys::ROLLOUT_DURATION.0.contains(&key));
    service.child(
        Kind::Configuration,
        service.name().clone(),
        service
            .labels()
            .clone()
            .with(keys::SERVICE, service.name())
            .with(keys::SERVICE_UID, service.uid()),
        annotations.with(keys::ROUTES, routes),
        object! { template: &service.spec()["template"] },
    )
}

/// Mirrors `MakeRoute`.
fn route(service: &Object) -> Object {
    let mut traffic = service.spec()["traffic"].clone();
    for target in traffic
        .items_mut()
        .iter_mut()
        .filter(|target| target["revisionName"].is_empty())
    {
        target.set("configurationName", service.name());
    }
    service.child(
        Kind::Route,
        service.name().clone(),
        service.labels().clone().with(keys::SERVICE, service.name()),
        service.annotations().without(|key| key == LAST_APPLIED),
        object! { traffic: traffic },
    )
}

/// The child is compared with today's defaults filled in, so a default that has moved is no reason for a Revision.
fn save(context: &mut Context, existing: Option<Object>, desired: Object) -> Outcome<Object> {
    let Some(stored) = existing else {
        return context.save(desired);
    };
    let is_desired = |child: &Object| {
        child.labels() == desired.labels()
            && child.annotations() == desired.annotations()
            && semantically_equal(child.spec(), desired.spec())
    };
    let mut child = stored.clone();
    if !is_desired(&child) {
        set_defaults(&mut child, Moment::Reconcile, context.settings);
    }
    if is_desired(&child) {
        return Ok(stored);
    }
    child.set("spec", desired.spec());
    context.save_whole(Some(child), desired)
}

fn copy_status(child: &Object, fields: &[&str], condition: &str, status: &mut Status) {
    fields
        .iter()
        .for_each(|field| status.set(field, &child.status()[*field]));
    status.mark(condition, Condition::ready(child));
}

/// Mirrors `checkRoutesNotReady`: the Route's status must list exactly the targets of its spec.
fn await_traffic(
    context: &mut Context,
    route: &Object,
    configuration: &Object,
    status: &mut Status,
) {
    let (wanted, served) = (
        route.spec()["traffic"].items(),
        route.status()["traffic"].items(),
    );
    let is_served = |(wanted, served): (&Value, &Value)| {
        let revision = if wanted["configurationName"].exists() {
            &configuration.status()["latestReadyRevisionName"]
        } else {
            &wanted["revisionName"]
        };
        served["revisionName"] == *revision
            && served["tag"] == wanted["tag"]
            && served["percent"] == wanted["percent"]
    };
    if wanted.len() == served.len() && wanted.iter().zip(served).all(is_served) {
        return;
    }
    status.mark(
        ROUTES_READY,
        Condition::unknown(
            "TrafficNotMigrated",
            "traffic has not reached the latest Revision yet",
        ),
    );
    if served.len() < wanted.len() {
        let message = "two targets without a tag go to the same Revision; Knative merges them, and then never calls the Service ready";
        let finding =
            Diagnostic::error(Code::NotReady, message).on(FieldPath::of(&["spec", "traffic"]));
        context.report(finding.help("merge the two yourself, or give one a `tag`"));
    }
}
