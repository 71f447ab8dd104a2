//! The warning for a change to a Deployment that is still rolling out.

use crate::api::kubernetes::Workload;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Kind, Object};
use crate::readiness::words::because;
use crate::readiness::workload::{WorkloadKind, progress};

/// Warns if `object`, which the change updates or replaces, is a Deployment in the middle of a rollout.
pub(super) fn still_rolling(live: &Cluster, object: &Object) -> Option<Diagnostic> {
    // An export without a status does not show whether it is rolling out.
    if object.key.kind != Kind::Deployment || !object.status().exists() {
        return None;
    }
    // A malformed Deployment has already stopped the plan, unless it is only being deleted.
    let deployment = Workload::decode(object).ok()?;
    let progress = progress(WorkloadKind::Deployment, &deployment);
    if !progress.cause.is_rolling() {
        return None;
    }
    let name = quote(&format!("{}/{}", object.namespace(), object.name()));
    let what = format!("the live Deployment {name} is still rolling out");
    let help = "unless this change is the fix, let the rollout finish first; `knplan status` on the dump says what it waits for";
    let mut warning =
        Diagnostic::warning(Code::StillRolling, because(what, &progress.message)).help(help);
    warning.subject = Some(live.root_of(object).key.subject());
    Some(warning)
}
