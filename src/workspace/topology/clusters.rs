//! Guesses from folder names which units are for different clusters.
//!
//! Settings and policies apply to Services in other folders too, but not if they are meant for another cluster.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::pair::Pair;
use crate::workspace::stages::{are_different, stages_in};
use crate::workspace::unit::Unit;

pub(crate) struct Clusters<'a> {
    /// The units that hold Services, by their paths.
    by_path: FxHashMap<&'a str, &'a Unit>,
    /// Each environment that has Services, with the units that hold them.
    pub(super) by_environment: BTreeMap<&'a Option<String>, Vec<&'a Unit>>,
}

impl<'a> Clusters<'a> {
    pub(crate) fn new(pairs: &'a [Pair]) -> Self {
        let mut by_path = FxHashMap::default();
        let mut by_environment: BTreeMap<_, Vec<&Unit>> = BTreeMap::new();
        for pair in pairs.iter().filter(|pair| pair.may_hold_services()) {
            let unit = pair.unit();
            by_path.insert(unit.path.as_str(), unit);
            let own = by_environment.entry(&pair.environment).or_default();
            own.push(unit);
        }
        Self {
            by_path,
            by_environment,
        }
    }

    /// Whether `shared` is for a different cluster from every unit with Services in `environment`.
    pub(crate) fn is_for_other_cluster(&self, shared: &Unit, environment: &Option<String>) -> bool {
        let is_other =
            |it: &&Unit| differ_in_stage(shared, it) || self.names_another_cluster(shared, it);
        let units = self.by_environment.get(environment);
        units.is_some_and(|units| units.iter().all(is_other))
    }

    /// Whether `unit` is named for a stage, such as `prod`, and all the Services of `environment` for another.
    pub(crate) fn is_of_another_stage(&self, unit: &Unit, environment: &Option<String>) -> bool {
        let units = self.by_environment.get(environment);
        units.is_some_and(|units| units.iter().all(|it| differ_in_stage(unit, it)))
    }

    /// Whether `unit` may be for the cluster of `environment`, even if it has Services of its own.
    pub(crate) fn is_beside(&self, unit: &Unit, environment: &Option<String>) -> bool {
        let mut units = self.by_environment.get(environment).into_iter().flatten();
        !self.is_of_another_stage(unit, environment)
            && (units.any(|it| are_siblings(unit, it))
                || !self.is_for_other_cluster(unit, environment))
    }

    /// Whether the path of `shared` names another cluster, which has a folder just like that of `services`.
    ///
    /// `clusters/eu/infra` is beside `clusters/eu/apps`, so it is not for `clusters/us/apps`. `policy/eu` is for
    /// `overlays/eu` and not for `overlays/us`, if those two overlays are built from the same Services.
    fn names_another_cluster(&self, shared: &Unit, services: &Unit) -> bool {
        let shared_parts: Vec<&str> = shared.path.split('/').collect();
        let own_parts: Vec<&str> = services.path.split('/').collect();
        for (depth, name) in shared_parts.iter().enumerate() {
            if own_parts.contains(name) {
                continue;
            }
            for position in 0..own_parts.len() {
                let mut other_parts = own_parts.clone();
                other_parts[position] = name;
                let Some(other) = self.by_path.get(other_parts.join("/").as_str()) else {
                    continue;
                };
                let lies_with_other = other_parts.starts_with(&shared_parts[..=depth]);
                if lies_with_other || share_services(other, services) {
                    return true;
                }
            }
        }
        false
    }
}

/// Whether their paths differ in just one folder. `front/eu` is a sibling of `cart/eu`, and `front/us` is not.
pub(crate) fn are_siblings(one: &Unit, other: &Unit) -> bool {
    let [one, other] = [one, other].map(|it| Vec::from_iter(it.path.split('/')));
    one.len() == other.len() && one.iter().zip(other).filter(|(a, b)| *a != b).count() == 1
}

/// A chart has its stage in the name of its values file.
fn differ_in_stage(one: &Unit, other: &Unit) -> bool {
    let [one, other] = [one, other].map(|unit| {
        let environment = unit.environment.as_deref().unwrap_or_default();
        stages_in(&format!("{} {} {environment}", unit.declared_in, unit.path))
    });
    are_different(&one, &other)
}

fn share_services(one: &Unit, other: &Unit) -> bool {
    let mut shared = one.inputs.paths().filter(|file| other.inputs.has(file));
    shared.any(|file| one.files.hints(file).defines_serving_object)
}
