//! The state of each changed file. "No changes" is true only if none of them went unplanned.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use crate::diagnostic::UnplannedFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileState {
    /// The user excluded it, or named other paths or another environment.
    Excluded,
    /// The file seems to involve Knative and no build used it, or a Knative unit that uses it could not be planned.
    NotPlanned,
    /// A build used it, and the results were compared.
    Planned,
    /// All the rest, such as a README or a script.
    Unread,
}

impl FileState {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Excluded => "excluded",
            Self::NotPlanned => "notPlanned",
            Self::Planned => "planned",
            Self::Unread => "unread",
        }
    }
}

/// Which files a run planned, and which it did not. Paths are written as they are in diagnostics.
#[derive(Default)]
pub(crate) struct FileUsage {
    /// The changed files that the user has not excluded.
    pub in_scope: BTreeSet<String>,
    /// The changed files that a build used.
    pub planned: BTreeSet<String>,
    /// A row for each file and reason, sorted.
    pub unplanned: Vec<UnplannedFile>,
}

/// The default is that of a run with no base, which planned all that it found.
#[derive(Clone, Default)]
pub struct Coverage {
    /// None if there is no base.
    files: Option<BTreeMap<String, FileState>>,
    unplanned: Vec<UnplannedFile>,
}

/// Proof that everything the change affects was planned. Only [`Coverage::full`] creates it.
#[derive(Clone, Copy)]
pub(crate) struct FullCoverage<'a>(&'a Coverage);

impl Coverage {
    /// `changed` are the paths that git lists, or None if there is no base.
    pub(crate) fn of(changed: Option<Vec<String>>, usage: FileUsage) -> Self {
        let rows = usage.unplanned.iter().filter(|row| counts_as_changed(row));
        let not_planned: FxHashSet<&String> = rows.map(|row| &row.file).collect();
        let with_state = |file: String| {
            let state = if !usage.in_scope.contains(&file) {
                FileState::Excluded
            } else if not_planned.contains(&file) {
                FileState::NotPlanned
            } else if usage.planned.contains(&file) {
                FileState::Planned
            } else {
                FileState::Unread
            };
            (file, state)
        };
        Self {
            files: changed.map(|files| files.into_iter().map(with_state).collect()),
            unplanned: usage.unplanned,
        }
    }

    pub(crate) fn files(&self) -> Option<&BTreeMap<String, FileState>> {
        self.files.as_ref()
    }

    /// All that is not planned, changed or not.
    pub(crate) fn unplanned(&self) -> &[UnplannedFile] {
        &self.unplanned
    }

    pub(crate) fn full(&self) -> Option<FullCoverage<'_>> {
        (self.changed_unplanned() == 0).then_some(FullCoverage(self))
    }

    pub(crate) fn changed_unplanned(&self) -> usize {
        self.changed_unplanned_files().len()
    }

    /// The changed files that are not planned. If there are none, the unplanned files that the change affects without
    /// editing them, for example through an option in `knplan.yaml`.
    pub(crate) fn changed_unplanned_files(&self) -> BTreeSet<&str> {
        let edited: BTreeSet<&str> = self.with_state(FileState::NotPlanned).collect();
        if !edited.is_empty() {
            return edited;
        }
        let affected = self.unplanned.iter().filter(|row| counts_as_changed(row));
        affected.map(|row| row.file.as_str()).collect()
    }

    /// How many Knative files are not planned, and are not affected by the change.
    pub(crate) fn unchanged_unplanned(&self) -> usize {
        self.count_unplanned(|row| row.is_about_knative) - self.count_unplanned(counts_as_changed)
    }

    /// A file may have a row for each of several reasons, and counts once.
    fn count_unplanned(&self, is_counted: fn(&UnplannedFile) -> bool) -> usize {
        let rows = self.unplanned.iter().filter(|row| is_counted(row));
        BTreeSet::from_iter(rows.map(|row| &row.file)).len()
    }

    pub(crate) fn with_state(&self, wanted: FileState) -> impl Iterator<Item = &str> {
        let files = self.files.iter().flatten();
        files.filter_map(move |(file, state)| (*state == wanted).then_some(file.as_str()))
    }
}

impl<'a> FullCoverage<'a> {
    /// The changed files that no build read. YAML comes first, since it may be deployed in a way that knplan cannot
    /// see.
    pub(crate) fn unread(self) -> Vec<&'a str> {
        let mut files: Vec<&str> = self.0.with_state(FileState::Unread).collect();
        files.sort_by_key(|file| {
            let is_yaml = file.ends_with(".yaml") || file.ends_with(".yml");
            (file.ends_with(".md"), !is_yaml, file.starts_with('.'))
        });
        files
    }
}

fn counts_as_changed(row: &UnplannedFile) -> bool {
    row.changed && row.is_about_knative
}
