//! What the API server refuses in Kubernetes' own kinds, as far as a Knative manifest or setting can reach it.
//! Follows the validation of Kubernetes 1.34.

mod container;
mod metadata;
mod pod;
mod pod_annotations;
mod resources;
pub mod rules;
mod scheduling;
mod volume;

pub use metadata::validate_metadata;

use super::names::Form;
use super::quantity::Quantity;
use super::{Kind, Object};
use crate::diagnostic::{Code, Findings, quote};
use crate::value::Field;

/// The object has its defaults.
pub fn validate(object: &Object, findings: &mut Findings) {
    let spec = Field::root(object).at("spec");
    match object.key.kind {
        Kind::Deployment => deployment(spec, findings),
        Kind::HorizontalPodAutoscaler => autoscaler(spec, findings),
        Kind::Service => service(Field::root(object), findings),
        _ => {}
    }
}

/// Why the API server would refuse the pods of a Deployment that it has accepted.
pub fn validate_pods(deployment: &Object) -> Findings {
    let mut findings = Findings::default();
    if deployment.spec()["replicas"].int() > 0 {
        pod::validate_instance(
            Field::root(deployment).at("spec").at("template"),
            &mut findings,
        );
    }
    findings
}

fn deployment(spec: Field, findings: &mut Findings) {
    let deadline = spec.at("progressDeadlineSeconds");
    if deadline.int() < 1 {
        let help = "set the annotation `serving.knative.dev/progress-deadline` to `1s` or more, or remove it";
        findings.error(
            Code::InvalidValue,
            deadline,
            "the progress deadline must be at least one second",
            help,
        );
    }
    rules::at_least(spec.at("replicas"), 0, findings);
    pod::validate(spec.at("template"), findings);
}

fn autoscaler(spec: Field, findings: &mut Findings) {
    let (least, most) = (spec["minReplicas"].int(), spec["maxReplicas"].int());
    if most < least {
        let message = format!("the maximum scale, {most}, is below the minimum, {least}");
        let help = "set the annotations `autoscaling.knative.dev/min-scale` and `max-scale`; `config-autoscaler` supplies the one that is missing";
        findings.error(Code::InvalidValue, spec.at("maxReplicas"), message, help);
    }
    for metric in spec.at("metrics").each() {
        let target = metric
            .get("pods")
            .unwrap_or(metric.at("resource"))
            .at("target");
        let amount =
            Quantity::of(&target["averageValue"]).or(Quantity::of(&target["averageUtilization"]));
        if amount.is_none_or(|amount| amount.is_zero() || amount.is_negative()) {
            let help = "set the annotation `autoscaling.knative.dev/target` to 1 or more";
            findings.error(
                Code::InvalidValue,
                target,
                "the target of an HPA is rounded down, and must be above zero",
                help,
            );
        }
        let name = metric["pods"]["metric"]["name"].as_str();
        if let Some(name) =
            name.filter(|name| name.contains(['/', '%']) || matches!(*name, "" | "." | ".."))
        {
            let help =
                "give the annotation `autoscaling.knative.dev/metric` a name without `/` or `%`";
            findings.error(
                Code::InvalidName,
                metric,
                format!("{} is not a valid metric name", quote(name)),
                help,
            );
        }
    }
}

fn service(service: Field, findings: &mut Findings) {
    Form::LetterFirstLabel.check(
        service.at("metadata").at("name"),
        "name for a Kubernetes Service",
        findings,
    );
    if let Some(host) = service.at("spec").get("externalName") {
        Form::Subdomain.check_text(
            host.str().strip_suffix('.').unwrap_or(host.str()),
            host,
            "host name",
            findings,
        );
    }
}
