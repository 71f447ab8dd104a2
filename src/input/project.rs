//! `knplan.yaml`: the environments of a repository, and the options that its runs share.
//!
//! Users commit this file, so a key is never removed and never changes its meaning. `docs/repositories.md` lists them.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::choices::Choices;
use super::files::Tree;
use super::helm::Chart;
use super::table::Table;
use crate::diagnostic::{self, Code, Diagnostic, Severity, quote};
use crate::value::FieldPath;
use crate::yaml;

pub(super) const FILE_NAME: &str = "knplan.yaml";
/// What `helm template` calls a release that has no name.
const DEFAULT_RELEASE: &str = "release-name";

/// With no `knplan.yaml`, the default.
#[derive(Clone, Default)]
pub struct Project {
    /// The keys at the top of the file.
    shared: Environment,
    environments: Vec<Environment>,
}

/// What is applied to one cluster.
#[derive(Clone, Default)]
pub struct Environment {
    pub name: Option<String>,
    pub paths: Vec<PathBuf>,
    pub helm: Option<Chart>,
    pub choices: Choices,
}

impl Project {
    /// None if the tree's folder has no such file.
    pub fn read(tree: &Tree) -> Result<Option<Self>, Vec<Diagnostic>> {
        let file = tree.folder.join(FILE_NAME);
        if file.symlink_metadata().is_err() {
            return Ok(None);
        }
        let documents = yaml::read(&tree.read(&file).map_err(|fault| vec![fault])?);
        let documents: Vec<_> = documents
            .into_iter()
            .collect::<Result<_, _>>()
            .map_err(|fault| vec![fault])?;
        let Some(document) = documents.first() else {
            return Ok(Some(Self::default()));
        };
        let mut table = Table::new(&document.value, document.origin.clone());
        // A later format may have keys that this release would only call unknown.
        if table.one("version", parse_version).is_none() && table.has("version") {
            return Err(table.faults().into_iter().take(1).collect());
        }
        let project = Self::from_table(&mut table);
        if let Some(second) = documents.get(1) {
            let place = second.origin.key(&FieldPath::default());
            table.refuse(
                place,
                format!("{FILE_NAME} has a second document"),
                "remove the `---` before it",
            );
        }
        let mut faults = table.faults();
        // A key that is written twice would lose its first value in silence.
        faults.extend(document.warnings.iter().cloned().map(|mut fault| {
            (fault.severity, fault.code) = (Severity::Error, Code::InvalidOptions);
            // The rest of the message is about what kubectl would do.
            fault.message = fault
                .message
                .split(", and ")
                .next()
                .unwrap_or_default()
                .to_owned();
            fault
        }));
        diagnostic::sort(&mut faults);
        if faults.is_empty() {
            Ok(Some(project))
        } else {
            Err(faults)
        }
    }

    fn from_table(table: &mut Table) -> Self {
        let mut names = BTreeSet::new();
        let environments = table.tables("environments", |entry| {
            let environment = Environment {
                name: entry.one("name", parse_name),
                ..Environment::read(entry)
            };
            match &environment.name {
                None if !entry.has("name") => {
                    entry.refuse(
                        entry.place("name"),
                        "this environment has no name",
                        "add one, as in `name: prod`",
                    );
                }
                // The name is a folder of the snapshot, and some file systems take no heed of case.
                Some(name) if !names.insert(name.to_lowercase()) => {
                    let message = format!("there are two environments called {}", quote(name));
                    entry.refuse(entry.place("name"), message, "rename one");
                }
                _ => {}
            }
            if environment.paths.is_empty() && !entry.has("helm") {
                let help = "add `paths: [FOLDER]` or `helm: {chart: FOLDER}`";
                entry.refuse(
                    entry.place("paths"),
                    "this environment has nothing to plan",
                    help,
                );
            }
            environment
        });
        for key in ["paths", "helm"] {
            if table.has(key) && !environments.is_empty() {
                let message = format!("`{key}` cannot stand beside `environments`");
                table.refuse(
                    table.place(key),
                    message,
                    "move it into each environment that it is for",
                );
            }
        }
        Self {
            shared: Environment::read(table),
            environments,
        }
    }

    pub fn names(&self) -> Vec<&str> {
        self.environments
            .iter()
            .filter_map(|environment| environment.name.as_deref())
            .collect()
    }

    /// The environments of a run, with `flags` over their choices. `paths` take the place of what the file lists, so
    /// with them only an environment that is asked for by `name` counts.
    pub fn select(
        &self,
        paths: &[PathBuf],
        name: Option<&str>,
        flags: &Choices,
    ) -> Vec<Environment> {
        let chosen = if self.environments.is_empty() || (name.is_none() && !paths.is_empty()) {
            vec![Environment {
                choices: Choices::default(),
                ..self.shared.clone()
            }]
        } else {
            self.environments
                .iter()
                .filter(|each| name.is_none() || each.name.as_deref() == name)
                .cloned()
                .collect()
        };
        let resolve = |mut environment: Environment| {
            environment.choices = flags.over(&environment.choices.over(&self.shared.choices));
            if !paths.is_empty() {
                (environment.paths, environment.helm) = (paths.to_vec(), None);
            }
            environment
        };
        chosen.into_iter().map(resolve).collect()
    }
}

impl Environment {
    /// Each environment with itself at the base: the one of its name, else one that differs only in name. One that only
    /// the base has is paired with an empty one.
    pub fn pair<'a>(now: &[Self], then: &'a [Self]) -> Vec<(Self, Option<&'a Self>)> {
        let (kept, mut gone): (Vec<_>, Vec<_>) = then
            .iter()
            .partition(|old| now.iter().any(|it| it.name == old.name));
        let mut earlier = |new: &Self| {
            kept.iter()
                .copied()
                .find(|old| old.name == new.name)
                .or_else(|| {
                    let renamed = gone
                        .iter()
                        .position(|old| old.paths == new.paths && old.helm == new.helm)?;
                    Some(gone.remove(renamed))
                })
        };
        let mut pairs: Vec<_> = now.iter().map(|new| (new.clone(), earlier(new))).collect();
        let emptied = |old: &Self| {
            let choices = Choices {
                digests: None,
                ..old.choices.clone()
            };
            Self {
                name: old.name.clone(),
                paths: Vec::new(),
                helm: None,
                choices,
            }
        };
        pairs.extend(gone.into_iter().map(|old| (emptied(old), Some(old))));
        pairs
    }

    /// Whether the working directory is searched for it.
    pub(super) fn is_everything(&self) -> bool {
        self.name.is_none() && self.paths.is_empty() && self.helm.is_none()
    }

    fn read(table: &mut Table) -> Self {
        let paths = table.list("paths", str::parse);
        let helm = table.table("helm", |helm| {
            if !helm.has("chart") {
                helm.refuse(
                    helm.place("chart"),
                    "`helm` has no `chart`",
                    "add the chart's folder: `chart: charts/shop`",
                );
            }
            Chart {
                path: helm.one("chart", str::parse).unwrap_or_default(),
                release: helm
                    .one("release", str::parse)
                    .unwrap_or_else(|| DEFAULT_RELEASE.into()),
                values: helm.list("values", str::parse),
            }
        });
        Self {
            name: None,
            paths,
            helm,
            choices: Choices::read(table),
        }
    }
}

fn parse_version(text: &str) -> Result<(), &'static str> {
    if text == "1" {
        Ok(())
    } else {
        Err("this knplan reads version 1; a later one needs a newer knplan")
    }
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    let fits = text.len() <= 63
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(is_allowed);
    fits.then(|| text.to_owned())
        .ok_or("use up to 63 letters, digits, `-`, `_` and `.`, and start with a letter or digit")
}
