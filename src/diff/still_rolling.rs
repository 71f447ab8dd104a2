//! A change that lands on a Deployment in mid-rollout.

use crate::api::kubernetes::Workload;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Kind, Object};
use crate::readiness::words::because;
use crate::readiness::workload::{WorkloadKind, progress};

/// The warning for a live object that a change would touch or succeed, if that is a Deployment in mid-rollout.
pub(super) fn still_rolling(live: &Cluster, object: &Object) -> Option<Diagnostic> {
    // An export with its status cut out says nothing either way.
    if object.key.kind != Kind::Deployment || !object.status().exists() {
        return None;
    }
    // The plan has stopped already at a damaged Deployment, unless it is only being deleted.
    let deployment = Workload::decode(object).ok()?;
    let progress = progress(WorkloadKind::Deployment, &deployment);
    if !progress.cause.is_rolling() {
        return None;
    }
    let name = quote(&format!("{}/{}", object.namespace(), object.name()));
    let what = format!("the live Deployment {name} is still rolling out");
    let help = "unless this change is the fix, let it finish first; `knplan status` on the dump says what it waits for";
    let mut warning =
        Diagnostic::warning(Code::StillRolling, because(what, &progress.message)).help(help);
    warning.subject = Some(live.root_of(object).key.subject());
    Some(warning)
}
