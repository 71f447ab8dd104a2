//! Edits that have no effect on Knative objects, or that have effects which the plan cannot show.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::Scope;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::input::{is_for_serving, path};
use crate::kube::Manifest;
use crate::lint::{delivers_events, is_issuer, is_traffic_policy};
use crate::settings::{is_unique_to_serving, may_be_settings, settings_among};
use crate::value::FieldPath;
use crate::workspace::inputs::has_kustomization_name;
use crate::workspace::rendered::Rendered;
use crate::workspace::topology::Pair;
use crate::workspace::unit::Unit;
use crate::workspace::unplanned::{Change, Report, Unplanned, some_of};

/// What the builds leave unplanned, although they succeed.
pub(super) fn unplanned(pairs: &[Pair], scope: &Scope) -> Vec<Unplanned> {
    if !scope.has_base {
        return switched_off_templates(pairs);
    }
    let mut unplanned = Vec::new();
    for pair in pairs.iter().filter(|pair| pair.is_changed) {
        unplanned.extend(unseen_commits(pair));
        unplanned.extend(behind_lookup(pair));
    }
    if !scope.has_settings && pairs.iter().any(Pair::shows_knative) {
        unplanned.extend(misplaced_settings(pairs));
    }
    unplanned
}

/// Notes on edits that have no effect. An input of one of `unplanned` gets no note, since its effect is unknown.
pub(super) fn notes(pairs: &[Pair], unplanned: &[Unplanned]) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    let mut ineffective = BTreeMap::new();
    let mut effective = FxHashSet::default();
    for pair in pairs.iter().filter(|pair| pair.is_changed) {
        let (Some(earlier), Some(unit), Some([base, head])) =
            (&pair.base, &pair.head, pair.built())
        else {
            effective.extend(pair.unit().inputs.paths());
            continue;
        };
        let edited = edited_files(earlier, unit);
        if !base.has_same(head, is_for_serving) {
            notes.extend(stale_chart(earlier, unit, &edited));
        }
        let is_new = |item: &&Unplanned| base.unplanned.iter().all(|it| it.change != item.change);
        let affected = Vec::from_iter(head.unplanned.iter().filter(is_new));
        for file in edited {
            let is_unplanned = |it: &&Unplanned| it.is_about_knative || it.has_input(file);
            if has_no_effect(unit, file, base, head) && !affected.iter().any(is_unplanned) {
                ineffective.insert(file, unit.files.relative_path(file));
            } else {
                effective.insert(file);
            }
        }
    }
    let is_unplanned = |file| unplanned.iter().any(|it| it.has_input(file));
    ineffective.retain(|file, _| !effective.contains(file) && !is_unplanned(*file));
    if !ineffective.is_empty() {
        let names = some_of(&BTreeSet::from_iter(ineffective.into_values()));
        let message = format!("the change to {names} has no effect on any Knative object");
        let help = "if it was meant to have an effect, look for an overlay, a value or an Application that overrides or disables it";
        notes.push(Diagnostic::note(Code::NoEffect, message).help(help));
    }
    notes
}

/// Names the objects of Knative Eventing that the change touches, since no plan shows them.
pub(super) fn eventing_note(pairs: &[Pair]) -> Option<Diagnostic> {
    let changed = pairs.iter().filter(|it| it.is_changed && it.is_chosen);
    let [base, head] = [0, 1].map(|side| {
        let mut objects = BTreeMap::new();
        for pair in changed.clone() {
            let Some(sides) = pair.built() else { continue };
            for manifest in sides[side].objects().filter(|it| is_eventing(it)) {
                objects.insert((&pair.environment, manifest.identity()), manifest);
            }
        }
        objects
    });
    let differs = |key| base.get(key).map(|it| &it.body) != head.get(key).map(|it| &it.body);
    let touched = base.iter().chain(&head).filter(|(key, _)| differs(*key));
    let titles = BTreeSet::from_iter(touched.map(|(_, it)| it.title()));
    let names = some_of(&titles);
    let message = format!("knplan does not plan Knative Eventing, and the change touches {names}");
    let help = "review those objects yourself; knplan checks only their effect on Services";
    (!titles.is_empty()).then(|| Diagnostic::note(Code::Skipped, message).help(help))
}

fn is_eventing(manifest: &Manifest) -> bool {
    delivers_events(manifest) && manifest.group().ends_with(".knative.dev")
}

/// Resuming Flux, or following another branch, deploys commits that are on neither side of the comparison.
fn unseen_commits(pair: &Pair) -> Option<Unplanned> {
    let unit = pair.head.as_ref()?;
    let (earlier, later) = (pair.base.as_ref()?.declaration()?, unit.declaration()?);
    if !(pair.shows_knative() || pair.holds_knative() || later.has_knative_descendants) {
        return None;
    }
    let name = later.object.title();
    let (old, new) = (&earlier.other_branches, &later.other_branches);
    let reason = if earlier.deployer.is_suspended() && !later.deployer.is_suspended() {
        format!("{name} is resumed, and applies all that has changed since it was suspended")
    } else {
        let joined = new.difference(old).map(|it| ("moves to", quote(it)));
        let left = old.difference(new).map(|it| ("leaves", quote(it)));
        let (verb, branch) = joined.chain(left).next()?;
        format!("{name} {verb} the branch {branch}, and knplan reads no other branch than this one")
    };
    let remedy = "to see what it brings, compare what it will deploy with the cluster: `knplan diff --live DUMP`";
    let item = Unplanned::new(&unit.declared_in, reason, remedy).part(Change::Known(true));
    Some(item.at(later.object.name_place()))
}

/// The Knative templates of each discovered chart that renders no Knative object with any of its values files.
fn switched_off_templates(pairs: &[Pair]) -> Vec<Unplanned> {
    let mut charts: BTreeMap<&str, (&Unit, bool)> = BTreeMap::new();
    for pair in pairs.iter().filter(|it| it.unit().is_undeclared_chart()) {
        let is_off = pair.built().is_some_and(|[_, head]| {
            head.left_out.is_empty() && !head.objects().any(is_for_serving)
        });
        let unit = pair.unit();
        charts.entry(&unit.path).or_insert((unit, true)).1 &= is_off;
    }
    let mut unplanned = Vec::new();
    for (unit, _) in charts.into_values().filter(|(_, is_off)| *is_off) {
        let name = unit.relative_path();
        let reason = format!("the values of the chart {name} switch its Knative objects off");
        let remedy = "switch them on in a `values-NAME.yaml` beside `Chart.yaml`, or under `helm` in knplan.yaml";
        for template in unit.files_with(|it| it.defines_serving_object) {
            // Many charts offer Knative as an option, so this is no cause for a warning.
            unplanned.push(Unplanned::new(template, &reason, remedy).report(Report::AsANote));
        }
    }
    unplanned
}

/// The inputs that both sides have, and that differ.
fn edited_files<'a>(earlier: &Unit, unit: &'a Unit) -> Vec<&'a str> {
    let (before, after) = (&earlier.inputs.files, &unit.inputs.files);
    let differs = |file: &&str| before.get(*file).is_some_and(|it| *it != after[*file]);
    unit.inputs.paths().filter(differs).collect()
}

/// Whether an edit of `file` leaves the output unchanged. A plain file cannot be overridden, so an edit of its comments
/// or formatting needs no note.
fn has_no_effect(unit: &Unit, file: &str, base: &Rendered, head: &Rendered) -> bool {
    let hints = unit.files.hints(file);
    let has_knative = unit.hints.defines_serving_object || head.objects().any(is_for_serving);
    let is_manifest = path::is_manifest(file) || hints.defines_knative();
    if unit.is_plain() || !has_knative || !head.left_out.is_empty() || !is_manifest {
        return false;
    }
    let is_inner_kustomization = has_kustomization_name(file) && path::parent(file) != unit.path;
    // A Service inside a HelmRelease's values takes effect in another unit.
    if (hints.defines_knative() && !hints.declares_units) || is_inner_kustomization {
        let is_related = |it: &Manifest| is_eventing(it) || is_traffic_policy(it) || is_issuer(it);
        return base.has_same(head, is_related) && base.has_same(head, is_for_serving);
    }
    base.has_same(head, |_| true)
}

/// Without a cluster, Helm's `lookup` finds nothing, so a template that depends on it may render no object.
fn behind_lookup(pair: &Pair) -> Option<Unplanned> {
    let (unit, _) = (pair.head.as_ref()?, pair.base.as_ref().and(pair.built())?);
    let files = &unit.files;
    let is_silent = |file: &&str| {
        let is_its = |it: &Manifest| is_for_serving(it) && files.file_of(it) == *file;
        file.contains("templates/")
            && files.hints(file).defines_knative()
            && files.text(file).contains("lookup \"")
            && !pair.objects().any(is_its)
    };
    let template = unit.inputs.paths().find(is_silent)?;
    let reason = "it calls `lookup`, and gives no Knative object without a cluster";
    let remedy = "pipe the output of `helm template --dry-run=server` to `knplan check -`";
    Some(pair.unplanned(template, reason, remedy))
}

/// The changed ConfigMaps that have the name of Knative's settings, and are not in its namespace as far as is known.
fn misplaced_settings(pairs: &[Pair]) -> Vec<Unplanned> {
    let settings = LazyCell::new(|| settings_among(pairs.iter().flat_map(Pair::objects)));
    let is_misplaced = |it: &&Manifest| {
        is_unique_to_serving(it.name())
            && may_be_settings(it)
            && !is_for_serving(it)
            && settings
                .iter()
                .all(|known| known.identity() != it.identity())
    };
    let mut unplanned = Vec::new();
    for pair in pairs {
        let Some([base, head]) = pair.changes() else {
            continue;
        };
        for (side, other) in [(head, base), (base, head)] {
            for map in side.objects().filter(is_misplaced) {
                let mut same_named = other.objects().filter(|it| it.name() == map.name());
                if !same_named.any(|it| it.body["data"] == map.body["data"]) {
                    let reason =
                        map.title() + " is not in the namespace that Knative is known to run in";
                    let remedy = "give it Knative's namespace, or name its file with --config";
                    unplanned.push(pair.unplanned(&pair.unit().declared_in, &reason, remedy));
                }
            }
        }
    }
    unplanned
}

/// By default Flux builds a chart again only when its version changes.
fn stale_chart(earlier: &Unit, unit: &Unit, edited: &[&str]) -> Option<Diagnostic> {
    let declaration = unit.declaration()?;
    let version = declaration.chart_version.as_ref()?;
    let (before, after) = (earlier.recipe.helm()?, unit.recipe.helm()?);
    let has_other_files =
        !earlier.inputs.paths().eq(unit.inputs.paths()) && before.values == after.values;
    let is_same_version = earlier.declaration()?.chart_version.as_ref() == Some(version);
    if before.chart != after.chart || !is_same_version || (edited.is_empty() && !has_other_files) {
        return None;
    }
    let file = path::join(&after.chart, "Chart.yaml");
    let message = format!(
        "the chart changes and the version in {} stays {}, so {} will not deploy that",
        unit.files.relative_path(&file),
        quote(&version.scalar_string()),
        declaration.object.title()
    );
    let help = "raise `version`, or set `reconcileStrategy: Revision`. The plan shows what would happen then";
    let mut warning = Diagnostic::warning(Code::StaleChart, message).help(help);
    let chart = unit.files.first_document(&file);
    warning.place = chart.map(|(_, origin)| origin.value(&FieldPath::of(&["version"])));
    Some(warning)
}
