//! `config-network`.

use super::reader::{Reader, yaml_map};
use super::template::{Scope, Template};
use crate::value::Text;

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
        reader.flag(&["enable-mesh-pod-addressability"]);
        reader.parsed(
            &["namespace-wildcard-cert-selector"],
            "a label selector in YAML, or nothing",
            yaml_map,
        );
        let internal_encryption = reader.flag(&["internal-encryption"]).unwrap_or(false);
        let external_tls = reader.find(&["external-domain-tls", "auto-tls", "autoTLS"]);
        if let Some((key, _)) = external_tls.filter(|(_, text)| text.eq_ignore_ascii_case("true")) {
            reader.ignored(key, "is `true`", "use `Enabled`");
        }
        Self {
            ingress_class: reader
                .text(&["ingress-class", "ingress.class"])
                .unwrap_or("istio.ingress.networking.knative.dev".into()),
            certificate_class: reader
                .text(&["certificate-class", "certificate.class"])
                .unwrap_or("cert-manager.certificate.networking.knative.dev".into()),
            domain_template: Template::read(
                reader,
                &["domain-template", "domainTemplate"],
                "{{.Name}}.{{.Namespace}}.{{.Domain}}",
                Scope::Domain,
            ),
            tag_template: Template::read(
                reader,
                &["tag-template", "tagTemplate"],
                "{{.Tag}}-{{.Name}}",
                Scope::Tag,
            ),
            external_scheme: reader
                .parsed_text(
                    &["default-external-scheme", "defaultExternalScheme"],
                    "`http` or `https`",
                    scheme,
                )
                .unwrap_or("http".into()),
            http_protocol: match reader.mode(
                &["http-protocol", "httpProtocol"],
                &["Enabled", "Disabled", "Redirected"],
            ) {
                Some("Disabled") => HttpProtocol::Disabled,
                Some("Redirected") => HttpProtocol::Redirected,
                _ => HttpProtocol::Enabled,
            },
            external_domain_tls: external_tls
                .is_some_and(|(_, text)| text.eq_ignore_ascii_case("enabled")),
            cluster_local_domain_tls: reader
                .mode(&["cluster-local-domain-tls"], &["Enabled", "Disabled"])
                == Some("Enabled"),
            system_internal_tls: reader.mode(&["system-internal-tls"], &["Enabled", "Disabled"])
                == Some("Enabled")
                || internal_encryption,
            rollout_seconds: reader
                .integer(&["rollout-duration", "rolloutDuration"], 0)
                .unwrap_or(0),
            autocreate_domain_claims: reader
                .flag(&[
                    "autocreate-cluster-domain-claims",
                    "autocreateClusterDomainClaims",
                ])
                .unwrap_or(false),
        }
    }
}

/// Knative takes any text, and then cannot store the status of a Route whose URL does not parse.
fn scheme(text: &str) -> Option<Text> {
    let mut letters = text.chars();
    let starts_well = letters
        .next()
        .is_none_or(|first| first.is_ascii_alphabetic());
    (starts_well && letters.all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)))
        .then(|| text.into())
}
