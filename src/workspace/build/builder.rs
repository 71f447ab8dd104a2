//! Runs builds, and caches their results.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::outcome::{BuildFailure, Built};
use super::{command, helm, kustomize, unstable};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{ContentHints, SNAPSHOT_MARK, Strictness, Version};
use crate::parallel::{self, Memo};
use crate::source::Source;
use crate::workspace::inputs::Inputs;
use crate::workspace::unit::{Recipe, Unit};

/// A callback for the number of finished builds and the total.
pub(crate) type Progress = fn(usize, usize);

type Outcome = Result<Arc<Built>, BuildFailure>;

/// The cache key: everything that determines the output of a build.
#[derive(PartialEq, Eq, Hash)]
struct BuildKey {
    recipe: Recipe,
    inputs: [BTreeMap<String, Version>; 2],
    fetches: bool,
}

pub(crate) struct Builder {
    outcomes: Memo<BuildKey, Outcome>,
    system_failure: OnceLock<BuildFailure>,
    progress: Progress,
}

impl Builder {
    pub(crate) fn new(progress: Progress) -> Self {
        Self {
            outcomes: Memo::default(),
            system_failure: OnceLock::new(),
            progress,
        }
    }

    /// The first failure that is caused by this machine and not by the repository. After one, no result of the run can
    /// be trusted.
    pub(crate) fn system_failure(&self) -> Option<Diagnostic> {
        self.system_failure.get().map(BuildFailure::error)
    }

    /// Builds a unit. Its remote parts are skipped if `may_fetch` is false, or if the build fails with them.
    pub(crate) fn build(&self, unit: &Unit, may_fetch: bool) -> Outcome {
        let from = |inputs: &Inputs| {
            if may_fetch
                && inputs.can_fetch()
                && let Ok(built) = self.attempt(unit, inputs, true)
            {
                return Ok(built);
            }
            self.attempt(unit, inputs, false)
        };
        from(&unit.inputs).or_else(|failure| {
            // kustomize may read a file in a way that knplan does not know.
            let may_lack_a_file =
                !failure.is_system_error && !failure.needs_trust && unit.inputs.missing.is_empty();
            let whole = may_lack_a_file.then(|| unit.inputs.with_whole_folders(&unit.files));
            whole.flatten().map_or(Err(failure), |whole| from(&whole))
        })
    }

    /// Builds a unit with its remote parts, and with no fallback.
    pub(crate) fn build_whole(&self, unit: &Unit) -> Outcome {
        self.attempt(unit, &unit.inputs, true)
    }

    /// Runs the builds in parallel, so that `build` then finds them in the cache.
    pub(crate) fn prepare(&self, jobs: &[(&Unit, bool)]) {
        let jobs: Vec<_> = jobs.iter().filter(|(unit, _)| !unit.is_plain()).collect();
        if jobs.is_empty() {
            return;
        }
        let count = jobs.len();
        let finished = AtomicUsize::new(0);
        (self.progress)(0, count);
        parallel::map_tasks(jobs, &|(unit, may_fetch)| {
            // The result is cached, and a later call of `build` handles any failure.
            let _ = self.build(unit, *may_fetch);
            let done = finished.fetch_add(1, Ordering::Relaxed) + 1;
            if done < count {
                (self.progress)(done, count);
            }
        });
        (self.progress)(count, count);
    }

    fn attempt(&self, unit: &Unit, inputs: &Inputs, fetches: bool) -> Outcome {
        if let Some(path) = inputs.outside.first() {
            let (name, path) = (&unit.name, unit.files.relative_path(path));
            return Err(BuildFailure::untrusted(match *name == path {
                true => format!("{name} is outside the repository"),
                false => format!("{name} needs {path}, which is outside the repository"),
            }));
        }
        if let Some(file) = inputs.untracked.first() {
            let what = format!("{} cannot be built from the commit", unit.name);
            let cause = format!("git does not track {}", unit.files.relative_path(file));
            return Err(BuildFailure::of(&what, &cause, "add it with `git add`"));
        }
        let key = BuildKey {
            recipe: unit.recipe.clone(),
            inputs: [inputs.files.clone(), inputs.chart_files.clone()],
            fetches,
        };
        let outcome = self.outcomes.get(key, || {
            let built = unstable::build(unit, inputs, |recipe, seed| match recipe {
                Recipe::NamedFile(typed) => Ok(read_named(unit, typed)),
                Recipe::FoundFiles(found) => Ok(read_found(unit, found)),
                Recipe::Kustomize(recipe) => {
                    kustomize::build(&unit.files, recipe, inputs, fetches, seed)
                }
                Recipe::Helm(recipe) => helm::build(&unit.files, recipe, inputs, fetches, seed),
                Recipe::Command(listed) => command::build(&unit.files, listed, inputs),
                Recipe::Impossible(refusal) => Err(BuildFailure {
                    cause: refusal.cause.clone(),
                    ..BuildFailure::new(&refusal.reason, &refusal.help)
                }),
            })?;
            Ok(Arc::new(built))
        });
        outcome.inspect_err(|failure| {
            if failure.is_system_error {
                self.system_failure.get_or_init(|| failure.clone());
            }
        })
    }
}

fn read_named(unit: &Unit, typed: &Path) -> Built {
    let tree = &unit.files.tree;
    let source = if unit.inputs.are_as_checked_out() {
        tree.named_source(typed)
    } else {
        tree.source(&tree.resolve("", &unit.path).path)
    };
    let mut built = Built::default();
    match source {
        Ok(source) if is_snapshot(&source) => {
            let message = format!("{} is a snapshot, which is never input", source.name());
            let help = "to compare with it, use `knplan snapshot --check`";
            let note = Diagnostic::note(Code::Skipped, message).help(help);
            built.input.diagnostics.push(note);
        }
        Ok(source) => built.input.add(&source, Strictness::Named, ""),
        Err(error) => built.input.diagnostics.push(error),
    }
    built
}

fn read_found(unit: &Unit, found: &[String]) -> Built {
    let files = &unit.files;
    let mut built = Built::default();
    for file in found {
        let file = files.real_path(file);
        match files.tree.source(&file) {
            Ok(source) if is_snapshot(&source) => {}
            Ok(source) => built.input.add(&source, Strictness::Found, ""),
            Err(_) if !files.hints(&file).defines_knative() => {}
            Err(error) => built.input.diagnostics.push(error),
        }
    }
    built
}

fn is_snapshot(source: &Source) -> bool {
    source.text().starts_with(SNAPSHOT_MARK) && ContentHints::of(source.text()).is_snapshot
}
