//! Planning only what has changed since a commit whose results were saved, as in a snapshot.
//!
//! A diff pairs the two sides as a cluster would see the change, and follows renames and moves. This module does not.
//! Each side has the environments that a run on that side alone would find, so the results match those of a full run.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::affected::AffectedPart;
use super::builds::Builds;
use super::{Scope, selection};
use crate::input::{Tree, path};
use crate::workspace::build::Builder;
use crate::workspace::declared::RepoResolver;
use crate::workspace::discovery::{Discovery, discover};
use crate::workspace::options::Environment;
use crate::workspace::side::Side;
use crate::workspace::topology::{Pair, Sharing, Topology};

type Name = Option<String>;

pub(crate) struct Since<'a> {
    pub commit: &'a Tree,
    /// The namespaces of an environment whose snapshot files were edited. None if it has no snapshot.
    pub edited: &'a (dyn Fn(Option<&str>) -> Option<BTreeSet<String>> + Sync),
}

/// One of the environments that the user asks for, at that commit.
pub(crate) struct Earlier<'a> {
    since: &'a Since<'a>,
    /// None if every object may have changed.
    discovery: Option<Discovery>,
}

/// The units of one side.
struct Units<'a> {
    pairs: &'a [Pair],
    changed: &'a [bool],
    sharing: Sharing,
}

impl<'a> Earlier<'a> {
    pub(crate) fn read(
        since: &'a Since,
        head: &Side,
        environment: &Environment,
        builder: &Builder,
    ) -> Self {
        let (commit, options) = (since.commit, &environment.options);
        let path_of = |typed: &std::path::PathBuf| commit.checkout.path_of(typed);
        let config = options.config.iter().map(path_of);
        let mut option_files = config.chain(head.option_files.iter().cloned());
        let has_changed = |path: String| {
            !path::overlapping(commit.changed_paths(), &path).is_empty()
                || (head.files.tree.node(&path).is_some() && !commit.is_listed(&path))
        };
        let mut paths = environment.paths.iter().map(path_of);
        let is_comparable = options.live.is_none()
            && paths.all(|it| commit.is_listed(&it))
            && !option_files.any(has_changed);
        let discovery = is_comparable.then(|| {
            let resolver = RepoResolver::new(&head.files.tree, &options.sources);
            let files = head.files.in_tree(commit.clone());
            discover(&files, environment, builder, &resolver)
        });
        Self { since, discovery }
    }

    /// Deselects the units that are not affected. Returns the affected part of each environment that either side has.
    pub(super) fn choose(
        &self,
        pairs: &mut [Pair],
        scope: &Scope,
        builds: &Builds,
    ) -> Vec<(Name, AffectedPart)> {
        let Some(mut base) = self.pairs(scope) else {
            let names = BTreeSet::from_iter(pairs.iter().map(|it| it.environment.clone()));
            return Vec::from_iter(names.into_iter().map(|it| (it, AffectedPart::new(true))));
        };
        let asked_for: Vec<bool> = pairs.iter().map(|it| it.is_chosen).collect();
        let changed = [self.changed(&base, pairs), self.changed(pairs, &base)];
        for (side, changed) in [&mut base, &mut *pairs].into_iter().zip(&changed) {
            for (pair, is_changed) in side.iter_mut().zip(changed) {
                pair.is_chosen = *is_changed;
            }
            builds.run_changed(side);
        }
        let sides = [(&*base, &changed[0]), (&*pairs, &changed[1])].map(|(pairs, changed)| Units {
            pairs,
            changed,
            sharing: Sharing::of(pairs, scope.shares_settings()),
        });
        let mut affected = self.affected(&sides);

        let mut partly_planned = FxHashSet::default();
        for (pair, is_asked_for) in pairs.iter_mut().zip(asked_for) {
            let is_affected = pair.is_chosen || affected[&pair.environment].includes(pair);
            pair.is_chosen = is_asked_for && is_affected;
            if !is_affected {
                partly_planned.insert(pair.environment.clone());
            }
        }
        for (name, part) in &mut affected {
            part.is_everything |= !part.namespaces.is_empty() && !partly_planned.contains(name);
        }
        Vec::from_iter(affected)
    }

    fn pairs(&self, scope: &Scope) -> Option<Vec<Pair>> {
        let mut pairs = Topology::of(None, self.discovery.as_ref()?, scope.is_one_cluster).pairs;
        if scope.is_one_cluster {
            selection::join(&mut pairs).ok()?;
        }
        Some(pairs)
    }

    /// For each unit of a side, whether it may differ from the other side's.
    fn changed(&self, side: &[Pair], other: &[Pair]) -> Vec<bool> {
        let commit = self.since.commit;
        let mut others = FxHashMap::default();
        others.extend(other.iter().map(|it| (identity(it), it.unit())));
        let is_changed = |pair: &Pair| {
            let unit = pair.unit();
            let other = others.get(&identity(pair));
            !other.is_some_and(|it| it.is_same_as(unit) && it.name == unit.name)
                || !unit.inputs.among(commit.changed_paths()).is_empty()
                // git cannot tell whether a file that it ignores has changed.
                || unit.inputs.paths().any(|it| !unit.files.tree.is_listed(it))
        };
        side.iter().map(is_changed).collect()
    }

    fn affected(&self, sides: &[Units; 2]) -> BTreeMap<Name, AffectedPart> {
        let mut affected: BTreeMap<Name, AffectedPart> = BTreeMap::new();
        let mut with_services = FxHashSet::default();
        for side in sides {
            for (pair, is_changed) in side.pairs.iter().zip(side.changed) {
                let part = affected.entry(pair.environment.clone()).or_default();
                if *is_changed {
                    part.add_unit(pair);
                }
                if pair.may_hold_services() {
                    with_services.insert(&pair.environment);
                }
            }
        }
        for (name, part) in &mut affected {
            match (self.since.edited)(name.as_deref()) {
                Some(namespaces) => part.namespaces.extend(namespaces),
                None => part.is_everything |= with_services.contains(name),
            }
            let [before, after] = sides.each_ref().map(|side| {
                let shared = side.sharing.candidates(name).iter();
                for &position in shared.clone().filter(|it| side.changed[**it]) {
                    part.add_unit(&side.pairs[position]);
                }
                Vec::from_iter(shared.map(|it| identity(&side.pairs[*it])))
            });
            // Which of several shared units an environment uses depends on all of its own units.
            let may_use_another = after.len() > 1 && !part.namespaces.is_empty();
            part.is_everything |= before != after || may_use_another;
        }
        affected
    }
}

fn identity(pair: &Pair) -> (&Name, &str) {
    (&pair.environment, &pair.unit().id)
}
