//! Which pods a ResourceQuota is for. Mirrors `podMatchesScopeFunc`.

use k8s_openapi::api::core::v1::{PodAffinityTerm, WeightedPodAffinityTerm};

use crate::admission::namespace::pod::Pod;
use crate::api::keys::queue_proxy::List;
use crate::diagnostic::{Code, Diagnostics, quote};
use crate::kube::validation::rules::{choice, items, known_fields, map};
use crate::value::{Field, Text};

const NAMES: [&str; 7] = [
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
];
const OPERATORS: [&str; 4] = ["In", "NotIn", "Exists", "DoesNotExist"];

#[derive(Clone, PartialEq)]
pub(super) enum Scope {
    /// Whether the pod has to have a deadline, or has to lack one.
    Terminating(bool),
    BestEffort(bool),
    /// The pod has one of the classes, or any class if none is named. `is_negated` turns that around.
    PriorityClass {
        classes: Vec<Text>,
        is_negated: bool,
    },
    CrossNamespaceAffinity,
    /// A scope that matches only PersistentVolumeClaims.
    NoPods,
}

/// Those of `scopes` and of `scopeSelector`. A pod has to be in all of them.
pub(super) fn read(spec: Field, diagnostics: &mut Diagnostics) -> Vec<Scope> {
    let mut scopes = Vec::new();
    for name in items(spec.at("scopes"), diagnostics) {
        choice(name, &NAMES, diagnostics);
        scopes.push(Scope::new(name.str(), Vec::new(), false));
    }
    check_opposites(&scopes, spec.at("scopes"), diagnostics);
    let listed = scopes.len();
    let selector = spec.at("scopeSelector");
    map(selector, "give it a list `matchExpressions`", diagnostics);
    known_fields(selector, &["matchExpressions"], diagnostics);
    for expression in items(selector.at("matchExpressions"), diagnostics) {
        let name = expression.at("scopeName");
        let operator = expression.at("operator");
        choice(name, &NAMES, diagnostics);
        let has_classes = matches!(name.str(), "PriorityClass" | "VolumeAttributesClass");
        let operators: &[&str] = if has_classes { &OPERATORS } else { &["Exists"] };
        choice(operator, operators, diagnostics);

        let values = expression["values"].items();
        if values.is_empty() == matches!(operator.str(), "In" | "NotIn") {
            let message = format!(
                "`values` does not match the operator {}",
                quote(operator.str())
            );
            let help = "`In` and `NotIn` need `values`, and the other operators take none";
            diagnostics.error(Code::Conflict, operator, message, help);
        }
        let classes = values.iter().map(|value| value.text()).collect();
        let is_negated = matches!(operator.str(), "NotIn" | "DoesNotExist");
        scopes.push(Scope::new(name.str(), classes, is_negated));
    }
    check_opposites(&scopes[listed..], selector, diagnostics);
    scopes
}

fn check_opposites(scopes: &[Scope], field: Field, diagnostics: &mut Diagnostics) {
    for scope in [Scope::Terminating, Scope::BestEffort] {
        if scopes.contains(&scope(true)) && scopes.contains(&scope(false)) {
            let message = "these scopes include two opposites, so no pod can match them all";
            let help = "keep one of the two; a pod has to be in every scope that is listed";
            diagnostics.error(Code::Conflict, field, message, help);
        }
    }
}

impl Scope {
    fn new(name: &str, classes: Vec<Text>, is_negated: bool) -> Self {
        match name {
            "Terminating" => Self::Terminating(true),
            "NotTerminating" => Self::Terminating(false),
            "BestEffort" => Self::BestEffort(true),
            "NotBestEffort" => Self::BestEffort(false),
            "PriorityClass" => Self::PriorityClass {
                classes,
                is_negated,
            },
            "CrossNamespacePodAffinity" => Self::CrossNamespaceAffinity,
            _ => Self::NoPods,
        }
    }

    pub(crate) fn includes(&self, pod: &Pod) -> bool {
        match self {
            Self::Terminating(wanted) => pod.spec.active_deadline_seconds.is_some() == *wanted,
            Self::BestEffort(wanted) => is_best_effort(pod) == *wanted,
            Self::PriorityClass {
                classes,
                is_negated,
            } => {
                let own = pod.spec.priority_class_name.as_deref().unwrap_or_default();
                let is_named = classes.is_empty() || classes.iter().any(|class| class == own);
                (!own.is_empty() && is_named) != *is_negated
            }
            Self::CrossNamespaceAffinity => has_cross_namespace_affinity(pod),
            Self::NoPods => false,
        }
    }
}

/// A pod with a queue-proxy is BestEffort only if the queue-proxy's cpu request is zero.
fn is_best_effort(pod: &Pod) -> bool {
    for list in [List::Requests, List::Limits] {
        for resource in ["cpu", "memory"] {
            if pod.total(list, resource).is_some_and(|total| total > 0) {
                return false;
            }
        }
    }
    true
}

fn has_cross_namespace_affinity(pod: &Pod) -> bool {
    let Some(affinity) = &pod.spec.affinity else {
        return false;
    };
    let attracts = affinity.pod_affinity.as_ref().is_some_and(|rules| {
        any_crosses(
            &rules.required_during_scheduling_ignored_during_execution,
            &rules.preferred_during_scheduling_ignored_during_execution,
        )
    });
    let repels = affinity.pod_anti_affinity.as_ref().is_some_and(|rules| {
        any_crosses(
            &rules.required_during_scheduling_ignored_during_execution,
            &rules.preferred_during_scheduling_ignored_during_execution,
        )
    });
    attracts || repels
}

fn any_crosses(
    required: &Option<Vec<PodAffinityTerm>>,
    preferred: &Option<Vec<WeightedPodAffinityTerm>>,
) -> bool {
    let preferred = preferred.iter().flatten().map(|it| &it.pod_affinity_term);
    let mut terms = required.iter().flatten().chain(preferred);
    terms.any(|term| {
        let names_some = term.namespaces.as_ref().is_some_and(|it| !it.is_empty());
        names_some || term.namespace_selector.is_some()
    })
}
