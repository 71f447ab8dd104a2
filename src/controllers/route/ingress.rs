//! A Route's Ingress. Mirrors `MakeIngressWithRollout`.

use super::hosts::Hosts;
use super::tls::Tls;
use super::traffic::{Target, Traffic};
use crate::api::keys::{self, networking};
use crate::api::names;
use crate::api::rollout::Rollout;
use crate::controllers::context::{Context, Outcome};
use crate::controllers::ingress::{class_annotation, http_option, inherited_annotations, rule};
use crate::diagnostic::Diagnostic;
use crate::kube::{Kind, Object};
use crate::settings::{Feature, Settings};
use crate::value::{Map, Text, Value, go_json, object, omit_empty};

const TAG_HEADER: &str = "Knative-Serving-Tag";

pub(super) fn ingress(
    context: &mut Context,
    route: &Object,
    traffic: &Traffic,
    hosts: &Hosts,
    rollout: &Rollout,
    tls: Tls,
) -> Outcome<Object> {
    let settings = context.settings;
    let paths = Paths {
        namespace: route.namespace(),
        traffic,
        rollout,
        settings,
    };
    let (rules, tag_hosts) = rules(&paths, hosts, &tls).map_err(|finding| context.fail(finding))?;
    let mut annotations = inherited_annotations(
        route,
        class_annotation(route, settings).with(networking::ROLLOUT, rollout.to_annotation()),
    );
    if settings.release.lists_tag_hosts && !tag_hosts.is_empty() {
        annotations.set(networking::TAG_TO_HOST, go_json(&tag_hosts));
    }
    Ok(route.child(
        Kind::Ingress,
        names::child(route.name(), ""),
        route.labels().clone().with(keys::ROUTE, route.name()).with(keys::ROUTE_NAMESPACE, route.namespace()),
        annotations,
        object! { httpOption: http_option(context, route)?, rules: rules, tls: omit_empty(tls.entries) },
    ))
}

/// For each tag a cluster-local rule, and a public one unless it is private. Also the hosts of each tag.
fn rules(paths: &Paths, hosts: &Hosts, tls: &Tls) -> Result<(Vec<Value>, Value), Diagnostic> {
    let (mut rules, mut tag_hosts) = (Vec::new(), Vec::new());
    for tag in paths.traffic.by_tag.keys() {
        let for_tag = paths.for_host(tag);
        let public = hosts
            .is_public(tag)
            .then(|| hosts.public(tag))
            .transpose()?;
        rules.push(rule(hosts.all_local(tag)?, false, for_tag.clone()));
        if let Some(host) = &public {
            let challenges = tls
                .challenges
                .iter()
                .filter(|(challenged, _)| challenged == host)
                .map(|(_, path)| path.clone());
            rules.push(rule([host], true, challenges.chain(for_tag).collect()));
        }
        if !tag.is_empty() {
            tag_hosts.push((
                tag.clone(),
                std::iter::once(hosts.local(tag)?).chain(public).collect(),
            ));
        }
    }
    Ok((rules, Value::Map(tag_hosts.into_iter().collect())))
}

struct Paths<'a> {
    namespace: &'a Text,
    traffic: &'a Traffic,
    rollout: &'a Rollout,
    settings: &'a Settings,
}

impl Paths<'_> {
    fn for_host(&self, tag: &Text) -> Vec<Value> {
        let splits = self.splits(tag);
        if !self.settings.features.is_enabled(Feature::TagHeaderRouting) {
            return vec![object! { splits: splits }];
        }
        if !tag.is_empty() {
            return vec![
                object! { appendHeaders: Map::new().with(TAG_HEADER, tag), splits: splits },
            ];
        }
        // On the Route's own host, a header can choose a tag.
        let by_header = self.traffic.by_tag.keys().skip(1).map(|tag| {
            object! { headers: Map::new().with(TAG_HEADER, object! { exact: tag }), splits: self.splits(tag) }
        });
        by_header
            .chain([
                object! { appendHeaders: Map::new().with("Knative-Serving-Default-Route", "true"), splits: splits },
            ])
            .collect()
    }

    /// Mirrors `makeBaseIngressPath`.
    fn splits(&self, tag: &Text) -> Value {
        let targets = self.traffic.by_tag[tag]
            .iter()
            .filter(|target| target.percent != 0);
        targets
            .flat_map(|target| self.splits_of(tag, target))
            .collect()
    }

    fn splits_of(&self, tag: &str, target: &Target) -> impl Iterator<Item = Value> {
        // Knative takes the first name that is not before the wanted one, without checking that it is the same.
        let rolling = target.follows.as_ref().and_then(|name| {
            self.rollout
                .for_tag(tag)
                .find(|each| each.configuration_name >= *name)
        });
        let shares = rolling
            .filter(|rolling| rolling.is_running())
            .map_or(vec![target.share()], |rolling| rolling.revisions.clone());
        let port = if self.settings.network.system_internal_tls {
            443
        } else {
            target.protocol.service_port()
        };
        shares.into_iter().map(move |share| {
            object! {
                appendHeaders: Map::new().with("Knative-Serving-Namespace", self.namespace).with("Knative-Serving-Revision", &share.revision_name),
                percent: omit_empty(share.percent),
                serviceName: share.revision_name,
                serviceNamespace: self.namespace,
                servicePort: port,
            }
        })
    }
}
