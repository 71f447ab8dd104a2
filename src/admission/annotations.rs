//! Annotations other than the autoscaler's values.

use crate::api::keys::{self, Annotation, autoscaling, networking, queue_proxy};
use crate::diagnostic::{Code, Diagnostics, nearest, quote};
use crate::go::strconv::parse_float;
use crate::kube::Kind;
use crate::kube::decoder::quantity_help;
use crate::kube::duration::Duration;
use crate::kube::quantity::Quantity;
use crate::settings::{Releases, Settings};
use crate::value::Field;

/// Before, an unknown key got as far as the ServerlessService, which was then refused.
const CHECKS_NETWORKING_IN_TEMPLATES: Releases = Releases::since("1.21");

/// Reports that an annotation has a bad value.
pub(super) fn refuse(field: Field, help: impl Into<String>, diagnostics: &mut Diagnostics) {
    let path = field.path();
    let value = if field.is_empty() {
        "empty".into()
    } else {
        quote(field.str())
    };
    let message = format!("{} cannot be {value}", quote(path.last_key()));
    diagnostics.error(Code::InvalidValue, path, message, help);
}

/// The annotation, if present, must be a duration that `fits`, as `wanted` describes it.
pub(super) fn duration(
    field: Option<Field>,
    wanted: &str,
    fits: impl Fn(Duration) -> bool,
    diagnostics: &mut Diagnostics,
) {
    let Some(field) = field else {
        return;
    };
    let text = field.str();
    if Duration::parse(text).is_some_and(fits) {
        return;
    }
    let help = match text.parse::<u16>() {
        Ok(_) => format!("add a unit, as in `{text}s`; use {wanted}"),
        Err(_) => format!("use {wanted}"),
    };
    refuse(field, help, diagnostics);
}

/// An empty value passes, as if the annotation were absent.
pub(super) fn whole_seconds(
    annotation: Annotation,
    annotations: Field,
    diagnostics: &mut Diagnostics,
) {
    let field = annotation
        .field(annotations)
        .filter(|field| !field.is_empty());
    let wanted = "whole seconds with `s`, `m` or `h`, such as `90s` or `10m`";
    let fits = |time: Duration| time.nanos >= 0 && time.is_whole_seconds();
    duration(field, wanted, fits, diagnostics);
}

pub(super) fn no_autoscaling(annotations: Field, kind: Kind, diagnostics: &mut Diagnostics) {
    let help = match kind {
        Kind::Route => "move it to `spec.template.metadata.annotations` of the Configuration",
        _ => "move it to `spec.template.metadata.annotations`",
    };
    for (key, field) in annotations.entries() {
        if key.starts_with(autoscaling::PREFIX) {
            let message = format!(
                "{} is about a Revision, and cannot be set on a {}",
                quote(key),
                kind.name()
            );
            diagnostics.error(Code::UnsupportedField, field, message, help);
        }
    }
}

/// Mirrors `networking.ValidateAnnotations`, which looks only at what describes a Revision.
pub(super) fn known_networking(annotations: Field, diagnostics: &mut Diagnostics) {
    for (key, field) in annotations.entries() {
        if !key.starts_with(networking::PREFIX) || networking_keys().any(|known| known == key) {
            continue;
        }
        let help = if key == networking::VISIBILITY {
            "this is a label; put it in the Service's `metadata.labels`".into()
        } else if let Some(near) = nearest(key, networking_keys()) {
            format!("did you mean `{near}`, in the Service's `metadata.annotations`?")
        } else {
            "remove it".into()
        };
        let message = format!("a Revision cannot have the annotation {}", quote(key));
        diagnostics.error(Code::UnsupportedField, field, message, help);
    }
}

fn networking_keys() -> impl Iterator<Item = &'static str> {
    networking::ALL
        .iter()
        .flat_map(|annotation| annotation.0)
        .copied()
}

pub(super) fn of_template(annotations: Field, settings: &Settings, diagnostics: &mut Diagnostics) {
    if settings.release.is_in(CHECKS_NETWORKING_IN_TEMPLATES) {
        known_networking(annotations, diagnostics);
    }
    whole_seconds(keys::PROGRESS_DEADLINE, annotations, diagnostics);
    // Knative only asks whether the number is outside its range, which NaN never is.
    let is_percentage = |percent: f64| percent.is_nan() || (0.1..=100.0).contains(&percent);
    if let Some(field) = queue_proxy::RESOURCE_PERCENTAGE.field(annotations)
        && !parse_float(field.str()).is_some_and(is_percentage)
    {
        refuse(
            field,
            "use a number from 0.1 to 100, without `%`",
            diagnostics,
        );
    }
    for (annotation, ..) in queue_proxy::RESOURCES {
        if let Some(field) = annotation.field(annotations)
            && Quantity::parse(field.str()).is_none()
        {
            refuse(field, quantity_help(field.str()), diagnostics);
        }
    }
}
