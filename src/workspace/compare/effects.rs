//! Edits that do less than their author may think.

use std::collections::{BTreeMap, BTreeSet};

use super::judge::Judge;
use super::pairing::{Pair, State};
use super::switches;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::input::{Version, is_for_serving, path};
use crate::kube::Manifest;
use crate::value::FieldPath;
use crate::value::Value;
use crate::workspace::build::first_document;
use crate::workspace::declared::title;
use crate::workspace::discovery::unused_values;
use crate::workspace::inputs::{Remote, RemoteKind, has_kustomization_name};
use crate::workspace::ledger::{Omission, some_of};
use crate::workspace::rendered::Rendered;
use crate::workspace::scalars::scalar_text;
use crate::workspace::unit::{Recipe, Unit};

pub(super) fn remark(pairs: &[Pair], judge: &mut Judge, notes: &mut Vec<Diagnostic>) {
    let mut idle = BTreeSet::new();
    let mut effective = BTreeSet::new();
    for (unit, template) in switched_off_templates(pairs) {
        let reason = format!(
            "the values of the chart {} switch its Knative objects off",
            unit.files.way_to(&unit.path)
        );
        let remedy = "switch them on in a `values-NAME.yaml` beside `Chart.yaml`, or under `helm` in knplan.yaml";
        let omission = Omission::new(template, reason, remedy);
        // Many charts offer Knative as an option, so it takes an edit to show that somebody uses it.
        judge
            .head
            .ledger
            .leave_out(omission.clone().only_if_changed());
        judge.head.ledger.leave_out(omission.about_knative(false));
        effective.insert(unit.files.way_to(template));
    }
    for pair in pairs.iter().filter(|pair| pair.is_changed) {
        let (Some(earlier), Some(unit)) = (&pair.base, &pair.head) else {
            effective.extend(
                pair.unit()
                    .inputs
                    .paths()
                    .map(|file| pair.unit().files.way_to(file)),
            );
            continue;
        };
        if !judge.has_dump() {
            judge.head.ledger.leave_all_out(switches::omission(pair));
        }
        let edited = edited_files(earlier, unit);
        let State::Built { base, head } = &pair.state else {
            effective.extend(edited.iter().map(|file| unit.files.way_to(file)));
            continue;
        };
        notes.extend(
            stale_chart(earlier, unit, &edited)
                .filter(|_| bodies(base, true) != bodies(head, true)),
        );
        for file in edited {
            if head.is_partial && may_edit_a_remote_object(unit, file, base, head) {
                let reason = "it may edit an object of a remote part that is left out";
                let omission = Omission::new(
                    file,
                    reason,
                    "run knplan where it can fetch that, and without --offline",
                );
                judge.head.ledger.leave_out(omission.changed(true).sequel());
            } else if is_idle(unit, file, base, head)
                && !edits_a_remote_part(earlier, unit, file, head)
            {
                if !may_be_unused_values(unit, file) {
                    idle.insert(unit.files.way_to(file));
                    continue;
                }
                let omission = unused_values(&unit.files, file, &unit.path);
                judge.head.ledger.leave_out(omission.changed(true));
            }
            effective.insert(unit.files.way_to(file));
        }
    }
    let names: BTreeSet<&str> = idle.difference(&effective).map(String::as_str).collect();
    if !names.is_empty() {
        let message = format!(
            "the change to {} has no effect on any Knative object",
            some_of(&names)
        );
        let help = "if it was meant to have one, look for an overlay, a value or an Application that overrides it";
        notes.push(Diagnostic::note(Code::NoEffect, message).help(help));
    }
}

/// The Knative templates of each found chart that makes no Knative object with any of its values files.
fn switched_off_templates(pairs: &[Pair]) -> Vec<(&Unit, &str)> {
    let mut charts: BTreeMap<&str, (&Unit, bool)> = BTreeMap::new();
    for pair in pairs {
        let Some(unit) = pair
            .head
            .as_ref()
            .filter(|it| it.is_from_layout() && matches!(it.recipe, Recipe::Helm(_)))
        else {
            continue;
        };
        let is_empty = |side: &Rendered| {
            side.left_out.is_empty() && !side.input.manifests.iter().any(is_for_serving)
        };
        let is_off = pair
            .built()
            .is_some_and(|(base, head)| is_empty(base) && is_empty(head));
        charts.entry(&unit.path).or_insert((unit, true)).1 &= is_off;
    }
    let mut templates = Vec::new();
    for (unit, _) in charts.into_values().filter(|(_, is_off)| *is_off) {
        let own = unit
            .inputs
            .paths()
            .filter(|file| unit.files.signs(file).defines_source);
        templates.extend(own.map(|file| (unit, file)));
    }
    templates
}

/// The inputs that both sides have, and that differ.
fn edited_files<'a>(earlier: &Unit, unit: &'a Unit) -> Vec<&'a str> {
    let is_edited = |file: &String, version: &Version| {
        earlier
            .inputs
            .files
            .get(file)
            .is_some_and(|it| it != version)
    };
    let files = unit
        .inputs
        .files
        .iter()
        .filter(|(file, version)| is_edited(file, version));
    files.map(|(file, _)| file.as_str()).collect()
}

/// A plain file cannot be overridden, so an edit of its comments or its form needs no remark.
fn is_idle(unit: &Unit, file: &str, base: &Rendered, head: &Rendered) -> bool {
    let has_knative = head.input.manifests.iter().any(is_for_serving);
    let has_knative = has_knative || unit.signs.defines_source;
    if unit.is_plain() || !has_knative || !head.left_out.is_empty() || !path::is_manifest(file) {
        return false;
    }
    let is_inner_kustomization = has_kustomization_name(file) && path::parent(file) != unit.path;
    let signs = unit.files.signs(file);
    // A Service inside a HelmRelease's values takes effect in another unit.
    let is_about_knative =
        (signs.defines_knative() && !signs.declares_units) || is_inner_kustomization;
    bodies(base, is_about_knative) == bodies(head, is_about_knative)
}

/// What such an edit does is not known, and the ledger says so.
fn edits_a_remote_part(earlier: &Unit, unit: &Unit, file: &str, head: &Rendered) -> bool {
    let is_new = |remote: &Remote| !earlier.inputs.remotes.iter().any(|it| it.is_like(remote));
    let mut remotes = unit.inputs.remotes.iter();
    head.is_partial && remotes.any(|remote| remote.file == file && is_new(remote))
}

/// Every file of a chart is an input if a template reads `.Files`, also one such as `values/prod.yaml`.
fn may_be_unused_values(unit: &Unit, file: &str) -> bool {
    let way = path::way_between(&unit.path, file);
    let is_read_by_helm = file == unit.declared_in
        || ["values.yaml", "values.schema.json"].contains(&way.as_str())
        || ["../", "charts/", "templates/"]
            .iter()
            .any(|it| way.starts_with(it));
    let is_found_chart = unit.is_from_layout() && matches!(unit.recipe, Recipe::Helm(_));
    is_found_chart && way.contains("values") && !is_read_by_helm
}

/// A patch with a target, or an `images` entry, is silent when its object is missing.
fn may_edit_a_remote_object(unit: &Unit, file: &str, base: &Rendered, head: &Rendered) -> bool {
    let has_own_knative = head.input.manifests.iter().any(is_for_serving);
    let may_hold_knative = |kind: RemoteKind| {
        kind == RemoteKind::Base || (!has_own_knative && kind != RemoteKind::Plugin)
    };
    let is_resource = head
        .input
        .manifests
        .iter()
        .any(|it| unit.files.tree.path_named(it.origin.file()) == file);
    unit.inputs
        .remotes
        .iter()
        .any(|remote| may_hold_knative(remote.kind))
        && unit.files.signs(file).mentions_knative
        && !is_resource
        && bodies(base, true) == bodies(head, true)
}

fn bodies(rendered: &Rendered, only_knative: bool) -> Vec<&Value> {
    let is_wanted = |manifest: &&Manifest| !only_knative || is_for_serving(manifest);
    rendered
        .input
        .manifests
        .iter()
        .filter(is_wanted)
        .map(|it| &it.body)
        .collect()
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
        unit.files.way_to(&file),
        quote(&scalar_text(version)),
        title(&declaration.object)
    );
    let help = "raise `version`, or set `reconcileStrategy: Revision`. The plan shows what would happen then";
    let mut warning = Diagnostic::warning(Code::StaleChart, message).help(help);
    warning.place = first_document(&unit.files, &file)
        .map(|(_, origin)| origin.value(&FieldPath::of(&["version"])));
    Some(warning)
}
