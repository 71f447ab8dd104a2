//! Where a pod may run: node selectors, affinity, tolerations and spreading.

use super::metadata::{labels, requirement, selector};
use super::rules::{at_least, choice, in_range, required};
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::names::Form;
use crate::value::{Field, Map};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn validate(pod: Field, diagnostics: &mut Diagnostics) {
    labels(pod.at("nodeSelector"), diagnostics);
    for (kind, affinity) in pod.at("affinity").entries() {
        affinity
            .at(PREFERRED)
            .each()
            .for_each(|term| in_range(term.at("weight"), 1..=100, diagnostics));
        if kind == "nodeAffinity" {
            node_affinity(affinity, diagnostics);
        } else {
            pod_terms(affinity).for_each(|term| pod_term(term, diagnostics));
        }
    }
    pod.at("tolerations")
        .each()
        .for_each(|each| toleration(each, diagnostics));
    spreading(pod.at("topologySpreadConstraints"), diagnostics);
}

fn node_affinity(affinity: Field, diagnostics: &mut Diagnostics) {
    let terms = affinity.at(REQUIRED).at("nodeSelectorTerms");
    if affinity[REQUIRED].exists() {
        required(terms, diagnostics);
    }
    // Only a required term has its values checked.
    for value in terms
        .each()
        .flat_map(|term| term.at("matchExpressions").each())
        .flat_map(|each| each.at("values").each())
    {
        Form::LabelValue.check(value, "label value", diagnostics);
    }
    for term in terms.each().chain(
        affinity
            .at(PREFERRED)
            .each()
            .map(|term| term.at("preference")),
    ) {
        for each in term.at("matchExpressions").each() {
            requirement(
                each,
                &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"],
                diagnostics,
            );
        }
        for each in term.at("matchFields").each() {
            choice(each.at("key"), &["metadata.name"], diagnostics);
            choice(each.at("operator"), &["In", "NotIn"], diagnostics);
            each.at("values")
                .each()
                .for_each(|name| Form::Subdomain.check(name, "node name", diagnostics));
            if each["values"].items().len() != 1 {
                diagnostics.error(
                    Code::InvalidValue,
                    each.at("values"),
                    "`matchFields` takes exactly one value",
                    "give each node a term of its own",
                );
            }
        }
    }
}

fn pod_terms(affinity: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    affinity.at(REQUIRED).each().chain(
        affinity
            .at(PREFERRED)
            .each()
            .map(|term| term.at("podAffinityTerm")),
    )
}

fn pod_term(term: Field, diagnostics: &mut Diagnostics) {
    Form::Qualified.check(term.at("topologyKey"), "topology key", diagnostics);
    selector(term.at("labelSelector"), diagnostics);
    selector(term.at("namespaceSelector"), diagnostics);
    term.at("namespaces")
        .each()
        .for_each(|name| Form::Label.check(name, "namespace", diagnostics));
    label_keys(term, diagnostics);
}

/// The pod affinity terms and spread constraints: all that can have `matchLabelKeys`.
fn selector_holders(pod: Field<'_>) -> impl Iterator<Item = Field<'_>> {
    let affinities = ["podAffinity", "podAntiAffinity"]
        .into_iter()
        .filter_map(move |kind| pod.at("affinity").get(kind));
    affinities
        .flat_map(pod_terms)
        .chain(pod.at("topologySpreadConstraints").each())
}

/// The API server adds each of these keys that the pod has to the selector, which must not name it already.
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
    let in_expressions = selector["matchExpressions"]
        .items()
        .iter()
        .filter(|each| each["key"] == *key)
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
    // One use may be the API server's own, so a template is allowed that much.
    for key in holder
        .at("matchLabelKeys")
        .each()
        .filter(|key| uses_in_selector(holder, *key) > 1)
    {
        refuse_selected_key(key, diagnostics);
    }
    for keys in ["matchLabelKeys", "mismatchLabelKeys"]
        .iter()
        .filter_map(|key| holder.get(key))
    {
        keys.each()
            .for_each(|key| Form::Qualified.check(key, "label key", diagnostics));
        if !holder["labelSelector"].exists() {
            diagnostics.error(
                Code::MissingField,
                keys,
                "label keys only narrow a `labelSelector`, and there is none",
                "add `labelSelector`",
            );
        }
    }
    if let Some(key) = holder
        .at("matchLabelKeys")
        .each()
        .find(|key| holder["mismatchLabelKeys"].items().contains(key))
    {
        diagnostics.error(
            Code::Conflict,
            key,
            format!("{} is in `mismatchLabelKeys` too", quote(key.str())),
            "keep it in one list",
        );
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
    let mut seen = rustc_hash::FxHashSet::default();
    for constraint in constraints.each() {
        let (key, otherwise) = (
            constraint.at("topologyKey"),
            constraint.at("whenUnsatisfiable"),
        );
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
