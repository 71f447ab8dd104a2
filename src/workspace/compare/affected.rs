//! Finds the unchanged units that a change can affect. Skipping the other builds only saves time, and changes no
//! result.

use std::collections::{BTreeMap, BTreeSet};

use super::Scope;
use super::builds::Builds;
use super::callers;
use crate::input::is_source;
use crate::kube::{Kind, Manifest};
use crate::lint::{
    delivered_namespaces, is_broker_or_channel, is_infrastructure, is_traffic_policy,
};
use crate::settings::may_be_settings;
use crate::workspace::rendered::Rendered;
use crate::workspace::topology::{Pair, Sharing, State, is_cluster_object};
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
    let chosen = pairs.iter().filter(|pair| pair.is_chosen);
    let mut members: BTreeMap<_, Vec<usize>> = chosen
        .map(|it| (it.environment.clone(), Vec::new()))
        .collect();
    for (position, pair) in pairs.iter().enumerate() {
        if let Some(own) = members.get_mut(&pair.environment) {
            own.push(position);
        }
    }

    let mut affected = Vec::new();
    for (name, own) in &members {
        let mut part = AffectedPart {
            is_everything: scope.affects_everything || !scope.has_base,
            ..AffectedPart::default()
        };
        let all = own
            .iter()
            .chain(sharing.candidates(name))
            .map(|it| &pairs[*it]);
        for sides in all.filter(|it| it.is_changed).filter_map(Pair::built) {
            part.add_differences(sides);
        }
        let is_affected = |pair: &Pair| {
            (pair.is_changed && pair.built().is_some())
                || (pair.may_hold_knative()
                    && part.includes(pair)
                    && (pair.is_chosen || scope.earlier.is_none()))
        };
        affected.extend(own.iter().filter(|it| is_affected(&pairs[**it])));
    }
    builds.run(pairs, &unbuilt(pairs, affected.iter().copied()));

    // A policy applies to the Services in a dump, even if no unit has a Service.
    let has_policy = |pair: &Pair| {
        pair.objects()
            .any(|it| it.kind().is_some_and(Kind::is_policy))
    };
    let with_knative = affected
        .iter()
        .map(|it| &pairs[*it])
        .filter(|it| it.holds_knative() || (scope.has_dump && has_policy(it)));
    let planned: BTreeSet<_> = with_knative.map(|pair| pair.environment.clone()).collect();

    let mut callers = BTreeMap::new();
    for name in planned.iter().filter(|_| scope.has_base) {
        let found = callers::among(pairs, &members[name], sharing.candidates(name));
        callers.insert(name, found);
    }
    builds.run(pairs, &unbuilt(pairs, callers.values().flatten().copied()));

    // A unit that is built for one namespace may have Services in another.
    loop {
        let mut context = Vec::new();
        for name in &planned {
            let objects = || members[name].iter().flat_map(|it| pairs[*it].objects());
            // NetworkPolicies are additive, so all the policies of a namespace are needed.
            let services = objects().filter(|it| is_source(it) || is_traffic_policy(it));
            // The workload that reads a caller's ConfigMap may be in another unit.
            let of_callers = callers.get(name).into_iter().flatten();
            let of_callers = of_callers.flat_map(|it| pairs[*it].objects());
            let services =
                services.chain(of_callers.filter(|it| it.kind() == Some(Kind::ConfigMap)));
            let has_traffic_policy = objects().any(is_traffic_policy);
            let part = AffectedPart {
                is_everything: false,
                namespaces: services.map(|it| it.namespace.to_string()).collect(),
            };
            let is_in_infrastructure = |unit: &Unit| {
                let namespaces = || unit.namespaces().into_iter().flatten();
                (has_traffic_policy || unit.hints.defines_traffic_policy)
                    && namespaces().any(|it| is_infrastructure(&it))
            };
            let is_for_all = |unit: &Unit| {
                unit.may_hold_settings()
                    || unit.hints.defines_cluster_objects
                    || is_in_infrastructure(unit)
            };
            let is_needed =
                |it: &usize| pairs[*it].units().any(is_for_all) || part.includes(&pairs[*it]);
            let rest = unbuilt(pairs, members[name].iter().copied());
            context.extend(rest.into_iter().filter(is_needed));
            context.extend(sharing.candidates(name));
        }
        let context = unbuilt(pairs, context.into_iter());
        if context.is_empty() {
            return planned;
        }
        builds.run(pairs, &context);
    }
}

pub(super) fn unbuilt(pairs: &[Pair], positions: impl Iterator<Item = usize>) -> Vec<usize> {
    let unbuilt = positions.filter(|it| matches!(pairs[*it].state, State::Unbuilt));
    Vec::from_iter(BTreeSet::from_iter(unbuilt))
}

impl AffectedPart {
    pub(super) fn everything() -> Self {
        Self {
            is_everything: true,
            ..Self::default()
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

    fn add_differences(&mut self, [base, head]: &[Rendered; 2]) {
        if self.is_everything {
            return;
        }
        for (side, other) in [(base, head), (head, base)] {
            let others = other.objects();
            let others: BTreeMap<_, _> = others.map(|it| (it.identity(), &it.body)).collect();
            for manifest in &side.input.manifests {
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
        let is_on_every_path = match manifest.kind() {
            Some(Kind::Namespace) => is_infrastructure(manifest.name()),
            _ => is_traffic_policy(manifest) && is_infrastructure(&manifest.namespace),
        };
        self.is_everything |=
            may_be_settings(manifest) || is_cluster_object(manifest) || is_on_every_path;
        self.namespaces.extend(delivered_namespaces(manifest));
    }

    pub(super) fn includes(&self, pair: &Pair) -> bool {
        let is_in_any = |unit: &Unit| {
            unit.namespaces()
                .is_none_or(|own| !own.is_disjoint(&self.namespaces))
        };
        self.is_everything || (!self.namespaces.is_empty() && pair.units().any(is_in_any))
    }
}
