//! The rules for every object's metadata, and for label selectors.

use super::rules::{choice, required};
use crate::diagnostic::{Code, Diagnostics};
use crate::kube::LAST_APPLIED;
use crate::kube::names::Form;
use crate::value::{Field, Map};

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// Mirrors `ValidateObjectMeta`, except for the name, whose format depends on the kind.
pub(crate) fn validate_metadata(metadata: Field, diagnostics: &mut Diagnostics) {
    Form::Label.check_if_set(metadata.at("namespace"), "namespace", diagnostics);
    labels(metadata.at("labels"), diagnostics);
    annotations(metadata.at("annotations"), &Map::new(), diagnostics);
    for name in metadata.at("finalizers").each() {
        Form::Qualified.check(name, "finalizer", diagnostics);
    }
    let owners = metadata.at("ownerReferences").each();
    for owner in owners.clone() {
        for key in ["apiVersion", "kind", "name", "uid"] {
            required(owner.at(key), diagnostics);
        }
    }
    if let Some(second) = owners.filter(|owner| owner["controller"].is_true()).nth(1) {
        diagnostics.error(
            Code::Conflict,
            second,
            "an object can have only one controller",
            "set `controller: true` on one owner alone",
        );
    }
}

/// For a new child of an object that is valid. Its namespace, its owner reference and the labels and annotations that
/// it inherits need no second check.
pub(crate) fn validate_child_metadata(
    metadata: Field,
    of_owner: &Map,
    diagnostics: &mut Diagnostics,
) {
    new_labels(metadata.at("labels"), of_owner["labels"].map(), diagnostics);
    annotations(
        metadata.at("annotations"),
        of_owner["annotations"].map(),
        diagnostics,
    );
}

pub(super) fn labels(labels: Field, diagnostics: &mut Diagnostics) {
    for (key, value) in labels.entries() {
        label(key, value, diagnostics);
    }
}

fn new_labels(labels: Field, known_valid: &Map, diagnostics: &mut Diagnostics) {
    if labels.map() == known_valid {
        return;
    }
    for (key, value) in labels.entries() {
        if known_valid.get(key) != Some(&value) {
            label(key, value, diagnostics);
        }
    }
}

fn label(key: &str, value: Field, diagnostics: &mut Diagnostics) {
    Form::Qualified.check_text(key, value, "label key", diagnostics);
    Form::LabelValue.check(value, "label value", diagnostics);
}

pub(super) fn annotations(annotations: Field, known_valid: &Map, diagnostics: &mut Diagnostics) {
    let mut size = 0;
    for (key, value) in annotations.entries() {
        size += key.len() + value.str().len();
        // An annotation's prefix may have capitals.
        if !known_valid.contains(key)
            && !Form::Qualified.fits(key)
            && !Form::Qualified.fits(&key.to_lowercase())
        {
            Form::Qualified.check_text(key, value, "annotation key", diagnostics);
        }
    }
    if size > MAX_ANNOTATION_BYTES {
        let help = if size - annotations[LAST_APPLIED].str().len() <= MAX_ANNOTATION_BYTES {
            "kubectl copies the whole manifest into an annotation; make it smaller, or apply it with --server-side"
        } else {
            "move the large values to a ConfigMap"
        };
        let message = format!(
            "the annotations take {} KiB, and the limit is {} KiB",
            size.div_ceil(1024),
            MAX_ANNOTATION_BYTES >> 10
        );
        diagnostics.error(Code::TooLarge, annotations, message, help);
    }
}

pub(super) fn selector(selector: Field, diagnostics: &mut Diagnostics) {
    labels(selector.at("matchLabels"), diagnostics);
    for requirement in selector.at("matchExpressions").each() {
        self::requirement(
            requirement,
            &["In", "NotIn", "Exists", "DoesNotExist"],
            diagnostics,
        );
        label_values(requirement.at("values"), diagnostics);
    }
}

pub(super) fn label_values(values: Field, diagnostics: &mut Diagnostics) {
    for value in values.each() {
        Form::LabelValue.check(value, "label value", diagnostics);
    }
}

/// A key, an operator, and as many values as that operator takes.
pub(super) fn requirement(requirement: Field, operators: &[&str], diagnostics: &mut Diagnostics) {
    Form::Qualified.check(requirement.at("key"), "label key", diagnostics);
    choice(requirement.at("operator"), operators, diagnostics);
    let operator = requirement.at("operator").str();
    let takes = match (operator, requirement["values"].items().len()) {
        ("In" | "NotIn", 0) => "at least one value",
        ("Exists" | "DoesNotExist", 1..) => "no values",
        ("Gt" | "Lt", 0 | 2..) => "exactly one value",
        _ => return,
    };
    diagnostics.error(
        Code::InvalidValue,
        requirement.at("values"),
        format!("the operator `{operator}` takes {takes}"),
        "change the values, or the operator",
    );
}
