//! An object that was in a removed unit and is now in a new unit has only moved. Its cluster sees no difference.

use std::collections::{BTreeMap, BTreeSet};

use super::assumption::Assumption;
use super::clusters::Clusters;
use super::pair::{Pair, State};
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
pub(crate) fn follow_moves(pairs: &mut [Pair]) -> Vec<Assumption> {
    let mut renamed = BTreeSet::new();
    let mut taken: BTreeSet<(Option<String>, Key)> = BTreeSet::new();
    let mut has_moved = BTreeSet::new();
    for (from, to) in candidates(pairs) {
        let environment = pairs[to].environment.clone();
        let wanted: BTreeSet<Key> = objects(&pairs[to]).1.into_keys().collect();
        let is_first_move = !has_moved.contains(&from);
        let Some(origin) = base_of(&mut pairs[from]) else {
            continue;
        };
        let is_wanted = |it: &mut Manifest| {
            it.key().is_some_and(|key| {
                wanted.contains(&key)
                    && is_for_serving(it)
                    && taken.insert((environment.clone(), key))
            })
        };
        let mut moved: Vec<Manifest> = origin.input.manifests.extract_if(.., is_wanted).collect();
        if moved.is_empty() {
            continue;
        }
        if is_first_move {
            // The ConfigMaps and the like go with their Services.
            moved.extend(
                origin
                    .input
                    .manifests
                    .extract_if(.., |it| !is_for_serving(it)),
            );
            has_moved.insert(from);
        }
        if let Some(destination) = base_of(&mut pairs[to]) {
            destination.input.manifests.append(&mut moved);
        }
        if !pairs[from].is_absorbed {
            renamed.extend(pairs[from].environment.clone().zip(environment));
        }
    }
    for base in pairs
        .iter_mut()
        .filter(|it| it.is_absorbed)
        .filter_map(base_of)
    {
        *base = Rendered::default();
    }
    forget_moved_neighbours(pairs);
    let renamed = renamed.into_iter().filter(|(from, to)| from != to);
    renamed
        .map(|(from, to)| Assumption::Renamed { from, to })
        .collect()
}

fn base_of(pair: &mut Pair) -> Option<&mut Rendered> {
    match &mut pair.state {
        State::Built(sides) => Some(&mut sides[0]),
        _ => None,
    }
}

/// A kustomization with only Secrets and the like counts as an environment of its own, although it is really applied
/// with some Services. An object that moves there from beside those Services is not deleted.
fn forget_moved_neighbours(pairs: &mut [Pair]) {
    let mut arrivals = Vec::new();
    for (position, pair) in pairs.iter().enumerate() {
        if let Some([base, head]) = pair.built()
            && pair.is_changed
            && pair.unit().is_from_layout()
            && !pair.may_hold_services()
        {
            arrivals.extend(neighbours_only_in(head, base).map(|it| (position, it.clone())));
        }
    }
    if arrivals.is_empty() {
        return;
    }
    let clusters = Clusters::new(pairs);
    let mut moved = Vec::new();
    for (position, pair) in pairs.iter().enumerate() {
        let Some([base, head]) = pair.built().filter(|_| pair.is_changed) else {
            continue;
        };
        for gone in neighbours_only_in(base, head) {
            let is_match = |(to, arrival): &(usize, Manifest)| {
                arrival.identity() == gone.identity()
                    && pairs[*to].environment != pair.environment
                    && !clusters.is_for_other_cluster(pairs[*to].unit(), &pair.environment)
            };
            if arrivals.iter().any(is_match) {
                moved.push((position, gone.clone()));
            }
        }
    }
    for (position, gone) in moved {
        if let Some(base) = base_of(&mut pairs[position]) {
            let manifests = &mut base.input.manifests;
            manifests.retain(|it| it.identity() != gone.identity());
        }
    }
}

fn neighbours_only_in<'a>(
    side: &'a Rendered,
    other: &'a Rendered,
) -> impl Iterator<Item = &'a Manifest> {
    let others = other.input.manifests.iter();
    let others: BTreeSet<_> = others.map(Manifest::identity).collect();
    let manifests = side.input.manifests.iter();
    manifests.filter(move |it| is_related_object(it) && !others.contains(&it.identity()))
}

/// The positions of each removed unit and each new unit that have an object in common, the likeliest move first.
fn candidates(pairs: &[Pair]) -> Vec<(usize, usize)> {
    let known: BTreeSet<_> = pairs
        .iter()
        .filter(|it| it.base.is_some())
        .map(|it| &it.environment)
        .collect();
    // If the base already had this destination cluster, the object is new to that cluster, wherever it came from.
    let is_new = |pair: &Pair| {
        pair.base.is_none()
            && (pair.unit().declaration().is_none() || !known.contains(&pair.environment))
    };
    let is_gone = |pair: &Pair| pair.head.is_none() && pair.unit().declaration().is_none();
    if !pairs.iter().any(is_gone) {
        return Vec::new();
    }
    let mut arrivals: BTreeMap<Key, Vec<(usize, &Manifest)>> = BTreeMap::new();
    for (position, pair) in pairs.iter().enumerate().filter(|(_, pair)| is_new(pair)) {
        for (key, manifest) in objects(pair).1 {
            arrivals.entry(key).or_default().push((position, manifest));
        }
    }
    let mut similarities: BTreeMap<(usize, usize), Similarity> = BTreeMap::new();
    for (from, pair) in pairs.iter().enumerate().filter(|(_, pair)| is_gone(pair)) {
        for (key, earlier) in objects(pair).0 {
            for (to, later) in arrivals.get(&key).into_iter().flatten() {
                let similarity = similarities
                    .entry((from, *to))
                    .or_insert_with(|| Similarity {
                        is_same_environment: pair.environment == pairs[*to].environment,
                        equal_objects: 0,
                        shared_names: 0,
                        of_paths: strsim::jaro(&pair.unit().path, &pairs[*to].unit().path),
                    });
                similarity.equal_objects += usize::from(earlier.body == later.body);
                similarity.shared_names += 1;
            }
        }
    }
    // A move between two environments that both exist before and after is a promotion, and shows as a deletion and an
    // addition.
    let staying = pairs.iter().filter(|it| it.head.is_some());
    let staying: BTreeSet<_> = staying.map(|it| &it.environment).collect();
    similarities.retain(|(from, to), similarity| {
        let lasts = |position: &usize| {
            let environment = &pairs[*position].environment;
            environment.is_some() && known.contains(environment) && staying.contains(environment)
        };
        similarity.is_same_environment || !(lasts(from) && lasts(to))
    });
    let mut ranked: Vec<_> = similarities.into_iter().collect();
    ranked.sort_by(|(_, one), (_, other)| {
        other.partial_cmp(one).unwrap_or(std::cmp::Ordering::Equal)
    });
    ranked.into_iter().map(|(positions, _)| positions).collect()
}

type Objects<'a> = BTreeMap<Key, &'a Manifest>;

/// The Knative objects of the base, and those of the head.
fn objects(pair: &Pair) -> (Objects<'_>, Objects<'_>) {
    fn by_key(manifests: &[Manifest]) -> Objects<'_> {
        let knative_objects = manifests.iter().filter(|it| is_for_serving(it));
        knative_objects
            .filter_map(|it| Some((it.key()?, it)))
            .collect()
    }
    let sides = pair
        .built()
        .map(|[base, head]| (by_key(&base.input.manifests), by_key(&head.input.manifests)));
    sides.unwrap_or_default()
}
