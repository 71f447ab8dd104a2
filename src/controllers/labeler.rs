//! The labeler marks the Revisions and Configurations that a Route reaches. That is what keeps their pods up.

use std::collections::BTreeSet;

use super::context::{Context, Outcome};
use crate::api::conditions::{Condition, Truth};
use crate::api::keys;
use crate::cluster::Index;
use crate::kube::{Key, Kind, Object};

/// Mirrors `syncRoutingMeta`.
pub(super) fn reconcile(context: &mut Context, route: &Object) -> Outcome {
    let reached = reached(context, route);
    // Until the Route has settled, what it used to reach may still get requests.
    if Condition::ready(route).truth != Truth::Unknown {
        release(context, route, &reached)?;
    }
    reached
        .iter()
        .try_for_each(|key| mark(context, key, route, true))
}

pub(super) fn finalize(context: &mut Context, route: &Object) -> Outcome {
    release(context, route, &BTreeSet::new())
}

fn reached(context: &mut Context, route: &Object) -> BTreeSet<Key> {
    let mut reached = BTreeSet::new();
    for target in route.status()["traffic"]
        .items()
        .iter()
        .chain(route.spec()["traffic"].items())
    {
        let mut configuration = target["configurationName"]
            .as_str()
            .map(|name| route.key.sibling(Kind::Configuration, name));
        if let Some(name) = target["revisionName"].as_str() {
            let Some(revision) = context.get(&route.key.sibling(Kind::Revision, name)) else {
                continue;
            };
            configuration = revision
                .controller_key()
                .filter(|owner| owner.kind == Kind::Configuration)
                .or(configuration);
            reached.insert(revision.key);
        }
        if let Some(configuration) = configuration.and_then(|key| context.get(&key)) {
            let newest = configuration.status()["latestCreatedRevisionName"]
                .as_str()
                .filter(|_| target["latestRevision"].is_true());
            reached.extend(newest.map(|name| route.key.sibling(Kind::Revision, name)));
            reached.insert(configuration.key);
        }
    }
    reached
}

fn release(context: &mut Context, route: &Object, reached: &BTreeSet<Key>) -> Outcome {
    let active = context
        .list(Kind::Revision, Index::RoutedBy, &route.key)
        .into_iter()
        .filter(|revision| revision.labels()[keys::ROUTING_STATE].str() == "active");
    let marked = active.chain(context.list(Kind::Configuration, Index::RoutedBy, &route.key));
    marked
        .filter(|object| !reached.contains(&object.key))
        .try_for_each(|object| mark(context, &object.key, route, false))
}

fn mark(context: &mut Context, key: &Key, route: &Object, is_reached: bool) -> Outcome {
    let Some(mut object) = context.get(key) else {
        return Ok(());
    };
    // A Service puts its own name back on its Configuration at once.
    let is_own = key.kind == Kind::Configuration
        && object
            .controller_key()
            .is_some_and(|owner| owner == route.key.namesake(Kind::KnativeService));
    if keys::routes(object.annotations()).any(|name| name == route.name()) != is_reached
        && (is_reached || !is_own)
    {
        object.set_annotation(
            keys::ROUTES,
            keys::routes_with(object.annotations(), route.name(), is_reached),
        );
    }
    let state = if object.annotations()[keys::ROUTES].is_empty() {
        "reserve"
    } else {
        "active"
    };
    if key.kind == Kind::Revision && object.labels()[keys::ROUTING_STATE].str() != state {
        object.set_label(keys::ROUTING_STATE, state);
        object.set_annotation(keys::ROUTING_STATE_MODIFIED, context.timestamp());
    }
    context.save(object).map(drop)
}
