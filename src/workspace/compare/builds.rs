//! Building both sides of a pair in such a way that they can be compared.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Scope;
use super::failures::CHECK_CLUSTER_REMEDY;
use super::remotes::{self, SkipReason};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{is_for_serving, is_serving_object};
use crate::kube::Kind;
use crate::lint::is_related_object;
use crate::source::Place;
use crate::workspace::argo::check_built;
use crate::workspace::build::{BuildFailure, Built, bodies, comparable};
use crate::workspace::flux::{add_derived_secrets, mark_upgrade};
use crate::workspace::inputs::is_partial_values_file;
use crate::workspace::render::{render, set_managed_by};
use crate::workspace::rendered::Rendered;
use crate::workspace::topology::{Failure, Pair, State};
use crate::workspace::unit::{Unit, Values};
use crate::workspace::unplanned::{Report, Unplanned, other_controllers, undeployable};

/// None if the side lacks the unit.
type Outcome = Option<Result<Arc<Built>, BuildFailure>>;

pub(super) struct Builds<'a> {
    scope: &'a Scope<'a>,
    /// Whether any unit's files define a Knative Service.
    has_services: bool,
}

impl<'a> Builds<'a> {
    pub(crate) fn new(scope: &'a Scope, pairs: &[Pair]) -> Self {
        let has_services = pairs.iter().any(Pair::may_hold_services);
        Self {
            scope,
            has_services,
        }
    }

    /// With a base, builds every changed unit, whatever its files hold and whatever `--env` selects. Without a base,
    /// builds the selected units that may hold Knative objects.
    pub(crate) fn run_changed(&self, pairs: &mut [Pair]) {
        let scope = self.scope;
        let has_knative = pairs.iter().any(Pair::may_hold_knative);
        let has_changed_file = |unit: &Unit| !unit.inputs.among(scope.changed).is_empty();
        let is_wanted = |position: &usize| {
            let (pair, unit) = (&pairs[*position], pairs[*position].unit());
            if scope.has_base {
                return pair.is_changed || pair.units().any(has_changed_file);
            }
            let has_policies = unit.hints.defines_policies && !unit.is_undeclared_chart();
            let may_matter = unit.may_hold_knative()
                || unit.is_named()
                || (scope.has_dump && has_policies)
                || (has_knative && unit.hints.declares_units);
            // Only fetching tells what a remote base holds.
            pair.is_chosen && (may_matter || self.may_fetch(pair))
        };
        let positions = (0..pairs.len()).filter(is_wanted).collect();
        self.run(pairs, positions);
    }

    /// Builds the pairs at these positions, in parallel. Returns false if all of them were built already.
    pub(crate) fn run(&self, pairs: &mut [Pair], mut positions: BTreeSet<usize>) -> bool {
        positions.retain(|it| matches!(pairs[*it].state, State::Unbuilt));
        for &position in &positions {
            let Pair { base, head, .. } = &mut pairs[position];
            if let (Some(base), Some(head)) = (base, head) {
                mark_upgrade(base, head);
            }
        }
        let mut jobs = Vec::new();
        for pair in positions.iter().map(|position| &pairs[*position]) {
            let units = pair.units().take(if pair.is_changed { 2 } else { 1 });
            jobs.extend(units.map(|unit| (unit, self.may_fetch(pair))));
        }
        self.scope.builder.prepare(&jobs);
        for &position in &positions {
            let pair = &mut pairs[position];
            let [mut base, mut head] = self.outcomes(pair);
            if let (Some(Ok(base)), Some(Ok(head))) = (&mut base, &mut head) {
                comparable(base, head);
            }
            pair.has_unknown_inputs = !pair.is_changed && !are_alike(&base, &head);
            pair.is_changed |= pair.has_unknown_inputs;
            pair.state = self.state(pair, base, head);
        }
        !positions.is_empty()
    }

    fn may_fetch(&self, pair: &Pair) -> bool {
        !self.scope.is_offline
            && remotes::are_worth_fetching(pair, self.scope.has_base, self.has_services)
    }

    fn outcomes(&self, pair: &Pair) -> [Outcome; 2] {
        let build = |may_fetch: bool| {
            [&pair.base, &pair.head].map(|unit| {
                let unit = unit.as_ref()?;
                let built = self.scope.builder.build(unit, may_fetch);
                Some(built.and_then(|it| check_built(unit, &it).map(|()| it)))
            })
        };
        let [base, head] = build(self.may_fetch(pair));
        if let Some(failure) = self.remote_failure(pair, &base, &head) {
            return [base, Some(Err(failure))];
        }
        if lacks_remote_parts(&pair.base, &base) || lacks_remote_parts(&pair.head, &head) {
            // Remote parts on only one side would show as a change.
            return build(false);
        }
        [base, head]
    }

    /// The failure of the head's build with its remote parts, if it must be reported and not blamed on the network:
    /// either the base fetched from the same addresses, or the user named this unit and it has no Knative objects
    /// without those parts.
    fn remote_failure(&self, pair: &Pair, base: &Outcome, head: &Outcome) -> Option<BuildFailure> {
        let unit = pair.head.as_ref()?;
        if !self.may_fetch(pair) || !lacks_remote_parts(&pair.head, head) {
            return None;
        }
        let was_fetched =
            !remotes::are_new(pair) && matches!(base, Some(Ok(it)) if it.has_remote_parts);
        let is_fatal =
            (was_fetched && has_knative(base)) || (unit.is_named() && !has_knative(head));
        is_fatal.then(|| self.scope.builder.build_whole(unit).err())?
    }

    fn state(&self, pair: &Pair, base: Outcome, head: Outcome) -> State {
        let failed = |cause, earlier| State::Failed(Box::new(Failure { cause, earlier }));
        let (base, head) = match (base, head) {
            (base, Some(Err(cause))) => return failed(cause, base.and_then(Result::ok)),
            (Some(Err(cause)), None) => return failed(cause, None),
            (base, head) => (base, head.and_then(Result::ok)),
        };
        let base_failure = base.clone().and_then(Result::err);
        let mut base = self.rendered(pair, &pair.base, base.and_then(Result::ok));
        let mut head = self.rendered(pair, &pair.head, head);
        if let Some(unit) = &pair.head {
            let item = lacking_values(pair, unit, &mut base, &mut head);
            let is_changed = self.scope.has_base && pair.is_changed;
            head.unplanned.extend(item.map(|it| it.changed(is_changed)));
        }
        handle_broken_files(pair, &base, &mut head, self.has_services);
        handle_unknown_base(pair, base_failure, &base, &mut head);
        drop_unplanned_from_base(pair, &mut base, &head);
        if let Some(declaration) = pair.unit().declaration() {
            set_managed_by(&mut base, declaration, pair.deployer_change);
        }
        State::Built(Box::new([base, head]))
    }

    fn rendered(&self, pair: &Pair, unit: &Option<Unit>, built: Option<Arc<Built>>) -> Rendered {
        let (Some(unit), Some(built)) = (unit, built) else {
            return Rendered::default();
        };
        let skip_reason = SkipReason::of(self.scope, self.may_fetch(pair));
        let mut rendered = render(unit, &built);
        let remotes = remotes::unplanned(unit, Some(&built), skip_reason);
        let of_others = |it| other_controllers::unplanned_object(unit, it);
        let of_others = rendered.manifests.iter().filter_map(of_others);
        rendered
            .unplanned
            .extend(remotes.into_iter().chain(of_others));
        add_derived_secrets(unit, &built, self.scope.builder, &mut rendered.secrets);
        rendered
    }
}

fn are_alike(base: &Outcome, head: &Outcome) -> bool {
    match (base, head) {
        (Some(Ok(base)), Some(Ok(head))) => bodies(base.objects()).eq(bodies(head.objects())),
        (base, head) => matches!((base, head), (Some(Err(_)), Some(Err(_)))),
    }
}

/// Handles a base that cannot be built or read, although its objects may be deployed. Objects that only the head has
/// show as new. If there are none, the change may have deleted objects that knplan cannot see, so the unit is reported
/// as not planned.
fn handle_unknown_base(
    pair: &Pair,
    failure: Option<BuildFailure>,
    base: &Rendered,
    head: &mut Rendered,
) {
    let Some(unit) = pair.base.as_ref().filter(|_| pair.is_changed) else {
        return;
    };
    let gains_objects = head.not_in(base).any(is_for_serving);
    if let Some(failure) = failure {
        let reason = format!("at the base, {}", failure.reason);
        if gains_objects {
            let help =
                "its objects are assumed to be new, since there is nothing to compare them with";
            let warning = Diagnostic::warning(Code::BuildFailed, reason).help(help);
            head.diagnostics.push(warning);
        } else if unit.shows_knative() {
            let item = pair.unplanned(&unit.declared_in, &reason, CHECK_CLUSTER_REMEDY);
            head.unplanned.push(item);
        }
    }
    let errors = base.diagnostics.iter().filter(|it| it.is_error());
    for error in errors.filter(|_| !gains_objects) {
        let named = |place: &Place| unit.files.tree.path_from_name(place.file());
        let file = error.place.as_ref().map_or(unit.path.clone(), named);
        let reason = format!("at the base it cannot be read: {}", error.message);
        let item = Unplanned::new(&file, reason, CHECK_CLUSTER_REMEDY);
        head.unplanned.push(item.report(Report::IfChanged));
    }
}

/// Discovery skips invalid YAML that has no sign of Knative. If such a file was valid at the base, its objects are
/// unknown, and must not show as deleted.
fn handle_broken_files(pair: &Pair, base: &Rendered, head: &mut Rendered, has_services: bool) {
    let (Some(earlier), Some(unit)) = (&pair.base, &pair.head) else {
        return;
    };
    if !unit.is_plain() || !pair.is_changed {
        return;
    }
    for lost in Vec::from_iter(base.not_in(head).filter(|it| !is_for_serving(it)).cloned()) {
        let file = earlier.files.file_of(&lost);
        if unit.inputs.has(&file)
            && !unit.files.hints(&file).defines_knative()
            && let Some(error) = unit.files.syntax_error(&file)
        {
            let reason = format!("it can no longer be read: {}", error.message);
            let remedy = "fix it, or list it under `exclude` in knplan.yaml";
            let matters = is_related_object(&lost) || lost.kind().is_some_and(Kind::is_policy);
            let mut item = Unplanned::new(&file, reason, remedy);
            item.place = error.place.clone().map(Place::unquoted);
            head.leave_out(&lost, item.about_knative(has_services && matters));
        }
    }
}

/// A chart's defaults may leave the image or the name empty, for the installer to set. This removes such a chart's
/// objects from both sides, unless the base had those values: then the change broke the chart, and the errors are
/// reported.
fn lacking_values(
    pair: &Pair,
    unit: &Unit,
    base: &mut Rendered,
    head: &mut Rendered,
) -> Option<Unplanned> {
    let is_partial = |values: &Values| values.file().is_some_and(is_partial_values_file);
    if !unit.is_from_layout() || !unit.recipe.helm()?.values.iter().all(is_partial) {
        return None;
    }
    let unfilled = head.objects().find(|it| undeployable::is_unfilled(it))?;
    let file = unit.files.file_of(unfilled);
    if base.objects().any(is_serving_object) && !base.objects().any(undeployable::is_unfilled) {
        return None;
    }
    base.manifests.clear();
    base.diagnostics.clear();
    head.diagnostics.clear();
    head.left_out = std::mem::take(&mut head.manifests);
    let name = &unit.name;
    let reason = format!("the defaults of the chart {name} leave an image or a name empty");
    let remedy =
        "put a `values-NAME.yaml` beside `Chart.yaml`, or give values under `helm` in knplan.yaml";
    Some(pair.unplanned(&file, &reason, remedy))
}

/// Removes from the base the objects that are not planned at the head, so that they do not show as deleted.
fn drop_unplanned_from_base(pair: &Pair, base: &mut Rendered, head: &Rendered) {
    let (Some(base_unit), Some(head_unit)) = (&pair.base, &pair.head) else {
        return;
    };
    for unknown in &head.left_out {
        let its_file = head_unit.files.file_of(unknown);
        base.manifests.retain(|earlier| {
            let file = base_unit.files.file_of(earlier);
            let may_be_it = earlier.key() == unknown.key() || file == its_file;
            !may_be_it || head.objects().any(|it| it.key() == earlier.key())
        });
    }
}

fn has_knative(outcome: &Outcome) -> bool {
    matches!(outcome, Some(Ok(built)) if built.has_knative())
}

fn lacks_remote_parts(unit: &Option<Unit>, outcome: &Outcome) -> bool {
    unit.iter().any(|it| it.inputs.can_fetch())
        && matches!(outcome, Some(Ok(built)) if !built.has_remote_parts)
}
