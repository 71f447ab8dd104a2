//! After the controllers have run: which Knative objects did not become Ready, and which line of the manifest is to
//! blame.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::conditions::{Condition, ROLLOUT_IN_PROGRESS};
use crate::api::keys;
use crate::api::networking::StoredRule;
use crate::cluster::Cluster;
use crate::controllers::ReconcileDiagnostic;
use crate::diagnostic::{Code, Diagnostic, Severity, quote};
use crate::kube::{Key, Kind, Manifest, Object};
use crate::value::{FieldPath, Step};

/// `accepted` are the objects that passed admission.
pub(super) fn diagnose(
    cluster: &Cluster,
    parents: &BTreeMap<Key, Manifest>,
    accepted: &BTreeSet<&Key>,
    reconcile_diagnostics: Vec<(Key, ReconcileDiagnostic)>,
) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let mut explained = FxHashSet::default();
    for (key, reported) in reconcile_diagnostics
        .into_iter()
        .chain(host_conflicts(cluster))
    {
        let Some(object) = cluster.get(&key) else {
            continue;
        };
        let lineage: Vec<&Object> = cluster.lineage(object).collect();
        let diagnostic = match lineage
            .iter()
            .position(|owner| parents.contains_key(&owner.key))
        {
            Some(depth) if accepted.contains(&lineage[depth].key) => {
                for_manifest(reported, &lineage, depth, &parents[&lineage[depth].key])
            }
            // A manifest that was refused has its error already.
            Some(_) => None,
            None => for_live_only(reported, &lineage, cluster.root_of(object)),
        };
        if diagnostic.as_ref().is_some_and(Diagnostic::is_error) {
            explained.extend(lineage.iter().map(|owner| &owner.key));
        }
        diagnostics.extend(diagnostic);
    }
    for &key in accepted {
        if !explained.contains(key)
            && let Some(parent) = cluster.get(key)
            && !is_ready_or_rolling_out(parent)
        {
            diagnostics.push(parents[key].locate(not_ready(parent)));
        }
    }
    diagnostics
}

/// `lineage` is the object that the diagnostic is about, followed by its owners. `manifest` is that of
/// `lineage[depth]`.
fn for_manifest(
    reported: ReconcileDiagnostic,
    lineage: &[&Object],
    depth: usize,
    manifest: &Manifest,
) -> Option<Diagnostic> {
    let parent = lineage[depth];
    if is_in_unused_revision(lineage, parent) {
        return None;
    }
    let mut diagnostic = reported.diagnostic;
    // A Ready object keeps serving, so its error is only a warning, unless Knative does not notice the problem.
    let is_unnoticed = matches!(diagnostic.code, Code::HostConflict | Code::RolloutCrash);
    if diagnostic.is_error() && !is_unnoticed && is_ready_or_rolling_out(parent) {
        diagnostic.severity = Severity::Warning;
    }
    if let Some(path) = diagnostic.path.take() {
        diagnostic.path = in_parent(path, reported.kind, lineage, depth);
    }
    diagnostic.subject = Some(parent.key.subject());
    Some(manifest.locate(diagnostic))
}

/// For an object that exists only in the cluster: errors become warnings, and other diagnostics are dropped.
fn for_live_only(
    reported: ReconcileDiagnostic,
    lineage: &[&Object],
    parent: &Object,
) -> Option<Diagnostic> {
    let mut diagnostic = reported.diagnostic;
    if !diagnostic.is_error() || is_in_unused_revision(lineage, parent) {
        return None;
    }
    diagnostic.severity = Severity::Warning;
    diagnostic.path = None;
    diagnostic.subject = Some(parent.key.subject());
    Some(diagnostic)
}

/// Whether an object belongs to an old Revision that no Route uses any more.
fn is_in_unused_revision(lineage: &[&Object], parent: &Object) -> bool {
    let is_in_reserve = |object: &Object| object.labels()[keys::ROUTING_STATE].str() == "reserve";
    lineage
        .iter()
        .any(|object| is_in_reserve(object) && !is_newest(object, parent))
}

/// Maps a field of a child of `kind` to the field of `lineage[depth]` that it comes from. None if there is no such
/// field.
fn in_parent(
    mut path: FieldPath,
    kind: Kind,
    lineage: &[&Object],
    depth: usize,
) -> Option<FieldPath> {
    // A child that was refused is not in the cluster, and so not in the lineage.
    if kind != lineage[0].key.kind {
        path = in_owner(path, kind)?;
    }
    for object in &lineage[..depth] {
        if object.key.kind == Kind::Revision && !is_newest(object, lineage[depth]) {
            return None;
        }
        path = in_owner(path, object.key.kind)?;
    }
    Some(path)
}

fn not_ready(parent: &Object) -> Diagnostic {
    let ready = Condition::ready(parent);
    let why = ready
        .message
        .lines()
        .next()
        .unwrap_or("it waits for its newest Revision");
    let message = format!("the {} would not become ready: {why}", parent.key);
    let help = "fix the object that it is waiting for. If that object is already failing in the cluster, `knplan status` on the dump says why";
    Diagnostic::error(Code::NotReady, message).help(help)
}

fn is_ready_or_rolling_out(parent: &Object) -> bool {
    let ready = Condition::ready(parent);
    ready.is_true() || ready.reason == ROLLOUT_IN_PROGRESS
}

/// Whether a Revision is the one that the Knative object's template describes.
fn is_newest(revision: &Object, parent: &Object) -> bool {
    revision.key == parent.key
        || parent.status()["latestCreatedRevisionName"].str() == revision.name()
}

/// Maps a field of an object of this kind to the field of its owner that it comes from.
fn in_owner(path: FieldPath, kind: Kind) -> Option<FieldPath> {
    let annotations = FieldPath::of(&["metadata", "annotations"]);
    let is_inherited =
        matches!(path.after(&["metadata"]), Some([Step::Key(field), ..]) if field != "name");
    match kind {
        Kind::Configuration | Kind::Route => Some(path),
        Kind::Revision => Some(FieldPath::of(&["spec", "template"]).join(&path.0)),
        _ if is_inherited => Some(path),
        Kind::Deployment => Some(match path.after(&["spec", "template"]) {
            Some(in_pod) => FieldPath(in_pod.to_vec()),
            None if path.last_key() == "progressDeadlineSeconds" => {
                annotations.key(keys::PROGRESS_DEADLINE.key())
            }
            None => annotations,
        }),
        Kind::HorizontalPodAutoscaler => Some(annotations),
        Kind::PodAutoscaler => Some(path),
        _ => None,
    }
}

/// Finds Ingresses that share a host. Knative creates both, and the gateway then serves only one.
fn host_conflicts(cluster: &Cluster) -> Vec<(Key, ReconcileDiagnostic)> {
    let mut conflicts = Vec::new();
    for (host, mut claimants) in ingresses_by_host(cluster) {
        if claimants.len() < 2 {
            continue;
        }
        claimants.sort_by_key(|ingress| &ingress.key);
        for (position, ingress) in claimants.iter().enumerate() {
            let conflicting = if position == 0 {
                claimants[1]
            } else {
                claimants[0]
            };
            let other = &cluster.root_of(conflicting).key;
            let message = format!(
                "the host {} is also used by the {other} in `{}`, and only one of them can have it",
                quote(host),
                other.namespace
            );
            let help = "rename one, or use a `domain-template` that gives them different hosts";
            let reported = ReconcileDiagnostic {
                kind: Kind::Ingress,
                diagnostic: Diagnostic::error(Code::HostConflict, message).help(help),
            };
            conflicts.push((ingress.key.clone(), reported));
        }
    }
    conflicts
}

fn ingresses_by_host(cluster: &Cluster) -> FxHashMap<&str, Vec<&Object>> {
    let mut by_host: FxHashMap<&str, Vec<&Object>> = FxHashMap::default();
    for ingress in cluster.of_kind(Kind::Ingress) {
        for host in StoredRule::all_of(ingress).filter_map(StoredRule::full_host) {
            let claimants = by_host.entry(host).or_default();
            // An Ingress may have two rules for one host.
            if claimants.last().is_none_or(|last| last.key != ingress.key) {
                claimants.push(ingress);
            }
        }
    }
    by_host
}
