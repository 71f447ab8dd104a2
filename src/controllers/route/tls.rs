//! A Route's Certificates: one for each public host, and one for the cluster-local hosts of each tag.

use std::collections::{BTreeMap, BTreeSet};

use super::hosts::Hosts;
use super::traffic::Traffic;
use crate::api::Status;
use crate::api::conditions::{CERTIFICATE_PROVISIONED, Condition, Conditions, RENEWING};
use crate::api::keys;
use crate::api::keys::networking::{CERTIFICATE_CLASS, CERTIFICATE_TYPE};
use crate::api::networking::{Certificate, CertificateSpec, IngressTls, certificate_type};
use crate::api::serving::{Route, RouteStatus};
use crate::cluster::Index;
use crate::controllers::certificate::{self, Challenge, Request, certificate};
use crate::controllers::context::{Context, Outcome};
use crate::readiness::network::{HTTP_DOWNGRADE, TLS_NOT_ENABLED};
use crate::settings::{HttpProtocol, Settings};
use crate::value::Text;

/// What the Ingress needs.
#[derive(Default, PartialEq)]
pub(super) struct Tls {
    pub entries: Vec<IngressTls>,
    pub challenges: Vec<Challenge>,
}

impl Tls {
    /// The Ingress uses a Certificate only once it is ready.
    fn add(&mut self, issued: &Certificate, hosts: Vec<Text>, conditions: &mut Conditions) {
        if !issued.ready().is_true() {
            certificate::mark_waiting(issued, conditions);
            return;
        }
        conditions.mark(CERTIFICATE_PROVISIONED, Condition::TRUE);
        self.entries.push(IngressTls {
            hosts,
            secret_name: issued.spec.secret_name.clone(),
            secret_namespace: issued.metadata.namespace.clone(),
        });
    }
}

pub(super) fn reconcile(
    context: &mut Context,
    route: &Route,
    traffic: &Traffic,
    hosts: &Hosts,
    status: &mut Status<RouteStatus>,
) -> Outcome<Tls> {
    let mut tls = Tls::default();
    let wants_external = certificate::wants_external_tls(&route.metadata, context.settings);
    if wants_external {
        external(context, route, traffic, hosts, status, &mut tls)?;
    }
    if context.settings.network.cluster_local_domain_tls {
        cluster_local(context, route, traffic, hosts, status, &mut tls)?;
    } else if !wants_external || !traffic.tags().any(|tag| hosts.is_public(tag)) {
        let conditions = &mut status.conditions;
        conditions.mark(CERTIFICATE_PROVISIONED, TLS_NOT_ENABLED);
    }
    Ok(tls)
}

/// Mirrors `externalDomainTLS`.
fn external(
    context: &mut Context,
    route: &Route,
    traffic: &Traffic,
    hosts: &Hosts,
    status: &mut Status<RouteStatus>,
    tls: &mut Tls,
) -> Outcome {
    let settings = context.settings;
    let mut tags_by_host = BTreeMap::new();
    for tag in traffic.tags() {
        let host = hosts.main(tag).map_err(|error| context.fail(error))?;
        if !host.ends_with(&settings.cluster_domain) {
            tags_by_host.insert(host, tag);
        }
    }
    let domain = settings.domains.for_labels(&route.metadata.labels);
    let wildcards = context.list::<CertificateSpec>(Index::WildcardDomain, domain);
    let allows_http = settings.network.http_protocol == HttpProtocol::Enabled;
    let mut schemes = BTreeMap::new();
    for (host, tag) in &tags_by_host {
        let conditions = &mut status.conditions;
        let issued = match wildcards.iter().find(|wildcard| covers(wildcard, host)) {
            Some(wildcard) => wildcard.clone(),
            None => {
                let desired = external_certificate(route, tag, host, settings);
                certificate::save(context, &desired, conditions)?
            }
        };
        let is_ready = issued.ready().is_true();
        if !is_ready || issued.status.conditions.get(RENEWING).is_true() {
            tls.challenges.extend(certificate::challenges(&issued));
        }
        if !is_ready && allows_http {
            conditions.mark(CERTIFICATE_PROVISIONED, HTTP_DOWNGRADE);
            schemes.insert(host.clone(), "http");
        } else {
            tls.add(&issued, vec![host.clone()], conditions);
            schemes.insert(host.clone(), "https");
        }
    }
    set_schemes(status, &schemes);
    let used = tags_by_host.into_keys().collect();
    delete_unused(context, route, certificate_type::EXTERNAL, &used);
    Ok(())
}

/// Mirrors `clusterLocalDomainTLS`.
fn cluster_local(
    context: &mut Context,
    route: &Route,
    traffic: &Traffic,
    hosts: &Hosts,
    status: &mut Status<RouteStatus>,
    tls: &mut Tls,
) -> Outcome {
    let mut used = BTreeSet::new();
    for tag in traffic.tags() {
        let names = hosts.all_local(tag).map_err(|error| context.fail(error))?;
        let desired = local_certificate(route, tag, &names, context.settings);
        let issued = certificate::save(context, &desired, &mut status.conditions)?;
        tls.add(&issued, names.clone(), &mut status.conditions);
        if issued.ready().is_true() {
            if let Some(address) = &mut status.address {
                set_scheme(&mut address.url, "https");
            }
            // The URLs of tags stay `http`.
            if let Some(url) = &mut status.url
                && names.iter().any(|name| name == host_of(url))
            {
                set_scheme(url, "https");
            }
        }
        used.extend(names);
    }
    delete_unused(context, route, certificate_type::CLUSTER_LOCAL, &used);
    Ok(())
}

fn external_certificate(route: &Route, tag: &str, host: &Text, settings: &Settings) -> Certificate {
    let request = Request {
        name: certificate_name(route, tag).into(),
        owner_label: keys::ROUTE,
        certificate_type: certificate_type::EXTERNAL,
        class: class(route, settings),
        hosts: vec![host.clone()],
        domain: settings.domains.for_labels(&route.metadata.labels),
    };
    certificate(route, request)
}

fn local_certificate(route: &Route, tag: &str, hosts: &[Text], settings: &Settings) -> Certificate {
    let request = Request {
        name: format!("{}-local", certificate_name(route, tag)).into(),
        owner_label: keys::ROUTE,
        certificate_type: certificate_type::CLUSTER_LOCAL,
        class: class(route, settings),
        hosts: hosts.to_vec(),
        domain: &settings.domains.local,
    };
    certificate(route, request)
}

fn certificate_name(route: &Route, tag: &str) -> String {
    let uid = &route.metadata.uid;
    if tag.is_empty() {
        format!("route-{uid}")
    } else {
        format!("route-{uid}-{}", adler2::adler32_slice(tag.as_bytes()))
    }
}

fn class<'a>(route: &'a Route, settings: &'a Settings) -> &'a str {
    let own = CERTIFICATE_CLASS.non_empty(&route.metadata.annotations);
    own.unwrap_or(&settings.network.certificate_class)
}

fn covers(wildcard: &Certificate, host: &str) -> bool {
    let mut names = wildcard.spec.dns_names.iter();
    names.any(|name| parent_domain(name) == parent_domain(host))
}

fn parent_domain(host: &str) -> Option<&str> {
    host.split_once('.').map(|(_, parent)| parent)
}

/// Gives each URL in the status the scheme of its host, where that has one.
fn set_schemes(status: &mut RouteStatus, schemes: &BTreeMap<Text, &str>) {
    let of_tags = status.traffic.iter_mut().map(|target| &mut target.url);
    for url in of_tags.chain([&mut status.url]).flatten() {
        if let Some(scheme) = schemes.get(host_of(url)) {
            set_scheme(url, scheme);
        }
    }
}

fn set_scheme(url: &mut Text, scheme: &str) {
    *url = format!("{scheme}://{}", host_of(url)).into();
}

fn host_of(url: &str) -> &str {
    url.split_once("://").map_or(url, |(_, host)| host)
}

/// Mirrors `deleteOrphanRouteCerts`. It runs only while that kind of TLS is on, so turning it off leaves them all.
fn delete_unused(context: &mut Context, route: &Route, of_type: &str, used: &BTreeSet<Text>) {
    for issued in context.list::<CertificateSpec>(Index::Route, route.name()) {
        let is_used = issued.spec.dns_names.iter().any(|name| used.contains(name));
        if issued.metadata.label(CERTIFICATE_TYPE) == of_type && !is_used {
            context.delete(&issued.key());
        }
    }
}
