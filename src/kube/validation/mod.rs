//! What the API server refuses in Kubernetes' own kinds, as far as a Knative manifest or setting can reach it.
//! Follows the validation of Kubernetes 1.34.

mod container;
mod metadata;
mod pod;
mod pod_annotations;
pub(crate) mod resources;
pub(crate) mod rules;
mod scheduling;
mod volume;

pub(crate) use metadata::{validate_child_metadata, validate_metadata};

use super::names::Form;
use super::quantity::Quantity;
use super::{Kind, Object};
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::value::Field;

/// Validates an object that has its defaults.
pub(crate) fn validate(object: &Object, diagnostics: &mut Diagnostics) {
    let spec = Field::root(object).at("spec");
    match object.key.kind {
        Kind::Deployment => deployment(spec, diagnostics),
        Kind::HorizontalPodAutoscaler => autoscaler(spec, diagnostics),
        Kind::Service => service(Field::root(object), diagnostics),
        _ => {}
    }
}

/// Why the API server would refuse the pods of a Deployment that it has accepted.
pub(crate) fn validate_pods(deployment: &Object) -> Diagnostics {
    let mut diagnostics = Diagnostics::default();
    if deployment.spec()["replicas"].int() > 0 {
        pod::validate_instance(
            Field::root(deployment).at("spec").at("template"),
            &mut diagnostics,
        );
    }
    diagnostics
}

fn deployment(spec: Field, diagnostics: &mut Diagnostics) {
    let deadline = spec.at("progressDeadlineSeconds");
    if deadline.int() < 1 {
        let help = "set the annotation `serving.knative.dev/progress-deadline` to `1s` or more, or remove it";
        diagnostics.error(
            Code::InvalidValue,
            deadline,
            "the progress deadline must be at least one second",
            help,
        );
    }
    rules::at_least(spec.at("replicas"), 0, diagnostics);
    pod::validate(spec.at("template"), diagnostics);
}

fn autoscaler(spec: Field, diagnostics: &mut Diagnostics) {
    let min = spec["minReplicas"].int();
    let max = spec["maxReplicas"].int();
    if max < min {
        let message = format!("the maximum scale, {max}, is below the minimum, {min}");
        let help = "set the annotations `autoscaling.knative.dev/min-scale` and `max-scale`; `config-autoscaler` supplies the one that is missing";
        diagnostics.error(Code::InvalidValue, spec.at("maxReplicas"), message, help);
    }
    for metric in spec.at("metrics").each() {
        autoscaler_metric(metric, diagnostics);
    }
}

fn autoscaler_metric(metric: Field, diagnostics: &mut Diagnostics) {
    let source = metric.get("pods").unwrap_or(metric.at("resource"));
    let target = source.at("target");
    let amount =
        Quantity::of(&target["averageValue"]).or(Quantity::of(&target["averageUtilization"]));
    if amount.is_none_or(|amount| amount.is_zero() || amount.is_negative()) {
        let message = "the target of an HPA is rounded down, and must be above zero";
        let help = "set the annotation `autoscaling.knative.dev/target` to 1 or more";
        diagnostics.error(Code::InvalidValue, target, message, help);
    }
    // The name becomes a part of a URL's path.
    if let Some(name) = metric["pods"]["metric"]["name"].as_str()
        && (name.contains(['/', '%']) || matches!(name, "" | "." | ".."))
    {
        let message = format!("{} is not a valid metric name", quote(name));
        let help = "give the annotation `autoscaling.knative.dev/metric` a name without `/` or `%`";
        diagnostics.error(Code::InvalidName, metric, message, help);
    }
}

/// Knative copies a Knative Service's annotations to its Kubernetes Services, none of which is a load balancer.
fn service_annotations(annotations: Field, diagnostics: &mut Diagnostics) {
    const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
    const MODE: &str = "service.kubernetes.io/topology-mode";
    const HINTS: &str = "service.kubernetes.io/topology-aware-hints";
    if let Some(ranges) = annotations.get(SOURCE_RANGES) {
        let message = format!("only a load balancer may have the annotation `{SOURCE_RANGES}`");
        let help = "remove it, and limit the sources at the ingress";
        diagnostics.error(Code::InvalidValue, ranges, message, help);
    }
    if let Some(mode) = annotations.get(MODE)
        && annotations
            .get(HINTS)
            .is_some_and(|hints| hints.str() != mode.str())
    {
        let message = format!("the annotations `{MODE}` and `{HINTS}` must have the same value");
        let help = format!("remove `{HINTS}`, which is the older name");
        diagnostics.error(Code::Conflict, mode, message, help);
    }
}

fn service(service: Field, diagnostics: &mut Diagnostics) {
    service_annotations(service.at("metadata").at("annotations"), diagnostics);
    Form::LetterFirstLabel.check(
        service.at("metadata").at("name"),
        "name for a Kubernetes Service",
        diagnostics,
    );
    if let Some(host) = service.at("spec").get("externalName") {
        Form::Subdomain.check_text(
            host.str().strip_suffix('.').unwrap_or(host.str()),
            host,
            "host name",
            diagnostics,
        );
    }
}
