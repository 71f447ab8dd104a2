//! A ClusterDomainClaim gives a host name to one namespace.

use crate::api::Metadata;
use crate::api::conditions::{Condition, Conditions, DOMAIN_CLAIMED};
use crate::api::networking::{ClusterDomainClaim, ClusterDomainClaimSpec};
use crate::api::serving::DomainMapping;
use crate::controllers::context::{Context, Halt, Outcome};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Key, Kind};

/// Halts unless the mapping's namespace may use its host. Mirrors `reconcileDomainClaim`.
pub(super) fn reconcile(
    context: &mut Context,
    mapping: &DomainMapping,
    conditions: &mut Conditions,
) -> Outcome {
    let key = mapping.metadata.with_kind(Kind::ClusterDomainClaim);
    let host = quote(mapping.name());
    match context.get::<ClusterDomainClaimSpec>(&key) {
        Some(claim) if claim.spec.namespace == mapping.metadata.namespace => {}
        Some(claim) => {
            let holder = quote(&claim.spec.namespace);
            let message = format!("the namespace {holder} has claimed {host}");
            let error = Diagnostic::error(Code::NotOwned, message).help(
                "put the DomainMapping in that namespace, or change the host's ClusterDomainClaim",
            );
            return Err(refuse(context, error, conditions));
        }
        None if context.settings.network.autocreate_domain_claims => {
            context.save(claim(mapping).encode())?;
        }
        None if context.is_assumed_to_exist(&key) => {
            let message = format!(
                "your manifests have no ClusterDomainClaim for {host}, so the cluster is assumed to have one"
            );
            let note = Diagnostic::note(Code::AssumedReference, message);
            context.report(note.help(how_to_claim(mapping)));
        }
        None if context.settings.features.assume_open => {
            let message = format!(
                "the dump has no ClusterDomainClaim for {host}, and Knative creates one only with `autocreate-cluster-domain-claims`, which is off by default"
            );
            context.report(
                Diagnostic::warning(Code::AssumedGate, message)
                    .assuming("autocreate-cluster-domain-claims")
                    .help(how_to_claim(mapping)),
            );
        }
        None => {
            let message = format!("no ClusterDomainClaim lets this namespace use {host}");
            let error =
                Diagnostic::error(Code::MissingReference, message).help(how_to_claim(mapping));
            return Err(refuse(context, error, conditions));
        }
    }
    conditions.mark(DOMAIN_CLAIMED, Condition::TRUE);
    Ok(())
}

/// A claim that Knative created is deleted with its DomainMapping.
pub(in crate::controllers) fn finalize(context: &mut Context, mapping: &Key) {
    let key = mapping.with_kind(Kind::ClusterDomainClaim);
    let claim = context.get::<ClusterDomainClaimSpec>(&key);
    let is_ours = claim.is_some_and(|claim| claim.spec.namespace == mapping.namespace);
    if is_ours && context.settings.network.autocreate_domain_claims {
        context.delete(&key);
    }
}

/// Mirrors `MakeDomainClaim`.
fn claim(mapping: &DomainMapping) -> ClusterDomainClaim {
    ClusterDomainClaim::new(
        Metadata {
            name: mapping.name().clone(),
            ..Metadata::default()
        },
        ClusterDomainClaimSpec {
            namespace: mapping.metadata.namespace.clone(),
        },
    )
}

fn refuse(context: &mut Context, error: Diagnostic, conditions: &mut Conditions) -> Halt {
    let failure = Condition::failed("DomainAlreadyClaimed", &error.message);
    conditions.mark(DOMAIN_CLAIMED, failure);
    context.fail(error)
}

fn how_to_claim(mapping: &DomainMapping) -> String {
    format!(
        "add a ClusterDomainClaim named {} with `spec.namespace: {}`, or set `autocreate-cluster-domain-claims: \"true\"` in `config-network`",
        quote(mapping.name()),
        mapping.metadata.namespace
    )
}
