//! The Knative objects in the manifests.

use std::collections::BTreeMap;

use super::retired_api;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::settings::{Release, is_settings};
use crate::value::FieldPath;

const GROUP: &str = "serving.knative.dev";

#[derive(Default)]
pub(super) struct Parents {
    pub planned: BTreeMap<Key, Manifest>,
    /// Objects that the cluster's release may accept, but that knplan cannot model. Each gets a warning.
    pub unmodelled: BTreeMap<Key, Manifest>,
}

/// If two manifests have the same key, the later one wins, as with kubectl.
pub(super) fn collect(
    manifests: &[Manifest],
    release: &Release,
    diagnostics: &mut Vec<Diagnostic>,
) -> Parents {
    let mut parents = Parents::default();
    for manifest in manifests {
        let Some(key) = serving_key(manifest) else {
            continue;
        };
        let mut manifest = manifest.clone();
        if retired_api::is_served(&manifest, release) {
            if let Some(warning) = retired_api::other_schema(&manifest) {
                diagnostics.push(manifest.locate(warning));
                parents.unmodelled.insert(key, manifest);
                continue;
            }
            manifest.body.set("apiVersion", key.kind.api_version());
        } else if let Some(refusal) = unknown_api(&manifest) {
            diagnostics.push(manifest.locate(refusal));
            continue;
        }
        if let Some(earlier) = parents.planned.insert(key.clone(), manifest.clone()) {
            diagnostics.push(manifest.locate(duplicate(&key, &earlier)));
        }
    }
    parents
}

/// The key of the Knative object that a manifest is meant to be, even if its `apiVersion` or `kind` is wrong.
pub(super) fn serving_key(manifest: &Manifest) -> Option<Key> {
    if unknown_api(manifest).is_none() {
        return manifest.key().filter(|key| key.kind.is_serving());
    }
    let name = nearest(manifest.body["kind"].str(), serving_kinds().map(Kind::name));
    let kind = serving_kinds().find(|kind| Some(kind.name()) == name);
    let kind = kind.unwrap_or(Kind::KnativeService);
    Some(Key::new(kind, &manifest.namespace, manifest.name()))
}

fn duplicate(key: &Key, earlier: &Manifest) -> Diagnostic {
    let first = earlier.origin.value(&FieldPath::of(&["metadata", "name"]));
    let message = format!(
        "the {key} is also defined at {}, and only this one is planned",
        first.file_and_line()
    );
    Diagnostic::warning(Code::DuplicateObject, message)
        .help("remove one; if they are for different clusters, plan each on its own")
}

/// An error if a manifest is meant for Knative Serving, and names a kind or a version that it does not have.
pub(super) fn unknown_api(manifest: &Manifest) -> Option<Diagnostic> {
    let name = manifest.body["kind"].str();
    let version = manifest.body["apiVersion"].str();
    match serving_kinds().find(|kind| kind.name() == name) {
        Some(kind) if version == kind.api_version() => None,
        Some(kind) => unknown_version(manifest, kind, version),
        None if group_of(version) == GROUP && !is_settings(manifest) => Some(unknown_kind(name)),
        None => None,
    }
}

fn serving_kinds() -> impl Iterator<Item = Kind> {
    Kind::ALL.iter().copied().filter(|kind| kind.is_serving())
}

/// Unlike Kubernetes, treats a value without a slash as a group: the likely mistake is a forgotten version.
fn group_of(api_version: &str) -> &str {
    api_version.split('/').next().unwrap_or_default()
}

/// None if the manifest belongs to another API that has a kind of the same name.
fn unknown_version(manifest: &Manifest, kind: Kind, version: &str) -> Option<Diagnostic> {
    let name = kind.name();
    let served = kind.api_version();
    let spec = &manifest.body["spec"];
    let has_knative_spec = spec["template"].exists() || spec["traffic"].exists();

    let (message, help);
    if version == "serving.knative.dev/v1alpha1" && kind != Kind::DomainMapping {
        message = format!("Knative no longer serves {}", quote(version));
        help = format!(
            "use `{served}`, in which `runLatest`, `release` and `revisionTemplate` became `spec.template` and `spec.traffic`, and `container` became `containers`"
        );
    } else if version.is_empty() && has_knative_spec {
        message = format!("this {name} has no `apiVersion`");
        help = format!("add `apiVersion: {served}`");
    } else if nearest(group_of(version), [GROUP]).is_some()
        || (version == "v1" && has_knative_spec)
        || manifest.is_service_with_wrong_api_version()
    {
        message = format!(
            "there is no Knative {name} in the API version {}",
            quote(version)
        );
        help = format!("use `{served}`");
    } else {
        return None;
    }
    let error = Diagnostic::error(Code::UnknownApi, message);
    Some(error.on(FieldPath::of(&["apiVersion"])).help(help))
}

fn unknown_kind(name: &str) -> Diagnostic {
    let known: Vec<&str> = serving_kinds().map(Kind::name).collect();
    let help = match nearest(name, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("its kinds are {}", known.join(", ")),
    };
    let message = match name {
        "" => "this object has no `kind`".into(),
        _ => format!("Knative Serving has no kind {}", quote(name)),
    };
    Diagnostic::error(Code::UnknownApi, message)
        .on(FieldPath::of(&["kind"]))
        .help(help)
}

/// An error if a manifest was applied over another object's child, and pruning that owner then deleted it.
pub(super) fn deleted_with_owner(
    manifest: &Manifest,
    key: &Key,
    before: &Cluster,
    after: &Cluster,
) -> Option<Diagnostic> {
    if after.get(key).is_some() {
        return None;
    }
    let owner = &before.root_of(before.get(key)?).key;
    let message = format!(
        "the {key} exists and belongs to the {owner}, so the cluster deletes it along with that owner"
    );
    let help = format!(
        "delete the {} first, with `kubectl delete --cascade=orphan` to keep it serving; or choose another name",
        owner.kind.name()
    );
    Some(manifest.locate(Diagnostic::error(Code::NotOwned, message).help(help)))
}
