//! The labeler marks the Revisions and Configurations that a Route reaches. That is what keeps their pods up.

use std::collections::BTreeSet;

use super::context::{Context, Outcome};
use crate::api::conditions::ConditionStatus;
use crate::api::keys::{self, routing_state};
use crate::api::serving::{ConfigurationSpec, RevisionSpec, Route, TrafficTarget};
use crate::cluster::Index;
use crate::kube::{Key, Kind, Object};

/// Mirrors `syncRoutingMeta`.
pub(super) fn reconcile(context: &mut Context, route: &Route) -> Outcome {
    let mut reached = BTreeSet::new();
    for target in route.status.traffic.iter().chain(&route.spec.traffic) {
        add_reached(context, route, target, &mut reached);
    }
    let route_key = route.key();
    // Until the Route has settled, what it used to reach may still get requests.
    if route.ready().truth != ConditionStatus::Unknown {
        release_others(context, &route_key, &reached)?;
    }
    for key in &reached {
        if let Some(object) = context.get_stored(key) {
            claim(context, object, &route_key)?;
        }
    }
    Ok(())
}

pub(super) fn finalize(context: &mut Context, route: &Key) -> Outcome {
    release_others(context, route, &BTreeSet::new())
}

/// A target refers to its Revision and to that Revision's Configuration. A target with `latestRevision` also refers to
/// the newest Revision, even before that is ready.
fn add_reached(
    context: &mut Context,
    route: &Route,
    target: &TrafficTarget,
    reached: &mut BTreeSet<Key>,
) {
    let mut configuration_name = target.configuration_name.clone();
    if !target.revision_name.is_empty() {
        let name = target.revision_name.clone();
        let key = route.metadata.sibling(Kind::Revision, name);
        let Some(revision) = context.get::<RevisionSpec>(&key) else {
            return;
        };
        if let Some(owner) = revision.metadata.controller_name(Kind::Configuration) {
            configuration_name = owner.clone();
        }
        reached.insert(key);
    }
    let key = route
        .metadata
        .sibling(Kind::Configuration, configuration_name);
    let Some(configuration) = context.get::<ConfigurationSpec>(&key) else {
        return;
    };
    if target.follows_latest()
        && let Some(newest) = &configuration.status.latest_created_revision_name
    {
        reached.insert(key.sibling(Kind::Revision, newest.clone()));
    }
    reached.insert(key);
}

/// Removes the Route from the `routes` annotation of every object that is not in `reached`.
fn release_others(context: &mut Context, route: &Key, reached: &BTreeSet<Key>) -> Outcome {
    for revision in context.list_stored(Kind::Revision, Index::RoutedBy, &route.name) {
        let is_active = revision.labels()[keys::ROUTING_STATE].str() == routing_state::ACTIVE;
        if is_active && !reached.contains(&revision.key) {
            release(context, revision, route)?;
        }
    }
    for configuration in context.list_stored(Kind::Configuration, Index::RoutedBy, &route.name) {
        if reached.contains(&configuration.key) {
            continue;
        }
        // A Service would put its own name back on its Configuration at once.
        if configuration.controller_key() != Some(route.with_kind(Kind::KnativeService)) {
            release(context, configuration, route)?;
        }
    }
    Ok(())
}

fn claim(context: &mut Context, mut object: Object, route: &Key) -> Outcome {
    if !keys::routes(object.annotations()).any(|name| name == route.name) {
        let routes = keys::routes_with(object.annotations(), &route.name);
        object.set_annotation(keys::ROUTES, routes);
    }
    save_with_routing_state(context, object)
}

fn release(context: &mut Context, mut object: Object, route: &Key) -> Outcome {
    let routes = keys::routes_without(object.annotations(), &route.name);
    object.set_annotation(keys::ROUTES, routes);
    save_with_routing_state(context, object)
}

fn save_with_routing_state(context: &mut Context, mut object: Object) -> Outcome {
    let state = if object.annotations()[keys::ROUTES].is_empty() {
        routing_state::RESERVE
    } else {
        routing_state::ACTIVE
    };
    if object.key.kind == Kind::Revision && object.labels()[keys::ROUTING_STATE].str() != state {
        object.set_label(keys::ROUTING_STATE, state);
        object.set_annotation(keys::ROUTING_STATE_MODIFIED, context.world.timestamp());
    }
    context.save(object)
}
