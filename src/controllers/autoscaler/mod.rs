//! A PodAutoscaler makes a ServerlessService, and either a Metric or a HorizontalPodAutoscaler.
//!
//! How many pods there are, and whether the activator stands before them, depends on the load and is left as it is.

mod hpa;
mod metric;

use super::context::{Context, Outcome};
use crate::api::conditions::{ACTIVE, Condition, SCALE_TARGET_INITIALIZED, SKS_READY, Status};
use crate::api::keys::{self, autoscaling};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{Kind, Object};
use crate::value::{FieldPath, Value, object};

pub(super) fn reconcile(
    context: &mut Context,
    autoscaler: &Object,
    status: &mut Status,
) -> Outcome {
    let sks = match autoscaling::CLASS
        .get(autoscaler.annotations())
        .unwrap_or_default()
    {
        autoscaling::KPA => {
            let sks = save_serverless_service(context, autoscaler, ("Proxy", Some(2)), status)?;
            // The real one gives up on a Revision without a Configuration. `lint` warns of that.
            if let Some(private_service) = sks.status()["privateServiceName"]
                .as_str()
                .filter(|_| autoscaler.labels().contains(keys::CONFIGURATION))
            {
                let desired =
                    metric::metric(autoscaler, private_service, &context.settings.autoscaler);
                let existing = context.owned(&desired.key, autoscaler, status, ACTIVE)?;
                context.save_spec(existing, desired)?;
            }
            sks
        }
        autoscaling::HPA => {
            hpa::save(context, autoscaler, status)?;
            save_serverless_service(context, autoscaler, ("Serve", None), status)?
        }
        _ if status.condition(SCALE_TARGET_INITIALIZED).is_true() => return Ok(()),
        other => {
            let finding = Diagnostic::error(
                Code::NotReady,
                format!(
                    "Knative has no autoscaler of the class {}, so the Revision waits for ever",
                    quote(other)
                ),
            );
            let help = format!(
                "use `{}` or `{}`; knplan cannot predict what another autoscaler makes",
                autoscaling::KPA,
                autoscaling::HPA
            );
            return Err(context.fail(
                finding
                    .on(FieldPath::of(&[
                        "metadata",
                        "annotations",
                        autoscaling::CLASS.key(),
                    ]))
                    .help(help),
            ));
        }
    };
    status.set("metricsServiceName", &sks.status()["privateServiceName"]);
    status.set("serviceName", &sks.status()["serviceName"]);
    if !status.condition(SCALE_TARGET_INITIALIZED).is_true() {
        await_first_pods(context, autoscaler, &sks, status);
    } else if !autoscaler.is_observed() {
        status.mark(ACTIVE, status.clone().condition(ACTIVE));
    }
    Ok(())
}

/// Mirrors `MakeSKS` and `ReconcileSKS`. `initial` is the mode and the number of activators of a new one.
fn save_serverless_service(
    context: &mut Context,
    autoscaler: &Object,
    initial: (&str, Option<i64>),
    status: &mut Status,
) -> Outcome<Object> {
    let existing = context.owned(
        &autoscaler.key.namesake(Kind::ServerlessService),
        autoscaler,
        status,
        ACTIVE,
    )?;
    let kept = |field: &str, initial: Value| {
        existing
            .as_ref()
            .map_or(initial, |existing| existing.spec()[field].clone())
    };
    let spec = object! {
        mode: kept("mode", initial.0.into()),
        numActivators: kept("numActivators", initial.1.into()),
        objectRef: &autoscaler.spec()["scaleTargetRef"],
        protocolType: &autoscaler.spec()["protocolType"],
    };
    let annotations = autoscaler
        .annotations()
        .without(|key| key == autoscaling::METRIC.key());
    let desired = autoscaler.child(
        Kind::ServerlessService,
        autoscaler.name().clone(),
        autoscaler.labels().clone(),
        annotations,
        spec,
    );
    context.save_spec(existing, desired)
}

fn await_first_pods(context: &mut Context, autoscaler: &Object, sks: &Object, status: &mut Status) {
    let deployment = context.get(&autoscaler.key.sibling(
        Kind::Deployment,
        autoscaler.spec()["scaleTargetRef"]["name"].text(),
    ));
    let has_given_up = status.condition(ACTIVE).is_false();
    let starts_empty = deployment.as_ref().is_some_and(|deployment| {
        deployment.spec()["replicas"].is_empty() && deployment.is_observed()
    });
    let is_hpa = autoscaling::CLASS.get(autoscaler.annotations()) == Some(autoscaling::HPA);
    if starts_empty && is_hpa {
        let finding = Diagnostic::error(
            Code::NotReady,
            "an HPA never scales up from zero, and this Revision starts there",
        );
        let initial_scale =
            FieldPath::of(&["metadata", "annotations", autoscaling::INITIAL_SCALE.key()]);
        context.report(
            finding
                .on(initial_scale)
                .help("set `autoscaling.knative.dev/initial-scale` to 1 or more"),
        );
    }
    let has_pods =
        deployment.is_some_and(|deployment| deployment.status()["readyReplicas"].int() > 0);
    let is_up = has_pods || (starts_empty && !is_hpa && !has_given_up);
    if is_up && sks.status()["serviceName"].exists() {
        [SKS_READY, SCALE_TARGET_INITIALIZED, ACTIVE]
            .into_iter()
            .for_each(|name| status.mark(name, Condition::TRUE));
    } else if !has_given_up {
        status.mark(ACTIVE, Condition::unknown("Queued", ""));
    }
}
