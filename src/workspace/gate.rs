//! Which risks and errors stop a change.
//!
//! A change must not be able to weaken the checks that apply to it. If it edits `knplan.yaml`, it is planned a second
//! time with the base's file, and the risks of both plans count. That covers every key: `exclude`, `ignore`, `paths`,
//! `config` and the rest.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::base::{AUTO, Base};
use super::options::{Environment, FILE_NAME, Project};
use super::plans::Plans;
use crate::cluster::Cluster;
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::input::Tree;
use crate::kube::{Key, LAST_APPLIED};
use crate::plan::Plan;
use crate::value::Value;

/// The environments of a `knplan.yaml` that the run asks for.
type Select<'a> = &'a dyn Fn(&Project) -> Vec<Environment>;

/// The base that a plain `diff` would compare with, if the change had not added `live` to `knplan.yaml`.
pub(super) fn base_replaced_by_live(head: &Tree, select: Select) -> Option<Base> {
    let base = Base::find(head, AUTO).ok()?;
    let environments = select(&Project::read_or_default(&base.tree));
    let had_live = environments.iter().any(|it| it.run_options.live.is_some());
    (!had_live).then_some(base)
}

/// The second plan. None if the change does not edit `knplan.yaml`.
pub(super) fn plan_under_base_options(
    base: &Base,
    head: &Tree,
    project: &Project,
    select: Select,
    plan: impl FnOnce(&Project, Vec<(Environment, Environment)>) -> Plans,
) -> Result<Option<Box<Plans>>, Vec<Diagnostic>> {
    let base_project = Project::read_or_default(&base.tree);
    if base_project.text() == project.text() {
        return Ok(None);
    }
    let mut pairs = Environment::pair(&select(&base_project), &select(project));
    pairs.retain(|(old, _)| !old.is_empty());
    let head_fail_on = Project::fail_on(head);
    for (old, new) in &mut pairs {
        let fail_on = new.run_options.fail_on.clone();
        *new = with_base_options(old, new);
        new.run_options.fail_on.extend(fail_on);
        new.run_options.fail_on.extend(&head_fail_on);
    }
    let mut second = plan(&base_project, pairs);
    // Without `failOn` there is no check to weaken. And the base's file need not know the environment of `--env`.
    let has_gate = !second.fail_on.is_empty();
    second
        .errors
        .retain(|it| has_gate && it.code != Code::InvalidOptions);
    for error in &mut second.errors {
        error.message += &format!(" (under the base's {FILE_NAME}, which decides the risks too)");
        error.help = Some(format!(
            "correct this, or merge the edit of {FILE_NAME} first, as a change of its own"
        ));
    }
    Ok(Some(Box::new(second.finish()?)))
}

/// Describes the head's files with the base's entry `old`. Only what is needed to read the change at all comes from the
/// head's entry `new`: files that it adds or moves, and how they are built.
fn with_base_options(old: &Environment, new: &Environment) -> Environment {
    let mut merged = old.clone();
    let (listed, still_listed) = (old.listed_paths(), new.listed_paths());
    if !listed.is_empty()
        && listed
            .iter()
            .all(|it| still_listed.contains(it) || !it.exists())
    {
        merged.paths.clone_from(&new.paths);
        merged.helm.clone_from(&new.helm);
        merged.build.clone_from(&new.build);
        merged.is_never_searched = !new.is_everything();
    }
    let (run_options, new) = (&mut merged.run_options, &new.run_options);
    let is_gone = |path: &PathBuf| !path.exists();
    if run_options.config.iter().any(is_gone) {
        run_options.config.clone_from(&new.config);
    }
    if run_options.digests.as_ref().is_some_and(is_gone) {
        run_options.digests.clone_from(&new.digests);
    }
    run_options.kustomize_args.clone_from(&new.kustomize_args);
    run_options.sources.extend_from_slice(&new.sources);
    merged
}

/// Files that the change moves keep the `failOn` of their environment among the base's `listed`. Where they went is not
/// known, so it holds for each environment that gains a path.
pub(super) fn follow_moved_files(listed: &[Environment], pairs: &mut [(Environment, Environment)]) {
    let has_lost_files = |it: &&Environment| it.listed_paths().iter().any(|path| !path.exists());
    let losers = listed.iter().filter(has_lost_files);
    let fail_on = BTreeSet::from_iter(losers.flat_map(|it| &it.run_options.fail_on));
    for (old, new) in pairs {
        let earlier = BTreeSet::from_iter(old.listed_paths());
        if new.listed_paths().iter().any(|it| !earlier.contains(it)) {
            new.run_options.fail_on.extend(fail_on.iter().copied());
        }
    }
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
        let own = this_commit
            .all
            .iter()
            .find(|it| it.environment == plan.environment);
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
    let mut keys = commit.sources.keys();
    keys.any(|key| {
        Some(key.subject()) == error.subject
            && last_applied(&commit.before, key) != last_applied(&commit.after, key)
    })
}

fn last_applied<'a>(cluster: &'a Cluster, key: &Key) -> Option<&'a Value> {
    let object = cluster.get(key)?;
    Some(&object.annotations()[LAST_APPLIED])
}
