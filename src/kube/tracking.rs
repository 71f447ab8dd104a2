//! The labels and annotations that Argo CD, Flux and Helm use to track the objects that they manage.
//!
//! The tools add these when they apply an object, so a manifest says nothing about them.

use super::managed_by::ManagedBy;
use super::managed_fields;
use super::object::Object;
use crate::value::{Map, Value};

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const INSTANCE: &str = "app.kubernetes.io/instance";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const HELM_RELEASE: &str = "meta.helm.sh/release-name";
pub(crate) const KUSTOMIZATION: &str = "kustomize.toolkit.fluxcd.io";
pub(crate) const HELM_CONTROLLER: &str = "helm.toolkit.fluxcd.io";

/// Whether a label or an annotation is one that a tool uses for tracking.
fn is_tracking(key: &str, value: &Value) -> bool {
    match key.split_once('/') {
        Some(("argocd.argoproj.io", name)) => {
            matches!(name, "tracking-id" | "instance" | "installation-id")
        }
        Some((KUSTOMIZATION | HELM_CONTROLLER, name)) => matches!(name, "name" | "namespace"),
        Some(("meta.helm.sh", _)) => true,
        _ => key == MANAGED_BY && value.str() == "Helm",
    }
}

pub(crate) fn without_tracking(entries: &Map) -> Map {
    entries.without(|key| is_tracking(key, &entries[key]))
}

/// Replaces a manifest's tracking labels and annotations with the live object's, so that applying it does not change
/// them.
///
/// `is_dump` is false if the live object was predicted from a manifest, and so has no label that a tool has added.
pub(crate) fn copy_tracking(
    live: &Object,
    manifest: &mut Object,
    managed_by: Option<&ManagedBy>,
    is_dump: bool,
) {
    let mut labels = with_tracking_of(live.labels(), manifest.labels());
    // Helm overwrites this label. If another tool applies the manifest, the manifest's own value is kept.
    let is_released = live.annotations().contains(HELM_RELEASE)
        || managed_by.is_some_and(|managed_by| managed_by.deployer.is_helm_release());
    let own_manager = &manifest.labels()[MANAGED_BY];
    if own_manager.exists() && !is_tracking(MANAGED_BY, own_manager) && !is_released {
        labels.set(MANAGED_BY, own_manager);
    }
    if is_dump && has_instance_from_argo(live, manifest, managed_by) {
        labels.set(INSTANCE, &live.labels()[INSTANCE]);
    }
    let annotations = with_tracking_of(live.annotations(), manifest.annotations());

    for (field, entries) in [("labels", labels), ("annotations", annotations)] {
        // Metadata of the wrong type is left for admission to report.
        let written = &manifest["metadata"][field];
        if (written.is_map() || !written.exists()) && *written.map() != entries {
            manifest.set_metadata(field, entries);
        }
    }
}

fn with_tracking_of(live: &Map, written: &Map) -> Map {
    let tracking = live.without(|key| !is_tracking(key, &live[key]));
    without_tracking(written).union(&tracking)
}

/// Argo CD can track by the `instance` label, which it then sets to the Application's name. Users set that label too.
fn has_instance_from_argo(
    live: &Object,
    manifest: &Object,
    managed_by: Option<&ManagedBy>,
) -> bool {
    let Some(instance) = live.labels()[INSTANCE].as_str() else {
        return false;
    };
    let is_written = manifest.labels().contains(INSTANCE);
    if let Some(application) = tracked_application(live) {
        return !is_written && instance == application;
    }
    if let Some(managed_by) = managed_by {
        return managed_by.deployer.sets_instance(instance);
    }
    let managers = managed_fields::label_managers(live, INSTANCE);
    if !managers.is_empty() {
        return managers.iter().any(|manager| manager.starts_with("argocd"));
    }
    // Nothing says who wrote it. Kubernetes recommends it together with `app.kubernetes.io/name`, so without that label
    // it is assumed to be Argo CD's.
    !is_written && !live.labels().contains("app.kubernetes.io/name")
}

/// The Application that an object's tracking annotation names.
fn tracked_application(object: &Object) -> Option<&str> {
    let (application, _) = object.annotations()[TRACKING_ID].str().split_once(':')?;
    Some(application)
}

/// The Application that an object's tracking names, by either of Argo CD's methods.
pub(crate) fn argo_instance(live: &Object) -> Option<&str> {
    tracked_application(live).or(live.labels()[INSTANCE].as_str())
}
