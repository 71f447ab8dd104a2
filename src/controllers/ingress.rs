//! What the Ingresses of Routes and of DomainMappings have in common.

use super::context::{Context, Outcome};
use super::simulation::usual_gateway;
use crate::api::Metadata;
use crate::api::conditions::{Condition, Conditions, INGRESS_READY};
use crate::api::keys::networking::{CERTIFICATE_CLASS, HTTP_PROTOCOL, INGRESS_CLASS};
use crate::api::networking::{Ingress, IngressSpec, IngressTls};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::LAST_APPLIED;
use crate::readiness::network::{INGRESS_NOT_CONFIGURED, ingress_ready};
use crate::settings::{HttpProtocol, Settings};
use crate::value::{FieldPath, Map, Text};

pub(super) const NOT_CONFIGURED: Condition =
    Condition::unknown(INGRESS_NOT_CONFIGURED, "the Ingress is not ready");

const ENABLED: &str = "Enabled";
const REDIRECTED: &str = "Redirected";

/// The owner's annotations on top of `base`, without the legacy spellings of the class annotations.
pub(super) fn inherited_annotations(owner: &Metadata, base: Map) -> Map {
    let left_out = [LAST_APPLIED, INGRESS_CLASS.0[1], CERTIFICATE_CLASS.0[1]];
    base.union(&owner.annotations.without(|key| left_out.contains(&key)))
}

pub(super) fn class_annotation(owner: &Metadata, settings: &Settings) -> Map {
    let class = match INGRESS_CLASS.non_empty(&owner.annotations) {
        Some(own) => own.into(),
        None => settings.network.ingress_class.clone(),
    };
    Map::new().with(INGRESS_CLASS.key(), class)
}

/// Mirrors `GetHTTPOption`.
pub(super) fn http_option(
    owner: &Metadata,
    settings: &Settings,
) -> Result<Option<Text>, Diagnostic> {
    let option = match HTTP_PROTOCOL.find(&owner.annotations) {
        None | Some((_, "")) => match settings.network.http_protocol {
            HttpProtocol::Enabled => ENABLED,
            HttpProtocol::Redirected => REDIRECTED,
            HttpProtocol::Disabled => return Ok(None),
        },
        Some((_, written)) if written.eq_ignore_ascii_case(ENABLED) => ENABLED,
        Some((_, written)) if written.eq_ignore_ascii_case(REDIRECTED) => REDIRECTED,
        Some((key, written)) => {
            let message = format!(
                "Knative makes no Ingress while the HTTP protocol is {}",
                quote(written)
            );
            return Err(Diagnostic::error(Code::InvalidValue, message)
                .on(FieldPath::of(&["metadata", "annotations", key]))
                .help("use `enabled` or `redirected`"));
        }
    };
    Ok(Some(option.into()))
}

/// Knative does not check the owner of an existing Ingress with this name.
pub(super) fn save(context: &mut Context, mut desired: Ingress) -> Outcome {
    let key = desired.key();
    let mut has_address = false;
    if let Some(existing) = context.get::<IngressSpec>(&key) {
        // Knative lists these in the random order of a Go map, so the live order is as good as any.
        if have_same_entries(&desired.spec.tls, &existing.spec.tls) {
            desired.spec.tls = existing.spec.tls.clone();
        }
        if class(&existing) == class(&desired) {
            has_address = existing.status.has_address();
        } else {
            // Another ingress controller takes over, and reports its own address.
            context.clear_status(&key);
        }
    }
    let is_gateway_known = context.world.load_balancer.is_some()
        || usual_gateway(&desired.metadata.annotations, context.settings).is_some();
    if !has_address && !is_gateway_known {
        let message = format!(
            "the gateway of the ingress class {} is not known, so Istio's is assumed",
            quote(class(&desired))
        );
        let note = Diagnostic::note(Code::AssumedGateway, message)
            .help("name the gateway with --load-balancer domain-internal=HOST");
        context.effects.assumptions.push(note);
    }
    context.save_whole(desired.encode())
}

pub(super) fn observe(ingress: &Ingress, conditions: &mut Conditions) {
    let ready = ingress_ready(ingress).unwrap_or(NOT_CONFIGURED);
    conditions.mark(INGRESS_READY, ready);
}

fn class(ingress: &Ingress) -> &str {
    ingress.metadata.annotation(INGRESS_CLASS.key())
}

fn have_same_entries(desired: &[IngressTls], live: &[IngressTls]) -> bool {
    desired.len() == live.len() && desired.iter().all(|entry| live.contains(entry))
}
