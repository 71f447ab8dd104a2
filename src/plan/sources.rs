//! The Knative objects in the manifests: finding them, and applying each as kubectl and the API server would.

use std::collections::{BTreeMap, BTreeSet};

use crate::admission::{Moment, admit_manifest, set_defaults};
use crate::api::keys;
use crate::api::schema::shape_of;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, Findings, nearest, quote};
use crate::kube::apply::{self, Method};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Key, Kind, Manifest, Object, schema};
use crate::lint::{Neighbours, lint};
use crate::settings::Settings;
use crate::value::{FieldPath, Value, object};

const GROUP: &str = "serving.knative.dev";
/// etcd's limit on one request.
const LARGEST_OBJECT: usize = 1536 << 10;

/// Of two with one name the later wins, as with kubectl.
pub(super) fn collect(manifests: &[Manifest], diagnostics: &mut Vec<Diagnostic>) -> BTreeMap<Key, Manifest> {
    let mut sources = BTreeMap::new();
    for manifest in manifests {
        if let Some(refusal) = unknown_api(manifest) {
            diagnostics.push(manifest.locate(refusal));
        } else if let Some(key) = manifest.key().filter(|key| key.kind.is_source())
            && let Some(earlier) = sources.insert(key.clone(), manifest.clone())
        {
            let first = earlier.origin.value(&FieldPath::of(&["metadata", "name"]));
            let message =
                format!("the {key} is also defined at {}:{}, and only this one is planned", first.file(), first.line());
            let warning = Diagnostic::warning(Code::DuplicateObject, message);
            diagnostics.push(
                manifest.locate(warning.help("remove one; if they are for different clusters, plan each on its own")),
            );
        }
    }
    sources
}

/// For a manifest that is meant for Knative Serving, and names a kind or a version that it does not have.
fn unknown_api(manifest: &Manifest) -> Option<Diagnostic> {
    let (version, name) = (manifest.body["apiVersion"].str(), manifest.body["kind"].str());
    let kinds = || Kind::ALL.iter().copied().filter(|kind| kind.is_source());
    let (kind, group) = (kinds().find(|kind| kind.name() == name), version.split('/').next().unwrap_or_default());
    let has_knative_spec = manifest.body["spec"]["template"].exists() || manifest.body["spec"]["traffic"].exists();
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
        Some(kind) if nearest(group, [GROUP]).is_some() || (matches!(version, "" | "v1") && has_knative_spec) => (
            "apiVersion",
            format!("there is no Knative {name} in the API version {}", quote(version)),
            format!("use `{}`", kind.api_version()),
        ),
        None if group == GROUP => {
            let known: Vec<_> = kinds().map(Kind::name).collect();
            let help = nearest(name, known.iter().copied())
                .map_or(format!("its kinds are {}", known.join(", ")), |near| format!("did you mean `{near}`?"));
            ("kind", format!("Knative Serving has no kind {}", quote(name)), help)
        }
        _ => return None,
    };
    Some(Diagnostic::error(Code::UnknownApi, message).on(FieldPath::of(&[field])).help(help))
}

/// Returns what the cluster would store, which is nothing if it refuses the manifest, and all that was found.
pub(super) fn apply(
    key: &Key,
    manifest: &Manifest,
    live: Option<&Object>,
    neighbours: &Neighbours,
    method: &Method,
    settings: &Settings,
) -> (Option<Object>, Vec<Diagnostic>) {
    let written = as_written(key, manifest);
    let applied = apply::apply(&written, live, method);
    let mut object = applied.object.clone();
    // kubectl sends nothing if nothing differs.
    let mut findings =
        if live == Some(&object) { Findings::default() } else { admit_manifest(&mut object, live, settings) };
    if object.json_size() > LARGEST_OBJECT {
        findings.error(
            Code::TooLarge,
            FieldPath::default(),
            format!("the {key} is larger than the 1.5 MiB that a cluster stores"),
            "move the large values to a ConfigMap or a volume",
        );
    }
    if let Some(live) = live {
        let is_only_frozen =
            findings.has_errors() && findings.0.iter().all(|found| !found.is_error() || found.code == Code::Immutable);
        if is_only_frozen && applied.is_repeat.unwrap_or_else(|| equals_once_defaulted(&applied.object, live, settings))
        {
            let message = format!(
                "the {key} has not changed, yet Knative would refuse it if it were applied again; knplan takes it to be skipped"
            );
            let mut warning = Diagnostic::warning(Code::FrozenReapply, message);
            warning.path = findings.0.iter().find(|found| found.is_error()).and_then(|refusal| refusal.path.clone());
            findings.0 = vec![warning.help("an apply drops the defaults inside lists. Spell out each container's `name`, `readinessProbe` and `resources` as the cluster has them")];
            object = live.clone();
        } else if !applied.had_record && !has_only_what_is_written(&written, live, settings) {
            let message = format!(
                "the live {key} has no record of its last apply, so a field that was removed from the manifest is not seen"
            );
            let help = "if it was applied server-side, pass --server-side and make the dump with --show-managed-fields";
            findings.warning(Code::NoApplyRecord, FieldPath::default(), message, help);
        }
    }
    let is_refused = findings.has_errors();
    let mut findings = with_lints(findings, &written, neighbours, settings);
    if is_refused && is_for_cloud_run(&written) {
        let note = Diagnostic::note(
            Code::CloudRun,
            "this looks like a Cloud Run file; Cloud Run shares Knative's API, and has rules of its own",
        );
        findings.push(
            note.help("knplan gives the verdict of Knative Serving. If the file is only for Cloud Run, leave it out"),
        );
    }
    if live.is_none() {
        keep_identity(&mut object, &written);
    }
    (Some(object).filter(|_| !is_refused), findings)
}

/// The manifest with its namespace. A name or metadata of the wrong type is left for admission to report.
fn as_written(key: &Key, manifest: &Manifest) -> Object {
    let mut written = Object { key: key.clone(), body: manifest.body.clone() };
    if written["metadata"].is_map() && written["metadata"]["namespace"].is_empty() {
        written.set_metadata("namespace", &key.namespace);
    }
    written
}

fn with_lints(findings: Findings, written: &Object, neighbours: &Neighbours, settings: &Settings) -> Vec<Diagnostic> {
    let (mut all, mut lints) = (findings.0, Findings::default());
    lint(written, neighbours, settings, &mut lints);
    lints.0.retain(|warning| all.iter().all(|found| !found.is_error() || found.path != warning.path));
    all.append(&mut lints.0);
    all
}

/// The object with the defaults that it would get if it were new.
fn defaulted(object: &Object, settings: &Settings) -> Object {
    let mut object = Object {
        key: object.key.clone(),
        body: schema::decode(object, shape_of(object.key.kind), &mut Findings::default()),
    };
    set_defaults(&mut object, Moment::Reconcile, settings);
    object
}

fn equals_once_defaulted(applied: &Object, live: &Object, settings: &Settings) -> bool {
    let (applied, live) = (defaulted(applied, settings), defaulted(live, settings));
    semantically_equal(applied.spec(), live.spec())
        && applied.labels() == live.labels()
        && applied.annotations() == live.annotations()
}

/// If the live object has nothing but the manifest's fields and their defaults, no record is needed.
fn has_only_what_is_written(written: &Object, live: &Object, settings: &Settings) -> bool {
    let mut fresh = written.clone();
    set_defaults(&mut fresh, Moment::Create, settings);
    fn covers(ours: &Value, theirs: &Value) -> bool {
        let mut set = theirs
            .map()
            .iter()
            .filter(|(key, value)| !value.is_empty() && !matches!(key.as_str(), keys::CREATOR | keys::LAST_MODIFIER));
        set.all(|(key, value)| ours[key.as_str()].exists() && covers(&ours[key.as_str()], value))
    }
    let parts =
        |object: &Object| object! { annotations: object.annotations(), labels: object.labels(), spec: object.spec() };
    covers(&parts(&fresh), &parts(live))
}

/// An export says who it was in its cluster. With that, its children come out as they were there.
fn keep_identity(object: &mut Object, written: &Object) {
    if written.uid().str().is_empty() {
        return;
    }
    object.set_metadata("uid", written.uid());
    object.set_metadata("generation", written["metadata"]["generation"].as_int());
    for resolved in
        ["containerStatuses", "initContainerStatuses"].into_iter().filter(|field| written.status()[*field].exists())
    {
        object.entry("status").set(resolved, &written.status()[resolved]);
    }
}

fn is_for_cloud_run(written: &Object) -> bool {
    let keys = [&written["metadata"], &written.spec()["template"]["metadata"]]
        .into_iter()
        .flat_map(|metadata| metadata["annotations"].map().keys().chain(metadata["labels"].map().keys()));
    keys.into_iter().any(|key| key.starts_with("run.googleapis.com/") || key.starts_with("cloud.googleapis.com/"))
}

/// The live sources without an owner that the manifests lack. Unless `everywhere`, only in the manifests' namespaces.
pub(super) fn pruned(live: &Cluster, sources: &BTreeMap<Key, Manifest>, everywhere: bool) -> Vec<Key> {
    let namespaces: BTreeSet<_> = sources.keys().map(|key| &key.namespace).collect();
    let mut keys = super::live::unowned_sources(live);
    keys.retain(|key| {
        !sources.contains_key(key)
            && (everywhere
                || (namespaces.contains(&key.namespace)
                    && live.get(key).is_some_and(|source| source.owners().is_empty())))
    });
    keys
}

/// `diagnostics` are in file order, so the first use of each gate is the one that is kept.
pub(super) fn keep_one_warning_per_gate(diagnostics: &mut Vec<Diagnostic>) {
    let mut gates = BTreeSet::new();
    diagnostics.retain(|found| {
        found.code != Code::AssumedGate || gates.insert(found.message.rsplit('`').nth(1).map(str::to_owned))
    });
}
