//! Infers settings from the objects in a dump, when the dump lacks the ConfigMaps.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::live::Live;
use crate::api::keys::{self, networking};
use crate::kube::{Kind, Object};
use crate::settings::Settings;
use crate::value::{Map, Text};

/// Sets the ingress class and the domains to what the live objects have, each unless its ConfigMap is known.
pub(super) fn infer(settings: &mut Settings, live: &Live) {
    if settings.config_maps.get("config-network").is_none()
        && let Some(class) = ingress_class(live)
    {
        settings.network.ingress_class = class;
        settings.is_inferred = true;
    }
    if settings.config_maps.get("config-domain").is_none()
        && let Some(domains) = domains(live, &settings.domains.local)
    {
        settings.domains.replace(&domains);
        settings.is_inferred = true;
    }
}

/// The most common class of the Ingresses whose owners do not choose one.
fn ingress_class(live: &Live) -> Option<Text> {
    let class_of = |object: &Object| {
        networking::INGRESS_CLASS
            .get(object.annotations())
            .map(Text::from)
    };
    let mut classes = Vec::new();
    for ingress in live.of_kind(Kind::Ingress) {
        if let Some(owner) = ingress.controller_key()
            && let Some(owner) = live.cluster.get(&owner)
            && class_of(owner).is_none()
        {
            classes.extend(class_of(ingress));
        }
    }
    most_common(classes.iter()).cloned()
}

/// The most common domain as the default, and each other domain with a selector for the Services that have it.
fn domains(live: &Live, local: &Text) -> Option<Vec<(Text, Map)>> {
    let mut routes = Vec::new();
    for route in live.of_kind(Kind::Route) {
        if let Some(domain) = domain_of(route, local) {
            routes.push((route, domain));
        }
    }
    let usual = most_common(routes.iter().map(|(_, domain)| domain))?;
    let mut domains = vec![(usual.clone(), Map::new())];
    for (route, domain) in &routes {
        // A selector gave this Route its domain. The selector is unknown, so all the Route's labels are used.
        if domain != usual && route.labels().contains(keys::SERVICE) {
            domains.push((domain.clone(), route.labels().clone()));
        }
    }
    Some(domains)
}

/// None if a Route is labelled cluster-local, or its host is not of the usual form `NAME.NAMESPACE.DOMAIN`.
fn domain_of(route: &Object, local: &Text) -> Option<Text> {
    if route.labels()[networking::VISIBILITY].str() == networking::CLUSTER_LOCAL {
        return None;
    }
    let (_, host) = route.status()["url"].str().split_once("://")?;
    if route.status()["address"]["url"]
        .str()
        .ends_with(&format!("://{host}"))
    {
        return Some(local.clone());
    }
    let prefix = format!("{}.{}.", route.name(), route.namespace());
    Some(host.strip_prefix(&prefix)?.into())
}

/// A tie goes to the first in alphabetical order.
fn most_common<'a>(texts: impl Iterator<Item = &'a Text>) -> Option<&'a Text> {
    let mut counts: BTreeMap<&Text, usize> = BTreeMap::new();
    for text in texts {
        *counts.entry(text).or_default() += 1;
    }
    let (text, _) = counts
        .into_iter()
        .min_by_key(|(_, count)| Reverse(*count))?;
    Some(text)
}
