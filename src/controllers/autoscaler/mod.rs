//! A PodAutoscaler makes a ServerlessService, and either a Metric or a HorizontalPodAutoscaler.
//!
//! How many pods there are, and whether the activator is in their request path, depends on the load and is left as it is.

mod hpa;
mod metric;
mod serverless_service;

use super::context::{Context, Outcome};
use crate::api::Status;
use crate::api::autoscaling::{PodAutoscaler, PodAutoscalerStatus};
use crate::api::conditions::{ACTIVE, Conditions, SCALE_TARGET_INITIALIZED};
use crate::api::keys::autoscaling::{CLASS, HPA, INITIAL_SCALE, KPA, is_own_class};
use crate::api::kubernetes::WorkloadSpec;
use crate::api::networking::ServerlessService;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::Kind;
use crate::readiness::autoscaler::{observe_first_pods, starts_empty};
use crate::value::FieldPath;

pub(super) fn reconcile(
    context: &mut Context,
    autoscaler: &PodAutoscaler,
    status: &mut Status<PodAutoscalerStatus>,
) -> Outcome {
    let conditions = &mut status.conditions;
    let has_had_pods = conditions.get(SCALE_TARGET_INITIALIZED).is_true();
    let class = CLASS.get(&autoscaler.metadata.annotations);
    let sks = match class.unwrap_or_default() {
        KPA => {
            let sks = serverless_service::save(context, autoscaler, conditions)?;
            metric::save(context, autoscaler, &sks, conditions)?;
            sks
        }
        HPA => {
            hpa::save(context, autoscaler, conditions)?;
            serverless_service::save(context, autoscaler, conditions)?
        }
        // Some other autoscaler is installed, and has done its work.
        _ if has_had_pods => return Ok(()),
        // No Revision gets traffic without this, so any autoscaler has to make it.
        own if is_own_class(own) => serverless_service::save(context, autoscaler, conditions)?,
        unknown => return Err(context.fail(unknown_class(unknown))),
    };
    if !has_had_pods {
        await_first_pods(context, autoscaler, &sks, conditions);
    } else if !autoscaler.is_observed() {
        // A new spec has made `Ready` unknown. Marking any condition again recomputes it.
        conditions.mark(ACTIVE, autoscaler.status.conditions.get(ACTIVE));
    }
    status.metrics_service_name = sks.status.private_service_name.clone();
    status.service_name = sks.status.service_name.clone();
    Ok(())
}

fn await_first_pods(
    context: &mut Context,
    autoscaler: &PodAutoscaler,
    sks: &ServerlessService,
    conditions: &mut Conditions,
) {
    let target = autoscaler.spec.scale_target_ref.name.clone();
    let key = autoscaler.metadata.sibling(Kind::Deployment, target);
    let deployment = context.get::<WorkloadSpec>(&key);
    let deployment = deployment.as_deref();
    let scales_from_zero = CLASS.get(&autoscaler.metadata.annotations) != Some(HPA);
    if !scales_from_zero && deployment.is_some_and(starts_empty) {
        let message = "an HPA never scales up from zero, and this Revision starts with zero pods";
        let error = Diagnostic::error(Code::NotReady, message)
            .on(annotation_field(INITIAL_SCALE.key()))
            .help("set `autoscaling.knative.dev/initial-scale` to 1 or more");
        context.report(error);
    }
    observe_first_pods(conditions, deployment, sks, scales_from_zero);
}

fn unknown_class(class: &str) -> Diagnostic {
    let message = format!(
        "Knative has no autoscaler of the class {}, so the Revision never becomes ready",
        quote(class)
    );
    Diagnostic::error(Code::NotReady, message)
        .on(annotation_field(CLASS.key()))
        .help(format!(
            "use `{KPA}` or `{HPA}`; a custom autoscaler's class must include a domain"
        ))
}

fn annotation_field(key: &str) -> FieldPath {
    FieldPath::of(&["metadata", "annotations", key])
}
