//! Applies the Knative objects of a plan, and runs the controllers until nothing changes.

use std::collections::{BTreeMap, BTreeSet};

use super::apply::{Applier, Write};
use crate::cluster::Cluster;
use crate::controllers::{Engine, Namespaces, Settled, World};
use crate::diagnostic::{Code, Diagnostic};
use crate::kube::{Key, Manifest};
use crate::lint;

pub(super) struct Reconciler<'a> {
    pub applier: Applier<'a>,
    pub world: &'a World<'a>,
    pub before: &'a Cluster,
    pub pruned: &'a [Key],
    /// All top-level Knative objects in the cluster, if the settings may have changed. This is how those without a
    /// manifest get reconciled.
    pub live_roots: &'a [Key],
}

type Parents = BTreeMap<Key, Manifest>;

pub(super) struct Reconciled<'s> {
    /// The objects that were applied and passed admission.
    pub accepted: BTreeSet<&'s Key>,
    pub unmodelled: Parents,
    pub settled: Settled,
    pub diagnostics: Vec<Diagnostic>,
}

impl Reconciler<'_> {
    pub(crate) fn run<'s>(&self, parents: &'s Parents, cluster: &mut Cluster) -> Reconciled<'s> {
        let namespaces = |cluster: &Cluster| Namespaces::find(self.before, cluster, self.world);
        let found = namespaces(cluster);
        let start = found.has_quotas().then(|| cluster.clone());
        let reconciled = self.run_in(found, parents, cluster);
        let Some(start) = start.filter(|_| reconciled.is_over_quota()) else {
            return reconciled;
        };
        // A refused object blocks everything after it, so only a run without quotas shows how much quota is needed.
        let unlimited = namespaces(&start).without_quotas();
        let unlimited = self.run_in(unlimited, parents, &mut start.clone());
        let with_known_demand = namespaces(&start).with_demand_of(&unlimited.settled.namespaces);
        *cluster = start;
        self.run_in(with_known_demand, parents, cluster)
    }

    fn run_in<'s>(
        &self,
        namespaces: Namespaces,
        parents: &'s Parents,
        cluster: &mut Cluster,
    ) -> Reconciled<'s> {
        let mut engine = Engine::new(cluster, self.world, namespaces);
        let new_parents = parents.keys().filter(|key| self.before.get(key).is_none());
        engine.reserve(new_parents.count());
        engine.catch_up(parents.keys());

        let mut accepted = BTreeSet::new();
        let mut unmodelled = BTreeMap::new();
        let mut diagnostics = Vec::new();
        for (key, manifest) in parents {
            let live = engine.cluster().get(key);
            let attempt = self.applier.apply(key, manifest, live);
            for mut diagnostic in attempt.diagnostics {
                lint::name_the_cause(manifest, live, &mut diagnostic);
                diagnostics.push(manifest.locate(diagnostic));
            }
            match attempt.write {
                Write::Nothing => continue,
                Write::Unmodelled => {
                    unmodelled.insert(key.clone(), manifest.clone());
                    continue;
                }
                Write::Store(parent) => {
                    if let Some(error) = engine.namespaces().refusal_of(key)
                        && engine.cluster().get(key).is_none()
                    {
                        diagnostics.push(manifest.locate(error));
                        continue;
                    }
                    engine.store(parent);
                }
                Write::Recreate(parent) => {
                    engine.delete(key);
                    engine.store(parent);
                }
            }
            accepted.insert(key);
        }
        for key in self.pruned {
            engine.delete(key);
        }
        for key in parents.keys().chain(self.live_roots) {
            engine.enqueue_with_descendants(key);
        }
        Reconciled {
            accepted,
            unmodelled,
            settled: engine.finish(),
            diagnostics,
        }
    }
}

impl Reconciled<'_> {
    fn is_over_quota(&self) -> bool {
        let of_controllers = self
            .settled
            .reconcile_diagnostics
            .iter()
            .map(|(_, it)| &it.diagnostic);
        let mut all = self.diagnostics.iter().chain(of_controllers);
        self.settled.namespaces.lacks_room_for_pods() || all.any(|it| it.code == Code::OverQuota)
    }
}
