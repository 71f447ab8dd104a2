//! A Route's Certificates: one for each public host, and one for the cluster-local hosts of each tag.

use std::collections::{BTreeMap, BTreeSet};

use smol_str::format_smolstr;

use super::hosts::Hosts;
use super::traffic::Traffic;
use crate::api::conditions::{CERTIFICATE_PROVISIONED, Condition, Status};
use crate::api::keys::{
    self,
    networking::{CERTIFICATE_CLASS, CERTIFICATE_TYPE},
};
use crate::cluster::Index;
use crate::controllers::certificate::{self, Request};
use crate::controllers::context::{Context, Outcome};
use crate::kube::{Kind, Object};
use crate::settings::HttpProtocol;
use crate::value::{Text, Value};

/// What the Ingress needs.
#[derive(Default)]
pub(super) struct Tls {
    pub entries: Vec<Value>,
    /// ACME paths, each with its host.
    pub challenges: Vec<(Text, Value)>,
}

pub(super) fn reconcile(
    context: &mut Context,
    route: &Object,
    traffic: &Traffic,
    hosts: &Hosts,
    status: &mut Status,
) -> Outcome<Tls> {
    let mut tls = Tls::default();
    let wants_external = certificate::wants_external_tls(route, context.settings);
    if wants_external {
        external(context, route, traffic, hosts, status, &mut tls)?;
    }
    if context.settings.network.cluster_local_domain_tls {
        cluster_local(context, route, traffic, hosts, status, &mut tls)?;
    } else if !wants_external || !traffic.by_tag.keys().any(|tag| hosts.is_public(tag)) {
        status.mark(CERTIFICATE_PROVISIONED, certificate::TLS_NOT_ENABLED);
    }
    Ok(tls)
}

/// Mirrors `externalDomainTLS`.
fn external(
    context: &mut Context,
    route: &Object,
    traffic: &Traffic,
    hosts: &Hosts,
    status: &mut Status,
    tls: &mut Tls,
) -> Outcome {
    let settings = context.settings;
    let by_host = traffic
        .by_tag
        .keys()
        .map(|tag| Ok((hosts.main(tag)?, tag)))
        .collect::<Result<BTreeMap<_, _>, _>>();
    let mut by_host = by_host.map_err(|finding| context.fail(finding))?;
    by_host.retain(|host, _| !host.ends_with(&settings.cluster_domain));
    let domain = settings.domains.for_labels(route.labels());
    let wildcards = context.list(
        Kind::Certificate,
        Index::WildcardDomain,
        &route.key.sibling(Kind::Certificate, domain.clone()),
    );
    let mut schemes = BTreeMap::new();
    for (host, tag) in &by_host {
        let issued = match wildcards.iter().find(|wildcard| covers(wildcard, host)) {
            Some(wildcard) => wildcard.clone(),
            None => certificate::save(
                context,
                route,
                request(
                    route,
                    tag,
                    certificate::EXTERNAL,
                    vec![host.clone()],
                    domain,
                    &settings.network.certificate_class,
                ),
                status,
            )?,
        };
        let is_ready = Condition::ready(&issued).is_true();
        let falls_back = !is_ready && settings.network.http_protocol == HttpProtocol::Enabled;
        schemes.insert(host.clone(), if falls_back { "http" } else { "https" });
        if !is_ready || Condition::of(issued.status(), "Renewing").is_true() {
            tls.challenges.extend(certificate::challenge_paths(&issued));
        }
        if falls_back {
            status.mark(CERTIFICATE_PROVISIONED, certificate::HTTP_DOWNGRADE);
        } else {
            note_readiness(&issued, vec![host.clone()], status, tls);
        }
    }
    set_schemes(&schemes, status);
    delete_unused(
        context,
        route,
        certificate::EXTERNAL,
        &by_host.into_keys().collect(),
    );
    Ok(())
}

/// Mirrors `clusterLocalDomainTLS`.
fn cluster_local(
    context: &mut Context,
    route: &Object,
    traffic: &Traffic,
    hosts: &Hosts,
    status: &mut Status,
    tls: &mut Tls,
) -> Outcome {
    let settings = context.settings;
    let mut used = BTreeSet::new();
    for tag in traffic.by_tag.keys() {
        let names = hosts
            .all_local(tag)
            .map_err(|finding| context.fail(finding))?;
        let request = request(
            route,
            tag,
            certificate::CLUSTER_LOCAL,
            names.clone(),
            &settings.domains.local,
            &settings.network.certificate_class,
        );
        let issued = certificate::save(context, route, request, status)?;
        if note_readiness(&issued, names.clone(), status, tls) {
            let mut address = status["address"].clone();
            address.set("url", with_scheme(&address["url"], |_| Some("https")));
            status.set("address", address);
            // The URLs of tags stay `http`.
            status.set(
                "url",
                with_scheme(&status["url"], |host| {
                    names.iter().any(|name| name == host).then_some("https")
                }),
            );
        }
        used.extend(names);
    }
    delete_unused(context, route, certificate::CLUSTER_LOCAL, &used);
    Ok(())
}

fn request<'a>(
    route: &'a Object,
    tag: &str,
    purpose: &'a str,
    hosts: Vec<Text>,
    domain: &'a str,
    default_class: &'a str,
) -> Request<'a> {
    let of_tag = if tag.is_empty() {
        String::new()
    } else {
        format!("-{}", adler2::adler32_slice(tag.as_bytes()))
    };
    let local = if purpose == certificate::CLUSTER_LOCAL {
        "-local"
    } else {
        ""
    };
    let class = CERTIFICATE_CLASS
        .non_empty(route.annotations())
        .unwrap_or(default_class);
    Request {
        name: format_smolstr!("route-{}{of_tag}{local}", route.uid().str()),
        owner_label: keys::ROUTE,
        purpose,
        class,
        hosts,
        domain,
    }
}

/// Returns whether the Certificate is ready. Only then does the Ingress use it.
fn note_readiness(issued: &Object, hosts: Vec<Text>, status: &mut Status, tls: &mut Tls) -> bool {
    let is_ready = Condition::ready(issued).is_true();
    if is_ready {
        status.mark(CERTIFICATE_PROVISIONED, Condition::TRUE);
        tls.entries.push(certificate::tls_entry(
            hosts,
            &issued.spec()["secretName"],
            issued.namespace(),
        ));
    } else {
        certificate::mark_waiting(issued, status);
    }
    is_ready
}

fn covers(wildcard: &Object, host: &str) -> bool {
    let parent = |name: &str| name.split_once('.').map(|(_, parent)| Text::from(parent));
    wildcard.spec()["dnsNames"]
        .items()
        .iter()
        .any(|name| parent(name.str()) == parent(host))
}

fn set_schemes(schemes: &BTreeMap<Text, &'static str>, status: &mut Status) {
    let scheme = |host: &str| schemes.get(host).copied();
    let mut traffic = status["traffic"].clone();
    traffic
        .items_mut()
        .iter_mut()
        .for_each(|target| target.set("url", with_scheme(&target["url"], scheme)));
    status.set("traffic", traffic);
    status.set("url", with_scheme(&status["url"], scheme));
}

fn with_scheme(url: &Value, scheme_of: impl Fn(&str) -> Option<&'static str>) -> Value {
    let changed = url
        .str()
        .split_once("://")
        .and_then(|(_, host)| Some(format!("{}://{host}", scheme_of(host)?)));
    changed.map_or_else(|| url.clone(), Value::from)
}

/// Mirrors `deleteOrphanRouteCerts`. It runs only while that kind of TLS is on, so turning it off leaves them all.
fn delete_unused(context: &mut Context, route: &Object, purpose: &str, used: &BTreeSet<Text>) {
    for issued in context.list(Kind::Certificate, Index::Route, &route.key) {
        let is_used = issued.spec()["dnsNames"]
            .items()
            .iter()
            .any(|name| used.contains(name.str()));
        if issued.labels()[CERTIFICATE_TYPE].str() == purpose && !is_used {
            context.delete(&issued.key);
        }
    }
}
