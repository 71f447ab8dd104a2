//! Planning against earlier manifests. Their own plan, on an empty cluster, stands in for live state.

use std::collections::BTreeSet;

use super::followers::source_of;
use super::live::Live;
use super::request::{Baseline, Request};
use super::result::Plan;
use super::run::{run, unless_stopped};
use super::{collection, neighbours, numbering, pruning, release, sources};
use crate::cluster::Cluster;
use crate::diagnostic::{self, Code, Diagnostic, Severity, quote};
use crate::kube::{Key, Kind};

/// Nothing that is wrong with `base` stops this.
pub fn plan_from_base(mut base: Request, mut head: Request) -> Result<Plan, Vec<Diagnostic>> {
    let base_sources = sources::collect(&base.manifests, &mut Vec::new());
    let head_sources = sources::collect(&head.manifests, &mut Vec::new());
    let generations = numbering::generations(&base_sources, &head_sources, &mut head.diagnostics);
    base.options.first_generations.extend(generations);
    let kept = pruning::kept_context(&base.manifests, &head.manifests, &mut head.diagnostics);
    head.manifests.splice(..0, kept);
    release::align(&mut base, &mut head);

    let neighbours = neighbours::among(&base.manifests);
    let earlier = run(base, Live::default(), Baseline::Nothing);
    let live = Live {
        cluster: earlier.after,
        config_maps: earlier.settings.config_maps,
        release: Some(earlier.settings.release),
        manifests: earlier.sources,
        neighbours,
    };
    let mut plan = run(head, live, Baseline::Predicted);
    diagnostic::mark_inherited(&mut plan.diagnostics, &earlier.diagnostics);
    let mut base_errors = earlier.diagnostics;
    base_errors.retain(Diagnostic::is_error);

    let mut edited = BTreeSet::new();
    for key in base_sources.keys().chain(head_sources.keys()) {
        match (base_sources.get(key), head_sources.get(key)) {
            (Some(then), Some(now)) if then.body == now.body => plan.unedited.insert(key.clone()),
            _ => edited.insert(key),
        };
    }
    plan.diagnostics.extend(collection::rollbacks(&plan));
    soften_inherited_errors(&mut plan.diagnostics, &base_errors, &edited);
    for diagnostic in &mut plan.diagnostics {
        // Only a comparison numbers the Revisions, so the base has no such note.
        if diagnostic.code == Code::AssumedNumber {
            diagnostic.is_inherited =
                source_of(diagnostic).is_some_and(|key| !edited.contains(&key));
        }
        // A claim that cannot be shared does no harm until a second Revision starts.
        if diagnostic.code == Code::UnsharedVolume
            && source_of(diagnostic)
                .is_some_and(|key| gets_a_revision(&key, &plan.before, &plan.after))
        {
            diagnostic.is_inherited = false;
        }
    }
    // Whether a pipeline applies an unchanged file again, and how, is not something that a commit decides.
    let is_about_reapplying = |code| matches!(code, Code::FrozenReapply | Code::NoApplyRecord);
    plan.diagnostics
        .retain(|diagnostic| !is_about_reapplying(diagnostic.code));
    let notes = mended_files(&plan, &base_errors)
        .into_iter()
        .map(mended_note);
    plan.diagnostics.extend(notes);
    diagnostic::sort(&mut plan.diagnostics);
    unless_stopped(plan)
}

fn gets_a_revision(source: &Key, before: &Cluster, after: &Cluster) -> bool {
    let mut members = Plan::members(after, source).into_iter();
    members.any(|it| it.key.kind == Kind::Revision && before.get(&it.key).is_none())
}

/// An error that the base has too, in a source that the change leaves alone, is not the change's doing.
fn soften_inherited_errors(
    diagnostics: &mut [Diagnostic],
    base_errors: &[Diagnostic],
    edited: &BTreeSet<&Key>,
) {
    let inherited: BTreeSet<_> = base_errors.iter().map(identity).collect();
    for diagnostic in diagnostics {
        let is_edited = source_of(diagnostic).is_some_and(|key| edited.contains(&key));
        if diagnostic.is_error() && !is_edited && inherited.contains(&identity(diagnostic)) {
            diagnostic.severity = Severity::Warning;
            diagnostic.is_inherited = true;
            diagnostic.is_softened = true;
            diagnostic.message += " (the base has this error too)";
        }
    }
}

/// The files of the base that may have held a source that now shows as new, because an error kept it out.
fn mended_files<'a>(plan: &Plan, base_errors: &'a [Diagnostic]) -> BTreeSet<&'a str> {
    let mut files = BTreeSet::new();
    let is_new = |key| plan.before.get(key).is_none() && plan.after.get(key).is_some();
    if base_errors.is_empty() || !plan.sources.keys().any(is_new) {
        return files;
    }
    let remaining: BTreeSet<_> = plan.diagnostics.iter().map(identity).collect();
    for error in base_errors {
        let was_kept_out = source_of(error).is_none_or(|key| plan.before.get(&key).is_none());
        if was_kept_out
            && !remaining.contains(&identity(error))
            && let Some(place) = &error.place
        {
            files.insert(place.file());
        }
    }
    files
}

fn mended_note(file: &str) -> Diagnostic {
    let message = format!(
        "the base has an error in {}, so what it held there shows as new",
        quote(file)
    );
    let help = "the cluster may still run an earlier version; compare with an earlier revision, or with --live";
    Diagnostic::note(Code::Skipped, message).help(help)
}

/// What makes two diagnostics the same, though lines and files may have moved.
fn identity(diagnostic: &Diagnostic) -> (Code, String, String) {
    let about = match (&diagnostic.subject, &diagnostic.place) {
        (Some(subject), _) => format!("{subject:?}"),
        (None, Some(place)) => place.fingerprint(),
        (None, None) => String::new(),
    };
    // What a quota has left moves with every other Service under it.
    let message = match diagnostic.code {
        Code::OverQuota => String::new(),
        _ => diagnostic.message.clone(),
    };
    (diagnostic.code, message, about)
}
