//! What becomes of an object that has left the manifests: it is deleted, or its GitOps tool leaves it in the cluster.

use std::collections::{BTreeMap, BTreeSet};

use super::live::{Live, unowned_sources};
use super::request::{Baseline, Request};
use super::sources::unknown_api;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, quote};
use crate::kube::delivery::{FluxMark, own_sync_option};
use crate::kube::{Delivery, Fate, Key, Manifest, Object, Tool, tracking};
use crate::settings::is_settings;
use crate::value::Value;

const ARGO_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
const RESOURCE_POLICY: &str = "helm.sh/resource-policy";

/// The live sources that the plan deletes. Each that stays although the manifests lack it gets a note.
pub(super) fn pruned(
    request: &Request,
    sources: &BTreeMap<Key, Manifest>,
    live: &Live,
    baseline: Baseline,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Key> {
    if baseline != Baseline::Predicted && !request.options.prune {
        return Vec::new();
    }
    let mut pruned = Vec::new();
    for source in removed_sources(request, sources, &live.cluster, baseline) {
        let delivery = match live.manifests.get(&source.key) {
            Some(manifest) => manifest.delivery.as_deref(),
            None => tracked_delivery(source, &request.manifests),
        };
        if let Some(reason) = reason_to_keep(source, delivery) {
            diagnostics.push(kept_note(&source.key, &reason));
            continue;
        }
        diagnostics.extend(delivery.and_then(pending_note));
        pruned.push(source.key.clone());
    }
    pruned
}

/// The manifests of the base that the head lacks, that are no sources, and that stay in the cluster all the same.
pub(super) fn kept_context(
    base: &[Manifest],
    head: &[Manifest],
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Manifest> {
    let present: BTreeSet<Key> = head.iter().filter_map(Manifest::key).collect();
    let mut kept = Vec::new();
    for manifest in base {
        if let Some(key) = manifest.key()
            && !key.kind.is_source()
            && !present.contains(&key)
            && let Some(reason) = reason_to_keep(&manifest.body, manifest.delivery.as_deref())
        {
            if is_settings(manifest) {
                diagnostics.push(kept_note(&key, &reason));
            }
            kept.push(manifest.clone());
        }
    }
    kept
}

/// Whether an object stays in the cluster when its manifest goes.
pub(super) fn is_kept(manifest: &Manifest) -> bool {
    reason_to_keep(&manifest.body, manifest.delivery.as_deref()).is_some()
}

/// The live sources without an owner that the manifests lack.
fn removed_sources<'a>(
    request: &Request,
    sources: &BTreeMap<Key, Manifest>,
    live: &'a Cluster,
    baseline: Baseline,
) -> Vec<&'a Object> {
    // A slip in `apiVersion` or `kind` is an error, and no wish to delete.
    let mut misspelt = BTreeSet::new();
    for manifest in &request.manifests {
        if unknown_api(manifest).is_some() {
            misspelt.insert((manifest.namespace.as_str(), manifest.name()));
        }
    }
    let namespaces: BTreeSet<_> = sources.keys().map(|key| &key.namespace).collect();

    let mut removed = Vec::new();
    for key in unowned_sources(live) {
        if sources.contains_key(&key)
            || misspelt.contains(&(key.namespace.as_str(), key.name.as_str()))
        {
            continue;
        }
        let Some(source) = live.get(&key) else {
            continue;
        };
        // A dump also holds what other people and other controllers have applied.
        let is_ours = baseline == Baseline::Predicted
            || (namespaces.contains(&key.namespace) && !has_outside_owner(source, live));
        if is_ours {
            removed.push(source);
        }
    }
    removed
}

/// An owner that the source itself owns, as in damaged input, does not count.
fn has_outside_owner(source: &Object, live: &Cluster) -> bool {
    let family = live.family(source);
    let is_outside = |owner: &Value| family.iter().all(|member| *member.uid() != owner["uid"]);
    source.owners().iter().any(is_outside)
}

/// Of the owners that deliver `manifests`, the one that a live object's tracking names.
fn tracked_delivery<'a>(live: &Object, manifests: &'a [Manifest]) -> Option<&'a Delivery> {
    let mut deliveries = manifests
        .iter()
        .filter_map(|manifest| manifest.delivery.as_deref());
    deliveries.find(|delivery| tracking::is_tracked_by(live, delivery))
}

/// Completes a sentence that ends with "since". None if the object is deleted.
///
/// A tool heeds only its own marks. Where the tool is not known, those of any count.
fn reason_to_keep(object: &Value, delivery: Option<&Delivery>) -> Option<String> {
    let Some(delivery) = delivery else {
        return argo_mark(object, "Prune")
            .or_else(|| flux_mark(object))
            .or_else(|| helm_mark(object));
    };
    if delivery.is_suspended() {
        return Some(format!("the {delivery} is suspended"));
    }
    match delivery.tool {
        Tool::ArgoCd if delivery.owner_fate != Fate::Stays => {
            argo_option(object, delivery, "Delete")
                .or_else(|| helm_mark(object))
                .or_else(|| set_policy(delivery))
        }
        Tool::ArgoCd => argo_option(object, delivery, "Prune").or_else(|| argo_policy(delivery)),
        Tool::FluxKustomization => flux_mark(object).or_else(|| kustomization_policy(delivery)),
        Tool::FluxHelmRelease => helm_mark(object),
    }
}

/// With `confirm`, Argo CD waits for somebody to approve the deletion.
fn holds_back(value: &str) -> bool {
    matches!(value, "false" | "confirm")
}

fn argo_mark(object: &Value, option: &str) -> Option<String> {
    let value = own_sync_option(object, option)?;
    holds_back(value).then(|| format!("it has the sync option `{option}={value}`"))
}

/// An object's own sync option wins over its Application's.
fn argo_option(object: &Value, application: &Delivery, option: &str) -> Option<String> {
    if own_sync_option(object, option).is_some() {
        return argo_mark(object, option);
    }
    let value = application.sync_option(option)?;
    holds_back(value).then(|| format!("the {application} has the sync option `{option}={value}`"))
}

fn argo_policy(application: &Delivery) -> Option<String> {
    if automated_sync(application)?["prune"].is_true() {
        return None;
    }
    Some(format!(
        "the automated sync of the {application} lacks `prune: true`"
    ))
}

/// None if the Application is synced by hand.
fn automated_sync(application: &Delivery) -> Option<&Value> {
    let automated = &application.owner["spec"]["syncPolicy"]["automated"];
    let is_enabled = automated.is_map() && automated["enabled"] != Value::Bool(false);
    is_enabled.then_some(automated)
}

/// An ApplicationSet gives its Applications the finalizer, unless its `syncPolicy` says to keep what they deployed.
fn set_policy(application: &Delivery) -> Option<String> {
    let mut owners = application.owner["metadata"]["ownerReferences"]
        .items()
        .iter();
    let set = owners.find(|owner| owner["kind"].str() == "ApplicationSet")?;
    let name = quote(set["name"].str());
    (!has_finalizer(application))
        .then(|| format!("the `syncPolicy` of the ApplicationSet {name} preserves it"))
}

fn has_finalizer(application: &Delivery) -> bool {
    let mut finalizers = application.owner["metadata"]["finalizers"].items().iter();
    finalizers.any(|finalizer| finalizer.str().starts_with(ARGO_FINALIZER))
}

fn flux_mark(object: &Value) -> Option<String> {
    let marks = [FluxMark::NO_PRUNE, FluxMark::NO_RECONCILE, FluxMark::IGNORE];
    let mark = marks.into_iter().find(|mark| mark.is_on(object))?;
    Some(format!("it is marked {mark}"))
}

fn kustomization_policy(kustomization: &Delivery) -> Option<String> {
    let spec = &kustomization.owner["spec"];
    if kustomization.owner_fate != Fate::Stays {
        match spec["deletionPolicy"].str() {
            "Delete" | "WaitForTermination" => return None,
            "Orphan" => return Some(format!("the {kustomization} has `deletionPolicy: Orphan`")),
            _ => {}
        }
    }
    (!spec["prune"].is_true()).then(|| format!("the {kustomization} lacks `prune: true`"))
}

fn helm_mark(object: &Value) -> Option<String> {
    let policy = object["metadata"]["annotations"][RESOURCE_POLICY].str();
    let is_kept = policy.trim().eq_ignore_ascii_case("keep");
    is_kept.then(|| format!("it is marked `{RESOURCE_POLICY}: keep`"))
}

fn kept_note(key: &Key, reason: &str) -> Diagnostic {
    let namespace = quote(&key.namespace);
    let message = format!(
        "the {key} in {namespace} leaves the manifests and stays in the cluster, since {reason}"
    );
    let mut note =
        Diagnostic::note(Code::NotPruned, message).help("if it should go, delete it by hand");
    note.subject = Some(key.subject());
    note
}

/// What else must happen before Argo CD deletes anything. None if it does so on its own.
fn pending_note(delivery: &Delivery) -> Option<Diagnostic> {
    if delivery.owner_fate == Fate::Redirected {
        let message = format!(
            "the {delivery} moves to another cluster, and nothing deletes its objects in the one that it leaves"
        );
        let help = "they keep running there until you delete them by hand";
        return Some(Diagnostic::note(Code::PendingDeletion, message).help(help));
    }
    if delivery.tool != Tool::ArgoCd {
        return None;
    }
    if delivery.owner_fate == Fate::Removed {
        return Some(finalizer_note(delivery));
    }
    if automated_sync(delivery).is_some() {
        return None;
    }
    let message = format!(
        "the {delivery} has no automated sync, so its deletions wait for a sync with prune"
    );
    let help = "after the merge, run `argocd app sync --prune`, or tick Prune in the sync dialog";
    Some(Diagnostic::note(Code::PendingDeletion, message).help(help))
}

fn finalizer_note(application: &Delivery) -> Diagnostic {
    if has_finalizer(application) {
        let message = format!(
            "the {application} is removed, and its finalizer deletes its objects once it is deleted itself"
        );
        let help = "see that whatever applies the Application also prunes it";
        return Diagnostic::note(Code::PendingDeletion, message).help(help);
    }
    let message = format!(
        "the {application} is removed, and its objects go with it only if it has the finalizer `{ARGO_FINALIZER}`"
    );
    let help = "`argocd app delete` adds the finalizer. Without it, the objects keep running";
    Diagnostic::note(Code::PendingDeletion, message).help(help)
}
