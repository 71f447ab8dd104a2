//! `knplan.yaml`: the environments of a repository, and the options that its runs share.
//!
//! Users commit this file, so a key is never removed and never changes its meaning. `docs/configuration.md` lists them.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::path::{Path, PathBuf};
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
    /// None if there is no such file, or it is not valid.
    source: Option<Arc<Source>>,
    pub errors: Vec<Diagnostic>,
}

/// An environment at the base, and at the head.
pub(crate) type Versions = (Environment, Environment);

/// What the user asks to plan, and with which options. An environment with a name is one cluster.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub name: Option<String>,
    pub paths: Vec<PathBuf>,
    pub helm: Option<ListedChart>,
    pub build: Option<ListedCommand>,
    pub options: RunOptions,
    /// Whether empty `paths` means no files, and not the whole working directory. That is so if the change deleted them
    /// all, or if the caller supplies the manifests.
    pub skips_discovery: bool,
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
    /// Reads the working directory's file in this tree. Of one that is not valid, only the `failOn` at the top applies.
    pub(crate) fn read(tree: &Tree) -> Self {
        let mut valid = Self::default();
        match Self::read_all(tree) {
            Ok(project) if project.errors.is_empty() => return project,
            Ok(project) => {
                valid.shared.options.fail_on = project.shared.options.fail_on;
                valid.errors = project.errors;
            }
            Err(error) => valid.errors.push(error),
        }
        valid
    }

    /// The `failOn` at the top of the file.
    pub(crate) fn fail_on(&self) -> &Vec<RiskKind> {
        &self.shared.options.fail_on
    }

    pub(crate) fn exists(&self) -> bool {
        self.source.is_some()
    }

    fn read_all(tree: &Tree) -> Result<Self, Diagnostic> {
        let folder = tree.checkout.working_folder();
        let mut project = Self::default();
        if tree.node(&path::join(folder, FILE_NAME)).is_some() {
            let source = tree.source(&tree.resolve(folder, FILE_NAME).path)?;
            let documents: Vec<_> = yaml::read(&source).into_iter().collect::<Result<_, _>>()?;
            if let Some((document, others)) = documents.split_first() {
                project.errors = project.read_document(document, others);
            }
            project.source = Some(source);
        }
        Ok(project)
    }

    pub(crate) fn text(&self) -> &str {
        self.source.as_ref().map_or("", |it| it.text())
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        Vec::from_iter(self.environments.iter().filter_map(|it| it.name.as_deref()))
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
            chosen = vec![self.shared.clone()];
            chosen[0].options = RunOptions::default();
        } else if name.is_some() {
            chosen.retain(|environment| environment.name.as_deref() == name);
        }
        for environment in &mut chosen {
            environment.options = flags.over(&environment.options.over(&self.shared.options));
            if !paths.is_empty() {
                environment.paths = paths.to_vec();
                (environment.helm, environment.build) = (None, None);
            }
        }
        chosen
    }

    fn read_document(&mut self, document: &Document, others: &[Document]) -> Vec<Diagnostic> {
        let mut table = Table::new(&document.value, document.origin.clone());
        // A later format may have keys that this release would only call unknown.
        if table.one("version", parse_version).is_none() && table.has("version") {
            return table.errors().into_iter().take(1).collect();
        }
        let mut names = BTreeSet::new();
        let read_named = |entry: &mut Table| Environment::read_named(entry, &mut names);
        self.environments = table.tables("environments", read_named);
        for key in ["paths", "helm", "build"] {
            if table.has(key) && !self.environments.is_empty() {
                let message = format!("`{key}` cannot be used together with `environments`");
                table.refuse_key(key, message, "move it into each environment that it is for");
            }
        }
        self.shared = Environment::read(&mut table);
        self.shared.options.clusters = table.tables("clusters", Cluster::read);
        if let Some(second) = others.first() {
            let place = second.origin.key(&FieldPath::default());
            let message = format!("{FILE_NAME} has a second document");
            table.refuse(place, message, "remove the `---` before it");
        }
        let mut errors = table.errors();
        // A key that is written twice would lose its first value silently.
        for mut warning in document.warnings.clone() {
            (warning.severity, warning.code) = (Severity::Error, Code::InvalidOptions);
            errors.push(warning);
        }
        diagnostic::sort(&mut errors);
        errors
    }
}

impl Environment {
    /// Pairs each environment with its version at the base: the same name, or else the same inputs under another name.
    /// An environment that only one side has is paired with an empty environment.
    pub(crate) fn pair(base: &[Self], head: &[Self]) -> Vec<Versions> {
        let mut gone = base.to_vec();
        gone.retain(|old| head.iter().all(|new| new.name != old.name));
        let mut pairs = Vec::new();
        for new in head {
            let is_alike = |old: &Self| {
                (&old.paths, &old.helm, &old.build) == (&new.paths, &new.helm, &new.build)
            };
            let old = if let Some(same_name) = base.iter().find(|old| old.name == new.name) {
                same_name.clone()
            } else if let Some(renamed) = gone.iter().position(is_alike) {
                let mut old = gone.remove(renamed);
                old.former_name = std::mem::replace(&mut old.name, new.name.clone());
                old
            } else {
                new.emptied()
            };
            pairs.push((old, new.clone()));
        }
        pairs.extend(gone.iter().map(|old| (old.clone(), old.emptied())));
        pairs
    }

    /// Whether the working directory is searched for it.
    pub(crate) fn is_everything(&self) -> bool {
        self.name.is_none()
            && self.paths.is_empty()
            && self.has_only_paths()
            && !self.skips_discovery
    }

    /// The files and folders that its manifests come from.
    pub(crate) fn listed_paths(&self) -> Vec<&PathBuf> {
        let mut paths = Vec::from_iter(&self.paths);
        if let Some(chart) = &self.helm {
            paths.extend(chart.values.iter().chain([&chart.path]));
        }
        paths.extend(self.build.iter().flat_map(|it| &it.inputs));
        paths
    }

    pub(crate) fn reads_of_stdin(&self) -> usize {
        let named = self.options.config.iter().chain(&self.options.live);
        let is_stdin = |path: &&PathBuf| *path == Path::new("-");
        named.chain(&self.paths).filter(is_stdin).count()
    }

    /// Whether it is only a placeholder for an environment that the other side has.
    pub(crate) fn is_empty(&self) -> bool {
        self.listed_paths().is_empty() && !self.is_everything()
    }

    pub(crate) fn has_only_paths(&self) -> bool {
        self.helm.is_none() && self.build.is_none()
    }

    fn emptied(&self) -> Self {
        let mut empty = Self::default();
        (empty.name, empty.options) = (self.name.clone(), self.options.clone());
        empty.options.digests = None;
        empty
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
            table.refuse_key("name", message, "rename one");
        }
        if environment.paths.is_empty() && environment.has_only_paths() {
            let help = "add `paths: [FOLDER]`, `helm: {chart: FOLDER}` or `build: {command: […], inputs: […]}`";
            table.refuse_key("paths", "this environment has nothing to plan", help);
        }
        environment
    }

    fn read(table: &mut Table) -> Self {
        Self {
            paths: table.list("paths", str::parse),
            helm: table.table("helm", ListedChart::read),
            build: table.table("build", ListedCommand::read),
            options: RunOptions::read(table),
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
            let message = "`build` needs a `command`, as a list of words";
            let help =
                "write it as in `command: [ytt, -f, config]`. For a pipe, start with `[sh, -c, …]`";
            table.refuse_key("command", message, help);
        }
        if inputs.is_empty() {
            let help =
                "list the files and folders that the command reads: it runs in a copy of them";
            table.refuse_key("inputs", "`build` has no `inputs`", help);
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
