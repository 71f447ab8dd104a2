//! How a manifest is applied: as its GitOps tool does it, as the flags say, or as the live object shows.

use crate::diagnostic::{Code, Diagnostic};
use crate::kube::apply::Method;
use crate::kube::managed_fields::{self, DEFAULT_MANAGER};
use crate::kube::{Key, ManagedBy, Object, Strategy};

pub(super) fn strategy<'a>(
    manifest: &Object,
    live: Option<&'a Object>,
    managed_by: Option<&ManagedBy>,
    method: &'a Method,
) -> Strategy<'a> {
    let of_tool = managed_by.and_then(|managed_by| managed_by.deployer.strategy(manifest, live));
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

/// Why a tool does not apply a manifest.
pub(super) enum SkipReason {
    Suspended,
    Annotated(String),
}

impl SkipReason {
    /// `is_dump` is false if `live` was predicted from the base's manifests.
    pub(crate) fn find(
        managed_by: &ManagedBy,
        manifest: &Object,
        live: Option<&Object>,
        is_dump: bool,
    ) -> Option<Self> {
        let mark = managed_by.deployer.skip_annotation(manifest, live, is_dump);
        mark.map(Self::Annotated).or(managed_by
            .deployer
            .is_suspended()
            .then_some(Self::Suspended))
    }

    pub(crate) fn note(&self, parent: &Key, managed_by: &ManagedBy) -> Diagnostic {
        let (reason, help) = match self {
            Self::Suspended => (
                format!("the {} is suspended", managed_by.deployer),
                "the change takes effect once `spec.suspend` is removed",
            ),
            Self::Annotated(mark) => (
                format!("it is marked {mark}"),
                "remove the mark, or apply the manifest by hand",
            ),
        };
        let message = format!("the manifest of the {parent} will not be applied, since {reason}");
        Diagnostic::note(Code::NotApplied, message).help(help)
    }
}

/// For a manifest that changes a field under `ignoreDifferences`. `is_respected` is true if the field keeps its live
/// value.
pub(super) fn ignored_note(parent: &Key, managed_by: &ManagedBy, is_respected: bool) -> Diagnostic {
    let owner = &managed_by.deployer;
    let (verb, help) = if is_respected {
        (
            "covers",
            "with `RespectIgnoreDifferences=true` the field keeps its live value. Narrow the rule, or set the field by hand",
        )
    } else {
        (
            "may cover",
            "a change to such a field starts no automated sync, and with `RespectIgnoreDifferences=true` no sync sets it",
        )
    };
    let message = format!(
        "the `ignoreDifferences` of the {owner} {verb} a field that the manifest of the {parent} changes"
    );
    Diagnostic::note(Code::NotApplied, message).help(help)
}

pub(super) fn hook_note(parent: &Key, mark: &str) -> Diagnostic {
    let message = format!(
        "the {parent} is marked {mark}, and Argo CD starts no automated sync for a change to a hook"
    );
    let help = "Argo CD applies it in the next sync, and deletes it as its delete policy says";
    Diagnostic::note(Code::NotApplied, message).help(help)
}
