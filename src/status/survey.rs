//! The verdicts on all that a dump holds, and the one answer that they add up to.

use std::collections::{BTreeMap, BTreeSet};

use super::dump::Dump;
use super::id::{DumpKind, Id, is_plain};
use super::verdict::{State, Verdict};
use super::{function, managed_resource, serving, workload};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::Kind;
use crate::settings::Release;
use crate::value::Text;

/// Fission's least `SpecializationTimeout`.
const LEAST_PATIENCE: i64 = 120;
/// Beyond this many namespaces with gaps, one command for all of them is more use.
const MOST_NAMESPACES: usize = 3;

/// What the user says about a dump.
#[derive(Clone, Copy, Default)]
pub(crate) struct Criteria<'a> {
    /// That of the ManagedResources to check.
    pub class: &'a str,
    /// By default the one that the dump shows.
    pub release: Option<&'static Release>,
}

pub(crate) struct Survey {
    pub verdicts: BTreeMap<Id, Verdict>,
    /// Some of the input could not be judged.
    pub is_partial: bool,
}

impl Survey {
    pub fn of(dump: &Dump, criteria: Criteria) -> Self {
        let mut verdicts = serving::judge_all(dump, criteria.release);
        // What each workload is shown under.
        let mut parents: BTreeMap<Id, Id> = BTreeMap::new();
        for (id, managed) in dump.managed_resources.iter() {
            let verdict = managed_resource::judge(dump, id, managed, criteria.class);
            if verdict.state != State::Skipped {
                for workload in managed_resource::workloads(managed) {
                    parents.insert(workload, id.clone());
                }
            }
            verdicts.insert(id.clone(), verdict);
        }
        for (verdict, deployment) in function::judge_all(dump) {
            if let Some(deployment) = deployment {
                parents.insert(deployment.clone(), verdict.id.clone());
            }
            verdicts.insert(verdict.id.clone(), verdict);
        }
        for (id, object) in dump.workloads.iter() {
            let mut verdict = workload::judge(dump, id, object);
            verdict.parent = parents.remove(id);
            if let Some(revision) = revision_of(dump, id).and_then(|it| verdicts.get(&it)) {
                verdict.parent = Some(revision.id.clone());
                // Until the Revision is ready, it says all that its Deployment could, and more.
                verdict.counts = revision.counts && revision.state == State::Landed;
            }
            verdicts.insert(id.clone(), verdict);
        }
        Self {
            verdicts,
            is_partial: false,
        }
    }

    /// A dump with nothing to judge has not shown that anything has landed.
    pub fn state(&self) -> State {
        match self.open().map(|verdict| verdict.state).min() {
            Some(worst) => worst,
            None if self.verdicts.is_empty() || self.is_partial => State::Pending,
            None => State::Landed,
        }
    }

    /// Where the trouble starts: failures first.
    pub fn causes(&self) -> Vec<&Verdict> {
        let mut causes: Vec<_> = self.open().filter(|verdict| verdict.is_cause).collect();
        causes.sort_by_key(|verdict| verdict.state);
        causes
    }

    /// The longest time that an object allows itself, in seconds.
    pub fn patience(&self) -> i64 {
        self.verdicts
            .values()
            .filter(|verdict| verdict.counts && verdict.state != State::Skipped)
            .map(|verdict| verdict.patience)
            .fold(LEAST_PATIENCE, i64::max)
    }

    /// What the dump lacks, with the command that gets it.
    pub fn gaps(&self) -> Vec<Diagnostic> {
        if self.verdicts.is_empty() {
            let message =
                "the dump has no Knative object, workload, ManagedResource or Function to judge";
            let help =
                "check the namespace and the kinds; `knplan status --help` has the kubectl command";
            return vec![Diagnostic::warning(Code::IncompleteDump, message).help(help)];
        }
        let mut by_namespace: BTreeMap<&Text, BTreeSet<DumpKind>> = BTreeMap::new();
        for verdict in self.verdicts.values().filter(|verdict| verdict.counts) {
            for (kind, namespace) in &verdict.lacks {
                by_namespace.entry(namespace).or_default().insert(*kind);
            }
        }
        if by_namespace.len() > MOST_NAMESPACES {
            let place = format!("{} namespaces", by_namespace.len());
            let kinds = by_namespace.into_values().flatten().collect();
            return vec![gap(&kinds, &place, "-A")];
        }
        let mut gaps = Vec::new();
        for (namespace, kinds) in by_namespace {
            let scope = if !namespace.is_empty() && is_plain(namespace) {
                format!("-n {namespace}")
            } else {
                "-A".into()
            };
            gaps.push(gap(&kinds, &quote(namespace), &scope));
        }
        gaps
    }

    fn open(&self) -> impl Iterator<Item = &Verdict> {
        self.verdicts.values().filter(|verdict| verdict.is_open())
    }
}

/// The Revision that controls a workload.
fn revision_of(dump: &Dump, workload: &Id) -> Option<Id> {
    let owner = dump.controller_of(&workload.key()?)?;
    (owner.kind == Kind::Revision).then(|| owner.into())
}

fn gap(kinds: &BTreeSet<DumpKind>, place: &str, scope: &str) -> Diagnostic {
    let names: Vec<&str> = kinds.iter().map(|kind| kind.name()).collect();
    let for_kubectl: Vec<String> = kinds.iter().map(|kind| kind.kubectl_name()).collect();
    let message = format!(
        "the dump lacks objects in {place} that a verdict needs: {}",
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
    fn patience_is_the_longest_that_an_object_asks_for_and_at_least_two_minutes() {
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
                Survey::of(&dump, Criteria::default()).patience(),
                want,
                "{objects:?}"
            );
        }
    }
}
