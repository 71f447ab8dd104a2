//! Where Knative Eventing's objects send events: subscribers, sinks, replies, steps, branches and dead letter sinks.
//!
//! Each is a `ref` or a `uri`. They are recognized by that shape, so this works for kinds that knplan does not know.

use crate::kube::Manifest;
use crate::settings::DEFAULT_CLUSTER_DOMAIN;
use crate::value::Field;

/// The groups under `knative.dev` that are not about events.
const NOT_EVENTING: [&str; 3] = [
    "serving.knative.dev",
    "internal.knative.dev",
    "operator.knative.dev",
];

pub(in crate::lint) enum Destination<'a> {
    /// It has a `kind` and a `name`.
    Reference(Field<'a>),
    /// A reference to the workload that a SinkBinding injects its sink into.
    Subject(Field<'a>),
    Uri(ClusterUri<'a>),
    /// A `uri` such as `http://till`, and its host.
    BareHost(Field<'a>, &'a str),
}

/// An address such as `http://till.shop.svc.cluster.local/orders`.
pub(in crate::lint) struct ClusterUri<'a> {
    pub field: Field<'a>,
    pub name: &'a str,
    pub namespace: &'a str,
    pub port: Option<&'a str>,
    /// The host has no `.svc`, so it may be a host on the internet.
    pub is_short: bool,
}

pub(crate) fn delivers_events(manifest: &Manifest) -> bool {
    let group = manifest.group();
    if group.ends_with(".knative.dev") {
        return !NOT_EVENTING.iter().any(|other| group.ends_with(other));
    }
    group.starts_with("sources.") || group == "camel.apache.org"
}

/// The namespaces that an object's destinations name.
pub(crate) fn delivered_namespaces(manifest: &Manifest) -> Vec<String> {
    let mut namespaces = Vec::new();
    if !delivers_events(manifest) {
        return namespaces;
    }
    for destination in destinations(manifest, DEFAULT_CLUSTER_DOMAIN) {
        match destination {
            Destination::Reference(object) | Destination::Subject(object) => {
                namespaces.extend(object["namespace"].as_str().map(str::to_owned));
            }
            Destination::Uri(uri) => namespaces.push(uri.namespace.to_owned()),
            Destination::BareHost(..) => {}
        }
    }
    namespaces
}

pub(in crate::lint) fn destinations<'a>(
    manifest: &'a Manifest,
    cluster_domain: &str,
) -> Vec<Destination<'a>> {
    let spec = Field::root(&manifest.body).at("spec");
    let mut destinations = Vec::new();
    if let Some(subject) = spec.get("subject").filter(|subject| is_reference(*subject)) {
        destinations.push(Destination::Subject(subject));
    }
    collect(spec, cluster_domain, &mut destinations);
    destinations
}

fn collect<'a>(field: Field<'a>, cluster_domain: &str, destinations: &mut Vec<Destination<'a>>) {
    // Beside a `ref`, a `uri` is only a path.
    if let Some(reference) = field
        .get("ref")
        .filter(|reference| is_reference(*reference))
    {
        destinations.push(Destination::Reference(reference));
    } else if let Some(uri) = field.get("uri") {
        match host_and_port(uri.str()) {
            Some((host, _)) if !host.contains('.') => {
                destinations.push(Destination::BareHost(uri, host))
            }
            _ => destinations.extend(ClusterUri::parse(uri, cluster_domain).map(Destination::Uri)),
        }
    }
    let values = field.entries().map(|(_, value)| value);
    for inner in values.chain(field.each()) {
        collect(inner, cluster_domain, destinations);
    }
}

fn is_reference(field: Field) -> bool {
    !field["kind"].str().is_empty() && !field["name"].str().is_empty()
}

fn host_and_port(uri: &str) -> Option<(&str, Option<&str>)> {
    let (_, address) = uri.split_once("://")?;
    let authority = address.split(['/', '?', '#']).next()?;
    match authority.split_once(':') {
        Some((host, port)) => Some((host, Some(port))),
        None => Some((authority, None)),
    }
}

impl<'a> ClusterUri<'a> {
    fn parse(field: Field<'a>, cluster_domain: &str) -> Option<Self> {
        let (host, port) = host_and_port(field.str())?;
        let mut labels = host.trim_end_matches('.').splitn(4, '.');
        let name = labels.next()?;
        let namespace = labels.next()?;
        let is_short = match (labels.next(), labels.next()) {
            (None, _) => true,
            (Some("svc"), domain) if domain.is_none_or(|domain| domain == cluster_domain) => false,
            _ => return None,
        };
        Some(Self {
            field,
            name,
            namespace,
            port,
            is_short,
        })
    }
}
