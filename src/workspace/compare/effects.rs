//! Edits that have no effect on Knative objects, or that have effects which the plan cannot show.

use std::collections::{BTreeMap, BTreeSet};

use super::Scope;
use super::variants::differ_in_knative;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::input::{is_for_serving, path};
use crate::kube::Manifest;
use crate::lint::{delivers_events, is_issuer, is_traffic_policy};
use crate::settings::{is_only_servings, may_be_settings, settings_among};
use crate::value::FieldPath;
use crate::workspace::declared::title;
use crate::workspace::inputs::has_kustomization_name;
use crate::workspace::not_planned::{UnplannedItem, some_of};
use crate::workspace::rendered::Rendered;
use crate::workspace::scalars::scalar_text;
use crate::workspace::topology::Pair;
use crate::workspace::unit::{Recipe, Unit};

/// What the builds leave unplanned, although they succeed.
pub(super) fn unplanned_items(pairs: &[Pair], scope: &Scope) -> Vec<UnplannedItem> {
    let mut unplanned_items = Vec::new();
    let templates = (!scope.has_base).then(|| switched_off_templates(pairs));
    for (unit, template) in templates.into_iter().flatten() {
        let reason = format!(
            "the values of the chart {} switch its Knative objects off",
            unit.files.relative_path(&unit.path)
        );
        let remedy = "switch them on in a `values-NAME.yaml` beside `Chart.yaml`, or under `helm` in knplan.yaml";
        // Many charts offer Knative as an option, so this is no cause for a warning.
        unplanned_items.push(UnplannedItem::new(template, reason, remedy).never_a_warning());
    }
    for pair in pairs.iter().filter(|pair| pair.is_changed) {
        unplanned_items.extend(unseen_commits(pair));
        unplanned_items.extend(behind_lookup(pair));
    }
    if scope.has_base && !scope.has_settings && pairs.iter().any(Pair::shows_knative) {
        unplanned_items.extend(misplaced_settings(pairs));
    }
    unplanned_items
}

/// Notes on edits that have no effect. An input of one of `unplanned items` gets no note, since its effect is unknown.
pub(super) fn notes(pairs: &[Pair], unplanned_items: &[UnplannedItem]) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    let mut ineffective = BTreeMap::new();
    let mut effective = BTreeSet::new();
    for pair in pairs.iter().filter(|pair| pair.is_changed) {
        let (Some(earlier), Some(unit), Some([base, head])) =
            (&pair.base, &pair.head, pair.built())
        else {
            effective.extend(pair.unit().inputs.paths());
            continue;
        };
        let edited = edited_files(earlier, unit);
        if differ_in_knative(base, head) {
            notes.extend(stale_chart(earlier, unit, &edited));
        }
        let affected = head.unplanned_items.iter();
        let affected =
            Vec::from_iter(affected.filter(|it| it.differs_from_all(&base.unplanned_items)));
        for file in edited {
            let is_unplanned = |it: &&UnplannedItem| it.is_about_knative() || it.has_input(file);
            if has_no_effect(unit, file, base, head) && !affected.iter().any(is_unplanned) {
                ineffective.insert(file, unit.files.relative_path(file));
            } else {
                effective.insert(file);
            }
        }
    }
    ineffective.retain(|file, _| {
        !effective.contains(file) && !unplanned_items.iter().any(|it| it.has_input(file))
    });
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
    let message = format!(
        "knplan does not plan Knative Eventing, and the change touches {}",
        some_of(&titles)
    );
    let help = "review those objects yourself; knplan checks only their effect on Services";
    (!titles.is_empty()).then(|| Diagnostic::note(Code::Skipped, message).help(help))
}

fn is_eventing(manifest: &Manifest) -> bool {
    delivers_events(manifest) && manifest.group().ends_with(".knative.dev")
}

/// Resuming Flux, or following another branch, deploys commits that are on neither side of the comparison.
fn unseen_commits(pair: &Pair) -> Option<UnplannedItem> {
    let unit = pair.head.as_ref()?;
    let earlier = pair.base.as_ref()?.declaration()?;
    let declaration = unit.declaration()?;
    if !(pair.shows_knative() || pair.holds_knative() || declaration.has_knative_descendants) {
        return None;
    }
    let name = title(&declaration.object);
    let switch = |verb: &str, branch: &str| {
        format!(
            "{name} {verb} the branch {}, and knplan reads no other branch than this one",
            quote(branch)
        )
    };
    let (old, new) = (&earlier.other_branches, &declaration.other_branches);
    let reason = match (old.difference(new).next(), new.difference(old).next()) {
        _ if earlier.is_suspended() && !declaration.is_suspended() => {
            format!("{name} is resumed, and applies all that has changed since it was suspended")
        }
        (_, Some(new)) => switch("moves to", new),
        (Some(old), None) => switch("leaves", old),
        _ => return None,
    };
    let remedy = "to see what it brings, compare what it will deploy with the cluster: `knplan diff --live DUMP`";
    let unplanned_item =
        UnplannedItem::new(&unit.declared_in, reason, remedy).at(declaration.object.name_place());
    Some(
        unplanned_item
            .with_fingerprint(String::new(), Vec::new())
            .changed(true),
    )
}

/// The Knative templates of each discovered chart that renders no Knative object with any of its values files.
fn switched_off_templates(pairs: &[Pair]) -> Vec<(&Unit, &str)> {
    let mut charts: BTreeMap<&str, (&Unit, bool)> = BTreeMap::new();
    for pair in pairs {
        let Some(unit) = pair.head.as_ref().filter(|it| it.is_undeclared_chart()) else {
            continue;
        };
        let is_empty =
            |side: &Rendered| side.left_out.is_empty() && !side.objects().any(is_for_serving);
        let is_off = pair.built().is_some_and(|sides| sides.iter().all(is_empty));
        charts.entry(&unit.path).or_insert((unit, true)).1 &= is_off;
    }
    let mut templates = Vec::new();
    for (unit, _) in charts.into_values().filter(|(_, is_off)| *is_off) {
        let own = unit
            .inputs
            .paths()
            .filter(|file| unit.files.hints(file).defines_source);
        templates.extend(own.map(|file| (unit, file)));
    }
    templates
}

/// The inputs that both sides have, and that differ.
fn edited_files<'a>(earlier: &Unit, unit: &'a Unit) -> Vec<&'a str> {
    let (before, after) = (&earlier.inputs.files, &unit.inputs.files);
    let files = after
        .iter()
        .filter(|(file, now)| before.get(*file).is_some_and(|it| it != *now));
    files.map(|(file, _)| file.as_str()).collect()
}

/// Whether an edit of `file` leaves the output unchanged. A plain file cannot be overridden, so an edit of its comments
/// or formatting needs no note.
fn has_no_effect(unit: &Unit, file: &str, base: &Rendered, head: &Rendered) -> bool {
    let hints = unit.files.hints(file);
    let has_knative = unit.hints.defines_source || head.objects().any(is_for_serving);
    let is_manifest = path::is_manifest(file) || hints.defines_knative();
    if unit.is_plain() || !has_knative || !head.left_out.is_empty() || !is_manifest {
        return false;
    }
    let is_inner_kustomization = has_kustomization_name(file) && path::parent(file) != unit.path;
    // A Service inside a HelmRelease's values takes effect in another unit.
    if (hints.defines_knative() && !hints.declares_units) || is_inner_kustomization {
        let [then, now] = [base, head].map(|side| {
            let manifests = side.objects();
            let related =
                manifests.filter(|it| is_eventing(it) || is_traffic_policy(it) || is_issuer(it));
            Vec::from_iter(related.map(|it| &it.body))
        });
        return then == now && !differ_in_knative(base, head);
    }
    let [base, head] = [base, head].map(|side| side.objects().map(|it| &it.body));
    base.eq(head)
}

/// Without a cluster, Helm's `lookup` finds nothing, so a template that depends on it may render no object.
fn behind_lookup(pair: &Pair) -> Option<UnplannedItem> {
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
    let unplanned_item = UnplannedItem::new(template, reason, remedy);
    Some(unplanned_item.with_inputs(pair.inputs()).changed(true))
}

/// The changed ConfigMaps that have the name of Knative's settings, and are not in its namespace as far as is known.
fn misplaced_settings(pairs: &[Pair]) -> Vec<UnplannedItem> {
    let mut unplanned_items = Vec::new();
    let is_misplaced = |it: &&Manifest| {
        let with_all = || settings_among(pairs.iter().flat_map(Pair::objects));
        is_only_servings(it.name())
            && may_be_settings(it)
            && !is_for_serving(it)
            && !with_all()
                .iter()
                .any(|other| other.identity() == it.identity())
    };
    for pair in pairs.iter().filter(|pair| pair.is_changed) {
        let Some([base, head]) = pair.built() else {
            continue;
        };
        for (side, other) in [(head, base), (base, head)] {
            for manifest in side.objects().filter(is_misplaced) {
                let is_same = |it: &Manifest| {
                    it.name() == manifest.name() && it.body["data"] == manifest.body["data"]
                };
                if other.objects().any(is_same) {
                    continue;
                }
                let reason = format!(
                    "{} is not in the namespace that Knative is known to run in",
                    title(manifest)
                );
                let remedy = "give it Knative's namespace, or name its file with --config";
                let unplanned_item = UnplannedItem::new(&pair.unit().declared_in, reason, remedy);
                unplanned_items.push(unplanned_item.with_inputs(pair.inputs()).changed(true));
            }
        }
    }
    unplanned_items
}

/// By default Flux builds a chart again only when its version changes.
fn stale_chart(earlier: &Unit, unit: &Unit, edited: &[&str]) -> Option<Diagnostic> {
    let declaration = unit.declaration()?;
    let version = declaration.awaited_version.as_ref()?;
    let (Recipe::Helm(before), Recipe::Helm(after)) = (&earlier.recipe, &unit.recipe) else {
        return None;
    };
    let has_other_files =
        !earlier.inputs.paths().eq(unit.inputs.paths()) && before.values == after.values;
    let is_same_version = earlier.declaration()?.awaited_version.as_ref() == Some(version);
    if before.chart != after.chart || !is_same_version || (edited.is_empty() && !has_other_files) {
        return None;
    }
    let file = path::join(&after.chart, "Chart.yaml");
    let message = format!(
        "the chart changes and the version in {} stays {}, so {} will not deploy that",
        unit.files.relative_path(&file),
        quote(&scalar_text(version)),
        title(&declaration.object)
    );
    let help = "raise `version`, or set `reconcileStrategy: Revision`. The plan shows what would happen then";
    let mut warning = Diagnostic::warning(Code::StaleChart, message).help(help);
    warning.place = unit
        .files
        .first_document(&file)
        .map(|(_, origin)| origin.value(&FieldPath::of(&["version"])));
    Some(warning)
}
