//! The kinds of `networking.internal.knative.dev`.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::{Deserialize, Serialize};

use super::autoscaling::ScaleTarget;
use super::codec::is_zero;
use super::resource::{Resource, planned};
use super::status::NoFields;
use crate::kube::Object;
use crate::value::{Text, Value};

/// The `appProtocol` of a port that speaks HTTP/2 without TLS.
pub(crate) const H2C_APP_PROTOCOL: &str = "kubernetes.io/h2c";

/// The `visibility` of a rule that only answers inside the cluster.
const CLUSTER_LOCAL: &str = "ClusterLocal";

pub(crate) type Ingress = Resource<IngressSpec>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct IngressSpec {
    pub http_option: Option<Text>,
    pub rules: Vec<IngressRule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tls: Vec<IngressTls>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct IngressRule {
    pub hosts: Vec<Text>,
    pub http: IngressPaths,
    pub visibility: Text,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct IngressPaths {
    pub paths: Vec<IngressPath>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct IngressPath {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub append_headers: BTreeMap<Text, Text>,
    /// What a request must have to take this path.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<Text, HeaderMatch>,
    pub path: Option<Text>,
    pub rewrite_host: Option<Text>,
    pub splits: Vec<IngressSplit>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct HeaderMatch {
    pub exact: Text,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct IngressSplit {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub append_headers: BTreeMap<Text, Text>,
    #[serde(skip_serializing_if = "is_zero")]
    pub percent: i64,
    pub service_name: Text,
    pub service_namespace: Text,
    pub service_port: IntOrString,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct IngressTls {
    pub hosts: Vec<Text>,
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub secret_name: Text,
    pub secret_namespace: Text,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct IngressStatus {
    pub private_load_balancer: Option<LoadBalancerStatus>,
    pub public_load_balancer: Option<LoadBalancerStatus>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct LoadBalancerStatus {
    pub ingress: Vec<LoadBalancerAddress>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LoadBalancerAddress {
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub domain: Text,
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub domain_internal: Text,
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub ip: Text,
    #[serde(skip_serializing_if = "is_zero")]
    pub mesh_only: bool,
}

impl IngressRule {
    pub(crate) fn public(host: Text, paths: Vec<IngressPath>) -> Self {
        Self {
            hosts: vec![host],
            http: IngressPaths { paths },
            visibility: Text::from_static_str("ExternalIP"),
        }
    }

    pub(crate) fn cluster_local(hosts: Vec<Text>, paths: Vec<IngressPath>) -> Self {
        Self {
            hosts,
            http: IngressPaths { paths },
            visibility: Text::from_static_str(CLUSTER_LOCAL),
        }
    }
}

/// A rule of an Ingress in a plan or a dump, read without decoding the Ingress.
#[derive(Clone, Copy)]
pub(crate) struct StoredRule<'a>(&'a Value);

impl<'a> StoredRule<'a> {
    pub(crate) fn all_of(ingress: &'a Object) -> impl Iterator<Item = Self> {
        ingress.spec()["rules"].items().iter().map(Self)
    }

    pub(crate) fn hosts(self) -> impl Iterator<Item = &'a str> {
        self.0["hosts"].items().iter().map(Value::str)
    }

    /// The other hosts are short forms of this one.
    pub(crate) fn full_host(self) -> Option<&'a str> {
        self.hosts().last()
    }

    pub(crate) fn is_public(self) -> bool {
        self.0["visibility"].str() != CLUSTER_LOCAL
    }

    pub(crate) fn paths(self) -> &'a [Value] {
        self.0["http"]["paths"].items()
    }
}

impl IngressStatus {
    pub(crate) fn has_address(&self) -> bool {
        self.private_load_balancer.is_some() || self.public_load_balancer.is_some()
    }
}

planned!(IngressSpec, kind: Ingress, status: IngressStatus);

/// The values of the label that says what a Certificate is for.
pub(crate) mod certificate_type {
    pub(crate) const EXTERNAL: &str = "external-domain";
    pub(crate) const CLUSTER_LOCAL: &str = "cluster-local-domain";
    pub(crate) const SYSTEM_INTERNAL: &str = "system-internal";
}

pub(crate) type Certificate = Resource<CertificateSpec>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CertificateSpec {
    pub dns_names: Vec<Text>,
    pub domain: Option<Text>,
    pub secret_name: Text,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CertificateStatus {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub http01_challenges: Vec<Http01Challenge>,
}

/// A URL at which the issuer must reach its own Service, to prove that the host is ours.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Http01Challenge {
    pub service_name: Text,
    pub service_namespace: Text,
    pub service_port: IntOrString,
    pub url: Text,
}

planned!(CertificateSpec, kind: Certificate, status: CertificateStatus);

pub(crate) type ServerlessService = Resource<ServerlessServiceSpec>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ServerlessServiceSpec {
    /// `Proxy` while the activator is in the request path, and else `Serve`.
    pub mode: Option<Text>,
    pub num_activators: Option<i64>,
    pub object_ref: ScaleTarget,
    pub protocol_type: Text,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ServerlessServiceStatus {
    pub private_service_name: Option<Text>,
    pub service_name: Option<Text>,
}

planned!(ServerlessServiceSpec, kind: ServerlessService, status: ServerlessServiceStatus);

pub(crate) type ClusterDomainClaim = Resource<ClusterDomainClaimSpec>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ClusterDomainClaimSpec {
    /// The one namespace that may use the host.
    pub namespace: Text,
}

planned!(ClusterDomainClaimSpec, kind: ClusterDomainClaim, status: NoFields);
