//! Applies one manifest: builds the request that kubectl or the GitOps tool would send, and runs admission on it.

use super::managed_by::{self, SkipReason};
use super::request::Baseline;
use crate::admission::{Operation, admit_manifest, decode_status, records_users, set_defaults};
use crate::api::keys;
use crate::api::schema::shape_of;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, FieldProblem};
use crate::kube::apply::{self, Applied, Method};
use crate::kube::quantity::semantically_equal;

use crate::kube::{
    IgnoredFields, Key, LAST_APPLIED, ManagedBy, Manifest, Object, Strategy, decoder, tracking,
};
use crate::lint::{Linter, out_of_sync};
use crate::settings::Settings;
use crate::value::{FieldPath, Value};

/// etcd's limit on one request.
const MAX_OBJECT_BYTES: usize = 1536 << 10;

const CLOUD_RUN_PREFIXES: [&str; 2] = ["run.googleapis.com/", "cloud.googleapis.com/"];

/// What the cluster does with a manifest.
pub(super) enum Write {
    /// The manifest is refused, or is not applied.
    Nothing,
    /// The manifest has fields that may be valid in a release newer than those that knplan models.
    Unmodelled,
    Store(Object),
    /// The live object is deleted, and this one is created.
    Recreate(Object),
}

pub(super) struct Attempt {
    pub write: Write,
    /// Not yet located in a file.
    pub diagnostics: Vec<Diagnostic>,
}

/// An object after admission. It is refused if there is an error among the diagnostics.
struct Admitted {
    object: Object,
    diagnostics: Diagnostics,
    is_recreated: bool,
}

impl Admitted {
    fn new(object: Object, diagnostics: Vec<Diagnostic>) -> Self {
        Self {
            object,
            diagnostics: Diagnostics(diagnostics),
            is_recreated: false,
        }
    }
}

/// The settings and options that all manifests of a plan are applied with.
pub(super) struct Applier<'a> {
    pub settings: &'a Settings,
    pub linter: Linter<'a>,
    pub method: &'a Method,
    pub baseline: Baseline,
}

impl Applier<'_> {
    pub(crate) fn apply(&self, key: &Key, manifest: &Manifest, live: Option<&Object>) -> Attempt {
        let managed_by = manifest.managed_by.as_deref();
        let is_dump = self.baseline == Baseline::Live;
        let mut written = as_written(key, manifest);
        if let Some(live) = live {
            tracking::copy_tracking(live, &mut written, managed_by, is_dump);
        }
        let mut attempt = self.attempt(&written, live, managed_by);

        // Argo CD's `ignoreDifferences`: apply again with the ignored fields at their live values. If the result
        // differs, add a note, and use that result under `RespectIgnoreDifferences=true`.
        if let (Some(managed_by), Some(live)) = (managed_by, live)
            && let ignored = IgnoredFields::of(managed_by.deployer.ignored_differences(), &written)
            && let Some(respected) = ignored.taken_from(live, &written)
            && let respected = self.attempt(&respected, Some(live), Some(managed_by))
            && let Write::Store(object) | Write::Recreate(object) = &respected.write
            && changes_anything(&attempt.write, Some(object))
        {
            let is_respected =
                ignored.is_exact && managed_by.deployer.respects_ignored_differences();
            if is_respected {
                attempt = respected;
            }
            attempt
                .diagnostics
                .push(managed_by::ignored_note(key, managed_by, is_respected));
        }

        // Without a base or a dump, show what the manifest creates even if its tool would skip it for now.
        if self.baseline != Baseline::Nothing
            && let Some(managed_by) = managed_by
            && let Some(skip) = SkipReason::find(managed_by, &written, live, is_dump)
        {
            let would_change = changes_anything(&attempt.write, live);
            attempt.write = Write::Nothing;
            // A suspension is temporary, and the same diagnostics will apply when it ends.
            if !matches!(skip, SkipReason::Suspended) {
                attempt.diagnostics.clear();
            }
            if would_change {
                attempt.diagnostics.push(skip.note(key, managed_by));
            }
        } else if live.is_some()
            && let Some(mark) = managed_by.and_then(|it| it.deployer.hook_annotation(&written))
            && changes_anything(&attempt.write, live)
        {
            attempt.diagnostics.push(managed_by::hook_note(key, &mark));
        }
        attempt
    }

    fn attempt(
        &self,
        written: &Object,
        live: Option<&Object>,
        managed_by: Option<&ManagedBy>,
    ) -> Attempt {
        let Admitted {
            object,
            mut diagnostics,
            is_recreated,
        } = self.admit(written, live, managed_by);
        decode_status(written, &mut diagnostics);
        if object.json_size() > MAX_OBJECT_BYTES {
            let message = format!(
                "the {} is larger than the 1.5 MiB that a cluster stores",
                object.key
            );
            let help = "move the large values to a ConfigMap or a volume";
            diagnostics.error(Code::TooLarge, FieldPath::default(), message, help);
        }
        let is_refused = diagnostics.has_errors();
        let release = self.settings.release;
        let mut errors = diagnostics.0.iter().filter(|it| it.is_error());
        let is_unmodelled = release.is_newer_than_known() && errors.all(may_be_a_new_field);
        if is_refused && is_unmodelled {
            for error in diagnostics.0.iter_mut().filter(|it| it.is_error()) {
                release.downgrade_to_warning(error);
                error.help = Some("knplan does not plan the children of this object, but still shows changes to its manifest".into());
            }
            return Attempt {
                write: Write::Unmodelled,
                diagnostics: diagnostics.0,
            };
        }

        let mut warnings = Diagnostics::default();
        self.linter.check(written, &object, &mut warnings);
        if !is_refused && let Some(managed_by) = managed_by {
            out_of_sync::check(written, &object, managed_by, &mut warnings);
        }
        let mut diagnostics = diagnostics.0;
        // A field that is refused needs no warning too.
        let mut warnings = warnings.0;
        warnings.retain(|warning| !has_error_on(&diagnostics, warning.path.as_ref()));
        diagnostics.extend(warnings);
        if is_refused && is_for_cloud_run(written) {
            diagnostics.push(cloud_run_note());
        }

        let write = match (is_refused, is_recreated) {
            (true, _) => Write::Nothing,
            (false, true) => Write::Recreate(object),
            (false, false) => Write::Store(object),
        };
        Attempt { write, diagnostics }
    }

    fn admit(
        &self,
        written: &Object,
        live: Option<&Object>,
        managed_by: Option<&ManagedBy>,
    ) -> Admitted {
        let strategy = managed_by::strategy(written, live, managed_by, self.method);
        let send = |live| match &strategy {
            Strategy::ServerSide(how) => apply::server_side(written, live, how),
            _ => apply::client_side(written, live),
        };
        let Some(live) = live else {
            return self.create(written, send(None));
        };
        let recreate = || Admitted {
            is_recreated: true,
            ..self.create(written, send(None))
        };

        let applied = send(Some(live));
        match strategy {
            // Argo CD compares as if it were going to apply, and leaves alone what is in sync.
            Strategy::Replace | Strategy::Recreate if self.is_repeat(&applied, live) => {
                Admitted::new(live.clone(), Vec::new())
            }
            Strategy::Replace => self.replace(written, live),
            Strategy::Recreate => recreate(),
            Strategy::ClientSide | Strategy::ServerSide(_) => {
                let mut admitted = self.update(written, applied, live);
                if managed_by.is_some_and(|managed_by| managed_by.deployer.is_forced(written, live))
                {
                    if admitted.diagnostics.0.iter().any(triggers_force) {
                        return recreate();
                    }
                    explain_ineffective_force(&mut admitted.diagnostics.0);
                }
                admitted
            }
        }
    }

    fn create(&self, written: &Object, applied: Applied) -> Admitted {
        let mut object = applied.object;
        let diagnostics = admit_manifest(&mut object, None, self.settings);
        keep_identity(&mut object, written);
        Admitted::new(object, diagnostics.0)
    }

    fn replace(&self, written: &Object, live: &Object) -> Admitted {
        // A predicted object has no creator annotation, but a real one does.
        if records_users(live) && !written.annotations().contains(keys::CREATOR) {
            let message = format!(
                "with `Replace=true`, Argo CD would remove `{}` from the {}, and Knative refuses that",
                keys::CREATOR,
                live.key
            );
            let help = "remove the sync option. With `Force=true` among the object's own sync options, Argo CD deletes the object and makes it again";
            let error = Diagnostic::error(Code::Immutable, message).help(help);
            return Admitted::new(live.clone(), vec![error]);
        }
        self.update(written, apply::replace(written, live), live)
    }

    fn update(&self, written: &Object, applied: Applied, live: &Object) -> Admitted {
        let mut object = applied.object.clone();
        // kubectl sends nothing if nothing differs.
        if object == *live {
            return Admitted::new(object, Vec::new());
        }
        let mut diagnostics = admit_manifest(&mut object, Some(live), self.settings).0;
        let immutable = diagnostics
            .iter()
            .find(|diagnostic| diagnostic.code == Code::Immutable);
        if let Some(refusal) = immutable.cloned() {
            if self.is_repeat(&applied, live) {
                return Admitted::new(
                    live.clone(),
                    vec![immutable_reapply_warning(&live.key, &refusal)],
                );
            }
            if is_about_the_spec(&refusal) {
                // An apply replaces whole lists, such as `containers`, and so drops their defaulted fields. With an
                // immutable spec that causes extra errors. Report only this refusal and the errors that a new object
                // would get.
                diagnostics = admit_manifest(&mut applied.object.clone(), None, self.settings).0;
                diagnostics.push(refusal);
            }
        }
        if !applied.had_record && !self.has_only_what_is_written(live, written) {
            diagnostics.push(no_apply_record(&live.key));
        }
        Admitted::new(object, diagnostics)
    }

    /// Whether this manifest was the last one applied. If there is no record of that, it is compared with the live
    /// object.
    fn is_repeat(&self, applied: &Applied, live: &Object) -> bool {
        if let Some(is_repeat) = applied.is_repeat {
            return is_repeat;
        }
        have_the_same_content(&self.defaulted(&applied.object), &self.defaulted(live))
    }

    /// The object with the defaults that a controller would fill in.
    fn defaulted(&self, object: &Object) -> Object {
        let shape = shape_of(object.key.kind);
        let mut defaulted = Object {
            key: object.key.clone(),
            body: decoder::decode(object, shape, &mut Diagnostics::default()),
        };
        set_defaults(&mut defaulted, Operation::Reconcile, self.settings);
        defaulted
    }

    /// Whether the live object has only the manifest's fields and their defaults. If so, no field was removed from the
    /// manifest, and it does not matter that `last-applied-configuration` or `managedFields` is missing.
    fn has_only_what_is_written(&self, live: &Object, written: &Object) -> bool {
        let mut fresh = written.clone();
        set_defaults(&mut fresh, Operation::Create, self.settings);
        let covers_metadata =
            |field: &str| has_fields_of(&fresh["metadata"][field], &live["metadata"][field]);
        covers_metadata("annotations")
            && covers_metadata("labels")
            && has_fields_of(fresh.spec(), live.spec())
    }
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

fn changes_anything(write: &Write, live: Option<&Object>) -> bool {
    match (write, live) {
        (Write::Store(object) | Write::Recreate(object), Some(live)) => {
            !have_the_same_content(object, live)
        }
        _ => true,
    }
}

/// Compares what a user can write, without the record of how it was applied.
fn have_the_same_content(a: &Object, b: &Object) -> bool {
    let annotations = |object: &Object| object.annotations().without(|key| key == LAST_APPLIED);
    semantically_equal(a.spec(), b.spec())
        && a.labels() == b.labels()
        && annotations(a) == annotations(b)
}

/// Whether `ours` has every field that a user may have set in `theirs`. Values are not compared.
fn has_fields_of(ours: &Value, theirs: &Value) -> bool {
    for (key, value) in theirs.map().iter() {
        let key = key.as_str();
        if value.is_empty() || matches!(key, keys::CREATOR | keys::LAST_MODIFIER) {
            continue;
        }
        if !ours[key].exists() || !has_fields_of(&ours[key], value) {
            return false;
        }
    }
    true
}

/// A field that resembles a known one, or that belongs at another level, is a typo in any release.
fn may_be_a_new_field(error: &Diagnostic) -> bool {
    error.code == Code::UnsupportedField
        || error.field_problem == Some(FieldProblem::UnlikeAnyKnown)
}

fn has_error_on(diagnostics: &[Diagnostic], path: Option<&FieldPath>) -> bool {
    let mut errors = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.is_error());
    errors.any(|error| error.path.as_ref() == path)
}

fn is_about_the_spec(diagnostic: &Diagnostic) -> bool {
    diagnostic
        .path
        .as_ref()
        .is_some_and(|path| path.after(&["spec"]).is_some())
}

/// Flux looks for the words "is immutable" in a webhook's refusal. Knative uses them only for its annotations.
fn triggers_force(diagnostic: &Diagnostic) -> bool {
    diagnostic.code == Code::Immutable && !is_about_the_spec(diagnostic)
}

fn explain_ineffective_force(diagnostics: &mut [Diagnostic]) {
    for diagnostic in diagnostics {
        if diagnostic.code == Code::Immutable
            && let Some(help) = &mut diagnostic.help
        {
            *help += "\nFlux's `force` does not help: it does not recognise this refusal as being about an immutable field";
        }
    }
}

fn immutable_reapply_warning(key: &Key, refusal: &Diagnostic) -> Diagnostic {
    let message = format!(
        "the {key} has not changed, yet Knative would refuse it if it were applied again; knplan assumes that it is not applied again"
    );
    let help = match &refusal.help {
        Some(help) if !is_about_the_spec(refusal) => help,
        _ => {
            "an apply drops the defaults inside lists. Write out each container's `name`, `readinessProbe` and `resources` as the cluster has them"
        }
    };
    Diagnostic::warning(Code::FrozenReapply, message)
        .on(refusal.path.clone().unwrap_or_default())
        .help(help)
}

fn no_apply_record(key: &Key) -> Diagnostic {
    let message = format!(
        "the live {key} has no record of its last apply, so knplan cannot tell which fields were removed from the manifest"
    );
    Diagnostic::warning(Code::NoApplyRecord, message)
        .help("if it was applied server-side, make the dump with --show-managed-fields")
}

/// Keeps the UID, generation and digests of an exported object, so that its children come out as they were in its
/// cluster.
fn keep_identity(object: &mut Object, written: &Object) {
    if written.uid().str().is_empty() {
        return;
    }
    object.set_metadata("uid", written.uid());
    object.set_metadata("generation", written["metadata"]["generation"].as_int());
    for field in ["containerStatuses", "initContainerStatuses"] {
        let digests = &written.status()[field];
        if digests.exists() {
            object.entry("status").set(field, digests);
        }
    }
}

fn is_for_cloud_run(written: &Object) -> bool {
    let is_googles = |key: &str| {
        CLOUD_RUN_PREFIXES
            .iter()
            .any(|prefix| key.starts_with(prefix))
    };
    for metadata in [
        &written["metadata"],
        &written.spec()["template"]["metadata"],
    ] {
        for field in ["annotations", "labels"] {
            if metadata[field].map().keys().any(|key| is_googles(key)) {
                return true;
            }
        }
    }
    false
}

fn cloud_run_note() -> Diagnostic {
    let message = "this looks like a Cloud Run file; Cloud Run shares Knative's API, and has rules of its own";
    let help = "knplan checks it by the rules of Knative Serving. If the file is only for Cloud Run, leave it out";
    Diagnostic::note(Code::CloudRun, message).help(help)
}
