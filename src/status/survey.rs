//! The verdicts on all that a dump holds, and the one answer that they add up to.

use std::collections::{BTreeMap, BTreeSet};

use super::dump::{Dump, Id, Resource};
use super::verdict::{State, Verdict};
use super::{function, managed_resource, serving, workload};
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::value::Text;

/// Fission's least `SpecializationTimeout`.
const LEAST_PATIENCE: i64 = 120;
/// Beyond this many namespaces with gaps, one command for all of them is more use.
const MOST_NAMESPACES: usize = 3;

pub struct Survey {
    pub verdicts: BTreeMap<Id, Verdict>,
    /// Some of the input could not be judged.
    pub is_partial: bool,
}

impl Survey {
    /// `class` is that of the ManagedResources to check.
    pub fn of(dump: &Dump, class: &str) -> Self {
        let mut verdicts = serving::judge_all(dump);
        let mut parents: BTreeMap<Id, Id> = BTreeMap::new();
        for (id, managed) in dump.all(Resource::ManagedResource) {
            let verdict = managed_resource::judge(dump, id, managed, class);
            if verdict.state != State::Skipped {
                parents.extend(
                    managed_resource::workloads(managed).map(|workload| (workload, id.clone())),
                );
            }
            verdicts.insert(id.clone(), verdict);
        }
        for (verdict, deployment) in function::judge_all(dump) {
            parents.extend(deployment.map(|deployment| (deployment.clone(), verdict.id.clone())));
            verdicts.insert(verdict.id.clone(), verdict);
        }
        let workloads = [
            Resource::DEPLOYMENT,
            Resource::StatefulSet,
            Resource::DaemonSet,
        ];
        for (id, object) in workloads
            .into_iter()
            .flat_map(|resource| dump.all(resource))
        {
            let mut verdict = workload::judge(dump, id, object);
            verdict.parent = parents.remove(id);
            if let Some(revision) =
                serving::revision_of(dump, id).and_then(|revision| verdicts.get(&revision))
            {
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
        let worst = self
            .verdicts
            .values()
            .filter(|verdict| verdict.is_open())
            .map(|verdict| verdict.state)
            .min();
        worst.unwrap_or(if self.verdicts.is_empty() || self.is_partial {
            State::Pending
        } else {
            State::Landed
        })
    }

    /// Where the trouble starts: failures first.
    pub fn causes(&self) -> Vec<&Verdict> {
        let mut causes: Vec<_> = self
            .verdicts
            .values()
            .filter(|it| it.is_open() && it.is_cause)
            .collect();
        causes.sort_by_key(|verdict| verdict.state);
        causes
    }

    /// The longest time that an object allows itself, in seconds.
    pub fn patience(&self) -> i64 {
        let judged = self
            .verdicts
            .values()
            .filter(|verdict| verdict.counts && verdict.state != State::Skipped);
        judged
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
        let mut by_namespace: BTreeMap<&Text, BTreeSet<Resource>> = BTreeMap::new();
        for (resource, namespace) in self
            .verdicts
            .values()
            .filter(|it| it.counts)
            .flat_map(|it| &it.lacks)
        {
            by_namespace.entry(namespace).or_default().insert(*resource);
        }
        if by_namespace.len() > MOST_NAMESPACES {
            let place = format!("{} namespaces", by_namespace.len());
            return vec![gap(
                &by_namespace.into_values().flatten().collect(),
                &place,
                "-A",
            )];
        }
        let gaps = by_namespace.into_iter().map(|(namespace, resources)| {
            // The command is there to be pasted into a shell.
            let is_plain = !namespace.is_empty()
                && namespace
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || c == '-');
            gap(
                &resources,
                &quote(namespace),
                &if is_plain {
                    format!("-n {namespace}")
                } else {
                    "-A".into()
                },
            )
        });
        gaps.collect()
    }
}

fn gap(resources: &BTreeSet<Resource>, place: &str, scope: &str) -> Diagnostic {
    let kinds: Vec<&str> = resources.iter().map(|resource| resource.name()).collect();
    let names: Vec<String> = resources
        .iter()
        .map(|resource| resource.kubectl_name())
        .collect();
    let message = format!(
        "the dump lacks objects in {place} that a verdict needs: {}",
        kinds.join(", ")
    );
    let help = format!(
        "if the cluster has them, pass this file too: kubectl get {scope} -o yaml {} > more.yaml",
        names.join(",")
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
            assert_eq!(
                Survey::of(&objects.iter().cloned().collect(), "").patience(),
                want,
                "{objects:?}"
            );
        }
    }
}
