//! A DomainMapping's Ingress.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::api::networking::{
    Ingress, IngressPath, IngressRule, IngressSpec, IngressSplit, IngressTls,
};
use crate::api::serving::DomainMapping;
use crate::api::{Metadata, keys, names};
use crate::controllers::certificate::{Challenge, SHARES_CHALLENGES, add_all_challenges};
use crate::controllers::ingress::{class_annotation, http_option, inherited_annotations};
use crate::diagnostic::Diagnostic;
use crate::settings::Settings;
use crate::value::Text;

const ORIGINAL_HOST_HEADER: &str = "K-Original-Host";

pub(super) enum Tls {
    Off,
    /// The Certificate is not ready.
    Pending(Vec<Challenge>),
    Ready {
        secret_name: Text,
    },
}

/// Mirrors `MakeIngress`.
pub(super) fn ingress(
    mapping: &DomainMapping,
    tls: Tls,
    settings: &Settings,
) -> Result<Ingress, Diagnostic> {
    let own = &mapping.metadata;
    let (challenges, tls) = match tls {
        Tls::Off => (Vec::new(), Vec::new()),
        Tls::Pending(challenges) => (challenges, Vec::new()),
        Tls::Ready { secret_name } => {
            let entry = IngressTls {
                hosts: vec![own.name.clone()],
                secret_name,
                secret_namespace: own.namespace.clone(),
            };
            (Vec::new(), vec![entry])
        }
    };
    let labels = own
        .labels
        .clone()
        .with(keys::MAPPING_UID, &own.uid)
        .with(keys::MAPPING_NAMESPACE, &own.namespace);
    Ok(Ingress::new(
        Metadata {
            labels,
            annotations: inherited_annotations(own, class_annotation(own, settings)),
            ..mapping.child(names::child(&own.name, ""))
        },
        IngressSpec {
            http_option: http_option(own, settings)?,
            rules: rules(mapping, challenges, settings),
            tls,
        },
    ))
}

/// The rule for the mapping's own host, and then one for each challenge on another.
fn rules(
    mapping: &DomainMapping,
    challenges: Vec<Challenge>,
    settings: &Settings,
) -> Vec<IngressRule> {
    let to_target = path_to_target(mapping, settings);
    let mut own = IngressRule::public(mapping.name().clone(), vec![to_target]);
    if settings.release.is_in(SHARES_CHALLENGES) {
        add_all_challenges(&mut own, &challenges);
        return vec![own];
    }
    let mut rules = vec![own];
    for challenge in challenges {
        if challenge.host == *mapping.name() {
            rules[0].http.paths.insert(0, challenge.path);
        } else {
            rules.push(IngressRule::public(challenge.host, vec![challenge.path]));
        }
    }
    rules
}

fn path_to_target(mapping: &DomainMapping, settings: &Settings) -> IngressPath {
    let service = &mapping.spec.target.name;
    let namespace = &mapping.metadata.namespace;
    IngressPath {
        rewrite_host: Some(format!("{service}.{namespace}.{}", settings.domains.local).into()),
        splits: vec![IngressSplit {
            append_headers: [(ORIGINAL_HOST_HEADER.into(), mapping.name().clone())].into(),
            percent: 100,
            service_name: service.clone(),
            service_namespace: namespace.clone(),
            service_port: IntOrString::Int(80),
        }],
        ..IngressPath::default()
    }
}
