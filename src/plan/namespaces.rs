//! Diagnostics for namespace policies: LimitRanges, ResourceQuotas and Pod Security.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::admission::namespace::Violation;
use crate::cluster::Cluster;
use crate::controllers::{Effect, Finding, Namespaces, ReconcileDiagnostic};
use crate::diagnostic::{Code, Diagnostic, all_of, number_to_list, quote};
use crate::kube::{Key, Kind, Manifest, Object};
use crate::settings::Settings;
use crate::value::Text;

/// How many Knative objects a warning names, and how many reasons it gives.
const MAX_NAMES: usize = 20;
const MAX_REASONS: usize = 5;

/// What the diagnostics are made from, once the controllers have run.
pub(super) struct PolicyReport<'a> {
    pub namespaces: &'a Namespaces,
    pub cluster: &'a Cluster,
    pub settings: &'a Settings,
    pub manifests: &'a [Manifest],
    pub parents: &'a BTreeMap<Key, Manifest>,
}

/// The manifest of each policy. If two have the same key, the later one wins.
type PolicyManifests<'a> = BTreeMap<Key, &'a Manifest>;

impl PolicyReport<'_> {
    /// Findings about one Deployment go to `reconcile_diagnostics`, which are later traced to a line of the manifest.
    pub(crate) fn report(
        &self,
        reconcile_diagnostics: &mut Vec<(Key, ReconcileDiagnostic)>,
        diagnostics: &mut Vec<Diagnostic>,
    ) {
        if self.namespaces.is_empty() {
            return;
        }
        let written = LazyCell::new(|| self.policy_manifests());
        let dependents = self.dependents_by_setting();
        for (deployment, findings) in self.namespaces.findings() {
            for finding in findings {
                let reported = ReconcileDiagnostic {
                    kind: Kind::Deployment,
                    diagnostic: new_pod_diagnostic(finding, &dependents, &written),
                };
                reconcile_diagnostics.push((deployment.clone(), reported));
            }
        }
        for ((policy, effect), violations) in self.scale_up_violations() {
            let warning = self.scale_up_warning(&policy, effect, &violations);
            diagnostics.push(self.place(warning, &policy, &violations, &written));
        }

        let namespaces: BTreeSet<&Text> = self.parents.keys().map(|key| &key.namespace).collect();
        for namespace in namespaces {
            for (key, error) in self.namespaces.invalid_policies(namespace) {
                let warning = about(key, ignored_policy(key, error));
                diagnostics.push(match written.get(key) {
                    Some(manifest) => manifest.locate(warning),
                    None => warning,
                });
            }
        }
    }

    fn policy_manifests(&self) -> PolicyManifests<'_> {
        let mut policies = BTreeMap::new();
        for manifest in self.manifests {
            if let Some(key) = manifest.key().filter(|key| key.kind.is_policy()) {
                policies.insert(key, manifest);
            }
        }
        policies
    }

    /// Some pods are admitted only if the cluster overrides a Knative default. Maps each such setting to the names of
    /// the objects that need it, if there are several.
    fn dependents_by_setting(&self) -> BTreeMap<&str, String> {
        let mut by_setting: BTreeMap<&str, BTreeSet<&Key>> = BTreeMap::new();
        for (parent, finding) in self.findings_by_parent() {
            if finding.effect == Effect::AssumedFixed
                && let Some(setting) = &finding.violation.setting
            {
                by_setting.entry(setting).or_default().insert(parent);
            }
        }
        let mut dependents = BTreeMap::new();
        for (setting, parents) in by_setting {
            if parents.len() > 1 {
                dependents.insert(setting, named(parents.into_iter()));
            }
        }
        dependents
    }

    fn findings_by_parent(&self) -> Vec<(&Key, &Finding)> {
        let mut found = Vec::new();
        for (deployment, findings) in self.namespaces.findings() {
            if let Some(deployment) = self.cluster.get(deployment) {
                let parent = &self.cluster.root_of(deployment).key;
                found.extend(findings.iter().map(|finding| (parent, finding)));
            }
        }
        found
    }

    /// For each policy, the Knative objects whose next pod would violate it, with the violations.
    fn scale_up_violations(&self) -> BTreeMap<(Key, Effect), Vec<(&Key, Violation)>> {
        let has_manifest = |deployment: &Object| {
            let mut lineage = self.cluster.lineage(deployment);
            lineage.any(|owner| self.parents.contains_key(&owner.key))
        };
        let over_quota = self.over_quota();
        let mut by_policy: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let found = self
            .namespaces
            .next_pods(self.cluster, self.settings, has_manifest);
        for (deployment, Finding { effect, violation }) in found {
            if let Some(deployment) = self.cluster.get(&deployment) {
                let parent = &self.cluster.root_of(deployment).key;
                if violation.exceeds_quota && over_quota.contains(&(parent, &violation.policy)) {
                    continue;
                }
                let violations = by_policy
                    .entry((violation.policy.clone(), effect))
                    .or_default();
                violations.push((parent, violation));
            }
        }
        by_policy
    }

    /// The Knative objects whose new pods exceed a quota, each with that quota. They need no second warning about
    /// scaling up.
    fn over_quota(&self) -> BTreeSet<(&Key, &Key)> {
        let mut over_quota = BTreeSet::new();
        for (parent, Finding { violation, .. }) in self.findings_by_parent() {
            if violation.exceeds_quota {
                over_quota.insert((parent, &violation.policy));
            }
        }
        over_quota
    }

    /// One warning for a policy, however many objects violate it.
    fn scale_up_warning(
        &self,
        policy: &Key,
        effect: Effect,
        violations: &[(&Key, Violation)],
    ) -> Diagnostic {
        let parents = named(violations.iter().map(|(parent, _)| *parent));
        let mut reasons: Vec<(&Violation, Vec<&Key>)> = Vec::new();
        for (parent, violation) in violations {
            match reasons
                .iter_mut()
                .find(|(it, _)| it.problem == violation.problem)
            {
                Some((_, parents)) => parents.push(parent),
                None => reasons.push((violation, vec![parent])),
            }
        }
        let (code, mut message, mut help) = match effect {
            Effect::Warned => (
                Code::PodSecurity,
                format!("the {policy} would warn about each new pod of {parents}"),
                String::from(
                    "the pods still start, but will be refused if the namespace enforces that level",
                ),
            ),
            _ => (
                Code::CannotScale,
                format!("under the {policy}, {parents} could not start another pod"),
                String::from("running pods are not affected, but no pod can be added or replaced"),
            ),
        };
        if let [(only, _)] = reasons.as_slice() {
            // Every `problem` names its policy object, except for Pod Security.
            if policy.kind != Kind::Namespace {
                message = format!("{parents} could not start another pod");
            }
            message += &format!(": {}", only.problem);
            help = format!("{}\n{help}", only.remedy);
        } else {
            let most = number_to_list(reasons.len(), MAX_REASONS);
            for (violation, affected) in reasons.iter().take(most) {
                let affected = named(affected.iter().copied());
                help += "\n";
                if affected != parents {
                    help += &format!("in {affected}, ");
                }
                help += &format!("{}; {}", violation.problem, violation.remedy);
            }
            if reasons.len() > most {
                help += &format!("\nand {} more reasons", reasons.len() - most);
            }
        }
        let mut settings = BTreeSet::new();
        for (_, violation) in violations {
            settings.extend(violation.setting.as_deref().map(quote));
        }
        if !settings.is_empty() && self.settings.features.assume_open {
            help += &format!(
                "\nthis assumes default settings, and your cluster may set {}. Pass its settings with --config to be sure",
                all_of(&Vec::from_iter(settings))
            );
        }
        Diagnostic::warning(code, message).help(help)
    }

    /// Places the warning at the policy's manifest, or else at the first affected object that has a manifest.
    fn place(
        &self,
        mut warning: Diagnostic,
        policy: &Key,
        violations: &[(&Key, Violation)],
        written: &PolicyManifests,
    ) -> Diagnostic {
        if let Some(manifest) = written.get(policy) {
            warning.path = violations.first().map(|(_, it)| it.policy_field.clone());
            return manifest.locate(about(policy, warning));
        }
        let mut parents = violations.iter().map(|(parent, _)| *parent);
        match parents.find_map(|parent| self.parents.get(parent)) {
            Some(manifest) => manifest.locate(warning),
            None => about(policy, warning),
        }
    }
}

/// The message leaves out the Revision's name, so that Services with the same violation have the same message.
fn new_pod_diagnostic(
    finding: &Finding,
    dependents: &BTreeMap<&str, String>,
    written: &PolicyManifests,
) -> Diagnostic {
    let Finding { effect, violation } = finding;
    let problem = &violation.problem;
    let mut help = violation.remedy.clone();
    let mut diagnostic = match effect {
        Effect::Refused => {
            let code = if violation.exceeds_quota {
                Code::OverQuota
            } else {
                Code::PodRefused
            };
            Diagnostic::error(
                code,
                format!("the namespace would refuse the pods: {problem}"),
            )
        }
        Effect::AssumedFixed => {
            let setting = violation.setting.as_deref().unwrap_or_default();
            if let Some(parents) = dependents.get(setting) {
                help += &format!("\nthe pods of {parents} depend on `{setting}`");
            }
            help += "\nknplan assumes that the pods start. Pass your cluster's settings with --config to be sure, or --default-settings if it uses the defaults";
            let message = format!(
                "with default settings, the namespace would refuse the pods: {problem}. Your cluster may set `{setting}`"
            );
            Diagnostic::warning(Code::AssumedGate, message).assuming(setting)
        }
        Effect::NextPodRefused => {
            let message = format!(
                "the Revision has no pod until a request comes, and the namespace would refuse that pod: {problem}"
            );
            Diagnostic::warning(Code::CannotScale, message)
        }
        Effect::RefusedIfServing => {
            let message = format!(
                "the new Revision starts only if the old one is idle. While the old Revision has a pod, {problem}"
            );
            Diagnostic::warning(Code::CannotScale, message)
        }
        Effect::Warned => {
            let message = format!("the namespace would admit the pods with a warning: {problem}");
            Diagnostic::warning(Code::PodSecurity, message)
        }
    };
    if let Some(manifest) = written.get(&violation.policy) {
        let place = manifest.origin.value(&violation.policy_field);
        help += &format!("\nthe {} is at {}", violation.policy, place.file_and_line());
    }
    diagnostic.path = violation.path.clone();
    diagnostic.help(help)
}

fn ignored_policy(key: &Key, error: &Diagnostic) -> Diagnostic {
    let message = format!(
        "the cluster would refuse the {key}, so pods are not checked against this version of it: {}",
        error.message
    );
    let mut warning = Diagnostic::warning(Code::IgnoredRule, message);
    warning.path = error.path.clone();
    warning.help = error.help.clone();
    warning
}

fn about(key: &Key, mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.subject = Some(key.subject());
    diagnostic
}

/// As in "the Services `a` and `b`".
fn named<'a>(parents: impl Iterator<Item = &'a Key>) -> String {
    let mut by_kind: BTreeMap<Kind, BTreeSet<&Text>> = BTreeMap::new();
    for parent in parents {
        by_kind.entry(parent.kind).or_default().insert(&parent.name);
    }
    let mut groups = Vec::new();
    for (kind, names) in by_kind {
        let most = number_to_list(names.len(), MAX_NAMES);
        let shown = names.iter().take(most);
        let mut words: Vec<String> = shown.map(|name| quote(name)).collect();
        if names.len() > most {
            words.push(format!("{} more", names.len() - most));
        }
        let plural = if names.len() > 1 { "s" } else { "" };
        groups.push(format!("the {}{plural} {}", kind.title(), all_of(&words)));
    }
    all_of(&groups)
}
