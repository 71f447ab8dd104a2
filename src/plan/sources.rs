//! The Knative objects in the manifests, and those in the cluster that the manifests lack.

use std::collections::{BTreeMap, BTreeSet};

use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, nearest, quote};
use crate::kube::{Key, Kind, Manifest, Object};
use crate::value::FieldPath;

const GROUP: &str = "serving.knative.dev";

/// Of two with one name the later wins, as with kubectl.
pub(super) fn collect(
    manifests: &[Manifest],
    diagnostics: &mut Vec<Diagnostic>,
) -> BTreeMap<Key, Manifest> {
    let mut sources = BTreeMap::new();
    for manifest in manifests {
        if let Some(refusal) = unknown_api(manifest) {
            diagnostics.push(manifest.locate(refusal));
        } else if let Some(key) = manifest.key().filter(|key| key.kind.is_source())
            && let Some(earlier) = sources.insert(key.clone(), manifest.clone())
        {
            let first = earlier.origin.value(&FieldPath::of(&["metadata", "name"]));
            let message = format!(
                "the {key} is also defined at {}:{}, and only this one is planned",
                first.file(),
                first.line()
            );
            let warning = Diagnostic::warning(Code::DuplicateObject, message);
            diagnostics.push(
                manifest.locate(
                    warning.help(
                        "remove one; if they are for different clusters, plan each on its own",
                    ),
                ),
            );
        }
    }
    sources
}

/// For a manifest that is meant for Knative Serving, and names a kind or a version that it does not have.
fn unknown_api(manifest: &Manifest) -> Option<Diagnostic> {
    let (version, name) = (
        manifest.body["apiVersion"].str(),
        manifest.body["kind"].str(),
    );
    let kinds = || Kind::ALL.iter().copied().filter(|kind| kind.is_source());
    let (kind, group) = (
        kinds().find(|kind| kind.name() == name),
        version.split('/').next().unwrap_or_default(),
    );
    let has_knative_spec =
        manifest.body["spec"]["template"].exists() || manifest.body["spec"]["traffic"].exists();
    let (field, message, help) = match kind {
        Some(kind) if version == kind.api_version() => return None,
        Some(kind) if version == format!("{GROUP}/v1alpha1") && kind != Kind::DomainMapping => (
            "apiVersion",
            format!("Knative no longer serves {}", quote(version)),
            format!(
                "use `{}`, in which `runLatest`, `release` and `revisionTemplate` became `spec.template` and `spec.traffic`, and `container` became `containers`",
                kind.api_version()
            ),
        ),
        Some(kind) if version.is_empty() && has_knative_spec => (
            "apiVersion",
            format!("this {name} has no `apiVersion`"),
            format!("add `apiVersion: {}`", kind.api_version()),
        ),
        Some(kind)
            if nearest(group, [GROUP]).is_some()
                || (version == "v1" && has_knative_spec)
                || manifest.is_stray_service() =>
        {
            (
                "apiVersion",
                format!(
                    "there is no Knative {name} in the API version {}",
                    quote(version)
                ),
                format!("use `{}`", kind.api_version()),
            )
        }
        None if group == GROUP => {
            let known: Vec<_> = kinds().map(Kind::name).collect();
            let help = nearest(name, known.iter().copied())
                .map_or(format!("its kinds are {}", known.join(", ")), |near| {
                    format!("did you mean `{near}`?")
                });
            let message = if name.is_empty() {
                "this object has no `kind`".into()
            } else {
                format!("Knative Serving has no kind {}", quote(name))
            };
            ("kind", message, help)
        }
        _ => return None,
    };
    Some(
        Diagnostic::error(Code::UnknownApi, message)
            .on(FieldPath::of(&[field]))
            .help(help),
    )
}

/// The live sources without an owner that the manifests lack. Unless `everywhere`, only in the manifests' namespaces.
pub(super) fn pruned(
    live: &Cluster,
    sources: &BTreeMap<Key, Manifest>,
    manifests: &[Manifest],
    everywhere: bool,
) -> Vec<Key> {
    // A slip in `apiVersion` or `kind` is an error, and no wish to delete.
    let misspelt: BTreeSet<_> = manifests
        .iter()
        .filter(|manifest| unknown_api(manifest).is_some())
        .map(|manifest| (&manifest.namespace, manifest.name()))
        .collect();
    let namespaces: BTreeSet<_> = sources.keys().map(|key| &key.namespace).collect();
    let mut keys = super::live::unowned_sources(live);
    keys.retain(|key| {
        !sources.contains_key(key)
            && !misspelt.contains(&(&key.namespace, key.name.as_str()))
            && (everywhere
                || (namespaces.contains(&key.namespace)
                    && live
                        .get(key)
                        .is_some_and(|source| !is_held_from_outside(source, live))))
    });
    keys
}

/// For a source that was applied onto another's child, and went when that other was pruned.
pub(super) fn deleted_with_owner(
    manifest: &Manifest,
    key: &Key,
    before: &Cluster,
    after: &Cluster,
) -> Option<Diagnostic> {
    let owner = &before
        .root_of(before.get(key).filter(|_| after.get(key).is_none())?)
        .key;
    let message = format!(
        "the {key} exists and belongs to the {owner}, so the cluster deletes it along with that"
    );
    let help = format!(
        "delete the {} first, with `kubectl delete --cascade=orphan` to keep it serving; or choose another name",
        owner.kind.name()
    );
    Some(manifest.locate(Diagnostic::error(Code::NotOwned, message).help(help)))
}

/// An owner that the source itself owns, as in damaged input, does not count.
fn is_held_from_outside(source: &Object, live: &Cluster) -> bool {
    source.owners().iter().any(|owner| {
        live.family(source)
            .iter()
            .all(|member| *member.uid() != owner["uid"])
    })
}

/// `diagnostics` are in file order, so the first use of each gate is the one that is kept.
pub(super) fn keep_one_warning_per_gate(diagnostics: &mut Vec<Diagnostic>) {
    let mut gates = BTreeSet::new();
    diagnostics.retain(|found| {
        found.code != Code::AssumedGate
            || gates.insert(found.message.rsplit('`').nth(1).map(str::to_owned))
    });
}
