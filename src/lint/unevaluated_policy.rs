//! Admission policies, which knplan names and does not evaluate.

use std::collections::BTreeSet;

use super::related::Planned;
use crate::diagnostic::example_files::service;
use crate::diagnostic::{Code, Diagnostic, Example, Explanation, some_of};
use crate::kube::Manifest;

pub(crate) const EXPLANATION: Explanation = Explanation {
    summary: "Your manifests have admission policies that knplan does not evaluate",
    reason: "A ValidatingAdmissionPolicy, a Kyverno policy or a Gatekeeper constraint may reject or change a \
        Service, or the Deployment that Knative creates for it, including the queue-proxy. knplan plans as if there \
        were no such policies, and lists those that may apply.",
    example: Example::check(&[(
        "app.yaml",
        service![
            "---",
            "apiVersion: constraints.gatekeeper.sh/v1beta1",
            "kind: K8sRequiredLabels",
            "metadata:",
            "  name: owners",
        ],
    )]),
    remedy: "Pipe `knplan render` into the policy's own tool: `kyverno apply POLICIES --resource -`, which also takes a \
        ValidatingAdmissionPolicy, or `gator test --filename POLICIES`.",
};

const MAX_NAMES: usize = 5;

/// A policy that mentions none of these words does not apply to Knative objects or their children.
const SUBJECTS: [&str; 7] = [
    "pod",
    "deployment",
    "replicaset",
    "service",
    "knative",
    "horizontal",
    "\"*\"",
];

pub(crate) fn is_admission_policy(manifest: &Manifest) -> bool {
    let kind = manifest.body["kind"].str();
    match manifest.group() {
        "admissionregistration.k8s.io" => kind.ends_with("AdmissionPolicy"),
        "kyverno.io" => matches!(kind, "Policy" | "ClusterPolicy"),
        "policies.kyverno.io" => {
            kind.ends_with("ValidatingPolicy") || kind.ends_with("MutatingPolicy")
        }
        group => matches!(
            group,
            "constraints.gatekeeper.sh" | "mutations.gatekeeper.sh"
        ),
    }
}

pub(super) fn check(planned: &Planned) -> Option<Diagnostic> {
    if planned.parents.is_empty() {
        return None;
    }
    let policies = Vec::from_iter(
        planned
            .objects()
            .filter(|it| is_admission_policy(it) && may_apply(it)),
    );
    let titles = BTreeSet::from_iter(policies.iter().map(|it| it.title()));
    let pipes =
        BTreeSet::from_iter(policies.iter().map(
            |it| match it.group().ends_with("gatekeeper.sh") {
                true => "`knplan render | gator test --filename POLICIES`",
                false => "`knplan render | kyverno apply POLICIES --resource -`",
            },
        ));
    let titles = some_of(&Vec::from_iter(titles), MAX_NAMES);
    let message = format!(
        "knplan does not evaluate admission policies, and these may refuse or change what it plans: {titles}"
    );
    let help = format!("run {}", Vec::from_iter(pipes).join(" and "));
    Some(
        policies
            .first()?
            .locate(Diagnostic::note(Code::UnevaluatedPolicy, message).help(help)),
    )
}

fn may_apply(policy: &Manifest) -> bool {
    let spec = &policy.body["spec"];
    let of_rules = spec["rules"].items().iter().map(|it| &it["match"]);
    let scopes = of_rules.chain([
        &spec["matchConstraints"]["resourceRules"],
        &spec["match"]["kinds"],
        &spec["applyTo"],
    ]);
    let text: String = scopes
        .filter(|it| it.exists())
        .map(|it| it.to_string().to_lowercase())
        .collect();
    text.is_empty() || SUBJECTS.iter().any(|word| text.contains(word))
}
