//! One manifest on its way into the cluster: what kubectl sends, and what admission makes of it.

use crate::admission::{Moment, admit_manifest, decode_status, set_defaults};
use crate::api::keys;
use crate::api::schema::shape_of;
use crate::diagnostic::{Code, Diagnostic, Findings};
use crate::kube::apply::{self, Applied, Method};
use crate::kube::quantity::semantically_equal;
use crate::kube::{Key, Manifest, Object, schema};
use crate::lint::{Neighbours, lint};
use crate::settings::Settings;
use crate::value::{FieldPath, Value, object};

/// etcd's limit on one request.
const LARGEST_OBJECT: usize = 1536 << 10;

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
    let (object, mut findings) = match live {
        Some(live) => update(&written, &applied, live, settings),
        None => create(&written, applied.object, settings),
    };
    decode_status(&written, &mut findings);
    if object.json_size() > LARGEST_OBJECT {
        let message = format!("the {key} is larger than the 1.5 MiB that a cluster stores");
        findings.error(
            Code::TooLarge,
            FieldPath::default(),
            message,
            "move the large values to a ConfigMap or a volume",
        );
    }
    let is_refused = findings.has_errors();
    let mut findings = with_lints(findings, &written, neighbours, settings);
    if is_refused && is_for_cloud_run(&written) {
        let message = "this looks like a Cloud Run file; Cloud Run shares Knative's API, and has rules of its own";
        let help = "knplan gives the verdict of Knative Serving. If the file is only for Cloud Run, leave it out";
        findings.push(Diagnostic::note(Code::CloudRun, message).help(help));
    }
    (Some(object).filter(|_| !is_refused), findings)
}

fn create(written: &Object, mut object: Object, settings: &Settings) -> (Object, Findings) {
    let findings = admit_manifest(&mut object, None, settings);
    keep_identity(&mut object, written);
    (object, findings)
}

fn update(
    written: &Object,
    applied: &Applied,
    live: &Object,
    settings: &Settings,
) -> (Object, Findings) {
    let mut object = applied.object.clone();
    // kubectl sends nothing if nothing differs.
    if object == *live {
        return (object, Findings::default());
    }
    let mut findings = admit_manifest(&mut object, Some(live), settings);
    let frozen = findings
        .0
        .iter()
        .find(|found| found.code == Code::Immutable)
        .cloned();
    if let Some(frozen) = frozen.as_ref().filter(|_| {
        applied
            .is_repeat
            .unwrap_or_else(|| equals_once_defaulted(&applied.object, live, settings))
    }) {
        return (live.clone(), Findings(vec![skipped(&live.key, frozen)]));
    }
    if let Some(frozen) = frozen.filter(is_about_the_spec) {
        // The defaults that were dropped break other rules too. Only what a new name would not mend is worth telling.
        findings = admit_manifest(&mut applied.object.clone(), None, settings);
        findings.0.push(frozen);
    }
    if !applied.had_record && !has_only_what_is_written(written, live, settings) {
        let message = format!(
            "the live {} has no record of its last apply, so a field that was removed from the manifest is not seen",
            live.key
        );
        let help = "if it was applied server-side, pass --server-side and make the dump with --show-managed-fields";
        findings.warning(Code::NoApplyRecord, FieldPath::default(), message, help);
    }
    (object, findings)
}

fn is_about_the_spec(found: &Diagnostic) -> bool {
    found
        .path
        .as_ref()
        .is_some_and(|path| path.after(&["spec"]).is_some())
}

fn skipped(key: &Key, refusal: &Diagnostic) -> Diagnostic {
    let message = format!(
        "the {key} has not changed, yet Knative would refuse it if it were applied again; knplan takes it to be skipped"
    );
    let for_defaults = "an apply drops the defaults inside lists. Spell out each container's `name`, `readinessProbe` and `resources` as the cluster has them";
    let help = refusal
        .help
        .as_deref()
        .filter(|_| !is_about_the_spec(refusal))
        .unwrap_or(for_defaults);
    Diagnostic::warning(Code::FrozenReapply, message)
        .on(refusal.path.clone().unwrap_or_default())
        .help(help)
}

/// The manifest with its namespace. A name or metadata of the wrong type is left for admission to report.
fn as_written(key: &Key, manifest: &Manifest) -> Object {
    let mut written = Object {
        key: key.clone(),
        body: manifest.body.clone(),
    };
    if written["metadata"].is_map() && written["metadata"]["namespace"].is_empty() {
        written.set_metadata("namespace", &key.namespace);
    }
    written
}

fn with_lints(
    findings: Findings,
    written: &Object,
    neighbours: &Neighbours,
    settings: &Settings,
) -> Vec<Diagnostic> {
    let (mut all, mut lints) = (findings.0, Findings::default());
    lint(written, neighbours, settings, &mut lints);
    lints.0.retain(|warning| {
        all.iter()
            .all(|found| !found.is_error() || found.path != warning.path)
    });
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
        let mut set = theirs.map().iter().filter(|(key, value)| {
            !value.is_empty() && !matches!(key.as_str(), keys::CREATOR | keys::LAST_MODIFIER)
        });
        set.all(|(key, value)| ours[key.as_str()].exists() && covers(&ours[key.as_str()], value))
    }
    let parts = |object: &Object| object! { annotations: object.annotations(), labels: object.labels(), spec: object.spec() };
    covers(&parts(&fresh), &parts(live))
}

/// An export says who it was in its cluster. With that, its children come out as they were there.
fn keep_identity(object: &mut Object, written: &Object) {
    if written.uid().str().is_empty() {
        return;
    }
    object.set_metadata("uid", written.uid());
    object.set_metadata("generation", written["metadata"]["generation"].as_int());
    for resolved in ["containerStatuses", "initContainerStatuses"]
        .into_iter()
        .filter(|field| written.status()[*field].exists())
    {
        object
            .entry("status")
            .set(resolved, &written.status()[resolved]);
    }
}

fn is_for_cloud_run(written: &Object) -> bool {
    let keys = [
        &written["metadata"],
        &written.spec()["template"]["metadata"],
    ]
    .into_iter()
    .flat_map(|metadata| {
        metadata["annotations"]
            .map()
            .keys()
            .chain(metadata["labels"].map().keys())
    });
    keys.into_iter().any(|key| {
        key.starts_with("run.googleapis.com/") || key.starts_with("cloud.googleapis.com/")
    })
}
