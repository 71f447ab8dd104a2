//! Where a pod may run: node selectors, affinity, tolerations and spreading.

use super::metadata::{labels, requirement, selector};
use super::rules::{at_least, choice, in_range, required};
use crate::diagnostic::{Code, Findings, quote};
use crate::kube::names::Form;
use crate::value::{Field, Map};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

pub(super) fn validate(pod: Field, findings: &mut Findings) {
    labels(pod.at("nodeSelector"), findings);
    for (kind, affinity) in pod.at("affinity").entries() {
        affinity
            .at(PREFERRED)
            .each()
            .for_each(|term| in_range(term.at("weight"), 1..=100, findings));
        if kind == "nodeAffinity" {
            node_affinity(affinity, findings);
        } else {
            pod_terms(affinity).for_each(|term| pod_term(term, findings));
        }
    }
    pod.at("tolerations")
        .each()
        .for_each(|each| toleration(each, findings));
    spreading(pod.at("topologySpreadConstraints"), findings);
}

fn node_affinity(affinity: Field, findings: &mut Findings) {
    let terms = affinity.at(REQUIRED).at("nodeSelectorTerms");
    if affinity[REQUIRED].exists() {
        required(terms, findings);
    }
    // Only a required term has its values checked.
    for value in terms
        .each()
        .flat_map(|term| term.at("matchExpressions").each())
        .flat_map(|each| each.at("values").each())
    {
        Form::LabelValue.check(value, "label value", findings);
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
                findings,
            );
        }
        for each in term.at("matchFields").each() {
            choice(each.at("key"), &["metadata.name"], findings);
            choice(each.at("operator"), &["In", "NotIn"], findings);
            each.at("values")
                .each()
                .for_each(|name| Form::Subdomain.check(name, "node name", findings));
            if each["values"].items().len() != 1 {
                findings.error(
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

fn pod_term(term: Field, findings: &mut Findings) {
    Form::Qualified.check(term.at("topologyKey"), "topology key", findings);
    selector(term.at("labelSelector"), findings);
    selector(term.at("namespaceSelector"), findings);
    term.at("namespaces")
        .each()
        .for_each(|name| Form::Label.check(name, "namespace", findings));
    label_keys(term, findings);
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
pub(super) fn validate_merged_selectors(pod: Field, labels: &Map, findings: &mut Findings) {
    for holder in selector_holders(pod) {
        for key in holder.at("matchLabelKeys").each() {
            let has_label = labels.contains(key.str()) || key.str() == "pod-template-hash";
            if has_label && uses_in_selector(holder, key) > 0 {
                refuse_selected_key(key, findings);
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

fn refuse_selected_key(key: Field, findings: &mut Findings) {
    let message = format!(
        "{} is in `matchLabelKeys`, and in the `labelSelector` too",
        quote(key.str())
    );
    findings.error(Code::Conflict, key, message, "keep it in one of the two");
}

fn label_keys(holder: Field, findings: &mut Findings) {
    // One use may be the API server's own, so a template is allowed that much.
    for key in holder
        .at("matchLabelKeys")
        .each()
        .filter(|key| uses_in_selector(holder, *key) > 1)
    {
        refuse_selected_key(key, findings);
    }
    for keys in ["matchLabelKeys", "mismatchLabelKeys"]
        .iter()
        .filter_map(|key| holder.get(key))
    {
        keys.each()
            .for_each(|key| Form::Qualified.check(key, "label key", findings));
        if !holder["labelSelector"].exists() {
            findings.error(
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
        findings.error(
            Code::Conflict,
            key,
            format!("{} is in `mismatchLabelKeys` too", quote(key.str())),
            "keep it in one list",
        );
    }
}

fn toleration(toleration: Field, findings: &mut Findings) {
    Form::Qualified.check_if_set(toleration.at("key"), "taint key", findings);
    Form::LabelValue.check(toleration.at("value"), "taint value", findings);
    choice(toleration.at("operator"), &["Equal", "Exists"], findings);
    choice(
        toleration.at("effect"),
        &["NoSchedule", "PreferNoSchedule", "NoExecute"],
        findings,
    );
    let matches_any_value = toleration["operator"].str() == "Exists";
    if matches_any_value && !toleration["value"].is_empty() {
        findings.error(
            Code::Conflict,
            toleration.at("value"),
            "the operator `Exists` takes no value",
            "remove the value, or use `Equal`",
        );
    }
    if !matches_any_value && toleration["key"].is_empty() {
        findings.error(
            Code::MissingField,
            toleration.at("key"),
            "this toleration has no key",
            "add one, or use `operator: Exists` to tolerate every taint",
        );
    }
    if toleration["tolerationSeconds"].exists() && toleration["effect"].str() != "NoExecute" {
        let message = "`tolerationSeconds` applies only to `effect: NoExecute`";
        findings.error(
            Code::Conflict,
            toleration.at("tolerationSeconds"),
            message,
            "set that effect, or remove the seconds",
        );
    }
}

fn spreading(constraints: Field, findings: &mut Findings) {
    let mut seen = rustc_hash::FxHashSet::default();
    for constraint in constraints.each() {
        let (key, otherwise) = (
            constraint.at("topologyKey"),
            constraint.at("whenUnsatisfiable"),
        );
        required(key, findings);
        choice(otherwise, &["DoNotSchedule", "ScheduleAnyway"], findings);
        at_least(constraint.at("maxSkew"), 1, findings);
        at_least(constraint.at("minDomains"), 1, findings);
        choice(
            constraint.at("nodeAffinityPolicy"),
            &["Honor", "Ignore"],
            findings,
        );
        choice(
            constraint.at("nodeTaintsPolicy"),
            &["Honor", "Ignore"],
            findings,
        );
        selector(constraint.at("labelSelector"), findings);
        label_keys(constraint, findings);
        if constraint["minDomains"].exists() && otherwise.str() != "DoNotSchedule" {
            let message = "`minDomains` applies only to `whenUnsatisfiable: DoNotSchedule`";
            findings.error(
                Code::Conflict,
                constraint.at("minDomains"),
                message,
                "set that, or remove `minDomains`",
            );
        }
        if !seen.insert((key.str(), otherwise.str())) {
            findings.error(
                Code::Duplicate,
                key,
                "an earlier constraint has the same `topologyKey` and `whenUnsatisfiable`",
                "merge the two",
            );
        }
    }
}
