//! A host that no certificate will cover.

use super::related::{Presence, Reference, RelatedObjects};
use crate::api::keys::{self, networking::CERTIFICATE_CLASS};
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, one_of, quote};
use crate::kube::{Key, Kind, Object};
use crate::settings::{HttpProtocol, Settings};
use crate::value::{FieldPath, Value};

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "No certificate will cover this host",
    reason: "Knative asks cert-manager for a certificate whose common name is the host, and limits that name to 63 \
        characters. For a Route with a longer host it uses `k.` followed by the domain, so a domain of more than 61 \
        characters gets no certificate. A DomainMapping has no such fallback, and a longer host is the error \
        `child-refused`. If you bring your own Certificate, it must list the host, and a wildcard matches only one DNS \
        label.",
    example: Example::check(&[(
        "mapping.yaml",
        "\
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: wildcard
spec:
  secretName: wildcard-tls
  dnsNames: ['*.example.com']
---
apiVersion: serving.knative.dev/v1beta1
kind: DomainMapping
metadata:
  name: hello.staging.example.com
spec:
  ref:
    apiVersion: serving.knative.dev/v1
    kind: Service
    name: hello
  tls:
    secretName: wildcard-tls
",
    )]),
    remedy: "Shorten the host, or bring a certificate of your own that lists it, with `spec.tls.secretName`.",
};

const LONGEST_COMMON_NAME: usize = 63;
/// If a Route's host is too long, the common name is this prefix followed by the domain.
const FALLBACK_PREFIX: &str = "k.";

/// The first of a Route's Certificates that cannot be issued. Mirrors `MakeCertManagerCertificate`.
pub(super) fn check(parent: &Key, cluster: &Cluster, settings: &Settings) -> Option<Diagnostic> {
    if !settings.network.external_domain_tls {
        return None;
    }
    let owner = match parent.kind {
        Kind::KnativeService => cluster.get(&parent.with_kind(Kind::Route))?,
        Kind::Route => cluster.get(parent)?,
        _ => return None,
    };
    let certificate = cluster
        .owned_by(owner)
        .find(|child| has_no_common_name(child))?;
    let host = certificate.spec()["dnsNames"][0].str();
    let effect = match settings.network.http_protocol {
        HttpProtocol::Enabled => "is served only over plain HTTP",
        _ => "is never served",
    };
    let message = format!(
        "the host {} has {} characters, but a certificate's common name allows {LONGEST_COMMON_NAME}, so the host gets no certificate, and {effect}",
        quote(host),
        host.len()
    );
    let help = format!(
        "use a domain of at most {} characters in `config-domain`",
        LONGEST_COMMON_NAME - FALLBACK_PREFIX.len()
    );
    Some(Diagnostic::warning(Code::UncertifiedHost, message).help(help))
}

/// A DomainMapping's Certificate has the host in a label, so a long one is refused before any issuer sees it.
pub(super) fn reword_refusal(host: &str, refusal: &mut Diagnostic) {
    let label = refusal.path.as_ref().map(FieldPath::last_key);
    if label == Some(keys::MAPPING_UID) && host.len() > LONGEST_COMMON_NAME {
        refusal.message = format!(
            "the host {} has {} characters, but Knative can request a certificate only for a host of at most {LONGEST_COMMON_NAME}",
            quote(host),
            host.len()
        );
        let help =
            "shorten the host, or bring a certificate of your own with `spec.tls.secretName`";
        refusal.help = Some(help.into());
    }
}

fn has_no_common_name(child: &Object) -> bool {
    let spec = child.spec();
    child.key.kind == Kind::Certificate
        && CERTIFICATE_CLASS
            .get(child.annotations())
            .is_some_and(|class| class.starts_with("cert-manager."))
        && spec["dnsNames"][0].str().len() > LONGEST_COMMON_NAME
        && FALLBACK_PREFIX.len() + spec["domain"].str().len() > LONGEST_COMMON_NAME
}

/// For a DomainMapping's TLS Secret that is in the input.
pub(super) fn check_own(reference: &Reference, related: &RelatedObjects) -> Option<Diagnostic> {
    let [Presence::CreatedFor(certificate)] =
        related.inventory(Kind::Secret).get(&reference.target)
    else {
        return None;
    };
    let names: Vec<&str> = certificate.body["spec"]["dnsNames"]
        .items()
        .iter()
        .map(Value::str)
        .collect();
    let host = reference.manifest.name();
    if names.is_empty() || names.iter().any(|name| covers(name, host)) {
        return None;
    }
    let message = format!(
        "{} is valid only for {}, so clients reject it for the host {}",
        certificate.title(),
        one_of(&names),
        quote(host)
    );
    let help = "add the host to its `dnsNames`; a wildcard matches only one DNS label";
    Some(
        Diagnostic::warning(Code::UncertifiedHost, message)
            .on(reference.field)
            .help(help),
    )
}

fn covers(name: &str, host: &str) -> bool {
    match (name.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, parent))) => domain.eq_ignore_ascii_case(parent),
        _ => name.eq_ignore_ascii_case(host),
    }
}
