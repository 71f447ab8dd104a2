//! How a manifest is applied: as its GitOps tool does it, as the flags say, or as the live object shows.

use crate::diagnostic::{Code, Diagnostic};
use crate::kube::apply::{Method, ServerSide};
use crate::kube::delivery::{FluxMark, own_sync_option};
use crate::kube::managed_fields::{self, DEFAULT_MANAGER};
use crate::kube::{Delivery, Key, Object, Tool};

const ARGO_MANAGER: &str = "argocd-controller";
const KUSTOMIZE_MANAGER: &str = "kustomize-controller";
const HELM_MANAGER: &str = "helm-controller";

pub(super) enum Strategy<'a> {
    ClientSide,
    ServerSide(ServerSide<'a>),
    /// `kubectl replace`.
    Replace,
    /// `kubectl replace --force`, which deletes the object and creates it again.
    Recreate,
}

pub(super) fn strategy<'a>(
    manifest: &Object,
    live: Option<&'a Object>,
    delivery: Option<&Delivery>,
    method: &'a Method,
) -> Strategy<'a> {
    let of_tool = delivery.and_then(|delivery| match delivery.tool {
        Tool::ArgoCd => argo_strategy(delivery, manifest, live),
        Tool::FluxKustomization => Some(kustomization_strategy(manifest, live)),
        Tool::FluxHelmRelease => Some(server_side(HELM_MANAGER, &[HELM_MANAGER])),
    });
    let mut strategy = of_tool.unwrap_or_else(|| kubectl_strategy(live, method));
    if let (Strategy::ServerSide(how), Some(manager)) = (&mut strategy, &method.field_manager) {
        how.manager = manager;
    }
    strategy
}

fn server_side<'a>(manager: &'a str, taken_over: &'static [&'static str]) -> Strategy<'a> {
    Strategy::ServerSide(ServerSide {
        manager,
        taken_over,
        drops_last_applied: false,
    })
}

fn kubectl_strategy<'a>(live: Option<&'a Object>, method: &Method) -> Strategy<'a> {
    if let Some(manager) = live.and_then(managed_fields::main_applier) {
        return server_side(manager, &[]);
    }
    if method.server_side {
        let manager = live.and_then(managed_fields::only_applier);
        return server_side(manager.unwrap_or(DEFAULT_MANAGER), &[]);
    }
    Strategy::ClientSide
}

/// None if no sync option chooses one.
fn argo_strategy(
    application: &Delivery,
    manifest: &Object,
    live: Option<&Object>,
) -> Option<Strategy<'static>> {
    let is_on = |name: &str| {
        application.sync_option(name) == Some("true")
            || own_sync_option(manifest, name) == Some("true")
            || live.is_some_and(|live| own_sync_option(live, name) == Some("true"))
    };
    if is_on("Replace") {
        return Some(if is_on("Force") {
            Strategy::Recreate
        } else {
            Strategy::Replace
        });
    }
    let option = "ServerSideApply";
    match own_sync_option(manifest, option).or(application.sync_option(option))? {
        "true" => Some(server_side(
            ARGO_MANAGER,
            &[ARGO_MANAGER, "kubectl-client-side-apply"],
        )),
        "false" => Some(Strategy::ClientSide),
        _ => None,
    }
}

/// Flux undoes what kubectl has done to an object, unless the object asks for a merge.
fn kustomization_strategy(manifest: &Object, live: Option<&Object>) -> Strategy<'static> {
    if is_marked(FluxMark::MERGE, manifest, live) {
        return server_side(KUSTOMIZE_MANAGER, &[]);
    }
    Strategy::ServerSide(ServerSide {
        manager: KUSTOMIZE_MANAGER,
        taken_over: &[KUSTOMIZE_MANAGER, "kubectl", "before-first-apply"],
        drops_last_applied: true,
    })
}

fn is_marked(mark: FluxMark, manifest: &Object, live: Option<&Object>) -> bool {
    mark.is_on(manifest) || live.is_some_and(|live| mark.is_on(live))
}

/// Whether Flux deletes an object and creates it again when the cluster calls one of its fields immutable.
pub(super) fn is_forced(delivery: &Delivery, manifest: &Object, live: &Object) -> bool {
    delivery.tool == Tool::FluxKustomization
        && (delivery.owner["spec"]["force"].is_true()
            || is_marked(FluxMark::FORCE, manifest, Some(live)))
}

/// Why Flux does not apply a manifest.
pub(super) enum Hold {
    Suspended,
    Marked(FluxMark),
}

impl Hold {
    /// `is_dump` is false if the live object was predicted. Flux would not have applied a mark that told it not to.
    pub fn find(
        delivery: &Delivery,
        manifest: &Object,
        live: Option<&Object>,
        is_dump: bool,
    ) -> Option<Self> {
        if delivery.tool == Tool::FluxKustomization {
            for mark in [FluxMark::IGNORE, FluxMark::NO_RECONCILE] {
                if is_marked(mark, manifest, if is_dump { live } else { None }) {
                    return Some(Self::Marked(mark));
                }
            }
            if live.is_some() && FluxMark::IF_NOT_PRESENT.is_on(manifest) {
                return Some(Self::Marked(FluxMark::IF_NOT_PRESENT));
            }
        }
        delivery.is_suspended().then_some(Self::Suspended)
    }

    pub fn note(&self, source: &Key, delivery: &Delivery) -> Diagnostic {
        let (reason, help) = match self {
            Self::Suspended => (
                format!("the {delivery} is suspended"),
                "it takes effect once `spec.suspend` is removed",
            ),
            Self::Marked(mark) => (
                format!("it is marked {mark}"),
                "remove the mark, or apply the manifest by hand",
            ),
        };
        let message = format!("Flux will not apply the manifest of the {source}, since {reason}");
        Diagnostic::note(Code::NotApplied, message).help(help)
    }
}
