//! `config-network`.

use super::reader::{Reader, yaml_map};
use super::template::{Scope, Template};
use crate::value::Text;

const DEFAULT_INGRESS_CLASS: &str = "istio.ingress.networking.knative.dev";
const DEFAULT_CERTIFICATE_CLASS: &str = "cert-manager.certificate.networking.knative.dev";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HttpProtocol {
    Enabled,
    Disabled,
    Redirected,
}

pub struct Network {
    pub ingress_class: Text,
    pub certificate_class: Text,
    pub domain_template: Template,
    pub tag_template: Template,
    pub external_scheme: Text,
    pub http_protocol: HttpProtocol,
    pub external_domain_tls: bool,
    pub cluster_local_domain_tls: bool,
    pub system_internal_tls: bool,
    pub rollout_seconds: i64,
    pub autocreate_domain_claims: bool,
}

impl Network {
    pub(super) fn read(reader: &mut Reader) -> Self {
        check_unused_keys(reader);
        let ingress_class = reader.text(&["ingress-class", "ingress.class"]);
        let certificate_class = reader.text(&["certificate-class", "certificate.class"]);
        let domain_template = Template::read(
            reader,
            &["domain-template", "domainTemplate"],
            "{{.Name}}.{{.Namespace}}.{{.Domain}}",
            Scope::Domain,
        );
        let tag_template = Template::read(
            reader,
            &["tag-template", "tagTemplate"],
            "{{.Tag}}-{{.Name}}",
            Scope::Tag,
        );
        let external_scheme = reader.parsed_text(
            &["default-external-scheme", "defaultExternalScheme"],
            "`http` or `https`",
            scheme,
        );
        // This is the older name of `system-internal-tls`.
        let internal_encryption = reader.flag(&["internal-encryption"]).unwrap_or(false);
        let rollout_seconds = reader.integer(&["rollout-duration", "rolloutDuration"], 0);
        let autocreate_domain_claims = reader.flag(&[
            "autocreate-cluster-domain-claims",
            "autocreateClusterDomainClaims",
        ]);
        Self {
            ingress_class: ingress_class.unwrap_or(DEFAULT_INGRESS_CLASS.into()),
            certificate_class: certificate_class.unwrap_or(DEFAULT_CERTIFICATE_CLASS.into()),
            domain_template,
            tag_template,
            external_scheme: external_scheme.unwrap_or("http".into()),
            http_protocol: http_protocol(reader),
            external_domain_tls: external_domain_tls(reader),
            cluster_local_domain_tls: is_enabled(reader, "cluster-local-domain-tls"),
            system_internal_tls: is_enabled(reader, "system-internal-tls") || internal_encryption,
            rollout_seconds: rollout_seconds.unwrap_or(0),
            autocreate_domain_claims: autocreate_domain_claims.unwrap_or(false),
        }
    }
}

/// These reach no object, but a bad value makes Knative refuse the whole ConfigMap.
fn check_unused_keys(reader: &mut Reader) {
    reader.flag(&["enable-mesh-pod-addressability"]);
    reader.parsed(
        &["namespace-wildcard-cert-selector"],
        "a label selector in YAML, or nothing",
        yaml_map,
    );
}

fn http_protocol(reader: &mut Reader) -> HttpProtocol {
    let modes = ["Enabled", "Disabled", "Redirected"];
    match reader.mode(&["http-protocol", "httpProtocol"], &modes) {
        Some("Disabled") => HttpProtocol::Disabled,
        Some("Redirected") => HttpProtocol::Redirected,
        _ => HttpProtocol::Enabled,
    }
}

/// Unlike the other switches of TLS, this one takes any word, and is off for all but `Enabled`.
fn external_domain_tls(reader: &mut Reader) -> bool {
    let Some((key, text)) = reader.find(&["external-domain-tls", "auto-tls", "autoTLS"]) else {
        return false;
    };
    if text.eq_ignore_ascii_case("true") {
        reader.ignored(key, "is `true`", "use `Enabled`");
    }
    text.eq_ignore_ascii_case("enabled")
}

fn is_enabled(reader: &mut Reader, key: &'static str) -> bool {
    reader.mode(&[key], &["Enabled", "Disabled"]) == Some("Enabled")
}

/// Knative takes any text, and then cannot store the status of a Route whose URL does not parse.
fn scheme(text: &str) -> Option<Text> {
    let mut letters = text.chars();
    let starts_well = letters
        .next()
        .is_none_or(|first| first.is_ascii_alphabetic());
    let goes_on_well = letters.all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    (starts_well && goes_on_well).then(|| text.into())
}
