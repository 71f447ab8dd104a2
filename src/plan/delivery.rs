//! How a manifest is applied: as its GitOps tool does it, as the flags say, or as the live object shows.

use crate::diagnostic::{Code, Diagnostic};
use crate::kube::apply::Method;
use crate::kube::managed_fields::{self, DEFAULT_MANAGER};
use crate::kube::{Delivery, Key, Object, Strategy};

pub(super) fn strategy<'a>(
    manifest: &Object,
    live: Option<&'a Object>,
    delivery: Option<&Delivery>,
    method: &'a Method,
) -> Strategy<'a> {
    let of_tool = delivery.and_then(|delivery| delivery.owner.strategy(manifest, live));
    let mut strategy = of_tool.unwrap_or_else(|| kubectl_strategy(live, method));
    if let (Strategy::ServerSide(how), Some(manager)) = (&mut strategy, &method.field_manager) {
        how.manager = manager;
    }
    strategy
}

fn kubectl_strategy<'a>(live: Option<&'a Object>, method: &Method) -> Strategy<'a> {
    if let Some(manager) = live.and_then(managed_fields::main_applier) {
        return Strategy::server_side(manager, &[]);
    }
    if method.server_side {
        let manager = live.and_then(managed_fields::only_applier);
        return Strategy::server_side(manager.unwrap_or(DEFAULT_MANAGER), &[]);
    }
    Strategy::ClientSide
}

/// Why Flux does not apply a manifest.
pub(super) enum Hold {
    Suspended,
    Marked(String),
}

impl Hold {
    /// `is_dump` is false if the live object was predicted.
    pub fn find(
        delivery: &Delivery,
        manifest: &Object,
        live: Option<&Object>,
        is_dump: bool,
    ) -> Option<Self> {
        let mark = delivery.owner.skipping_mark(manifest, live, is_dump);
        mark.map(Self::Marked)
            .or(delivery.owner.is_suspended().then_some(Self::Suspended))
    }

    pub fn note(&self, source: &Key, delivery: &Delivery) -> Diagnostic {
        let (reason, help) = match self {
            Self::Suspended => (
                format!("the {} is suspended", delivery.owner),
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
