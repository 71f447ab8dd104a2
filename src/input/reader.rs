//! From the paths that a user gives to manifests: files are read, folders searched, and kustomizations built.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ignore::gitignore::Gitignore;

use super::files::{Tree, identity, read_file, walk};
use super::kustomization::{self, Kustomizations};
use super::kustomize::Kustomize;
use super::objects::{Input, Strictness};
use super::search::survey;
use crate::diagnostic::{Code, Diagnostic};

/// How every file of a snapshot starts. Such a file is never input.
pub const SNAPSHOT_MARK: &str = "# knplan snapshot v";

pub(super) struct Reader<'a> {
    pub tree: &'a Tree,
    pub namespace: &'a str,
    pub kustomize_args: &'a [String],
    pub exclude: Gitignore,
    /// If set, a search sees no other files.
    pub tracked: Option<Arc<BTreeSet<PathBuf>>>,
    /// The kustomizations that the other side of a comparison builds.
    pub expected: BTreeSet<String>,
}

#[derive(Default)]
pub(super) struct Reading {
    /// All that was named, and the plain files that a search found.
    pub direct: Input,
    /// The kustomizations that a search found, by their way from the working directory.
    pub builds: BTreeMap<String, Result<Input, Diagnostic>>,
}

impl Reader<'_> {
    /// Each path is a file, a folder or `-`. What is reached twice is read once.
    pub fn read(&self, paths: &[PathBuf]) -> Reading {
        let (mut known, mut named, mut files) = (Kustomizations::default(), Vec::new(), Vec::new());
        let (mut to_build, mut notes) = (BTreeMap::new(), Vec::new());
        for path in paths {
            let folder = if kustomization::has_its_name(path) && path.is_file() {
                path.with_file_name(".")
            } else {
                path.clone()
            };
            let is_folder = path != Path::new("-") && folder.is_dir();
            if is_folder && known.load(&identity(&folder)) {
                named.push(identity(&folder));
            } else if is_folder && folder == *path {
                let found = survey(self.tree, self.walk(path), &mut known, &self.expected);
                files.extend(
                    found
                        .plain
                        .into_iter()
                        .map(|file| (file, Strictness::Found)),
                );
                to_build.extend(
                    found
                        .to_build
                        .into_iter()
                        .map(|folder| (folder, Strictness::Found)),
                );
                notes.extend(found.notes);
            } else {
                files.push((path.clone(), Strictness::Named));
            }
        }
        to_build.extend(named.into_iter().map(|folder| (folder, Strictness::Named)));
        self.load(files, to_build, &known, notes)
    }

    /// Unlike a folder that is named, the working directory is searched even if it has a kustomization of its own.
    pub fn search(&self) -> Reading {
        let mut known = Kustomizations::default();
        let files = self.walk(&Path::new(".").join(&self.tree.folder));
        let found = survey(self.tree, files, &mut known, &self.expected);
        let as_found = |path| (path, Strictness::Found);
        let (files, folders) = (
            found.plain.into_iter().map(as_found),
            found.to_build.into_iter().map(as_found),
        );
        self.load(files.collect(), folders.collect(), &known, found.notes)
    }

    fn walk(&self, folder: &Path) -> Vec<PathBuf> {
        let (tree, exclude, tracked) = (
            self.tree.clone(),
            self.exclude.clone(),
            self.tracked.clone(),
        );
        walk(self.tree, folder, move |path, is_folder| {
            let is_excluded =
                !exclude.is_empty() && exclude.matched(tree.relative(path), is_folder).is_ignore();
            !is_excluded
                && (is_folder
                    || tracked
                        .as_ref()
                        .is_none_or(|tracked| tracked.contains(&identity(path))))
        })
    }

    fn load(
        &self,
        files: Vec<(PathBuf, Strictness)>,
        folders: BTreeMap<PathBuf, Strictness>,
        known: &Kustomizations,
        notes: Vec<Diagnostic>,
    ) -> Reading {
        let mut reading = Reading::default();
        let (direct, mut seen) = (&mut reading.direct, BTreeSet::new());
        direct.diagnostics = notes;
        for (file, strictness) in files
            .into_iter()
            .filter(|(file, _)| seen.insert(identity(file)))
        {
            match read_file(self.tree, &file, strictness, &mut direct.diagnostics) {
                Some(source) if !source.text().starts_with(SNAPSHOT_MARK) => {
                    direct.add(&source, strictness, self.namespace);
                }
                Some(source) if strictness == Strictness::Named => direct.diagnostics.push(
                    Diagnostic::note(
                        Code::Skipped,
                        format!("{} is a snapshot, which is never input", source.name()),
                    )
                    .help("to compare with it, use `knplan snapshot --check`"),
                ),
                _ => {}
            }
        }
        let kustomize = Kustomize {
            tree: self.tree,
            arguments: self.kustomize_args,
            namespace: self.namespace,
        };
        let built = in_parallel(folders.keys().collect(), |folder| {
            kustomize.build(folder, &known.family(folder))
        });
        for (folder, built) in built {
            match (folders[folder], built) {
                (Strictness::Found, built) => {
                    drop(reading.builds.insert(self.tree.relative(folder), built))
                }
                (Strictness::Named, Ok(input)) => direct.append(input),
                (Strictness::Named, Err(fault)) => direct.diagnostics.push(fault),
            }
        }
        reading
    }
}

/// Each build is a process of its own, so several take no longer than one.
fn in_parallel<Job: Copy + Ord + Send, Done: Send>(
    jobs: Vec<Job>,
    work: impl Fn(Job) -> Done + Sync,
) -> BTreeMap<Job, Done> {
    if jobs.len() < 2 {
        return jobs.into_iter().map(|job| (job, work(job))).collect();
    }
    let workers = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(jobs.len());
    let pending = Mutex::new(jobs);
    let next = || pending.lock().ok()?.pop();
    let run = || {
        std::iter::from_fn(next)
            .map(|job| (job, work(job)))
            .collect::<Vec<_>>()
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..workers).map(|_| scope.spawn(run)).collect();
        threads
            .into_iter()
            .flat_map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|it| std::panic::resume_unwind(it))
            })
            .collect()
    })
}
