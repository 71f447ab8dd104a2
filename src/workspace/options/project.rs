//! `knplan.yaml`: the environments of a repository, and the options that its runs share.
//!
//! Users commit this file, so a key is never removed and never changes its meaning. `docs/configuration.md` lists them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::cluster::Cluster;
use super::run_options::RunOptions;
use super::table::Table;
use crate::diagnostic::{self, Code, Diagnostic, Severity, quote};
use crate::diff::RiskKind;
use crate::input::{Tree, path};
use crate::source::Source;
use crate::value::FieldPath;
use crate::yaml::{self, Document};

pub(crate) const FILE_NAME: &str = "knplan.yaml";
/// What `helm template` calls a release that has no name.
const DEFAULT_RELEASE: &str = "release-name";

/// The contents of `knplan.yaml`, or the default if there is no such file.
#[derive(Clone, Default)]
pub(crate) struct Project {
    /// The keys at the top of the file.
    shared: Environment,
    environments: Vec<Environment>,
    source: Option<Arc<Source>>,
}

/// What the user asks to plan, and with which options. An environment with a name is one cluster.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub name: Option<String>,
    pub paths: Vec<PathBuf>,
    pub helm: Option<ListedChart>,
    pub build: Option<ListedCommand>,
    pub run_options: RunOptions,
    /// Whether empty `paths` means no files, and not the whole working directory. That is so if the change deleted them
    /// all, or if the caller supplies the manifests.
    pub is_never_searched: bool,
    /// At the base, its name there if the head has renamed it.
    pub former_name: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct ListedChart {
    pub path: PathBuf,
    pub release: String,
    pub values: Vec<PathBuf>,
}

/// A program that prints manifests, and all that it reads.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ListedCommand {
    pub command: Vec<String>,
    pub inputs: Vec<PathBuf>,
}

impl Project {
    /// None if the working directory has no such file in this tree.
    pub(crate) fn read(tree: &Tree) -> Result<Option<Self>, Vec<Diagnostic>> {
        let (project, errors) = Self::read_with_errors(tree).map_err(|error| vec![error])?;
        if errors.is_empty() {
            Ok(project)
        } else {
            Err(errors)
        }
    }

    /// The default if the file is missing or invalid.
    pub(crate) fn read_or_default(tree: &Tree) -> Self {
        Self::read(tree).ok().flatten().unwrap_or_default()
    }

    /// The `failOn` at the top of the file. It applies even if another key is not valid.
    pub(crate) fn fail_on(tree: &Tree) -> Vec<RiskKind> {
        let project = Self::read_with_errors(tree).ok().and_then(|it| it.0);
        project.unwrap_or_default().shared.run_options.fail_on
    }

    fn read_with_errors(tree: &Tree) -> Result<(Option<Self>, Vec<Diagnostic>), Diagnostic> {
        let folder = tree.checkout.working_folder();
        if tree.node(&path::join(folder, FILE_NAME)).is_none() {
            return Ok((None, Vec::new()));
        }
        let source = tree.source(&tree.resolve(folder, FILE_NAME).path)?;
        let documents: Vec<_> = yaml::read(&source).into_iter().collect::<Result<_, _>>()?;
        let (mut project, errors) = match documents.split_first() {
            Some((document, others)) => Self::from_document(document, others),
            None => Default::default(),
        };
        project.source = Some(source);
        Ok((Some(project), errors))
    }

    pub(crate) fn text(&self) -> &str {
        self.source.as_ref().map_or("", |it| it.text())
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.environments
            .iter()
            .filter_map(|environment| environment.name.as_deref())
            .collect()
    }

    /// The environments of a run, with `flags` over their choices. `paths` take the place of what the file lists, so
    /// with them only an environment that is asked for by `name` counts.
    pub(crate) fn select(
        &self,
        paths: &[PathBuf],
        name: Option<&str>,
        flags: &RunOptions,
    ) -> Vec<Environment> {
        let mut chosen = self.environments.clone();
        if chosen.is_empty() || (name.is_none() && !paths.is_empty()) {
            chosen = vec![Environment {
                run_options: RunOptions::default(),
                ..self.shared.clone()
            }];
        } else if name.is_some() {
            chosen.retain(|environment| environment.name.as_deref() == name);
        }
        for environment in &mut chosen {
            environment.run_options =
                flags.over(&environment.run_options.over(&self.shared.run_options));
            if !paths.is_empty() {
                environment.paths = paths.to_vec();
                environment.helm = None;
                environment.build = None;
            }
        }
        chosen
    }

    fn from_document(document: &Document, others: &[Document]) -> (Self, Vec<Diagnostic>) {
        let mut table = Table::new(&document.value, document.origin.clone());
        // A later format may have keys that this release would only call unknown.
        if table.one("version", parse_version).is_none() && table.has("version") {
            return (
                Self::default(),
                table.errors().into_iter().take(1).collect(),
            );
        }
        let project = Self::from_table(&mut table);
        if let Some(second) = others.first() {
            table.refuse(
                second.origin.key(&FieldPath::default()),
                format!("{FILE_NAME} has a second document"),
                "remove the `---` before it",
            );
        }
        let mut errors = table.errors();
        // A key that is written twice would lose its first value silently.
        for warning in &document.warnings {
            let mut error = warning.clone();
            error.severity = Severity::Error;
            error.code = Code::InvalidOptions;
            errors.push(error);
        }
        diagnostic::sort(&mut errors);
        (project, errors)
    }

    fn from_table(table: &mut Table) -> Self {
        let mut names = BTreeSet::new();
        let environments = table.tables("environments", |entry| {
            Environment::read_named(entry, &mut names)
        });
        for key in ["paths", "helm", "build"] {
            if table.has(key) && !environments.is_empty() {
                table.refuse(
                    table.place(key),
                    format!("`{key}` cannot be used together with `environments`"),
                    "move it into each environment that it is for",
                );
            }
        }
        let mut shared = Environment::read(table);
        shared.run_options.clusters = table.tables("clusters", Cluster::read);
        Self {
            shared,
            environments,
            source: None,
        }
    }
}

impl Environment {
    /// Pairs each environment with its version at the base: the same name, or else the same inputs under another name.
    /// An environment that only one side has is paired with an empty environment.
    pub(crate) fn pair(base: &[Self], head: &[Self]) -> Vec<(Self, Self)> {
        let is_gone = |old: &&Self| head.iter().all(|new| new.name != old.name);
        let mut gone: Vec<&Self> = base.iter().filter(is_gone).collect();
        let mut pairs = Vec::new();
        for new in head {
            let is_alike = |old: &&Self| {
                old.paths == new.paths && old.helm == new.helm && old.build == new.build
            };
            let old = if let Some(same_name) = base.iter().find(|old| old.name == new.name) {
                same_name.clone()
            } else if let Some(renamed) = gone.iter().position(is_alike) {
                let old = gone.remove(renamed);
                Self {
                    name: new.name.clone(),
                    former_name: old.name.clone(),
                    ..old.clone()
                }
            } else {
                new.emptied()
            };
            pairs.push((old, new.clone()));
        }
        pairs.extend(gone.into_iter().map(|old| (old.clone(), old.emptied())));
        pairs
    }

    /// Whether the working directory is searched for it.
    pub(crate) fn is_everything(&self) -> bool {
        self.name.is_none()
            && self.paths.is_empty()
            && self.has_only_paths()
            && !self.is_never_searched
    }

    /// The files and folders that its manifests come from.
    pub(crate) fn listed_paths(&self) -> Vec<&PathBuf> {
        let chart = self
            .helm
            .iter()
            .flat_map(|it| it.values.iter().chain([&it.path]));
        let inputs = self.build.iter().flat_map(|it| &it.inputs);
        self.paths.iter().chain(chart).chain(inputs).collect()
    }

    /// Whether it is only a placeholder for an environment that the other side has.
    pub(crate) fn is_empty(&self) -> bool {
        self.listed_paths().is_empty() && !self.is_everything()
    }

    pub(crate) fn has_only_paths(&self) -> bool {
        self.helm.is_none() && self.build.is_none()
    }

    fn emptied(&self) -> Self {
        Self {
            name: self.name.clone(),
            run_options: RunOptions {
                digests: None,
                ..self.run_options.clone()
            },
            ..Self::default()
        }
    }

    /// `taken` are the names so far, in lower case.
    fn read_named(table: &mut Table, taken: &mut BTreeSet<String>) -> Self {
        let environment = Self {
            name: table.one("name", parse_name),
            ..Self::read(table)
        };
        let help = "add one, as in `name: prod`";
        table.require("name", "this environment has no name", help);
        // The name is a folder of the snapshot, and some file systems ignore case.
        if let Some(name) = &environment.name
            && !taken.insert(name.to_lowercase())
        {
            let message = format!("there are two environments called {}", quote(name));
            table.refuse(table.place("name"), message, "rename one");
        }
        if environment.paths.is_empty() && environment.has_only_paths() {
            table.refuse(
                table.place("paths"),
                "this environment has nothing to plan",
                "add `paths: [FOLDER]`, `helm: {chart: FOLDER}` or `build: {command: […], inputs: […]}`",
            );
        }
        environment
    }

    fn read(table: &mut Table) -> Self {
        Self {
            paths: table.list("paths", str::parse),
            helm: table.table("helm", ListedChart::read),
            build: table.table("build", ListedCommand::read),
            run_options: RunOptions::read(table),
            ..Self::default()
        }
    }
}

impl ListedChart {
    fn read(table: &mut Table) -> Self {
        let help = "add the chart's folder: `chart: charts/shop`";
        table.require("chart", "`helm` has no `chart`", help);
        let path = table.one("chart", str::parse);
        let release = table.one("release", str::parse);
        Self {
            path: path.unwrap_or_default(),
            release: release.unwrap_or_else(|| DEFAULT_RELEASE.into()),
            values: table.list("values", str::parse),
        }
    }
}

impl ListedCommand {
    /// The command line, for messages.
    pub(crate) fn line(&self) -> String {
        let word = |it: &String| match it.contains(char::is_whitespace) {
            true => format!("'{}'", it.split_whitespace().collect::<Vec<_>>().join(" ")),
            false => it.clone(),
        };
        self.command.iter().map(word).collect::<Vec<_>>().join(" ")
    }

    fn read(table: &mut Table) -> Self {
        let command: Vec<String> = table.list("command", str::parse);
        let inputs = table.list("inputs", str::parse);
        if command.is_empty() || (command.len() == 1 && command[0].contains(' ')) {
            table.refuse(
                table.place("command"),
                "`build` needs a `command`, as a list of words",
                "write it as in `command: [ytt, -f, config]`. For a pipe, start with `[sh, -c, …]`",
            );
        }
        if inputs.is_empty() {
            table.refuse(
                table.place("inputs"),
                "`build` has no `inputs`",
                "list the files and folders that the command reads: it runs in a copy of them",
            );
        }
        Self { command, inputs }
    }
}

fn parse_version(text: &str) -> Result<(), &'static str> {
    if text != "1" {
        return Err("this knplan reads version 1; a later one needs a newer knplan");
    }
    Ok(())
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || matches!(it, '-' | '_' | '.');
    let starts_well = text.starts_with(|it: char| it.is_ascii_alphanumeric());
    if text.len() > 63 || !starts_well || !text.chars().all(is_allowed) {
        return Err(
            "use up to 63 letters, digits, `-`, `_` and `.`, and start with a letter or digit",
        );
    }
    Ok(text.to_owned())
}
