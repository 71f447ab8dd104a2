//! Planning against a git base. The base's manifests are planned on an empty cluster, and the result serves as live
//! state.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::declared::{self, Declared};
use super::live::{Live, related_objects};
use super::request::{Baseline, Request};
use super::result::{Plan, subject_key};
use super::run::{run, unless_stopped};
use super::{garbage_collection, numbering, pruning, release};
use crate::cluster::Cluster;
use crate::diagnostic::{self, Code, Diagnostic, Severity, Subject, quote};
use crate::kube::{Key, Kind, Manifest};
use crate::source::Place;

/// Errors in `base` never stop the plan.
pub fn plan_from_base(mut base: Request, mut head: Request) -> Result<Plan, Vec<Diagnostic>> {
    let (then, now) = (Declared::of(&base), Declared::of(&head));
    let (unedited, edited) = (now.unedited(&then), now.edited(&then));
    then.put_edited_copies_last(&now, &mut base.manifests);
    now.put_edited_copies_last(&then, &mut head.manifests);

    let [of_base, of_head] = [&base, &head].map(|side| Declared::of(side).parents());
    let generations = numbering::generations(&of_base, &of_head, &mut head.diagnostics);
    base.options.first_generations.extend(generations);
    let kept = pruning::kept_non_knative(&base.manifests, &head.manifests, &mut head.diagnostics);
    head.manifests.splice(..0, kept);
    release::align(&mut base, &mut head);

    let related = related_objects(&base.manifests);
    let earlier = run(base, Live::default(), Baseline::Nothing);
    let live = Live {
        unplanned: declared::unplanned(&of_base, &earlier.after, &earlier.settings),
        cluster: earlier.after,
        config_maps: earlier.settings.config_maps,
        release: Some(earlier.settings.release),
        manifests: of_base,
        related,
    };
    let refused = live.unplanned.keys();
    let refused: Vec<_> = refused
        .map(|key| (key.clone(), live.manifests[key].clone()))
        .collect();
    let mut plan = run(head, live, Baseline::Predicted);
    diagnostic::mark_inherited(&mut plan.diagnostics, &earlier.diagnostics);
    let mut base_errors = earlier.diagnostics;
    base_errors.retain(Diagnostic::is_error);

    plan.unedited = unedited;
    let notes = unplanned_base_notes(&plan, &refused, &base_errors);
    plan.diagnostics
        .extend(garbage_collection::rollbacks(&plan));
    downgrade_inherited_errors(&mut plan.diagnostics, &base_errors, &edited);
    for diagnostic in &mut plan.diagnostics {
        // The base's plan never has this note, so `mark_inherited` cannot match it. Treat it as inherited if the
        // object's manifest is unchanged.
        if diagnostic.code == Code::AssumedNumber {
            diagnostic.is_inherited =
                subject_key(diagnostic).is_some_and(|key| plan.unedited.contains(&key));
        }
        // A PersistentVolumeClaim that cannot be shared does no harm until a second Revision starts.
        if diagnostic.code == Code::UnsharedVolume
            && subject_key(diagnostic)
                .is_some_and(|key| gets_a_revision(&key, &plan.before, &plan.after))
        {
            diagnostic.is_inherited = false;
        }
    }
    // Drop the warnings about applying a manifest again. They depend on how the pipeline deploys, not on this commit.
    let is_about_reapplying = |code| matches!(code, Code::FrozenReapply | Code::NoApplyRecord);
    plan.diagnostics
        .retain(|diagnostic| !is_about_reapplying(diagnostic.code));
    plan.diagnostics.extend(notes);
    diagnostic::sort(&mut plan.diagnostics);
    unless_stopped(plan)
}

fn gets_a_revision(parent: &Key, before: &Cluster, after: &Cluster) -> bool {
    let mut members = Plan::members(after, parent).into_iter();
    members.any(|it| it.key.kind == Kind::Revision && before.get(&it.key).is_none())
}

/// Turns an error into a warning if the base has it too, and the change does not edit its object.
fn downgrade_inherited_errors(
    diagnostics: &mut [Diagnostic],
    base_errors: &[Diagnostic],
    edited: &BTreeSet<Subject>,
) {
    let inherited: FxHashSet<_> = base_errors.iter().map(identity).collect();
    for diagnostic in diagnostics {
        let subject = diagnostic.subject.as_ref();
        let is_edited = subject.is_some_and(|it| edited.contains(it));
        if diagnostic.is_error() && !is_edited && inherited.contains(&identity(diagnostic)) {
            diagnostic.severity = Severity::Warning;
            diagnostic.is_inherited = true;
            diagnostic.is_downgraded = true;
            diagnostic.message += " (the base has this error too)";
        }
    }
}

/// Explains why objects that the cluster may already have show as new. `refused` are the base's objects that could not
/// be planned.
fn unplanned_base_notes(
    plan: &Plan,
    refused: &[(Key, Manifest)],
    base_errors: &[Diagnostic],
) -> Vec<Diagnostic> {
    let mut messages = Vec::new();
    for (key, manifest) in refused {
        if Plan::members(&plan.after, key).len() > 1 {
            messages.push(format!(
                "the {key} in {} could not be planned, so its children show as new",
                quote(manifest.origin.file())
            ));
        }
    }
    // An error without a subject means that a document could not be read.
    let is_new = |key| plan.before.get(key).is_none() && plan.after.get(key).is_some();
    if !base_errors.is_empty() && plan.parents.keys().any(is_new) {
        let remaining: FxHashSet<_> = plan.diagnostics.iter().map(identity).collect();
        for error in base_errors {
            if error.subject.is_none()
                && error.code != Code::InvalidSettings
                && !remaining.contains(&identity(error))
                && let Some(place) = &error.place
            {
                messages.push(format!(
                    "the base has an error in {}, so everything in that file shows as new",
                    quote(place.file())
                ));
            }
        }
    }
    let help = "the cluster may still run an earlier version; compare with an earlier commit, or with --live";
    let note = |message| Diagnostic::note(Code::Skipped, message).help(help);
    messages.into_iter().map(note).collect()
}

/// What makes two diagnostics the same, though lines and files may have moved.
fn identity(diagnostic: &Diagnostic) -> (Code, Option<&str>, Option<&Subject>, Option<String>) {
    let subject = diagnostic.subject.as_ref();
    let place = diagnostic.place.as_ref().filter(|_| subject.is_none());
    // This message gives the remaining quota, which changes with every other Service in the namespace.
    let message = (diagnostic.code != Code::OverQuota).then_some(diagnostic.message.as_str());
    (
        diagnostic.code,
        message,
        subject,
        place.map(Place::fingerprint),
    )
}
