//! How a failed build is reported. A failure of the machine never gets here, since it ends the run.
//!
//! | The unit | Is |
//! |---|---|
//! | needs `--trust` | not planned |
//! | was asked for by name | an error |
//! | built at the base | an error, unless it has no sign of Knative and knplan guessed at how it is built |
//! | failed at the base too, is new or is removed | not planned |

use std::collections::BTreeSet;

use super::remote_inputs::release_values;
use super::remotes::{self, SkipReason};
use super::{Compared, Scope};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{TRUST_REMEDY, Tree, Version, is_knative_address, path};
use crate::source::Place;
use crate::workspace::build::BuildFailure;
use crate::workspace::declared::hints::{in_spec, in_values};
use crate::workspace::inputs::{is_documentation, variant_name};
use crate::workspace::not_planned::UnplannedItem;
use crate::workspace::summary::IncompleteUnit;
use crate::workspace::topology::{Failure, Pair, State};
use crate::workspace::unit::{Recipe, Unit};
use crate::yaml;

/// Returns what is not planned. The errors and the gaps go to `compared`.
pub(super) fn report(
    pairs: &[Pair],
    changed: &BTreeSet<String>,
    scope: &Scope,
    compared: &mut Compared,
) -> Vec<UnplannedItem> {
    let has_knative = pairs.iter().any(Pair::shows_knative);
    let is_buildable = |pair: &&Pair| {
        !matches!(pair.state, State::Failed(_)) && pair.unit().inputs.missing.is_empty()
    };
    let valid = pairs
        .iter()
        .filter(is_buildable)
        .filter_map(|pair| pair.head.as_ref());
    let planned: BTreeSet<&str> = valid.flat_map(|unit| unit.inputs.paths()).collect();
    let mut unplanned_items = Vec::new();
    let mut broken = Vec::new();
    for pair in pairs {
        let unit = pair.unit();
        let lacks_objects = pair.built().is_some_and(|[_, head]| head.is_partial)
            && remotes::may_hold_knative(unit);
        if pair.head.is_some() && (lacks_objects || !is_buildable(&pair)) {
            compared.gaps.push(IncompleteUnit::of(unit));
        }
        if pair.head.is_none() {
            compared.diagnostics.extend(unreadable_declaration(unit));
        }
        let unplanned_item = match &pair.state {
            State::Built(_) => None,
            State::Unbuilt => {
                unplanned_items.extend(unfetched(unit, scope));
                missing_file(unit, scope)
            }
            State::Failed(failure) => {
                let is_error = is_error(pair, failure, scope, has_knative);
                broken.extend(is_error.then_some((pair, &failure.cause)));
                // A sparse checkout or a submodule may hold a change that is missing on both sides.
                let lacks_a_change = unit
                    .inputs
                    .missing
                    .iter()
                    .any(|it| !path::overlapping(changed, it).is_empty());
                let read =
                    Vec::from_iter(pair.units().flat_map(|it| read_by_templates(it, changed)));
                let is_changed =
                    scope.has_base && (pair.is_changed || lacks_a_change || !read.is_empty());
                not_planned(pair, failure, is_changed, is_error, scope, has_knative)
                    .map(|it| it.with_inputs([pair.inputs(), read].concat()))
            }
        };
        let is_only_here =
            |file: &&str| unit.files.hints(file).defines_knative() && !planned.contains(file);
        let own_files = unit.inputs.paths().filter(is_only_here).map(String::from);
        unplanned_items.extend(unplanned_item.map(|it| it.listed_as(own_files.collect())));
    }
    compared.diagnostics.extend(errors(&broken));
    unplanned_items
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

/// A unit whose failure is an error is also recorded as not planned. That matters when a hook turns an earlier commit's
/// error into a warning.
fn not_planned(
    pair: &Pair,
    failure: &Failure,
    is_changed: bool,
    is_error: bool,
    scope: &Scope,
    has_knative: bool,
) -> Option<UnplannedItem> {
    let (unit, cause) = (pair.unit(), &failure.cause);
    if pair.head.is_none() {
        let reason = format!("it is removed, and at the base {}", cause.reason);
        let removed = UnplannedItem::new(
            &unit.declared_in,
            reason,
            "check in the cluster what it had deployed",
        );
        return (pair.shows_knative() && !pair.is_absorbed).then(|| removed.changed(true));
    }
    let is_new = scope.has_base && pair.base.is_none();
    // Its missing files, or the Applications that it generates, may hold anything.
    let may_hide_knative =
        (is_new && !unit.inputs.missing.is_empty() && !unit.is_undeclared_chart())
            || (is_changed && unit.hints.declares_units);
    let had_knative = failure.earlier.iter().any(|it| it.has_knative());
    let is_about_knative = pair.shows_knative()
        || unit.is_named()
        || pair.units().any(hints_at_knative)
        || had_knative
        || (has_knative && may_hide_knative);
    let is_worth_reporting = !scope.has_base
        || is_new
        || (is_changed && (cause.needs_trust || unit.declaration().is_some()))
        || failure.earlier.is_some()
        || remotes::are_new(pair);
    if !is_about_knative && !is_worth_reporting {
        return None;
    }
    let mut remedy = cause.help.clone();
    if unit.is_undeclared_chart() && !cause.needs_trust {
        remedy.push_str(". If it needs values, give them under `helm` in knplan.yaml");
    }
    let unplanned_item = UnplannedItem::new(&unit.declared_in, &cause.reason, remedy)
        .also_allowed_as(Code::BuildFailed)
        .about_knative(is_about_knative)
        .changed(is_changed);
    Some(match place_of(unit, cause) {
        _ if is_error => unplanned_item.already_reported(),
        Some(place) => unplanned_item.at(place),
        None => unplanned_item,
    })
}

/// Without any output, looks for a sign of Knative in the names of missing or packaged parts, in a chart's values and
/// helpers, and in the object that declares the unit.
fn hints_at_knative(unit: &Unit) -> bool {
    let missing = unit.inputs.missing.iter().map(String::as_str);
    let archives = unit.inputs.paths().filter(|it| it.ends_with(".tgz"));
    let is_named_for_it = |part: &str| is_knative_address(&path::relative_from(&unit.path, part));
    let is_its_helper = |file: &str| {
        path::file_name(file).starts_with('_') && unit.files.hints(file).names_serving_api
    };
    let values = match &unit.recipe {
        Recipe::Helm(recipe) => release_values(&unit.files, recipe),
        _ => Vec::new(),
    };
    missing.chain(archives).any(is_named_for_it)
        || remotes::any_shows_knative(unit)
        || unit.inputs.paths().any(is_its_helper)
        || values.iter().any(in_values)
        || unit
            .declaration()
            .is_some_and(|it| in_spec(&it.object.body["spec"]))
}

/// The changed files of a chart's folder that its templates may read, though they do not name them.
fn read_by_templates(unit: &Unit, changed: &BTreeSet<String>) -> Vec<String> {
    let others = unit.inputs.chart_files.keys();
    let may_be_read =
        |it: &&String| changed.contains(*it) && !is_documentation(it) && variant_name(it).is_none();
    let reads_files = |file: &str| unit.files.text(file).contains(".Files");
    let found = others.filter(may_be_read);
    found
        .filter(|_| unit.inputs.paths().any(reads_files))
        .cloned()
        .collect()
}

/// Reports a missing file of a unit that was not built.
fn missing_file(unit: &Unit, scope: &Scope) -> Option<UnplannedItem> {
    let missing = unit.inputs.missing.first()?;
    let is_outside = !unit.files.tree.checkout.trust.may_read(missing);
    let missing = unit.files.relative_path(missing);
    let is_worth_reporting =
        unit.shows_knative() || !(scope.has_base || unit.is_undeclared_chart());
    let (lack, remedy) = match is_outside {
        true => (format!("{missing} is outside the repository"), TRUST_REMEDY),
        false => (
            format!("there is no {missing}"),
            "add it, or correct the path to it",
        ),
    };
    let reason = format!("{} cannot be built: {lack}", unit.name);
    let unplanned_item = UnplannedItem::new(&unit.declared_in, reason, remedy);
    is_worth_reporting.then(|| {
        unplanned_item
            .about_knative(unit.shows_knative())
            .changed(false)
    })
}

/// Reports the remote parts of a unit that was not built.
fn unfetched(unit: &Unit, scope: &Scope) -> Vec<UnplannedItem> {
    if scope.has_base || unit.is_undeclared_chart() || !unit.inputs.missing.is_empty() {
        return Vec::new();
    }
    let skip_reason = if scope.is_offline {
        SkipReason::Offline
    } else {
        SkipReason::NotTried
    };
    remotes::unplanned_items(unit, None, skip_reason)
}

/// For a unit that only the base has: the syntax error at the head that hides the object which declared the unit.
fn unreadable_declaration(unit: &Unit) -> Option<Diagnostic> {
    let (file, base) = (&unit.declared_in, &unit.files.tree);
    let head = base.in_checkout();
    let is_edited = base.version(file) != Version::AsCheckedOut && head.is_file("", file);
    // A chart's template is not YAML, so only Helm can validate it.
    if unit.declaration().is_none()
        || !unit.may_hold_knative()
        || !is_edited
        || file.contains("templates/")
    {
        return None;
    }
    syntax_error(&head, file).filter(|_| syntax_error(base, file).is_none())
}

pub(super) fn syntax_error(tree: &Tree, file: &str) -> Option<Diagnostic> {
    match tree.source(file) {
        Ok(source) => yaml::read(&source).into_iter().find_map(Result::err),
        Err(error) => Some(error),
    }
}

/// One mistake in a file that many units share is one error, which names their environments.
fn errors(broken: &[(&Pair, &BuildFailure)]) -> Vec<Diagnostic> {
    let needed = |pair: &Pair| {
        let inputs = &pair.unit().inputs;
        BTreeSet::from_iter(inputs.files.keys().chain(&inputs.missing).cloned())
    };
    let mut groups: Vec<(&Pair, &BuildFailure, BTreeSet<String>)> = Vec::new();
    for &(pair, failure) in broken {
        let files = needed(pair);
        let mut earlier = groups
            .iter_mut()
            .filter(|(_, it, _)| it.cause == failure.cause);
        match earlier.find(|(first, ..)| !needed(first).is_disjoint(&files)) {
            Some((.., environments)) => environments.extend(pair.environment.clone()),
            None => groups.push((pair, failure, BTreeSet::from_iter(pair.environment.clone()))),
        }
    }
    let error = |(pair, failure, environments): (&Pair, &BuildFailure, BTreeSet<String>)| {
        let mut error = failure.error();
        error.place = place_of(pair.unit(), failure);
        if environments.len() > 1 {
            error.environments = Vec::from_iter(environments);
        }
        error
    };
    groups.into_iter().map(error).collect()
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
