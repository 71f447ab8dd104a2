//! The policies and issuers that a cluster may have, and that its plan lacks. One of them might make a warning wrong.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::clusters::Clusters;
use super::pair::{Pair, State};
use crate::input::{is_serving_object, path};
use crate::kube::Manifest;
use crate::lint::{OutsidePlan, is_infrastructure, is_issuer, is_traffic_policy};
use crate::workspace::inputs::Remote;
use crate::workspace::stages::{are_different, stages_in};
use crate::workspace::unit::Unit;

/// The units that may hold policies or issuers.
pub(crate) struct PolicyHolders<'a> {
    /// Each with its position, and the namespaces that it names.
    holders: Vec<(usize, &'a Pair, BTreeSet<String>)>,
    clusters: Clusters<'a>,
    /// Whether the user has named paths, so that the rest of the repository has no units.
    is_partial: bool,
}

impl<'a> PolicyHolders<'a> {
    pub(crate) fn new(pairs: &'a [Pair], is_partial: bool) -> Self {
        let mut holders = Vec::new();
        for (position, pair) in pairs.iter().enumerate() {
            if let Some(unit) = &pair.head
                && (unit.hints.defines_traffic_policy || unit.hints.defines_issuer)
            {
                let any = || BTreeSet::from([OutsidePlan::ANY.to_owned()]);
                holders.push((position, pair, unit.namespaces().unwrap_or_else(any)));
            }
        }
        Self {
            holders,
            clusters: Clusters::new(pairs),
            is_partial,
        }
    }

    /// `own` are the environment's pairs, `shared` those that it takes objects from, and `manifests` all that it has.
    pub(crate) fn outside_plan_of(
        &self,
        environment: &Option<String>,
        own: &[&Pair],
        shared: &BTreeSet<usize>,
        manifests: &[Manifest],
    ) -> OutsidePlan {
        let mut outside_plan = OutsidePlan::default();
        let services = || manifests.iter().filter(|it| is_serving_object(it));
        let policies = manifests.iter().filter(|it| is_traffic_policy(it));
        let mut governed = FxHashSet::from_iter(policies.map(|it| it.namespace.as_str()));
        let has_issuers = manifests.iter().any(is_issuer);
        if !governed.is_empty() {
            governed.extend(services().map(|it| it.namespace.as_str()));
        } else if !has_issuers {
            return outside_plan;
        }
        for pair in own.iter().filter(|it| it.is_partial()) {
            // Knative's own releases have no policies or issuers.
            let remotes = &pair.unit().inputs.remotes;
            if !remotes.iter().all(Remote::has_knative_address) {
                for policy in pair.objects().filter(|it| is_traffic_policy(it)) {
                    outside_plan.policies.insert(policy.namespace.to_string());
                }
            }
        }
        let is_declared = own.iter().any(|it| it.is_declared());
        let names = FxHashSet::from_iter(services().map(Manifest::name));
        let own_files: BTreeSet<&str> =
            own.iter().flat_map(|it| it.unit().inputs.paths()).collect();
        if let Some(first) = own.first().filter(|_| self.is_partial) {
            for other in outside_paths(first.unit(), &own_files, manifests) {
                let namespace = other.namespace.as_str();
                if is_issuer(&other) {
                    outside_plan.issuers = true;
                } else if namespace.is_empty() || is_infrastructure(namespace) {
                    outside_plan.policies.insert(OutsidePlan::ANY.to_owned());
                } else {
                    outside_plan.policies.insert(namespace.to_owned());
                }
            }
        }
        for (position, pair, namespaces) in &self.holders {
            let unit = pair.unit();
            let is_governed =
                |it: &String| it == OutsidePlan::ANY || governed.contains(it.as_str());
            let may_govern =
                unit.hints.defines_traffic_policy && namespaces.iter().any(is_governed);
            let may_issue = unit.hints.defines_issuer && has_issuers;
            let is_own = |it: &Manifest| is_serving_object(it) && names.contains(it.name());
            let has_own =
                |file| own_files.contains(file) || unit.files.manifests(file).iter().any(is_own);
            // A unit with other Services may be for the same cluster, and one with the same Services is not.
            let is_for_another_cluster = || match pair.may_hold_services() {
                true => {
                    self.clusters.is_of_another_stage(unit, environment)
                        || unit.files_with(|it| it.defines_serving_object).any(has_own)
                }
                false => self.clusters.is_for_other_cluster(unit, environment),
            };
            // Argo CD and Flux say which cluster each of their units is for.
            let are_declared = is_declared && unit.is_declared();
            let is_missed = || match pair.environment == *environment {
                true => matches!(pair.state, State::Failed(_)),
                false => !(shared.contains(position) || are_declared || is_for_another_cluster()),
            };
            if (may_govern || may_issue) && is_missed() {
                outside_plan.issuers |= may_issue;
                if may_govern {
                    outside_plan.policies.extend(namespaces.iter().cloned());
                }
            }
        }
        outside_plan
    }
}

/// The policies and issuers in the repository's other files, under names that `manifests` lack. A file that is named
/// for another stage than `unit` does not count.
fn outside_paths(unit: &Unit, own_files: &BTreeSet<&str>, manifests: &[Manifest]) -> Vec<Manifest> {
    let files = &unit.files;
    let mut found = Vec::new();
    if files.tree.checkout.git().is_none() {
        return found;
    }
    let matters = |it: &&Manifest| is_traffic_policy(it) || is_issuer(it);
    let known = FxHashSet::from_iter(manifests.iter().filter(matters).map(Manifest::name));
    let stages = stages_in(&unit.path);
    for file in files.under("") {
        if path::is_manifest(&file)
            && !own_files.contains(&*file)
            && !are_different(&stages, &stages_in(&file))
            && (files.hints(&file).defines_traffic_policy || files.hints(&file).defines_issuer)
        {
            let all = files.manifests(&file);
            let others = all.iter().filter(|it| !known.contains(it.name()));
            found.extend(others.filter(matters).cloned());
        }
    }
    found
}
