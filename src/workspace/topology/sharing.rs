//! Settings, a namespace's policies, Brokers and cluster-scoped objects are often kept apart from the Services. They
//! then form another environment, but they still apply to those Services. All are shared by the same rules:
//!
//! - They come from a unit that has no Services, in an environment that has none, or from plain files further up.
//! - They are never shared between clusters that Argo CD, Flux or the folder names tell apart.
//! - An environment's own objects win. Among the others the one in the nearest folder wins, and if two that differ are
//!   equally near, neither applies.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::assumption::Shared;
use super::clusters::Clusters;
use super::pair::Pair;
use crate::diagnostic::Diagnostic;
use crate::input::{ContentHints, is_serving_object, path};
use crate::kube::{Kind, Manifest};
use crate::lint::{
    is_admission_policy, is_broker_or_channel, is_infrastructure, is_issuer, is_subscriber,
    is_traffic_policy,
};
use crate::settings::{is_settings, may_be_settings, settings_among};
use crate::workspace::unit::Unit;

/// For each environment that has Services, the pairs outside it that may hold something for it, by position.
#[derive(Default)]
pub(crate) struct Sharing {
    candidates: BTreeMap<Option<String>, Candidates>,
    shares_settings: bool,
}

#[derive(Default)]
struct Candidates {
    accepted: Vec<usize>,
    /// Those that the folders' names put in another cluster.
    rejected: Vec<(usize, Shared)>,
}

/// What one environment takes from others.
#[derive(Default)]
pub(crate) struct Taken {
    /// At the base and at the head.
    pub manifests: [Vec<Manifest>; 2],
    /// The pairs that they are from.
    pub from: BTreeSet<usize>,
    pub assumptions: Vec<Diagnostic>,
}

/// Objects that are taken together or not at all: the settings, one namespace's policies or Brokers, or one other
/// object.
type Group<'a> = (Shared, &'a str);

impl Sharing {
    /// Without `shares_settings`, the user has given the cluster's own.
    pub(crate) fn of(pairs: &[Pair], shares_settings: bool) -> Self {
        let mut sharing = Self {
            shares_settings,
            ..Self::default()
        };
        let clusters = Clusters::new(pairs);
        let mut namespaces = FxHashMap::default();
        for (position, pair) in pairs.iter().enumerate() {
            let Some(offer) = sharing.shared_kind_of(pair) else {
                continue;
            };
            // A policy for Knative's own pods, or for the ingress's, affects every Service.
            let is_for_all = |names: &BTreeSet<String>| {
                pair.units().any(|it| it.hints.defines_traffic_policy)
                    && names.iter().any(|it| is_infrastructure(it))
            };
            let governed = named_namespaces(pair.units()).filter(|it| !is_for_all(it));
            for (&environment, units) in &clusters.by_environment {
                let own = namespaces.entry(environment);
                let own = own.or_insert_with(|| named_namespaces(units.iter().copied()));
                let is_disjoint =
                    matches!((&governed, own), (Some(one), Some(other)) if one.is_disjoint(other));
                let are_declared = pair.is_declared() && units.iter().any(|it| it.is_declared());
                if !may_be_shared_with(pair, environment, &clusters)
                    || are_declared
                    || (matches!(offer, Shared::Policies | Shared::Events) && is_disjoint)
                {
                    continue;
                }
                let candidates = sharing.candidates.entry(environment.clone()).or_default();
                if clusters.is_for_other_cluster(pair.unit(), environment) {
                    candidates.rejected.push((position, offer));
                } else {
                    candidates.accepted.push(position);
                }
            }
        }
        sharing
    }

    /// The pairs that have to be built before `environment` is planned.
    pub(crate) fn candidates(&self, environment: &Option<String>) -> &[usize] {
        let candidates = self.candidates.get(environment);
        candidates.map_or(&[], |it| &it.accepted)
    }

    /// Reports the changed units that apply to no environment, because folder names put them in another cluster.
    pub(crate) fn unshared_change_notes(&self, pairs: &[Pair]) -> Vec<Diagnostic> {
        let all = self.candidates.values();
        let accepted: FxHashSet<usize> = all.clone().flat_map(|it| it.accepted.clone()).collect();
        let mut rejected: Vec<_> = all.flat_map(|it| it.rejected.clone()).collect();
        rejected.retain(|(it, _)| pairs[*it].is_changed && !accepted.contains(it));
        for_another_cluster(&rejected, pairs)
    }

    /// `own` are the environment's pairs.
    pub(crate) fn take(
        &self,
        environment: &Option<String>,
        own: &[&Pair],
        pairs: &[Pair],
    ) -> Taken {
        let mut taken = Taken::default();
        let Some(candidates) = self.candidates.get(environment) else {
            return taken;
        };
        let objects = || own.iter().flat_map(|pair| pair.objects());
        let services = objects().filter(|it| is_serving_object(it) && it.has_certain_namespace());
        let namespaces: FxHashSet<&str> = services.map(|it| it.namespace.as_str()).collect();
        let has_settings =
            objects().any(|it| is_settings(it) && it.kind() != Some(Kind::Deployment));
        let accepted = || candidates.accepted.iter().map(|it| (*it, &pairs[*it]));
        let all = Vec::from_iter(accepted().flat_map(|(_, it)| it.objects()).chain(objects()));
        let has_traffic_policy = all.iter().any(|it| is_traffic_policy(it));
        let needs_issuers = !self.shares_settings || all.iter().any(|it| names_issuers(it));
        let is_wanted = |(shared, name): Group| match shared {
            Shared::Settings => self.shares_settings && !(has_settings && name.is_empty()),
            Shared::Policies => {
                namespaces.contains(name) || (has_traffic_policy && is_infrastructure(name))
            }
            Shared::Events => namespaces.contains(name),
            Shared::ClusterObjects => true,
        };

        let mut groups: BTreeMap<Group, [Vec<(usize, &Manifest)>; 2]> = BTreeMap::new();
        for side in 0..2 {
            let mut offered = Vec::new();
            for (position, pair) in accepted() {
                if let Some(sides) = pair.built().filter(|_| !pair.may_hold_services()) {
                    offered.extend(sides[side].objects().map(|it| (position, it)));
                }
            }
            // Some objects are settings only beside a KnativeServing.
            let settings = settings_among(offered.iter().map(|(_, it)| *it).chain(objects()));
            let settings: FxHashSet<_> = settings.iter().map(Manifest::identity).collect();
            offered.retain(|(_, it)| !may_be_settings(it) || settings.contains(&it.identity()));
            offered.retain(|(_, it)| needs_issuers || !is_issuer(it));
            for (position, manifest) in offered {
                if let Some(group) = group_of(manifest).filter(|group| is_wanted(*group)) {
                    groups.entry(group).or_default()[side].push((position, manifest));
                }
            }
        }

        let mut applied = BTreeSet::new();
        for ((shared, _), sides) in groups {
            let rank = |position: usize| rank(&pairs[position], own);
            let [Some(base), Some(head)] = sides.each_ref().map(|side| nearest(side, &rank)) else {
                let places = sides.iter().flatten().map(|(it, _)| place_of(&pairs[*it]));
                taken.assumptions.push(shared.ambiguous(&places.collect()));
                continue;
            };
            applied.extend(head.iter().map(|(it, _)| (shared, place_of(&pairs[*it]))));
            for (side, chosen) in [base, head].into_iter().enumerate() {
                for (position, manifest) in chosen {
                    taken.from.insert(position);
                    taken.manifests[side].push(manifest.clone());
                }
            }
        }
        let mut rejected = candidates.rejected.clone();
        rejected.retain(|(_, shared)| {
            applied.iter().all(|(it, _)| it != shared)
                && !(*shared == Shared::Settings && has_settings)
        });
        let notes = &mut taken.assumptions;
        notes.extend(for_another_cluster(&rejected, pairs));
        notes.extend(applied.iter().map(|(it, place)| it.applies(place)));
        taken
    }

    /// What a pair may provide to other environments. Of several kinds, the one with the widest effect.
    fn shared_kind_of(&self, pair: &Pair) -> Option<Shared> {
        if pair.may_hold_services() && !pair.unit().is_named() {
            return None;
        }
        let is_an_offer = |it: &&Manifest| it.kind() != Some(Kind::ServiceAccount);
        let groups = || pair.objects().filter(is_an_offer).filter_map(group_of);
        let has = |wanted: Shared| groups().any(|(shared, _)| shared == wanted);
        let hints = pair.units().map(|it| it.hints).reduce(ContentHints::and)?;
        if self.shares_settings
            && (pair.units().any(Unit::may_hold_settings) || has(Shared::Settings))
        {
            Some(Shared::Settings)
        } else if pair.unit().is_undeclared_chart() {
            // Nothing says that it is installed, or in which namespace.
            None
        } else if hints.defines_cluster_objects || has(Shared::ClusterObjects) {
            Some(Shared::ClusterObjects)
        } else if hints.defines_policies || has(Shared::Policies) {
            Some(Shared::Policies)
        } else {
            hints.has_eventing.then_some(Shared::Events)
        }
    }
}

/// Whether a pair may be shared with the environment `from`. What is kept with one environment's Services applies only
/// to those.
fn may_be_shared_with(pair: &Pair, from: &Option<String>, clusters: &Clusters) -> bool {
    let is_above = match (&pair.environment, from) {
        (None, _) => true,
        (Some(own), Some(inner)) => {
            pair.unit().is_from_layout() && pair.unit().is_plain() && path::is_within(inner, own)
        }
        (Some(_), None) => false,
    };
    pair.environment != *from
        && (is_above || !clusters.by_environment.contains_key(&pair.environment))
}

fn group_of(manifest: &Manifest) -> Option<Group<'_>> {
    let namespace = manifest
        .has_certain_namespace()
        .then_some(&*manifest.namespace);
    let in_namespace = |shared| Some((shared, namespace?));
    match manifest.kind() {
        // Knative's own Deployment gives only the version, so it is shared apart from the ConfigMaps.
        Some(Kind::Deployment) if may_be_settings(manifest) => {
            Some((Shared::Settings, manifest.name()))
        }
        _ if may_be_settings(manifest) => Some((Shared::Settings, "")),
        Some(Kind::Namespace) => Some((Shared::Policies, manifest.name())),
        Some(kind) if kind.is_policy() => in_namespace(Shared::Policies),
        Some(kind) if !kind.is_namespaced() => Some((Shared::ClusterObjects, manifest.name())),
        None if is_cluster_object(manifest) => Some((Shared::ClusterObjects, manifest.name())),
        None if is_traffic_policy(manifest) => in_namespace(Shared::Policies),
        None if is_broker_or_channel(manifest) || is_subscriber(manifest) => {
            in_namespace(Shared::Events)
        }
        _ => None,
    }
}

fn names_issuers(manifest: &Manifest) -> bool {
    let mut sections = manifest.body["spec"]["config"].map().keys();
    manifest.name() == "config-certmanager" || sections.any(|it| it.ends_with("certmanager"))
}

/// Whether an object of a kind that `Kind` lacks affects the whole cluster. An Issuer does, since the settings may name
/// one of any namespace.
pub(crate) fn is_cluster_object(manifest: &Manifest) -> bool {
    let kind = manifest.kind_name();
    let is_for_one_namespace = matches!(kind, "NetworkPolicy" | "CiliumNetworkPolicy");
    kind == "PersistentVolume"
        || (kind.ends_with("NetworkPolicy") && !is_for_one_namespace)
        || is_issuer(manifest)
        || is_admission_policy(manifest)
}

/// None if that may be any.
fn named_namespaces<'a>(units: impl Iterator<Item = &'a Unit>) -> Option<BTreeSet<String>> {
    let each: Option<Vec<_>> = units.map(Unit::named_namespaces).collect();
    Some(each?.into_iter().flatten().collect())
}

/// The greater wins: the one that shares more folders with the Services, and then one that both sides have.
fn rank(pair: &Pair, own: &[&Pair]) -> (usize, bool) {
    let folders = pair.unit().path.split('/');
    let folders_in_common = |other: &&Pair| {
        let both = folders.clone().zip(other.unit().path.split('/'));
        both.take_while(|(one, other)| one == other).count()
    };
    let with_services = own.iter().filter(|it| it.may_hold_services());
    let nearness = with_services.map(folders_in_common).max();
    (nearness.unwrap_or_default(), pair.units().count() == 2)
}

/// Each object from the best of the pairs that define it. None if two of those differ.
fn nearest<'a>(
    offered: &[(usize, &'a Manifest)],
    rank: &dyn Fn(usize) -> (usize, bool),
) -> Option<Vec<(usize, &'a Manifest)>> {
    let mut definitions: BTreeMap<_, Vec<(usize, &Manifest)>> = BTreeMap::new();
    for &(position, manifest) in offered {
        // A cluster has one KnativeServing, whatever it is called.
        let identity = (manifest.kind() != Some(Kind::KnativeServing)).then(|| manifest.identity());
        let all = definitions.entry(identity).or_default();
        all.push((position, manifest));
    }
    let mut chosen = Vec::new();
    for mut all in definitions.into_values() {
        let best = all.iter().map(|(position, _)| rank(*position)).max();
        all.retain(|(position, _)| Some(rank(*position)) == best);
        let (first, manifest) = all[0];
        let differs =
            |(other, it): &(usize, &Manifest)| *other != first && it.body != manifest.body;
        if all.iter().any(differs) {
            return None;
        }
        chosen.extend(all.into_iter().filter(|(position, _)| *position == first));
    }
    Some(chosen)
}

fn for_another_cluster(rejected: &[(usize, Shared)], pairs: &[Pair]) -> Vec<Diagnostic> {
    let mut places: BTreeMap<Shared, BTreeSet<String>> = BTreeMap::new();
    for &(position, shared) in rejected {
        let all = places.entry(shared).or_default();
        all.insert(place_of(&pairs[position]));
    }
    Vec::from_iter(places.iter().map(|(it, all)| it.for_another_cluster(all)))
}

fn place_of(pair: &Pair) -> String {
    pair.unit().relative_path()
}
