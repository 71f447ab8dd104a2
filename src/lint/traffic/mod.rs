//! Shared by the lints for NetworkPolicies and Istio's policies: the pods, the policies that select them, and one
//! warning for all the Services that a policy blocks in the same way.

mod pods;

pub(super) use pods::{Labels, Pods, RequestPath, RoutedRevision};

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::related::{OutsidePlan, Planned};
use crate::diagnostic::{Code, Diagnostic, Severity, all_of, quote, some_of};
use crate::kube::label_selector::{Label, LabelSelector};
use crate::kube::{Key, Manifest};
use crate::value::{Text, Value};

/// A placeholder for the Services in a message, until all are known. `quote` escapes it in users' text.
const SERVICES: &str = "\0";
const MAX_NAMES: usize = 3;

/// Whether an object decides which connections or requests a pod gets. knplan evaluates only Kubernetes' and Istio's.
pub(crate) fn is_traffic_policy(manifest: &Manifest) -> bool {
    let kind = manifest.body["kind"].str();
    kind.ends_with("NetworkPolicy")
        || (manifest.group() == "security.istio.io"
            && matches!(kind, "AuthorizationPolicy" | "PeerAuthentication"))
}

/// Whether a namespace's name suggests that Knative or an ingress runs in it.
pub(crate) fn is_infrastructure(namespace: &str) -> bool {
    let words = [
        "knative", "istio", "kourier", "contour", "envoy", "gateway", "ingress", "edge",
    ];
    namespace.split('-').any(|word| words.contains(&word))
}

pub(super) struct Policy<'a> {
    pub manifest: &'a Manifest,
    pub selector: LabelSelector,
}

/// The policies of one kind, by namespace, and then by one label and value that the selector requires (empty strings if
/// there is none). The index avoids comparing each pod with the policy of every other Service.
#[derive(Default)]
pub(super) struct Policies<'a>(FxHashMap<&'a str, BTreeMap<Text, BTreeMap<Text, Vec<Policy<'a>>>>>);

impl<'a> Policies<'a> {
    /// `selector` is the field of the spec that selects pods.
    pub(crate) fn of(manifests: impl Iterator<Item = &'a Manifest>, selector: &str) -> Self {
        // Of two policies with the same name, the later overwrites the earlier.
        let applied: BTreeMap<_, _> = manifests.map(|it| (it.identity(), it)).collect();
        let mut policies = Self::default();
        for manifest in applied.into_values() {
            let Some(selector) = valid_selector(&manifest.body["spec"][selector]) else {
                continue;
            };
            let mut requirements = selector.0.iter();
            let exact = requirements.rfind(|it| it.operator == "In" && it.values.len() == 1);
            let (key, value) = exact
                .map(|it| (it.key.clone(), it.values[0].clone()))
                .unwrap_or_default();
            let by_key = policies.0.entry(&manifest.namespace).or_default();
            let alike = by_key.entry(key).or_default().entry(value).or_default();
            alike.push(Policy { manifest, selector });
        }
        policies
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The policies of a namespace that may select pods with these labels, each with whether it certainly does.
    pub(crate) fn selecting(&self, namespace: &str, labels: &Labels) -> Vec<(&Policy<'a>, bool)> {
        let mut candidates = Vec::new();
        for (key, by_value) in self.0.get(namespace).into_iter().flatten() {
            match labels.get(key) {
                Label::Is(value) => candidates.extend(by_value.get(&value)),
                Label::Absent if !key.is_empty() => {}
                _ => candidates.extend(by_value.values()),
            }
        }
        let evaluated = candidates
            .into_iter()
            .flatten()
            .map(|it| (it, labels.meet(&it.selector)));
        let possible = evaluated.filter(|(_, selects)| *selects != Some(false));
        possible
            .map(|(it, selects)| (it, selects.is_some()))
            .collect()
    }
}

/// None if the API server refuses it.
pub(super) fn valid_selector(written: &Value) -> Option<LabelSelector> {
    LabelSelector::decode(written).filter(|it| it.why_invalid().is_none())
}

/// Warnings that differ only in their Service are one warning.
#[derive(Default)]
pub(super) struct Findings<'a>(BTreeMap<Wording, (&'a Manifest, BTreeSet<String>)>);

/// The key that warnings are grouped by: ([policy's namespace, Services' namespace], message, remedy).
type Wording = ([Text; 2], String, String);

impl<'a> Findings<'a> {
    /// The warning points at the first of `policies`. In the message, `rest` follows their names.
    pub(crate) fn add(
        &mut self,
        policies: &[&'a Manifest],
        rest: &str,
        help: String,
        service: Option<&Key>,
    ) {
        let Some(first) = policies.first() else {
            return;
        };
        let subject = match policies {
            [only] => only.title(),
            all => {
                let kinds = first.body["kind"].str().replace("Policy", "Policies");
                format!(
                    "the {kinds} {}",
                    list(all.iter().map(|it| quote(it.name())))
                )
            }
        };
        let namespaces = [
            &first.namespace,
            service.map_or(&first.namespace, |it| &it.namespace),
        ];
        let wording = (
            namespaces.map(Text::clone),
            format!("under {subject}, {rest}"),
            help,
        );
        let (_, services) = self.0.entry(wording).or_insert((first, BTreeSet::new()));
        services.extend(service.map(|it| quote(&it.name)));
    }

    pub(crate) fn diagnostics(self, code: Code, planned: &Planned) -> Vec<Diagnostic> {
        // A policy that names no namespace may be applied to any.
        let without_namespace = planned
            .objects()
            .filter(|it| is_traffic_policy(it) && !it.has_certain_namespace());
        let without_namespace: BTreeSet<&Text> =
            without_namespace.map(|it| &it.namespace).collect();
        let may_have_more = |namespace: &Text| {
            let outside_plan = &planned.outside_plan.policies;
            outside_plan.contains(namespace.as_str())
                || outside_plan.contains(OutsidePlan::ANY)
                || without_namespace.iter().any(|it| *it != namespace)
        };
        let mut diagnostics = Vec::new();
        for ((namespaces, message, mut help), (policy, services)) in self.0 {
            let mut services = list(services.into_iter());
            if namespaces[0] != namespaces[1] {
                services += &format!(" in {}", quote(&namespaces[1]));
            }
            let mut severity = Severity::Warning;
            if namespaces.iter().any(may_have_more) {
                severity = Severity::Note;
                help += ". This is only a note, since the repository may have more policies for the namespace";
            }
            let diagnostic = Diagnostic::new(severity, code, message.replace(SERVICES, &services));
            diagnostics.push(policy.locate(diagnostic.help(help)));
        }
        diagnostics
    }
}

fn list(names: impl Iterator<Item = String>) -> String {
    match Vec::from_iter(names) {
        many if many.len() > MAX_NAMES => some_of(&many, MAX_NAMES),
        few => all_of(&few),
    }
}
