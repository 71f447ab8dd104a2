//! What the Ingresses of Routes and of DomainMappings have in common.

use super::context::{Context, Outcome};
use super::environment;
use crate::api::conditions::{Condition, INGRESS_READY, READY, Status, Truth};
use crate::api::keys::networking::{CERTIFICATE_CLASS, HTTP_PROTOCOL, INGRESS_CLASS};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{LAST_APPLIED, Object};
use crate::settings::{HttpProtocol, Settings};
use crate::value::{Field, Map, Text, Value, object};

pub(super) const NOT_CONFIGURED: Condition = Condition {
    truth: Truth::Unknown,
    reason: "IngressNotConfigured",
    message: "the Ingress is not ready",
};

/// The owner's annotations over `base`, without the second spellings of the class annotations.
pub(super) fn inherited_annotations(owner: &Object, base: Map) -> Map {
    base.union(&owner.annotations().without(|key| {
        key == LAST_APPLIED || key == INGRESS_CLASS.0[1] || key == CERTIFICATE_CLASS.0[1]
    }))
}

pub(super) fn class_annotation(owner: &Object, settings: &Settings) -> Map {
    let class = INGRESS_CLASS
        .non_empty(owner.annotations())
        .map_or(settings.network.ingress_class.clone(), Text::from);
    Map::new().with(INGRESS_CLASS.key(), class)
}

/// Mirrors `GetHTTPOption`.
pub(super) fn http_option(context: &mut Context, owner: &Object) -> Outcome<Option<&'static str>> {
    let annotation = HTTP_PROTOCOL
        .field(Field::root(owner).at("metadata").at("annotations"))
        .filter(|field| !field.is_empty());
    let Some(field) = annotation else {
        return Ok(match context.settings.network.http_protocol {
            HttpProtocol::Enabled => Some("Enabled"),
            HttpProtocol::Redirected => Some("Redirected"),
            HttpProtocol::Disabled => None,
        });
    };
    ["Enabled", "Redirected"]
        .into_iter()
        .find(|option| option.eq_ignore_ascii_case(field.str()))
        .map(Some)
        .ok_or_else(|| {
            let message = format!(
                "Knative makes no Ingress while the HTTP protocol is {}",
                quote(field.str())
            );
            context.fail(
                Diagnostic::error(Code::InvalidValue, message)
                    .on(field)
                    .help("use `enabled` or `redirected`"),
            )
        })
}

pub(super) fn rule(hosts: impl Into<Value>, is_public: bool, paths: Vec<Value>) -> Value {
    object! { hosts: hosts.into(), http: { paths: paths }, visibility: if is_public { "ExternalIP" } else { "ClusterLocal" } }
}

/// Knative does not ask who owns an Ingress of the right name.
pub(super) fn save(
    context: &mut Context,
    mut existing: Option<Object>,
    mut desired: Object,
) -> Outcome<Object> {
    // Knative lists these in the random order of a Go map, so the live order is as good as any.
    if let Some(live) = existing.as_ref().map(|existing| &existing.spec()["tls"]) {
        let wanted = desired.spec()["tls"].items();
        if wanted.len() == live.items().len()
            && wanted.iter().all(|entry| live.items().contains(entry))
        {
            desired.entry("spec").set("tls", live);
        }
    }
    let class = |ingress: &Object| ingress.annotations()[INGRESS_CLASS.key()].clone();
    let changes_class = existing
        .as_ref()
        .is_some_and(|existing| class(existing) != class(&desired));
    if let Some(existing) = existing.as_mut().filter(|_| changes_class) {
        // Another ingress takes over, and reports an address of its own.
        existing.remove("status");
        context
            .writes
            .push((existing.key.clone(), super::context::Write::NewSpec));
    }
    let is_new = existing
        .as_ref()
        .is_none_or(|existing| !environment::has_address(existing.status()));
    if is_new
        && context.world.load_balancer.is_none()
        && environment::usual_gateway(&desired).is_none()
    {
        let message = format!(
            "the gateway of the ingress class {} is not known, so Istio's is assumed",
            quote(class(&desired).str())
        );
        context.assumptions.push(
            Diagnostic::note(Code::AssumedGateway, message)
                .help("name it with --load-balancer domain-internal=HOST"),
        );
    }
    context.save_whole(existing, desired)
}

/// Mirrors `PropagateIngressStatus`.
pub(super) fn observe(ingress: &Object, status: &mut Status) {
    status.mark(
        INGRESS_READY,
        Condition::find(ingress.status(), READY)
            .filter(|_| ingress.is_observed())
            .unwrap_or(NOT_CONFIGURED),
    );
}
