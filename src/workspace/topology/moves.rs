//! An object that was in a removed unit and is now in a new unit has only moved. Its cluster sees no difference.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::assumption;
use super::clusters::Clusters;
use super::pair::{Pair, State, by_environment};
use crate::diagnostic::Diagnostic;
use crate::input::is_for_serving;
use crate::kube::{Key, Manifest};
use crate::lint::is_related_object;
use crate::workspace::rendered::Rendered;

/// How closely a new unit resembles a removed one. Greater is closer.
#[derive(PartialEq, PartialOrd)]
struct Similarity {
    is_same_environment: bool,
    equal_objects: usize,
    shared_names: usize,
    of_paths: f64,
}

/// Adds each moved object to the base of the pair that it moved to, so that it is compared with itself. The changed
/// pairs must be built first.
pub(crate) fn follow_moves(pairs: &mut [Pair]) -> Vec<Diagnostic> {
    let mut renamed = BTreeSet::new();
    let mut taken: FxHashSet<(Option<String>, Key)> = FxHashSet::default();
    let mut has_moved = FxHashSet::default();
    for (from, to) in candidates(pairs) {
        let environment = pairs[to].environment.clone();
        let wanted: FxHashSet<Key> = objects(&pairs[to], 1).into_keys().collect();
        let Some(origin) = base_of(&mut pairs[from]) else {
            continue;
        };
        let is_wanted = |it: &mut Manifest| {
            let key = it
                .key()
                .filter(|key| wanted.contains(key) && is_for_serving(it));
            key.is_some_and(|key| taken.insert((environment.clone(), key)))
        };
        let mut moved: Vec<Manifest> = origin.extract_if(.., is_wanted).collect();
        if moved.is_empty() {
            continue;
        }
        if has_moved.insert(from) {
            // The ConfigMaps and the like go with their Services.
            moved.extend(origin.extract_if(.., |it| !is_for_serving(it)));
        }
        if let Some(destination) = base_of(&mut pairs[to]) {
            destination.append(&mut moved);
        }
        if !pairs[from].is_absorbed && pairs[from].environment != environment {
            renamed.extend(pairs[from].environment.clone().zip(environment));
        }
    }
    for pair in pairs.iter_mut().filter(|it| it.is_absorbed) {
        if let State::Built(sides) = &mut pair.state {
            sides[0] = Rendered::default();
        }
    }
    follow_related_objects(pairs);
    renamed.into_iter().map(assumption::renamed).collect()
}

fn base_of(pair: &mut Pair) -> Option<&mut Vec<Manifest>> {
    match &mut pair.state {
        State::Built(sides) => Some(&mut sides[0].manifests),
        _ => None,
    }
}

/// A kustomization with only Secrets and the like counts as an environment of its own, although it is really applied
/// with some Services. A Secret that moves there from the Services' own unit must not show as deleted.
fn follow_related_objects(pairs: &mut [Pair]) {
    let mut arrivals = Vec::new();
    for pair in pairs.iter().filter(|it| it.unit().is_from_layout()) {
        if let Some([base, head]) = pair.changes().filter(|_| !pair.may_hold_services()) {
            let new = head.not_in(base).filter(|it| is_related_object(it));
            arrivals.extend(new.map(|it| (pair, it)));
        }
    }
    if arrivals.is_empty() {
        return;
    }
    let clusters = Clusters::new(pairs);
    let mut moved = Vec::new();
    for (position, pair) in pairs.iter().enumerate() {
        let Some([base, head]) = pair.changes() else {
            continue;
        };
        for gone in base.not_in(head).filter(|it| is_related_object(it)) {
            let is_match = |(to, arrival): &(&Pair, &Manifest)| {
                arrival.identity() == gone.identity()
                    && to.environment != pair.environment
                    && !clusters.is_for_other_cluster(to.unit(), &pair.environment)
            };
            moved.extend(
                arrivals
                    .iter()
                    .any(is_match)
                    .then(|| (position, gone.clone())),
            );
        }
    }
    for (position, gone) in moved {
        if let Some(base) = base_of(&mut pairs[position]) {
            base.retain(|it| it.identity() != gone.identity());
        }
    }
}

/// The positions of each removed unit and each new unit that have an object in common, the likeliest move first.
fn candidates(pairs: &[Pair]) -> Vec<(usize, usize)> {
    let is_gone = |pair: &Pair| pair.head.is_none() && !pair.is_declared();
    if !pairs.iter().any(is_gone) {
        return Vec::new();
    }
    let in_base = by_environment(pairs, |it| it.base.is_some());
    let in_head = by_environment(pairs, |it| it.head.is_some());
    // If the base already had this destination cluster, the object is new to that cluster, wherever it came from.
    let is_new = |it: &Pair| {
        it.base.is_none() && !(it.is_declared() && in_base.contains_key(&it.environment))
    };
    let mut arrivals: FxHashMap<Key, Vec<(usize, &Manifest)>> = FxHashMap::default();
    for (position, pair) in pairs.iter().enumerate().filter(|(_, pair)| is_new(pair)) {
        for (key, manifest) in objects(pair, 1) {
            arrivals.entry(key).or_default().push((position, manifest));
        }
    }
    // A move between two environments that both exist before and after is a promotion, and shows as a deletion and an
    // addition.
    let lasts =
        |it: &Option<String>| it.is_some() && in_base.contains_key(it) && in_head.contains_key(it);
    let mut similarities: BTreeMap<(usize, usize), Similarity> = BTreeMap::new();
    for (from, pair) in pairs.iter().enumerate().filter(|(_, pair)| is_gone(pair)) {
        for (key, earlier) in objects(pair, 0) {
            for &(to, later) in arrivals.get(&key).into_iter().flatten() {
                let (old, new) = (&pair.environment, &pairs[to].environment);
                if old != new && lasts(old) && lasts(new) {
                    continue;
                }
                let similarity = similarities
                    .entry((from, to))
                    .or_insert_with(|| Similarity {
                        is_same_environment: old == new,
                        equal_objects: 0,
                        shared_names: 0,
                        of_paths: strsim::jaro(&pair.unit().path, &pairs[to].unit().path),
                    });
                similarity.equal_objects += usize::from(earlier.body == later.body);
                similarity.shared_names += 1;
            }
        }
    }
    let mut ranked = Vec::from_iter(similarities);
    ranked.sort_by(|(_, one), (_, other)| other.partial_cmp(one).unwrap_or(Ordering::Equal));
    ranked.into_iter().map(|(positions, _)| positions).collect()
}

/// The Knative objects of the base, which is side 0, or of the head.
fn objects(pair: &Pair, side: usize) -> BTreeMap<Key, &Manifest> {
    let all = pair.built().into_iter().flat_map(|it| it[side].objects());
    let knative = all.filter(|it| is_for_serving(it));
    knative.filter_map(|it| Some((it.key()?, it))).collect()
}
