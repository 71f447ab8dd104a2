//! Finds the unchanged units that a change can affect. Skipping the other builds only saves time, and changes no
//! result.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::builds::Builds;
use super::{Scope, callers, selection};
use crate::input::is_serving_object;
use crate::kube::{Kind, Manifest};
use crate::lint::{
    delivered_namespaces, is_broker_or_channel, is_infrastructure, is_traffic_policy,
};
use crate::settings::may_be_settings;
use crate::workspace::topology::{Pair, Sharing, State, by_environment, is_cluster_object};
use crate::workspace::unit::Unit;

/// The part of one cluster that a change affects.
#[derive(Default)]
pub(crate) struct AffectedPart {
    pub is_everything: bool,
    pub(super) namespaces: BTreeSet<String>,
}

/// Builds the Knative units that the changed objects affect, and then what is needed to plan them: the settings, and
/// everything else in their namespaces. Returns the environments to plan.
pub(super) fn build_affected(
    pairs: &mut [Pair],
    sharing: &Sharing,
    scope: &Scope,
    builds: &Builds,
) -> BTreeSet<Option<String>> {
    let chosen = selection::environments(pairs);
    let members = by_environment(pairs, |pair| chosen.contains(&pair.environment));
    let mut affected = Vec::new();
    for (name, own) in &members {
        let mut part = AffectedPart::new(scope.affects_everything || !scope.has_base);
        for position in own.iter().chain(sharing.candidates(name)) {
            part.add_differences(&pairs[*position]);
        }
        let is_affected = |pair: &Pair| {
            pair.changes().is_some()
                || (pair.may_hold_knative()
                    && part.includes(pair)
                    && (pair.is_chosen || scope.earlier.is_none()))
        };
        affected.extend(own.iter().filter(|it| is_affected(&pairs[**it])));
    }
    builds.run(pairs, affected.iter().copied().collect());

    let mut planned = BTreeSet::new();
    for pair in affected.into_iter().map(|it: usize| &pairs[it]) {
        // A policy applies to the Services in a dump, even if no unit has a Service.
        let mut kinds = pair.objects().filter_map(Manifest::kind);
        if pair.holds_knative() || (scope.has_dump && kinds.any(Kind::is_policy)) {
            planned.insert(pair.environment.clone());
        }
    }

    let mut callers = BTreeMap::new();
    for name in planned.iter().filter(|_| scope.has_base) {
        let found = callers::among(pairs, &members[name], sharing.candidates(name));
        callers.insert(name, found);
    }
    builds.run(pairs, callers.values().flatten().copied().collect());

    // A unit that is built for one namespace may have Services in another.
    loop {
        let mut needed = BTreeSet::new();
        for name in &planned {
            let callers = callers.get(name).map_or(&[][..], Vec::as_slice);
            needed.extend(context(pairs, &members[name], callers));
            needed.extend(sharing.candidates(name));
        }
        if !builds.run(pairs, needed) {
            return planned;
        }
    }
}

/// Those of an environment's `members` that are needed to plan the ones that are built.
fn context(pairs: &[Pair], members: &[usize], callers: &[usize]) -> Vec<usize> {
    let objects = || members.iter().flat_map(|it| pairs[*it].objects());
    // NetworkPolicies are additive, so all the policies of a namespace are needed.
    let services = objects().filter(|it| is_serving_object(it) || is_traffic_policy(it));
    // The workload that reads a caller's ConfigMap may be in another unit.
    let of_callers = callers.iter().flat_map(|it| pairs[*it].objects());
    let all = services.chain(of_callers.filter(|it| it.kind() == Some(Kind::ConfigMap)));
    let mut part = AffectedPart::new(false);
    part.namespaces = all.map(|it| it.namespace.to_string()).collect();
    let has_traffic_policy = objects().any(is_traffic_policy);
    let is_for_all = |unit: &Unit| {
        let namespaces = || unit.namespaces().into_iter().flatten();
        unit.may_hold_settings()
            || unit.hints.defines_cluster_objects
            || ((has_traffic_policy || unit.hints.defines_traffic_policy)
                && namespaces().any(|it| is_infrastructure(&it)))
    };
    let is_needed = |pair: &Pair| {
        matches!(pair.state, State::Unbuilt)
            && (pair.units().any(is_for_all) || part.includes(pair))
    };
    Vec::from_iter(members.iter().copied().filter(|it| is_needed(&pairs[*it])))
}

impl AffectedPart {
    pub(super) fn new(is_everything: bool) -> Self {
        Self {
            is_everything,
            namespaces: BTreeSet::new(),
        }
    }

    pub(crate) fn has(&self, namespace: &str) -> bool {
        self.is_everything || self.namespaces.contains(namespace)
    }

    /// Adds all that a unit holds, or may hold if it is not built.
    pub(super) fn add_unit(&mut self, pair: &Pair) {
        if pair.built().is_some() {
            return pair.objects().for_each(|it| self.add(it));
        }
        let unit = pair.unit();
        match unit.namespaces() {
            Some(namespaces) => self.namespaces.extend(namespaces),
            None => self.is_everything = true,
        }
        self.is_everything |= unit.may_hold_settings() || unit.hints.defines_cluster_objects;
    }

    fn add_differences(&mut self, pair: &Pair) {
        let Some([base, head]) = pair.changes().filter(|_| !self.is_everything) else {
            return;
        };
        for (side, other) in [(base, head), (head, base)] {
            let others = FxHashMap::from_iter(other.objects().map(|it| (it.identity(), &it.body)));
            for manifest in side.objects() {
                let other = others.get(&manifest.identity());
                if other != Some(&&manifest.body) {
                    self.add(manifest);
                }
                // A Trigger may deliver to any namespace.
                self.is_everything |= other.is_none() && is_broker_or_channel(manifest);
            }
        }
    }

    fn add(&mut self, manifest: &Manifest) {
        match manifest.kind() {
            Some(Kind::Namespace) => self.namespaces.extend([manifest.name().to_owned()]),
            // A host may be taken by an object of any namespace.
            Some(kind) if kind == Kind::DomainMapping || !kind.is_namespaced() => {
                self.is_everything = true
            }
            _ => self.namespaces.extend([manifest.namespace.to_string()]),
        }
        let affects_all_traffic = match manifest.kind() {
            Some(Kind::Namespace) => is_infrastructure(manifest.name()),
            _ => is_traffic_policy(manifest) && is_infrastructure(&manifest.namespace),
        };
        self.is_everything |=
            may_be_settings(manifest) || is_cluster_object(manifest) || affects_all_traffic;
        self.namespaces.extend(delivered_namespaces(manifest));
    }

    pub(super) fn includes(&self, pair: &Pair) -> bool {
        let is_in_any = |unit: &Unit| {
            let own = unit.namespaces();
            own.is_none_or(|own| !own.is_disjoint(&self.namespaces))
        };
        self.is_everything || (!self.namespaces.is_empty() && pair.units().any(is_in_any))
    }
}
