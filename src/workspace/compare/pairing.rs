//! Each unit of the head with itself at the base. They are paired by what is deployed where, not by a folder's name.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Code, Diagnostic};
use crate::input::{Tree, Version, path};
use crate::kube::Fate;
use crate::workspace::declared::title;
use crate::workspace::discovery::Discovery;
use crate::workspace::ledger::{Omission, some_of};
use crate::workspace::rendered::Rendered;
use crate::workspace::unit::{Recipe, Unit};
use crate::yaml;

pub(super) struct Pair {
    pub environment: Option<String>,
    /// There is at least one of the two.
    pub base: Option<Unit>,
    pub head: Option<Unit>,
    pub is_changed: bool,
    /// Whether only the base has it because, at the head, it is a part of another unit. It is then not deleted.
    pub is_taken_in: bool,
    /// Of the object that declares it, if one does.
    pub fate: Fate,
    pub state: State,
}

pub(super) enum State {
    Unbuilt,
    /// A side that lacks the unit has no objects.
    Built {
        base: Box<Rendered>,
        head: Box<Rendered>,
    },
    /// It is left out of both sides, or all that it holds would seem to be deleted.
    Failed,
}

impl Pair {
    /// The head's, if there is one.
    pub fn unit(&self) -> &Unit {
        self.units().next().expect("a pair has a unit")
    }

    pub fn units(&self) -> impl Iterator<Item = &Unit> {
        self.head.iter().chain(&self.base)
    }

    pub fn may_hold_knative(&self) -> bool {
        self.units().any(Unit::may_hold_knative)
    }

    pub fn shows_knative(&self) -> bool {
        self.units().any(Unit::shows_knative)
    }

    pub fn may_hold_sources(&self) -> bool {
        self.units().any(|unit| unit.signs.defines_source)
    }

    /// The base's objects and the head's.
    pub fn built(&self) -> Option<(&Rendered, &Rendered)> {
        match &self.state {
            State::Built { base, head } => Some((base, head)),
            _ => None,
        }
    }

    fn new(base: Option<Unit>, head: Option<Unit>) -> Self {
        let environment = head
            .as_ref()
            .or(base.as_ref())
            .and_then(|unit| unit.environment.clone());
        let is_changed = match (&base, &head) {
            (Some(base), Some(head)) => !base.is_like(head),
            _ => true,
        };
        Self {
            fate: if head.is_some() {
                Fate::Stays
            } else {
                Fate::Removed
            },
            environment,
            base,
            head,
            is_changed,
            is_taken_in: false,
            state: State::Unbuilt,
        }
    }
}

/// The pairs are in the order of the head's units, which is the order of applying them.
pub(super) fn pair(
    base: Option<&mut Discovery>,
    head: &mut Discovery,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Pair> {
    let mut head_units = std::mem::take(&mut head.units);
    let Some(base) = base else {
        return head_units
            .into_iter()
            .map(|unit| Pair::new(None, Some(unit)))
            .collect();
    };
    let mut base_units = std::mem::take(&mut base.units);
    let base_roots = roots(&base_units);
    let head_roots = roots(&head_units);
    // An Application that another has dropped is not one that somebody now applies by hand.
    head_units.retain(|unit| !is_of_a_used_root(unit, base, &base_roots));
    follow_renamed_environments(&mut base_units, &head_units);
    let mut unpaired: BTreeMap<_, _> = base_units
        .into_iter()
        .map(|unit| ((unit.environment.clone(), unit.id.clone()), unit))
        .collect();
    let mut pairs = Vec::new();
    for unit in head_units {
        let earlier = unpaired.remove(&(unit.environment.clone(), unit.id.clone()));
        pairs.push(Pair::new(earlier, Some(unit)));
    }

    let dissolved: Vec<&str> = unpaired
        .values()
        .filter(|it| is_dissolved(it, &pairs))
        .map(|it| it.path.as_str())
        .collect();
    let is_dropped = |pair: &Pair| {
        let unit = pair.unit();
        let is_freed = unit.is_plain()
            && dissolved
                .iter()
                .any(|folder| path::is_within(&unit.path, folder));
        pair.base.is_none() && unit.is_from_layout() && is_used(unit, base) && !is_freed
    };
    let dropped: Vec<Pair> = pairs.extract_if(.., |pair| is_dropped(pair)).collect();

    let left_out: BTreeSet<String> = head.ledger.files().into_iter().map(str::to_owned).collect();
    let mut is_all_known = true;
    for unit in unpaired.into_values() {
        let is_edited = || {
            unit.inputs
                .files
                .values()
                .any(|version| *version != Version::AsCheckedOut)
        };
        if unit.is_plain() && left_out.contains(&unit.path) && is_edited() {
            // It has become a template, and is in the ledger as a change.
            continue;
        }
        if let Some(error) = syntax_error(&unit) {
            diagnostics.push(error);
            continue;
        }
        if has_become_unknown(&unit, base, head) {
            is_all_known = false;
            head.ledger
                .leave_all_out(unit.may_hold_knative().then(|| unknown_omission(&unit)));
            continue;
        }
        let is_taken_in =
            (unit.is_from_layout() && !unit.names_its_cluster && is_used(&unit, head))
                || is_of_a_used_root(&unit, head, &head_roots);
        let is_redirected = pairs.iter().any(|pair| deploys_elsewhere(&unit, pair));
        pairs.push(Pair {
            is_taken_in,
            fate: if is_redirected {
                Fate::Redirected
            } else {
                Fate::Removed
            },
            ..Pair::new(Some(unit), None)
        });
    }
    if is_all_known {
        diagnostics.extend(dropped_note(&dropped));
    }
    pairs
}

/// Whether a pair is what a unit of the base has become, by getting another destination.
fn deploys_elsewhere(earlier: &Unit, pair: &Pair) -> bool {
    let (None, Some(unit)) = (&pair.base, &pair.head) else {
        return false;
    };
    let root = |unit: &Unit| unit.declaration().map(|it| it.root.clone());
    unit.id == earlier.id
        && (unit.names_its_cluster || earlier.names_its_cluster)
        && root(unit).is_some_and(|it| Some(it) == root(earlier))
}

fn roots(units: &[Unit]) -> BTreeSet<String> {
    let declarations = units.iter().filter_map(Unit::declaration);
    declarations.map(|it| it.root.clone()).collect()
}

/// Whether a unit is reached from a file that, on the other side, is only a part of something else.
fn is_of_a_used_root(unit: &Unit, other_side: &Discovery, its_roots: &BTreeSet<String>) -> bool {
    let root = unit.declaration().map(|it| &it.root);
    root.is_some_and(|root| other_side.used.contains(root) && !its_roots.contains(root))
}

/// The error that hides, at the head, the object which declared a unit with Knative in it.
fn syntax_error(unit: &Unit) -> Option<Diagnostic> {
    let head = unit.files.tree.in_checkout();
    let is_edited = unit.files.tree.version(&unit.declared_in) != Version::AsCheckedOut;
    if unit.declaration().is_none()
        || !unit.may_hold_knative()
        || !is_edited
        || !head.is_file("", &unit.declared_in)
    {
        return None;
    }
    let first_error = |tree: &Tree| match tree.source(&unit.declared_in) {
        Ok(source) => yaml::read(&source).into_iter().find_map(Result::err),
        Err(error) => Some(error),
    };
    // A chart's template was no YAML at the base either, and Helm has the say on it.
    first_error(&head).filter(|_| {
        first_error(&unit.files.tree).is_none() && !unit.declared_in.contains("templates/")
    })
}

/// Whether a unit of the layout is a part of something else on the given side.
fn is_used(unit: &Unit, side: &Discovery) -> bool {
    let is_chart = matches!(unit.recipe, Recipe::Helm(_));
    side.used.contains(&unit.declared_in)
        || (is_chart && side.used.contains(&path::join(&unit.path, "Chart.yaml")))
}

/// Whether a kustomization's own file was deleted, which leaves the files in its folder to be applied as they are.
fn is_dissolved(unit: &Unit, pairs: &[Pair]) -> bool {
    let is_gone = |pair: &Pair| pair.unit().files.tree.node(&unit.declared_in).is_none();
    unit.is_from_layout()
        && matches!(unit.recipe, Recipe::Kustomize(_))
        && pairs.first().is_some_and(is_gone)
}

/// Whether the object that declared a unit is still there, and can no longer be followed.
fn has_become_unknown(unit: &Unit, base: &Discovery, head: &Discovery) -> bool {
    let lineage = unit
        .declaration()
        .map(|it| it.lineage())
        .unwrap_or_default();
    lineage
        .iter()
        .any(|name| head.incomplete.contains(name) && !base.incomplete.contains(name))
}

fn unknown_omission(unit: &Unit) -> Omission {
    let name = unit
        .declaration()
        .map(|it| title(&it.object))
        .unwrap_or_default();
    let reason = format!(
        "{name} deployed Knative objects from {}, and what it deploys now is not known",
        unit.files.way_to(&unit.path)
    );
    Omission::new(
        &unit.declared_in,
        reason,
        "compare the tool's own output with the cluster: `… | knplan diff - --live DUMP`",
    )
    .sequel()
    .changed(true)
}

fn dropped_note(dropped: &[Pair]) -> Option<Diagnostic> {
    let with_knative = dropped
        .iter()
        .filter(|pair| pair.unit().signs.defines_knative());
    let names: BTreeSet<&str> = with_knative.map(|pair| pair.unit().name.as_str()).collect();
    if names.is_empty() {
        return None;
    }
    let message = format!(
        "nothing deploys {} any more, so that is not planned",
        some_of(&names)
    );
    Some(Diagnostic::note(Code::Skipped, message).help(
        "remove it; once this change is merged, a search takes it for an environment of its own",
    ))
}

/// An environment that is called after a folder keeps its units when that folder moves.
fn follow_renamed_environments(base: &mut [Unit], head: &[Unit]) {
    let guessed = |units: &[Unit]| {
        let mut ids: BTreeMap<Option<String>, BTreeSet<(String, String)>> = BTreeMap::new();
        for unit in units
            .iter()
            .filter(|it| it.declaration().is_some() && !it.names_its_cluster)
        {
            ids.entry(unit.environment.clone())
                .or_default()
                .insert((unit.id.clone(), unit.path.clone()));
        }
        ids
    };
    let earlier = guessed(base);
    let mut new = guessed(head);
    let gone: Vec<_> = earlier
        .iter()
        .filter(|(name, _)| !new.contains_key(*name))
        .collect();
    new.retain(|name, _| !earlier.contains_key(name));
    for (old_name, old_units) in gone {
        let likeness = |units: &BTreeSet<(String, String)>| {
            let same_ids = units
                .iter()
                .filter(|(id, _)| old_units.iter().any(|(old, _)| old == id));
            (same_ids.count(), units.intersection(old_units).count())
        };
        let best = new.iter().rev().max_by_key(|(_, units)| likeness(units));
        let Some(new_name) = best
            .filter(|(_, units)| likeness(units).0 > 0)
            .map(|(name, _)| name.clone())
        else {
            continue;
        };
        new.remove(&new_name);
        for unit in base
            .iter_mut()
            .filter(|it| it.environment == *old_name && it.declaration().is_some())
        {
            unit.environment.clone_from(&new_name);
        }
    }
}
