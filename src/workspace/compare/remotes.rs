//! Remote bases and charts: when they are fetched, and what is said of those that are left out.

use crate::diagnostic::{Code, quote};
use crate::input::{TRUST_REMEDY, is_for_serving, path};
use crate::workspace::build::Built;
use crate::workspace::inputs::{Remote, RemoteKind};
use crate::workspace::ledger::Omission;
use crate::workspace::topology::Pair;
use crate::workspace::unit::Unit;

/// Why a remote part is not in a build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Absence {
    Offline,
    NotTried,
    Unreachable,
}

fn have_changed(pair: &Pair) -> bool {
    let of = |unit: &Option<Unit>| {
        unit.as_ref()
            .map(|it| it.inputs.remotes.clone())
            .unwrap_or_default()
    };
    let (base, head) = (of(&pair.base), of(&pair.head));
    base.len() != head.len()
        || head
            .iter()
            .any(|remote| !base.iter().any(|other| other.is_like(remote)))
}

/// Fetching is slow, so it takes a sign of Knative, or a remote part that may be what has changed. `has_sources` says
/// whether any file of the repository has a Service. If none has, they may all be in remote bases.
pub(super) fn are_worth_fetching(pair: &Pair, has_base: bool, has_sources: bool) -> bool {
    if pair.shows_knative() || pair.unit().is_named() {
        return true;
    }
    let mut remotes = pair.unit().inputs.remotes.iter();
    let has_remote_base = remotes.any(|remote| remote.kind == RemoteKind::Base);
    if has_base {
        return pair.is_changed && (has_remote_base || have_changed(pair));
    }
    has_remote_base && !has_sources
}

/// Whether the head fetches from a place that the base did not, and not just another version.
pub(super) fn are_new(pair: &Pair) -> bool {
    let (Some(base), Some(head)) = (&pair.base, &pair.head) else {
        return false;
    };
    let place = |remote: &Remote| remote.address.split('?').next().map(str::to_owned);
    let known: Vec<_> = base.inputs.remotes.iter().map(place).collect();
    head.inputs
        .remotes
        .iter()
        .any(|it| !known.contains(&place(it)))
}

/// Whether the parts that were left out of a unit may hold Knative objects.
pub(super) fn may_hold_knative(unit: &Unit) -> bool {
    unit.inputs.remotes.iter().any(|it| {
        it.has_knative_address()
            || it.kind == RemoteKind::Base
            || (!unit.signs.defines_source && it.kind != RemoteKind::Plugin)
    })
}

/// `built` is None for a unit that was not built at all.
pub(super) fn omissions(unit: &Unit, built: Option<&Built>, absence: Absence) -> Vec<Omission> {
    let has_no_knative = built.is_some_and(|it| !it.input.manifests.iter().any(is_for_serving));
    let mut omissions = Vec::new();
    for remote in &unit.inputs.remotes {
        let is_plugin = remote.kind == RemoteKind::Plugin;
        if !is_plugin && built.is_some_and(|it| it.has_remote_parts) {
            continue;
        }
        let is_beside_it = |file: &str| {
            path::is_within(file, path::parent(&remote.file))
                && unit.files.signs(file).defines_knative()
        };
        let is_about_knative = remote.has_knative_address()
            || !remote.knative_values.is_empty()
            || remote.local_files.iter().any(|(file, _)| unit.files.signs(file).mentions_knative)
            // The user, or a patch, expects Knative objects, and no local file has any.
            || (has_no_knative && !is_plugin && (unit.is_named() || unit.shows_knative()))
            || (is_plugin && unit.is_named())
            || (!is_plugin && unit.inputs.paths().any(is_beside_it));
        let versions: Vec<_> = remote
            .local_files
            .iter()
            .map(|(_, version)| version)
            .collect();
        let (reason, remedy) = explain(remote, absence);
        let evidence = format!("{} {versions:?} {:?}", remote.entry, remote.knative_values);
        let omission = Omission::new(&remote.file, reason, remedy)
            .about_knative(is_about_knative)
            .going_by(evidence, Vec::new());
        omissions.push(omission.also_allowed_as(Code::BuildFailed));
    }
    for file in built.iter().flat_map(|built| &built.dropped_patches) {
        let reason = "it patches an object of a remote part that is left out";
        omissions.push(Omission::new(
            file,
            reason,
            "run knplan where it can fetch that, and without --offline",
        ));
    }
    omissions
}

fn explain(remote: &Remote, absence: Absence) -> (String, &'static str) {
    // A URL may have a token in it.
    let address = quote(remote.address.rsplit('@').next().unwrap_or_default());
    let what = match remote.kind {
        RemoteKind::Base => format!("the remote base {address}"),
        RemoteKind::File => format!("the remote file {address}"),
        RemoteKind::Chart => format!("the remote chart {address}"),
        RemoteKind::Plugin => {
            let remedy = "if you build it that way, put `kustomizeArgs: [--enable-alpha-plugins, --enable-exec]` in knplan.yaml, and pass --trust";
            return (
                format!("the generator {address} is a plugin, which is not run"),
                remedy,
            );
        }
    };
    match absence {
        Absence::Offline => (
            format!("--offline leaves out {what}"),
            "run knplan without --offline to have it fetched",
        ),
        Absence::NotTried => (
            format!("{what} was not fetched"),
            "name its folder as a PATH to have it fetched",
        ),
        Absence::Unreachable if remote.address.starts_with("file://") => (
            format!("{what} is left out, since it is missing or outside the repository"),
            TRUST_REMEDY,
        ),
        Absence::Unreachable => (
            format!("{what} is left out, since the build fails with its remote parts"),
            "check the network and your access to it, or commit a copy",
        ),
    }
}
