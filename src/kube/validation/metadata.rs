//! The rules for every object's metadata, and for label selectors.

use super::rules::{choice, required};
use crate::diagnostic::{Code, Findings};
use crate::kube::LAST_APPLIED;
use crate::kube::names::Form;
use crate::value::Field;

const MOST_ANNOTATION_BYTES: usize = 256 << 10;

/// Mirrors `ValidateObjectMeta`, but for the name, whose form depends on the kind.
pub fn validate_metadata(metadata: Field, findings: &mut Findings) {
    Form::Label.check_if_set(metadata.at("namespace"), "namespace", findings);
    labels(metadata.at("labels"), findings);
    annotations(metadata.at("annotations"), findings);
    metadata
        .at("finalizers")
        .each()
        .for_each(|name| Form::Qualified.check(name, "finalizer", findings));
    let owners = metadata.at("ownerReferences").each();
    for owner in owners.clone() {
        for key in ["apiVersion", "kind", "name", "uid"] {
            required(owner.at(key), findings);
        }
    }
    if let Some(second) = owners.filter(|owner| owner["controller"].is_true()).nth(1) {
        findings.error(
            Code::Conflict,
            second,
            "an object can have only one controller",
            "set `controller: true` on one owner alone",
        );
    }
}

pub(super) fn labels(labels: Field, findings: &mut Findings) {
    for (key, value) in labels.entries() {
        Form::Qualified.check_text(key, value, "label key", findings);
        Form::LabelValue.check(value, "label value", findings);
    }
}

pub(super) fn annotations(annotations: Field, findings: &mut Findings) {
    let mut size = 0;
    for (key, value) in annotations.entries() {
        size += key.len() + value.str().len();
        // An annotation's prefix may have capitals.
        if !Form::Qualified.fits(key) && !Form::Qualified.fits(&key.to_lowercase()) {
            Form::Qualified.check_text(key, value, "annotation key", findings);
        }
    }
    if size > MOST_ANNOTATION_BYTES {
        let help = if size - annotations[LAST_APPLIED].str().len() <= MOST_ANNOTATION_BYTES {
            "kubectl copies the whole manifest into an annotation; make it smaller, or apply it with --server-side"
        } else {
            "move the large values to a ConfigMap"
        };
        let message = format!(
            "the annotations take {} KiB, and {} KiB is the most",
            size.div_ceil(1024),
            MOST_ANNOTATION_BYTES >> 10
        );
        findings.error(Code::TooLarge, annotations, message, help);
    }
}

pub(super) fn selector(selector: Field, findings: &mut Findings) {
    labels(selector.at("matchLabels"), findings);
    for requirement in selector.at("matchExpressions").each() {
        self::requirement(
            requirement,
            &["In", "NotIn", "Exists", "DoesNotExist"],
            findings,
        );
        requirement
            .at("values")
            .each()
            .for_each(|value| Form::LabelValue.check(value, "label value", findings));
    }
}

/// A key, an operator, and as many values as that operator takes.
pub(super) fn requirement(requirement: Field, operators: &[&str], findings: &mut Findings) {
    Form::Qualified.check(requirement.at("key"), "label key", findings);
    choice(requirement.at("operator"), operators, findings);
    let operator = requirement.at("operator").str();
    let takes = match (operator, requirement["values"].items().len()) {
        ("In" | "NotIn", 0) => "at least one value",
        ("Exists" | "DoesNotExist", 1..) => "no values",
        ("Gt" | "Lt", 0 | 2..) => "exactly one value",
        _ => return,
    };
    findings.error(
        Code::InvalidValue,
        requirement.at("values"),
        format!("the operator `{operator}` takes {takes}"),
        "change the values, or the operator",
    );
}
