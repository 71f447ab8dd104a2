//! A Revision's ports and protocol, and what the validators need to know of a spec that is not typed yet.

use crate::kube::Kind;
use crate::value::{Field, Value};

pub(crate) const QUEUE_PROXY: &str = "queue-proxy";
pub(crate) const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];

pub(crate) mod ports {
    pub(crate) const DEFAULT_USER: i32 = 8080;
    /// What the serving container's port is called in the pod.
    pub(crate) const USER_NAME: &str = "user-port";
    pub(crate) const PROFILING: i32 = 8008;
    pub(crate) const ADMIN: (&str, i32) = ("http-queueadm", 8022);
    pub(crate) const QUEUE_HTTPS: i32 = 8112;
    pub(crate) const AUTOSCALER_METRICS: (&str, i32) = ("http-autometric", 9090);
    pub(crate) const USER_METRICS: (&str, i32) = ("http-usermetric", 9091);
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Protocol {
    #[default]
    Http1,
    H2c,
}

impl Protocol {
    pub(crate) fn named(name: &str) -> Self {
        if name == "h2c" {
            Self::H2c
        } else {
            Self::Http1
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Http1 => "http1",
            Self::H2c => "h2c",
        }
    }

    /// The name of a Service's port that speaks it.
    pub(crate) fn port_name(self) -> &'static str {
        match self {
            Self::Http1 => "http",
            Self::H2c => "http2",
        }
    }

    /// Where the queue-proxy listens.
    pub(crate) fn queue_port(self) -> i32 {
        match self {
            Self::Http1 => 8012,
            Self::H2c => 8013,
        }
    }

    /// The port of a Revision's public Service.
    pub(crate) fn service_port(self) -> i32 {
        match self {
            Self::Http1 => 80,
            Self::H2c => 81,
        }
    }
}

/// A Revision's spec before validation, so any field may be missing or wrong.
#[derive(Clone, Copy)]
pub(crate) struct WrittenSpec<'a>(pub &'a Value);

impl<'a> WrittenSpec<'a> {
    pub(crate) fn containers(self) -> &'a [Value] {
        self.0["containers"].items()
    }

    /// Whether a container gets the requests: it is the only one, or the one with a port.
    pub(crate) fn serves(self, container: &Value) -> bool {
        self.containers().len() == 1 || !container["ports"].is_empty()
    }
}

/// Whether a container may write to a volume of this kind. Knative mounts all others read-only.
pub(crate) fn is_writable_volume(volume: &Value) -> bool {
    ["emptyDir", "persistentVolumeClaim", "ephemeral"]
        .iter()
        .any(|kind| volume[*kind].exists())
}

/// A pod's use of a ConfigMap or a Secret.
pub(crate) struct Reference<'a> {
    pub kind: Kind,
    /// The whole entry, such as a `secretKeyRef`.
    pub source: Field<'a>,
    pub name: Field<'a>,
    /// The one key that is read, if it is not all of them.
    pub key: Option<&'a str>,
    /// A variable is read once, when the container starts. The files of a volume are kept up to date.
    pub is_variable: bool,
    pub is_optional: bool,
}

pub(crate) fn references(spec: Field<'_>) -> Vec<Reference<'_>> {
    let containers = spec
        .at("containers")
        .each()
        .chain(spec.at("initContainers").each());
    let variables = containers.flat_map(|each| {
        each.at("env")
            .each()
            .map(|variable| variable.at("valueFrom"))
            .chain(each.at("envFrom").each())
    });
    let volumes = spec
        .at("volumes")
        .each()
        .flat_map(|volume| volume.at("projected").at("sources").each().chain([volume]));
    let sources = variables
        .chain(volumes)
        .flat_map(Field::entries)
        .filter_map(|(field, source)| {
            let kind = match field {
                "configMap" | "configMapRef" | "configMapKeyRef" => Kind::ConfigMap,
                "secret" | "secretRef" | "secretKeyRef" => Kind::Secret,
                _ => return None,
            };
            let name = source.get("secretName").or(source.get("name"))?;
            Some(Reference {
                kind,
                source,
                name,
                key: source.at("key").value().as_str(),
                is_variable: field.ends_with("Ref"),
                is_optional: source["optional"].is_true(),
            })
        });
    sources.collect()
}
