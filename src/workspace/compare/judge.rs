//! Building pairs, and deciding what a failure means.
//!
//! | The head | The base | Is |
//! |---|---|---|
//! | fails, and was named | | an error |
//! | fails | builds, or needs a program that is missing | an error |
//! | fails | fails, or lacks it | not planned |
//! | builds | fails | new, with a warning |

use std::collections::BTreeSet;
use std::sync::Arc;

use super::breakages::{Breakages, place_of};
use super::pairing::{Pair, State};
use super::remotes::{self, Absence};
use super::scope::{Compared, Scope};
use super::unfinished;
use crate::diagnostic::{Code, Diagnostic};
use crate::input::is_for_serving;
use crate::workspace::build::{BuildFailure, Builder, Built};
use crate::workspace::discovery::Discovery;
use crate::workspace::flux::add_derived_secrets;
use crate::workspace::inputs::RemoteKind;
use crate::workspace::ledger::Omission;
use crate::workspace::render::{render, set_delivery};
use crate::workspace::rendered::Rendered;
use crate::workspace::summary::Gap;
use crate::workspace::unit::{Recipe, Unit};

type Outcome = Option<Result<Arc<Built>, BuildFailure>>;

pub(super) struct Judge<'a> {
    base: Option<&'a mut Discovery>,
    pub head: &'a mut Discovery,
    scope: &'a Scope<'a>,
    builder: &'a Builder,
    /// Whether any unit spells out a Service.
    has_sources: bool,
    diagnostics: Vec<Diagnostic>,
    breakages: Breakages,
    /// The pairs that are not planned, by position. Which files go with each is known only in the end.
    failures: Vec<(usize, Omission)>,
}

impl<'a> Judge<'a> {
    pub fn new(
        base: Option<&'a mut Discovery>,
        head: &'a mut Discovery,
        scope: &'a Scope,
        builder: &'a Builder,
        pairs: &[Pair],
    ) -> Self {
        Self {
            base,
            head,
            scope,
            builder,
            has_sources: pairs.iter().any(Pair::may_hold_sources),
            diagnostics: Vec::new(),
            breakages: Breakages::default(),
            failures: Vec::new(),
        }
    }

    pub fn has_dump(&self) -> bool {
        self.scope.has_dump
    }

    pub fn has_base(&self) -> bool {
        self.base.is_some()
    }

    /// Builds both sides of the pairs at these positions.
    pub fn build(&mut self, pairs: &mut [Pair], positions: &[usize]) {
        let mut jobs = Vec::new();
        for pair in positions.iter().map(|position| &pairs[*position]) {
            let units = pair.units().take(if pair.is_changed { 2 } else { 1 });
            jobs.extend(units.map(|unit| (unit, self.may_fetch(pair))));
        }
        self.builder.prepare(&jobs);
        for &position in positions {
            pairs[position].state = self.judge(&pairs[position], position);
        }
    }

    /// Writes the failures into the ledger, and with them what is plain without building.
    pub fn finish(mut self, pairs: &[Pair], compared: &mut Compared) {
        for (position, pair) in pairs.iter().enumerate() {
            if let (State::Unbuilt, Some(unit)) = (&pair.state, &pair.head) {
                self.account_for_unbuilt(unit, position);
            }
        }
        let failed: BTreeSet<usize> = self
            .failures
            .iter()
            .map(|(position, _)| *position)
            .collect();
        for (position, pair) in pairs.iter().enumerate() {
            let Some(unit) = &pair.head else { continue };
            if !failed.contains(&position) {
                compared
                    .planned_files
                    .extend(unit.inputs.files.keys().cloned());
            }
            let lacks_objects =
                pair.built().is_some_and(|(_, head)| head.is_partial) && may_lack_knative(unit);
            if failed.contains(&position) || lacks_objects || !unit.inputs.missing.is_empty() {
                compared.gaps.push(Gap::of(unit));
            }
        }
        for (position, omission) in self.failures {
            let unit = pairs[position].unit();
            let is_only_here = |file: &&str| {
                unit.files.signs(file).defines_knative() && !compared.planned_files.contains(*file)
            };
            let own_files = unit.inputs.paths().filter(is_only_here).map(str::to_owned);
            self.head
                .ledger
                .leave_out(omission.listed_as(own_files.collect()));
        }
        compared.diagnostics.append(&mut self.diagnostics);
        compared.diagnostics.extend(self.breakages.into_errors());
    }

    pub fn may_fetch(&self, pair: &Pair) -> bool {
        !self.scope.is_offline
            && remotes::are_worth_fetching(pair, self.has_base(), self.has_sources)
    }

    fn judge(&mut self, pair: &Pair, position: usize) -> State {
        let may_fetch = self.may_fetch(pair);
        let build = |unit: &Option<Unit>, may_fetch: bool| {
            unit.as_ref().map(|it| self.builder.build(it, may_fetch))
        };
        let mut base = build(&pair.base, may_fetch);
        let mut head = build(&pair.head, may_fetch);
        if let Some(failure) = self.remote_failure(pair, &base, &head) {
            head = Some(Err(failure));
        } else if lacks_remote_parts(&pair.base, &base) || lacks_remote_parts(&pair.head, &head) {
            // What only one side has would show as a change.
            base = build(&pair.base, false);
            head = build(&pair.head, false);
        }

        match (base, head) {
            (base, Some(Err(failure))) => {
                self.head_fails(pair, position, &failure, matches!(base, Some(Ok(_))))
            }
            (Some(Err(failure)), None) => self.head_fails_no_more(pair, position, &failure),
            (Some(Err(failure)), Some(Ok(head))) => {
                if head.input.manifests.iter().any(is_for_serving) {
                    let message = format!("at the base, {}", failure.reason);
                    let help = "what it holds is taken to be new, since there is nothing to compare it with";
                    self.diagnostics
                        .push(Diagnostic::warning(Code::BuildFailed, message).help(help));
                }
                self.rendered(pair, None, Some(&head))
            }
            (base, head) => self.rendered(
                pair,
                base.and_then(Result::ok).as_deref(),
                head.and_then(Result::ok).as_deref(),
            ),
        }
    }

    /// The failure of the head's whole build, where that is not to be put down to the network: the base fetched from
    /// the same places, or the user asked for this unit and nothing is left of it.
    fn remote_failure(&self, pair: &Pair, base: &Outcome, head: &Outcome) -> Option<BuildFailure> {
        let unit = pair.head.as_ref()?;
        if !self.may_fetch(pair) || !lacks_remote_parts(&pair.head, head) {
            return None;
        }
        let has_same_remotes = pair
            .base
            .as_ref()
            .is_some_and(|earlier| remotes::are_from_the_same_places(earlier, unit));
        let was_fetched =
            has_same_remotes && matches!(base, Some(Ok(built)) if built.has_remote_parts);
        let is_fatal =
            (was_fetched && has_knative(base)) || (unit.is_named() && !has_knative(head));
        if !is_fatal {
            return None;
        }
        self.builder.build_whole(unit).err()
    }

    fn head_fails(
        &mut self,
        pair: &Pair,
        position: usize,
        failure: &BuildFailure,
        built_before: bool,
    ) -> State {
        let unit = pair.unit();
        let is_opaque = !unit.inputs.missing.is_empty() || !unit.inputs.remotes.is_empty();
        let has_sign = pair.shows_knative();
        let is_asked_for = unit.is_named() || (self.scope.only.is_some() && has_sign);
        let needs_program = failure.lacks_program
            && self.has_base()
            && pair.is_changed
            && (has_sign || is_opaque || unit.signs.declares_units);
        // It may only lack a new remote part that cannot be had here.
        let has_new_remotes = pair
            .base
            .as_ref()
            .is_some_and(|earlier| !remotes::are_from_the_same_places(earlier, unit));
        let is_broken_by_change =
            built_before && (!has_new_remotes || !unit.inputs.missing.is_empty());
        if is_asked_for || needs_program || is_broken_by_change {
            self.breakages.add(pair, failure);
            return State::Failed;
        }

        let is_new = self.has_base() && pair.base.is_none();
        let is_changed = self.has_base() && pair.is_changed;
        let is_about_knative = has_sign
            || (is_new && !unit.inputs.missing.is_empty())
            || (is_changed && unit.signs.declares_units);
        if is_about_knative
            || !self.has_base()
            || (is_new && !failure.lacks_program)
            || has_new_remotes
        {
            self.failures.push((
                position,
                omission(unit, failure)
                    .about_knative(is_about_knative)
                    .changed(is_changed),
            ));
        }
        State::Failed
    }

    /// For a unit that could not be built at the base, and that the change removes.
    fn head_fails_no_more(
        &mut self,
        pair: &Pair,
        position: usize,
        failure: &BuildFailure,
    ) -> State {
        if pair.shows_knative() && !pair.is_taken_in {
            if failure.lacks_program {
                self.diagnostics.push(
                    Diagnostic::error(Code::BuildFailed, &failure.reason).help(&failure.help),
                );
            } else {
                let reason = format!("it is removed, and at the base {}", failure.reason);
                let removed = Omission::new(
                    &pair.unit().declared_in,
                    reason,
                    "check in the cluster what it had deployed",
                );
                self.failures.push((position, removed.changed(true)));
            }
        }
        State::Failed
    }

    fn rendered(&mut self, pair: &Pair, base: Option<&Built>, head: Option<&Built>) -> State {
        let absence = match (self.scope.is_offline, self.may_fetch(pair)) {
            (true, _) => Absence::Offline,
            (false, false) => Absence::NotTried,
            (false, true) => Absence::Unreachable,
        };

        let builder = self.builder;
        let side =
            |unit: &Option<Unit>, built: Option<&Built>, discovery: Option<&mut Discovery>| {
                let (Some(unit), Some(built), Some(discovery)) = (unit, built, discovery) else {
                    return Rendered::default();
                };
                let mut rendered = render(unit, built);
                discovery
                    .ledger
                    .leave_all_out(std::mem::take(&mut rendered.omissions));
                discovery
                    .ledger
                    .leave_all_out(remotes::omissions(unit, Some(built), absence));
                add_derived_secrets(unit, built, builder, &mut rendered.secrets);
                discovery.secrets.extend(&rendered.secrets);
                rendered
            };
        let mut base = side(&pair.base, base, self.base.as_deref_mut());
        let mut head = side(&pair.head, head, Some(self.head));

        if let Some(unit) = &pair.head {
            let omissions = unfinished::omissions(
                unit,
                &mut base,
                &mut head,
                self.has_base() && pair.is_changed,
            );
            self.head.ledger.leave_all_out(omissions);
        }
        forget_left_out(pair, &mut base, &head);
        if let Some(declaration) = pair.unit().declaration() {
            set_delivery(&mut base, declaration, pair.fate);
        }
        State::Built {
            base: Box::new(base),
            head: Box::new(head),
        }
    }

    /// That a unit lacks a file, or has remote parts, shows in its files.
    fn account_for_unbuilt(&mut self, unit: &Unit, position: usize) {
        if matches!(unit.recipe, Recipe::Helm(_))
            && unit.is_from_layout()
            && !unit.may_hold_knative()
        {
            return;
        }
        if let Some(missing) = unit
            .inputs
            .missing
            .first()
            .filter(|_| unit.shows_knative() || !self.has_base())
        {
            let reason = format!(
                "{} cannot be built: there is no {}",
                unit.name,
                unit.files.way_to(missing)
            );
            let failure = Omission::new(
                &unit.declared_in,
                reason,
                "add it, or correct the path to it",
            );
            self.failures.push((
                position,
                failure.about_knative(unit.shows_knative()).changed(false),
            ));
        } else if !self.has_base() {
            let absence = if self.scope.is_offline {
                Absence::Offline
            } else {
                Absence::NotTried
            };
            self.head
                .ledger
                .leave_all_out(remotes::omissions(unit, None, absence));
        }
    }
}

/// An object that is no longer planned has not been deleted.
fn forget_left_out(pair: &Pair, base: &mut Rendered, head: &Rendered) {
    let (Some(base_unit), Some(head_unit)) = (&pair.base, &pair.head) else {
        return;
    };
    for unknown in &head.left_out {
        let its_file = head_unit.files.tree.path_named(unknown.origin.file());
        base.input.manifests.retain(|earlier| {
            let file = base_unit.files.tree.path_named(earlier.origin.file());
            let may_be_it = earlier.key() == unknown.key() || file == its_file;
            !may_be_it
                || head
                    .input
                    .manifests
                    .iter()
                    .any(|it| it.key() == earlier.key())
        });
    }
}

fn has_knative(outcome: &Outcome) -> bool {
    match outcome {
        Some(Ok(built)) => built.input.manifests.iter().any(is_for_serving),
        _ => false,
    }
}

fn lacks_remote_parts(unit: &Option<Unit>, outcome: &Outcome) -> bool {
    let has_remotes = unit
        .iter()
        .flat_map(|it| &it.inputs.remotes)
        .any(|remote| remote.kind != RemoteKind::Plugin);
    has_remotes && matches!(outcome, Some(Ok(built)) if !built.has_remote_parts)
}

/// Whether the parts that were left out of a unit may hold Knative objects.
fn may_lack_knative(unit: &Unit) -> bool {
    let mut remotes = unit.inputs.remotes.iter();
    remotes.any(|it| {
        it.has_knative_address()
            || it.kind == RemoteKind::Base
            || (!unit.signs.defines_source && it.kind != RemoteKind::Plugin)
    })
}

fn omission(unit: &Unit, failure: &BuildFailure) -> Omission {
    let mut remedy = failure.help.clone();
    if unit.is_from_layout() && matches!(unit.recipe, Recipe::Helm(_)) && !failure.lacks_program {
        remedy.push_str(". If it needs values, give them under `helm` in knplan.yaml");
    }
    let omission = Omission::new(&unit.declared_in, &failure.reason, remedy)
        .also_allowed_as(Code::BuildFailed);
    match place_of(unit, failure) {
        Some(place) => omission.at(place),
        None => omission,
    }
}
