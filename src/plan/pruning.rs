//! Whether an object that was removed from the manifests is deleted, or is left in the cluster by its GitOps tool.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::declared::key_of;
use super::live::{Live, unowned_parents};
use super::parents::{serving_key, unknown_api};
use super::request::{Baseline, Request};
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::{DeployerChange, Key, ManagedBy, Manifest, Object, marks};
use crate::settings::is_settings;
use crate::value::Value;

/// The live Knative objects that the plan deletes. Adds a note for each removed object that is not deleted.
pub(super) fn pruned(
    request: &Request,
    parents: &BTreeMap<Key, Manifest>,
    live: &Live,
    baseline: Baseline,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Key> {
    if baseline != Baseline::Predicted && !request.options.prune {
        return Vec::new();
    }
    let mut pruned = Vec::new();
    for parent in removed_parents(request, parents, live, baseline) {
        let managed_by = match live.manifests.get(&parent.key) {
            Some(manifest) => manifest.managed_by.as_deref(),
            None => tracking_deployer(parent, &request.manifests),
        };
        if let Some(reason) = reason_to_keep(parent, managed_by) {
            diagnostics.push(kept_note(&parent.key, &reason));
            continue;
        }
        diagnostics.extend(managed_by.and_then(|it| pending_note(it, &request.manifests)));
        pruned.push(parent.key.clone());
    }
    pruned
}

/// The non-Knative manifests that the change removes, and that stay in the cluster anyway.
pub(super) fn kept_non_knative(
    base: &[Manifest],
    head: &[Manifest],
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Manifest> {
    let present: FxHashSet<Key> = head.iter().filter_map(key_of).collect();
    let mut kept = Vec::new();
    for manifest in base {
        if let Some(key) = key_of(manifest)
            && !key.kind.is_serving()
            && !present.contains(&key)
            && let Some(reason) = reason_to_keep(&manifest.body, manifest.managed_by.as_deref())
        {
            if is_settings(manifest) {
                diagnostics.push(kept_note(&key, &reason));
            }
            kept.push(manifest.clone());
        }
    }
    kept
}

/// Whether an object stays in the cluster when its manifest is removed.
pub(super) fn is_kept(manifest: &Manifest) -> bool {
    reason_to_keep(&manifest.body, manifest.managed_by.as_deref()).is_some()
}

/// The live Knative objects that have no owner and no manifest.
fn removed_parents<'a>(
    request: &Request,
    parents: &BTreeMap<Key, Manifest>,
    live: &'a Live,
    baseline: Baseline,
) -> Vec<&'a Object> {
    let mut declared = FxHashSet::default();
    // A new typo in `kind` is reported as an error. It must not also delete the live object of that name.
    let mut misspelt = FxHashSet::default();
    for manifest in &request.manifests {
        let Some(key) = serving_key(manifest) else {
            continue;
        };
        if !live.manifests.contains_key(&key) && unknown_api(manifest).is_some() {
            misspelt.insert((manifest.namespace.as_str(), manifest.name()));
        }
        declared.insert(key);
    }
    let namespaces: FxHashSet<_> = parents.keys().map(|key| &key.namespace).collect();

    let unowned = unowned_parents(&live.cluster);
    let stored = unowned.iter().filter_map(|key| live.cluster.get(key));
    let mut removed = Vec::new();
    for parent in stored.chain(live.unplanned.values()) {
        let key = &parent.key;
        if declared.contains(key) || misspelt.contains(&(key.namespace.as_str(), key.name.as_str()))
        {
            continue;
        }
        // A dump also contains objects that other people and other controllers applied.
        let is_ours = baseline == Baseline::Predicted
            || (namespaces.contains(&key.namespace) && !has_outside_owner(parent, &live.cluster));
        if is_ours {
            removed.push(parent);
        }
    }
    removed
}

/// Ignores an owner that the object itself owns, which happens only in damaged input.
fn has_outside_owner(parent: &Object, live: &Cluster) -> bool {
    let family = live.family(parent);
    let is_outside = |owner: &Value| family.iter().all(|member| *member.uid() != owner["uid"]);
    parent.owners().iter().any(is_outside)
}

/// The Application, Kustomization or HelmRelease that tracks the live object, among those that deploy `manifests`.
fn tracking_deployer<'a>(live: &Object, manifests: &'a [Manifest]) -> Option<&'a ManagedBy> {
    let mut managers = manifests
        .iter()
        .filter_map(|manifest| manifest.managed_by.as_deref());
    managers.find(|managed_by| managed_by.deployer.tracks(live))
}

/// Why the object is kept, worded to follow "since". None if it is deleted.
///
/// Each tool respects only its own annotations. If the tool is unknown, those of any tool count.
fn reason_to_keep(object: &Value, managed_by: Option<&ManagedBy>) -> Option<String> {
    let Some(ManagedBy {
        deployer,
        deployer_change,
    }) = managed_by
    else {
        return marks::kept_by_any_tool(object);
    };
    if deployer.is_suspended() {
        return Some(format!("the {deployer} is suspended"));
    }
    deployer.reason_to_keep(object, *deployer_change)
}

fn kept_note(key: &Key, reason: &str) -> Diagnostic {
    let namespace = quote(&key.namespace);
    let message = format!(
        "the {key} in {namespace} is removed from the manifests but stays in the cluster, since {reason}"
    );
    let mut note =
        Diagnostic::note(Code::NotPruned, message).help("to remove the object, delete it by hand");
    note.subject = Some(key.subject());
    note
}

/// A note on the step that is needed before the tool deletes anything. None if it deletes automatically.
fn pending_note(
    ManagedBy {
        deployer,
        deployer_change,
    }: &ManagedBy,
    head: &[Manifest],
) -> Option<Diagnostic> {
    let mut managers = head.iter().filter_map(|it| it.managed_by.as_deref());
    let is_emptied = !managers.any(|it| Arc::ptr_eq(&it.deployer, deployer));
    let (message, help) = match deployer_change {
        DeployerChange::Redirected => (
            format!(
                "the {deployer} moves to another cluster, and nothing deletes its objects in the old cluster"
            ),
            "they keep running there until you delete them by hand",
        ),
        DeployerChange::Stays | DeployerChange::Removed => {
            deployer.pending_deletion(*deployer_change, is_emptied)?
        }
    };
    Some(Diagnostic::note(Code::PendingDeletion, message).help(help))
}
