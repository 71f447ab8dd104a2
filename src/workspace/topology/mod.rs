//! Decides which cluster each unit is for, what it shares with other units, and which unit of the base it corresponds
//! to.
//!
//! Where the repository does not say, this guesses, and returns a diagnostic for each guess. A guess for the base
//! or the head is applied to both, so that it never shows as a change. Nothing here runs a program or writes anything.

mod assumption;
mod clusters;
mod conflicts;
mod moves;
mod outside_plan;
mod pair;
mod pairing;
mod sharing;
mod split;

use super::discovery::Discovery;
use super::unplanned::Unplanned;
use crate::diagnostic::Diagnostic;

pub(crate) use clusters::{Clusters, are_siblings};
pub(crate) use conflicts::{drop_alternatives, take_conflicting};
pub(crate) use moves::follow_moves;
pub(crate) use outside_plan::PolicyHolders;
pub(crate) use pair::{Failure, Pair, State, by_environment};
pub(crate) use sharing::{Sharing, is_cluster_object};

#[derive(Default)]
pub(super) struct Topology {
    /// In the order of the head's units, which is the order in which they are applied.
    pub pairs: Vec<Pair>,
    pub assumptions: Vec<Diagnostic>,
    /// For the units of the base whose GitOps object can no longer be read at the head.
    pub unplanned: Vec<Unplanned>,
}

impl Topology {
    /// With `is_one_cluster`, the user has said that the plain files are applied together.
    pub(crate) fn of(base: Option<&Discovery>, head: &Discovery, is_one_cluster: bool) -> Self {
        let mut topology = Self::default();
        let mut units =
            [base, Some(head)].map(|it| it.map(|it| it.units.clone()).unwrap_or_default());
        if !is_one_cluster {
            topology.assumptions = split::split_plain_files(&mut units);
        }
        match base {
            Some(base) => topology.pair(units, base, head),
            None => {
                let [_, units] = units;
                topology.pairs =
                    Vec::from_iter(units.into_iter().map(|it| Pair::new(None, Some(it))));
            }
        }
        topology
    }
}
