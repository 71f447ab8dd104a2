//! A Route's Ingress.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::hosts::Hosts;
use super::tls::Tls;
use super::traffic::{Target, Traffic};
use crate::api::keys::{self, networking};
use crate::api::networking::{
    HeaderMatch, Ingress, IngressPath, IngressRule, IngressSpec, IngressSplit,
};
use crate::api::rollout::{Rollout, Share};
use crate::api::serving::Route;
use crate::api::{Metadata, names};
use crate::controllers::certificate::{Challenge, SHARES_CHALLENGES, add_all_challenges};
use crate::controllers::ingress::{class_annotation, http_option, inherited_annotations};
use crate::diagnostic::Diagnostic;
use crate::settings::{Feature, Releases, Settings};
use crate::value::{Text, go_json};

/// In these releases, an annotation of the Ingress lists the hosts of each tag.
const LISTS_TAG_HOSTS: Releases = Releases::since("1.22");

const TAG_HEADER: Text = Text::from_static_str("Knative-Serving-Tag");
const DEFAULT_ROUTE_HEADER: Text = Text::from_static_str("Knative-Serving-Default-Route");
const NAMESPACE_HEADER: Text = Text::from_static_str("Knative-Serving-Namespace");
const REVISION_HEADER: Text = Text::from_static_str("Knative-Serving-Revision");

/// All that the Ingress depends on, besides the Route and the settings.
#[derive(PartialEq)]
pub(super) struct Routing {
    pub traffic: Traffic,
    pub rollout: Rollout,
    pub tls: Tls,
    /// The part of [`Hosts`] that does not follow from the Route.
    pub private_placeholders: BTreeSet<Text>,
}

/// Mirrors `MakeIngressWithRollout`.
pub(super) fn ingress(
    route: &Route,
    routing: &Routing,
    hosts: &Hosts,
    settings: &Settings,
) -> Result<Ingress, Diagnostic> {
    let own = &route.metadata;
    let paths = Paths {
        namespace: &own.namespace,
        routing,
        settings,
    };
    let rules = rules(&paths, hosts)?;
    let labels = own.labels.with_all(&mut [
        (keys::ROUTE, route.name().into()),
        (keys::ROUTE_NAMESPACE, own.namespace.clone().into()),
    ]);
    let base =
        class_annotation(own, settings).with(networking::ROLLOUT, routing.rollout.to_annotation());
    let mut annotations = inherited_annotations(own, base);
    if settings.release.is_in(LISTS_TAG_HOSTS) {
        let by_tag = tag_hosts(&routing.traffic, hosts)?;
        if !by_tag.is_empty() {
            annotations.set(networking::TAG_TO_HOST, go_json(&by_tag));
        }
    }
    Ok(Ingress::new(
        Metadata {
            labels,
            annotations,
            ..route.child(names::child(&own.name, ""))
        },
        IngressSpec {
            http_option: http_option(own, settings)?,
            rules,
            tls: routing.tls.entries.clone(),
        },
    ))
}

/// For each tag a cluster-local rule, and a public one unless it is private.
fn rules(paths: &Paths, hosts: &Hosts) -> Result<Vec<IngressRule>, Diagnostic> {
    let mut rules = Vec::new();
    for tag in paths.routing.traffic.tags() {
        let for_tag = paths.for_host(tag);
        if !hosts.is_public(tag) {
            rules.push(IngressRule::cluster_local(hosts.all_local(tag)?, for_tag));
            continue;
        }
        let host = hosts.public(tag)?;
        let local_hosts = hosts.all_local(tag)?;
        rules.push(IngressRule::cluster_local(local_hosts, for_tag.clone()));
        let mut public = IngressRule::public(host, for_tag);
        let challenges = &paths.routing.tls.challenges;
        if paths.settings.release.is_in(SHARES_CHALLENGES) {
            add_all_challenges(&mut public, challenges);
        } else {
            add_own_challenges(&mut public, challenges);
        }
        rules.push(public);
    }
    Ok(rules)
}

fn add_own_challenges(rule: &mut IngressRule, challenges: &[Challenge]) {
    let own = challenges.iter().filter(|it| rule.hosts.contains(&it.host));
    let paths = own.map(|challenge| challenge.path.clone());
    rule.http.paths.splice(..0, paths);
}

/// The cluster-local host of each tag, and its public one.
fn tag_hosts(traffic: &Traffic, hosts: &Hosts) -> Result<BTreeMap<Text, Vec<Text>>, Diagnostic> {
    let mut by_tag = BTreeMap::new();
    for tag in traffic.tags().filter(|tag| !tag.is_empty()) {
        let mut of_tag = vec![hosts.local(tag)?];
        if hosts.is_public(tag) {
            of_tag.push(hosts.public(tag)?);
        }
        by_tag.insert(tag.clone(), of_tag);
    }
    Ok(by_tag)
}

struct Paths<'a> {
    namespace: &'a Text,
    routing: &'a Routing,
    settings: &'a Settings,
}

impl Paths<'_> {
    fn for_host(&self, tag: &Text) -> Vec<IngressPath> {
        let mut own = self.for_tag(tag);
        if !self.settings.features.is_enabled(Feature::TagHeaderRouting) {
            return vec![own];
        }
        if !tag.is_empty() {
            own.append_headers.insert(TAG_HEADER, tag.clone());
            return vec![own];
        }
        // On the Route's own host, a header can choose a tag.
        let mut paths = Vec::new();
        for tag in self.routing.traffic.tags().filter(|tag| !tag.is_empty()) {
            paths.push(IngressPath {
                headers: [(TAG_HEADER, HeaderMatch { exact: tag.clone() })].into(),
                ..self.for_tag(tag)
            });
        }
        own.append_headers
            .insert(DEFAULT_ROUTE_HEADER, "true".into());
        paths.push(own);
        paths
    }

    /// Mirrors `makeBaseIngressPath`.
    fn for_tag(&self, tag: &Text) -> IngressPath {
        let mut splits = Vec::new();
        for target in self.routing.traffic.targets(tag) {
            if target.percent == 0 {
                continue;
            }
            for share in self.shares(tag, target) {
                splits.push(self.split(target, share));
            }
        }
        IngressPath {
            splits,
            ..IngressPath::default()
        }
    }

    /// A target that is being rolled out is split between several Revisions.
    fn shares(&self, tag: &str, target: &Target) -> Vec<Share> {
        let Some(configuration) = &target.follows else {
            return vec![target.share()];
        };
        // Knative takes the first name that sorts at or after the wanted one, without checking that they are equal.
        let mut rollouts = self.routing.rollout.for_tag(tag);
        match rollouts.find(|each| each.configuration_name >= *configuration) {
            Some(rollout) if rollout.is_running() => rollout.revisions.clone(),
            _ => vec![target.share()],
        }
    }

    fn split(&self, target: &Target, share: Share) -> IngressSplit {
        let port = if self.settings.network.system_internal_tls {
            443
        } else {
            target.protocol.service_port()
        };
        IngressSplit {
            append_headers: BTreeMap::from([
                (NAMESPACE_HEADER, self.namespace.clone()),
                (REVISION_HEADER, share.revision_name.clone()),
            ]),
            percent: share.percent,
            service_name: share.revision_name,
            service_namespace: self.namespace.clone(),
            service_port: IntOrString::Int(port),
        }
    }
}
