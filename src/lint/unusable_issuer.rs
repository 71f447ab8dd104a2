//! An issuer in `config-certmanager` that is missing, or that cannot issue the certificates that Knative requests.

use std::collections::BTreeMap;

use super::related::Planned;
use crate::api::keys::networking::{CERTIFICATE_CLASS, CERTIFICATE_TYPE};
use crate::api::networking::certificate_type::{CLUSTER_LOCAL, EXTERNAL, SYSTEM_INTERNAL};
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, nearest, one_of, quote};
use crate::kube::{Kind, Manifest, Object};
use crate::settings::{IssuerRef, SELF_SIGNED_ISSUER};
use crate::value::{Map, Value};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "The configured issuer cannot issue Knative's certificates",
    reason: "Knative requests each certificate from the issuer that `config-certmanager` names, and nothing \
        validates that name. An issuer that is not in your manifests may still be in the cluster, so knplan warns only if \
        it has evidence: the change deletes the issuer, or the manifests have it under another name, as another kind or in \
        another namespace. An `Issuer` serves only its own namespace.\n\nAn ACME issuer needs a solver whose selector \
        matches the host, and a wildcard needs a `dns01` solver. A public ACME server cannot verify cluster-internal \
        names, so it does not work for `clusterLocalIssuerRef` or `systemInternalIssuerRef`.",
    example: Example::check(&[(
        "tls.yaml",
        "\
apiVersion: v1
kind: ConfigMap
metadata:
  name: config-certmanager
  namespace: knative-serving
data:
  issuerRef: |
    kind: ClusterIssuer
    name: company
---
apiVersion: cert-manager.io/v1
kind: ClusterIssuer
metadata:
  name: company-ca
spec:
  ca:
    secretName: company-ca
",
    )]),
    remedy: "Name an issuer that the cluster has, and give it a solver for the hosts. For names inside the cluster, use a \
        CA or a self-signed issuer.",
};

/// The problem and the help. The problem completes "… names the issuer, which …".
type Problem = (String, String);

pub(crate) fn is_issuer(manifest: &Manifest) -> bool {
    matches!(manifest.body["kind"].str(), "Issuer" | "ClusterIssuer")
        && manifest.group() == "cert-manager.io"
}

pub(super) fn check(planned: &Planned) -> Vec<Diagnostic> {
    let settings = planned.settings;
    let network = &settings.network;
    let issuers = Vec::from_iter(planned.objects().filter(|it| is_issuer(it)));
    let is_network_unknown = settings.config_maps.get("config-network").is_none()
        && !settings.config_maps.has_operator();
    let mut warnings = Vec::new();
    let purposes = [
        (EXTERNAL, network.external_domain_tls),
        (CLUSTER_LOCAL, network.cluster_local_domain_tls),
        (SYSTEM_INTERNAL, network.system_internal_tls),
    ];
    for (reference, (purpose, is_on)) in settings.issuers.iter().zip(purposes) {
        let is_used =
            (is_on || is_network_unknown) && network.certificate_class.starts_with("cert-manager.");
        let Some(reference) = reference.as_ref().filter(|_| is_used) else {
            continue;
        };
        let is_asked_for = |it: &&Object| {
            it.key.kind == Kind::Certificate
                && it.labels()[CERTIFICATE_TYPE].as_str().unwrap_or(EXTERNAL) == purpose
                && CERTIFICATE_CLASS
                    .get(it.annotations())
                    .is_some_and(|class| class.starts_with("cert-manager."))
        };
        let mut certificates = Vec::from_iter(planned.after.objects().filter(is_asked_for));
        certificates.sort_by_key(|it| &it.key);
        // A ClusterIssuer is looked up once, and an Issuer in each namespace.
        let mut by_namespace: BTreeMap<Option<&str>, Vec<&Object>> = BTreeMap::new();
        for certificate in certificates {
            let namespace =
                (reference.kind == "Issuer").then_some(certificate.namespace().as_str());
            by_namespace.entry(namespace).or_default().push(certificate);
        }
        if by_namespace.is_empty() {
            by_namespace.insert(None, Vec::new());
        }
        let problem = by_namespace.iter().find_map(|(namespace, certificates)| {
            let is_it = |it: &Manifest| {
                let may_be_there =
                    |namespace| it.namespace == namespace || !it.has_certain_namespace();
                it.body["kind"].str() == reference.kind
                    && it.name() == reference.name
                    && namespace.is_none_or(may_be_there)
            };
            match issuers.iter().rfind(|it| is_it(it)) {
                Some(issuer) if is_on => {
                    cannot_issue(&issuer.body["spec"]["acme"], purpose, certificates, planned)
                }
                Some(_) => None,
                None if planned.deleted.iter().any(|it| is_issuer(it) && is_it(it)) => Some((
                    "this change deletes".into(),
                    "keep the issuer, or name another one".into(),
                )),
                None => absent(reference, *namespace, &issuers, planned),
            }
        });
        if let Some((problem, help)) = problem {
            let IssuerRef {
                key,
                kind,
                name,
                place,
            } = reference;
            let message = format!(
                "`{key}` in `config-certmanager` names the {kind} {}, which {problem}, so no certificate is issued",
                quote(name)
            );
            warnings.push(
                Diagnostic::warning(Code::UnusableIssuer, message)
                    .at(place.clone())
                    .help(help),
            );
        }
    }
    warnings
}

fn absent(
    reference: &IssuerRef,
    namespace: Option<&str>,
    issuers: &[&Manifest],
    planned: &Planned,
) -> Option<Problem> {
    let name = reference.name.as_str();
    // A chart that is not rendered may create the issuer from its values.
    let may_make_it = |it: &Manifest| {
        matches!(
            it.body["kind"].str(),
            "HelmRelease" | "Application" | "ApplicationSet"
        ) && ["values", "source", "sources", "template"]
            .iter()
            .any(|field| it.body["spec"][*field].to_string().contains(name))
    };
    if planned.outside_plan.issuers
        || name == SELF_SIGNED_ISSUER
        || planned.objects().any(may_make_it)
    {
        return None;
    }
    if let Some(same_name) = issuers.iter().find(|it| it.name() == name) {
        return Some(match (same_name.body["kind"].str(), namespace) {
            ("ClusterIssuer", _) => (
                "your manifests define as a ClusterIssuer instead".into(),
                "write `kind: ClusterIssuer`".into(),
            ),
            (_, None) => (
                "your manifests define as a namespaced Issuer instead".into(),
                "make it a ClusterIssuer, which serves every namespace".into(),
            ),
            (_, Some(namespace)) => (
                format!(
                    "your manifests have in {} and not in {}",
                    quote(&same_name.namespace),
                    quote(namespace)
                ),
                "use a ClusterIssuer; an Issuer serves only its own namespace".into(),
            ),
        });
    }
    // Do not suggest an issuer that another key already uses, or a private CA with an unrelated name.
    let is_named = |other: &str| {
        planned
            .settings
            .issuers
            .iter()
            .flatten()
            .any(|it| it.name == other)
    };
    let is_alike = |other: &str| {
        other.split('-').next() == name.split('-').next() || nearest(name, [other]).is_some()
    };
    let could_be_meant = |it: &&&Manifest| {
        it.body["kind"].str() == reference.kind
            && !is_named(it.name())
            && (is_alike(it.name())
                || (reference.key == "issuerRef" && it.body["spec"]["acme"].exists()))
    };
    let others = Vec::from_iter(
        issuers
            .iter()
            .filter(could_be_meant)
            .map(|it| it.name())
            .take(3),
    );
    let help = format!(
        "your manifests have {}; name that issuer, unless something else creates the missing one",
        one_of(&others)
    );
    (!others.is_empty()).then(|| ("is not in your manifests".into(), help))
}

fn cannot_issue(
    acme: &Value,
    purpose: &str,
    certificates: &[&Object],
    planned: &Planned,
) -> Option<Problem> {
    if !acme.exists() {
        return None;
    }
    if purpose != EXTERNAL {
        let host = acme["server"]
            .str()
            .split(['/', ':'])
            .nth(3)
            .unwrap_or_default();
        let is_private = !host.contains('.')
            || [".svc", ".local", ".internal"]
                .iter()
                .any(|it| host.ends_with(it));
        let problem = "uses ACME and cannot verify a name inside the cluster";
        return (!is_private).then(|| {
            (
                problem.into(),
                "name a CA or a self-signed issuer here".into(),
            )
        });
    }
    let solvers = acme["solvers"].items();
    let has_dns = |solver: &Value| solver["dns01"].exists();
    let needs_dns = "add a `dns01` solver, or remove `namespace-wildcard-cert-selector`";
    let wildcards = planned.settings.network.wildcard_namespaces.as_ref();
    if planned.parents.is_empty()
        && wildcards.is_some_and(|it| it.matches(&Map::new()))
        && !solvers.iter().any(has_dns)
    {
        return Some((
            "has no `dns01` solver for wildcards".into(),
            needs_dns.into(),
        ));
    }
    certificates.iter().find_map(|certificate| {
        let host = certificate.spec()["dnsNames"][0].str();
        let mut fitting = solvers
            .iter()
            .filter(|it| selects(&it["selector"], host, certificate.labels()))
            .peekable();
        if fitting.peek().is_none() {
            let help = "add a solver, or widen the `selector` of one";
            return Some((format!("has no solver for {}", quote(host)), help.into()));
        }
        (host.starts_with('*') && !fitting.any(has_dns)).then(|| {
            (
                format!("has no `dns01` solver for the wildcard {}", quote(host)),
                needs_dns.into(),
            )
        })
    })
}

/// Mirrors cert-manager's `solverpicker`, in which every part of a selector must match.
fn selects(selector: &Value, host: &str, labels: &Map) -> bool {
    let has = |list: &str, fits: &dyn Fn(&str) -> bool| {
        let mut all = selector[list]
            .items()
            .iter()
            .map(|it| it.str().to_lowercase());
        selector[list].is_empty()
            || all.any(|it| it.contains(['$', '{']) || fits(it.trim_end_matches('.')))
    };
    let is_in_zone = |zone: &str| {
        host.strip_suffix(zone)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    host.contains(['$', '{'])
        || (labels.includes(selector["matchLabels"].map())
            && has("dnsNames", &|name| name == host)
            && has("dnsZones", &is_in_zone))
}
