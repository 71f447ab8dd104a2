//! Running builds, and remembering what they gave.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::outcome::{BuildFailure, Built};
use super::{command, helm, kustomize, unstable};
use crate::diagnostic::{Code, Diagnostic};
use crate::input::{SNAPSHOT_MARK, Signs, Strictness, Version};
use crate::parallel;
use crate::source::Source;
use crate::workspace::inputs::{Inputs, RemoteKind};
use crate::workspace::memo::Memo;
use crate::workspace::unit::{Recipe, Unit};

/// Is told how many builds of a batch are done, and how many it has.
pub(crate) type Progress = fn(usize, usize);

type Outcome = Result<Arc<Built>, BuildFailure>;

/// All that decides what a build gives.
#[derive(PartialEq, Eq, Hash)]
struct Attempt {
    recipe: Recipe,
    inputs: [BTreeMap<String, Version>; 2],
    fetches: bool,
}

pub(crate) struct Builder {
    outcomes: Memo<Attempt, Outcome>,
    machine_failure: OnceLock<BuildFailure>,
    progress: Progress,
}

impl Builder {
    pub(crate) fn new(progress: Progress) -> Self {
        Self {
            outcomes: Memo::default(),
            machine_failure: OnceLock::new(),
            progress,
        }
    }

    /// The first build that failed through no fault of the repository's. Nothing that a run found can be trusted then.
    pub(crate) fn machine_failure(&self) -> Option<Diagnostic> {
        let failure = self.machine_failure.get()?;
        Some(Diagnostic::error(Code::BuildFailed, &failure.reason).help(&failure.help))
    }

    /// If it may fetch and that fails, or if it may not, the unit is built without its remote parts.
    pub(in crate::workspace) fn build(&self, unit: &Unit, may_fetch: bool) -> Outcome {
        let from = |inputs: &Inputs| {
            if may_fetch
                && inputs
                    .remotes
                    .iter()
                    .any(|it| it.kind != RemoteKind::Plugin)
            {
                return (self.attempt(unit, inputs, true))
                    .or_else(|_| self.attempt(unit, inputs, false));
            }
            self.attempt(unit, inputs, false)
        };
        from(&unit.inputs).or_else(|failure| {
            // kustomize may read a file in a way that knplan does not know.
            let may_lack_a_file =
                !failure.is_machines && !failure.needs_trust && unit.inputs.missing.is_empty();
            let whole = may_lack_a_file.then(|| unit.inputs.with_whole_folders(&unit.files));
            whole.flatten().map_or(Err(failure), |whole| from(&whole))
        })
    }

    /// With its remote parts, or not at all.
    pub(in crate::workspace) fn build_whole(&self, unit: &Unit) -> Outcome {
        self.attempt(unit, &unit.inputs, true)
    }

    /// Runs the builds side by side, so that `build` then finds them done.
    pub(in crate::workspace) fn prepare(&self, jobs: &[(&Unit, bool)]) {
        let jobs: Vec<_> = jobs.iter().filter(|(unit, _)| !unit.is_plain()).collect();
        if jobs.is_empty() {
            return;
        }
        let count = jobs.len();
        let finished = AtomicUsize::new(0);
        (self.progress)(0, count);
        parallel::map_tasks(jobs, &|(unit, may_fetch)| {
            // The outcome is remembered, and whoever asks for it deals with a failure.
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
            let (name, path) = (&unit.name, unit.files.way_to(path));
            return Err(BuildFailure::untrusted(match *name == path {
                true => format!("{name} is outside the repository"),
                false => format!("{name} needs {path}, which is outside the repository"),
            }));
        }
        if let Some(file) = inputs.untracked.first() {
            let file = unit.files.way_to(file);
            let reason = format!(
                "{} cannot be built from the commit: git does not track {file}",
                unit.name
            );
            return Err(BuildFailure::new(reason, "add it with `git add`"));
        }
        let key = Attempt {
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
                Recipe::Impossible { reason, help } => Err(BuildFailure::new(reason, help)),
            })?;
            Ok(Arc::new(built))
        });
        outcome.inspect_err(|failure| {
            if failure.is_machines {
                self.machine_failure.get_or_init(|| failure.clone());
            }
        })
    }
}

fn read_named(unit: &Unit, typed: &Path) -> Built {
    let tree = &unit.files.tree;
    let is_as_checked_out = unit
        .inputs
        .files
        .values()
        .all(|it| *it == Version::AsCheckedOut);
    let source = if is_as_checked_out {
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
        let file = files.tree.resolve("", file).path;
        match files.tree.source(&file) {
            Ok(source) if is_snapshot(&source) => {}
            Ok(source) => built.input.add(&source, Strictness::Found, ""),
            Err(error) if files.signs(&file).defines_knative() => {
                built.input.diagnostics.push(error)
            }
            Err(_) => {}
        }
    }
    built
}

fn is_snapshot(source: &Source) -> bool {
    source.text().starts_with(SNAPSHOT_MARK) && Signs::of(source.text()).is_snapshot
}
