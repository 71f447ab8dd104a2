//! How a failed build is reported. A failure of the machine never gets here, since it ends the run.
//!
//! | The unit | Is |
//! |---|---|
//! | needs `--trust` | not planned |
//! | was asked for by name | an error |
//! | had no build error at the base | an error, unless it has no sign of Knative and knplan guessed at how it is built |
//! | failed at the base too, is new or is removed | not planned |

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::remote_inputs::release_values;
use super::remotes::{self, SkipReason};
use super::{Compared, Scope};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{ContentHints, TRUST_REMEDY, Version, is_knative_address, path};
use crate::source::Place;
use crate::workspace::build::BuildFailure;
use crate::workspace::inputs::{in_spec, in_values, is_documentation, variant_name};
use crate::workspace::summary::IncompleteUnit;
use crate::workspace::topology::{Failure, Pair, State};
use crate::workspace::unit::Unit;
use crate::workspace::unplanned::{Report, Unplanned};

pub(super) const CHECK_CLUSTER_REMEDY: &str = "check in the cluster what it had deployed";

/// Returns what is not planned. The errors and the incomplete units go to `compared`.
pub(super) fn report(pairs: &[Pair], scope: &Scope, compared: &mut Compared) -> Vec<Unplanned> {
    let has_knative = pairs.iter().any(Pair::shows_knative);
    let is_buildable =
        |it: &&Pair| !matches!(it.state, State::Failed(_)) && it.unit().inputs.missing.is_empty();
    let valid = pairs.iter().filter(is_buildable).flat_map(|it| &it.head);
    let planned: FxHashSet<&str> = valid.flat_map(|unit| unit.inputs.paths()).collect();
    let mut unplanned = Vec::new();
    let mut broken = Vec::new();
    for pair in pairs {
        let unit = pair.unit();
        if pair.head.is_none() {
            compared.diagnostics.extend(unreadable_declaration(unit));
        } else if !is_buildable(&pair) || (pair.is_partial() && remotes::may_hold_knative(unit)) {
            compared.incomplete.push(IncompleteUnit::of(unit));
        }
        let item = match &pair.state {
            State::Built(_) => None,
            State::Unbuilt => {
                if !scope.has_base && !unit.is_undeclared_chart() && is_buildable(&pair) {
                    unplanned.extend(remotes::unplanned(unit, None, SkipReason::of(scope, false)));
                }
                missing_file(unit, scope)
            }
            State::Failed(failure) if is_error(pair, failure, scope, has_knative) => {
                broken.push((pair, &failure.cause));
                // It is recorded too, since the pre-commit hook may turn an earlier commit's error into a warning.
                not_planned(pair, failure, scope, has_knative).map(|it| it.report(Report::Never))
            }
            State::Failed(failure) => not_planned(pair, failure, scope, has_knative),
        };
        let Some(mut item) = item else { continue };
        let own_files = unit.files_with(ContentHints::defines_knative);
        let own_files = own_files.filter(|it| !planned.contains(it));
        let own_files = Vec::from_iter(own_files.map(String::from));
        if !own_files.is_empty() {
            item.files = own_files;
        }
        unplanned.push(item);
    }
    compared.diagnostics.extend(errors(&broken));
    unplanned
}

fn is_error(pair: &Pair, failure: &Failure, scope: &Scope, has_knative: bool) -> bool {
    let Some(unit) = pair.head.as_ref().filter(|_| !failure.cause.needs_trust) else {
        return false;
    };
    let is_asked_for = unit.is_named()
        || (scope.only.is_some() && !scope.has_base && pair.is_chosen && pair.shows_knative());
    let is_broken_by_change = failure.earlier.as_ref().is_some_and(|earlier| {
        // It may only lack a new remote part that cannot be had here.
        let is_certain = !remotes::are_new(pair) || !unit.inputs.missing.is_empty();
        let is_guessed = unit.is_undeclared_chart() || earlier.is_partial;
        let matters = pair.shows_knative()
            || earlier.has_knative()
            || (has_knative && (unit.hints.declares_units || !is_guessed));
        is_certain && matters
    });
    is_asked_for || is_broken_by_change
}

/// None if the failure is not worth reporting.
fn not_planned(
    pair: &Pair,
    failure: &Failure,
    scope: &Scope,
    has_knative: bool,
) -> Option<Unplanned> {
    let (unit, cause) = (pair.unit(), &failure.cause);
    let read = Vec::from_iter(pair.units().flat_map(|it| read_by_templates(it, scope)));
    let inputs = [pair.inputs(), read.clone()].concat();
    if pair.head.is_none() {
        let reason = format!("it is removed, and at the base {}", cause.reason);
        let item = pair.unplanned(&unit.declared_in, &reason, CHECK_CLUSTER_REMEDY);
        return (pair.shows_knative() && !pair.is_absorbed).then(|| item.with_inputs(inputs));
    }
    // A sparse checkout or a submodule may hold a change that is missing on both sides.
    let mut missing = unit.inputs.missing.iter();
    let lacks_a_change = missing.any(|it| !path::overlapping(scope.changed, it).is_empty());
    let is_changed = scope.has_base && (pair.is_changed || lacks_a_change || !read.is_empty());
    let is_new = scope.has_base && pair.base.is_none();
    // Its missing files, or the Applications that it generates, may hold anything.
    let may_hide_knative =
        (is_new && !unit.inputs.missing.is_empty() && !unit.is_undeclared_chart())
            || (is_changed && unit.hints.declares_units);
    let is_about_knative = pair.shows_knative()
        || unit.is_named()
        || pair.units().any(hints_at_knative)
        || failure.earlier.iter().any(|it| it.has_knative())
        || (has_knative && may_hide_knative);
    let is_worth_reporting = is_about_knative
        || !scope.has_base
        || is_new
        || (is_changed && (cause.needs_trust || unit.is_declared()))
        || failure.earlier.is_some()
        || remotes::are_new(pair);
    let mut item = Unplanned::new(&unit.declared_in, &cause.reason, &cause.help);
    if unit.is_undeclared_chart() && !cause.needs_trust {
        item.remedy += ". If it needs values, give them under `helm` in knplan.yaml";
    }
    item.is_about_knative = is_about_knative;
    item.also_allowed_as = Some(Code::BuildFailed);
    item.place = place_of(unit, cause).map(Place::unquoted);
    is_worth_reporting.then(|| item.with_inputs(inputs).changed(is_changed))
}

/// Without any output, looks for a sign of Knative in the names of missing or packaged parts, in a chart's values and
/// helpers, and in the object that declares the unit.
fn hints_at_knative(unit: &Unit) -> bool {
    let missing = unit.inputs.missing.iter().map(String::as_str);
    let archives = unit.inputs.paths().filter(|it| it.ends_with(".tgz"));
    let is_named_for_it = |part: &str| is_knative_address(&path::relative_from(&unit.path, part));
    let mut with_api = unit.files_with(|it| it.names_serving_api);
    let spec = unit.declaration().map(|it| &it.object.body["spec"]);
    missing.chain(archives).any(is_named_for_it)
        || remotes::any_shows_knative(unit)
        || with_api.any(|it| path::file_name(it).starts_with('_'))
        || release_values(unit).iter().any(in_values)
        || spec.is_some_and(in_spec)
}

/// The changed files of a chart's folder that its templates may read, though they do not name them.
fn read_by_templates(unit: &Unit, scope: &Scope) -> Vec<String> {
    let reads_files = |file: &str| unit.files.text(file).contains(".Files");
    let may_be_read = |it: &&String| {
        scope.changed.contains(*it)
            && !is_documentation(it)
            && variant_name(it).is_none()
            && unit.inputs.paths().any(reads_files)
    };
    Vec::from_iter(unit.inputs.chart_files.keys().filter(may_be_read).cloned())
}

/// Reports a missing file of a unit that was not built.
fn missing_file(unit: &Unit, scope: &Scope) -> Option<Unplanned> {
    let missing = unit.inputs.missing.first()?;
    let name = unit.files.relative_path(missing);
    let (lack, remedy) = match unit.files.trust().may_read(missing) {
        true => (
            format!("there is no {name}"),
            "add it, or correct the path to it",
        ),
        false => (format!("{name} is outside the repository"), TRUST_REMEDY),
    };
    let reason = format!("{} cannot be built: {lack}", unit.name);
    let item = Unplanned::new(&unit.declared_in, reason, remedy).changed(false);
    let is_worth_reporting =
        unit.shows_knative() || !(scope.has_base || unit.is_undeclared_chart());
    is_worth_reporting.then(|| item.about_knative(unit.shows_knative()))
}

/// For a unit that only the base has: the syntax error at the head that hides the object which declared the unit.
fn unreadable_declaration(unit: &Unit) -> Option<Diagnostic> {
    let (file, base) = (&unit.declared_in, &unit.files);
    let head = base.in_tree(base.tree.in_checkout());
    let is_edited = base.tree.version(file) != Version::AsCheckedOut && head.is_file(file);
    // A chart's template is not YAML, so only Helm can validate it.
    let was_valid = || !file.contains("templates/") && base.syntax_error(file).is_none();
    let matters = unit.is_declared() && unit.may_hold_knative() && is_edited && was_valid();
    matters.then(|| head.syntax_error(file))?
}

/// One mistake in a file that many units share is one error, which names their environments.
fn errors(broken: &[(&Pair, &BuildFailure)]) -> Vec<Diagnostic> {
    let mut groups: Vec<(&Pair, &BuildFailure, BTreeSet<String>)> = Vec::new();
    for &(pair, failure) in broken {
        let inputs = &pair.unit().inputs;
        let is_shared = |file: &String| inputs.has(file) || inputs.missing.contains(file);
        let mut same_cause = groups.iter_mut().filter(|it| it.1.cause == failure.cause);
        match same_cause.find(|(first, ..)| first.inputs().iter().any(is_shared)) {
            Some((.., environments)) => environments.extend(pair.environment.clone()),
            None => groups.push((pair, failure, BTreeSet::from_iter(pair.environment.clone()))),
        }
    }
    let mut errors = Vec::new();
    for (pair, failure, environments) in groups {
        let mut error = failure.error();
        error.place = place_of(pair.unit(), failure);
        if environments.len() > 1 {
            error.environments = Vec::from_iter(environments);
        }
        errors.push(error);
    }
    errors
}

/// The line at fault, or else where the unit is declared.
fn place_of(unit: &Unit, failure: &BuildFailure) -> Option<Place> {
    if let Some(place) = &failure.place {
        return Some(Place::clone(place));
    }
    let place = match unit.declaration() {
        Some(declaration) => declaration.object.name_place(),
        None => unit.files.tree.source(&unit.declared_in).ok()?.place(0),
    };
    Some(place.unquoted())
}
