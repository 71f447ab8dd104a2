//! A Route makes an Ingress, a placeholder Service for each tag, and Certificates.

mod hosts;
mod ingress;
mod placeholder;
mod rollout;
mod tls;
mod traffic;

pub use rollout::rollout_seconds;

use super::context::{Context, Outcome};
use super::ingress::{NOT_CONFIGURED, observe};
use crate::api::conditions::{
    ALL_TRAFFIC_ASSIGNED, Condition, INGRESS_READY, ROLLOUT_IN_PROGRESS, Status,
};
use crate::api::names;
use crate::api::rollout::Rollout;
use crate::diagnostic::Diagnostic;
use crate::kube::{Kind, Object};
use crate::value::object;
use hosts::Hosts;

/// Mirrors the Route's `ReconcileKind`.
pub(super) fn reconcile(context: &mut Context, route: &Object, status: &mut Status) -> Outcome {
    if !route.is_observed() {
        status.mark(INGRESS_READY, NOT_CONFIGURED);
    }
    let hosts = Hosts::new(context, route);
    let bad_host = |context: &mut Context, status: &mut Status, finding: Diagnostic| {
        status.mark(
            ALL_TRAFFIC_ASSIGNED,
            Condition::failed("ErrorConfig", &finding.message),
        );
        context.fail(finding)
    };
    let url = hosts
        .url("")
        .map_err(|finding| bad_host(context, status, finding))?;
    status.set("url", url);
    let traffic = traffic::resolve(context, route, status)?;
    let targets = traffic.status(&Rollout::default(), &hosts);
    if targets.is_err() {
        status.set("traffic", crate::value::Value::Null);
    }
    let targets = targets.map_err(|finding| bad_host(context, status, finding))?;
    status.set("traffic", targets);
    status.mark(ALL_TRAFFIC_ASSIGNED, Condition::TRUE);
    status.set(
        "address",
        object! { url: format!("http://{}.{}.{}", route.name(), route.namespace(), context.settings.domains.local) },
    );

    let placeholders = placeholder::create_missing(context, route, &traffic, &hosts, status)?;
    let tls = tls::reconcile(context, route, &traffic, &hosts, status)?;

    let existing = context.get(
        &route
            .key
            .sibling(Kind::Ingress, names::child(route.name(), "")),
    );
    let rollout = rollout::effective(context, route, traffic.rollout(), existing.as_ref(), status)?;
    let desired = ingress::ingress(context, route, &traffic, &hosts, &rollout, tls)?;
    let ingress = super::ingress::save(context, existing, desired)?;
    if rollout.is_done() {
        observe(&ingress, status);
    }
    placeholder::point_at(context, route, &ingress, placeholders)?;
    if !rollout.is_done() {
        status.mark(
            INGRESS_READY,
            Condition::unknown(
                ROLLOUT_IN_PROGRESS,
                "traffic is moving to the latest Revision",
            ),
        );
        status.set(
            "traffic",
            traffic
                .status(&rollout, &hosts)
                .map_err(|finding| context.fail(finding))?,
        );
    }
    Ok(())
}
