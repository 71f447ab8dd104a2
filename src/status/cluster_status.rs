//! The verdicts on all the objects of a dump, and the overall result.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::dump::Dump;
use super::id::{DumpKind, Id, is_shell_safe};
use super::verdict::{State, Verdict};
use super::{function, managed_resource, serving, workload};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::Kind;
use crate::settings::Release;
use crate::value::Text;

/// The shortest default timeout, in seconds. It is Fission's minimum `SpecializationTimeout`.
const MIN_TIMEOUT_SECONDS: i64 = 120;
/// If objects are missing from more namespaces than this, the help suggests one command for all of them.
const MAX_NAMESPACES: usize = 3;

/// The flags that affect the verdicts.
#[derive(Clone, Copy, Default)]
pub(crate) struct StatusOptions<'a> {
    /// The class of the ManagedResources to check.
    pub class: &'a str,
    /// By default the one that the dump shows.
    pub release: Option<&'static Release>,
}

pub(crate) struct ClusterStatus {
    pub verdicts: BTreeMap<Id, Verdict>,
    /// Some of the input could not be evaluated.
    pub is_partial: bool,
}

impl ClusterStatus {
    pub(crate) fn of(dump: &Dump, options: StatusOptions) -> Self {
        let mut verdicts = serving::evaluate_all(dump, options.release);
        // What each workload is shown under.
        let mut parents: FxHashMap<Id, Id> = FxHashMap::default();
        for (id, managed) in dump.managed_resources.iter() {
            let verdict = managed_resource::evaluate(dump, id, managed, options.class);
            if verdict.state != State::Skipped {
                for workload in managed_resource::workloads(managed) {
                    parents.insert(workload, id.clone());
                }
            }
            verdicts.insert(id.clone(), verdict);
        }
        for (verdict, deployment) in function::evaluate_all(dump) {
            if let Some(deployment) = deployment {
                parents.insert(deployment.clone(), verdict.id.clone());
            }
            verdicts.insert(verdict.id.clone(), verdict);
        }
        for (id, object) in dump.workloads.iter() {
            let mut verdict = workload::evaluate(dump, id, object);
            verdict.parent = parents.remove(id);
            if let Some(revision) = revision_of(dump, id).and_then(|it| verdicts.get(&it)) {
                verdict.parent = Some(revision.id.clone());
                // Until the Revision is ready, its own verdict covers any problem of the Deployment.
                verdict.counts = revision.counts && revision.state == State::Landed;
            }
            verdicts.insert(id.clone(), verdict);
        }
        Self {
            verdicts,
            is_partial: false,
        }
    }

    /// A dump with nothing to evaluate is `Pending`, since it is no evidence of success.
    pub(crate) fn state(&self) -> State {
        match self.blocking().map(|verdict| verdict.state).min() {
            Some(worst) => worst,
            None if self.verdicts.is_empty() || self.is_partial => State::Pending,
            None => State::Landed,
        }
    }

    /// The objects that are the root cause of not being ready, failures first.
    pub(crate) fn causes(&self) -> Vec<&Verdict> {
        let mut causes: Vec<_> = self
            .blocking()
            .filter(|verdict| verdict.is_root_cause)
            .collect();
        causes.sort_by_key(|verdict| verdict.state);
        causes
    }

    /// The longest deadline of any object, in seconds.
    pub(crate) fn deadline_seconds(&self) -> i64 {
        self.verdicts
            .values()
            .filter(|verdict| verdict.counts && verdict.state != State::Skipped)
            .map(|verdict| verdict.deadline_seconds)
            .fold(MIN_TIMEOUT_SECONDS, i64::max)
    }

    /// Warnings about the kinds that the dump lacks, each with the command that gets them.
    pub(crate) fn missing_kind_warnings(&self) -> Vec<Diagnostic> {
        if self.verdicts.is_empty() {
            let message =
                "the dump has no Knative object, workload, ManagedResource or Function to check";
            let help =
                "check the namespace and the kinds; `knplan status --help` has the kubectl command";
            return vec![Diagnostic::warning(Code::IncompleteDump, message).help(help)];
        }
        let mut by_namespace: BTreeMap<&Text, BTreeSet<DumpKind>> = BTreeMap::new();
        for verdict in self.verdicts.values().filter(|verdict| verdict.counts) {
            for (kind, namespace) in &verdict.missing_kinds {
                by_namespace.entry(namespace).or_default().insert(*kind);
            }
        }
        if by_namespace.len() > MAX_NAMESPACES {
            let place = format!("{} namespaces", by_namespace.len());
            let kinds = by_namespace.into_values().flatten().collect();
            return vec![missing_kinds_warning(&kinds, &place, "-A")];
        }
        let mut warnings = Vec::new();
        for (namespace, kinds) in by_namespace {
            let scope = if !namespace.is_empty() && is_shell_safe(namespace) {
                format!("-n {namespace}")
            } else {
                "-A".into()
            };
            warnings.push(missing_kinds_warning(&kinds, &quote(namespace), &scope));
        }
        warnings
    }

    fn blocking(&self) -> impl Iterator<Item = &Verdict> {
        self.verdicts
            .values()
            .filter(|verdict| verdict.is_blocking())
    }
}

/// The Revision that controls a workload.
fn revision_of(dump: &Dump, workload: &Id) -> Option<Id> {
    let owner = dump.controller_of(&workload.key()?)?;
    (owner.kind == Kind::Revision).then(|| owner.into())
}

fn missing_kinds_warning(kinds: &BTreeSet<DumpKind>, place: &str, scope: &str) -> Diagnostic {
    let names: Vec<&str> = kinds.iter().map(|kind| kind.name()).collect();
    let for_kubectl: Vec<String> = kinds.iter().map(|kind| kind.kubectl_name()).collect();
    let message = format!(
        "the dump lacks objects in {place} that readiness depends on: {}",
        names.join(", ")
    );
    let help = format!(
        "if the cluster has them, pass this file too: kubectl get {scope} -o yaml {} > more.yaml",
        for_kubectl.join(",")
    );
    Diagnostic::warning(Code::IncompleteDump, message).help(help)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Map, Value, object};

    #[test]
    fn the_timeout_is_the_longest_deadline_and_at_least_two_minutes() {
        let function = |seconds: i64| {
            let strategy = object! { ExecutorType: "container", SpecializationTimeout: seconds };
            object! { apiVersion: "fission.io/v1", kind: "Function", spec: { InvokeStrategy: { ExecutionStrategy: strategy } } }
        };
        let deployment = object! { apiVersion: "apps/v1", kind: "Deployment", spec: { progressDeadlineSeconds: 600 } };
        let annotated = |kind: &str, key: &str| {
            let annotations = Map::new().with(&format!("serving.knative.dev/{key}"), "15m");
            object! { apiVersion: "serving.knative.dev/v1", kind: kind, metadata: { annotations: annotations } }
        };
        let rows: [(Vec<Value>, i64); 6] = [
            (vec![], 120),
            (vec![function(30)], 120),
            (vec![function(300)], 300),
            (vec![function(300), deployment], 600),
            (vec![annotated("Revision", "progress-deadline")], 900),
            (vec![annotated("Route", "rollout-duration")], 900),
        ];
        for (objects, want) in rows {
            let dump = Dump::new(objects.clone()).unwrap();
            assert_eq!(
                ClusterStatus::of(&dump, StatusOptions::default()).deadline_seconds(),
                want,
                "{objects:?}"
            );
        }
    }
}
