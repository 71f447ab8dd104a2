//! Which risks and errors stop a change.
//!
//! A change must not be able to weaken the checks that apply to it. If it edits `knplan.yaml`, it is planned a second
//! time with the base's file, and the risks of both plans count. That covers every key: `exclude`, `ignore`, `paths`,
//! `config` and the rest.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::plans::Plans;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::kube::{Key, LAST_APPLIED};
use crate::plan::Plan;
use crate::value::Value;
use crate::workspace::options::{Environment, Project, Versions};

/// A change cannot remove a risk from `failOn`: an environment fails on what either side's file says of it.
///
/// `listed` are all the base's environments. If a path of one is gone, its files may have moved. So every environment
/// that gains a path also gets that one's `failOn`.
pub(super) fn keep_fail_on(
    pairs: &mut [Versions],
    [base, head]: [&Project; 2],
    listed: &[Environment],
) {
    let has_lost_files = |it: &&Environment| it.listed_paths().iter().any(|path| !path.exists());
    let losers = listed.iter().filter(has_lost_files);
    let of_moved_files = BTreeSet::from_iter(losers.flat_map(|it| &it.options.fail_on));
    for (old, new) in pairs {
        let earlier = FxHashSet::from_iter(old.listed_paths());
        if new.listed_paths().iter().any(|it| !earlier.contains(it)) {
            new.options.fail_on.extend(of_moved_files.iter().copied());
        }
        let kept = [&old.options.fail_on, base.fail_on(), head.fail_on()];
        new.options.fail_on.extend(kept.into_iter().flatten());
    }
}

/// The environments of the second plan: those of the base, applied to the files of both sides.
pub(super) fn with_base_options(base: &[Environment], head: &[Environment]) -> Vec<Versions> {
    let mut pairs = Environment::pair(base, head);
    pairs.retain(|(old, _)| !old.is_empty());
    for (old, new) in &mut pairs {
        *new = merged(old, new);
    }
    pairs
}

/// An error in the second plan stops the run only if `failOn` is set.
pub(super) fn finish_second(mut second: Plans) -> Result<Plans, Vec<Diagnostic>> {
    let has_gate = !second.fail_on.is_empty();
    // It is no error if the base's file lacks the environment of `--env`.
    let is_fatal = |it: &Diagnostic| has_gate && it.code != Code::InvalidOptions;
    second.errors.retain(is_fatal);
    let help = "correct this, or merge the edit of knplan.yaml first, as a change of its own";
    for error in &mut second.errors {
        error.message +=
            " (with the base's knplan.yaml; risks are checked with both versions of it)";
        error.help = Some(help.into());
    }
    second.finish()
}

/// Describes the head's files with the base's entry `old`. Only what is needed to read the change at all comes from the
/// head's entry `new`: files that it adds or moves, and how they are built.
fn merged(old: &Environment, new: &Environment) -> Environment {
    let mut merged = old.clone();
    let (listed, still_listed) = (old.listed_paths(), new.listed_paths());
    let is_kept_or_gone = |it: &&PathBuf| still_listed.contains(it) || !it.exists();
    if !listed.is_empty() && listed.iter().all(is_kept_or_gone) {
        merged.paths.clone_from(&new.paths);
        merged.helm.clone_from(&new.helm);
        merged.build.clone_from(&new.build);
        merged.skips_discovery = !new.is_everything();
    }
    let (options, new) = (&mut merged.options, &new.options);
    let is_gone = |path: &PathBuf| !path.exists();
    if options.config.iter().any(is_gone) {
        options.config.clone_from(&new.config);
    }
    if options.digests.as_ref().is_some_and(is_gone) {
        options.digests.clone_from(&new.digests);
    }
    options.kustomize_args.clone_from(&new.kustomize_args);
    options.sources.extend_from_slice(&new.sources);
    options.fail_on.clone_from(&new.fail_on);
    merged
}

/// A commit is blocked only by its own errors. `this_commit` is the same run with HEAD as its base. An error from an
/// earlier commit of the branch becomes a warning, unless this commit edits the object.
pub(super) fn downgrade_committed_errors(plans: &mut Plans, this_commit: &Plans) {
    let downgrade = |error: &mut Diagnostic| {
        error.severity = Severity::Warning;
        error.message.push_str(" (HEAD has this error too)");
    };
    if this_commit.errors.is_empty() {
        for mut error in std::mem::take(&mut plans.errors) {
            downgrade(&mut error);
            plans.notes.push(error);
        }
    }
    for plan in &mut plans.all {
        let is_same = |it: &&Plan| it.environment == plan.environment;
        let own = this_commit.all.iter().find(is_same);
        for error in plan.diagnostics.iter_mut().filter(|it| it.is_error()) {
            if !own.is_some_and(|own| is_caused_by(own, error)) {
                downgrade(error);
            }
        }
    }
}

/// Whether a commit's own plan has the error too, or edits the object that it is about.
fn is_caused_by(commit: &Plan, error: &Diagnostic) -> bool {
    let is_the_same =
        |it: &Diagnostic| it.is_error() && it.code == error.code && it.subject == error.subject;
    if commit.diagnostics.iter().any(is_the_same) {
        return true;
    }
    let mut keys = commit.parents.keys();
    keys.any(|key| {
        Some(key.subject()) == error.subject
            && last_applied(&commit.before, key) != last_applied(&commit.after, key)
    })
}

fn last_applied<'a>(cluster: &'a Cluster, key: &Key) -> Option<&'a Value> {
    let object = cluster.get(key)?;
    Some(&object.annotations()[LAST_APPLIED])
}
