//! Sorting what a folder holds into plain manifests, kustomizations that are worth building, and files to pass over.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::files::{Tree, identity, read_source};
use super::kustomization::{self, Kustomization, Kustomizations};
use super::objects::{Input, Strictness, is_for_serving};
use crate::diagnostic::{Code, Diagnostic};
use crate::settings::SYSTEM_NAMESPACE;

const MOST_NAMES: usize = 3;

#[derive(Default)]
pub(super) struct Survey {
    /// What no kustomization and no chart lays claim to.
    pub plain: Vec<PathBuf>,
    /// Canonical folders.
    pub to_build: Vec<PathBuf>,
    pub notes: Vec<Diagnostic>,
}

/// With no kustomization and no chart among `files`, nothing is read. An outermost kustomization that is `expected` is
/// built whether or not it reaches Knative.
pub(super) fn survey(
    tree: &Tree,
    files: Vec<PathBuf>,
    known: &mut Kustomizations,
    expected: &BTreeSet<String>,
) -> Survey {
    let folder_of = |file: &PathBuf| file.parent().map(Path::to_owned);
    let charts: BTreeSet<PathBuf> = files
        .iter()
        .filter(|it| it.ends_with("Chart.yaml"))
        .filter_map(folder_of)
        .collect();
    let chart_of = |file: &Path| {
        let templates = file
            .ancestors()
            .filter(|folder| folder.ends_with("templates"));
        templates
            .filter_map(|folder| charts.get(folder.parent()?))
            .last()
    };
    let (templates, files): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| chart_of(file).is_some());
    let mentions_knative =
        |file: &&PathBuf| read_source(file, "").is_ok_and(|it| it.text().contains("knative.dev"));
    let skipped: BTreeSet<_> = templates
        .iter()
        .filter(mentions_knative)
        .filter_map(|file| chart_of(file))
        .collect();
    let mut survey = Survey::default();
    survey.notes.extend(names(tree, skipped).map(|charts| {
        Diagnostic::note(Code::Skipped, format!("Helm templates are skipped, in {charts}"))
            .help("list the chart and its values in knplan.yaml, or use `helm template CHART | knplan check -`")
    }));

    let candidates = files
        .iter()
        .filter(|file| kustomization::has_its_name(file))
        .filter_map(folder_of);
    let folders: BTreeSet<PathBuf> = candidates
        .map(|it| identity(&it))
        .filter(|folder| known.load(folder))
        .collect();
    if folders.is_empty() {
        return Survey {
            plain: files,
            ..survey
        };
    }
    let mut contents = Contents::default();
    let is_wanted = |folder: &&PathBuf| {
        expected.contains(&tree.relative(folder))
            || known
                .family(folder)
                .into_iter()
                .any(|it| contents.reach(it))
    };
    survey.to_build = known
        .outermost(&folders)
        .into_iter()
        .filter(is_wanted)
        .cloned()
        .collect();

    let family = folders.iter().flat_map(|folder| known.family(folder));
    let used: BTreeSet<&PathBuf> = family
        .flat_map(|member| member.files.iter().chain([&member.file]))
        .collect();
    let mut unlisted = Vec::new();
    for file in files {
        let real = identity(&file);
        if used.contains(&real) {
            continue;
        }
        // Such a file is never applied, and may be a patch that is out of use.
        if !real.ancestors().any(|folder| folders.contains(folder)) {
            survey.plain.push(file);
        } else if contents.is_for_serving(&real) {
            unlisted.push(file);
        }
    }
    survey.notes.extend(names(tree, &unlisted).map(|files| {
        Diagnostic::note(
            Code::Skipped,
            format!("skipped {files}, which the kustomization there does not list"),
        )
        .help("add it to `resources`, or name the file to check it on its own")
    }));
    survey
}

/// None if there are no paths.
fn names<'a>(tree: &Tree, paths: impl IntoIterator<Item = &'a PathBuf>) -> Option<String> {
    let names: Vec<String> = paths.into_iter().map(|path| tree.relative(path)).collect();
    match names.len() {
        0 => None,
        1..=MOST_NAMES => Some(names.join(", ")),
        all => Some(format!(
            "{} and {} more",
            names[..MOST_NAMES].join(", "),
            all - MOST_NAMES
        )),
    }
}

/// Which files hold something for Knative Serving. Many kustomizations may ask about one file.
#[derive(Default)]
struct Contents(BTreeMap<PathBuf, bool>);

impl Contents {
    /// One that cannot be read may reach anything.
    fn reach(&mut self, kustomization: &Kustomization) -> bool {
        !kustomization.body.exists()
            || kustomization.is_about_knative
            || kustomization
                .files
                .iter()
                .any(|file| self.is_for_serving(file))
    }

    fn is_for_serving(&mut self, file: &Path) -> bool {
        *self.0.entry(file.to_owned()).or_insert_with(|| {
            let is_candidate = |text: &str| {
                ["serving.", "KnativeServing", SYSTEM_NAMESPACE]
                    .iter()
                    .any(|it| text.contains(it))
            };
            let mut input = Input::default();
            if let Some(source) = read_source(file, "")
                .ok()
                .filter(|source| is_candidate(source.text()))
            {
                input.add(&source, Strictness::Found, "");
            }
            input.manifests.iter().any(is_for_serving)
                || input.diagnostics.iter().any(Diagnostic::is_error)
        })
    }
}
