//! Annotations other than the autoscaler's values.

use crate::api::keys::{self, Annotation, autoscaling, networking, queue_proxy};
use crate::diagnostic::{Code, Findings, nearest, quote};
use crate::kube::Kind;
use crate::kube::duration::Duration;
use crate::kube::go::parse_float;
use crate::kube::quantity::Quantity;
use crate::kube::schema::quantity_help;
use crate::value::Field;

/// Reports that an annotation has a bad value.
pub(super) fn refuse(field: Field, help: impl Into<String>, findings: &mut Findings) {
    let path = field.path();
    let value = if field.is_empty() {
        "empty".into()
    } else {
        quote(field.str())
    };
    let message = format!("{} cannot be {value}", quote(path.last_key()));
    findings.error(Code::InvalidValue, path, message, help);
}

/// The annotation, if present, must be a duration that `fits`, as `wanted` describes it.
pub(super) fn duration(
    field: Option<Field>,
    wanted: &str,
    fits: impl Fn(Duration) -> bool,
    findings: &mut Findings,
) {
    match field.filter(|field| !Duration::parse(field.str()).is_some_and(fits)) {
        Some(field) if field.str().parse::<u16>().is_ok() => refuse(
            field,
            format!("add a unit, as in `{}s`; use {wanted}", field.str()),
            findings,
        ),
        Some(field) => refuse(field, format!("use {wanted}"), findings),
        None => {}
    }
}

pub(super) fn whole_seconds(annotation: Annotation, annotations: Field, findings: &mut Findings) {
    let field = annotation
        .field(annotations)
        .filter(|field| !field.is_empty());
    duration(
        field,
        "whole seconds with `s`, `m` or `h`, such as `90s` or `10m`",
        |time| time.nanos >= 0 && time.is_whole_seconds(),
        findings,
    );
}

pub(super) fn no_autoscaling(annotations: Field, kind: Kind, findings: &mut Findings) {
    for (key, field) in annotations
        .entries()
        .filter(|(key, _)| key.starts_with(autoscaling::PREFIX))
    {
        let message = format!(
            "{} is about a Revision, and cannot be set on a {}",
            quote(key),
            kind.name()
        );
        let place = if kind == Kind::Route {
            " of the Configuration"
        } else {
            ""
        };
        findings.error(
            Code::UnsupportedField,
            field,
            message,
            format!("move it to `spec.template.metadata.annotations`{place}"),
        );
    }
}

/// Mirrors `networking.ValidateAnnotations`, which looks only at what describes a Revision.
pub(super) fn known_networking(annotations: Field, findings: &mut Findings) {
    let known = || {
        networking::ALL
            .iter()
            .flat_map(|annotation| annotation.0)
            .copied()
    };
    for (key, field) in annotations.entries().filter(|(key, _)| {
        key.starts_with(networking::PREFIX) && !known().any(|other| other == *key)
    }) {
        let help = match nearest(key, known()) {
            _ if key == networking::VISIBILITY => {
                "this is a label; put it in the Service's `metadata.labels`".into()
            }
            Some(near) => {
                format!("did you mean `{near}`, in the Service's `metadata.annotations`?")
            }
            None => "remove it".into(),
        };
        findings.error(
            Code::UnsupportedField,
            field,
            format!("a Revision cannot have the annotation {}", quote(key)),
            help,
        );
    }
}

pub(super) fn of_template(annotations: Field, findings: &mut Findings) {
    known_networking(annotations, findings);
    whole_seconds(keys::PROGRESS_DEADLINE, annotations, findings);
    if let Some(field) = queue_proxy::RESOURCE_PERCENTAGE.field(annotations)
        && !parse_float(field.str())
            .is_some_and(|percent| percent.is_nan() || (0.1..=100.0).contains(&percent))
    {
        refuse(field, "use a number from 0.1 to 100, without `%`", findings);
    }
    for field in queue_proxy::RESOURCES
        .iter()
        .filter_map(|(annotation, ..)| annotation.field(annotations))
    {
        if Quantity::parse(field.str()).is_none() {
            refuse(field, quantity_help(field.str()), findings);
        }
    }
}
