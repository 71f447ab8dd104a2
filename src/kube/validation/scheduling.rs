//! Where a pod may run: node selectors, affinity, tolerations and spreading.

use rustc_hash::FxHashSet;

use super::metadata::{label_values, labels, requirement, selector};
use super::rules::{at_least, choice, in_range, required};
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::names::Form;
use crate::value::{Field, Map};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn validate(pod: Field, diagnostics: &mut Diagnostics) {
    labels(pod.at("nodeSelector"), diagnostics);
    for (kind, affinity) in pod.at("affinity").entries() {
        for weight in affinity.at(PREFERRED).at_each("weight") {
            in_range(weight, 1..=100, diagnostics);
        }
        if kind == "nodeAffinity" {
            node_affinity(affinity, diagnostics);
        } else {
            for term in pod_terms(affinity) {
                pod_term(term, diagnostics);
            }
        }
    }
    for field in pod.at("tolerations").each() {
        toleration(field, diagnostics);
    }
    spreading(pod.at("topologySpreadConstraints"), diagnostics);
}

fn node_affinity(affinity: Field, diagnostics: &mut Diagnostics) {
    let terms = affinity.at(REQUIRED).at("nodeSelectorTerms");
    if affinity[REQUIRED].exists() {
        required(terms, diagnostics);
    }
    for term in terms.each() {
        // Only a required term has its values checked.
        for values in term.at("matchExpressions").at_each("values") {
            label_values(values, diagnostics);
        }
        node_term(term, diagnostics);
    }
    for term in affinity.at(PREFERRED).at_each("preference") {
        node_term(term, diagnostics);
    }
}

fn node_term(term: Field, diagnostics: &mut Diagnostics) {
    let operators = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
    for expression in term.at("matchExpressions").each() {
        requirement(expression, &operators, diagnostics);
    }
    for field in term.at("matchFields").each() {
        choice(field.at("key"), &["metadata.name"], diagnostics);
        choice(field.at("operator"), &["In", "NotIn"], diagnostics);
        let names = field.at("values");
        for name in names.each() {
            Form::Subdomain.check(name, "node name", diagnostics);
        }
        if names.items().len() != 1 {
            let message = "`matchFields` takes exactly one value";
            let help = "give each node a term of its own";
            diagnostics.error(Code::InvalidValue, names, message, help);
        }
    }
}

fn pod_terms(affinity: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    let preferred = affinity.at(PREFERRED).at_each("podAffinityTerm");
    affinity.at(REQUIRED).each().chain(preferred)
}

fn pod_term(term: Field, diagnostics: &mut Diagnostics) {
    Form::Qualified.check(term.at("topologyKey"), "topology key", diagnostics);
    selector(term.at("labelSelector"), diagnostics);
    selector(term.at("namespaceSelector"), diagnostics);
    for namespace in term.at("namespaces").each() {
        Form::Label.check(namespace, "namespace", diagnostics);
    }
    label_keys(term, diagnostics);
}

/// The pod affinity terms and spread constraints: all that can have `matchLabelKeys`.
fn selector_holders(pod: Field<'_>) -> Vec<Field<'_>> {
    let mut holders = Vec::new();
    for kind in ["podAffinity", "podAntiAffinity"] {
        holders.extend(pod_terms(pod.at("affinity").at(kind)));
    }
    holders.extend(pod.at("topologySpreadConstraints").each());
    holders
}

/// The API server adds each key of `matchLabelKeys` that the pod has as a label to the `labelSelector`, which must not
/// have that key already.
pub(super) fn validate_merged_selectors(pod: Field, labels: &Map, diagnostics: &mut Diagnostics) {
    for holder in selector_holders(pod) {
        for key in holder.at("matchLabelKeys").each() {
            let has_label = labels.contains(key.str()) || key.str() == "pod-template-hash";
            if has_label && uses_in_selector(holder, key) > 0 {
                refuse_selected_key(key, diagnostics);
            }
        }
    }
}

fn uses_in_selector(holder: Field, key: Field) -> usize {
    let selector = &holder["labelSelector"];
    let expressions = selector["matchExpressions"].items().iter();
    let in_expressions = expressions
        .filter(|expression| expression["key"] == *key)
        .count();
    in_expressions + usize::from(selector["matchLabels"].map().contains(key.str()))
}

fn refuse_selected_key(key: Field, diagnostics: &mut Diagnostics) {
    let message = format!(
        "{} is in `matchLabelKeys`, and in the `labelSelector` too",
        quote(key.str())
    );
    diagnostics.error(Code::Conflict, key, message, "keep it in one of the two");
}

fn label_keys(holder: Field, diagnostics: &mut Diagnostics) {
    let matching = holder.at("matchLabelKeys");
    for key in matching.each() {
        // The API server may have added the key to the selector itself, so a template may have it there once.
        if uses_in_selector(holder, key) > 1 {
            refuse_selected_key(key, diagnostics);
        }
    }
    let mismatching = holder.at("mismatchLabelKeys");
    for keys in [matching, mismatching] {
        for key in keys.each() {
            Form::Qualified.check(key, "label key", diagnostics);
        }
        if keys.exists() && !holder["labelSelector"].exists() {
            let message = "label keys only narrow a `labelSelector`, and there is none";
            diagnostics.error(Code::MissingField, keys, message, "add `labelSelector`");
        }
    }
    if let Some(key) = matching
        .each()
        .find(|key| mismatching.items().contains(key))
    {
        let message = format!("{} is in `mismatchLabelKeys` too", quote(key.str()));
        diagnostics.error(Code::Conflict, key, message, "keep it in one list");
    }
}

fn toleration(toleration: Field, diagnostics: &mut Diagnostics) {
    Form::Qualified.check_if_set(toleration.at("key"), "taint key", diagnostics);
    Form::LabelValue.check(toleration.at("value"), "taint value", diagnostics);
    choice(toleration.at("operator"), &["Equal", "Exists"], diagnostics);
    choice(
        toleration.at("effect"),
        &["NoSchedule", "PreferNoSchedule", "NoExecute"],
        diagnostics,
    );
    let matches_any_value = toleration["operator"].str() == "Exists";
    if matches_any_value && !toleration["value"].is_empty() {
        diagnostics.error(
            Code::Conflict,
            toleration.at("value"),
            "the operator `Exists` takes no value",
            "remove the value, or use `Equal`",
        );
    }
    if !matches_any_value && toleration["key"].is_empty() {
        diagnostics.error(
            Code::MissingField,
            toleration.at("key"),
            "this toleration has no key",
            "add one, or use `operator: Exists` to tolerate every taint",
        );
    }
    if toleration["tolerationSeconds"].exists() && toleration["effect"].str() != "NoExecute" {
        let message = "`tolerationSeconds` applies only to `effect: NoExecute`";
        diagnostics.error(
            Code::Conflict,
            toleration.at("tolerationSeconds"),
            message,
            "set that effect, or remove the seconds",
        );
    }
}

fn spreading(constraints: Field, diagnostics: &mut Diagnostics) {
    let mut seen = FxHashSet::default();
    for constraint in constraints.each() {
        let key = constraint.at("topologyKey");
        let otherwise = constraint.at("whenUnsatisfiable");
        required(key, diagnostics);
        choice(otherwise, &["DoNotSchedule", "ScheduleAnyway"], diagnostics);
        at_least(constraint.at("maxSkew"), 1, diagnostics);
        at_least(constraint.at("minDomains"), 1, diagnostics);
        choice(
            constraint.at("nodeAffinityPolicy"),
            &["Honor", "Ignore"],
            diagnostics,
        );
        choice(
            constraint.at("nodeTaintsPolicy"),
            &["Honor", "Ignore"],
            diagnostics,
        );
        selector(constraint.at("labelSelector"), diagnostics);
        label_keys(constraint, diagnostics);
        if constraint["minDomains"].exists() && otherwise.str() != "DoNotSchedule" {
            let message = "`minDomains` applies only to `whenUnsatisfiable: DoNotSchedule`";
            diagnostics.error(
                Code::Conflict,
                constraint.at("minDomains"),
                message,
                "set that, or remove `minDomains`",
            );
        }
        if !seen.insert((key.str(), otherwise.str())) {
            diagnostics.error(
                Code::Duplicate,
                key,
                "an earlier constraint has the same `topologyKey` and `whenUnsatisfiable`",
                "merge the two",
            );
        }
    }
}
