//! The CRD of a KnativeServing: every field that at least one operator from 1.16 to 1.24 accepts.

use super::names::{self, without_prefix};
use super::release::{Release, Releases};
use crate::diagnostic::{Code, Diagnostic, Diagnostics, FieldProblem, one_of, quote};
use crate::kube::Manifest;
use crate::kube::decoder::{QUOTE_IT, decode};
use crate::kube::schema::Shape::{
    self, Any, Bool, Int32, Int64, IntOrStr, List, Map, Quantity, Str, Struct,
};
use crate::kube::schema::field;
use crate::value::{Field, Step, Value};

macro_rules! fields {
    ($($name:literal: $shape:expr),* $(,)?) => { Struct(&[$(field($name, $shape)),*]) };
}

const STRINGS: Shape = List(&Str);
const STRING_MAP: Shape = Map(&Str);

const KNATIVE_SERVING: Shape =
    fields! {"apiVersion": Str, "kind": Str, "metadata": Any, "spec": SPEC, "status": Any};

const SPEC: Shape = fields! {
    "additionalManifests": MANIFESTS,
    "clusterProfileRef": fields! {"name": Str, "namespace": Str},
    "config": Map(&STRING_MAP),
    "controller-custom-certs": fields! {"name": Str, "type": Str},
    "deployments": WORKLOADS,
    "high-availability": fields! {"replicas": Int32},
    "ingress": fields! {"contour": SWITCH, "gateway-api": SWITCH, "istio": ISTIO, "kourier": KOURIER},
    "manifests": MANIFESTS,
    "namespace": fields! {"annotations": STRING_MAP, "labels": STRING_MAP},
    "patches": List(&fields! {
        "patch": fields! {"content": Str, "type": Str},
        "target": fields! {"apiVersion": Str, "kind": Str, "name": Str, "namespace": Str},
    }),
    "podDisruptionBudgets": List(&fields! {
        "maxUnavailable": IntOrStr, "minAvailable": IntOrStr, "name": Str, "selector": Any,
        "unhealthyPodEvictionPolicy": Str,
    }),
    "registry": fields! {"default": Str, "imagePullSecrets": List(&fields! {"name": Str}), "override": STRING_MAP},
    "resources": RESOURCES,
    "security": fields! {"securityGuard": SWITCH},
    "services": List(&fields! {"annotations": STRING_MAP, "labels": STRING_MAP, "name": Str, "selector": STRING_MAP}),
    "version": Str,
    "workloads": WORKLOADS,
};

const MANIFESTS: Shape = List(&fields! {"URL": Str});
const SWITCH: Shape = fields! {"enabled": Bool};

const KOURIER: Shape = fields! {
    "bootstrap-configmap": Str, "enabled": Bool, "http-port": Int32, "https-port": Int32,
    "service-load-balancer-ip": Str, "service-type": Str,
};

const ISTIO: Shape =
    fields! {"enabled": Bool, "knative-ingress-gateway": GATEWAY, "knative-local-gateway": GATEWAY};

const GATEWAY: Shape = fields! {
    "selector": STRING_MAP,
    "servers": List(&fields! {
        "bind": Str, "defaultEndpoint": Str, "hosts": STRINGS, "name": Str, "tls": Map(&Any),
        "port": fields! {"name": Str, "number": Int32, "protocol": Str, "target_port": Int32},
    }),
};

/// Kubernetes' own types, such as an affinity, are not looked into.
const WORKLOADS: Shape = List(&fields! {
    "affinity": Map(&Any), "annotations": STRING_MAP, "hostNetwork": Bool, "labels": STRING_MAP,
    "livenessProbes": PROBES, "name": Str, "nodeSelector": STRING_MAP, "readinessProbes": PROBES, "replicas": Int32,
    "resources": RESOURCES, "tolerations": List(&Any), "topologySpreadConstraints": List(&Any), "version": Str,
    "volumeMounts": List(&Any),
    "env": List(&fields! {"container": Str, "envVars": List(&fields! {"name": Str, "value": Str, "valueFrom": Any})}),
});

const PROBES: Shape = List(&fields! {
    "container": Str, "failureThreshold": Int32, "initialDelaySeconds": Int32, "periodSeconds": Int32,
    "successThreshold": Int32, "terminationGracePeriodSeconds": Int64, "timeoutSeconds": Int32,
});

const RESOURCES: Shape = List(
    &fields! {"claims": List(&Any), "container": Str, "limits": Map(&Quantity), "requests": Map(&Quantity)},
);

/// Earlier CRDs require few of these fields.
const REQUIRES_FIELDS: Releases = Releases::since("1.22");
const HAS_PATCHES: Releases = Releases::since("1.24");

/// Each row has a path in the syntax of [`select`], and the fields that the maps at that path must have.
#[rustfmt::skip]
const REQUIRED: [(&str, &[&str]); 12] = [
    ("manifests|additionalManifests.*", &["URL"]),
    ("clusterProfileRef", &["name", "namespace"]),
    ("controller-custom-certs", &["name", "type"]),
    ("high-availability", &["replicas"]),
    ("security", &["securityGuard"]),
    ("security.securityGuard", &["enabled"]),
    ("workloads|deployments|services|podDisruptionBudgets.*", &["name"]),
    ("workloads|deployments.*.env|resources|livenessProbes|readinessProbes.*", &["container"]),
    ("workloads|deployments.*.env.*.envVars.*", &["name"]),
    ("resources.*", &["container"]),
    ("patches.*.target", &["apiVersion", "kind", "name"]),
    ("patches.*.patch", &["type", "content"]),
];

#[rustfmt::skip]
const ENUMS: [(&str, &[&str]); 2] = [
    ("ingress.istio.*.servers.*.tls.mode", &["PASSTHROUGH", "SIMPLE", "MUTUAL", "AUTO_PASSTHROUGH", "ISTIO_MUTUAL"]),
    ("patches.*.patch.type", &["json", "merge", "strategic"]),
];

/// What the API server refuses. `own` is the release of the operator itself, if it is known.
pub(super) fn check(manifest: &Manifest, own: Option<&Release>) -> Vec<Diagnostic> {
    let mut found = Diagnostics::default();
    decode(&manifest.body, &KNATIVE_SERVING, &mut found);
    for error in found
        .0
        .iter_mut()
        .filter(|it| it.code == Code::UnknownField)
    {
        let inside = error.path.as_ref().and_then(|path| path.after(&["spec"]));
        if let Some([Step::Key(key)]) = inside
            && names::all().any(|name| without_prefix(name) == without_prefix(key))
        {
            error.help = Some("move it under `spec.config`".into());
        }
    }
    let spec = Field::root(&manifest.body).at("spec");
    for (path, words) in ENUMS {
        for field in select(spec, path) {
            if !words.contains(&field.str()) {
                let message = format!("the operator does not know {}", quote(field.str()));
                let help = format!("use {}", one_of(words));
                found.error(Code::InvalidValue, field, message, help);
            }
        }
    }
    let quantities = "workloads|deployments.*.resources.*.limits|requests.*";
    for field in select(spec, quantities) {
        if matches!(field.value(), Value::Float(_)) {
            let message = "a quantity with a fraction must be a string here";
            let problem = Some(FieldProblem::NeedsQuotes);
            found.field_error(problem, Code::WrongType, field, message, QUOTE_IT);
        }
    }
    if own.is_some_and(|it| !it.is_named_in(HAS_PATCHES)) && spec.at("patches").exists() {
        let message = "`patches` needs version 1.24 or later of the operator";
        let help = "upgrade the operator first";
        found.error(Code::UnknownField, spec.at("patches"), message, help);
    }
    if own.is_none_or(|it| it.is_named_in(REQUIRES_FIELDS)) {
        for (path, keys) in REQUIRED {
            for map in select(spec, path).into_iter().filter(|it| it.is_map()) {
                for key in keys.iter().filter(|key| !map.at(key).exists()) {
                    let message = format!("from 1.22 on, the operator's CRD requires `{key}` here");
                    found.warning(Code::MissingField, map, message, "add it");
                }
            }
        }
    }
    found.0.into_iter().map(|it| manifest.locate(it)).collect()
}

/// The fields at a dotted path. A step is `*` for every item or entry, or alternative keys such as `a|b`.
fn select<'a>(root: Field<'a>, path: &'a str) -> Vec<Field<'a>> {
    let mut fields = vec![root];
    for step in path.split('.') {
        let inner = |field: Field<'a>| -> Vec<Field<'a>> {
            match step {
                "*" => field.each().chain(field.entries().map(|it| it.1)).collect(),
                keys => keys.split('|').map(|key| field.at(key)).collect(),
            }
        };
        fields = fields.into_iter().flat_map(inner).collect();
        fields.retain(|field| field.exists());
    }
    fields
}
