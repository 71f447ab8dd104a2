//! Remote bases and charts: when they are fetched, and how they are reported when they are skipped.

use std::collections::BTreeSet;

use super::Scope;
use super::remote_inputs::{RemoteInputs, shows_knative};
use crate::diagnostic::{Code, quote};
use crate::input::{ContentHints, TRUST_REMEDY, is_for_serving, path};
use crate::settings::SYSTEM_NAMESPACE;
use crate::workspace::build::Built;
use crate::workspace::inputs::{Remote, RemoteKind};
use crate::workspace::topology::Pair;
use crate::workspace::unit::Unit;
use crate::workspace::unplanned::{Change, Unplanned};

/// Why a remote part is not in a build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SkipReason {
    Offline,
    NotTried,
    Unreachable,
}

impl SkipReason {
    pub(super) fn of(scope: &Scope, was_tried: bool) -> Self {
        match (scope.is_offline, was_tried) {
            (true, _) => Self::Offline,
            (false, false) => Self::NotTried,
            (false, true) => Self::Unreachable,
        }
    }
}

fn have_changed(pair: &Pair) -> bool {
    let [base, head] = [&pair.base, &pair.head].map(|unit| {
        let mut texts = BTreeSet::new();
        if let Some(Unit { files, inputs, .. }) = unit {
            texts.extend(
                inputs
                    .remotes
                    .iter()
                    .map(|it| RemoteInputs::of(files, it).to_text()),
            );
        }
        texts
    });
    base != head
}

pub(super) fn any_shows_knative(unit: &Unit) -> bool {
    unit.inputs.remotes.iter().any(|it| shows_knative(unit, it))
}

/// Fetching is slow, so it is done only if there is a sign of Knative, or if a remote part may be what changed. If no
/// file of the repository has a Service, all the Services may be in remote bases.
pub(super) fn are_worth_fetching(pair: &Pair, has_base: bool, has_services: bool) -> bool {
    if pair.shows_knative() || pair.unit().is_named() {
        return true;
    }
    let mut remotes = pair.unit().inputs.remotes.iter();
    let has_remote_base = remotes.any(|remote| remote.kind == RemoteKind::Base);
    if has_base {
        return pair.is_changed
            && (has_remote_base || have_changed(pair) || pair.units().any(any_shows_knative));
    }
    has_remote_base && !has_services
}

/// Whether the head fetches from a place that the base did not, and not just another version.
pub(super) fn are_new(pair: &Pair) -> bool {
    let place = |remote: &Remote| remote.address.split('?').next().map(str::to_owned);
    let places = |unit: &Unit| BTreeSet::from_iter(unit.inputs.remotes.iter().map(place));
    matches!((&pair.base, &pair.head), (Some(base), Some(head)) if !places(head).is_subset(&places(base)))
}

/// Whether the parts that were left out of a unit may hold Knative objects.
pub(super) fn may_hold_knative(unit: &Unit) -> bool {
    unit.inputs.remotes.iter().any(|it| {
        it.has_knative_address()
            || it.kind == RemoteKind::Base
            || (!unit.hints.defines_serving_object && it.kind != RemoteKind::Plugin)
    })
}

/// Reports the skipped remote parts. A part that may hold Knative objects is affected by every value and edit that the
/// unit applies to it. Any other part is affected only by its own entry and files. `built` is None if the unit was not
/// built.
pub(super) fn unplanned(unit: &Unit, built: Option<&Built>, why: SkipReason) -> Vec<Unplanned> {
    let objects = built.map_or(&[][..], |it| &it.input.manifests);
    let mut unplanned = Vec::new();
    for remote in &unit.inputs.remotes {
        let is_plugin = remote.kind == RemoteKind::Plugin;
        if !is_plugin && built.is_some_and(|it| it.has_remote_parts) {
            continue;
        }
        let mut inputs = RemoteInputs::with_edits(unit, remote, objects);
        let has_no_knative = built.is_some() && !objects.iter().any(is_for_serving);
        let is_expected =
            inputs.has_knative_patch || (has_no_knative && expects_knative(unit, &inputs));
        let has_sign =
            shows_knative(unit, remote) || (is_expected && !is_plugin && !any_shows_knative(unit));
        if !has_sign {
            inputs = RemoteInputs::of(&unit.files, remote);
        }
        let is_beside_it = |file: &str| path::is_within(file, path::parent(&remote.file));
        let mut knative_files = unit.files_with(ContentHints::defines_knative);
        let is_about_knative = has_sign
            || match remote.kind {
                _ if is_a_component(unit, remote) => unit.shows_knative(),
                // These have no values that could show a sign.
                RemoteKind::Base | RemoteKind::File => knative_files.any(is_beside_it),
                RemoteKind::Plugin => unit.is_named(),
                RemoteKind::Chart => false,
            };
        let mut item = explain(remote, why).part(Change::Fingerprint(inputs.to_text()));
        item.is_about_knative = is_about_knative;
        item.also_allowed_as = Some(Code::BuildFailed);
        item.remote = (!is_plugin).then(|| address(remote).to_owned());
        unplanned.push(item.with_inputs(inputs.files));
    }
    unplanned
}

/// A component edits the objects of the kustomization that lists it.
fn is_a_component(unit: &Unit, remote: &Remote) -> bool {
    let body = unit.files.value(&remote.file);
    body["components"].items().contains(&remote.entry)
}

/// Whether a unit is meant to have Knative objects. For a chart a mention of Knative's API does not count,
/// since its values may switch that template off.
fn expects_knative(unit: &Unit, inputs: &RemoteInputs) -> bool {
    unit.is_named()
        || unit.namespace == SYSTEM_NAMESPACE
        || unit.is_chart_named_for_knative()
        || (!unit.is_chart() && ContentHints::of(&inputs.to_text()).names_serving_api)
}

/// Without the token that a URL may have in it.
fn address(remote: &Remote) -> &str {
    remote.address.rsplit('@').next().unwrap_or_default()
}

fn explain(remote: &Remote, why: SkipReason) -> Unplanned {
    let item = |reason: String, remedy: &str| Unplanned::new(&remote.file, reason, remedy);
    let address = quote(address(remote));
    let what = match remote.kind {
        RemoteKind::Base => format!("the remote base {address}"),
        RemoteKind::File => format!("the remote file {address}"),
        RemoteKind::Chart => format!("the remote chart {address}"),
        RemoteKind::Plugin => {
            let reason = format!("the generator {address} is a plugin, which is not run");
            let remedy = "if you build it that way, put `kustomizeArgs: [--enable-alpha-plugins, --enable-exec]` in knplan.yaml, and pass --trust";
            return item(reason, remedy);
        }
    };
    match why {
        SkipReason::Offline => item(
            format!("--offline leaves out {what}"),
            "run knplan without --offline to have it fetched",
        ),
        SkipReason::NotTried => item(
            format!("{what} was not fetched"),
            "name its folder as a PATH to have it fetched",
        ),
        SkipReason::Unreachable if remote.address.starts_with("file://") => item(
            format!("{what} is left out, since it is missing or outside the repository"),
            TRUST_REMEDY,
        ),
        SkipReason::Unreachable => item(
            format!("{what} is left out, since the build fails with its remote parts"),
            "check the network and your access to it, or commit a copy",
        ),
    }
}
