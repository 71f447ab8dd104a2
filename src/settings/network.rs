//! `config-network`.

use super::names::{INGRESSES, ISTIO};
use super::reader::{Reader, plain_text, yaml_map};
use super::template::{Scope, Template};
use crate::diagnostic::quote;
use crate::kube::label_selector::LabelSelector;
use crate::value::{Text, object};

pub(super) const INGRESS_CLASS: [&str; 2] = ["ingress-class", "ingress.class"];
pub(super) const AUTOCREATE_CLAIMS: [&str; 2] = [
    "autocreate-cluster-domain-claims",
    "autocreateClusterDomainClaims",
];
const WILDCARD_SELECTOR: &str = "namespace-wildcard-cert-selector";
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
    /// Selects the namespaces that get wildcard Certificates. None if no namespace does.
    pub wildcard_namespaces: Option<LabelSelector>,
}

impl Network {
    pub(super) fn read(reader: &mut Reader) -> Self {
        check_unused_keys(reader);
        let ingress_class = ingress_class(reader);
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
        let rollout_seconds = reader.integer(&["rollout-duration", "rolloutDuration"], 0);
        let autocreate_domain_claims = reader.flag(&AUTOCREATE_CLAIMS);
        let network = Self {
            ingress_class: ingress_class.unwrap_or(ISTIO.class.into()),
            certificate_class: certificate_class.unwrap_or(DEFAULT_CERTIFICATE_CLASS.into()),
            domain_template,
            tag_template,
            external_scheme: external_scheme.unwrap_or("http".into()),
            http_protocol: http_protocol(reader),
            external_domain_tls: external_domain_tls(reader),
            cluster_local_domain_tls: is_enabled(reader, "cluster-local-domain-tls"),
            system_internal_tls: system_internal_tls(reader),
            rollout_seconds: rollout_seconds.unwrap_or(0),
            autocreate_domain_claims: autocreate_domain_claims.unwrap_or(false),
            wildcard_namespaces: wildcard_namespaces(reader),
        };
        network.check_wildcards(reader);
        network
    }

    /// The name that covers every Route of a namespace under `domain`. Mirrors `wildcardDomain`.
    pub(crate) fn wildcard_host(&self, namespace: &str, domain: &str) -> Option<Text> {
        let values = object! { Annotations: {}, Domain: domain, Labels: {}, Name: "*", Namespace: namespace };
        let host = self.domain_template.render(&values).ok()?;
        let parent = host.strip_prefix("*.")?;
        (!parent.is_empty()).then_some(host)
    }

    fn check_wildcards(&self, reader: &mut Reader) {
        if self.wildcard_namespaces.is_none() {
            return;
        }
        if self.wildcard_host("shop", "example.com").is_none() {
            let problem = "needs a `domain-template` that starts with `{{.Name}}.`";
            let help = "change the template; a wildcard matches exactly one DNS label";
            reader.ignored(WILDCARD_SELECTOR, problem, help);
        } else if !self.external_domain_tls {
            let problem =
                "makes Certificates that no Route uses, since `external-domain-tls` is off";
            reader.warn_unintended(
                WILDCARD_SELECTOR,
                problem,
                "also set `external-domain-tls: Enabled`",
            );
        }
    }
}

/// These keys affect no object. A bad value for the first makes Knative refuse the whole ConfigMap.
fn check_unused_keys(reader: &mut Reader) {
    reader.flag(&["enable-mesh-pod-addressability"]);
    reader.accept(&["mesh-compatibility-mode"]);
}

/// Knative takes any class, and then waits for a controller that handles it.
fn ingress_class(reader: &mut Reader) -> Option<Text> {
    let (key, text) = reader.find(&INGRESS_CLASS)?;
    let class = plain_text(text, reader.release);
    let is_typo_of = |known: &str| {
        let short = known.split('.').next().unwrap_or_default();
        class != known
            && (class.eq_ignore_ascii_case(short) || strsim::osa_distance(class, known) <= 2)
    };
    if let Some(meant) = INGRESSES.iter().find(|it| is_typo_of(it.class)) {
        let problem = format!(
            "is {}, which is not the class of any Knative ingress",
            quote(class)
        );
        reader.warn_unintended(key, &problem, &format!("did you mean `{}`?", meant.class));
    }
    Some(class.into())
}

/// `internal-encryption` is the older name, and turns it on whatever the newer one says.
fn system_internal_tls(reader: &mut Reader) -> bool {
    const KEY: &str = "system-internal-tls";
    let is_on_by_older = reader.flag(&["internal-encryption"]).unwrap_or(false);
    let mode = reader.mode(&[KEY], &["Enabled", "Disabled"]);
    if is_on_by_older && mode == Some("Disabled") {
        reader.ignored(
            KEY,
            "is overruled by `internal-encryption`",
            "remove `internal-encryption`",
        );
    }
    is_on_by_older || mode == Some("Enabled")
}

fn wildcard_namespaces(reader: &mut Reader) -> Option<LabelSelector> {
    let parse = |text| {
        let written = yaml_map(text)?;
        Some((LabelSelector::decode(&written)?, written))
    };
    let wanted = "a label selector in YAML, or nothing";
    let (selector, written) = reader.parsed(&[WILDCARD_SELECTOR], wanted, parse)?;
    if !written.exists() {
        return None;
    }
    if let Some(fault) = selector.why_invalid() {
        reader.ignored(WILDCARD_SELECTOR, &fault, "correct the selector");
    } else if selector.is_empty() && !written.map().is_empty() {
        let problem = "requires no label, so every namespace gets wildcard Certificates";
        let help = "write the labels under `matchLabels`, or `{}` if all namespaces are meant";
        reader.warn_unintended(WILDCARD_SELECTOR, problem, help);
    }
    Some(selector)
}

fn http_protocol(reader: &mut Reader) -> HttpProtocol {
    let modes = ["Enabled", "Disabled", "Redirected"];
    match reader.mode(&["http-protocol", "httpProtocol"], &modes) {
        Some("Disabled") => HttpProtocol::Disabled,
        Some("Redirected") => HttpProtocol::Redirected,
        _ => HttpProtocol::Enabled,
    }
}

/// Unlike the other TLS settings, this one accepts any value, and is on only for `Enabled`.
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
